//! Decides when commands run, and who may touch each allocation.
//!
//! A command first waits for its dependencies. It is then granted the locks on all of its
//! allocations at once, and run by a worker or by a thread that is waiting for it. The host's
//! guards take the same locks. Events and plain buffers cross devices, so one table serves the
//! process; it holds unfinished commands only. No user or backend code runs under its mutex, not
//! even a destructor.

mod deadlock;
mod locks;
mod outcome;
mod table;
mod waiting;
mod workers;

use std::{
    sync::{
        Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Instant,
};

pub(crate) use locks::{Claim, Claims, Lock};
pub(crate) use outcome::{FailureSlot, Ticket};
use table::Table;
pub(crate) use table::panicked;
pub(crate) use waiting::{HostLock, run_here, wait};

use crate::{Report, Result};

/// Names a command, a lock or a queue. Ids only grow, so they also tell what came first.
pub(crate) type Id = u64;

/// A command's work. It may move its start time forward, to leave preparation out.
pub(crate) type Job = Box<dyn FnOnce(&mut Instant) -> Result<Report> + Send>;

/// Who does a command's work.
pub(crate) enum Work {
    /// Any thread.
    Device(Job),
    /// A worker, since the user's code may block or take guards of its own.
    HostTask(Job),
    /// The thread that submitted it, through [`run_here`].
    Caller,
}

/// What a queue remembers of its commands.
pub(crate) struct Line {
    id: Id,
    pub is_in_order: bool,
    last: Mutex<Option<Arc<Ticket>>>,
    pub failure: FailureSlot,
}

impl Line {
    pub fn new(is_in_order: bool) -> Line {
        Line { id: new_id(), is_in_order, last: Mutex::default(), failure: FailureSlot::default() }
    }

    /// The commands that have not finished.
    pub fn unfinished(&self) -> Vec<Arc<Ticket>> {
        table().unfinished_on(self)
    }
}

static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);
/// Wakes the threads that wait for a command or a lock.
static PROGRESS: Condvar = Condvar::new();

fn new_id() -> Id {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Ordering::SeqCst)
}

/// Locks a mutex whose contents no panic can leave half changed.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn table() -> MutexGuard<'static, Table> {
    lock(&TABLE)
}

/// Adds a command to a queue, to start after `after`.
pub(crate) fn submit(
    line: &Arc<Line>,
    after: &[Arc<Ticket>],
    claims: Claims,
    work: Work,
) -> Result<Arc<Ticket>> {
    let mut table = table();
    table.locks.refuse_own_conflicts(&claims)?;
    table.workers.ensure_one()?;
    let ticket = table.insert(line, after, claims, work);
    table.wake_worker();
    Ok(ticket)
}

/// Adds a command that only [`settle`] ends.
pub(crate) fn open() -> Arc<Ticket> {
    table().insert_external()
}

/// Ends a command from [`open`].
pub(crate) fn settle(ticket: &Ticket, result: Result<Report>) {
    let mut table = table();
    table.finish(ticket.id, outcome::Outcome::of(ticket.queued, result));
    table.wake_worker();
}
