//! refkern's CPU device: kernels compiled by Cranelift to run *gangs* of work-items in lock step
//! on SIMD lanes, with work-groups spread over threads.
//!
//! | module | job |
//! | --- | --- |
//! | `variant` | how a launch's work-items are dealt to gangs |
//! | `lower` | the IR, inlined and scalarised, as the lane IR of `lanes` |
//! | `passes` | SSA form, folding, and from one work-item's code to a gang's |
//! | `codegen` | masks, barriers and vectors in Cranelift's IR; machine code |
//! | `exec` | threads, and the slow exact paths that generated code falls back on |

mod abi;
mod backend;
mod codegen;
mod exec;
mod lanes;
mod lower;
mod passes;
mod pipeline;
mod variant;
mod width;

pub use backend::{CpuBackend, CpuOptions};
#[doc(hidden)]
pub use exec::OUTPUT_BYTES;
