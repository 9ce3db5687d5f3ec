//! Large zeroed memory straight from the system, which costs nothing until it is touched.

use std::sync::atomic::AtomicU64;

use memmap2::{MmapMut, MmapRaw};
use refkern_runtime::{Error, ErrorKind, Result};

const HUGE_PAGE: usize = 2 << 20;
/// From here on, clearing a whole huge page is quicker than faulting small ones in.
const HUGE_FROM: usize = 128 << 10;

pub struct Pages {
    map: MmapRaw,
    skipped: usize,
    bytes: usize,
}

impl Pages {
    pub fn zeroed(bytes: usize) -> Result<Pages> {
        let is_huge = bytes >= HUGE_FROM;
        let mapped = if is_huge { bytes.next_multiple_of(HUGE_PAGE) + HUGE_PAGE } else { bytes };
        let map = MmapMut::map_anon(mapped).map_err(|error| {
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
