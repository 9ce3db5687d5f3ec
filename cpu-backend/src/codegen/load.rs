//! Loads whose every lane, idle or not, is known to be in bounds.

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::{Gen, Regs, UNCHECKED, memory::Place, vector_type};
use crate::lanes::{Cell, Direct, Part, Val};

impl Gen<'_> {
    pub(super) fn load(&mut self, direct: &Direct, mut parts: &[Part], results: &[Val]) -> Regs {
        let start = |part: Part| (part.offset * direct.spread) as i32;
        if !self.values[results[0]].wide {
            let address = self.one(direct.address);
            return parts
                .iter()
                .map(|&part| self.load_cell(part.cell, address, start(part)))
                .collect();
        }
        if parts.iter().all(|&part| self.is_consecutive(direct, part)) {
            let address = self.one(direct.address);
            return parts
                .iter()
                .flat_map(|&part| self.load_row(part.cell, address, start(part)))
                .collect();
        }
        let (places, mut regs) = (self.places(direct), Regs::new());
        while let Some(&first) = parts.first() {
            let together = Self::vector_of_parts(direct, parts);
            let run;
            (run, parts) = parts.split_at(together.unwrap_or(1));
            regs.extend(match together {
                Some(_) => self.load_transposed(&places, run),
                None => self.assemble(first.cell.ty(), |generator, lane| {
                    generator.load_cell(first.cell, places[lane].0, places[lane].1 + start(first))
                }),
            });
        }
        regs
    }

    fn load_row(&mut self, cell: Cell, address: Value, start: i32) -> Regs {
        let (ty, vectors) = (vector_type(cell.ty()), self.vectors(cell.ty()));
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

    /// Loads each lane's 16 bytes as one vector, and deals them out to the parts.
    fn load_transposed(&mut self, places: &[Place], parts: &[Part]) -> Regs {
        let start = parts[0].offset as i32;
        let square = |places: &[Place]| {
            let load = |&(base, offset): &Place| {
                self.cursor.ins().load(types::I32X4, UNCHECKED, base, offset + start)
            };
            let rows: Regs = places.iter().map(load).collect();
            self.transpose(&rows)
        };
        let squares: Vec<Regs> = places.chunks(parts.len()).map(square).collect();
        let columns = parts
            .iter()
            .enumerate()
            .flat_map(|(i, part)| squares.iter().map(move |square| (square[i], part)));
        columns
            .map(|(column, part)| self.reinterpret(vector_type(part.cell.ty()), column))
            .collect()
    }
}
