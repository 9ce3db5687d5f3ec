//! Devices, queues, events and unified memory over any refkern backend.
//!
//! A [`Device`] compiles a [`Program`]'s [`Kernel`]s and allocates [`Buffer`]s. Its [`Queue`]s run
//! launches, copies, fills and host tasks asynchronously, and each of those gives an [`Event`].
//! Commands keep their allocations alive and lock them while they run, so safe code can neither
//! reach freed memory nor race with a kernel. To add a device, see [`backend`].

mod allow;
pub mod backend;
mod device;
mod error;
mod event;
mod finding;
mod image_limits;
mod info;
mod instance;
mod kernel;
mod like;
mod memory;
pub mod profile;
mod program;
mod queue;
mod scheduler;
pub mod stats;
mod sync;
#[doc(hidden)]
pub mod task;
mod text;

pub use allow::Allow;
pub use backend::{Grid, Interrupt, MemoryKind};
pub use bytemuck::Pod;
pub use device::{Device, PointerInfo};
pub use error::{Error, ErrorKind, Result};
pub use event::{Event, Status, Timing, UserEvent};
pub use finding::{Finding, FindingKind, Report, Touch, WorkItem};
pub use image_limits::ImageLimits;
pub use info::{DeviceInfo, DeviceKind, FloatSupport};
pub use instance::Instance;
pub use kernel::{Arg, Kernel, LaunchOptions, NdRange};
pub use memory::{Buffer, Image, ReadGuard, WriteGuard};
pub use program::{Program, Source, SpirvSource};
pub use queue::{Input, Output, Queue};
pub use text::read_text;
