//! The order in which blocks are lowered.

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
