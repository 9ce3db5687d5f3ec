//! Atomics. Memory that is the thread's own takes plain loads and stores.

use cranelift_codegen::ir::{
    AtomicRmwOp, InstBuilder, Type, Value,
    condcodes::{FloatCC, IntCC},
    types,
};
use refkern_ir::{AtomicOp, MemoryOrder, Scalar};

use super::{Layout, Place};
use crate::{
    codegen::{Gen, Regs, UNCHECKED, scalar_type},
    lanes::{Direct, Pure, Ty, Val},
};

/// An update, as the processor does it atomically and as plain arithmetic.
#[derive(Clone, Copy)]
enum Update {
    Combine(AtomicRmwOp, Pure),
    /// The processor has none, so it takes a compare-exchange.
    Float(AtomicOp),
    Exchange,
    CompareExchange,
    /// It changes nothing and orders nothing, as `atomic_or(p, 0)`.
    Read,
}

impl Update {
    fn of(op: AtomicOp, scalar: Scalar) -> Update {
        match (op, scalar.is_signed()) {
            (AtomicOp::Exchange, _) => Update::Exchange,
            _ if scalar.is_float() => Update::Float(op),
            (AtomicOp::Add, _) => Update::Combine(AtomicRmwOp::Add, Pure::Add),
            (AtomicOp::Sub, _) => Update::Combine(AtomicRmwOp::Sub, Pure::Sub),
            (AtomicOp::And, _) => Update::Combine(AtomicRmwOp::And, Pure::And),
            (AtomicOp::Or, _) => Update::Combine(AtomicRmwOp::Or, Pure::Or),
            (AtomicOp::Xor, _) => Update::Combine(AtomicRmwOp::Xor, Pure::Xor),
            (AtomicOp::Min, true) => Update::Combine(AtomicRmwOp::Smin, Pure::SMin),
            (AtomicOp::Min, false) => Update::Combine(AtomicRmwOp::Umin, Pure::UMin),
            (AtomicOp::Max, true) => Update::Combine(AtomicRmwOp::Smax, Pure::SMax),
            (AtomicOp::Max, false) => Update::Combine(AtomicRmwOp::Umax, Pure::UMax),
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
        (scalar, order): (Scalar, MemoryOrder),
        operands: &[Val],
        result: Option<Val>,
    ) -> Regs {
        let (layout, mut update) = (self.layout_of(direct), Update::of(op, scalar));
        if let (Update::Combine(_, plain), MemoryOrder::Relaxed) = (update, order)
            && self.values.constant(operands[0]) == Some(identity(plain, Ty::of(scalar)))
        {
            update = Update::Read;
        }
        // The result is a scalar only where one lane is active.
        if result.is_some_and(|result| !self.values[result].wide) {
            let operands = self.all(operands);
            return [self.update(update, direct.exclusive, (layout.address, 0), &operands)][..]
                .into();
        }
        let scratch = self.fresh_scratch();
        if matches!(update, Update::Float(_)) && layout.step() == Some(0) && !direct.exclusive {
            // All lanes update one cell: they take their turns on a copy, which then replaces it.
            let (offset, ty) = (self.scratch.take(8), scalar_type(self.values[operands[0]].ty));
            let own = Layout {
                address: self.cursor.ins().iadd_imm_s(scratch, i64::from(offset)),
                ..layout.clone()
            };
            let mut olds = Regs::new();
            self.replace(ty, layout.address, |g, old| {
                g.put(&[old], own.address, 0);
                olds = g.update_lanes(&own, update, true, operands, result);
                g.cursor.ins().load(ty, UNCHECKED, own.address, 0)
            });
            return olds;
        }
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

    /// Replaces a shared cell by what `new` makes of it, until nobody has come between. Gives the
    /// old value.
    fn replace(
        &mut self,
        ty: Type,
        address: Value,
        new: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let (again, done) = (self.block(), self.block());
        let first = self.cursor.ins().atomic_load(ty, UNCHECKED, address);
        self.jump(again, &[first]);
        self.enter(again);
        let old = self.parameter(again, ty);
        let new = new(self, old);
        let found = self.cursor.ins().atomic_cas(UNCHECKED, address, old, new);
        let is_same = self.cursor.ins().icmp(IntCC::Equal, found, old);
        self.branch(is_same, (done, &[]), (again, &[found]));
        self.enter(done);
        old
    }

    /// On the floats that these integers hold the bits of.
    fn float_update(&mut self, op: AtomicOp, old: Value, operand: Value) -> Value {
        let int = self.type_of(old);
        let float = if int == types::I32 { types::F32 } else { types::F64 };
        let [x, y] = [old, operand].map(|bits| self.reinterpret(float, bits));
        let new = match op {
            AtomicOp::Add => self.cursor.ins().fadd(x, y),
            AtomicOp::Sub => self.cursor.ins().fsub(x, y),
            _ => {
                let beyond =
                    if op == AtomicOp::Min { FloatCC::LessThan } else { FloatCC::GreaterThan };
                let is_beyond = self.cursor.ins().fcmp(beyond, y, x);
                let is_nan = self.cursor.ins().fcmp(FloatCC::Unordered, x, x);
                let takes_operand = self.cursor.ins().bor(is_beyond, is_nan);
                return self.cursor.ins().select(takes_operand, operand, old);
            }
        };
        self.reinterpret(int, new)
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
                Update::Float(op) => self.float_update(op, old, operand),
                Update::Read => return old,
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
            Update::Float(op) => {
                self.replace(ty, address, |g, old| g.float_update(op, old, operand))
            }
            Update::Read => ins.atomic_load(ty, UNCHECKED, address),
            Update::Exchange => ins.atomic_rmw(ty, UNCHECKED, AtomicRmwOp::Xchg, address, operand),
            Update::CompareExchange => ins.atomic_cas(UNCHECKED, address, operands[1], operand),
        }
    }
}
