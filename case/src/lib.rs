//! Case files: one kernel launch as data. `docs/cases.md` describes the format.
#![forbid(unsafe_code)]

mod contents;
mod element;
mod error;
mod model;
mod npy;
mod read;
#[cfg(test)]
mod tests;
mod write;

pub use contents::Mismatch;
pub use element::Number;
pub use error::{Error, Place, Result};
pub use model::{Arg, Buffer, Case, Contents, Elements, Source};
pub use npy::SavedResults;
