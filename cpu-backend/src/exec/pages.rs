//! Zeroed memory straight from the system, with as few page faults as can be.

use std::sync::atomic::AtomicU64;

use memmap2::{MmapOptions, MmapRaw};
use refkern_runtime::{Error, ErrorKind, Result};

const HUGE_PAGE: usize = 2 << 20;
/// From here on, huge pages at most double the memory. Below, all pages are mapped in one call.
const HUGE_FROM: usize = HUGE_PAGE / 2;

pub struct Pages {
    map: MmapRaw,
    skipped: usize,
    bytes: usize,
}

impl Pages {
    pub fn zeroed(bytes: usize) -> Result<Pages> {
        let is_huge = bytes >= HUGE_FROM;
        let mapped = if is_huge { bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE } else { bytes };
        let mut options = MmapOptions::new();
        if !is_huge {
            options.populate();
        }
        let map = options.len(mapped).map_anon().map_err(|error| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("no room for {bytes} bytes of shadow memory: {error}"),
            )
        })?;
        // Only a hint: it saves most of the page faults.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        let skipped = if is_huge { map.as_ptr().addr().wrapping_neg() % HUGE_PAGE } else { 0 };
        Ok(Pages { map: map.into(), skipped, bytes })
    }

    pub fn start(&self) -> *mut u8 {
        self.map.as_mut_ptr().wrapping_add(self.skipped)
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is ours, writable and page-aligned, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.bytes / 8) }
    }
}
