//! Loads: whole rows where lanes lie side by side, shuffles where they lie close, else one by one.

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::{Layout, Place, runs, spread};
use crate::{
    codegen::{Gen, Regs, UNCHECKED, vector_type},
    lanes::{Cell, Direct, Part, Ty, Val, words_of},
};

impl Gen<'_> {
    pub(in crate::codegen) fn load(
        &mut self,
        direct: &Direct,
        parts: &[Part],
        results: &[Val],
    ) -> Regs {
        let (layout, parts) = (self.layout_of(direct), spread(direct, parts));
        if !self.values[results[0]].wide {
            let cell = |part: &Part| self.load_cell(part.cell, layout.address, part.offset as i32);
            return parts.iter().map(cell).collect();
        }
        let scattered = self.block();
        let Some(row) = direct.may_be_row.then(|| self.as_row(&layout, scattered)).flatten() else {
            return self.load_lanes(&layout, &parts);
        };
        let (done, regs) = (self.block(), self.load_lanes(&row, &parts));
        self.jump(done, &regs);
        self.enter(scattered);
        let regs = self.load_lanes(&layout, &parts);
        self.jump(done, &regs);
        self.enter(done);
        regs.iter().map(|&reg| self.parameter(done, self.type_of(reg))).collect()
    }

    fn load_lanes(&mut self, layout: &Layout, parts: &[Part]) -> Regs {
        let (words, runs): (Vec<Part>, Vec<_>) = words_of(parts).unzip();
        if words.len() < parts.len() {
            let (mut loaded, mut regs) = (self.load_lanes(layout, &words).into_iter(), Regs::new());
            for (word, run) in words.iter().zip(runs) {
                let vectors: Regs = loaded.by_ref().take(self.vectors(word.cell.ty())).collect();
                for part in &parts[run] {
                    let field =
                        |&vector: &Value| self.field(vector, part.offset - word.offset, part.cell);
                    regs.extend(vectors.iter().map(field));
                }
            }
            return regs;
        }
        let last = parts[parts.len() - 1];
        let extent = (last.offset + last.cell.size()) as i32;
        let is_row = |part: &Part| layout.step() == Some(part.cell.size() as i32);
        if parts.iter().all(is_row) {
            let row = |part: &Part| self.load_row(part.cell, layout.address, part.offset as i32);
            return parts.iter().flat_map(row).collect();
        }
        let is_close = |step: &i32| {
            let reach = step.abs() * (self.variant.width as i32 - 1) + extent;
            reach >= 16 && step.abs() <= 8 && parts.iter().all(|part| part.cell.size() <= 4)
        };
        match layout.step().filter(is_close) {
            Some(step) => parts
                .iter()
                .flat_map(|&part| self.load_close(layout.address, step, part, extent))
                .collect(),
            None => self.load_apart(layout, parts),
        }
    }

    /// The cell that lies this many bytes into each word.
    fn field(&mut self, words: Value, bytes: u32, cell: Cell) -> Value {
        let Some(unused @ 1..) = 32u32.checked_sub(8 * cell.size()) else { return words };
        let top = self.cursor.ins().ishl_imm_u(words, i64::from(unused - 8 * bytes));
        match cell {
            Cell::I8 | Cell::I16 => self.cursor.ins().sshr_imm_u(top, i64::from(unused)),
            _ => self.cursor.ins().ushr_imm_u(top, i64::from(unused)),
        }
    }

    fn load_row(&mut self, cell: Cell, address: Value, start: i32) -> Regs {
        let (ty, vectors) = (vector_type(cell.ty()), self.vectors(cell.ty()));
        if cell.size() == 1 && vectors > 1 {
            let eight = |offset: i32| {
                let ins = self.cursor.ins();
                if cell == Cell::I8 {
                    let shorts = ins.sload8x8(UNCHECKED, address, offset);
                    return [
                        self.cursor.ins().swiden_low(shorts),
                        self.cursor.ins().swiden_high(shorts),
                    ];
                }
                let shorts = ins.uload8x8(UNCHECKED, address, offset);
                [self.cursor.ins().uwiden_low(shorts), self.cursor.ins().uwiden_high(shorts)]
            };
            return (start..).step_by(8).take(vectors / 2).flat_map(eight).collect();
        }
        let one = |offset: i32| match cell {
            Cell::I16 => self.cursor.ins().sload16x4(UNCHECKED, address, offset),
            Cell::U16 => self.cursor.ins().uload16x4(UNCHECKED, address, offset),
            Cell::I8 | Cell::U8 => {
                let four = self.cursor.ins().load(types::I32, UNCHECKED, address, offset);
                let four = self.cursor.ins().scalar_to_vector(types::I32X4, four);
                (0..2).fold(self.reinterpret(types::I8X16, four), |narrow, _| match cell {
                    Cell::I8 => self.cursor.ins().swiden_low(narrow),
                    _ => self.cursor.ins().uwiden_low(narrow),
                })
            }
            _ => self.cursor.ins().load(ty, UNCHECKED, address, offset),
        };
        (start..).step_by((ty.lane_count() * cell.size()) as usize).take(vectors).map(one).collect()
    }

    /// Picks each pair of lanes' cells out of 16 bytes, none of them outside the gang's own range.
    fn load_close(&mut self, address: Value, step: i32, part: Part, extent: i32) -> Regs {
        let (size, width) = (part.cell.size() as i32, self.variant.width as i32);
        let end = (step * (width - 1)).max(0) + extent;
        let one = |first_lane: i32| {
            let cells = [0, 1, 2, 3].map(|lane| (first_lane + lane) * step + part.offset as i32);
            let window = |a: usize, b: usize| cells[a].min(cells[b]).min(end - 16);
            let windows = if 3 * step.abs() + size <= 16 {
                [window(0, 3); 2]
            } else {
                [window(0, 1), window(2, 3)]
            };
            let mut load = |at| self.cursor.ins().load(types::I8X16, UNCHECKED, address, at);
            let x = load(windows[0]);
            let y = if windows[0] == windows[1] { x } else { load(windows[1]) };
            let picks = std::array::from_fn(|byte| {
                let (lane, other) = (byte / 4, if x == y { 0 } else { 16 });
                (cells[lane] - windows[lane / 2] + byte as i32 % size + other * (lane as i32 / 2))
                    as u8
            });
            // A narrow cell fills its word several times over.
            let words = self.bytes(vector_type(part.cell.ty()), x, y, picks);
            match part.cell {
                Cell::I8 | Cell::I16 => {
                    self.cursor.ins().sshr_imm_u(words, i64::from(32 - 8 * size))
                }
                Cell::U8 | Cell::U16 => {
                    self.cursor.ins().ushr_imm_u(words, i64::from(32 - 8 * size))
                }
                _ => words,
            }
        };
        (0..width).step_by(4).map(one).collect()
    }

    /// Four lanes at a time. Where a lane has 16 bytes of cells together, they load as one vector.
    fn load_apart(&mut self, layout: &Layout, parts: &[Part]) -> Regs {
        self.scratch.top = 0;
        let (mut places, mut columns) = (self.places(layout), vec![Regs::new(); parts.len()]);
        for _ in 0..self.vectors(Ty::I32) {
            let (four, mut done) = ([(); 4].map(|()| self.next_place(&mut places)), 0);
            for run in runs(parts) {
                let Part { offset, cell } = parts[run.start];
                for places in four.chunks(16 / cell.ty().size() as usize) {
                    let vectors = match run.len() {
                        1 => [self.load_cells(cell, places, offset as i32)][..].into(),
                        _ => self.load_transposed(places, offset as i32),
                    };
                    for (part, vector) in run.clone().zip(vectors).filter(|&(part, _)| part >= done)
                    {
                        columns[part]
                            .push(self.reinterpret(vector_type(parts[part].cell.ty()), vector));
                    }
                }
                done = run.end;
            }
        }
        columns.into_iter().flatten().collect()
    }

    fn load_cells(&mut self, cell: Cell, places: &[Place], start: i32) -> Value {
        // Only an integer is inserted straight from memory.
        let cell = if cell == Cell::F32 { cell.int() } else { cell };
        self.vector_from(cell.ty(), |g, lane| {
            g.load_cell(cell, places[lane].0, places[lane].1 + start)
        })
    }

    fn load_transposed(&mut self, places: &[Place], start: i32) -> Regs {
        let load = |&(base, offset): &Place| {
            self.cursor.ins().load(types::I32X4, UNCHECKED, base, offset + start)
        };
        let rows: Regs = places.iter().map(load).collect();
        self.transpose(&rows)
    }
}
