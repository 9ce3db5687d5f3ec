//! Direct accesses, whose every lane, idle or not, is known to be in bounds.

mod atomic;
mod load;
mod store;

use cranelift_codegen::ir::{Block, InstBuilder, Value, condcodes::IntCC, types};

use super::{Gen, Regs, UNCHECKED, scalar_type};
use crate::lanes::{Cell, Direct, Part, Pure, Ty, Val};

/// Lanes at most this many bytes apart are reached by displacements.
const NEAR: u64 = 1 << 20;

/// A register and a displacement.
type Place = (Value, i32);

/// Where a gang's lanes lie: [`Direct`], in registers.
#[derive(Clone)]
struct Layout {
    address: Value,
    stride: Stride,
    /// The indices' vectors, and their scale.
    index: Option<(Regs, u64)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stride {
    Near(i32),
    Any(Value),
}

/// Gives each lane's place in turn, so that few addresses are alive at once.
struct Places {
    layout: Layout,
    /// Where the indices lie in the scratch area, from which they load faster than they extract.
    indices: Option<Place>,
    lane: i32,
}

/// What a loop over the active lanes knows of the lane at hand.
struct Turn {
    /// Its number times the size of the cells that the loop was asked for.
    cell: Place,
    place: Place,
    operands: Regs,
}

impl Layout {
    /// The lanes' distance, if they have a small constant one.
    fn step(&self) -> Option<i32> {
        match (self.stride, &self.index) {
            (Stride::Near(step), None) => Some(step),
            _ => None,
        }
    }
}

/// The parts, at the offsets that they have in memory.
fn spread(direct: &Direct, parts: &[Part]) -> Vec<Part> {
    parts.iter().map(|&part| Part { offset: part.offset * direct.spread, ..part }).collect()
}

/// How many of the leading parts make up 16 bytes of one lane's cells, which one vector moves.
fn vector_of_parts(parts: &[Part]) -> Option<usize> {
    let Part { offset, cell } = *parts.first()?;
    let run = parts.get(..16 / cell.size() as usize).filter(|_| cell.size() >= 4)?;
    let is_dense = (offset..)
        .step_by(cell.size() as usize)
        .zip(run)
        .all(|(offset, part)| part.offset == offset && part.cell.size() == cell.size());
    is_dense.then_some(run.len())
}

/// The parts in runs that one vector moves, and singly where they are in none. A run may overlap
/// the one before it.
fn runs(parts: &[Part]) -> Vec<std::ops::Range<usize>> {
    let (mut runs, mut next) = (Vec::new(), 0);
    while next < parts.len() {
        let run_from = |start: usize| Some(start..start + vector_of_parts(&parts[start..])?);
        let mut runs_here = (next.saturating_sub(2)..=next).rev().filter_map(run_from);
        let run = runs_here.find(|run| run.end > next + 1).unwrap_or(next..next + 1);
        next = run.end;
        runs.push(run);
    }
    runs
}

impl Gen<'_> {
    fn layout_of(&mut self, direct: &Direct) -> Layout {
        let stride = match self.values.signed_constant(direct.stride) {
            Some(step) if step.unsigned_abs() < NEAR => Stride::Near(step as i32),
            _ => Stride::Any(self.one(direct.stride)),
        };
        let index = direct.index.map(|(index, scale)| (self.get(index), scale));
        Layout { address: self.one(direct.address), stride, index }
    }

    /// Goes on here, with the lanes as a row, if their indices turn out to be consecutive.
    fn as_row(&mut self, layout: &Layout, otherwise: Block) -> Option<Layout> {
        let (indices, scale) = layout.index.as_ref()?;
        let first = self.lane(indices, 0);
        let firsts = self.splat(Ty::I32, first);
        let mut all_equal = None;
        for (i, &vector) in (0..).zip(indices) {
            let steps = self.vector_of(Ty::I32, |lane| 4 * i + lane);
            let expected = self.cursor.ins().iadd(firsts, steps);
            let equal = self.cursor.ins().icmp(IntCC::Equal, vector, expected);
            all_equal = Some(all_equal.map_or(equal, |all| self.cursor.ins().band(all, equal)));
        }
        let bits = self.cursor.ins().vhigh_bits(types::I32, all_equal?);
        let is_row = self.cursor.ins().icmp_imm_u(IntCC::Equal, bits, 0xf);
        self.require(is_row, otherwise);
        let first = self.cursor.ins().uextend(types::I64, first);
        let address = self.add_scaled(layout.address, first, *scale);
        Some(Layout { address, stride: Stride::Near(*scale as i32), index: None })
    }

