//! The C edge. Each entry point checks its arguments, giving the specification's code and the
//! rule for it, and leaves the work to `core`.
//!
//! # Safety
//! All the `unsafe fn`s here have one contract, that of OpenCL's API: a pointer that is not null
//! is valid for as many elements as the call says, and a callback may be called from any thread.
//! Handles are outside it, since they are looked up.
//!
//! An entry point turns each pointer into something safe to use: an `Out`, a `Query`, `Events`, a
//! slice or a string. Its `unsafe` block names the part of the contract that this relies on.
#![allow(clippy::missing_safety_doc, clippy::too_many_arguments)]

mod absent;
mod buffer;
mod build;
mod context;
mod device;
mod dispatch;
mod edge;
mod enqueue;
mod event;
mod il;
mod image;
mod judged;
mod kernel;
mod language;
mod launch;
mod map;
mod partition;
mod platform;
mod program;
mod query;
mod queue;
mod rect;
mod sampler;
mod sub_groups;
mod svm;
mod transfer;
mod usm;
mod variable;

pub use dispatch::{DISPATCH, clGetExtensionFunctionAddress};
pub use platform::clIcdGetPlatformIDsKHR;

/// What nearly every file here uses.
mod prelude {
    pub use std::{
        ffi::{c_char, c_void},
        ptr,
        sync::Arc,
    };

    pub use opencl_sys::*;

    pub use super::{
        edge::{Out, UserData, create, element, list, optional_list, properties, status, text},
        enqueue::{Enqueue, Events, enqueue},
        query::{Answer, Query, query, unknown},
    };
    pub(crate) use crate::core::error::{ensure, error, refuse};
    pub use crate::core::{
        context::Context,
        device::Device,
        error::Result,
        handle::Object,
        lock,
        order::{Event, Queue},
        platform::Platform,
    };
}
