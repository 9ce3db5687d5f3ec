//! The process's limit on the size of files.

use std::io;

/// Refuses a file of this size if it would pass the limit. The write itself would raise
/// `SIGXFSZ`, and so end a program that is not ours.
pub(crate) fn check(bytes: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: it fills the one record that it is given.
    let is_known = unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) } == 0;
    if is_known && bytes > limit.rlim_cur {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    Ok(())
}
