//! What the runtime remembers in checked mode: of races, undefined bits and asynchronous copies.
//!
//! Races are found in two steps. A launch first runs on all threads through the [`filter`], which
//! keeps one word for each granule, never misses a race, and rarely suspects a granule in vain.
//! If it suspects any, memory is put back and the launch is replayed on one thread, with a full
//! [`history`] of just those granules. So findings do not depend on the schedule.

mod causes;
mod checker;
mod copies;
mod filter;
mod history;
mod snapshot;
mod suspicions;
mod tally;

pub use causes::StoredCauses;
pub use checker::{Checker, ITEMS_UNDER_WAY};
pub use history::{Access, Past};
pub use snapshot::Snapshot;
pub use suspicions::Suspicions;
