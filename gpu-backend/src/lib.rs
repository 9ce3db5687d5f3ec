//! refkern's IR as OpenCL C or SPIR-V, run on any OpenCL device.
//!
//! [`emit`] writes a module as OpenCL C, and [`emit_spirv`] as SPIR-V. [`OpenClBackend`] runs either,
//! or a program's original source, through a driver in this process or in a worker that calls [`serve`]. The OpenCL library
//! is looked for at run time; where there is none, there are no [`devices`].
//!
//! All but the emitters needs the `driver` feature, which is on by default.

#[cfg(feature = "driver")]
mod backend;
#[cfg(feature = "driver")]
mod driver;
mod emit;
#[cfg(feature = "driver")]
mod protocol;
mod spirv;
#[cfg(all(test, feature = "driver"))]
#[path = "../stand-in/check.rs"]
mod stand_in_check;
mod transfer_call;
#[cfg(feature = "driver")]
mod worker;

pub use self::spirv::{SpirvError, SpirvOptions, emit_spirv};
#[cfg(feature = "driver")]
pub use backend::{OpenClBackend, OpenClOptions, devices};
pub use emit::{EmitError, EmitOptions, emit, emit_source, emitted_name};
pub use refkern_runtime::backend::KernelCode;
pub use transfer_call::{Corner, TransferCall, Way, WrongBytes};
#[cfg(feature = "driver")]
pub use worker::{WORKER_OUT_OF_MEMORY, WORKER_PANICKED, WorkerCommand, serve};
