//! The order in which blocks are lowered, and what their order in the module says of loops.

use crate::spirv::error::Result;

/// The blocks that the first leads to, each after all that dominate it. Each comes with whether it
/// may lie in a loop.
pub fn definitions_first(successors: &[Vec<usize>]) -> Vec<(usize, bool)> {
    let mut is_seen = vec![false; successors.len()];
    let (mut path, mut order) = (vec![(0, successors[0].iter())], Vec::new());
    is_seen[0] = true;
    while let Some((block, rest)) = path.last_mut() {
        if let Some(&next) = rest.find(|&&next| !is_seen[next]) {
            is_seen[next] = true;
            path.push((next, successors[next].iter()));
        } else {
            order.push(*block);
            path.pop();
        }
    }
    order.reverse();

    let mut positions = vec![0; successors.len()];
    order.iter().enumerate().for_each(|(position, &block)| positions[block] = position);
    // A block lies in a loop only if a jump from it or from a later one goes back as far.
    let (mut earliest, mut result) = (usize::MAX, Vec::new());
    for (position, &block) in order.iter().enumerate().rev() {
        earliest = successors[block].iter().map(|&next| positions[next]).fold(earliest, usize::min);
        result.push((block, earliest <= position));
    }
    result.reverse();
    result
}

/// For each block of unoptimised code, the headers of the loops that it lies in and can only leave,
/// as the code before a `break` does.
///
/// Such code has its blocks in the order of the source. A loop runs from its header to the last jump
/// back, or on to where its condition leads, since `break`, `return` and `goto` are never conditional.
pub fn loops_left(
    successors: &[Vec<usize>],
    is_conditional: impl Fn(usize) -> bool,
    mut spend: impl FnMut(usize) -> Result<()>,
) -> Result<Vec<Vec<usize>>> {
    let count = successors.len();
    let (mut first_source, mut last_source) = (vec![count; count], vec![None; count]);
    for (from, targets) in successors.iter().enumerate() {
        for &to in targets {
            (first_source[to], last_source[to]) = (first_source[to].min(from), Some(from));
        }
    }
    let mut headers = vec![Vec::new(); count];
    for header in 0..count {
        let Some(latch) = last_source[header].filter(|&latch| latch >= header) else { continue };
        let targets =
            (header..=latch).filter(|&at| is_conditional(at)).flat_map(|at| &successors[at]);
        let body = header..targets.copied().fold(latch + 1, usize::max);
        spend(body.clone().map(|at| 1 + successors[at].len()).sum())?;
        let is_inner = |at: usize| first_source[at] >= header && last_source[at] < Some(body.end);
        if body.clone().skip(1).all(is_inner) {
            let only_leaves = |&at: &usize| !successors[at].iter().any(|to| body.contains(to));
            body.clone().filter(only_leaves).for_each(|at| headers[at].push(header));
        }
    }
    Ok(headers)
}
