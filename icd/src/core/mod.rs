//! OpenCL's objects, over the runtime.
//!
//! A command runs on the thread that makes it ready: as a rule the one that enqueues it. So a
//! launch costs no thread switch, unless it is long enough to run in the background.

pub mod call_site;
pub mod callbacks;
pub mod context;
pub mod device;
pub mod error;
pub mod error_callback;
pub mod handle;
pub mod kernel;
pub mod launch;
pub mod memory;
pub mod order;
pub mod platform;
pub mod program;
pub mod reporter;
pub mod sampler;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex whose contents no panic can leave half changed.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
