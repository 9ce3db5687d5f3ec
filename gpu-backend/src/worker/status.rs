//! How a worker says that it ended through no fault of its driver's.

use std::process::ExitStatus;

use refkern_runtime::{Error, ErrorKind};

/// The exit status of a worker whose own code has panicked.
pub const WORKER_PANICKED: u8 = 70;
/// The exit status of a worker that the system has refused memory or a thread.
pub const WORKER_OUT_OF_MEMORY: u8 = 71;

/// The error for a worker that ended in one of those ways.
pub(super) fn own_failure(status: ExitStatus, log: &str) -> Option<Error> {
    let (kind, what) = match u8::try_from(status.code()?).ok()? {
        WORKER_PANICKED => (ErrorKind::Internal, "has a bug"),
        WORKER_OUT_OF_MEMORY => (ErrorKind::OutOfMemory, "ran out of memory"),
        _ => return None,
    };
    Some(Error::new(kind, format!("refkern's worker process {what}. Its log ends:\n{log}")))
}
