//! Addresses that tell whose copy of a private or local variable they lead to.
//!
//! An engine makes up one address for each such variable. Where a pointer may reach another
//! work-item, group or launch, the engine adds its owner's *mark*. Seen from anybody else, the
//! pointer is then far outside the variable.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use refkern_ir::{Function, Space};

use super::Grid;
use crate::WorkItem;

/// Above every address that a host gives out.
pub const FIRST_MADE_UP_ADDRESS: u64 = 1 << 62;
/// The distance between made-up addresses, far more than any such object's size.
pub const ADDRESS_SPACING: u64 = 1 << 32;

/// Bits 60 and 61 stay clear, since emitted code keeps a generic pointer's space there.
const FIRST_MARKED_ADDRESS: u64 = 0x81 << 56;
/// Launches take their marked addresses in turn from this many, and each takes at most a part.
const SLOTS: u64 = 1 << 27;
const SLOTS_OF_A_LAUNCH: u64 = 1 << 24;

static TAKEN: AtomicU64 = AtomicU64::new(0);

/// The marks of one launch. In a very large one, owners that are far apart share a mark.
#[derive(Clone, Copy, Debug)]
pub struct Owners {
    grid: Grid,
    shares_private_pointers: bool,
    first_slot: u64,
    /// Both are odd, so that no round index or distance leads from one owner to another.
    slots_each: u64,
    count: u64,
}

/// What one work-item adds to made-up addresses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Marks {
    private: u64,
    local: u64,
}

impl Marks {
    /// For an object in this space.
    pub fn of(self, space: Space) -> u64 {
        match space {
            Space::Private => self.private,
            Space::Local => self.local,
            _ => 0,
        }
    }
}

/// Which marked address is nearest.
fn slot_of(address: u64) -> u64 {
    address.wrapping_sub(FIRST_MARKED_ADDRESS - ADDRESS_SPACING / 2) / ADDRESS_SPACING
}

impl Owners {
    /// For a launch with this many made-up addresses.
    pub fn new(kernel: &Function, grid: Grid, addresses: u64) -> Owners {
        let slots_each = addresses.max(2) | 1;
        let items = grid.group_count().saturating_mul(grid.group_size());
        let count = items.min(SLOTS_OF_A_LAUNCH / slots_each) | 1;
        let first_slot = TAKEN.fetch_add(slots_each * count, Relaxed) % SLOTS;
        let shares_private_pointers =
            kernel.kernel.as_ref().is_some_and(|own| own.shares_private_pointers);
        Owners { grid, shares_private_pointers, first_slot, slots_each, count }
    }

    /// The work-item's own.
    pub fn marks(&self, item: WorkItem) -> Marks {
        let linear = |[x, y, z]: [u64; 3], size: [u64; 3]| (z * size[1] + y) * size[0] + x;
        let group = linear(item.group, self.grid.groups()) % self.count;
        let mark = |owner: u64| {
            let slot = self.first_slot + owner % self.count * self.slots_each;
            FIRST_MARKED_ADDRESS - FIRST_MADE_UP_ADDRESS + slot * ADDRESS_SPACING
        };
        let private = mark(group * self.grid.group_size() + linear(item.local, self.grid.local));
        let local = mark(group);
        Marks { private: if self.shares_private_pointers { local } else { private }, local }
    }

    /// The address without its mark, if it has one of this launch's.
    pub fn unmarked(&self, address: u64) -> u64 {
        let slot = slot_of(address).wrapping_sub(self.first_slot);
        if slot >= self.slots_each * self.count {
            return address;
        }
        let owners_slot = self.first_slot + slot - slot % self.slots_each;
        address - (FIRST_MARKED_ADDRESS - FIRST_MADE_UP_ADDRESS) - owners_slot * ADDRESS_SPACING
    }

    /// Whose copy lies this many bytes from one's own copy of an object in `space`, if another's does.
    pub fn other_at(&self, space: Space, offset: i64) -> Option<&'static str> {
        let slots = (offset.unsigned_abs() + ADDRESS_SPACING / 2) / ADDRESS_SPACING;
        let is_copy = slots.is_multiple_of(self.slots_each)
            && (1..self.count).contains(&(slots / self.slots_each));
        match space {
            Space::Private if is_copy => Some("another work-item's"),
            Space::Local if is_copy => Some("another work-group's"),
            _ => None,
        }
    }

    /// What an address that leads to nothing in this launch once led to, if it has a mark.
    pub fn outlived(address: u64) -> Option<&'static str> {
        (slot_of(address) < TAKEN.load(Relaxed).min(SLOTS + 2 * SLOTS_OF_A_LAUNCH))
            .then_some("a pointer to private or local memory of an earlier launch")
    }
}
