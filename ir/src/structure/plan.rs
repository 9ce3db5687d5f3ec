//! Decides where each node, each block and each scope's variables go.

use super::{Graph, NestingError, Scope, jumps::Jumps, order};
use crate::{Span, limits, with_stack};

/// How deep one sequence's blocks may nest, and its `if`s, before a flat form is used.
const DEPTH: usize = 24;

/// The whole graph, or the body of one loop.
#[derive(Default)]
pub struct Sequence {
    pub items: Vec<Item>,
    /// Where its loop lies.
    parent: Option<Position>,
    depth: usize,
    pub is_irreducible: bool,
    /// A variable says which item runs next.
    pub dispatches: bool,
}

pub struct Item {
    pub code: Code,
    pub span: Span,
    /// The first item with a forward jump to this one.
    pub first_source: Option<usize>,
    /// The scopes that end with this item, innermost first, each with its first item.
    pub scopes: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub enum Code {
    Node(usize),
    /// With the index of its sequence.
    Loop(usize),
}

/// An item of a sequence.
#[derive(Clone, Copy)]
pub struct Position {
    pub sequence: usize,
    pub item: usize,
}

pub struct Plan {
    /// The first is the whole graph.
    pub sequences: Vec<Sequence>,
    /// The item that holds each node, if the node can be reached.
    pub positions: Vec<Option<Position>>,
    /// For a node that takes the place of the one jump to it: how many `if`s then lie around it.
    pub inlined: Vec<Option<usize>>,
}

impl Plan {
    pub fn new(graph: &Graph, jumps: &Jumps) -> Result<Plan, NestingError> {
        let count = graph.nodes.len();
        let mut innermost_scopes = vec![None; count];
        for (index, scope) in graph.scopes.iter().enumerate().rev() {
            scope.nodes.clone().take_while(|&node| node < count).for_each(|node| {
                innermost_scopes[node] = Some(index);
            });
        }
        let plan = Plan {
            sequences: vec![Sequence::default()],
            positions: vec![None; count],
            inlined: vec![None; count],
        };
        let mut planner = Planner { graph, jumps, innermost_scopes, plan };
        planner.fill(0, order::components(jumps, &jumps.reached, None), None)?;
        let mut plan = planner.plan;
        plan.find_sources(jumps);
        for (index, scope) in graph.scopes.iter().enumerate() {
            plan.place_scope(index, scope, jumps);
        }
        for sequence in &mut plan.sequences {
            sequence.dispatches = sequence.is_irreducible || sequence.block_depth() > DEPTH;
        }
        Ok(plan)
    }

    /// The items that hold `a` and `b`, in the innermost sequence that holds both.
    pub fn side_by_side(&self, mut a: Position, mut b: Position) -> (Position, Position) {
        while a.sequence != b.sequence {
            let depths = [a, b].map(|position| self.sequences[position.sequence].depth);
            let deeper = if depths[0] > depths[1] { &mut a } else { &mut b };
            *deeper = self.sequences[deeper.sequence].parent.expect("only the graph has depth 0");
        }
        (a, b)
    }

    /// The two ends of a jump between items, side by side.
    fn ends(&self, from: usize, to: usize) -> Option<(Position, Position)> {
        let target = (*self.positions.get(to)?).filter(|_| self.inlined[to].is_none())?;
        Some(self.side_by_side(self.positions[from]?, target))
    }

    fn find_sources(&mut self, jumps: &Jumps) {
        for jump in jumps.outgoing.iter().flatten() {
            if let Some((from, to)) = self.ends(jump.from, jump.to)
                && from.item < to.item
            {
                let first = &mut self.sequences[to.sequence].items[to.item].first_source;
                *first = Some(first.map_or(from.item, |first| first.min(from.item)));
            }
        }
    }

