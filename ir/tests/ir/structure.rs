//! Graphs, against a model that follows their jumps.

use std::collections::BTreeSet;

use refkern_ir::{
    Block, Builder, Expr, FunctionId, Label, Module, Op, Space, Span, StmtKind, Type, Value,
    Variable,
    structure::{Graph, Node, Scope},
};

use crate::evaluate::call;

const FACTOR: u32 = 2654435761;
const FUEL: u32 = 60;
/// This many nodes in a row share a scope.
const SCOPE: usize = 3;

/// Where each node may go. One past the last node is the end.
type Edges = Vec<Vec<usize>>;

fn random_edges(seed: u64) -> Edges {
    let mut state = seed;
    let mut below = |count: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % count
    };
    let (count, backward) = (1 + below([8, 20, 150][seed as usize % 3]), 2 + below(40));
    let mut targets = |node: usize| {
        let mut all = if below(4) > 0 { vec![node + 1] } else { Vec::new() };
        for _ in 0..below(3) + usize::from(all.is_empty()) {
            let is_backward = below(backward) == 0;
            all.push(if is_backward { below(node + 1) } else { node + 1 + below(count - node) });
        }
        all
    };
    (0..count).map(&mut targets).collect()
}

/// The earlier node that alone jumps to this one, and so dominates it.
fn only_source(edges: &Edges, node: usize) -> Option<usize> {
    let sources: Vec<_> = (0..edges.len()).filter(|&from| edges[from].contains(&node)).collect();
    if let [only] = sources[..] { Some(only).filter(|&only| only < node) } else { None }
}

/// Each node hashes its number into the state, which then picks the next. It adds the last state
/// again if its scope's variable must still hold that, and once more if a value must.
fn model(edges: &Edges, mut state: u32) -> u32 {
    let (mut node, mut last) = (0, None);
    for _ in 0..FUEL {
        let Some(targets) = edges.get(node) else { break };
        let stays = last.is_some_and(|last| last / SCOPE == node / SCOPE);
        let copies = 1 + u32::from(stays) + u32::from(only_source(edges, node).is_some());
        state = state.wrapping_mul(copies).wrapping_add(node as u32).wrapping_mul(FACTOR);
        last = Some(node);
        node = targets[((state >> 30) as usize).min(targets.len() - 1)];
    }
    state
}

fn with_constant(b: &mut Builder, op: Op, x: Value, y: usize) -> Value {
    let y = b.constant(y as u32);
    b.op(op, &[x, y])
}

/// A function that does what [`model`] does.
fn structured(edges: &Edges) -> (Module, FunctionId) {
    let mut module = Module::default();
    let mut b = Builder::helper(&mut module, "f", Some(Type::U32));
    let (first, zero, none) = (b.param("state", Type::U32), b.constant(0u32), b.constant(u32::MAX));
    let [state, steps, last_scope] = [first, zero, none].map(|value| b.variable("", value));
    let labels: Vec<Label> = (0..=edges.len()).map(|_| b.label("")).collect();
    let (mut graph, mut results) = (Graph::default(), Vec::new());
    for (node, targets) in edges.iter().enumerate() {
        if node % SCOPE == 0 {
            let variable = b.function.variables.push(Variable::new("", Type::U32, Space::Private));
            let nodes = node..edges.len().min(node + SCOPE);
            graph.scopes.push(Scope { nodes, variables: vec![variable] });
        }
        let scoped = graph.scopes[node / SCOPE].variables[0];
        let (body, ()) = b.capture(|b| {
            let (old, count, last) = (b.get(state), b.get(steps), b.get(last_scope));
            let is_spent = with_constant(b, Op::Eq, count, FUEL as usize);
            b.if_then(is_spent, |b| b.ret(Some(old)));
            let stays = with_constant(b, Op::Eq, last, node / SCOPE);
            b.if_then(stays, |b| {
                let kept = b.get(scoped);
                let sum = b.op(Op::Add, &[old, kept]);
                b.set(state, sum);
            });
            let mut sum = b.get(state);
            if let Some(source) = only_source(edges, node) {
                sum = b.op(Op::Add, &[sum, results[source]]);
            }
            let sum = with_constant(b, Op::Add, sum, node);
            let new = with_constant(b, Op::Mul, sum, FACTOR as usize);
            let (count, own) =
                (with_constant(b, Op::Add, count, 1), b.constant((node / SCOPE) as u32));
            for (variable, value) in
                [(state, new), (scoped, new), (steps, count), (last_scope, own)]
            {
                b.set(variable, value);
            }
            results.push(new);
            let choice = with_constant(b, Op::Shr, new, 30);
            for (index, &to) in targets[..targets.len() - 1].iter().enumerate() {
                let is_chosen = with_constant(b, Op::Eq, choice, index);
                b.break_if(is_chosen, labels[to]);
            }
            if targets[targets.len() - 1] != node + 1 {
                b.break_to(labels[targets[targets.len() - 1]]);
            }
        });
        graph.nodes.push(Node { label: labels[node], body, span: Span::NONE });
    }
    graph.nodes.push(Node { label: labels[edges.len()], body: Block::default(), span: Span::NONE });
    let body = graph.structure(&mut b.function).unwrap();
    b.function.body.0.extend(body.0);
    let result = b.get(state);
    b.ret(Some(result));
    let id = b.finish();
    (module, id)
}

