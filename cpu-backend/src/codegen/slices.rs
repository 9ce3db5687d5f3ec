//! Has short stretches of code run eight lanes at a time, so that a wide gang's temporaries fit in
//! the registers. The stretches are short enough for the processor to overlap them again.

use cranelift_codegen::ir::{Function, Inst, Value};
use cranelift_entity::SecondaryMap;

use super::schedule::is_fixed;

const LANES: usize = 8;
/// Operations on whole gangs in one stretch.
const STRETCH: u32 = 24;

/// When each vector is due: its stretch, and then its slice of the lanes.
pub struct Slices {
    due: SecondaryMap<Value, u32>,
    operations: u32,
}

impl Slices {
    pub fn new() -> Slices {
        Slices { due: SecondaryMap::with_default(u32::MAX), operations: 0 }
    }

    /// Notes the vectors of the next wide value, for a gang of `width` lanes.
    pub fn note(&mut self, vectors: &[Value], width: usize) {
        let first = self.operations / STRETCH * width.div_ceil(LANES) as u32;
        self.operations += 1;
        for (index, &vector) in vectors.iter().enumerate() {
            let slice = index * width / vectors.len() / LANES;
            self.due[vector] = self.due[vector].min(first + slice as u32);
        }
    }

    /// Sorts the instructions between side effects by when they, or their users, are due.
    pub fn reorder(mut self, func: &mut Function) {
        let mut movable: Vec<(u32, Inst)> = Vec::new();
        for block in Vec::from_iter(func.layout.blocks()) {
            for inst in Vec::from_iter(func.layout.block_insts(block)) {
                if !is_fixed(func, inst) {
                    movable.push((0, inst));
                    continue;
                }
                for (due, inst) in movable.iter_mut().rev() {
                    let results = func.dfg.inst_results(*inst).iter();
                    *due = results.map(|&result| self.due[result]).min().unwrap_or(u32::MAX);
                    func.dfg
                        .inst_values(*inst)
                        .for_each(|operand| self.due[operand] = self.due[operand].min(*due));
                }
                movable.sort_by_key(|&(due, _)| due);
                for (_, moved) in movable.drain(..) {
                    func.layout.remove_inst(moved);
                    func.layout.insert_inst(moved, inst);
                }
            }
        }
    }
}
