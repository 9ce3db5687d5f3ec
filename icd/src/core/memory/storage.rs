//! Allocations, and areas of them.

use std::{
    ops::Range,
    ptr::{self, NonNull},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use refkern_runtime::{Buffer, MemoryKind};

use super::{Access, history::History, pool::Block};
use crate::core::{
    error::Result,
    lock,
    order::{Turn, Users},
    platform::Platform,
};

/// One allocation.
pub struct Storage {
    pub bytes: Buffer<u8>,
    /// The addresses of `bytes`.
    pub addresses: Range<u64>,
    /// The commands that were given it as SVM or USM.
    pub users: Users,
    pub(super) is_freed: AtomicBool,
    pub(super) history: Mutex<History>,
    // Declared after `bytes`, which must not outlive it.
    block: Option<Block>,
}

impl Storage {
    /// Memory that the host writes only through commands, so that the checks know what is unwritten.
    pub fn tracked(platform: &Platform, len: usize) -> Result<Area> {
        Ok(Storage::of(platform.device.alloc(MemoryKind::Shared, len)?, None))
    }

    pub fn copy_of(platform: &Platform, data: &[u8]) -> Result<Area> {
        Ok(Storage::of(platform.device.alloc_from(MemoryKind::Shared, data)?, None))
    }

    /// SVM or USM. Unless it `is_tracked` the host may write it unseen, so it counts as written.
    pub fn pooled(platform: &Platform, len: usize, is_tracked: bool) -> Result<Area> {
        let (block, device) = (Block::new(len)?, &platform.device);
        // SAFETY: the storage owns the bytes, and drops them last; commands hold the storage.
        let bytes = unsafe {
            match is_tracked {
                true => device.wrap_unwritten(block.start(), len),
                false => device.wrap(block.start(), len),
            }
        }?;
        Ok(Storage::of(bytes, Some(block)))
    }

    /// # Safety
    /// The bytes must stay valid until the storage is dropped.
    pub unsafe fn borrowed(platform: &Platform, start: NonNull<u8>, len: usize) -> Result<Area> {
        // SAFETY: the caller vouches for them.
        Ok(Storage::of(unsafe { platform.device.wrap(start, len) }?, None))
    }

    pub(super) fn note_freed(&self) {
        self.is_freed.store(true, Relaxed);
        self.block.iter().for_each(Block::note_freed);
    }

    fn of(bytes: Buffer<u8>, block: Option<Block>) -> Area {
        let start = bytes.address().unwrap_or(0);
        let addresses = start..start + bytes.len() as u64;
        let (users, is_freed, history) = Default::default();
        let storage =
            Storage { bytes, addresses: addresses.clone(), users, is_freed, history, block };
        Area { storage: Arc::new(storage), addresses }
    }
}

/// A part of an allocation.
#[derive(Clone)]
pub struct Area {
    pub storage: Arc<Storage>,
    pub addresses: Range<u64>,
}

impl Area {
    pub fn len(&self) -> usize {
        (self.addresses.end - self.addresses.start) as usize
    }

    /// `None` unless those bytes lie inside.
    pub fn part(&self, offset: usize, len: usize) -> Option<Area> {
        offset.checked_add(len).filter(|&end| end <= self.len())?;
        let start = self.addresses.start + offset as u64;
        Some(Area { storage: Arc::clone(&self.storage), addresses: start..start + len as u64 })
    }

    /// The area as a buffer that kernels must stay inside.
    pub fn buffer(&self) -> Result<Buffer<u8>> {
        let offset = (self.addresses.start - self.storage.addresses.start) as usize;
        Ok(self.storage.bytes.sub_buffer(offset..offset + self.len())?)
    }

    pub fn pointer<T>(&self) -> *mut T {
        ptr::with_exposed_provenance_mut(self.addresses.start as usize)
    }

    pub fn overlaps(&self, addresses: &Range<u64>) -> bool {
        self.addresses.start < addresses.end && addresses.start < self.addresses.end
    }
}

/// An area in the host's hands. It is mapped in place, so there is nothing to copy.
#[derive(Clone)]
pub struct Mapping {
    pub area: Area,
    pub writes: bool,
}

impl Mapping {
    pub fn open(&self, turn: &Turn<'_>) -> Result {
        if self.writes {
            // There is no telling which bytes the host will write, so all count as written.
            self.area.buffer()?.write()?;
        }
        self.area.storage.check_order(turn, None, &[self.access()]);
        lock(&self.area.storage.history).mapped.push(self.access());
        Ok(())
    }

    pub fn close(&self, turn: &Turn<'_>) -> Result {
        // A device with memory of its own would write back now.
        if self.writes {
            self.area.storage.check_order(turn, None, &[self.access()]);
        }
        let mapped = &mut lock(&self.area.storage.history).mapped;
        if let Some(index) = mapped.iter().position(|open| *open == self.access()) {
            mapped.remove(index);
        }
        Ok(())
    }

    fn access(&self) -> Access {
        Access { addresses: self.area.addresses.clone(), writes: self.writes }
    }
}
