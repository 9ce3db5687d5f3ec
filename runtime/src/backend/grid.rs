//! The shape of a launch, once it is settled.

use std::array::from_fn;

use serde::{Deserialize, Serialize};

use crate::WorkItem;

/// The work-items of a launch. In a grid from the runtime no size is zero, `local` divides
/// `global`, `offset + global` does not overflow, and the device's limits hold. Beyond `dims`,
/// sizes are 1 and the offset is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Grid {
    /// 1, 2 or 3.
    pub dims: u32,
    /// Work-items in each dimension.
    pub global: [u64; 3],
    /// Work-items of one group in each dimension.
    pub local: [u64; 3],
    /// The first global id.
    pub offset: [u64; 3],
}

impl Grid {
    /// Groups in each dimension.
    pub fn groups(&self) -> [u64; 3] {
        from_fn(|d| self.global[d] / self.local[d])
    }

    /// Groups in all.
    pub fn group_count(&self) -> u64 {
        self.groups().iter().product()
    }

    /// Work-items in one group.
    pub fn group_size(&self) -> u64 {
        self.local.iter().product()
    }

    /// Work-items in all.
    pub fn item_count(&self) -> u64 {
        self.global.iter().product()
    }

    /// The work-item with this local linear id, in the group with this linear id.
    pub fn work_item(&self, group: u64, local: u64) -> WorkItem {
        let (group, local) = (unflatten(group, self.groups()), unflatten(local, self.local));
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
