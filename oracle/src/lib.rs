//! refkern's oracle, which judges a device's results against all that a conforming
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
use embedded::embedded_accuracy;
use refkern_interpreter::primitives::little_endian;
pub use verdict::{BufferVerdict, Counts, Doubt, Element, Mark, Permitted, Verdict};
// What `diff` is built on. Outside this crate, only the tests of the sets use it.
#[doc(hidden)]
pub use {
    float_rules::FloatRules,
    verdict::{BufferPointer, JudgeOptions, JudgedBuffer, JudgedLaunch, judge},
};
