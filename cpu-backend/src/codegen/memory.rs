//! Effects. An access takes its direct form while its guards hold, and otherwise asks the runtime.

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::{Gen, Mask, Regs, UNCHECKED};
use crate::{
    abi::{Task, pointer},
    lanes::{Action, Cell, Direct, Effect, ObjectKind, Part, Ty, Val},
};

/// A private object of more bytes than this, for the whole gang, is cleared by the runtime.
const INLINE_CLEAR_BYTES: u64 = 512;

/// A register and a displacement.
pub(super) type Place = (Value, i32);

impl Gen<'_> {
    pub(super) fn effect(&mut self, effect: &Effect) {
        let action = &self.tables.sites[effect.site].action;
        let regs = match (action, &effect.direct) {
            (Action::Barrier, _) => return self.barrier(effect.site),
            (Action::Fence, _) => {
                self.cursor.ins().fence();
                Regs::new()
            }
            (Action::Check(_), _) => return self.check(effect),
            (Action::Clear { .. }, _)
                if !self.tables.checked && self.clear_inline(effect.args[0]).is_some() =>
            {
                return;
            }
            (_, None) => self.service(Task::Effect(effect.site), &effect.args, &effect.results),
            (_, Some(direct)) if direct.guards.is_empty() => self.access(effect, action, direct),
            (_, Some(direct)) => return self.guarded_access(effect, action, direct),
        };
        let mut regs = regs.into_iter();
        for &result in &effect.results {
            self.regs[result] = regs.by_ref().take(self.layout(result).1).collect();
        }
    }

    /// Every lane is cleared: one that is idle here has no use for the object's old contents.
    fn clear_inline(&mut self, object: Val) -> Option<()> {
        let object = &self.tables.objects[self.values.object(object)?];
        let ObjectKind::Private { offset, .. } = object.kind else { return None };
        let bytes = Some(object.size? * u64::from(self.variant.width))
            .filter(|&n| n <= INLINE_CLEAR_BYTES)?;
        let zero = self.vector_of(Ty::I32, |_| 0);
        self.put(&Regs::from_elem(zero, bytes.div_ceil(16) as usize), self.at.frame, offset as i32);
        Some(())
    }

    /// Has the runtime report a fault for the active lanes in which its condition holds.
    fn check(&mut self, effect: &Effect) {
        let (mask, mut faulty) = (self.mask, self.one(effect.args[0]));
        if self.values[effect.args[0]].ty != Ty::Bool {
            faulty = self.restrict(effect.args[0]);
            self.mask = Mask::Some(faulty);
        }
        let (report, done) = (self.block(), self.block());
        self.branch(faulty, (report, &[]), (done, &[]));
        self.enter_cold(report);
        self.service(Task::Effect(effect.site), &effect.args[1..], &[]);
        self.jump(done, &[]);
        self.enter(done);
        self.mask = mask;
    }

    fn guarded_access(&mut self, effect: &Effect, action: &Action, direct: &Direct) {
        let (slow, done) = (self.block(), self.block_for(&effect.results));
        for &guard in &direct.guards {
            let holds = self.one(guard);
            if self.values[guard].ty == Ty::Bool {
                self.require(holds, slow);
            } else {
                let active = self.mask_bits(self.mask);
                let failing = self.cursor.ins().band_not(active, holds);
                self.unless(failing, slow);
            }
        }
        let results = self.access(effect, action, direct);
        self.jump(done, &results);
        self.enter_cold(slow);
        let results = self.service(Task::Effect(effect.site), &effect.args, &effect.results);
        self.jump(done, &results);
        self.enter(done);
    }

    fn access(&mut self, effect: &Effect, action: &Action, direct: &Direct) -> Regs {
        let operands = &effect.args[pointer::LEN..];
        match *action {
            Action::Load { ref parts, .. } => self.load(direct, parts, &effect.results),
            Action::Atomic { op, signed, .. } => {
                self.atomic(direct, op, signed, operands, effect.results[0])
            }
            _ => {
                self.store(direct, action.parts(), operands);
                Regs::new()
            }
        }
    }

    /// Whether the lanes' cells of this part lie side by side.
    pub(super) fn is_consecutive(&self, direct: &Direct, part: Part) -> bool {
        direct.index.is_none()
            && self.values.constant(direct.stride) == Some(part.cell.size().into())
    }

    /// Where each lane's access starts.
    pub(super) fn places(&mut self, direct: &Direct) -> Vec<Place> {
        let near = self
            .values
            .signed_constant(direct.stride)
            .filter(|stride| stride.unsigned_abs() < 1 << 20);
        let (mut row, stride) = (self.one(direct.address), self.one(direct.stride));
        let index = direct.index.map(|(index, scale)| (self.get(index), scale));
        let lanes = self.variant.width as usize;
        let place = |lane: usize| {
            if near.is_none() && lane > 0 {
                row = self.cursor.ins().iadd(row, stride);
            }
            let address = index.as_ref().map_or(row, |(index, scale)| {
                let index = self.lane(index, lane);
                let index = self.cursor.ins().uextend(types::I64, index);
                self.add_scaled(row, index, *scale)
            });
            (address, near.unwrap_or(0) as i32 * lane as i32)
        };
        (0..lanes).map(place).collect()
    }

    /// How many of the leading parts make up 16 bytes of one lane's cells, which one vector moves.
    pub(super) fn vector_of_parts(direct: &Direct, parts: &[Part]) -> Option<usize> {
        let Part { offset, cell } = parts[0];
        let run = parts
            .get(..16 / cell.size() as usize)
            .filter(|_| cell.size() >= 4 && direct.spread == 1)?;
        let is_dense = (offset..)
            .step_by(cell.size() as usize)
            .zip(run)
            .all(|(offset, part)| part.offset == offset && part.cell.size() == cell.size());
        is_dense.then_some(run.len())
    }

    /// Swaps rows and columns of two vectors of 64-bit lanes, or of four of 32-bit lanes.
    pub(super) fn transpose(&mut self, rows: &[Value]) -> Regs {
        let ty = types::I32X4;
        let halves =
            |g: &mut Self, x, y| [[0, 1, 4, 5], [2, 3, 6, 7]].map(|picks| g.words(ty, x, y, picks));
        let [a, b, c, d] = *rows else { return halves(self, rows[0], rows[1])[..].into() };
        let mut columns = Regs::new();
        for picks in [[0, 4, 1, 5], [2, 6, 3, 7]] {
            let (top, bottom) = (self.words(ty, a, b, picks), self.words(ty, c, d, picks));
            columns.extend(halves(self, top, bottom));
        }
        columns
    }

    pub(super) fn load_cell(&mut self, cell: Cell, base: Value, offset: i32) -> Value {
        let ins = self.cursor.ins();
        match cell {
            Cell::I8 => ins.sload8(types::I32, UNCHECKED, base, offset),
            Cell::U8 => ins.uload8(types::I32, UNCHECKED, base, offset),
            Cell::I16 => ins.sload16(types::I32, UNCHECKED, base, offset),
            Cell::U16 => ins.uload16(types::I32, UNCHECKED, base, offset),
            _ => ins.load(super::scalar_type(cell.ty()), UNCHECKED, base, offset),
        }
    }
}
