//! Writes the statements that a plan describes.

use std::mem;

use super::{
    Graph,
    jumps::Jumps,
    plan::{Code, Plan, Position},
};
use crate::{
    Block, Expr, Function, Label, Op, Space, Span, Stmt, StmtKind, Type, Value, Variable,
    VariableId, with_stack,
};

pub fn emit(graph: Graph, jumps: &Jumps, plan: &Plan, function: &mut Function) -> Block {
    let (mut out, mut selectors, mut labels) = (Vec::new(), Vec::new(), Vec::new());
    for sequence in &plan.sequences {
        labels.push(vec![None; sequence.items.len() + 1]);
        selectors.push(sequence.dispatches.then(|| {
            let span = sequence.items[0].span;
            let variable = Variable { span, ..Variable::new("next", Type::U32, Space::Private) };
            let selector = function.variables.push(variable);
            out.push(Stmt { kind: StmtKind::Declare(selector), span });
            selector
        }));
    }
    Emitter { graph, jumps, plan, function, selectors, labels }.sequence(0, &mut out);
    Block(out)
}

/// The label of a block, and how many `Break`s leave by it.
#[derive(Clone, Copy)]
struct Exit {
    label: Label,
    breaks: usize,
}

struct Emitter<'a> {
    graph: Graph,
    jumps: &'a Jumps,
    plan: &'a Plan,
    function: &'a mut Function,
    /// For each sequence that dispatches, the variable that holds the index of the next item.
    selectors: Vec<Option<VariableId>>,
    /// For each sequence, the block that ends before each item, and then the one around them all.
    labels: Vec<Vec<Option<Exit>>>,
}

/// The outermost statements of a sequence so far, in runs that no later block may split. Each run
/// has the index of its first item, and that of its first statement.
struct Runs(Vec<(usize, usize)>);

impl Runs {
    /// Joins the runs from the one that holds `item` on, and gives their first statement.
    fn join_from(&mut self, item: usize) -> usize {
        while self.0.pop_if(|&mut (first, _)| first > item).is_some() {}
        self.0.last().map_or(0, |&(_, start)| start)
    }
}

