//! Finding a device's allocations, live and freed, by address.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::{Arc, Mutex, Weak},
};

use super::Allocation;
use crate::sync::lock;

const REMEMBERED_FREES: usize = 1024;

#[derive(Debug, Default)]
pub(crate) struct AddressMap(Mutex<Addresses>);

#[derive(Debug, Default)]
struct Addresses {
    /// By first address, each with its end. An empty allocation holds its first address.
    live: BTreeMap<u64, (u64, Weak<Allocation>)>,
    /// Oldest first.
    freed: VecDeque<Range<u64>>,
}

impl Addresses {
    fn live_at(&self, address: u64) -> Option<(u64, &Weak<Allocation>)> {
        let (&base, (end, allocation)) = self.live.range(..=address).next_back()?;
        (address < *end).then_some((base, allocation))
    }
}

impl AddressMap {
    pub fn insert(&self, address: u64, allocation: &Arc<Allocation>) {
        let end = address.saturating_add(allocation.len.max(1) as u64);
        lock(&self.0).live.insert(address, (end, Arc::downgrade(allocation)));
    }

    pub fn free(&self, address: u64) {
        let mut addresses = lock(&self.0);
        // A new worker may have given the address out again, while the dead one's buffer lived on.
        let Some((end, holder)) = addresses.live.get(&address) else { return };
        let (end, 0) = (*end, holder.strong_count()) else { return };
        addresses.live.remove(&address);
        if addresses.freed.len() == REMEMBERED_FREES {
            addresses.freed.pop_front();
        }
        addresses.freed.push_back(address..end);
    }

    /// The allocation that holds `address`, and how far in that is.
    pub fn find(&self, address: u64) -> Option<(Arc<Allocation>, usize)> {
        let addresses = lock(&self.0);
        let (base, allocation) = addresses.live_at(address)?;
        Some((allocation.upgrade()?, (address - base) as usize))
    }

    pub fn was_freed(&self, address: u64) -> bool {
        let addresses = lock(&self.0);
        addresses.live_at(address).is_none()
            && addresses.freed.iter().rev().any(|freed| freed.contains(&address))
    }
}
