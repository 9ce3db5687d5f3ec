//! Refuses irreducible control flow: a cycle that can be entered at more than one place.
//!
//! OpenCL leaves it to the implementation, and it gives no meaning to "the same iteration", which
//! barriers need. The test is Tarjan's, on a graph of the statements.

use refkern_ir::{Span, with_stack};
use rustc_hash::FxHashMap;

use crate::opencl::{
    report::{Result, fail},
    tree::{BlockId, Body, Expr, LabelId, Loop, Stmt, StmtKind, Unit},
};

type Node = usize;

pub fn check(unit: &Unit, body: &Body) -> Result<()> {
    let mut graph = Graph { unit, nodes: Vec::new(), labels: FxHashMap::default() };
    let entry = graph.node(Span::NONE);
    graph.block(body.block, entry, Targets::default());
    match graph.second_entry() {
        Some(span) => fail(
            span,
            "irreducible control flow is not supported: this loop can be entered at more than one place",
        ),
        None => Ok(()),
    }
}

struct Graph<'a> {
    unit: &'a Unit,
    /// Each one's place in the source, and its successors.
    nodes: Vec<(Span, Vec<Node>)>,
    labels: FxHashMap<LabelId, Node>,
}

/// Where `break` and `continue` lead.
#[derive(Clone, Copy, Default)]
struct Targets {
    exit: Option<Node>,
    next_round: Option<Node>,
}

impl Graph<'_> {
    fn node(&mut self, span: Span) -> Node {
        self.nodes.push((span, Vec::new()));
        self.nodes.len() - 1
    }

    fn edge(&mut self, from: Node, to: impl Into<Option<Node>>) {
        self.nodes[from].1.extend(to.into());
    }

    fn label(&mut self, id: LabelId, span: Span) -> Node {
        let node = self.labels.get(&id).copied().unwrap_or_else(|| self.node(span));
        self.labels.insert(id, node);
        node
    }

    /// Adds a block that starts at `from`, and gives the node at its end.
    fn block(&mut self, id: BlockId, from: Node, targets: Targets) -> Node {
        let stmts = self.unit.blocks[id].stmts.iter();
        with_stack(|| stmts.fold(from, |at, stmt| self.statement(stmt, at, targets)))
    }

    fn statement(&mut self, stmt: &Stmt, at: Node, targets: Targets) -> Node {
        let after = match stmt.kind {
            StmtKind::Expr(_) | StmtKind::Declare(_) => return at,
            StmtKind::Block(block) => return self.block(block, at, targets),
            StmtKind::Label(id) => self.label(id, stmt.span),
            _ => self.node(stmt.span),
        };
        let (last, next) = match stmt.kind {
            StmtKind::If { ref arms, otherwise } => {
                for &(_, arm) in arms {
                    let end = self.block(arm, at, targets);
                    self.edge(end, after);
                }
                (otherwise.map_or(at, |arm| self.block(arm, at, targets)), Some(after))
            }
            StmtKind::Loop(ref repeated) => (at, Some(self.repeated(repeated, after, stmt.span))),
            StmtKind::Switch(ref switch) => {
                for label in switch.cases.iter().map(|case| case.label).chain(switch.default) {
                    let case = self.label(label, stmt.span);
                    self.edge(at, case);
                }
                self.edge(at, switch.default.is_none().then_some(after));
                let unreachable = self.node(stmt.span);
                (
                    self.block(switch.body, unreachable, Targets { exit: Some(after), ..targets }),
                    Some(after),
                )
            }
            StmtKind::Goto(id) => (at, Some(self.label(self.unit.gotos[id].label, stmt.span))),
            StmtKind::Break => (at, targets.exit),
            StmtKind::Continue => (at, targets.next_round),
            StmtKind::Return(_) => (at, None),
            _ => (at, Some(after)),
        };
        self.nodes[after].0 = stmt.span;
        self.edge(last, next);
        after
    }

    /// Adds a loop, and gives the node that it starts at.
    fn repeated(&mut self, repeated: &Loop, after: Node, span: Span) -> Node {
        let [head, start, tail] = [span; 3].map(|span| self.node(span));
        let end =
            self.block(repeated.body, start, Targets { exit: Some(after), next_round: Some(tail) });
        self.edge(end, tail);
        self.branch(head, repeated.before, start, after);
        self.branch(tail, repeated.after, head, after);
        head
    }

    fn branch(&mut self, from: Node, test: Option<Expr>, then: Node, otherwise: Node) {
        let known = test.map_or(Some(1), |test| self.unit.literal(test));
        self.edge(from, (known != Some(0)).then_some(then));
        self.edge(from, (known != Some(1)).then_some(otherwise));
    }

    /// The nodes that can be reached, in depth-first order; and for each node, its place in that
    /// order and the end of its descendants'.
    fn depth_first(&self) -> (Vec<Node>, Vec<std::ops::Range<usize>>) {
        let (mut order, mut subtree) = (vec![0], vec![0..0; self.nodes.len()]);
        let mut stack = vec![(0, self.nodes[0].1.iter())];
        while let Some((node, successors)) = stack.last_mut() {
            match successors.find(|&&next| next != 0 && subtree[next].start == 0) {
                Some(&next) => {
                    subtree[next].start = order.len();
                    order.push(next);
                    stack.push((next, self.nodes[next].1.iter()));
                }
                None => {
                    subtree[*node].end = order.len();
                    stack.pop();
                }
            }
        }
        (order, subtree)
    }

    /// Collapses each cycle into its head, innermost first, until one has a way in past its head.
    fn second_entry(&self) -> Option<Span> {
        let (order, subtree) = self.depth_first();
        let is_within = |node: Node, head: Node| subtree[head].contains(&subtree[node].start);
        let mut predecessors = vec![Vec::new(); self.nodes.len()];
        for &node in &order {
            self.nodes[node].1.iter().for_each(|&next| predecessors[next].push(node));
        }
        let mut collapsed_into: Vec<Node> = (0..self.nodes.len()).collect();
        for &head in order.iter().rev() {
            let mut pending: Vec<Node> =
                predecessors[head].extract_if(.., |&mut from| is_within(from, head)).collect();
            while let Some(mut node) = pending.pop() {
                while collapsed_into[node] != node {
                    collapsed_into[node] = collapsed_into[collapsed_into[node]];
                    node = collapsed_into[node];
                }
                if !is_within(node, head) {
                    return Some(self.nodes[head].0);
                } else if node != head {
                    collapsed_into[node] = head;
                    pending.append(&mut predecessors[node]);
                }
            }
        }
        None
    }
}
