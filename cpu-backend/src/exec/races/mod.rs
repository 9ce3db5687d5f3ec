//! Finds the races that the proof has not ruled out.
//!
//! A launch first runs on all threads through the [`filter`]. Generated code notes its accesses in
//! a [`journal`], and the filter keeps one [`summary`] for each granule. It knows only the order of
//! barriers, misses no race, and rarely suspects a granule in vain.
//!
//! If it suspects any, memory is put back from a [`snapshot`] and the launch is replayed. A
//! [`follower`] then keeps a [`history`] of just the suspected granules, and decides by
//! happens-before, with [`clocks`] for releases and acquires. The filter runs in each replay too,
//! since another schedule may race at other addresses.

mod access;
mod clocks;
mod filter;
mod follower;
mod history;
mod journal;
mod numbering;
mod pairs;
mod releases;
mod replay;
mod snapshot;
mod summaries;
mod summary;
mod suspicions;

pub use access::Access;
pub use filter::Filter;
pub use follower::Follower;
pub use numbering::Numbering;
pub use pairs::Pairs;
pub use replay::{Replay, Shared};
pub use snapshot::Snapshot;
pub use summary::{Accesses, Places};
pub use suspicions::{Memory, Suspicions};
