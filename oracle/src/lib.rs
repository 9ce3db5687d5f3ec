//! refkern's reference [`Interpreter`], and the [comparison](compare()) of results.
#![forbid(unsafe_code)]

mod compare;
mod interpreter;
mod latitude;
mod verdict;

pub use compare::{Comparison, Difference, compare};
pub use interpreter::Interpreter;
pub use latitude::Latitude;
pub use verdict::{
    BufferVerdict, Counts, Doubt, Element, JudgeOptions, Mark, Permitted, Trial, TrialArg,
    TrialBuffer, Verdict, judge,
};

/// The number that up to eight bytes hold.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
