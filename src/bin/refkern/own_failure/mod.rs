//! How the command ends when its own code fails, so that no such end looks like a result.

mod allocator;

use std::{
    io, panic,
    sync::atomic::{AtomicBool, Ordering::SeqCst},
};

use signal_hook::{consts::SIGXFSZ, low_level::exit};

/// How a process reports its own failures.
#[derive(Clone, Copy)]
pub struct Endings {
    /// The exit status after a panic.
    pub bug: u8,
    /// The exit status when the system refuses memory or a thread.
    pub out_of_memory: u8,
    /// Whether a panic may be caught, and the work go on. Otherwise it ends the process at once,
    /// before anything can take it for a device's crash.
    pub survives_panics: bool,
}

static HAS_PANICKED: AtomicBool = AtomicBool::new(false);

/// Runs `work`, and gives its exit status unless refkern failed meanwhile, on any thread.
pub fn guard(endings: Endings, work: impl FnOnce() -> u8 + panic::UnwindSafe) -> u8 {
    let describe = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if let Some(text) = panic.payload_as_str().filter(|text| tells_of_exhaustion(text)) {
            allocator::say(&["error: out of memory or threads: ", text, "\n"]);
            exit(endings.out_of_memory.into());
        }
        HAS_PANICKED.store(true, SeqCst);
        describe(panic);
        allocator::say(&[
            "error: this is a bug in refkern, and no fault of a kernel or a driver\n",
        ]);
        if !endings.survives_panics {
            exit(endings.bug.into());
        }
    }));
    allocator::exit_when_exhausted(endings.out_of_memory);
    // A write past `ulimit -f` then fails like any other. Unlike ignoring it, a handler is not
    // handed down to children.
    let _ = signal_hook::flag::register(SIGXFSZ, std::sync::Arc::default());
    match panic::catch_unwind(work) {
        Ok(status) if !HAS_PANICKED.load(SeqCst) => status,
        _ => endings.bug,
    }
}

/// Libraries panic where they cannot map a stack or start a thread, and quote the system's error.
fn tells_of_exhaustion(text: &str) -> bool {
    [libc::ENOMEM, libc::EAGAIN].into_iter().any(|code| {
        let error = io::Error::from_raw_os_error(code);
        text.contains(&error.to_string()) || text.contains(&format!("{error:?}"))
    })
}