impl Emitter<'_> {
    fn sequence(&mut self, index: usize, out: &mut Vec<Stmt>) {
        let sequence = &self.plan.sequences[index];
        let (count, span) = (sequence.items.len(), sequence.items[0].span);
        if !sequence.is_irreducible {
            self.select(Position { sequence: index, item: 0 }, span, out);
        }
        let mut runs = Runs(Vec::new());
        for (at, item) in sequence.items.iter().enumerate() {
            let position = Position { sequence: index, item: at };
            if at > 0 {
                let source = item.first_source.filter(|_| !sequence.dispatches).unwrap_or(at - 1);
                self.close_block(position, source, item.span, &mut runs, out);
            }
            runs.0.push((at, out.len()));
            match self.selectors[index] {
                Some(selector) if at + 1 < count => self.guarded_item(position, selector, out),
                _ => self.item(position, out),
            }
            for &(scope, first) in &item.scopes {
                let variables = &self.graph.scopes[scope].variables;
                let declare = |&id: &VariableId| Stmt {
                    kind: StmtKind::Declare(id),
                    span: self.function.variables.get(id).map_or(item.span, |known| known.span),
                };
                let rest = out.drain(runs.join_from(first)..);
                let body = Block(variables.iter().map(declare).chain(rest).collect());
                let label = self.function.labels.push(String::new());
                out.push(Stmt { kind: StmtKind::Block { label, body }, span: item.span });
            }
        }
        self.close_block(Position { sequence: index, item: count }, 0, span, &mut runs, out);
    }

    /// Makes the block that jumps to `end` leave, from the item `first` on, if any needs it.
    fn close_block(
        &mut self,
        end: Position,
        first: usize,
        span: Span,
        runs: &mut Runs,
        out: &mut Vec<Stmt>,
    ) {
        let Some(Exit { label, breaks }) = self.labels[end.sequence][end.item] else { return };
        if drop_final_breaks(out, label) < breaks {
            let body = Block(out.split_off(runs.join_from(first)));
            out.push(Stmt { kind: StmtKind::Block { label, body }, span });
        }
    }

    fn guarded_item(&mut self, position: Position, selector: VariableId, out: &mut Vec<Stmt>) {
        let span = self.plan.sequences[position.sequence].items[position.item].span;
        let next = self.define(Expr::Get(selector), Type::U32, span, out);
        let own = self.define(Expr::Const(position.item as u64), Type::U32, span, out);
        let is_due = Expr::Op(Op::Le, [next, own][..].into());
        let condition = self.define(is_due, Type::BOOL, span, out);
        let (mut then, otherwise) = (Block::default(), Block::default());
        self.item(position, &mut then.0);
        out.push(Stmt { kind: StmtKind::If { condition, then, otherwise }, span });
    }

    fn item(&mut self, position: Position, out: &mut Vec<Stmt>) {
        let item = &self.plan.sequences[position.sequence].items[position.item];
        match item.code {
            Code::Node(node) => {
                let body = mem::take(&mut self.graph.nodes[node].body);
                self.code(position, body, out);
            }
            Code::Loop(sequence) => {
                let (label, mut body) = (self.function.labels.push(String::new()), Vec::new());
                with_stack(|| self.sequence(sequence, &mut body));
                if self.plan.sequences[sequence].is_irreducible {
                    self.function.irreducible_loops.push((label, item.span));
                }
                let kind = StmtKind::Loop { label, body: Block(body) };
                out.push(Stmt { kind, span: item.span });
            }
        }
    }

    /// Appends statements of the item at `position`, with each jump replaced.
    fn code(&mut self, position: Position, body: Block, out: &mut Vec<Stmt>) {
        let mut rest = Some(body);
        while let Some(body) = rest.take() {
            for mut stmt in body.0 {
                if let StmtKind::Break(label) = stmt.kind
                    && let Some(&to) = self.jumps.targets.get(&label)
                {
                    if let Some(Some(_)) = self.plan.inlined.get(to) {
                        rest = Some(mem::take(&mut self.graph.nodes[to].body));
                    } else {
                        self.jump(position, to, stmt.span, out);
                    }
                    continue;
                }
                for block in stmt.kind.blocks_mut() {
                    let inner = mem::take(block);
                    with_stack(|| self.code(position, inner, &mut block.0));
                }
                out.push(stmt);
            }
        }
    }

    fn jump(&mut self, from: Position, node: usize, span: Span, out: &mut Vec<Stmt>) {
        let end_of = |sequence: usize| Position {
            sequence,
            item: self.plan.sequences[sequence].items.len(),
        };
        let Some(&Some(target)) = self.plan.positions.get(node) else {
            return self.leave(end_of(0), span, out);
        };
        let (from, to) = self.plan.side_by_side(from, target);
        let (next, end) = (Position { item: from.item + 1, ..from }, end_of(to.sequence));
        let is_forward = from.item < to.item;
        let is_entry = target.sequence != to.sequence;
        if (is_entry || !is_forward) && self.plan.sequences[target.sequence].is_irreducible {
            self.select(target, span, out);
        }
        if !is_forward {
            self.leave(end, span, out);
        } else if self.plan.sequences[to.sequence].dispatches {
            if to.item > next.item {
                self.select(to, span, out);
            }
            self.leave(next, span, out);
        } else {
            self.leave(to, span, out);
        }
    }

    /// Makes an item the next to run, if its sequence dispatches.
    fn select(&mut self, next: Position, span: Span, out: &mut Vec<Stmt>) {
        if let Some(selector) = self.selectors[next.sequence] {
            let index = self.define(Expr::Const(next.item as u64), Type::U32, span, out);
            out.push(Stmt { kind: StmtKind::Set(selector, index), span });
        }
    }

    /// Leaves the block that ends at `end`.
    fn leave(&mut self, end: Position, span: Span, out: &mut Vec<Stmt>) {
        let new = || Exit { label: self.function.labels.push(String::new()), breaks: 0 };
        let exit = self.labels[end.sequence][end.item].get_or_insert_with(new);
        exit.breaks += 1;
        out.push(Stmt { kind: StmtKind::Break(exit.label), span });
    }

    fn define(&mut self, expr: Expr, ty: Type, span: Span, out: &mut Vec<Stmt>) -> Value {
        let value = self.function.new_value(ty);
        out.push(Stmt { kind: StmtKind::Let(value, expr), span });
        value
    }
}

/// Drops each `Break` to `label` that would be the last thing to run anyway, and counts them.
fn drop_final_breaks(stmts: &mut Vec<Stmt>, label: Label) -> usize {
    match stmts.last_mut().map(|stmt| &mut stmt.kind) {
        Some(StmtKind::Break(own)) if *own == label => {
            stmts.pop();
            1
        }
        Some(kind @ (StmtKind::If { .. } | StmtKind::Block { .. })) => kind
            .blocks_mut()
            .map(|block| with_stack(|| drop_final_breaks(&mut block.0, label)))
            .sum(),
        _ => 0,
    }
}
