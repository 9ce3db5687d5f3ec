//! Runs the program's callbacks on a thread of their own.
//!
//! Commands end inside the program's calls, where it may hold a lock that its callback takes.

use std::{
    cell::Cell,
    collections::VecDeque,
    process,
    sync::{Condvar, Mutex, PoisonError},
    thread,
    time::Duration,
};

use super::lock;

/// Something of the program's to call, once.
pub type Callback = Box<dyn FnOnce() + Send>;

/// Programs often expect their callbacks to have run once a wait returns. OpenCL does not promise
/// it, and a callback may be waiting for the waiter, so the wait for them is short.
const PATIENCE: Duration = Duration::from_millis(50);

struct Backlog {
    callbacks: VecDeque<Callback>,
    /// Those in `callbacks`, and the one that is running.
    unfinished: usize,
    /// Whether a wait has already given up on the one that is running.
    is_stuck: bool,
    /// The process that has the thread. A forked child must start its own.
    process: Option<u32>,
}

static BACKLOG: Mutex<Backlog> = Mutex::new(Backlog {
    callbacks: VecDeque::new(),
    unfinished: 0,
    is_stuck: false,
    process: None,
});
static POSTED: Condvar = Condvar::new();
static DRAINED: Condvar = Condvar::new();
thread_local!(static IS_NOTIFIER: Cell<bool> = const { Cell::new(false) });

thread_local!(static IS_RELEASING: Cell<bool> = const { Cell::new(false) });

/// Drops a reference that the program has released.
pub fn release<T>(reference: T) {
    let was_releasing = IS_RELEASING.replace(true);
    drop(reference);
    IS_RELEASING.set(was_releasing);
}

/// As on other drivers, a destructor callback runs inside the release that destroys its object.
/// Where a command held the object last, it runs inside no call.
fn call_destructor(callback: Callback) {
    if IS_RELEASING.replace(false) {
        callback();
        IS_RELEASING.set(true);
    } else {
        post(callback);
    }
}

pub fn post(callback: Callback) {
    let mut backlog = lock(&BACKLOG);
    if backlog.process != Some(process::id()) {
        // As much stack as a C program's threads have.
        let builder = thread::Builder::new().name("refkern-notify".into()).stack_size(8 << 20);
        if builder.spawn(serve).is_err() {
            drop(backlog);
            return callback();
        }
        (backlog.process, backlog.unfinished) = (Some(process::id()), backlog.callbacks.len());
    }
    backlog.callbacks.push_back(callback);
    backlog.unfinished += 1;
    POSTED.notify_one();
}

/// Gives the callbacks that are due a moment to run.
pub fn catch_up() {
    let is_behind = |backlog: &mut Backlog| backlog.unfinished > 0 && !backlog.is_stuck;
    let mut backlog = lock(&BACKLOG);
    if is_behind(&mut backlog) && !IS_NOTIFIER.get() {
        let waited = DRAINED.wait_timeout_while(backlog, PATIENCE, is_behind);
        let (mut backlog, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        backlog.is_stuck |= wait.timed_out();
    }
}

fn serve() {
    IS_NOTIFIER.set(true);
    let mut backlog = lock(&BACKLOG);
    loop {
        while let Some(callback) = backlog.callbacks.pop_front() {
            drop(backlog);
            callback();
            backlog = lock(&BACKLOG);
            (backlog.unfinished, backlog.is_stuck) = (backlog.unfinished - 1, false);
        }
        DRAINED.notify_all();
        backlog = POSTED.wait(backlog).unwrap_or_else(PoisonError::into_inner);
    }
}

/// Callbacks that are called, latest first, when they are dropped.
#[derive(Default)]
pub struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub fn add(&self, callback: Callback) {
        lock(&self.0).push(callback);
    }

    pub fn is_empty(&self) -> bool {
        lock(&self.0).is_empty()
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        lock(&self.0).drain(..).rev().for_each(call_destructor);
    }
}
