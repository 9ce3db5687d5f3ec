//! OpenCL C and IR text to refkern's IR.
#![forbid(unsafe_code)]

mod diagnostics;
mod text;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
use refkern_ir::{Sources, Span, Verified};
pub use text::parse_ir;

/// Compiles OpenCL C 1.2. `name` is the source's path, which messages show and relative includes
/// start from; `options` are those of `clBuildProgram`.
pub fn compile(name: &str, source: &str, options: &str) -> Result<Verified, Diagnostics> {
    let _ = (name, source, options);
    Err(Diagnostics::error(&Sources::default(), Span::NONE, "OpenCL C is not supported yet"))
}
