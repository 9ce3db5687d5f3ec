//! The emitter's options and errors.

use refkern_ir::FunctionId;
use refkern_runtime::{DeviceInfo, DeviceKind};

/// How [`emit`](super::emit) writes a module.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct EmitOptions {
    /// Forbids the compiler to fuse `a * b + c`. On by default.
    pub pinned: bool,
    /// Writes only this kernel and what it needs, not every kernel.
    pub kernel: Option<FunctionId>,
    /// The device to write for. What it has beyond OpenCL C 1.2 is written by name. Without a
    /// device, all is written in OpenCL C 1.2.
    pub device: Option<DeviceInfo>,
    /// The size of a sub-group, for kernels that require none. By default it is the device's.
    pub sub_group_size: Option<u32>,
}

impl Default for EmitOptions {
    fn default() -> Self {
        EmitOptions { pinned: true, kernel: None, device: None, sub_group_size: None }
    }
}

impl EmitOptions {
    /// For text that refkern's own engines will read. They have everything by name, so each kernel
    /// keeps its parameters.
    pub fn for_refkern() -> EmitOptions {
        let device = Some(DeviceInfo::new("refkern", DeviceKind::Cpu));
        EmitOptions { device, ..EmitOptions::default() }
    }
}

/// Why a module has no OpenCL C form.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EmitError {
    /// The function asked for is not one of the module's kernels.
    #[error("{0} is not a kernel of this module")]
    NotAKernel(FunctionId),
    /// No sub-group has the size that was asked for.
    #[error("the sub-group size {0} is not a power of two from 1 to 64")]
    SubGroupSize(u32),
    /// The module uses something that the device lacks, and that OpenCL C 1.2 cannot express.
    #[error("OpenCL C 1.2 cannot express {0}")]
    Inexpressible(String),
}
