//! Stores and atomics that are known to be in bounds. Only active lanes write: blending into
//! memory would rewrite bytes that another thread owns.

use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder, Value, condcodes::IntCC, types};
use refkern_ir::AtomicOp;

use super::{Gen, Regs, UNCHECKED, scalar_type};
use crate::lanes::{Cell, Direct, Part, Pure, Val};

/// What a loop over the active lanes knows of the lane at hand.
struct Turn {
    lane: Value,
    address: Value,
    operands: Regs,
}

impl Gen<'_> {
    pub(super) fn store(&mut self, direct: &Direct, parts: &[Part], values: &[Val]) {
        let is_one_place = direct.index.is_none() && self.values.constant(direct.stride) == Some(0);
        if is_one_place && values.iter().all(|&val| !self.values[val].wide) {
            let (address, values) = (self.one(direct.address), self.all(values));
            return self.store_cells(direct, parts, &values, address);
        }
        let is_rows = parts.iter().all(|&part| self.is_consecutive(direct, part));
        let is_squares = Self::vector_of_parts(direct, parts).is_some_and(|count| {
            parts.chunks(count).all(|run| Self::vector_of_parts(direct, run) == Some(count))
        });
        let mut joins = None;
        if (is_rows || is_squares) && !self.all_lanes_active() {
            let (partial, done, active) = (self.block(), self.block(), self.mask_bits(self.mask));
            let all = self.int32(self.variant.all_lanes());
            let is_full = self.cursor.ins().icmp(IntCC::Equal, active, all);
            self.require(is_full, partial);
            joins = Some((partial, done));
        }
        if is_rows || is_squares {
            let wide: Vec<Regs> = values.iter().map(|&val| self.widened(val)).collect();
            if is_rows {
                self.store_rows(direct, parts, &wide)
            } else {
                self.store_transposed(direct, parts, &wide)
            }
            let Some((partial, done)) = joins else { return };
            self.jump(done, &[]);
            self.enter(partial);
        }
        self.each_active_lane(direct, values, |generator, turn| {
            generator.store_cells(direct, parts, &turn.operands, turn.address);
        });
        if let Some((_, done)) = joins {
            self.jump(done, &[]);
            self.enter(done);
        }
    }

    fn widened(&mut self, val: Val) -> Regs {
        if self.values[val].wide {
            self.get(val)
        } else {
            self.wide_op(Pure::Splat, self.values[val].ty, &[val])
        }
    }

    fn store_cells(&mut self, direct: &Direct, parts: &[Part], values: &[Value], address: Value) {
        for (part, &value) in parts.iter().zip(values) {
            let (ins, offset) = (self.cursor.ins(), (part.offset * direct.spread) as i32);
            match part.cell {
                Cell::I8 | Cell::U8 => ins.istore8(UNCHECKED, value, address, offset),
                Cell::I16 | Cell::U16 => ins.istore16(UNCHECKED, value, address, offset),
                _ => ins.store(UNCHECKED, value, address, offset),
            };
        }
    }

    fn store_rows(&mut self, direct: &Direct, parts: &[Part], values: &[Regs]) {
        let address = self.one(direct.address);
        for (part, regs) in parts.iter().zip(values) {
            let (start, size) = ((part.offset * direct.spread) as i32, part.cell.size() as usize);
            if size >= 4 {
                self.put(regs, address, start);
                continue;
            }
            let low_bytes = std::array::from_fn(|i| (i / size * 4 + i % size) as u8 % 16);
            for (offset, &reg) in (start..).step_by(4 * size).zip(regs) {
                let packed = self.bytes(
                    if size == 1 { types::I32X4 } else { types::I64X2 },
                    reg,
                    reg,
                    low_bytes,
                );
                let four = self.cursor.ins().extractlane(packed, 0);
                self.cursor.ins().store(UNCHECKED, four, address, offset);
            }
        }
    }

    /// Stores each lane's cells 16 bytes at a time.
    fn store_transposed(&mut self, direct: &Direct, parts: &[Part], values: &[Regs]) {
        let (places, count) = (self.places(direct), 16 / parts[0].cell.size() as usize);
        for (i, places) in places.chunks(count).enumerate() {
            for (run, values) in parts.chunks(count).zip(values.chunks(count)) {
                let columns: Regs = values.iter().map(|regs| regs[i]).collect();
                for (row, &(base, offset)) in self.transpose(&columns).into_iter().zip(places) {
                    self.cursor.ins().store(UNCHECKED, row, base, offset + run[0].offset as i32);
                }
            }
        }
    }

    /// Generates a loop over the active lanes, lowest first.
    fn each_active_lane(
        &mut self,
        direct: &Direct,
        operands: &[Val],
        body: impl FnOnce(&mut Self, Turn),
    ) {
        let scratch = self.fresh_scratch();
        let vals: Vec<Val> =
            operands.iter().copied().chain(direct.index.map(|(index, _)| index)).collect();
        let varies = |val: Val| self.values[val].wide;
        let wide: Vec<bool> = vals.iter().map(|&val| varies(val)).collect();
        let offsets: Vec<_> = vals
            .iter()
            .zip(wide)
            .map(|(&val, wide)| wide.then(|| self.spill(val, scratch)))
            .collect();
        let (header, done, active) = (self.block(), self.block(), self.mask_bits(self.mask));
        self.jump(header, &[active]);
        self.enter(header);
        let pending = self.parameter(header, types::I32);
        let lane = self.cursor.ins().ctz(pending);
        let lane = self.cursor.ins().uextend(types::I64, lane);
        let own = |(&val, offset): (&Val, Option<i32>)| match offset {
            Some(offset) => {
                let ty = self.values[val].ty;
                let cell = self.add_scaled(scratch, lane, ty.size().into());
                self.cursor.ins().load(scalar_type(ty), UNCHECKED, cell, offset)
            }
            None => self.one(val),
        };
        let mut operands: Regs = vals.iter().zip(offsets).map(own).collect();
        let base = self.one(direct.address);
        let mut address = match self.values.constant(direct.stride) {
            Some(stride) => self.add_scaled(base, lane, stride),
            None => {
                let stride = self.one(direct.stride);
                let offset = self.cursor.ins().imul(lane, stride);
                self.cursor.ins().iadd(base, offset)
            }
        };
        if let Some((_, scale)) = direct.index
            && let Some(index) = operands.pop()
        {
            let index = self.cursor.ins().uextend(types::I64, index);
            address = self.add_scaled(address, index, scale);
        }
        body(self, Turn { lane, address, operands });
        let without_lowest = self.cursor.ins().iadd_imm_s(pending, -1);
        let rest = self.cursor.ins().band(pending, without_lowest);
        self.branch(rest, (header, &[rest]), (done, &[]));
        self.enter(done);
    }

    pub(super) fn atomic(
        &mut self,
        direct: &Direct,
        op: AtomicOp,
        signed: bool,
        operands: &[Val],
        result: Val,
    ) -> Regs {
        let (ty, mut offset) = (self.values[result].ty, 0);
        self.each_active_lane(direct, operands, |generator, turn| {
            let old = generator.update(op, signed, direct.exclusive, &turn);
            offset = generator.reserve(result);
            let scratch = generator.cursor.ins().stack_addr(types::I64, generator.scratch_slot, 0);
            let cell = generator.add_scaled(scratch, turn.lane, ty.size().into());
            generator.cursor.ins().store(UNCHECKED, old, cell, offset);
        });
        let scratch = self.fresh_scratch();
        self.fetch(result, scratch, offset)
    }

    fn update(&mut self, op: AtomicOp, signed: bool, exclusive: bool, turn: &Turn) -> Value {
        let (address, operand) = (turn.address, turn.operands[0]);
        let (shared, plain) = match (op, signed) {
            (AtomicOp::Add, _) => (AtomicRmwOp::Add, Some(Pure::Add)),
            (AtomicOp::Sub, _) => (AtomicRmwOp::Sub, Some(Pure::Sub)),
            (AtomicOp::And, _) => (AtomicRmwOp::And, Some(Pure::And)),
            (AtomicOp::Or, _) => (AtomicRmwOp::Or, Some(Pure::Or)),
            (AtomicOp::Xor, _) => (AtomicRmwOp::Xor, Some(Pure::Xor)),
            (AtomicOp::Min, true) => (AtomicRmwOp::Smin, Some(Pure::SMin)),
            (AtomicOp::Min, false) => (AtomicRmwOp::Umin, Some(Pure::UMin)),
            (AtomicOp::Max, true) => (AtomicRmwOp::Smax, Some(Pure::SMax)),
            (AtomicOp::Max, false) => (AtomicRmwOp::Umax, Some(Pure::UMax)),
            (AtomicOp::Exchange, _) => (AtomicRmwOp::Xchg, None),
            _ => {
                return self.cursor.ins().atomic_cas(UNCHECKED, address, turn.operands[1], operand);
            }
        };
        let ty = self.type_of(operand);
        if !exclusive {
            return self.cursor.ins().atomic_rmw(ty, UNCHECKED, shared, address, operand);
        }
        let old = self.cursor.ins().load(ty, UNCHECKED, address, 0);
        let new = plain.and_then(|op| self.common_op(op, &[old, operand])).unwrap_or(operand);
        self.cursor.ins().store(UNCHECKED, new, address, 0);
        old
    }
}
