//! Case files: one kernel launch as data. `docs/cases.md` describes the format.
//!
//! [`Case::read`] reads one, [`Case::compile`] and [`Case::build`] make its kernel for a device,
//! and [`Case::load`] puts its buffers there, ready to [launch](Loaded::launch).
#![forbid(unsafe_code)]

mod compile;
mod contents;
mod element;
mod error;
mod expectation;
mod inner_pointers;
mod launch;
mod model;
#[cfg_attr(not(feature = "npy"), path = "npy_absent.rs")]
mod npy;
#[cfg(feature = "npy")]
mod npy_header;
mod precedence;
mod read;
#[cfg(feature = "npy")]
mod replace;
#[cfg(feature = "npy")]
mod save;
mod sequence;
mod spirv;
mod step;
#[cfg(all(test, feature = "npy"))]
mod tests;
mod time_limit;
mod unordered;
mod variables;
mod write;

pub use compile::{compile, compile_file, compile_for, settings_for};
pub use element::{Number, bytes_of, elements_of};
pub use error::{Error, FileLine, Result};
pub use expectation::{Difference, IndexSpread, Mismatch, Tolerance};
pub use launch::{Launched, Loaded};
pub use model::{Arg, Buffer, Case, Contents, Elements, Source, SpecConstant, Variable};
// For refkern's other crates, and no part of the API.
#[cfg(feature = "npy")]
#[doc(hidden)]
pub use npy::{SavedResults, write_npy};
#[doc(hidden)]
pub use refkern_frontend::spirv::demangle;
#[cfg(feature = "npy")]
#[doc(hidden)]
pub use replace::{check_replaceable, replace_file};
pub use spirv::compile_spirv;
pub use step::{Action, Order, Rows, Sizes, Step};
