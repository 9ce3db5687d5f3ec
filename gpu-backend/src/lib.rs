//! refkern's IR as OpenCL C, run on any OpenCL device.

mod emit;

pub use emit::{EmitError, EmitOptions, emit, emitted_name};
