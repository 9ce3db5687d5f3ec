//! Case files: one kernel launch as data. `docs/cases.md` describes the format.
//!
//! [`Case::read`] reads one, [`Case::compile`] and [`Case::build`] make its kernel for a device,
//! and [`Case::load`] puts its buffers there, ready to [launch](Loaded::launch).
#![forbid(unsafe_code)]

mod compile;
mod contents;
mod element;
mod error;
mod hazards;
mod launch;
mod model;
mod npy;
mod npy_header;
mod precedence;
mod read;
mod replace;
mod sequence;
mod step;
#[cfg(test)]
mod tests;
mod time_limit;
mod write;

pub use compile::{compile, compile_file, compile_for, settings_for};
pub use contents::Mismatch;
pub use element::{Number, bytes_of, elements_of};
pub use error::{Error, FileLine, Result};
pub use launch::{Launched, Loaded};
pub use model::{Arg, Buffer, Case, Contents, Elements, Source};
// For refkern's other crates, and no part of the API.
#[doc(hidden)]
pub use npy::{SavedResults, write_npy};
#[doc(hidden)]
pub use replace::{check_replaceable, replace_file};
pub use step::{Action, Order, Rows, Sizes, Step};
