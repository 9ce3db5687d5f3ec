//! Memory that holds sets.
//!
//! `page` and `region` keep what was stored, in the sizes that it was stored in. `history` tells
//! which accesses may come in either order, and `atomic` what atomics come to in any order.
//! `buffer` shares global memory between threads, and has most of its pages `packed`. `variables`
//! keeps a part of it from one launch to the next.

mod atomic;
mod buffer;
mod constant;
mod history;
mod packed;
mod page;
mod region;
mod sums;
mod variables;

pub(crate) use self::{
    atomic::{Atomic, Spot, Tallies},
    buffer::Buffer,
    constant::Constant,
    history::{Access, Actor},
    page::{Initial, Page, Slot, in_pages},
    region::Region,
    sums::Sums,
    variables::{Contents, Placed, Variables},
};