    /// Puts a scope around all its nodes, and around each loop that repeats without leaving it.
    fn place_scope(&mut self, index: usize, scope: &Scope, jumps: &Jumps) {
        let mut covered = Vec::new();
        for node in scope.nodes.clone().take_while(|&node| node < self.positions.len()) {
            covered.extend(self.positions[node]);
            for jump in jumps.outgoing[node].iter().filter(|jump| scope.nodes.contains(&jump.to)) {
                if let Some((from, to)) = self.ends(node, jump.to)
                    && to.item <= from.item
                {
                    covered.extend(self.sequences[to.sequence].parent);
                }
            }
        }
        let Some(&any) = covered.first() else { return };
        let outermost = covered.iter().fold(any, |all, &one| self.side_by_side(all, one).0);
        let items = covered.iter().map(|&one| self.side_by_side(outermost, one).1.item);
        let (first, last) = items.fold((usize::MAX, 0), |(a, b), item| (a.min(item), b.max(item)));
        self.sequences[outermost.sequence].items[last].scopes.push((index, first));
    }
}

impl Sequence {
    /// How deep the blocks of its forward jumps would nest. A block takes in all that it overlaps.
    fn block_depth(&self) -> usize {
        let (mut outermost, mut deepest) = (Vec::<(usize, usize)>::new(), 0);
        for (end, item) in self.items.iter().enumerate() {
            let Some(start) = item.first_source else { continue };
            let mut depth = 1;
            while let Some((_, inner)) = outermost.pop_if(|&mut (other_end, _)| other_end > start) {
                depth = depth.max(inner + 1);
            }
            outermost.push((end, depth));
            deepest = deepest.max(depth);
        }
        deepest
    }
}

struct Planner<'a> {
    graph: &'a Graph,
    jumps: &'a Jumps,
    innermost_scopes: Vec<Option<usize>>,
    plan: Plan,
}

impl Planner<'_> {
    /// Adds ordered components to a sequence, whose loop starts at `header` if it is reducible.
    fn fill(
        &mut self,
        sequence: usize,
        components: Vec<Vec<usize>>,
        header: Option<usize>,
    ) -> Result<(), NestingError> {
        for nodes in components {
            let first = nodes[0];
            let repeats = || self.jumps.outgoing[first].iter().any(|jump| jump.to == first);
            if nodes.len() > 1 || (Some(first) != header && repeats()) {
                with_stack(|| self.add_loop(sequence, &nodes))?;
            } else {
                self.add_node(sequence, first);
            }
        }
        Ok(())
    }

    fn push(&mut self, sequence: usize, code: Code, span: Span) -> Position {
        let items = &mut self.plan.sequences[sequence].items;
        items.push(Item { code, span, first_source: None, scopes: Vec::new() });
        Position { sequence, item: items.len() - 1 }
    }

    fn add_node(&mut self, sequence: usize, node: usize) {
        if let [only] = self.jumps.incoming[node][..]
            && let (Some(source), Some(depth)) = (self.plan.positions[only.from], only.depth)
            && source.sequence == sequence
            && self.innermost_scopes[only.from] == self.innermost_scopes[node]
            && let depth = depth + self.plan.inlined[only.from].unwrap_or(0)
            && depth <= DEPTH
        {
            (self.plan.positions[node], self.plan.inlined[node]) = (Some(source), Some(depth));
        } else {
            let span = self.graph.nodes[node].span;
            self.plan.positions[node] = Some(self.push(sequence, Code::Node(node), span));
        }
    }

    fn add_loop(&mut self, outer: usize, nodes: &[usize]) -> Result<(), NestingError> {
        let is_entry = |&node: &usize| {
            let mut sources = self.jumps.incoming[node].iter().map(|jump| jump.from);
            node == 0 || sources.any(|source| nodes.binary_search(&source).is_err())
        };
        let entries: Vec<usize> = nodes.iter().copied().filter(is_entry).collect();
        let (span, is_irreducible) = (self.graph.nodes[entries[0]].span, entries.len() > 1);
        let (sequence, depth) = (self.plan.sequences.len(), self.plan.sequences[outer].depth + 1);
        if depth > limits::NESTING {
            return Err(NestingError { span });
        }
        let parent = Some(self.push(outer, Code::Loop(sequence), span));
        self.plan.sequences.push(Sequence { parent, depth, is_irreducible, ..Sequence::default() });
        if is_irreducible {
            // Nothing within it synchronises, so its inner cycles need no loops of their own.
            nodes.iter().for_each(|&node| self.add_node(sequence, node));
            return Ok(());
        }
        let header = Some(entries[0]);
        self.fill(sequence, order::components(self.jumps, nodes, header), header)
    }
}
