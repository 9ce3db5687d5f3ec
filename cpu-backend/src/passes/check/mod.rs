//! Checked mode's passes: what must be watched, and the code that follows undefined bits.

mod escape;
mod proof;
mod shadow;
mod survey;
mod taint;
mod watch;

pub use proof::{Filtered, Span, filtered, spans};
pub use shadow::shadow;
pub use survey::Survey;
pub use watch::watch;
