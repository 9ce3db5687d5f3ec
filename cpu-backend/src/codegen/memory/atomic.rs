//! Atomics. Memory that is the thread's own takes plain loads and stores.

use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, Value, types};
use refkern_ir::AtomicOp;

use super::{Layout, Place};
use crate::{
    codegen::{Gen, Regs, UNCHECKED, scalar_type},
    lanes::{Direct, Pure, Ty, Val},
};

/// An update, as the processor does it atomically and as plain arithmetic.
#[derive(Clone, Copy)]
enum Update {
    Combine(AtomicRmwOp, Pure),
    Exchange,
    CompareExchange,
}

impl Update {
    fn of(op: AtomicOp, signed: bool) -> Update {
        match (op, signed) {
            (AtomicOp::Add, _) => Update::Combine(AtomicRmwOp::Add, Pure::Add),
            (AtomicOp::Sub, _) => Update::Combine(AtomicRmwOp::Sub, Pure::Sub),
            (AtomicOp::And, _) => Update::Combine(AtomicRmwOp::And, Pure::And),
            (AtomicOp::Or, _) => Update::Combine(AtomicRmwOp::Or, Pure::Or),
            (AtomicOp::Xor, _) => Update::Combine(AtomicRmwOp::Xor, Pure::Xor),
            (AtomicOp::Min, true) => Update::Combine(AtomicRmwOp::Smin, Pure::SMin),
            (AtomicOp::Min, false) => Update::Combine(AtomicRmwOp::Umin, Pure::UMin),
            (AtomicOp::Max, true) => Update::Combine(AtomicRmwOp::Smax, Pure::SMax),
            (AtomicOp::Max, false) => Update::Combine(AtomicRmwOp::Umax, Pure::UMax),
            (AtomicOp::Exchange, _) => Update::Exchange,
            _ => Update::CompareExchange,
        }
    }
}

/// The operand that changes nothing.
fn identity(op: Pure, ty: Ty) -> u64 {
    match op {
        Pure::And | Pure::UMin => ty.mask(),
        Pure::SMin => ty.mask() >> 1,
        Pure::SMax => 1 << (ty.bits() - 1),
        _ => 0,
    }
}

impl Gen<'_> {
    /// `result` is absent where nothing uses it.
    pub(in crate::codegen) fn atomic(
        &mut self,
        direct: &Direct,
        op: AtomicOp,
        signed: bool,
        operands: &[Val],
        result: Option<Val>,
    ) -> Regs {
        let (layout, update) = (self.layout_of(direct), Update::of(op, signed));
        let scratch = self.fresh_scratch();
        let Some((shared, plain)) = (match update {
            Update::Combine(shared, plain) if layout.step() == Some(0) && !direct.exclusive => {
                Some((shared, plain))
            }
            _ => None,
        }) else {
            return self.update_lanes(&layout, update, direct.exclusive, operands, result);
        };
        // All lanes update one cell: they take their turns on a private one, which is then added.
        let ty = self.values[operands[0]].ty;
        let (start, offset) = (
            self.cursor.ins().iconst(scalar_type(ty), identity(plain, ty) as i64),
            self.scratch.take(8),
        );
        self.put(&[start], scratch, offset);
        let own = Layout {
            address: self.cursor.ins().iadd_imm_s(scratch, i64::from(offset)),
            ..layout.clone()
        };
        let before = self.update_lanes(&own, update, true, operands, result);
        let total = self.cursor.ins().load(scalar_type(ty), UNCHECKED, own.address, 0);
        let (shared, plain) =
            if plain == Pure::Sub { (AtomicRmwOp::Add, Pure::Add) } else { (shared, plain) };
        let old =
            self.cursor.ins().atomic_rmw(scalar_type(ty), UNCHECKED, shared, layout.address, total);
        let old = self.splat(ty, old);
        before.iter().filter_map(|&before| self.common_op(plain, &[old, before])).collect()
    }

    fn update_lanes(
        &mut self,
        layout: &Layout,
        update: Update,
        exclusive: bool,
        operands: &[Val],
        result: Option<Val>,
    ) -> Regs {
        let size = self.values[operands[0]].ty.size();
        let olds = result.map(|result| (result, self.reserve(result)));
        self.each_active_lane(layout, operands, size, exclusive, |g, turn| {
            let old = g.update(update, exclusive, turn.place, &turn.operands);
            olds.inspect(|(_, offset)| g.put(&[old], turn.cell.0, turn.cell.1 + offset));
        });
        let scratch = self.scratch_address();
        olds.map_or_else(Regs::new, |(result, offset)| self.fetch(result, scratch, offset))
    }

    fn update(
        &mut self,
        update: Update,
        exclusive: bool,
        (base, offset): Place,
        operands: &[Value],
    ) -> Value {
        let (operand, ty) = (operands[0], self.type_of(operands[0]));
        if exclusive {
            let old = self.cursor.ins().load(ty, UNCHECKED, base, offset);
            let new = match update {
                Update::Combine(_, op) => self.common_op(op, &[old, operand]).unwrap_or(operand),
                Update::Exchange => operand,
                Update::CompareExchange => {
                    let differs = self.cursor.ins().bxor(old, operands[1]);
                    self.cursor.ins().select(differs, old, operand)
                }
            };
            self.put(&[new], base, offset);
            return old;
        }
        let offset = self.cursor.ins().iconst(types::I64, i64::from(offset));
        let address = self.cursor.ins().iadd(base, offset);
        let ins = self.cursor.ins();
        match update {
            Update::Combine(op, _) => ins.atomic_rmw(ty, UNCHECKED, op, address, operand),
            Update::Exchange => ins.atomic_rmw(ty, UNCHECKED, AtomicRmwOp::Xchg, address, operand),
            Update::CompareExchange => ins.atomic_cas(UNCHECKED, address, operands[1], operand),
        }
    }
}
