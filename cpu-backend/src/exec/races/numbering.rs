//! The race checker's numbers for work-items.

use refkern_runtime::{WorkItem, backend::Grid};

use crate::variant::Variant;

/// A work-item's number is its *team's*, and then its own bits. A team is what barriers can order:
/// a work-group, or in a kernel without barriers one work-item.
#[derive(Clone, Copy)]
pub struct Numbering {
    grid: Grid,
    is_grouped: bool,
    pub own_bits: u32,
}

impl Numbering {
    pub fn new(grid: Grid, variant: &Variant) -> Numbering {
        let team_size = if variant.grouped { grid.group_size() } else { 1 };
        Numbering {
            grid,
            is_grouped: variant.grouped,
            own_bits: team_size.next_power_of_two().ilog2(),
        }
    }

    /// The number of a gang's lane 0, from its coordinates; those of its other lanes follow on.
    #[inline]
    pub fn first(&self, group: u64, [x, y, z]: [u64; 3]) -> u64 {
        let extent = if self.is_grouped { self.grid.local } else { self.grid.global };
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

    pub fn work_item(&self, id: u64) -> WorkItem {
        match self.is_grouped {
            true => self.grid.work_item(self.team(id), id % (1 << self.own_bits)),
            false => self.grid.work_item_at(id),
        }
    }
}
