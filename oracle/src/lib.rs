//! refkern's oracle, which [judges](judge()) a device's results against all that a conforming
//! device may give. [`diff`] gives the verdict on a whole case, and [`audit`] measures a device's
//! built-ins.
#![forbid(unsafe_code)]

pub mod audit;
mod compare;
pub mod diff;
mod embedded;
mod float_rules;
mod padding;
mod sets;
mod verdict;

pub use compare::{Comparison, Difference, compare};
pub use embedded::embedded_accuracy;
pub use float_rules::FloatRules;
use refkern_interpreter::primitives::little_endian;
pub use verdict::{
    BufferPointer, BufferVerdict, Counts, Doubt, Element, JudgeOptions, JudgedBuffer, JudgedLaunch,
    Mark, Permitted, Verdict, judge,
};
