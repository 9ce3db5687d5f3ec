//! The threads that run commands while nobody waits for them.

use std::{
    sync::{Condvar, PoisonError},
    thread,
    time::Duration,
};

use super::{
    running::{perform_job, run},
    table::table,
};
use crate::{Error, Result};

/// The most workers for device commands. A launch spreads over the cores by itself, so more
/// would only crowd them. Host tasks may block, and so do not count.
const MAX_FOR_DEVICES: usize = 8;
/// How long a spare worker waits for a command before it ends.
const IDLE_LIFE: Duration = Duration::from_secs(5);
/// As much as a main thread has, since drivers' compilers run here.
const STACK_BYTES: usize = 8 << 20;

static WORK: Condvar = Condvar::new();

#[derive(Default)]
pub(super) struct Workers {
    count: usize,
    asleep: usize,
    /// One is woken at a time; it wakes the next if it leaves commands behind.
    is_one_waking: bool,
    pub in_host_tasks: usize,
}

impl Workers {
    pub fn ensure_one(&mut self) -> Result<()> {
        if self.count == 0 { self.spawn() } else { Ok(()) }
    }

    pub fn wake_one(&mut self) {
        if self.is_one_waking {
            return;
        }
        if self.asleep > 0 {
            self.is_one_waking = true;
            WORK.notify_one();
        } else if self.count < MAX_FOR_DEVICES + self.in_host_tasks {
            // Failing that, the workers that there are get to the command later.
            self.spawn().ok();
        }
    }

    fn spawn(&mut self) -> Result<()> {
        let builder = thread::Builder::new().name("refkern-queue".into()).stack_size(STACK_BYTES);
        builder.spawn(work).map_err(Error::no_thread)?;
        self.count += 1;
        self.is_one_waking = true;
        Ok(())
    }
}

fn work() {
    let mut locked = table();
    loop {
        locked.workers.is_one_waking = false;
        while let Some(&id) = locked.runnable.first() {
            locked = run(locked, id, perform_job);
        }
        locked.workers.asleep += 1;
        let sleep;
        (locked, sleep) =
            WORK.wait_timeout(locked, IDLE_LIFE).unwrap_or_else(PoisonError::into_inner);
        let workers = &mut locked.workers;
        workers.asleep -= 1;
        if sleep.timed_out() && !workers.is_one_waking && workers.asleep > 0 {
            workers.count -= 1;
            return;
        }
    }
}
