//! refkern's oracle, which [judges](judge()) a device's results against all that a conforming device
//! may give; the reference [`Interpreter`]; and the plain [comparison](compare()) of results.
#![forbid(unsafe_code)]

mod compare;
mod embedded;
mod interpreter;
mod latitude;
mod padding;
mod sets;
mod verdict;

pub use compare::{Comparison, Difference, compare};
pub use embedded::embedded_accuracy;
pub use interpreter::Interpreter;
pub use latitude::Latitude;
pub use verdict::{
    BufferVerdict, Counts, Doubt, Element, JudgeOptions, Mark, Permitted, Trial, TrialArg,
    TrialBuffer, Verdict, judge,
};

/// The number that up to eight bytes hold.
#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}
