//! The format, without a device. NumPy wrote the files in `arrays/`.

mod contents;
mod errors;
mod round_trip;
mod unordered;

use crate::{Case, Result};

/// The case whose lines 1 and 2 are a source and a global size, and whose other lines are `rest`.
fn parse(rest: &str) -> Result<Case> {
    Case::parse("src/tests/arrays/case.toml", &format!("source = ''\nglobal = [4]\n{rest}"))
}
