//! Splits nodes into strongly connected components, by Kosaraju's method, and orders those.

use std::{cmp::Reverse, collections::BinaryHeap};

use rustc_hash::FxHashMap;

use super::jumps::Jumps;

/// The components of `nodes`, in an order in which jumps between them go forward. Jumps to `header`
/// do not count. `nodes` and each component are in ascending order.
pub fn components(jumps: &Jumps, nodes: &[usize], header: Option<usize>) -> Vec<Vec<usize>> {
    let indices: FxHashMap<usize, usize> = nodes.iter().copied().zip(0..).collect();
    let mut successors = vec![Vec::new(); nodes.len()];
    let mut predecessors = successors.clone();
    for (from, &node) in nodes.iter().enumerate() {
        let counted = jumps.outgoing[node].iter().filter(|jump| Some(jump.to) != header);
        for &to in counted.filter_map(|jump| indices.get(&jump.to)) {
            successors[from].push(to);
            predecessors[to].push(from);
        }
    }

    // A component goes by the name of its first node.
    let mut component_of = vec![None; nodes.len()];
    let mut members = vec![Vec::new(); nodes.len()];
    for root in postorder(&successors).into_iter().rev() {
        let (mut pending, mut found) = (vec![root], Vec::new());
        while let Some(node) = pending.pop() {
            if component_of[node].is_none() {
                component_of[node] = Some(root);
                found.push(node);
                pending.extend(&predecessors[node]);
            }
        }
        found.sort_unstable();
        if let Some(&first) = found.first() {
            found.iter().for_each(|&node| component_of[node] = Some(first));
            members[first] = found;
        }
    }
    let component_of: Vec<usize> = component_of.into_iter().flatten().collect();

    let later = |component: usize| {
        let targets = members[component].iter().flat_map(|&node| &successors[node]);
        targets.map(|&node| component_of[node]).filter(move |&other| other != component)
    };
    let mut waits_for = vec![0; nodes.len()];
    (0..nodes.len()).flat_map(later).for_each(|component| waits_for[component] += 1);
    let is_ready = |&first: &usize| component_of[first] == first && waits_for[first] == 0;
    let mut ready: BinaryHeap<_> = (0..nodes.len()).filter(is_ready).map(Reverse).collect();
    let mut ordered = Vec::new();
    while let Some(Reverse(component)) = ready.pop() {
        ordered.push(members[component].iter().map(|&index| nodes[index]).collect());
        for next in later(component) {
            waits_for[next] -= 1;
            if waits_for[next] == 0 {
                ready.push(Reverse(next));
            }
        }
    }
    ordered
}

fn postorder(successors: &[Vec<usize>]) -> Vec<usize> {
    let (mut order, mut is_seen) = (Vec::new(), vec![false; successors.len()]);
    for root in 0..successors.len() {
        if std::mem::replace(&mut is_seen[root], true) {
            continue;
        }
        let mut path = vec![(root, successors[root].iter())];
        while let Some((node, rest)) = path.last_mut() {
            if let Some(&next) = rest.find(|&&next| !is_seen[next]) {
                is_seen[next] = true;
                path.push((next, successors[next].iter()));
            } else {
                order.push(*node);
                path.pop();
            }
        }
    }
    order
}
