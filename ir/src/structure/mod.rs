//! Turns a control-flow graph into `if`, `loop` and `block`, without copying code.
//!
//! The nodes are put in an order in which each loop is contiguous, and every other jump goes
//! forward. A forward jump then leaves a block that ends just before its target, and a backward
//! jump leaves a block that is the whole body of its loop. A node that only one jump leads to takes
//! the place of that jump, which gives back most `if`s.
//!
//! Whatever is not on a loop's cycles comes after that loop. So work-items that leave a loop in
//! different iterations meet again before the next barrier.
//!
//! An irreducible loop, which has several entries, *dispatches*: a jump stores its target's number
//! in a variable, and each node runs only if that variable has not passed it. Forward jumps do the
//! same where their blocks would nest too deeply.
//!
//! The steps are `jumps`, `order`, `plan`, `emit` and `values`. Each takes time in line with the
//! graph's size, for each level of nested loops.

mod emit;
mod jumps;
mod order;
mod plan;
mod values;

use std::ops::Range;

use crate::{Block, Function, Label, Span, Stmt, StmtKind, VariableId, limits};

/// Code with arbitrary jumps: a whole function's, or that of one part of it.
///
/// It starts at the first node. A `Break` to a node's label is a jump to the start of that node,
/// from any depth. A node that runs off its end goes on with the next, and the last one ends the
/// graph. A `Break` to any other label keeps its usual meaning, and may leave the graph.
///
/// A value may be used wherever its definition dominates. A variable that several nodes use is
/// declared before the graph, or by a [`Scope`].
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// Their order is kept where the jumps allow it.
    pub nodes: Vec<Node>,
    /// Any two are apart, or one holds the other and comes later.
    pub scopes: Vec<Scope>,
}

/// Statements that are entered only at their start. A loop takes in a node whole or not at all, so
/// what follows a backward jump belongs in another node.
#[derive(Clone, Debug)]
pub struct Node {
    /// A label of the function that no loop or block carries.
    pub label: Label,
    /// The code.
    pub body: Block,
    /// The span of the statements that structuring adds for this node.
    pub span: Span,
}

/// Variables that live at least as long as control stays within some nodes.
#[derive(Clone, Debug)]
pub struct Scope {
    /// Indices into [`Graph::nodes`].
    pub nodes: Range<usize>,
    /// Private variables with no `Declare` yet.
    pub variables: Vec<VariableId>,
}

/// A graph's loops nest deeper than [`limits::NESTING`].
#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("the nesting of control flow exceeds the limit of {}", limits::NESTING)]
#[non_exhaustive]
pub struct NestingError {
    /// The first node of the loop that is too deep.
    pub span: Span,
}

impl Graph {
    /// Statements of `function` that do what this graph does. Code that nothing leads to is left
    /// out. Each irreducible loop is added to [`Function::irreducible_loops`].
    pub fn structure(mut self, function: &mut Function) -> Result<Block, NestingError> {
        if self.nodes.is_empty() {
            return Ok(Block::default());
        }
        let end = function.labels.push(String::new());
        let mut next = end;
        for node in self.nodes.iter_mut().rev() {
            node.body.0.push(Stmt { kind: StmtKind::Break(next), span: node.span });
            next = node.label;
        }
        let jumps = jumps::Jumps::find(&mut self.nodes, end);
        let plan = plan::Plan::new(&self, &jumps)?;
        let mut body = emit::emit(self, &jumps, &plan, function);
        values::carry(&mut body, function);
        Ok(body)
    }
}
