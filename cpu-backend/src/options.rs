//! The JIT's settings.

use std::num::NonZero;

use refkern_runtime::{Error, ErrorKind, Result};

use crate::variant::WIDTHS;

const MAX_THREADS: usize = 1024;

/// Settings of the CPU device. None changes what a correct kernel computes.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CpuOptions {
    /// Threads for one launch; by default one for each core.
    pub threads: Option<usize>,
    /// Work-items in lock step: 4, 8, 16 or 32. By default it is chosen for each kernel. A
    /// gang is never narrower than a sub-group that its kernel can see.
    pub gang_width: Option<u32>,
    /// Compiles several times sooner, to code that is several times slower: for tiny launches.
    pub quick_compile: bool,
}

impl CpuOptions {
    pub(crate) fn thread_count(&self) -> usize {
        let cores =
            || std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        self.threads.unwrap_or_else(cores)
    }

    pub(crate) fn check(&self) -> Result<()> {
        if let Some(threads) = self.threads.filter(|threads| !(1..=MAX_THREADS).contains(threads)) {
            let message =
                format!("the thread count is {threads}; it must be from 1 to {MAX_THREADS}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if let Some(width) = self.gang_width.filter(|width| !WIDTHS.contains(width)) {
            let message = format!("the gang width is {width}; it must be one of {WIDTHS:?}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }
}
