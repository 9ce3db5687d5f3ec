//! What can go wrong on the host's side. A kernel's own faults are findings, not errors.

use std::{any::Any, fmt, io};

use serde::{Deserialize, Serialize};

const NO_THREAD: &str = "cannot start a thread";

/// A result with the runtime's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A refused call or a failed command.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The cause of an [`Error`], for programs to match on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// No device fits the request, or its driver is missing.
    NoDevice,
    /// The program has no such kernel.
    NoKernel,
    /// Arguments of the wrong count, size or kind, or memory of another device.
    Argument,
    /// Global and local sizes that do not fit each other or the kernel.
    Range,
    /// A row wider than its pitch.
    Pitch,
    /// A region that runs past the end of its memory.
    Overrun,
    /// A copy whose source and destination share a byte.
    Overlap,
    /// Access that the memory does not allow, such as the host's to a device allocation.
    Access,
    /// Past a stated limit.
    Limit,
    /// An allocation failed.
    OutOfMemory,
    /// The call could never return, because of what this thread holds.
    Deadlock,
    /// A command did not run, because one that it depends on failed.
    Dependency,
    /// A host task or a user event failed.
    Host,
    /// The device lacks a feature.
    Unsupported,
    /// The device's compiler refused the program; the message holds its log.
    Build,
    /// The device or its driver reported a failure.
    Device,
    /// The backend or its driver crashed.
    Crash,
    /// The driver did not answer in time.
    Hang,
    /// The driver says that the device lacks the resources, which OpenCL lets it say of any call.
    OutOfResources,
    /// refkern itself has a bug.
    Internal,
}

impl Error {
    /// An error whose message names the cause and the place.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error { kind, message: message.into() }
    }

    /// What a panic in `who` becomes.
    pub(crate) fn panicked(kind: ErrorKind, who: &str, payload: &(dyn Any + Send)) -> Error {
        let text = payload.downcast_ref::<String>().map(String::as_str);
        let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        Error::new(kind, format!("{who} panicked: {text}"))
    }

    pub(crate) fn backend_panicked(payload: &(dyn Any + Send)) -> Error {
        Error::panicked(ErrorKind::Crash, "the backend", payload)
    }

    pub(crate) fn no_thread(why: io::Error) -> Error {
        Error::new(ErrorKind::OutOfMemory, format!("{NO_THREAD}: {why}"))
    }

    /// Whether the memory that ran out was for a thread of refkern's own, and not for a buffer.
    #[doc(hidden)]
    pub fn is_for_want_of_a_thread(&self) -> bool {
        self.kind == ErrorKind::OutOfMemory && self.message.starts_with(NO_THREAD)
    }

    /// The cause.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The text that people read.
    pub fn message(&self) -> &str {
        &self.message
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

/// Returns an error of this kind, with a formatted message.
macro_rules! refuse {
    ($kind:ident, $($message:tt)*) => {
        return Err($crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)))
    };
}
pub(crate) use refuse;
