//! The shape of a launch, once it is settled.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use crate::WorkItem;

/// The work-items of a launch. In a grid from the runtime no size is zero, `offset + global`
/// does not overflow, and the device's limits hold. Beyond `dims`, sizes are 1 and the offset is 0.
/// `local` divides `global`, unless the kernel allows non-uniform groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grid {
    /// 1, 2 or 3.
    pub dims: u32,
    /// Work-items in each dimension.
    pub global: [u64; 3],
    /// Work-items of a full group in each dimension.
    pub local: [u64; 3],
    /// The first global id.
    pub offset: [u64; 3],
    /// Work-items of a full sub-group: one of [`refkern_ir::SUB_GROUP_SIZES`], unless an OpenCL
    /// driver chose it.
    pub sub_group_size: u32,
}

impl Grid {
    /// Groups in each dimension.
    pub fn groups(&self) -> [u64; 3] {
        from_fn(|d| self.global[d].div_ceil(self.local[d]))
    }

    /// Groups in all.
    pub fn group_count(&self) -> u64 {
        self.groups().iter().product()
    }

    /// Whether every group is full.
    pub fn is_uniform(&self) -> bool {
        (0..3).all(|d| self.global[d].is_multiple_of(self.local[d]))
    }

    /// The size, in each dimension, of the group with this id.
    pub fn local_size_of(&self, group: [u64; 3]) -> [u64; 3] {
        from_fn(|d| self.local[d].min(self.global[d].saturating_sub(group[d] * self.local[d])))
    }

    /// The id of the group with this linear id.
    pub fn group_at(&self, group: u64) -> [u64; 3] {
        unflatten(group, self.groups())
    }

    /// Work-items in the group with this linear id.
    pub fn size_of_group(&self, group: u64) -> u64 {
        self.local_size_of(self.group_at(group)).iter().product()
    }

    /// Work-items in a full group.
    pub fn group_size(&self) -> u64 {
        self.local.iter().product()
    }

    /// Work-items in all.
    pub fn item_count(&self) -> u64 {
        self.global.iter().product()
    }

    /// The work-item with this local linear id, in the group with this linear id.
    pub fn work_item(&self, group: u64, local: u64) -> WorkItem {
        let group = self.group_at(group);
        let local = unflatten(local, self.local_size_of(group));
        let global = from_fn(|d| self.offset[d] + group[d] * self.local[d] + local[d]);
        WorkItem { global, local, group }
    }

    /// The work-item with this global linear id.
    pub fn work_item_at(&self, global_linear_id: u64) -> WorkItem {
        let place = unflatten(global_linear_id, self.global);
        WorkItem {
            global: from_fn(|d| self.offset[d] + place[d]),
            local: from_fn(|d| place[d] % self.local[d]),
            group: from_fn(|d| place[d] / self.local[d]),
        }
    }
}

/// Dimension 0 runs fastest.
fn unflatten(linear: u64, [x, y, _]: [u64; 3]) -> [u64; 3] {
    [linear % x, linear / x % y, linear / x / y]
}
