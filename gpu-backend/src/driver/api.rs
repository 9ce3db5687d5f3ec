//! Status codes, queries and ownership over `ocl`'s raw bindings.
//!
//! `ocl`'s own wrappers panic on a vendor's status code, and on a release that fails after a fault.

use std::{ffi::c_void, ptr};

use num_traits::FromPrimitive;
use ocl::{
    core::Status,
    ffi::{self, cl_int},
};
use refkern_runtime::{Error, ErrorKind, Result};

/// Turns the status of `function` into a result.
pub(super) fn check(function: &str, status: cl_int) -> Result<()> {
    let kind = match status {
        ffi::CL_SUCCESS => return Ok(()),
        ffi::CL_MEM_OBJECT_ALLOCATION_FAILURE | ffi::CL_OUT_OF_HOST_MEMORY => {
            ErrorKind::OutOfMemory
        }
        ffi::CL_OUT_OF_RESOURCES => ErrorKind::OutOfResources,
        ffi::CL_COMPILER_NOT_AVAILABLE => ErrorKind::Unsupported,
        ffi::CL_BUILD_PROGRAM_FAILURE | ffi::CL_INVALID_BUILD_OPTIONS => ErrorKind::Build,
        _ => ErrorKind::Device,
    };
    let name = Status::from_i32(status).map_or("a vendor's code".into(), |s| format!("{s:?}"));
    Err(Error::new(kind, format!("{function} failed with {name} ({status})")))
}

/// Calls a function that returns a status.
macro_rules! call {
    ($function:ident($($arg:expr),* $(,)?)) => {
        $crate::driver::api::check(stringify!($function), ocl::ffi::$function($($arg),*))
    };
}

/// Calls a function that makes an object, which `$release` frees.
macro_rules! create {
    ($function:ident($($arg:expr),* $(,)?), $release:ident) => {{
        let mut status = 0;
        let raw = ocl::ffi::$function($($arg,)* &mut status);
        $crate::driver::api::check(stringify!($function), status)
            .map(|()| $crate::driver::api::Owned::new(raw, ocl::ffi::$release))
    }};
}

/// The bytes that a `clGet...Info` function gives.
macro_rules! query {
    ($function:ident($($arg:expr),*)) => {
        $crate::driver::api::Answer::ask(stringify!($function), |room, bytes, size| {
            ocl::ffi::$function($($arg,)* room, bytes, size)
        })
    };
}

pub(super) use {call, create, query};

type Release = unsafe extern "system" fn(*mut c_void) -> cl_int;

/// An OpenCL object that is released when dropped.
pub(super) struct Owned {
    raw: *mut c_void,
    release: Release,
}

// SAFETY: OpenCL's objects belong to no thread.
unsafe impl Send for Owned {}
// SAFETY: a shared one gives out only its handle.
unsafe impl Sync for Owned {}

impl Owned {
    /// # Safety
    /// `raw` must be a reference that is ours to give to `release`.
    pub unsafe fn new(raw: *mut c_void, release: Release) -> Owned {
        Owned { raw, release }
    }

    pub fn raw(&self) -> *mut c_void {
        self.raw
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: as `new` requires. Nothing can be done about a failure.
        unsafe { (self.release)(self.raw) };
    }
}

/// The result of a query.
pub(super) struct Answer(Vec<u8>);

impl Answer {
    pub fn ask(
        function: &str,
        query: impl Fn(usize, *mut c_void, *mut usize) -> cl_int,
    ) -> Result<Answer> {
        let mut size = 0;
        check(function, query(0, ptr::null_mut(), &mut size))?;
        let mut bytes = vec![0; size];
        if size > 0 {
            check(function, query(size, bytes.as_mut_ptr().cast(), ptr::null_mut()))?;
        }
        Ok(Answer(bytes))
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.0).trim_end_matches('\0').trim().to_owned()
    }

    /// An integer of any width.
    pub fn number(&self) -> u64 {
        little_endian(&self.0)
    }

    /// A list of `size_t`.
    pub fn sizes(&self) -> Vec<u64> {
        self.0.chunks(size_of::<usize>()).map(little_endian).collect()
    }

    /// A list of `cl_name_version`: a version of four bytes, and then a name of 64.
    pub fn named_versions(&self) -> Vec<(String, u32)> {
        let entry = |bytes: &[u8]| {
            let name = bytes[4..].split(|&byte| byte == 0).next().unwrap_or_default();
            (String::from_utf8_lossy(name).into_owned(), little_endian(&bytes[..4]) as u32)
        };
        self.0.chunks_exact(68).map(entry).collect()
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte))
}
