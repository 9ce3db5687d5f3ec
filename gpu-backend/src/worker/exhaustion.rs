//! Tells a driver's crash from its running out of memory under `ulimit -v` or `ulimit -d`.
//!
//! A driver whose allocation fails often aborts, or follows the null pointer, and its log does not
//! say why. So at a fatal signal the worker looks at how much room it has left. With almost none,
//! the crash proves nothing against the driver, and the worker ends as out of memory.

use std::{io, mem, ptr};

use libc::c_int;

use super::status::WORKER_OUT_OF_MEMORY;

/// A worker that cannot map this much is out of memory. glibc asks for as much to make a heap.
const ROOM_BYTES: usize = 128 << 20;

/// Starts to watch for fatal signals if this process's memory has a limit, and says whether it has.
pub(super) fn watch() -> bool {
    let is_limited = [libc::RLIMIT_AS, libc::RLIMIT_DATA].into_iter().any(|resource| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: it writes only `limit`.
        unsafe { libc::getrlimit(resource, &mut limit) };
        limit.rlim_cur != libc::RLIM_INFINITY
    });
    if is_limited {
        handle(libc::SIGABRT);
        handle(libc::SIGSEGV);
    }
    is_limited
}

/// Takes `SIGABRT` back from the driver, and so must be called often.
///
/// LLVM puts in handlers of its own in the middle of a build. They pass a `SIGSEGV` on to the
/// earlier handler, but not an abort.
pub(super) fn renew_watch() {
    handle(libc::SIGABRT);
}

fn handle(signal: c_int) {
    // SAFETY: zeros are a valid action, and the handler makes only system calls.
    unsafe {
        let mut action: libc::sigaction = mem::zeroed();
        action.sa_sigaction = at_fatal_signal as extern "C" fn(c_int) as usize;
        action.sa_flags = libc::SA_ONSTACK | libc::SA_RESETHAND;
        libc::sigaction(signal, &action, ptr::null_mut());
    }
}

extern "C" fn at_fatal_signal(signal: c_int) {
    // One large request can fail while there is still room for small ones.
    let was_refused = io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
    let access = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the new mapping is never touched, and the other calls only end the process.
    unsafe {
        let room = libc::mmap(ptr::null_mut(), ROOM_BYTES, access, flags, -1, 0);
        if was_refused || room == libc::MAP_FAILED {
            libc::_exit(WORKER_OUT_OF_MEMORY.into());
        }
        libc::munmap(room, ROOM_BYTES);
        libc::raise(signal);
    }
}

#[cfg(test)]
mod tests {
    use std::{
        env, hint,
        os::unix::process::ExitStatusExt,
        process::{self, Command, ExitStatus},
        thread,
    };

    use super::*;

    /// Runs the calling test again, in a process with 1 GB that does `work` and then aborts.
    fn abort_after(work: fn()) -> ExitStatus {
        const INSIDE: &str = "INSIDE_EXHAUSTION_TEST";
        if env::var_os(INSIDE).is_some() {
            assert!(watch());
            work();
            process::abort();
        }
        let mut shell = Command::new("sh");
        shell.args(["-c", "ulimit -c 0; ulimit -v 1000000; exec \"$@\"", "sh"]);
        shell.arg(env::current_exe().unwrap()).args(["--exact", thread::current().name().unwrap()]);
        shell.env(INSIDE, "1").output().unwrap().status
    }

    /// Takes address space for good, if there is that much.
    fn take(bytes: usize) -> bool {
        let mut taken = Vec::<u8>::new();
        let is_taken = taken.try_reserve_exact(bytes).is_ok();
        mem::forget(hint::black_box(taken));
        is_taken
    }

    #[test]
    fn an_abort_with_no_room_left_is_out_of_memory() {
        let status = abort_after(|| {
            while take(16 << 20) {}
            // This replaces the error number of the refusal.
            assert!(std::fs::metadata("").is_err());
        });
        assert_eq!(status.code(), Some(WORKER_OUT_OF_MEMORY.into()));
    }

    #[test]
    fn an_abort_after_a_refused_request_is_out_of_memory() {
        let status = abort_after(|| assert!(!take(2 << 30)));
        assert_eq!(status.code(), Some(WORKER_OUT_OF_MEMORY.into()));
    }

    #[test]
    fn an_abort_with_room_left_is_a_crash() {
        assert_eq!(abort_after(|| {}).signal(), Some(libc::SIGABRT));
    }
}
