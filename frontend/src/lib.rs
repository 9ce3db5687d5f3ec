//! OpenCL C and IR text to refkern's IR.
#![forbid(unsafe_code)]

mod diagnostics;
mod opencl;
mod text;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use opencl::{
    Compiled, KernelInfo, Object, ParamInfo, Settings, check_options, compile, compile_object,
    compile_with, link, link_library, preprocess,
};
pub use text::parse_ir;
