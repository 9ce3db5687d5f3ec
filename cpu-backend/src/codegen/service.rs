//! Calls to the runtime and to the math library, whose operands travel on the stack.

use cranelift_codegen::{
    ir::{AbiParam, InstBuilder, Signature, Value, types},
    isa::CallConv,
};

use super::{Gen, Regs};
use crate::{
    abi::{Operand, Service, Task},
    lanes::{Routine, Val},
};

pub(super) fn signature(convention: CallConv, params: &[cranelift_codegen::ir::Type]) -> Signature {
    let mut signature = Signature::new(convention);
    signature.params.extend(params.iter().map(|&ty| AbiParam::new(ty)));
    signature
}

impl Gen<'_> {
    /// The start of the scratch area, all of which is then free to take.
    pub(super) fn fresh_scratch(&mut self) -> Value {
        self.scratch.top = 0;
        self.scratch_address()
    }

    pub(super) fn scratch_address(&mut self) -> Value {
        self.cursor.ins().stack_addr(types::I64, self.scratch_slot, 0)
    }

    pub(super) fn reserve(&mut self, val: Val) -> i32 {
        let bytes = self.bytes_of(val);
        self.scratch.take(bytes)
    }

    pub(super) fn spill(&mut self, val: Val, scratch: Value) -> i32 {
        let (regs, offset) = (self.get(val), self.reserve(val));
        self.put(&regs, scratch, offset);
        offset
    }

    fn spilled(&self, val: Val, offset: i32) -> Operand {
        Operand::Spilled {
            offset: offset as u32,
            ty: self.values[val].ty,
            wide: self.values[val].wide,
        }
    }

    /// Has the runtime do a task for the active lanes. Gives the registers of all the results.
    pub(super) fn service(&mut self, task: Task, args: &[Val], results: &[Val]) -> Regs {
        let scratch = self.fresh_scratch();
        let describe = |&arg: &Val| match self.values.constant(arg) {
            Some(bits) => Operand::Const(self.values[arg].ty, bits),
            None => {
                let offset = self.spill(arg, scratch);
                self.spilled(arg, offset)
            }
        };
        let args = args.iter().map(describe).collect();
        let places: Vec<_> = results.iter().map(|&result| (result, self.reserve(result))).collect();
        let results = places.iter().map(|&(result, offset)| self.spilled(result, offset)).collect();
        let (number, mask) = (self.int32(self.services.len() as u32), self.long_mask());
        self.services.push(Service { task, args, results });
        let at = self.at;
        self.cursor
            .ins()
            .call(self.trampoline, &[at.context, number, mask, scratch, at.gang, at.frame]);
        places
            .into_iter()
            .flat_map(|(result, offset)| self.fetch(result, scratch, offset))
            .collect()
    }

    pub(super) fn call(&mut self, routine: Routine, args: &[Val], result: Val) -> Regs {
        let whole_gang = match routine {
            Routine::Math(op, scalar) if self.values[result].wide => {
                refkern_math::lane_fn(op, scalar)
            }
            _ => None,
        };
        let Some(function) = whole_gang else {
            return self.service(Task::Routine(routine), args, &[result]);
        };
        let scratch = self.fresh_scratch();
        let out = self.reserve(result);
        let offsets: Vec<i32> = args.iter().map(|&arg| self.spill(arg, scratch)).collect();
        let [out_address, x, y] = [out, offsets[0], offsets[offsets.len() - 1]]
            .map(|offset| self.cursor.ins().stack_addr(types::I64, self.scratch_slot, offset));
        let [callee, lanes] = [function as usize as i64, self.variant.width.into()]
            .map(|number| self.cursor.ins().iconst(types::I64, number));
        let signature = signature(self.cursor.func.signature.call_conv, &[types::I64; 4]);
        let signature = self.cursor.func.import_signature(signature);
        self.cursor.ins().call_indirect(signature, callee, &[out_address, x, y, lanes]);
        let scratch = self.fresh_scratch();
        self.fetch(result, scratch, out)
    }
}
