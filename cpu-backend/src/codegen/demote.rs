//! Keeps in the gang's frame the values that must outlive a barrier.
//!
//! Code is generated as if a gang ran straight through its barriers. Since it really leaves and
//! comes back, exactly those values need saving whose definition no longer dominates a use.

use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    dominator_tree::DominatorTree,
    flowgraph::ControlFlowGraph,
    ir::{Block, Function, InstBuilder, Value, ValueDef},
};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Area, UNCHECKED};

pub fn demote(func: &mut Function, frame: Value, area: &mut Area) {
    let tree = DominatorTree::with_function(func, &ControlFlowGraph::with_function(func));
    let blocks: Vec<Block> =
        func.layout.blocks().filter(|&block| tree.is_reachable(block)).collect();
    let mut cursor = FuncCursor::new(func);
    let mut saved: Vec<(Value, i32)> = Vec::new();
    let mut offsets: FxHashMap<Value, i32> = FxHashMap::default();
    area.top = area.size;
    for block in blocks {
        let mut reloaded: FxHashMap<Value, Value> = FxHashMap::default();
        cursor.goto_top(block);
        while let Some(inst) = cursor.next_inst() {
            let mut operands: SmallVec<[Value; 8]> = cursor.func.dfg.inst_values(inst).collect();
            for operand in &mut operands {
                let value = *operand;
                if tree.block_dominates(home(cursor.func, value), block) {
                    continue;
                }
                let ty = cursor.func.dfg.value_type(value);
                let offset = *offsets.entry(value).or_insert_with(|| {
                    let offset = area.take(ty.bytes());
                    saved.push((value, offset));
                    offset
                });
                *operand = *reloaded
                    .entry(value)
                    .or_insert_with(|| cursor.ins().load(ty, UNCHECKED, frame, offset));
            }
            cursor.func.dfg.overwrite_inst_values(inst, operands.into_iter());
        }
    }
    for (value, offset) in saved {
        match cursor.func.dfg.value_def(value) {
            ValueDef::Result(inst, _) => cursor.goto_after_inst(inst),
            _ => cursor.goto_first_insertion_point(home(cursor.func, value)),
        }
        cursor.ins().store(UNCHECKED, value, frame, offset);
    }
}

fn home(func: &Function, value: Value) -> Block {
    match func.dfg.value_def(value) {
        ValueDef::Result(inst, _) => func.layout.inst_block(inst).expect("the value is placed"),
        definition => definition.unwrap_block(),
    }
}
