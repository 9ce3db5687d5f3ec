//! Correctly rounded OpenCL built-ins, for `f16`, `f32` and `f64`.
//!
//! Values travel as bits, as [`Scalar`](refkern_ir::Scalar) defines them. Results are the same on
//! every host, provided that the calling thread rounds to nearest and keeps subnormals. A NaN that
//! is computed, rather than copied, is always the positive quiet one.
//!
//! ```
//! use refkern_ir::{Op, Scalar};
//!
//! let half = u64::from(0.5f32.to_bits());
//! assert_eq!(refkern_math::evaluate(Op::Cospi, Scalar::F32, &[half]), Some(0)); // +0, not -0
//! ```
#![deny(unsafe_code)]

mod convert;
mod format;
#[allow(unsafe_code, reason = "compiled kernels call these with raw pointers")]
mod lanes;
mod measure;
mod scalar;
mod texel;
mod wide;

pub use convert::convert;
// Only the JIT calls these.
#[doc(hidden)]
pub use lanes::{LaneFn, lane_fn, lane_fns};
pub use measure::{is_exact_case, ulp_error};
pub use scalar::evaluate;
pub use texel::{from_srgb, read_channel, to_srgb, write_channel, write_texel};
