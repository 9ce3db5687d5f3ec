//! When commands run, and what the program may assume of their order.

mod clock;
mod event;
mod notifier;
mod queue;

pub use clock::{Clock, Tick};
pub use event::Event;
pub use queue::{Queue, Request, Turn};
