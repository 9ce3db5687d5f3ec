//! OpenCL C, SPIR-V and IR text to refkern's IR.
#![forbid(unsafe_code)]

mod diagnostics;
mod lowering;
mod opencl;
pub mod spirv;
mod text;

pub use diagnostics::{Diagnostic, Diagnostics, Severity};
pub use opencl::{
    Answer, Answers, Choice, Compiled, KernelInfo, Object, ParamInfo, Question, Settings,
    check_options, compile, compile_object, compile_with, link, link_library, option_flags,
    preprocess, questions, split_options,
};
pub use text::parse_ir;
