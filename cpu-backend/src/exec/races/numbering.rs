//! The race checker's numbers for work-items.

use std::ops::Range;

use refkern_ir::MemoryScope;
use refkern_runtime::{WorkItem, backend::Grid};

use crate::variant::Variant;

/// A work-item's number is its *team's*, and then its own bits. A team is what barriers can order:
/// a work-group, or in a kernel without barriers one work-item.
#[derive(Clone, Copy)]
pub struct Numbering {
    grid: Grid,
    is_grouped: bool,
    pub own_bits: u32,
    /// The low bits that tell the work-items of a sub-group apart.
    pub sub_group_bits: u32,
}

impl Numbering {
    pub fn new(grid: Grid, variant: &Variant) -> Numbering {
        let team_size = if variant.grouped { grid.group_size() } else { 1 };
        let own_bits = team_size.next_power_of_two().ilog2();
        let sub_group_bits = variant.sub_group_size.ilog2().min(own_bits);
        Numbering { grid, is_grouped: variant.grouped, own_bits, sub_group_bits }
    }

    /// The number of a gang's lane 0, from its coordinates in a group of this size; those of its
    /// other lanes follow on.
    #[inline]
    pub fn first(&self, group: u64, size: [u64; 3], [x, y, z]: [u64; 3]) -> u64 {
        let extent = if self.is_grouped { size } else { self.grid.global };
        (group << self.own_bits) + (z * extent[1] + y) * extent[0] + x
    }

    #[inline]
    pub fn team(&self, id: u64) -> u64 {
        id >> self.own_bits
    }

    /// The linear id of the work-item's group.
    pub fn group(&self, id: u64) -> u64 {
        if self.is_grouped {
            return self.team(id);
        }
        let ([x, y, z], groups) = (self.work_item(id).group, self.grid.groups());
        (z * groups[1] + y) * groups[0] + x
    }

    /// The numbers that the work-item's sub-group has room for.
    pub fn sub_group(&self, id: u64) -> Range<u64> {
        let first = id >> self.sub_group_bits << self.sub_group_bits;
        first..first + (1 << self.sub_group_bits)
    }

    /// What two work-items have in common exactly if this scope covers both.
    pub fn domain(&self, scope: MemoryScope, id: u64) -> (MemoryScope, u64) {
        match scope {
            MemoryScope::WorkItem => (scope, id),
            MemoryScope::SubGroup => (scope, self.sub_group(id).start),
            MemoryScope::WorkGroup => (scope, self.group(id)),
            MemoryScope::Device | MemoryScope::AllDevices => (MemoryScope::Device, 0),
        }
    }

    pub fn work_item(&self, id: u64) -> WorkItem {
        match self.is_grouped {
            true => self.grid.work_item(self.team(id), id % (1 << self.own_bits)),
            false => self.grid.work_item_at(id),
        }
    }
}
