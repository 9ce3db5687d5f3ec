//! Memory that holds sets.
//!
//! `page` and `region` keep what was stored, in the sizes that it was stored in. `history` tells
//! which accesses may come in either order, and `atomic` what atomics come to in any order.
//! `buffer` shares global memory between threads.

mod atomic;
mod buffer;
mod constant;
mod history;
mod page;
mod region;

pub(crate) use self::{
    atomic::{Atomic, Spot, Tallies},
    buffer::Buffer,
    constant::Constant,
    history::{Access, Actor},
    page::{Initial, Page, Slot, in_pages},
    region::Region,
};
