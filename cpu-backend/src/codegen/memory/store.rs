//! Stores. Only active lanes write, unless the memory is the thread's own: blending into any other
//! would rewrite bytes that another thread owns.

use std::ops::Range;

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::{Layout, Place, runs, spread};
use crate::{
    codegen::{Gen, Regs, UNCHECKED},
    lanes::{Cell, Direct, Part, Ty, Val, words_of},
};

/// More cells than this, over all lanes, are stored one at a time in a loop.
const MAX_UNROLLED_CELLS: usize = 64;

fn is_row(layout: &Layout, parts: &[Part]) -> bool {
    parts.iter().all(|part| layout.step() == Some(part.cell.size() as i32))
}

impl Gen<'_> {
    pub(in crate::codegen) fn store(&mut self, direct: &Direct, parts: &[Part], values: &[Val]) {
        let (layout, parts) = (self.layout_of(direct), spread(direct, parts));
        if layout.step() == Some(0) && values.iter().all(|&val| !self.values[val].wide) {
            let values = self.all(values);
            return self.store_cells(&parts, &values, (layout.address, 0));
        }
        let (partial, done) = (self.block(), self.block());
        let may_be_partial = !self.all_lanes_active();
        let words: Vec<Part> = words_of(&parts).map(|(word, _)| word).collect();
        let moves = runs(&words).iter().filter(|run| run.len() == 1).count();
        if layout.step().is_some_and(|step| step.abs() <= 8)
            || moves * self.variant.width as usize <= MAX_UNROLLED_CELLS
        {
            self.require_all_lanes(partial);
            let scattered = self.block();
            if let Some(row) = direct.may_be_row.then(|| self.as_row(&layout, scattered)).flatten()
            {
                self.store_lanes(&row, &parts, values);
                self.jump(done, &[]);
                self.enter(scattered);
            }
            self.store_lanes(&layout, &parts, values);
            self.jump(done, &[]);
            if !may_be_partial {
                return self.enter(done);
            }
            self.enter(partial);
        }
        if direct.exclusive
            && is_row(&layout, &parts)
            && parts.iter().all(|part| part.cell.size() >= 4)
        {
            self.blend_rows(layout.address, &parts, values);
        } else {
            self.scratch.top = 0;
            self.each_active_lane(&layout, values, 0, false, |g, turn| {
                g.store_cells(&parts, &turn.operands, turn.place)
            });
        }
        self.jump(done, &[]);
        self.enter(done);
    }

    fn store_cells(&mut self, parts: &[Part], values: &[Value], (base, start): Place) {
        for (part, &value) in parts.iter().zip(values) {
            let (ins, offset) = (self.cursor.ins(), start + part.offset as i32);
            match part.cell {
                Cell::I8 | Cell::U8 => ins.istore8(UNCHECKED, value, base, offset),
                Cell::I16 | Cell::U16 => ins.istore16(UNCHECKED, value, base, offset),
                _ => ins.store(UNCHECKED, value, base, offset),
            };
        }
    }

    fn blend_rows(&mut self, address: Value, parts: &[Part], values: &[Val]) {
        let active = self.mask_bits(self.mask);
        let lanes = self.lanes_of(active);
        for (part, &value) in parts.iter().zip(values) {
            let (new, start) = (self.widened(value), part.offset as i32);
            let old = self.fetch_as((self.type_of(new[0]), new.len()), address, start);
            let blended = self.blend(&lanes, &new, &old);
            self.put(&blended, address, start);
        }
    }

    /// Stores every lane.
    fn store_lanes(&mut self, layout: &Layout, parts: &[Part], values: &[Val]) {
        let values = values.iter().map(|&val| self.widened(val)).collect();
        let (parts, values) = self.pack_into_words(parts, values);
        match (&parts[..], &values[..]) {
            _ if is_row(layout, &parts) => {
                parts
                    .iter()
                    .zip(&values)
                    .for_each(|(&part, regs)| self.store_row(layout.address, part, regs));
            }
            ([Part { offset: 0, cell }, Part { offset: 4, cell: second }], [x, y])
                if layout.step() == Some(8) && [cell.size(), second.size()] == [4; 2] =>
            {
                for (at, (&x, &y)) in (0..).step_by(32).zip(x.iter().zip(y)) {
                    let pairs = [[0, 4, 1, 5], [2, 6, 3, 7]]
                        .map(|picks| self.words(types::I32X4, x, y, picks));
                    self.put(&pairs, layout.address, at);
                }
            }
            _ => self.store_apart(layout, &parts, &values),
        }
    }

    /// Joins the narrow cells that fill four bytes between them.
    fn pack_into_words(&mut self, parts: &[Part], values: Vec<Regs>) -> (Vec<Part>, Vec<Regs>) {
        let join = |(word_part, run): (Part, Range<usize>)| {
            let (bits, mut words) = (32 / run.len() as i64, values[run.start].clone());
            for (i, word) in words.iter_mut().enumerate().filter(|_| run.len() > 1) {
                let low_bits = self.vector_of(Ty::I32, |_| (1 << bits) - 1);
                *word = self.cursor.ins().band(*word, low_bits);
                for (position, later) in (1..).zip(&values[run.start + 1..run.end]) {
                    let low = self.cursor.ins().band(later[i], low_bits);
                    let moved = self.cursor.ins().ishl_imm_u(low, position * bits);
                    *word = self.cursor.ins().bor(*word, moved);
                }
            }
            (word_part, words)
        };
        words_of(parts).map(join).unzip()
    }

    fn store_row(&mut self, address: Value, part: Part, regs: &[Value]) {
        let (start, size) = (part.offset as i32, part.cell.size() as usize);
        if size >= 4 {
            return self.put(regs, address, start);
        }
        if size == 1 && regs.len() >= 4 {
            let low_bits = self.vector_of(Ty::I32, |_| 0xff);
            for (offset, four) in (start..).step_by(16).zip(regs.chunks(4)) {
                let [a, b, c, d] = [0, 1, 2, 3].map(|i| self.cursor.ins().band(four[i], low_bits));
                let (low, high) =
                    (self.cursor.ins().snarrow(a, b), self.cursor.ins().snarrow(c, d));
                let bytes = self.cursor.ins().unarrow(low, high);
                self.put(&[bytes], address, offset);
            }
            return;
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

    /// One lane after another, with 16 bytes of cells as one vector where they lie together.
    fn store_apart(&mut self, layout: &Layout, parts: &[Part], values: &[Regs]) {
        self.scratch.top = 0;
        let (mut places, runs) = (self.places(layout), runs(parts));
        let mut rows = vec![Regs::new(); runs.len()];
        for lane in 0..self.variant.width as usize {
            let (base, start) = self.next_place(&mut places);
            for (run, rows) in runs.iter().zip(&mut rows) {
                if run.len() == 1 {
                    let cell = self.lane(&values[run.start], lane);
                    self.store_cells(&parts[run.clone()], &[cell], (base, start));
                    continue;
                }
                if lane % run.len() == 0 {
                    let columns: Regs =
                        values[run.clone()].iter().map(|regs| regs[lane / run.len()]).collect();
                    *rows = self.transpose(&columns);
                }
                self.put(&[rows[lane % run.len()]], base, start + parts[run.start].offset as i32);
            }
        }
    }
}
