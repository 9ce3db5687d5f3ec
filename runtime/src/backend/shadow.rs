//! Which bits of an allocation nobody wrote, as one launch sees them.

use std::sync::{Arc, OnceLock, atomic::AtomicU8};

use super::HostMemory;
use crate::{Result, memory::Definedness};

/// Which bits of a [`LaunchMemory`](super::LaunchMemory) nobody wrote. An engine keeps it right
/// during a checked launch, and ignores it otherwise; the runtime does the rest. Memory that is no
/// [`HostMemory`] is always clean.
#[derive(Debug)]
pub struct Shadow<'a> {
    record: &'a Definedness,
    was_clean: bool,
    bytes: OnceLock<Result<Arc<HostMemory>>>,
}

impl<'a> Shadow<'a> {
    pub(crate) fn new(record: &'a Definedness) -> Shadow<'a> {
        Shadow { record, was_clean: record.is_clean(), bytes: OnceLock::new() }
    }

    /// Whether every bit is sure to be defined. It is cheap, and only this launch's own call of
    /// [`bytes`](Self::bytes) changes it, to false.
    pub fn is_clean(&self) -> bool {
        self.was_clean && self.bytes.get().is_none()
    }

    /// One byte for each byte of the memory, aligned to 128, in which a set bit is undefined. They
    /// are made on first use, and stay in place until the launch ends. Only those of a writable
    /// memory may be changed.
    pub fn bytes(&self) -> Result<&[AtomicU8]> {
        let bytes = self.bytes.get_or_init(|| self.record.bytes());
        bytes.as_ref().map(|memory| memory.bytes()).map_err(Clone::clone)
    }

    /// Ends the launch, which `writes` the memory or only reads it.
    pub(crate) fn finish(self, checked: bool, writes: bool) {
        let was_used = self.bytes.into_inner().is_some();
        if writes && !checked && !self.was_clean || !writes && self.was_clean && was_used {
            self.record.define_all();
        } else if was_used {
            self.record.collapse_if_defined();
        }
    }
}
