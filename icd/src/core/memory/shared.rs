//! SVM and USM: a context's allocations that the program knows by their addresses.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use opencl_sys::cl_mem_flags;

use super::{Area, OpenMappings, Storage};
use crate::core::{device::Device, error::Result, lock, order::IndirectUsers, platform::Platform};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SharedKind {
    CoarseSvm,
    FineSvm,
    /// Fine-grained, with atomics.
    AtomicSvm,
    Host,
    Device,
    Shared,
    /// A buffer whose address the program has asked for.
    Buffer,
}

pub struct Shared {
    pub area: Area,
    pub kind: SharedKind,
    /// A buffer's or SVM's `cl_mem_flags`, or USM's `cl_mem_alloc_flags_intel`.
    pub flags: cl_mem_flags,
    /// The device that was named for it.
    pub device: Option<Device>,
    /// How many of the context's indirect users came before it.
    pub launches_before: u64,
    pub mappings: OpenMappings,
}

impl Shared {
    pub fn is_svm(&self) -> bool {
        matches!(self.kind, SharedKind::CoarseSvm | SharedKind::FineSvm | SharedKind::AtomicSvm)
    }

    /// What a kernel may do with it, as a buffer's flags would say.
    pub fn access_flags(&self) -> cl_mem_flags {
        if self.is_svm() || self.kind == SharedKind::Buffer { self.flags } else { 0 }
    }

    /// `None` unless the bytes lie inside.
    pub fn part_at(&self, address: u64, len: usize) -> Option<Area> {
        self.area.part(address.checked_sub(self.area.addresses.start)? as usize, len)
    }
}

#[derive(Default)]
pub struct SharedMemory {
    /// By their first addresses.
    live: Mutex<BTreeMap<u64, Arc<Shared>>>,
    pub indirect_users: IndirectUsers,
}

impl SharedMemory {
    pub fn allocate(
        &self,
        platform: &Platform,
        kind: SharedKind,
        flags: cl_mem_flags,
        device: Option<Device>,
        len: usize,
    ) -> Result<Area> {
        let area = Storage::pooled(platform, len, kind)?;
        self.insert(area.clone(), kind, flags, device);
        Ok(area)
    }

    pub fn insert(
        &self,
        area: Area,
        kind: SharedKind,
        flags: cl_mem_flags,
        device: Option<Device>,
    ) {
        let (start, mappings) = (area.addresses.start, Mutex::default());
        let launches_before = self.indirect_users.count();
        let shared = Shared { area, kind, flags, device, launches_before, mappings };
        lock(&self.live).insert(start, Arc::new(shared));
    }

    /// Gives whether an allocation started there. Commands that use it keep it until they end.
    pub fn free(&self, address: u64) -> bool {
        let Some(shared) = lock(&self.live).remove(&address) else { return false };
        // A buffer, unlike the others, may be released while commands still use it.
        if shared.kind != SharedKind::Buffer {
            shared.area.storage.note_freed();
        }
        true
    }

    /// As [`free`](Self::free), by a call that neither waits for commands nor follows them.
    pub fn free_now(&self, platform: &Platform, call: &'static str, shared: &Shared) -> bool {
        crate::core::order::background::catch_up();
        shared.area.storage.history.check_free(platform, call);
        self.free(shared.area.addresses.start)
    }

    pub fn starting_at(&self, address: u64) -> Option<Arc<Shared>> {
        lock(&self.live).get(&address).cloned()
    }

    /// The allocation that holds the address or ends at it. None starts where another ends.
    pub fn find(&self, address: u64) -> Option<Arc<Shared>> {
        let all = lock(&self.live);
        let (_, shared) = all.range(..=address).next_back()?;
        (address <= shared.area.addresses.end).then(|| Arc::clone(shared))
    }

    pub fn count(&self) -> usize {
        lock(&self.live).len()
    }

    /// The allocations whose addresses these bytes hold, in any alignment. Some may come twice.
    pub fn named_in(&self, bytes: &[u8]) -> Vec<Arc<Shared>> {
        let (all, mut named) = (lock(&self.live), Vec::<Arc<Shared>>::new());
        let (Some(first), Some(last)) = (all.values().next(), all.values().next_back()) else {
            return named;
        };
        let span = first.area.addresses.start..=last.area.addresses.end;
        let words = bytes.array_windows().map(|word| u64::from_le_bytes(*word));
        for address in words.filter(|address| span.contains(address)) {
            if let Some((_, shared)) = all.range(..=address).next_back()
                && address <= shared.area.addresses.end
                && named.last().is_none_or(|last| !Arc::ptr_eq(last, shared))
            {
                named.push(Arc::clone(shared));
            }
        }
        named
    }

    pub fn all_of(&self, kinds: &[SharedKind]) -> Vec<Arc<Shared>> {
        lock(&self.live).values().filter(|shared| kinds.contains(&shared.kind)).cloned().collect()
    }
}
