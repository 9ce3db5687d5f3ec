//! refkern's CPU device: kernels compiled by Cranelift to run *gangs* of work-items in lock step
//! on SIMD lanes, with work-groups spread over threads.
//!
//! | module | job |
//! | --- | --- |
//! | `backend`, `recipe`, `pipeline` | the cache of a kernel's variants, and the steps that compile one |
//! | `variant` | how a launch's work-items are dealt to gangs |
//! | `lower` | the IR, inlined and scalarised, as the lane IR of `lanes` |
//! | `passes` | SSA form, folding, and from one work-item's code to a gang's |
//! | `codegen` | masks, barriers and vectors in Cranelift's IR; machine code |
//! | `exec` | threads, and the slow exact paths that generated code falls back on |
//! | `inspect` | listings of the lane IR and of the machine code |

mod abi;
mod backend;
mod bindings;
mod codegen;
mod compiled;
mod exec;
mod images;
mod inspect;
mod lanes;
mod lower;
mod options;
mod passes;
mod pipeline;
mod recipe;
mod variant;
mod width;

pub use backend::CpuBackend;
#[doc(hidden)]
pub use exec::OUTPUT_BYTES;
pub use inspect::{Inspector, Listing};
pub use options::CpuOptions;
pub use passes::Pass;
