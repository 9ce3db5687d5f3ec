//! `goto` and `switch`, as graphs that the IR then structures.
//!
//! A `switch` becomes a graph, and so does a block that holds a `goto` and its label. Each label
//! starts a node. A statement that a jump leads into is taken apart into more nodes of the same
//! graph. Every other statement stays whole, and is lowered as it would be without jumps.

use std::mem;

use refkern_ir::{
    self as ir, Op, Span, Value,
    structure::{Graph, Node, Scope},
    with_stack,
};

use super::body::{BodyLowering, Exit};
use crate::opencl::{
    report::{Result, fatal},
    tree::{BlockId, Case, Expr, LabelId, LocalId, Loop, Stmt, StmtKind, Switch},
    types::Kind,
};

/// A graph whose last node is being written.
struct OpenGraph {
    graph: Graph,
    label: ir::Label,
    span: Span,
    /// Where that node's statements start in the output.
    start: usize,
}

impl BodyLowering<'_, '_> {
    /// A block that is entered only at its start.
    pub fn block(&mut self, id: BlockId) -> Result<()> {
        let block = &self.unit.blocks[id];
        if let Some(first) = block.stmts.first().filter(|_| self.labels.with_gotos.contains(&id)) {
            self.declare_all(id);
            return self.graph(first.span, |this, graph| this.add_statements(graph, id));
        }
        for &temporary in &block.temporaries {
            self.declare(temporary);
        }
        with_stack(|| block.stmts.iter().try_for_each(|stmt| self.statement(stmt)))
    }

    /// A `switch` that no `goto` leads into.
    pub fn switch(&mut self, switch: &Switch, span: Span) -> Result<()> {
        self.leavable(Exit::Break, span, |this| {
            let value = this.value(switch.value)?;
            this.scoped(span, |this| {
                this.declare_all(switch.body);
                this.graph(span, |this, graph| {
                    this.choose_case(switch, value)?;
                    this.start_node(graph, None, span);
                    this.add_statements(graph, switch.body)
                })
            })
        })
    }

    pub fn goto(&mut self, label: LabelId, span: Span) {
        let label = self.node_label(label);
        self.jump(label, span);
    }

    fn node_label(&mut self, label: LabelId) -> ir::Label {
        *self.node_labels.entry(label).or_insert_with(|| self.function.labels.push(String::new()))
    }

    /// A block's variables live from its start, wherever a jump goes within it.
    fn locals_of(&self, id: BlockId) -> Vec<LocalId> {
        let block = &self.unit.blocks[id];
        let declared = block.stmts.iter().filter_map(|stmt| match stmt.kind {
            StmtKind::Declare(local) => Some(local),
            _ => None,
        });
        block.temporaries.iter().copied().chain(declared).collect()
    }

    fn declare_all(&mut self, block: BlockId) {
        for local in self.locals_of(block) {
            self.declare(local);
        }
    }

    /// Emits the structured form of the graph that `fill` writes.
    fn graph(
        &mut self,
        span: Span,
        fill: impl FnOnce(&mut Self, &mut OpenGraph) -> Result<()>,
    ) -> Result<()> {
        let (label, start) = (self.new_label(), self.emitted());
        let mut open = OpenGraph { graph: Graph::default(), label, span, start };
        with_stack(|| fill(self, &mut open))?;
        open.graph.nodes.push(Node {
            label: open.label,
            body: self.take_from(start),
            span: open.span,
        });
        match open.graph.structure(&mut self.function) {
            Ok(body) => self.append(body),
            Err(error) => return fatal(error.span, error.to_string()),
        }
        Ok(())
    }

    /// Ends the current node, and starts the one that it runs on into.
    fn start_node(&mut self, open: &mut OpenGraph, label: Option<ir::Label>, span: Span) {
        let next = label.unwrap_or_else(|| self.new_label());
        let (label, span) =
            (mem::replace(&mut open.label, next), mem::replace(&mut open.span, span));
        open.graph.nodes.push(Node { label, body: self.take_from(open.start), span });
    }

    fn add_statements(&mut self, graph: &mut OpenGraph, block: BlockId) -> Result<()> {
        let stmts = &self.unit.blocks[block].stmts;
        with_stack(|| stmts.iter().try_for_each(|stmt| self.add_statement(graph, stmt)))
    }

    fn add_statement(&mut self, graph: &mut OpenGraph, stmt: &Stmt) -> Result<()> {
        let (span, is_entered) = (stmt.span, |block| self.labels.entered.contains(&block));
        match stmt.kind {
            StmtKind::Label(id) if self.labels.targets.contains(&id) => {
                let label = self.node_label(id);
                self.start_node(graph, Some(label), span);
            }
            StmtKind::Block(block) if is_entered(block) => self.add_block(graph, block, span)?,
            StmtKind::If { ref arms, otherwise }
                if arms.iter().map(|&(_, arm)| arm).chain(otherwise).any(is_entered) =>
            {
                self.add_branches(graph, arms, otherwise, span)?;
            }
            StmtKind::Loop(ref repeated) if is_entered(repeated.body) => {
                self.add_loop(graph, repeated, span)?;
            }
            StmtKind::Switch(ref switch) if is_entered(switch.body) => {
                let end = self.new_label();
                self.with_exit(Exit::Break, end, |this| {
                    let value = this.value(switch.value)?;
                    this.choose_case(switch, value)?;
                    this.add_block(graph, switch.body, span)
                })?;
                self.start_node(graph, Some(end), span);
            }
            _ => {
                let jumps = self.jumps;
                self.statement(stmt)?;
                // What follows a backward jump is no part of its loop.
                if self.jumps > jumps {
                    self.start_node(graph, None, span);
                }
            }
        }
        Ok(())
    }

