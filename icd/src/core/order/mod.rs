//! When commands run, and what the program may assume of their order.

mod clock;
mod event;
pub mod notifier;
mod queue;
mod users;

pub use clock::{Clock, Tick};
pub use event::Event;
pub use queue::{Manner, Queue, Request, Turn};
pub use users::Users;
