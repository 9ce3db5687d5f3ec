//! Unified memory: allocations, typed views of them, and the host's access.

mod addresses;
mod allocation;
mod buffer;
mod definedness;
mod guard;
mod image;
mod region;

pub(crate) use addresses::AddressMap;
pub(crate) use allocation::Allocation;
pub use buffer::Buffer;
pub(crate) use buffer::View;
pub(crate) use definedness::Definedness;
pub use guard::{ReadGuard, WriteGuard};
pub use image::Image;
pub(crate) use region::{Extent, Region};
