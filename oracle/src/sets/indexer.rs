//! The ids and sizes that a work-item may be given.

use refkern_interpreter::primitives::indexer;
use refkern_ir::{Op, Scalar};

use super::{
    Cause,
    item::Item,
    value::{Bits, Set},
};

/// What is known of how a device deals work-items to sub-groups.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dealing {
    /// It does as the reference does.
    ByLocalId,
    /// Its sub-groups have the reference's sizes, and any work-item of the group may be in any
    /// place. The sets then follow places, and the local id of each is open.
    InAnyOrder,
    /// Nothing is known, not even their size.
    Unknown,
}

impl Item<'_, '_, '_> {
    pub(super) fn indexer(&mut self, op: Op, scalar: Scalar, dimension: Set) -> Set {
        let (low, high) = dimension.bits(4).unsigned_ends();
        let sets = (low.min(3)..=high.min(3)).map(|dimension| {
            let (low, high) = self.index_range(op, dimension);
            if low != high {
                self.doubt(Cause::Dealing);
            }
            Set::from(Bits::between(scalar.size() as u8, low.into(), high.into()))
        });
        sets.reduce(|x, y| x.join(y, None)).unwrap_or(Set::Any)
    }

    fn index_range(&self, op: Op, dimension: u64) -> (u64, u64) {
        use Op::*;
        let (grid, group) = (&self.group.pass.grid, self.group.id.into());
        let size = || grid.size_of_group(group);
        let of = |item| indexer(op, dimension, grid, item);
        match (self.group.pass.dealing, op) {
            (Dealing::InAnyOrder, LocalId | LocalLinearId | GlobalId | GlobalLinearId) => {
                (of(grid.work_item(group, 0)), of(grid.work_item(group, size() - 1)))
            }
            (Dealing::Unknown, SubGroupId | SubGroupLocalId) => (0, size() - 1),
            (Dealing::Unknown, SubGroupSize | NumSubGroups) => (1, size()),
            (Dealing::Unknown, EnqueuedNumSubGroups) => (1, grid.group_size()),
            (Dealing::Unknown, MaxSubGroupSize) => (1, i32::MAX as u64),
            // In a launch of small groups, the largest sub-group is one of those.
            (_, MaxSubGroupSize) => (of(self.id).min(grid.size_of_group(0)), of(self.id)),
            _ => {
                let own = of(self.id);
                (own, own)
            }
        }
    }
}
