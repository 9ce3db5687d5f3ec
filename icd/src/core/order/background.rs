//! Letting a long launch go on after the call that enqueued it has returned.
//!
//! The host's next command or free waits for it first, though that does not count as the host's
//! waiting. So commands run in the same order as if it had ended inside its call, and each meets the
//! host's memory inside its own call. The checks of the host's mistakes rely on both.

use std::sync::{Arc, Condvar, Mutex, Once, OnceLock, PoisonError};

use super::request::on_new_thread;
use crate::core::lock;

/// How many launches have let their callers go, and have not ended.
static UNDER_WAY: Mutex<usize> = Mutex::new(0);
static ENDED: Condvar = Condvar::new();

/// The call that has enqueued a command, while it waits for the command's thread.
#[derive(Clone, Default)]
pub struct Caller(Arc<OnceLock<Answer>>);

#[derive(Clone, Copy, PartialEq)]
enum Answer {
    Ended,
    /// Something holds it back.
    Waiting,
    Running,
}

impl Caller {
    /// Has `start` called on a new thread. It gives whether the command has ended, and so does this.
    pub(super) fn start(self, start: impl FnOnce() -> bool + Send + 'static) -> bool {
        let answer = Arc::clone(&self.0);
        on_new_thread(Box::new(move || {
            if answer.set(if start() { Answer::Ended } else { Answer::Waiting }).is_err() {
                *lock(&UNDER_WAY) -= 1;
                ENDED.notify_all();
            }
        }));
        *self.0.wait() == Answer::Ended
    }

    /// Lets the call return.
    pub fn let_go(&self) {
        static HOOKS: Once = Once::new();
        // An exit would lose the launch's findings, and a forked child would lack its thread.
        // SAFETY: the function takes nothing, and may be called at any time.
        HOOKS.call_once(|| unsafe {
            libc::atexit(catch_up);
            libc::pthread_atfork(Some(catch_up), None, None);
        });
        let mut under_way = lock(&UNDER_WAY);
        *under_way += usize::from(self.0.set(Answer::Running).is_ok());
    }

    pub(super) fn has_gone(&self) -> bool {
        self.0.get().is_some()
    }
}

/// Waits for the launches that have let their callers go.
pub extern "C" fn catch_up() {
    let idle = ENDED.wait_while(lock(&UNDER_WAY), |under_way| *under_way > 0);
    drop(idle.unwrap_or_else(PoisonError::into_inner));
}
