//! Finds the blocks of a function that `goto` and `switch` lead into.

use rustc_hash::FxHashSet;

use crate::opencl::{
    report::{Result, fail},
    tree::{BlockId, Body, LabelId, Position, Unit},
};

#[derive(Default)]
pub struct Labels {
    /// Those that some jump leads to.
    pub targets: FxHashSet<LabelId>,
    /// The blocks that a jump from outside leads into. A `switch` does not enter its own body.
    pub entered: FxHashSet<BlockId>,
    /// The blocks that hold both a `goto` and its label, and are the innermost to do so.
    pub with_gotos: FxHashSet<BlockId>,
}

/// A block, and then those around it.
fn outward(unit: &Unit, from: Position) -> impl Iterator<Item = BlockId> {
    std::iter::successors(Some(from.block), |&block| Some(unit.blocks[block].parent?.block))
}

impl Labels {
    pub fn find(unit: &Unit, body: &Body) -> Result<Labels> {
        let mut labels = Labels::default();
        for &(switch, label) in &body.cases {
            labels.enter(unit, label, |block| block == switch)?;
        }
        for goto in body.gotos.iter().map(|&id| &unit.gotos[id]) {
            let around: FxHashSet<BlockId> = outward(unit, goto.position).collect();
            let common = labels.enter(unit, goto.label, |block| around.contains(&block))?;
            labels.with_gotos.extend(common);
        }
        Ok(labels)
    }

    /// Marks the blocks around a label, up to the first that holds the jump, and gives that one.
    fn enter(
        &mut self,
        unit: &Unit,
        label: LabelId,
        holds_jump: impl Fn(BlockId) -> bool,
    ) -> Result<Option<BlockId>> {
        let Some(target) = unit.labels[label].position else { return Ok(None) };
        self.targets.insert(label);
        for block in outward(unit, target) {
            if holds_jump(block) {
                return Ok(Some(block));
            } else if unit.blocks[block].is_expression {
                return fail(
                    unit.blocks[target.block].stmts[target.index].span,
                    "a jump from outside an expression cannot lead to this label within it",
                );
            }
            self.entered.insert(block);
        }
        Ok(None)
    }
}
