//! OpenCL's queues and events, over the runtime's tasks, and what a program may assume of their
//! order.
//!
//! The runtime decides when a command runs and how it ends. What is here is OpenCL's own: handles,
//! status codes, callbacks, and the clocks by which the host's mistakes are found.

pub mod background;
mod clock;
mod event;
mod queue;
mod request;
mod turn;
mod users;

pub use clock::{Clock, Tick};
pub use event::Event;
pub use queue::Queue;
pub use request::{Manner, Request};
pub use turn::Turn;
pub use users::{IndirectUsers, Users};