    /// A block that some jump leads into.
    fn add_block(&mut self, graph: &mut OpenGraph, block: BlockId, span: Span) -> Result<()> {
        self.start_node(graph, None, span);
        let first = graph.graph.nodes.len();
        let variables: Vec<_> =
            self.locals_of(block).into_iter().map(|local| self.new_variable(local)).collect();
        // The scope may have to take in a whole loop, which must not carry values over.
        for &id in &variables {
            let ir::Variable { name, ty, span, .. } = self.function.variables[id].clone();
            let unwritten = self.temporary(&name, ty, span);
            let value = self.get(unwritten, span);
            self.emit(ir::StmtKind::Set(id, value), span);
        }
        self.add_statements(graph, block)?;
        self.start_node(graph, None, span);
        if !variables.is_empty() {
            graph.graph.scopes.push(Scope { nodes: first..graph.graph.nodes.len(), variables });
        }
        Ok(())
    }

    fn add_branches(
        &mut self,
        graph: &mut OpenGraph,
        arms: &[(Expr, BlockId)],
        otherwise: Option<BlockId>,
        span: Span,
    ) -> Result<()> {
        let end = self.new_label();
        for &(test, arm) in arms {
            let (holds, span) = (self.value(test)?, self.unit.nodes[test].span);
            let (fails, next) = (self.op(Op::Not, &[holds], span), self.new_label());
            self.jump_if(fails, next, span);
            self.add_arm(graph, arm, span)?;
            self.jump(end, span);
            self.start_node(graph, Some(next), span);
        }
        if let Some(arm) = otherwise {
            self.add_arm(graph, arm, span)?;
        }
        self.start_node(graph, Some(end), span);
        Ok(())
    }

    fn add_arm(&mut self, graph: &mut OpenGraph, arm: BlockId, span: Span) -> Result<()> {
        if self.labels.entered.contains(&arm) {
            return self.add_block(graph, arm, span);
        }
        self.start_node(graph, None, span);
        self.scoped(span, |this| this.block(arm))
    }

    fn add_loop(&mut self, graph: &mut OpenGraph, repeated: &Loop, span: Span) -> Result<()> {
        let [head, tail, end] = [(); 3].map(|()| self.new_label());
        let test = |this: &mut Self, test: Option<Expr>| {
            // `do { } while (0)` is no cycle.
            if test.is_some_and(|test| this.unit.literal(test) == Some(0)) {
                this.leave(Exit::Break, span)
            } else {
                this.break_unless(test)
            }
        };
        self.start_node(graph, Some(head), span);
        self.with_exit(Exit::Break, end, |this| {
            test(this, repeated.before)?;
            this.with_exit(Exit::Continue, tail, |this| {
                this.add_block(graph, repeated.body, span)
            })?;
            this.start_node(graph, Some(tail), span);
            repeated.step.map_or(Ok(()), |step| this.discard(step))?;
            test(this, repeated.after)
        })?;
        self.jump(head, span);
        self.start_node(graph, Some(end), span);
        Ok(())
    }

    /// Jumps to the label that the value picks, or else leaves the `switch`.
    fn choose_case(&mut self, switch: &Switch, value: Value) -> Result<()> {
        let node = &self.unit.nodes[switch.value];
        let (kind, span) = (node.ty.kind, node.span);
        for cases in switch.cases.chunk_by(|a, b| a.label == b.label) {
            let mut matches = self.matches(&cases[0], value, kind, span);
            for case in &cases[1..] {
                let operands = [matches, self.matches(case, value, kind, span)];
                matches = self.op(Op::Or, &operands, span);
            }
            let label = self.node_label(cases[0].label);
            self.jump_if(matches, label, span);
        }
        match switch.default {
            Some(label) => self.goto(label, span),
            None => self.leave(Exit::Break, span)?,
        }
        Ok(())
    }

    fn matches(&mut self, case: &Case, value: Value, kind: Kind, span: Span) -> Value {
        let first = self.integer(kind, case.first, span);
        if case.first == case.last {
            return self.operation(Op::Eq, kind, &[value, first], span);
        }
        let last = self.integer(kind, case.last, span);
        let bounds = [
            self.operation(Op::Ge, kind, &[value, first], span),
            self.operation(Op::Le, kind, &[value, last], span),
        ];
        self.op(Op::And, &bounds, span)
    }

    fn jump_if(&mut self, condition: Value, label: ir::Label, span: Span) {
        let then = ir::Block(vec![ir::Stmt { kind: ir::StmtKind::Break(label), span }]);
        self.emit(ir::StmtKind::If { condition, then, otherwise: ir::Block::default() }, span);
    }
}
