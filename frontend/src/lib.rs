//! OpenCL C and IR text to refkern's IR.
#![forbid(unsafe_code)]

mod diagnostics;
mod opencl;
mod text;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use opencl::{Compiled, Settings, compile, compile_with};
pub use text::parse_ir;
