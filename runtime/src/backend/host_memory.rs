//! Allocations on the host's heap.

use std::{
    alloc::{self, Layout},
    ptr::NonNull,
    slice,
    sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed},
};

use memmap2::{MmapOptions, MmapRaw};

use super::{HostSpan, Memory};
use crate::{Result, error::refuse};

/// The size of `double16`, the most aligned built-in type.
const ALIGNMENT: usize = 128;
/// Unused bytes after each allocation, so that an address just past its end is nobody else's.
const GAP: usize = 128;
/// From this size on, memory comes straight from the system, in huge pages if it has them.
const MAPPED_FROM: usize = 4 << 20;

/// Memory that host and kernels see at the same address. It is what backends get by default.
#[derive(Debug)]
pub struct HostMemory {
    bytes: HostSpan,
    /// What holds `bytes`, unless they are the caller's.
    block: Option<Block>,
}

#[derive(Debug)]
enum Block {
    Heap(HostSpan, Layout),
    Mapped { _pages: MmapRaw },
}

impl HostMemory {
    /// `len` zero bytes, aligned to 128. Pages that nobody touches cost nothing.
    pub fn zeroed(len: usize) -> Result<HostMemory> {
        if let Some(memory) = (len >= MAPPED_FROM).then(|| HostMemory::mapped(len)).flatten() {
            return Ok(memory);
        }
        HostMemory::aligned(len, ALIGNMENT)
    }

    /// As [`zeroed`](Self::zeroed), aligned to any power of two from 128 up.
    pub(crate) fn aligned(len: usize, align: usize) -> Result<HostMemory> {
        // Aligned by hand, since the system allocator zeroes over-aligned blocks eagerly.
        let layout = Layout::array::<u8>(len.saturating_add(align + GAP)).ok();
        // SAFETY: the layout's size is not zero.
        let start = layout.and_then(|layout| NonNull::new(unsafe { alloc::alloc_zeroed(layout) }));
        let (Some(layout), Some(start)) = (layout, start) else {
            refuse!(OutOfMemory, "the host cannot allocate {len} bytes");
        };
        let padding = start.addr().get().wrapping_neg() % align;
        // SAFETY: the block has room for the padding, which is less than `align`.
        let bytes = HostSpan { start: unsafe { start.add(padding) }, len };
        Ok(HostMemory {
            bytes,
            block: Some(Block::Heap(HostSpan { start, len: layout.size() }, layout)),
        })
    }

    fn mapped(len: usize) -> Option<HostMemory> {
        // Buffers that are walked side by side would otherwise compete for the same cache sets.
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let skipped = COUNT.fetch_add(1, Relaxed) % 16 * 37 * ALIGNMENT;
        let pages =
            MmapRaw::from(MmapOptions::new().len(len.checked_add(skipped + GAP)?).map_anon().ok()?);
        #[cfg(target_os = "linux")]
        let _ = pages.advise(memmap2::Advice::HugePage);
        let bytes =
            HostSpan { start: NonNull::new(pages.as_mut_ptr().wrapping_add(skipped))?, len };
        Some(HostMemory { bytes, block: Some(Block::Mapped { _pages: pages }) })
    }

    /// The caller's own memory, which is not freed.
    pub fn wrapping(span: HostSpan) -> HostMemory {
        HostMemory { bytes: span, block: None }
    }

    /// The contents.
    pub fn bytes(&self) -> &[AtomicU8] {
        // SAFETY: the span is initialised and lives as long as `self`, and atomics may be shared.
        unsafe { slice::from_raw_parts(self.bytes.start.as_ptr().cast(), self.bytes.len) }
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: the span is initialised, and is this memory's alone.
        unsafe { slice::from_raw_parts_mut(self.bytes.start.as_ptr(), self.bytes.len) }
    }

    pub(crate) fn span(&self) -> &HostSpan {
        &self.bytes
    }
}

impl Memory for HostMemory {
    fn address(&self) -> Option<u64> {
        Some(self.bytes.start.as_ptr().expose_provenance() as u64)
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        if let Some(Block::Heap(block, layout)) = &self.block {
            // SAFETY: `aligned` allocated this block with this layout.
            unsafe { alloc::dealloc(block.start.as_ptr(), *layout) }
        }
    }
}