/// The nodes that can be reached from the first without passing through `avoided`.
fn reachable(edges: &Edges, avoided: Option<usize>) -> BTreeSet<usize> {
    let (mut found, mut pending) = (BTreeSet::new(), vec![0]);
    while let Some(node) = pending.pop() {
        if node < edges.len() && Some(node) != avoided && found.insert(node) {
            pending.extend(&edges[node]);
        }
    }
    found
}

/// By the definition: no cycle is left once the jumps to dominators are taken out.
fn is_reducible(edges: &Edges) -> bool {
    let undominated: Vec<_> = (0..edges.len()).map(|node| reachable(edges, Some(node))).collect();
    let mut left = reachable(edges, None);
    let goes_on = |from: usize, left: &BTreeSet<usize>| {
        edges[from].iter().any(|to| left.contains(to) && undominated[*to].contains(&from))
    };
    while let Some(&last) = left.iter().rfind(|&&node| !goes_on(node, &left)) {
        left.remove(&last);
    }
    left.is_empty()
}

#[test]
fn a_graph_runs_as_its_jumps_do_and_no_code_is_copied() {
    let (mut irreducible, mut flat) = (0, 0);
    for seed in 0..300 {
        let edges = random_edges(seed);
        let (module, id) = structured(&edges);
        let module = module.verify().unwrap_or_else(|error| panic!("{error}: {edges:?}"));
        for state in 0..6 {
            assert_eq!(call(&module, id, &[state]), model(&edges, state), "{edges:?}\n{}", *module);
        }
        let (function, mut products) = (&module.functions[id], 0);
        function.body.visit(&mut |stmt| {
            products += usize::from(matches!(stmt.kind, StmtKind::Let(_, Expr::Op(Op::Mul, _))));
        });
        assert_eq!(products, reachable(&edges, None).len(), "{edges:?}");
        assert_eq!(function.irreducible_loops.is_empty(), is_reducible(&edges), "{edges:?}");
        if !function.irreducible_loops.is_empty() {
            irreducible += 1;
        } else if function.variables.values().any(|variable| variable.name == "next") {
            flat += 1;
        }
    }
    assert!(irreducible >= 20 && flat >= 3, "{irreducible} are irreducible, and {flat} flat");
}

/// A kernel whose node `waiting` calls a function with a barrier.
fn with_barrier(edges: &[&[usize]], waiting: usize) -> Module {
    let mut module = Module::default();
    let mut b = Builder::helper(&mut module, "wait", None);
    b.barrier(0);
    let wait = b.finish();
    let mut b = Builder::kernel(&mut module, "k");
    let choice = b.param("choice", Type::U32);
    let labels: Vec<Label> = edges.iter().map(|_| b.label("")).collect();
    let mut graph = Graph::default();
    for (node, targets) in edges.iter().enumerate() {
        let (body, ()) = b.capture(|b| {
            if node == waiting {
                b.call(wait, &[]);
            }
            for &to in *targets {
                let is_chosen = with_constant(b, Op::Eq, choice, to);
                b.break_if(is_chosen, labels[to]);
            }
            b.ret(None);
        });
        graph.nodes.push(Node { label: labels[node], body, span: Span::NONE });
    }
    b.function.body = graph.structure(&mut b.function).unwrap();
    b.finish();
    module
}

#[test]
fn only_the_nodes_on_its_cycles_lie_within_a_loop() {
    // Node 2 is written amid the loop, and only the loop leads to it.
    let edges: [&[usize]; 4] = [&[1], &[2, 3], &[], &[1]];
    for (waiting, is_within) in [false, true, false, true].into_iter().enumerate() {
        let module = with_barrier(&edges, waiting).verify().unwrap();
        let mut loops = Vec::new();
        module.functions[module.kernel("k").unwrap()].body.visit(&mut |stmt| {
            if let StmtKind::Loop { body, .. } = &stmt.kind {
                loops.push(module.effects_of(body).synchronises);
            }
        });
        assert_eq!(loops, [is_within], "node {waiting}");
    }
}

#[test]
fn an_irreducible_loop_is_refused_only_if_it_synchronises() {
    let edges: [&[usize]; 4] = [&[1, 2], &[2], &[1, 3], &[]];
    for (waiting, is_refused) in [false, true, true, false].into_iter().enumerate() {
        let error = with_barrier(&edges, waiting).verify().err();
        assert_eq!(error.is_some(), is_refused, "node {waiting}");
        assert!(error.is_none_or(|error| error.message.contains("irreducible")));
    }
}

#[test]
fn long_graphs_stay_within_the_limit_on_nesting() {
    const COUNT: usize = 5000;
    let shapes: [fn(usize) -> Vec<usize>; 3] = [
        |node| vec![node + 1],
        |node| vec![node + 1, node + 2],
        |node| vec![node + 1, node + 2, node.saturating_sub(1).max(1)],
    ];
    for shape in shapes {
        let within = |node| shape(node).into_iter().filter(|&to| to < COUNT).collect();
        let edges: Edges = (0..COUNT).map(within).collect();
        let edges: Vec<&[usize]> = edges.iter().map(Vec::as_slice).collect();
        with_barrier(&edges, 0).verify().unwrap();
    }
}
