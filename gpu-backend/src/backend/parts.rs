//! A non-uniform launch as several uniform ones, for a device that has only those.

use refkern_runtime::{Grid, backend::LaunchArg};

/// Up to eight grids that hold the launch's groups, each those of one size.
pub(super) fn split(whole: &Grid) -> Vec<Grid> {
    let mut parts = vec![*whole];
    for d in 0..3 {
        let rest = whole.global[d] % whole.local[d];
        let halves = parts.into_iter().flat_map(|mut full| {
            full.global[d] -= rest;
            let mut edge = full;
            (edge.global[d], edge.local[d]) = (rest, rest);
            edge.offset[d] += full.global[d];
            [full, edge]
        });
        parts = halves.filter(|part| part.global[d] > 0).collect();
    }
    parts
}

/// The arguments by which a part knows the whole launch.
pub(super) fn whole_args<P>(whole: &Grid) -> [LaunchArg<P>; 3] {
    [(whole.global, 1), (whole.local, 1), (whole.offset, 0)].map(|(sizes, beyond)| {
        LaunchArg::Value(sizes.into_iter().chain([beyond]).flat_map(u64::to_le_bytes).collect())
    })
}
