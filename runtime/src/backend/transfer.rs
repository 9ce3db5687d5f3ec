//! Copies and fills, as a backend receives them.
//!
//! Each is `height` rows of `width` bytes, neither zero. No pitch is less than `width`, every row
//! is inside its memory, and a copy's two sides share no byte, though their rows may interleave in
//! one allocation, at different pitches too. Contiguous bytes come as one row, with `width` as its
//! pitch. The bytes between rows must not be touched.

use std::{ptr, slice};

use super::{
    HostMemory, Memory,
    row_copy::{Side, copy_rows},
};
use crate::{Result, error::refuse};

/// Where the rows of one side lie: row `r` starts `offset + r * pitch` bytes into `place`.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Rows<P> {
    /// The memory.
    pub place: P,
    /// Bytes before the first row.
    pub offset: usize,
    /// Bytes from the start of one row to the start of the next.
    pub pitch: usize,
}

/// What a copy reads.
#[derive(Clone, Copy, Debug)]
pub enum CopySource<'a> {
    /// One of the backend's allocations.
    Memory(&'a dyn Memory),
    /// Plain host memory.
    Host(&'a [u8]),
}

/// What a copy writes.
#[derive(Debug)]
pub enum CopyTarget<'a> {
    /// One of the backend's allocations.
    Memory(&'a dyn Memory),
    /// Plain host memory.
    Host(&'a mut [u8]),
}

/// A validated copy.
#[derive(Debug)]
#[non_exhaustive]
pub struct Copy2d<'a> {
    /// The destination.
    pub to: Rows<CopyTarget<'a>>,
    /// The source.
    pub from: Rows<CopySource<'a>>,
    /// Bytes in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

/// A validated fill.
#[derive(Debug)]
#[non_exhaustive]
pub struct Fill2d<'a> {
    /// The destination.
    pub to: Rows<&'a dyn Memory>,
    /// What each row repeats, from its start. Its length divides `width`; it need not be a power
    /// of two, nor divide the offset or the pitch.
    pub pattern: &'a [u8],
    /// Bytes in a row.
    pub width: usize,
    /// Rows.
    pub height: usize,
}

impl<'a> Copy2d<'a> {
    /// A copy of contiguous bytes.
    pub(crate) fn row(
        to: CopyTarget<'a>,
        to_offset: usize,
        from: CopySource<'a>,
        from_offset: usize,
        width: usize,
    ) -> Copy2d<'a> {
        let to = Rows { place: to, offset: to_offset, pitch: width };
        Copy2d {
            to,
            from: Rows { place: from, offset: from_offset, pitch: width },
            width,
            height: 1,
        }
    }

    /// Does the copy, where each side is plain memory or a [`HostMemory`].
    pub(crate) fn run_on_host(self) -> Result<()> {
        let Copy2d { to, from, width, height } = self;
        let source = match from.place {
            CopySource::Memory(memory) => host_bytes(memory)?,
            CopySource::Host(bytes) => ptr::from_ref(bytes).cast_mut(),
        };
        let target = match to.place {
            CopyTarget::Memory(memory) => host_bytes(memory)?,
            CopyTarget::Host(bytes) => ptr::from_mut(bytes),
        };
        let source = first_row(source, from.offset, from.pitch, width, height)?;
        let target = first_row(target, to.offset, to.pitch, width, height)?;
        let to = Side { first: target, pitch: to.pitch };
        // SAFETY: `first_row` checked the bounds, and the runtime holds both sides' locks.
        unsafe { copy_rows(to, Side { first: source, pitch: from.pitch }, width, height) };
        Ok(())
    }
}

impl Fill2d<'_> {
    /// Does the fill, on a [`HostMemory`].
    pub(crate) fn run_on_host(self) -> Result<()> {
        let Fill2d { to, pattern, width, height } = self;
        let target = first_row(host_bytes(to.place)?, to.offset, to.pitch, width, height)?;
        for row in 0..height {
            // SAFETY: `first_row` checked the bounds, and the runtime holds the write lock.
            let row = unsafe { slice::from_raw_parts_mut(target.add(row * to.pitch), width) };
            repeat_into(row, pattern);
        }
        Ok(())
    }
}

/// Fills `row` with `pattern`, again and again.
pub fn repeat_into(row: &mut [u8], pattern: &[u8]) {
    /// Copies stop doubling at this size, so that their source stays in cache.
    const CACHED: usize = 16 << 10;

    let Some(&first) = pattern.first() else { return };
    if pattern.iter().all(|&byte| byte == first) {
        return row.fill(first);
    }
    let mut block = pattern.len().min(row.len());
    row[..block].copy_from_slice(&pattern[..block]);
    let mut done = block;
    while done < row.len() {
        let step = block.min(row.len() - done);
        row.copy_within(..step, done);
        done += step;
        if block < CACHED {
            block = done;
        }
    }
}

fn host_bytes(memory: &dyn Memory) -> Result<*mut [u8]> {
    let span = memory.downcast::<HostMemory>()?.span();
    Ok(ptr::slice_from_raw_parts_mut(span.start.as_ptr(), span.len))
}

/// Checks the bounds again, since a backend may have changed the request before passing it on.
fn first_row(
    bytes: *mut [u8],
    offset: usize,
    pitch: usize,
    width: usize,
    height: usize,
) -> Result<*mut u8> {
    let last_row = pitch.saturating_mul(height.saturating_sub(1));
    if last_row.saturating_add(offset).saturating_add(width) > bytes.len() {
        refuse!(Overrun, "the backend passed on rows that overrun their memory");
    }
    Ok(bytes.cast::<u8>().wrapping_add(offset))
}
