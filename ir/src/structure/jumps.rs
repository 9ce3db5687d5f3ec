//! Finds a graph's edges, and drops the statements that can never run.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Node;
use crate::{Block, Label, OperandMark, StmtKind, with_stack};

/// One `Break` to a node, or to the end of the graph.
#[derive(Clone, Copy)]
pub struct Jump {
    pub from: usize,
    pub to: usize,
    /// How many `if`s lie around it. Absent if other code may not take its place, because that code
    /// would join a loop, a variable's lifetime or an operand.
    pub depth: Option<usize>,
}

/// The edges between the nodes that can be reached.
pub struct Jumps {
    /// The node that each label names. The end of the graph counts as one past the last node.
    pub targets: FxHashMap<Label, usize>,
    pub outgoing: Vec<Vec<Jump>>,
    pub incoming: Vec<Vec<Jump>>,
    /// In ascending order.
    pub reached: Vec<usize>,
}

impl Jumps {
    pub fn find(nodes: &mut [Node], end: Label) -> Jumps {
        let count = nodes.len();
        let targets = nodes.iter().map(|node| node.label).chain([end]).zip(0..).collect();
        let (mut outgoing, mut incoming) = (vec![Vec::new(); count], vec![Vec::new(); count + 1]);
        let (mut pending, mut reached) = (vec![0], Vec::new());
        while let Some(from) = pending.pop() {
            let mut search =
                Search { targets: &targets, from, found: Vec::new(), left: FxHashSet::default() };
            search.block(&mut nodes[from].body, Some(0));
            for &jump in &search.found {
                if incoming[jump.to].is_empty() && (1..count).contains(&jump.to) {
                    pending.push(jump.to);
                }
                incoming[jump.to].push(jump);
            }
            outgoing[from] = search.found;
            reached.push(from);
        }
        reached.sort_unstable();
        Jumps { targets, outgoing, incoming, reached }
    }
}

struct Search<'a> {
    targets: &'a FxHashMap<Label, usize>,
    from: usize,
    found: Vec<Jump>,
    /// The loops and blocks that some `Break` leaves.
    left: FxHashSet<Label>,
}

impl Search<'_> {
    /// Gives whether the block can run off its end.
    fn block(&mut self, block: &mut Block, mut depth: Option<usize>) -> bool {
        let (mut is_live, mut open_operations) = (true, 0usize);
        block.0.retain_mut(|stmt| {
            match stmt.kind {
                StmtKind::Unsequenced(OperandMark::First) => open_operations += 1,
                StmtKind::Unsequenced(OperandMark::Next) => {}
                StmtKind::Unsequenced(OperandMark::End) => {
                    open_operations = open_operations.saturating_sub(1);
                }
                // Marks stay even here, since they must pair up.
                _ if !is_live => return false,
                StmtKind::Declare(_) if depth != Some(0) => depth = None,
                _ => {
                    let depth = depth.filter(|_| open_operations == 0);
                    is_live = with_stack(|| self.statement(&mut stmt.kind, depth));
                }
            }
            true
        });
        is_live
    }

    /// Gives whether the next statement can run.
    fn statement(&mut self, kind: &mut StmtKind, depth: Option<usize>) -> bool {
        match kind {
            StmtKind::If { then, otherwise, .. } => {
                let depth = depth.map(|depth| depth + 1);
                let ends = [self.block(then, depth), self.block(otherwise, depth)];
                ends.contains(&true)
            }
            StmtKind::Block { label, body } => self.block(body, None) || self.left.contains(label),
            StmtKind::Loop { label, body } => {
                self.block(body, None);
                self.left.contains(label)
            }
            StmtKind::Break(label) => {
                match self.targets.get(label) {
                    Some(&to) => self.found.push(Jump { from: self.from, to, depth }),
                    None => _ = self.left.insert(*label),
                }
                false
            }
            StmtKind::Return(_) | StmtKind::Trap { .. } => false,
            _ => true,
        }
    }
}
