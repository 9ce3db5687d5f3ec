//! refkern as an OpenCL platform: an installable client driver with one device.
//!
//! `api` is the C edge, which checks arguments; `core` does the work. What is public here is how
//! other programs configure the platform and read its reports. `docs/platform.md` has the rest.
#![deny(unsafe_op_in_unsafe_fn)]

mod api;
#[doc(hidden)]
pub mod channel;
mod core;
mod file_limit;
#[doc(hidden)]
pub mod judging;
pub mod record;
mod rendezvous;
pub mod settings;

#[doc(hidden)]
pub use self::core::{order::background::catch_up, reporter::pass_on};
#[doc(hidden)]
pub use api::{clGetExtensionFunctionAddress, clIcdGetPlatformIDsKHR};
