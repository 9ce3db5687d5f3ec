//! Large zeroed memory straight from the system, which costs nothing until it is touched.

use std::sync::atomic::AtomicU64;

use memmap2::{MmapMut, MmapRaw};
use refkern_runtime::{Error, ErrorKind, Result};

pub struct Pages(MmapRaw);

impl Pages {
    pub fn zeroed(bytes: usize) -> Result<Pages> {
        let map = MmapMut::map_anon(bytes).map_err(|error| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("no room for {bytes} bytes of shadow memory: {error}"),
            )
        })?;
        // Only a hint: it saves most of the page faults.
        #[cfg(target_os = "linux")]
        let _ = map.advise(memmap2::Advice::HugePage);
        Ok(Pages(map.into()))
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    pub fn words(&self) -> &[AtomicU64] {
        // SAFETY: the mapping is ours, writable and page-aligned, and lives as long as `self`.
        unsafe { std::slice::from_raw_parts(self.start().cast(), self.0.len() / 8) }
    }
}
