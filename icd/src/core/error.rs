//! Error codes, each with the reason for it.

use std::{any::Any, fmt::Display};

use opencl_sys::cl_int;
use refkern_runtime::ErrorKind;

pub type Result<T = (), E = Error> = std::result::Result<T, E>;

#[derive(Clone, Debug)]
pub struct Error {
    pub code: cl_int,
    pub name: &'static str,
    pub reason: String,
    pub blame: Blame,
}

/// Whose doing an error is, which decides how it is told.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Blame {
    Program,
    /// A kernel's fault, which has been reported as a finding.
    Kernel,
    /// The program only asked whether the device knows something.
    Nobody,
    Platform,
}

impl Error {
    /// What a panic becomes.
    pub fn bug(what: impl Display) -> Error {
        Error { blame: Blame::Platform, ..error!(CL_OUT_OF_RESOURCES, "refkern has a bug: {what}") }
    }

    /// How a context's callback hears of it.
    pub fn of_call(&self, call: &str) -> String {
        format!("refkern: {call}: {}: {}", self.name, self.reason)
    }

    pub fn panicked(payload: &(dyn Any + Send)) -> Error {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        Error::bug(text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("a panic"))
    }
}

/// The error with this code, and a formatted reason.
macro_rules! error {
    ($code:ident, $($reason:tt)*) => {
        $crate::core::error::Error {
            code: opencl_sys::$code,
            name: stringify!($code),
            reason: format!($($reason)*),
            blame: $crate::core::error::Blame::Program,
        }
    };
}

/// Returns an [`error!`].
macro_rules! refuse {
    ($($error:tt)*) => { return Err($crate::core::error::error!($($error)*)) };
}

/// Returns an [`error!`] unless the rule holds.
macro_rules! ensure {
    ($rule:expr, $($error:tt)*) => {
        if !$rule {
            $crate::core::error::refuse!($($error)*)
        }
    };
}

pub(crate) use {ensure, error, refuse};

impl From<refkern_runtime::Error> for Error {
    fn from(cause: refkern_runtime::Error) -> Error {
        match cause.kind() {
            _ if cause.is_for_want_of_a_thread() => {
                Error { blame: Blame::Platform, ..error!(CL_OUT_OF_HOST_MEMORY, "{cause}") }
            }
            ErrorKind::OutOfMemory => error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{cause}"),
            ErrorKind::Overlap => error!(CL_MEM_COPY_OVERLAP, "{cause}"),
            ErrorKind::Overrun | ErrorKind::Pitch => error!(CL_INVALID_VALUE, "{cause}"),
            ErrorKind::Crash | ErrorKind::Internal => Error::bug(cause),
            _ => error!(CL_OUT_OF_RESOURCES, "{cause}"),
        }
    }
}
