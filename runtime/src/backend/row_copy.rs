//! Copies rows of host memory at about the speed of one contiguous copy.

use std::ptr;

/// The first row of one side, and the bytes from one row's start to the next.
#[derive(Clone, Copy)]
pub(super) struct Side {
    pub first: *mut u8,
    pub pitch: usize,
}

impl Side {
    fn row(self, index: usize) -> *mut u8 {
        self.first.wrapping_add(index.wrapping_mul(self.pitch))
    }
}

/// Copies `height` rows of `width` bytes.
///
/// # Safety
/// Every row of `from` is readable and every row of `to` writable, and nobody else uses them.
pub(super) unsafe fn copy_rows(to: Side, from: Side, width: usize, height: usize) {
    #[cfg(target_arch = "x86_64")]
    if height > 1 && width >= avx::MIN_WIDTH && is_x86_feature_detected!("avx") {
        // SAFETY: the caller vouches for the rows, and they are wide enough for either loop.
        return unsafe {
            if width.saturating_mul(height) < avx::CACHEABLE {
                avx::through_cache(to, from, width, height);
            } else {
                avx::past_cache(to, from, width, height);
            }
        };
    }
    for index in 0..height {
        // SAFETY: the caller vouches for the rows.
        unsafe { ptr::copy(from.row(index), to.row(index), width) }
    }
}

/// The C library's copy chooses its method anew for each row, and sees only that row's size.
#[cfg(target_arch = "x86_64")]
mod avx {
    use std::{arch::x86_64::*, ptr};

    use super::Side;

    pub const MIN_WIDTH: usize = 256;
    /// A copy of this many bytes would push its own start out of a usual last-level cache.
    pub const CACHEABLE: usize = 8 << 20;
    const VECTOR: usize = 32;
    const LINE: usize = 64;

    /// Aligns the stores, and overlaps a row's ends so that every row takes the same branches.
    #[target_feature(enable = "avx")]
    pub unsafe fn through_cache(to: Side, from: Side, width: usize, height: usize) {
        for index in 0..height {
            let (to, from) = (to.row(index), from.row(index));
            // SAFETY: each offset below is at least a vector short of the row's end.
            let copy = |at: usize| unsafe {
                _mm256_storeu_si256(to.add(at).cast(), _mm256_loadu_si256(from.add(at).cast()));
            };
            copy(0);
            let aligned = VECTOR - to.addr() % VECTOR;
            (0..width / VECTOR - 1).for_each(|vector| copy(aligned + vector * VECTOR));
            if !width.is_multiple_of(VECTOR) {
                copy(width - 2 * VECTOR);
            }
            copy(width - VECTOR);
        }
    }

    /// Writes whole cache lines without first reading them, and asks for the source a page early,
    /// since the processor cannot foresee the jump to the next row.
    #[target_feature(enable = "avx")]
    pub unsafe fn past_cache(to: Side, from: Side, width: usize, height: usize) {
        const LEAD: usize = 4096;
        let prefetch = |at: *mut u8| _mm_prefetch::<_MM_HINT_T0>(at.cast());
        let (rows_ahead, bytes_ahead) = (LEAD / width, LEAD % width);
        for index in 0..height {
            let (target, source) = (to.row(index), from.row(index));
            let later = [0, 1].map(|extra| from.row(index + rows_ahead + extra));
            // Lines that a row fills only in part must be read after all.
            if !(to.first.addr() | to.pitch | width).is_multiple_of(LINE) {
                let row = to.row(index + rows_ahead + 1);
                prefetch(row);
                prefetch(row.wrapping_add(width - 1));
            }
            let mut at = target.addr().wrapping_neg() % LINE;
            // SAFETY: every access but a prefetch is within the row, and streams are aligned.
            unsafe {
                ptr::copy(source, target, at);
                while at + LINE <= width {
                    prefetch(match (at + bytes_ahead).checked_sub(width) {
                        None => later[0].wrapping_add(at + bytes_ahead),
                        Some(beyond) => later[1].wrapping_add(beyond),
                    });
                    for at in [at, at + VECTOR] {
                        let bytes = _mm256_loadu_si256(source.add(at).cast());
                        _mm256_stream_si256(target.add(at).cast(), bytes);
                    }
                    at += LINE;
                }
                ptr::copy(source.add(at), target.add(at), width - at);
            }
        }
        // Streamed stores are otherwise not ordered before the release of the memory's lock.
        _mm_sfence();
    }
}
