//! refkern's IR as OpenCL C, run on any OpenCL device.
//!
//! [`emit`] writes a module as OpenCL C 1.2. [`OpenClBackend`] runs that, or a program's original
//! source, through a driver in this process or in a worker that calls [`serve`]. The OpenCL library
//! is looked for at run time; where there is none, there are no [`devices`].

mod backend;
mod driver;
mod emit;
mod protocol;
mod worker;

pub use backend::{OpenClBackend, OpenClOptions, devices};
pub use emit::{EmitError, EmitOptions, emit, emitted_name};
pub use refkern_runtime::backend::KernelCode;
pub use worker::{WORKER_OUT_OF_MEMORY, WORKER_PANICKED, WorkerCommand, serve};
