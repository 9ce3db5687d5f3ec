//! Buffers, images, SVM and USM, and the commands on them.

mod buffer;
mod canaries;
mod claims;
mod contents;
mod flight;
mod footprint;
mod history;
mod image;
pub mod in_flight;
mod mapping;
mod pool;
mod raw;
mod rows;
mod shared;
mod spans;
mod storage;
mod transfer;

pub use buffer::{Mem, Origin};
pub use canaries::Lifted;
pub use claims::Claim;
pub use contents::Contents;
pub use footprint::{Access, Bounds, Footprint};
use footprint::{Conflict, conflict};
pub use history::Command;
use history::History;
pub use image::Image;
pub use mapping::{Mapping, OpenMappings};
pub use pool::{is_past_an_allocation, was_freed};
pub use raw::{Scratch, len_of};
pub use rows::{Layout, Placed, Rows};
pub use shared::{Shared, SharedKind, SharedMemory};
pub use storage::{Area, Storage};
pub use transfer::{HostBytes, Side, Transfer};

/// Every allocation and sub-buffer starts at a multiple of this, the size of a `long16`.
pub const ALIGNMENT: usize = 128;
