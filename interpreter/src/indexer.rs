//! What a work-item is told of its place in the launch.

use refkern_ir::Op;
use refkern_runtime::{WorkItem, backend::Grid};

/// What an indexer op gives a work-item.
pub fn indexer(op: Op, dimension: u64, grid: &Grid, item: WorkItem) -> u64 {
    let size = |sizes: [u64; 3]| sizes.get(dimension as usize).copied().unwrap_or(1);
    let id = |ids: [u64; 3]| ids.get(dimension as usize).copied().unwrap_or(0);
    let lanes = u64::from(grid.sub_group_size);
    let group_size = || grid.local_size_of(item.group).iter().product::<u64>();
    match op {
        Op::WorkDim => grid.dims.into(),
        Op::GlobalId => id(item.global),
        Op::LocalId => id(item.local),
        Op::GroupId => id(item.group),
        Op::GlobalOffset => id(grid.offset),
        Op::GlobalSize => size(grid.global),
        Op::LocalSize => size(grid.local_size_of(item.group)),
        Op::EnqueuedLocalSize => size(grid.local),
        Op::NumGroups => size(grid.groups()),
        Op::GlobalLinearId => global_linear_id(grid, item),
        Op::LocalLinearId => local_linear_id(grid, item),
        Op::SubGroupId => local_linear_id(grid, item) / lanes,
        Op::SubGroupLocalId => local_linear_id(grid, item) % lanes,
        Op::SubGroupSize => lanes.min(group_size() - local_linear_id(grid, item) / lanes * lanes),
        Op::MaxSubGroupSize => lanes,
        Op::NumSubGroups => group_size().div_ceil(lanes),
        Op::EnqueuedNumSubGroups => grid.group_size().div_ceil(lanes),
        _ => unreachable!("the interpreter lacks `{}`", op.name()),
    }
}

/// The work-item's place in the launch, with dimension 0 the fastest.
pub fn global_linear_id(grid: &Grid, item: WorkItem) -> u64 {
    flatten(std::array::from_fn(|d| item.global[d] - grid.offset[d]), grid.global)
}

pub(super) fn local_linear_id(grid: &Grid, item: WorkItem) -> u64 {
    flatten(item.local, grid.local_size_of(item.group))
}

fn flatten([x, y, z]: [u64; 3], size: [u64; 3]) -> u64 {
    (z * size[1] + y) * size[0] + x
}
