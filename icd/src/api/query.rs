//! Answering the `clGet…Info` functions.

use bytemuck::NoUninit;

use super::prelude::*;
use crate::core::error::Error;

/// Where an answer goes: how much room there is, the room, and where its size is wanted.
#[derive(Clone, Copy)]
pub struct Query {
    room: usize,
    value: *mut c_void,
    size: Out<usize>,
}

/// The bytes of an answer.
pub struct Answer(Vec<u8>);

impl Answer {
    pub fn of<T: NoUninit>(value: T) -> Answer {
        Answer::list(&[value])
    }

    pub fn list<T: NoUninit>(values: &[T]) -> Answer {
        Answer(bytemuck::cast_slice(values).to_vec())
    }

    pub fn uint(value: cl_uint) -> Answer {
        Answer::of(value)
    }

    pub fn ulong(value: cl_ulong) -> Answer {
        Answer::of(value)
    }

    pub fn size(value: usize) -> Answer {
        Answer::of(value)
    }

    pub fn truth(value: bool) -> Answer {
        Answer::uint(value.into())
    }

    pub fn pointer(value: *mut c_void) -> Answer {
        Answer::size(value.expose_provenance())
    }

    pub fn text(text: &str) -> Answer {
        Answer([&*refkern_ir::encode_source(text), &[0]].concat())
    }

    pub fn nothing() -> Answer {
        Answer(Vec::new())
    }

    /// A list of `cl_name_version`s.
    pub fn versions<'a>(items: impl IntoIterator<Item = (&'a str, cl_version)>) -> Answer {
        let item = |(name, version): (&str, cl_version)| {
            let mut bytes = [&version.to_ne_bytes(), name.as_bytes()].concat();
            bytes.resize(size_of::<cl_name_version>(), 0);
            bytes
        };
        Answer(items.into_iter().flat_map(item).collect())
    }
}

pub const fn version(major: u32, minor: u32) -> cl_version {
    (major << CL_VERSION_MINOR_BITS | minor) << CL_VERSION_PATCH_BITS
}

pub fn unknown(name: cl_uint) -> Error {
    error!(CL_INVALID_VALUE, "param_name {name:#x} is nothing that this object can be asked")
}

pub fn query(call: &'static str, to: Query, ask: impl FnOnce() -> Result<Answer>) -> cl_int {
    status(call, || to.give(ask()?))
}

impl Query {
    /// Until the call returns, `value` must be null or have `room` writable bytes, and `size` must
    /// be null or writable.
    pub unsafe fn new(room: usize, value: *mut c_void, size: *mut usize) -> Query {
        // SAFETY: the caller vouches for it.
        Query { room, value, size: unsafe { Out::new(size) } }
    }

    fn give(&self, Answer(bytes): Answer) -> Result {
        let (Query { room, value, size }, needed) = (*self, bytes.len());
        if !value.is_null() {
            ensure!(room >= needed, CL_INVALID_VALUE, "param_value_size is {room}, not {needed}");
            // SAFETY: its maker vouched for `room` bytes, which are enough.
            unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), value.cast(), needed) };
        }
        size.set(needed);
        Ok(())
    }
}
