//! From one work-item's code to a gang's.

mod address;
mod attempt;
mod frame;
mod offset;
mod shapes;
mod shortcuts;
mod shuffles;
mod waterfall;
mod widen;

pub use attempt::gather_guards;
pub use frame::place_private_objects;
pub use shapes::{Shapes, always_meets, analyse};
pub use waterfall::add_waterfalls;
pub use widen::widen;
