//! What a backend implements, and what engines share.
//!
//! A backend is synchronous: each call returns when its work is done. The runtime validates every
//! request first, and owns queues, events and locking. Calls come from any thread, several at once
//! where they do not conflict over memory. A backend that computes in host memory implements
//! [`Backend::info`], [`Backend::compile`] and [`Executable::run`], and needs no `unsafe`.
//!
//! A backend that uses threads needs a pool of its own. Every thread of a shared one, such as
//! rayon's global pool, may be the user's and be waiting for the very launch that needs it.

mod compilation;
mod diagnosis;
mod findings;
mod float_mode;
mod grid;
mod host_memory;
mod launch;
mod memory;
mod owners;
mod printf;
mod row_copy;
mod scratch;
mod shadow;
mod slow_notice;
mod texels;
mod transfer;
mod watchdog;

#[doc(hidden)]
pub use compilation::{Compilation, LaunchOutline, compile_limit};
pub use diagnosis::{RaceDiagnosis, RacingAccess};
pub use findings::{Details, Findings};
pub use float_mode::IeeeMode;
pub use grid::Grid;
pub use host_memory::HostMemory;
pub use launch::{Launch, LaunchArg, LaunchMemory, MAX_TRACED_RUNS, PointerArg};
pub use memory::{HostSpan, Memory, MemoryKind};
#[doc(hidden)]
pub use owners::{ADDRESS_SPACING, FIRST_MADE_UP_ADDRESS, Marks, Owners};
pub use printf::{PrintLog, format_printf};
use refkern_ir::{FunctionId, Verified};
pub use shadow::Shadow;
pub use slow_notice::SlowNotice;
#[doc(hidden)]
pub use texels::{FILTER_MARGIN, UnfencedWrites, image_fault, is_read_and_written};
#[doc(hidden)]
pub use transfer::repeat_into;
pub use transfer::{Copy2d, CopySource, CopyTarget, Fill2d, Rows};
pub use watchdog::{Interrupt, Watchdog};

pub use crate::{
    DeviceInfo, DeviceKind, Error, ErrorKind, Finding, FindingKind, FloatSupport, Program, Report,
    Result, WorkItem, program::KernelCode,
};

/// A device, as the runtime drives it.
pub trait Backend: Send + Sync + 'static {
    /// The device's identity and limits, which never change.
    fn info(&self) -> &DeviceInfo;

    /// Makes one of the program's kernels ready to run.
    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>>;

    /// Refuses work-items that the device cannot run this kernel over, although they are within its
    /// limits: see [`DeviceInfo::check_grid`].
    fn check_grid(&self, module: &Verified, kernel: FunctionId, grid: &Grid) -> Result<()> {
        let _ = (module, kernel, grid);
        Ok(())
    }

    /// New memory of `bytes` bytes, at least one, that reads as zero. Dropping it frees it.
    fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>> {
        let _ = kind;
        Ok(Box::new(HostMemory::zeroed(bytes)?))
    }

    /// Makes the caller's own memory an allocation. A backend that overrides
    /// [`allocate`](Self::allocate) overrides this too, if only to refuse.
    fn wrap(&self, span: HostSpan) -> Result<Box<dyn Memory>> {
        Ok(Box::new(HostMemory::wrapping(span)))
    }

    /// Copies rows. At least one side is this backend's memory.
    fn copy(&self, copy: Copy2d<'_>) -> Result<()> {
        copy.run_on_host()
    }

    /// Fills rows of this backend's memory.
    fn fill(&self, fill: Fill2d<'_>) -> Result<()> {
        fill.run_on_host()
    }
}

/// A compiled kernel.
pub trait Executable: Send + Sync {
    /// Where this kernel's limits differ from its device's.
    fn limits(&self) -> KernelLimits {
        KernelLimits::default()
    }

    /// The size that the grid's sub-groups will have, where a driver chooses that itself.
    fn sub_group_size(&self, grid: &Grid) -> Result<Option<u32>> {
        let _ = grid;
        Ok(None)
    }

    /// Called before each [`run`](Self::run), outside the event's timing: the place to compile
    /// code that is specialised for a launch.
    fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        let _ = launch;
        Ok(())
    }

    /// Runs of addresses that hold all that the launch may read and write, if the backend can tell
    /// without running it. The memories' contents are not to be read.
    fn reach(&self, launch: &Launch<'_>) -> Result<Option<Vec<crate::Touch>>> {
        let _ = launch;
        Ok(None)
    }

    /// Runs the kernel to its end. Its faults, a time-out too, are findings and not errors.
    fn run(&self, launch: &Launch<'_>) -> Result<Report>;
}

/// One kernel's limits; `None` stands for the device's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub struct KernelLimits {
    /// The most work-items in a group.
    pub max_group_size: Option<u64>,
    /// Groups run best when their size is a multiple of this.
    pub preferred_group_multiple: Option<u64>,
}
