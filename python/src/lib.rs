//! What the Python package calls, through `ctypes`: a request and an answer, both in JSON.
//!
//! It lies in the platform's shared library, so one wheel serves every version of Python.
#![deny(unsafe_op_in_unsafe_fn)]

mod arguments;
mod arrays;
mod request;
mod review;
mod run;
mod save;

use std::{
    ffi::{CStr, CString, c_char},
    panic::{AssertUnwindSafe, catch_unwind},
};

use refkern_runtime::Interrupt;
use serde_json::{Value, json};

use self::request::{Failure, Request};

/// Carries out a request, and gives an answer for [`refkern_free`].
///
/// # Safety
/// `request` must end with NUL, and `interrupt` be null or live. The arrays that the request names
/// must stay where they are until this returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn refkern_call(
    request: *const c_char,
    interrupt: *const Interrupt,
) -> *mut c_char {
    // SAFETY: the caller vouches for both.
    let (request, interrupt) = unsafe { (CStr::from_ptr(request), interrupt.as_ref()) };
    let answer = || -> Result<Value, Failure> {
        let _mode = refkern_runtime::backend::IeeeMode::enter();
        match serde_json::from_slice(request.to_bytes()).map_err(Failure::argument)? {
            // SAFETY: the caller vouches for the arrays.
            Request::Run(launch) => unsafe { run::run(&launch, interrupt) },
            // SAFETY: likewise.
            Request::Save(case) => unsafe { save::save(&case) },
            Request::Review(records) => review::review(&records),
            Request::PassOn { findings } => {
                refkern_icd::pass_on(findings);
                Ok(json!({}))
            }
            Request::Settle => {
                refkern_icd::catch_up();
                Ok(json!({}))
            }
        }
    };
    let answer = catch_unwind(AssertUnwindSafe(answer)).unwrap_or_else(|_| Err(Failure::bug()));
    let answer = answer.unwrap_or_else(|failure| json!({ "failure": failure }));
    // JSON has no NUL.
    CString::new(answer.to_string()).unwrap_or_default().into_raw()
}

/// Frees an answer.
///
/// # Safety
/// It must come from [`refkern_call`], and not be used again.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn refkern_free(answer: *mut c_char) {
    // SAFETY: the caller vouches for it.
    drop(unsafe { CString::from_raw(answer) });
}

/// Something by which to stop a call's launch.
#[unsafe(no_mangle)]
pub extern "C" fn refkern_interrupt_new() -> Box<Interrupt> {
    Box::default()
}

/// Stops the launch, from any thread.
#[unsafe(no_mangle)]
pub extern "C" fn refkern_interrupt_raise(interrupt: &Interrupt) {
    interrupt.raise();
}

/// Frees it, once its call has returned.
#[unsafe(no_mangle)]
pub extern "C" fn refkern_interrupt_free(_: Box<Interrupt>) {}
