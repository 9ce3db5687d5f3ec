//! refkern's reference [`Interpreter`], and the [comparison](compare()) of results.
#![forbid(unsafe_code)]

mod compare;
mod interpreter;

pub use compare::{Comparison, Difference, compare};
pub use interpreter::Interpreter;

/// The number that up to eight bytes hold.
fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}
