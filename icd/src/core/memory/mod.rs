//! Buffers, SVM and USM, and the commands on them.

mod buffer;
mod history;
mod pool;
mod shared;
mod storage;
mod transfer;

pub use buffer::{Mem, Origin};
pub use history::Access;
pub use pool::{is_past_an_allocation, was_freed};
pub use shared::{Shared, SharedKind, SharedMemory};
pub use storage::{Area, Mapping, Storage};
pub use transfer::{HostBytes, Layout, Side, Transfer};

/// Every allocation and sub-buffer starts at a multiple of this, the size of a `long16`.
pub const ALIGNMENT: usize = 128;
