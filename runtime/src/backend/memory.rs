//! Allocations, as backends provide them.

use std::{any::Any, fmt, ptr::NonNull};

use serde::{Deserialize, Serialize};

use crate::{Result, error::refuse};

/// The three kinds of unified shared memory. Kernels, copies and fills reach all of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum MemoryKind {
    /// Lives on the device; the host reaches it only by copies.
    Device,
    /// Lives on the host.
    Host,
    /// Moves to whichever side uses it.
    Shared,
}

impl MemoryKind {
    /// Every kind.
    pub const ALL: [MemoryKind; 3] = [MemoryKind::Device, MemoryKind::Host, MemoryKind::Shared];
}

/// One allocation of a backend's, freed when dropped. It may be dropped on any thread, but
/// always before its backend, and never while mapped.
///
/// Memory that the host cannot address (a `cl_mem`, or another process's) need not implement
/// `map`: the runtime then serves the host from a copy, made and written back with
/// [`Backend::copy`](super::Backend::copy).
pub trait Memory: Any + Send + Sync {
    /// Where kernels see byte 0, on a device that has addresses.
    fn address(&self) -> Option<u64>;

    /// Hands the whole allocation to the host, in place, until [`unmap`](Self::unmap). Calls
    /// never nest. While it is mapped only for reading, commands may still read it.
    fn map(&self, for_writing: bool) -> Result<Option<HostSpan>> {
        let _ = for_writing;
        Ok(None)
    }

    /// Ends a `map` that gave a span.
    fn unmap(&self) -> Result<()> {
        Ok(())
    }
}

impl dyn Memory {
    /// The memory as the type that the backend allocated.
    pub fn downcast<T: Memory>(&self) -> Result<&T> {
        let Some(memory) = (self as &dyn Any).downcast_ref() else {
            refuse!(Unsupported, "the backend was given memory of a sort that it cannot use");
        };
        Ok(memory)
    }
}

impl fmt::Debug for dyn Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Memory").field("address", &self.address()).finish()
    }
}

/// Bytes in the host's address space that someone has vouched for.
#[derive(Debug)]
pub struct HostSpan {
    pub(crate) start: NonNull<u8>,
    pub(crate) len: usize,
}

// SAFETY: `new` requires bytes that are this span's alone, whichever thread holds it.
unsafe impl Send for HostSpan {}
// SAFETY: a shared span gives out only its address and length.
unsafe impl Sync for HostSpan {}

impl HostSpan {
    /// The `len` bytes at `start`.
    ///
    /// # Safety
    /// They must be initialised, and stay valid until the memory is unmapped or, where they are
    /// wrapped, dropped. Until then nothing may touch them but through the runtime.
    pub unsafe fn new(start: NonNull<u8>, len: usize) -> HostSpan {
        HostSpan { start, len }
    }

    /// The first byte.
    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }
}
