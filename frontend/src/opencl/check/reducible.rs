//! Finds irreducible control flow: a cycle that can be entered at more than one place.
//!
//! The search is Havlak's form of Tarjan's test, on a graph of the statements.

use refkern_ir::{Span, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::opencl::tree::{BlockId, Body, Expr, LabelId, Loop, Position, Stmt, StmtKind, Unit};

type Node = usize;

/// An irreducible loop; if statements are given, one that evaluates an expression of one of them.
pub fn irreducible_loop(
    unit: &Unit,
    body: &Body,
    sought: Option<&FxHashSet<Position>>,
) -> Option<Span> {
    if body.gotos.is_empty() && body.cases.is_empty() {
        return None;
    }
    let mut graph = Graph {
        unit,
        sought,
        sought_nodes: Vec::new(),
        nodes: Vec::new(),
        labels: FxHashMap::default(),
    };
    let entry = graph.node(Span::NONE);
    graph.block(body.block, entry, Targets::default());
    graph.second_entry()
}

struct Graph<'a> {
    unit: &'a Unit,
    sought: Option<&'a FxHashSet<Position>>,
    sought_nodes: Vec<Node>,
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
        let stmts = self.unit.blocks[id].stmts.iter().enumerate();
        let add = |at, (index, stmt)| {
            let is_sought =
                self.sought.is_some_and(|all| all.contains(&Position { block: id, index }));
            self.statement(stmt, is_sought, at, targets)
        };
        with_stack(|| stmts.fold(from, add))
    }

    fn statement(&mut self, stmt: &Stmt, is_sought: bool, mut at: Node, targets: Targets) -> Node {
        if is_sought && !matches!(stmt.kind, StmtKind::Loop(_)) {
            let own = self.node(stmt.span);
            self.edge(at, own);
            self.sought_nodes.push(own);
            at = own;
        }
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
            StmtKind::Loop(ref repeated) => {
                let [head, tail] = self.repeated(repeated, after, stmt.span);
                if is_sought {
                    self.sought_nodes.extend([head, tail]);
                }
                (at, Some(head))
            }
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

    /// Adds a loop, and gives the nodes that its rounds start and end at.
    fn repeated(&mut self, repeated: &Loop, after: Node, span: Span) -> [Node; 2] {
        let [head, start, tail] = [span; 3].map(|span| self.node(span));
        let end =
            self.block(repeated.body, start, Targets { exit: Some(after), next_round: Some(tail) });
        self.edge(end, tail);
        self.branch(head, repeated.before, start, after);
        self.branch(tail, repeated.after, head, after);
        [head, tail]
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

    /// Collapses each cycle into its head, innermost first, until one that is sought has a way in
    /// past its head.
    fn second_entry(&self) -> Option<Span> {
        let (order, subtree) = self.depth_first();
        let is_within = |node: Node, head: Node| subtree[head].contains(&subtree[node].start);
        let mut predecessors = vec![Vec::new(); self.nodes.len()];
        for &node in &order {
            self.nodes[node].1.iter().for_each(|&next| predecessors[next].push(node));
        }
        let mut collapsed_into: Vec<Node> = (0..self.nodes.len()).collect();
        let mut is_sought = vec![self.sought.is_none(); self.nodes.len()];
        self.sought_nodes.iter().for_each(|&node| is_sought[node] = true);
        for &head in order.iter().rev() {
            let mut other_entries = Vec::new();
            let mut pending: Vec<Node> =
                predecessors[head].extract_if(.., |&mut from| is_within(from, head)).collect();
            while let Some(mut node) = pending.pop() {
                while collapsed_into[node] != node {
                    collapsed_into[node] = collapsed_into[collapsed_into[node]];
                    node = collapsed_into[node];
                }
                if !is_within(node, head) {
                    other_entries.push(node);
                } else if node != head {
                    collapsed_into[node] = head;
                    is_sought[head] |= is_sought[node];
                    pending.append(&mut predecessors[node]);
                }
            }
            if is_sought[head] && !other_entries.is_empty() {
                return Some(self.nodes[head].0);
            }
            other_entries.sort_unstable();
            other_entries.dedup();
            predecessors[head].append(&mut other_entries);
        }
        None
    }
}
