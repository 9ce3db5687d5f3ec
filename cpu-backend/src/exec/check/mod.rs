//! What the runtime remembers in checked mode: of undefined bits, asynchronous copies and faults.

mod causes;
mod checker;
mod copies;
mod tally;

pub use causes::StoredCauses;
pub use checker::{Checker, ITEMS_UNDER_WAY};
pub use copies::{Copies, Side};
