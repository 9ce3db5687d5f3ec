//! refkern as an OpenCL platform.

pub mod record;
pub mod settings;
