//! Unified memory: allocations, typed views of them, and the host's access.

mod allocation;
mod buffer;
mod guard;

pub(crate) use allocation::{AddressMap, Allocation};
pub use buffer::Buffer;
pub(crate) use buffer::View;
pub use guard::{ReadGuard, WriteGuard};