    fn spill_indices(&mut self, layout: &Layout) -> Option<Place> {
        let (indices, _) = layout.index.as_ref()?;
        let (scratch, offset) = (self.scratch_address(), self.scratch.take(4 * self.variant.width));
        self.put(indices, scratch, offset);
        Some((scratch, offset))
    }

    fn places(&mut self, layout: &Layout) -> Places {
        Places { layout: layout.clone(), indices: self.spill_indices(layout), lane: 0 }
    }

    fn next_place(&mut self, places: &mut Places) -> Place {
        let Places { layout, indices, lane } = places;
        let displacement = match layout.stride {
            Stride::Near(step) => step * *lane,
            Stride::Any(_) if *lane == 0 => 0,
            Stride::Any(stride) => {
                layout.address = self.cursor.ins().iadd(layout.address, stride);
                0
            }
        };
        let index = indices.map(|(scratch, offset)| (scratch, offset + 4 * *lane));
        *lane += 1;
        (self.add_index(layout, layout.address, index), displacement)
    }

    fn add_index(&mut self, layout: &Layout, address: Value, index: Option<Place>) -> Value {
        let (Some((base, offset)), Some((_, scale))) = (index, &layout.index) else {
            return address;
        };
        let index = self.cursor.ins().uload32(UNCHECKED, base, offset);
        self.add_scaled(address, index, *scale)
    }

    /// Generates `body` for each active lane, lowest first: in a loop, unless all are active and
    /// `unrolls`. Each turn has a cell of `cell_size` bytes, counted from the scratch area's start.
    fn each_active_lane(
        &mut self,
        layout: &Layout,
        operands: &[Val],
        cell_size: u32,
        unrolls: bool,
        mut body: impl FnMut(&mut Self, Turn),
    ) {
        let scratch = self.scratch_address();
        let spill = |&val: &Val| self.values[val].wide.then(|| self.spill(val, scratch));
        let offsets: Vec<_> = operands.iter().map(spill).collect();
        let mut turn = |g: &mut Self, place: Place, cell_of: &dyn Fn(&mut Self, u32) -> Place| {
            let own = |(&val, offset): (&Val, &Option<i32>)| {
                let (ty, Some(offset)) = (g.values[val].ty, offset) else { return g.one(val) };
                let (base, at) = cell_of(g, ty.size());
                g.cursor.ins().load(scalar_type(ty), UNCHECKED, base, at + offset)
            };
            let operands = operands.iter().zip(&offsets).map(own).collect();
            let cell = cell_of(g, cell_size);
            body(g, Turn { cell, place, operands });
        };
        if unrolls && self.all_lanes_active() {
            let mut places = self.places(layout);
            for lane in 0..self.variant.width {
                let place = self.next_place(&mut places);
                turn(self, place, &|_, size| (scratch, (lane * size) as i32));
            }
            return;
        }
        let indices = self.spill_indices(layout);
        let (header, done, active) = (self.block(), self.block(), self.mask_bits(self.mask));
        self.jump(header, &[active]);
        self.enter(header);
        let pending = self.parameter(header, self.mask_type());
        let lane = self.cursor.ins().ctz(pending);
        let lane = self.zero_extended(lane);
        let row = match layout.stride {
            Stride::Near(step) => self.add_scaled(layout.address, lane, i64::from(step) as u64),
            Stride::Any(stride) => {
                let offset = self.cursor.ins().imul(lane, stride);
                self.cursor.ins().iadd(layout.address, offset)
            }
        };
        let index = indices.map(|(base, offset)| (self.add_scaled(base, lane, 4), offset));
        let place = (self.add_index(layout, row, index), 0);
        turn(self, place, &|g, size| (g.add_scaled(scratch, lane, size.into()), 0));
        let without_lowest = self.cursor.ins().iadd_imm_s(pending, -1);
        let rest = self.cursor.ins().band(pending, without_lowest);
        self.branch(rest, (header, &[rest]), (done, &[]));
        self.enter(done);
    }

    fn widened(&mut self, val: Val) -> Regs {
        if self.values[val].wide {
            self.get(val)
        } else {
            self.wide_op(Pure::Splat, self.values[val].ty, &[val])
        }
    }

    /// Swaps rows and columns of two vectors of 64-bit lanes, or of four of 32-bit lanes.
    fn transpose(&mut self, rows: &[Value]) -> Regs {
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
            _ => ins.load(scalar_type(cell.ty()), UNCHECKED, base, offset),
        }
    }
}
