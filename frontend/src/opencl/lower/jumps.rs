//! The plan that turns `goto` and `switch` into structured flow.
//!
//! A block is cut into *segments* before each statement that is, or holds, a label that something
//! outside that statement jumps to. A forward jump breaks out of its segment. A backward jump
//! starts another round of a loop that runs from its label's segment to the last such jump.
//!
//! Where that alone does not reach the label, the jump *seeks*: it sets a variable to the label's
//! number, and the label clears it. Labels are numbered in the order written, so a segment or a
//! branch runs exactly if the variable is at most the number of the last label within it. The
//! result is flat, however many labels there are.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};

use super::body::Exit;
use crate::opencl::{
    report::{Result, fail},
    tree::{BlockId, Body, GotoId, LabelId, Position, Unit},
};

#[derive(Default)]
pub struct Jumps {
    pub blocks: FxHashMap<BlockId, Segments>,
    pub routes: FxHashMap<GotoId, Route>,
    pub sought_labels: FxHashSet<LabelId>,
    pub entered_by_goto: FxHashSet<BlockId>,
    /// Some `goto` seeks, so the whole function shares one variable.
    pub gotos_seek: bool,
}

#[derive(Default)]
pub struct Segments {
    /// By the index of their first statement. One at 0 is implied.
    pub starts: BTreeMap<usize, Segment>,
    /// A jump that seeks passes through here.
    pub need_guards: bool,
    last_entry: u32,
}

#[derive(Clone, Copy, Default)]
pub struct Segment {
    /// The greatest number of a label within it that is jumped to, or else 0.
    pub last_label: u32,
    /// Where the loop ends that backward jumps to here make.
    pub loop_end: Option<usize>,
}

#[derive(Clone, Copy)]
pub struct Route {
    pub exit: Exit,
    pub seeks: bool,
}

/// A position, and then those of the statements around it.
fn outward(unit: &Unit, from: Option<Position>) -> impl Iterator<Item = Position> {
    std::iter::successors(from, |position| unit.blocks[position.block].parent)
}

impl Jumps {
    pub fn plan(unit: &Unit, body: &Body) -> Result<Jumps> {
        let mut jumps = Jumps::default();
        for &(switch, label) in &body.cases {
            let outside = unit.blocks[switch].parent.map(|parent| parent.block);
            jumps.enter(unit, label, outside, false)?;
            jumps.sought_labels.insert(label);
        }
        let mut ends = Vec::with_capacity(body.gotos.len());
        for &id in &body.gotos {
            let goto = &unit.gotos[id];
            let (from, to) = meeting(unit, goto.position, goto.label);
            jumps.enter(unit, goto.label, Some(to.block), true)?;
            let segments = jumps.mark(to, unit.labels[goto.label].number);
            if to.index <= from.index {
                let segment = segments.starts.entry(to.index).or_default();
                segment.loop_end = segment.loop_end.max(Some(from.index + 1));
            }
            ends.push((id, from, to));
        }
        jumps.blocks.values_mut().for_each(Segments::close_loops);
        for (id, from, to) in ends {
            jumps.route(unit, id, from, to);
        }
        Ok(jumps)
    }

    /// The greatest number of a label within a block that a jump from outside leads to, or else 0.
    pub fn last_entry(&self, block: BlockId) -> u32 {
        self.blocks.get(&block).map_or(0, |segments| segments.last_entry)
    }

    fn mark(&mut self, position: Position, label: u32) -> &mut Segments {
        let segments = self.blocks.entry(position.block).or_default();
        let segment = segments.starts.entry(position.index).or_default();
        segment.last_label = segment.last_label.max(label);
        segments
    }

    /// Marks the way to a label through each block that lies within `outside`.
    fn enter(
        &mut self,
        unit: &Unit,
        label: LabelId,
        outside: Option<BlockId>,
        by_goto: bool,
    ) -> Result<()> {
        let (number, target) = (unit.labels[label].number, unit.labels[label].position);
        for position in outward(unit, target).take_while(|position| Some(position.block) != outside)
        {
            if let Some(target) = target.filter(|_| unit.blocks[position.block].is_expression) {
                let span = unit.blocks[target.block].stmts[target.index].span;
                return fail(
                    span,
                    "a jump from outside an expression cannot lead to this label within it",
                );
            }
            let segments = self.mark(position, number);
            (segments.need_guards, segments.last_entry) = (true, segments.last_entry.max(number));
            self.entered_by_goto.extend(by_goto.then_some(position.block));
        }
        Ok(())
    }

    fn route(&mut self, unit: &Unit, id: GotoId, from: Position, to: Position) {
        let label = unit.gotos[id].label;
        let segments = self.blocks.entry(to.block).or_default();
        let is_forward = from.index < to.index;
        let skips = is_forward && segments.starts.range(from.index + 1..to.index).next().is_some();
        let seeks = skips || unit.labels[label].position != Some(to);
        if seeks {
            (segments.need_guards, self.gotos_seek) = (true, true);
            self.sought_labels.insert(label);
        }
        let exit = if is_forward { Exit::Segment(to.block) } else { Exit::Round(to) };
        self.routes.insert(id, Route { exit, seeks });
    }
}

/// The statements that hold a `goto` and its label, in the innermost block that holds both.
fn meeting(unit: &Unit, goto: Position, label: LabelId) -> (Position, Position) {
    let from: Vec<Position> = outward(unit, Some(goto)).collect();
    let to: Vec<Position> = outward(unit, unit.labels[label].position).collect();
    let inward = from.into_iter().rev().zip(to.into_iter().rev());
    inward.take_while(|(from, to)| from.block == to.block).last().unwrap_or((goto, goto))
}

impl Segments {
    /// Stretches each loop over those that start within it, and starts a segment after each.
    fn close_loops(&mut self) {
        let mut later: Vec<(usize, usize)> = Vec::new();
        let mut ends = Vec::new();
        for (&start, segment) in self.starts.iter_mut().rev() {
            let Some(end) = &mut segment.loop_end else { continue };
            while let Some((_, inner_end)) = later.pop_if(|&mut (inner, _)| inner < *end) {
                *end = inner_end.max(*end);
            }
            later.push((start, *end));
            ends.push(*end);
        }
        for end in ends {
            self.starts.entry(end).or_default();
        }
    }
}
