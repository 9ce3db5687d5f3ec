//! Says what an OpenCL C kernel must compute, at native speed, on any CPU.
//!
//! ```
//! use refkern::{MemoryKind, args};
//!
//! let source = "kernel void twice(global int *p) { p[get_global_id(0)] *= 2; }";
//! let device = refkern::open_device("cpu")?;
//! let kernel = device.kernel(&refkern::compile("twice.cl", source, "")?, "twice")?;
//! let numbers = device.alloc_from(MemoryKind::Shared, &[1, 2, 3])?;
//!
//! let report = device.queue().launch(&kernel, 3, args![&numbers])?.wait()?;
//! assert!(report.findings.is_empty());
//! assert_eq!(*numbers.read()?, [2, 4, 6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The runtime's items are at the top of this crate, and each other part is a module of it.
#![forbid(unsafe_code)]

use std::sync::Arc;

pub use refkern_case::{self as case, compile, compile_file, compile_for};
pub use refkern_cpu_backend as cpu;
pub use refkern_frontend as frontend;
pub use refkern_fuzz as fuzz;
pub use refkern_gpu_backend as opencl;
pub use refkern_interpreter as interpreter;
pub use refkern_ir as ir;
pub use refkern_oracle::{self as oracle, audit, diff};
pub use refkern_runtime::*;

/// Correctly rounded built-ins and conversions, on the bits of a [`Scalar`](ir::Scalar).
pub mod math {
    pub use refkern_math::{convert, evaluate, ulp_error};
}

/// The names of refkern's own devices: the JIT and the interpreter.
pub const ENGINES: [&str; 2] = ["cpu", "interpreter"];

/// How [`open_device_with`] sets up each sort of device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// For the JIT.
    pub cpu: cpu::CpuOptions,
    /// For an OpenCL device.
    pub opencl: opencl::OpenClOptions,
    /// Another device, or its [`profile`], whose limits and extensions to keep to as well. Use
    /// [`compile_for`] so that the source sees the same extensions.
    pub like: Option<DeviceInfo>,
}

/// Opens `cpu` (the JIT), `interpreter`, `gpu` (the first GPU), `opencl` (the first OpenCL device
/// of any kind), or the first OpenCL device with `name` in its own or its platform's name.
pub fn open_device(name: &str) -> Result<Device> {
    open_device_with(name, &DeviceOptions::default())
}

/// As [`open_device`], with options.
pub fn open_device_with(name: &str, options: &DeviceOptions) -> Result<Device> {
    let backend = open_backend(name, options)?;
    Ok(match &options.like {
        Some(model) => Device::like(backend, model),
        None => Device::from_arc(backend),
    })
}

fn open_backend(name: &str, options: &DeviceOptions) -> Result<Arc<dyn backend::Backend>> {
    // Otherwise `CPU` would select a driver with that word in its name.
    Ok(match name.to_ascii_lowercase().as_str() {
        "cpu" => Arc::new(cpu::CpuBackend::new(options.cpu)?),
        "interpreter" => Arc::new(interpreter::Interpreter::new()),
        _ => Arc::new(opencl::OpenClBackend::open(name, &options.opencl)?),
    })
}

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/oracle.md")]
struct OracleGuide;
