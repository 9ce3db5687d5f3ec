//! Turns the abort that follows a failed allocation into an exit.
//!
//! The allocator cannot exit by itself, since most callers that ask for much can take a refusal.
//! So it only notes the refusal, for the handler of the abort.
#![allow(unsafe_code)]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    io,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
};

use signal_hook::{consts::SIGABRT, low_level};

static WAS_REFUSED: AtomicBool = AtomicBool::new(false);

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn noted(block: *mut u8) -> *mut u8 {
    if block.is_null() {
        WAS_REFUSED.store(true, Relaxed);
    }
    block
}

// SAFETY: every call goes to the system's allocator unchanged, and so does its result.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        noted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        noted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        noted(unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(block, layout) }
    }
}

pub fn exit_when_exhausted(status: u8) {
    let on_abort = move || {
        // The C library aborts too, where it cannot allocate for a new thread.
        let by_errno = io::Error::last_os_error().raw_os_error() == Some(libc::ENOMEM);
        if by_errno || WAS_REFUSED.load(Relaxed) {
            say(&["error: out of memory\n"]);
            low_level::exit(status.into());
        }
        let _ = low_level::emulate_default_handler(SIGABRT);
    };
    // SAFETY: the handler neither allocates nor locks.
    let _ = unsafe { low_level::register(SIGABRT, on_abort) };
}

/// Writes to standard error with no lock and no allocation.
pub fn say(parts: &[&str]) {
    for part in parts {
        // SAFETY: the pointer and the length are a string's.
        unsafe { libc::write(libc::STDERR_FILENO, part.as_ptr().cast(), part.len()) };
    }
}
