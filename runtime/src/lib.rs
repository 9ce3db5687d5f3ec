//! Devices, queues, events and unified memory over any refkern backend.

pub mod backend;
mod error;
mod finding;
mod info;
mod program;

pub use error::{Error, ErrorKind, Result};
pub use finding::{Finding, FindingKind, Report, WorkItem};
pub use info::{DeviceInfo, DeviceKind, FloatSupport};
pub use program::{Program, Source};
