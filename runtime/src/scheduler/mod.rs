//! Decides when commands run, and who may touch each allocation.
//!
//! A command first waits for its dependencies: the events that it was given, and what its queue
//! puts before it. It is then granted the locks on all of its allocations at once, and a thread
//! runs it; [`Work`] says which. If a dependency failed, the command fails without running. The
//! host's guards take the same locks.
//!
//! Events and plain buffers cross devices, so one table serves the process; it holds unfinished
//! commands only. No user or backend code runs under its mutex, not even a destructor.

mod deadlock;
mod id;
mod line;
mod locks;
mod outcome;
mod running;
mod table;
mod waiting;
mod workers;

use std::{sync::Arc, time::Instant};

pub(crate) use id::Id;
pub use line::Role;
pub(crate) use line::{Failures, Line};
pub(crate) use locks::{Claim, Claims, Lock};
use outcome::Outcome;
pub use outcome::Stage;
pub(crate) use outcome::{FailureSlot, Ticket};
pub use table::Hook;
use table::{Freed, table};
pub(crate) use table::{Job, Work};
pub(crate) use waiting::{HostLock, run_here, wait, with_locks};

use crate::{Report, Result};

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

/// Adds a task to a queue. It waits for [`start`] or [`start_elsewhere`] as well as for `after`.
pub(crate) fn reserve<'a>(
    line: &Arc<Line>,
    after: impl ExactSizeIterator<Item = &'a Arc<Ticket>>,
    role: Role,
) -> Arc<Ticket> {
    table().reserve(line, after, role)
}

/// Gives a task its job, which is told whether it runs inside this call. Gives that too.
pub(crate) fn start(
    ticket: &Ticket,
    job: impl FnOnce(&mut Instant, bool) -> Result<Report> + Send + 'static,
) -> bool {
    let mut table = table();
    let Some(command) = table.commands.get_mut(&ticket.id) else { return false };
    if !command.end_one_wait() {
        command.work = Some(Work::Task(Box::new(|started| job(started, false))));
        return false;
    }
    command.work = Some(Work::Caller);
    running::run(table, ticket.id, |_, started| job(started, true)).wake_worker();
    true
}

/// Gives a task a job that runs where `post` sends it.
pub(crate) fn start_elsewhere(ticket: &Ticket, job: Job, post: fn(Hook)) {
    let mut table = table();
    let Some(command) = table.commands.get_mut(&ticket.id) else { return };
    command.work = Some(Work::PostedTask(job, post));
    if command.end_one_wait() {
        drop(running::run_freed(table, Freed::from([ticket.id])));
    }
}

/// Adds a command that only [`settle`] ends.
pub(crate) fn open() -> Arc<Ticket> {
    table().insert_external()
}

/// Ends a command from [`open`], and runs the tasks that waited only for it.
pub(crate) fn settle(ticket: &Ticket, result: Result<Report>) {
    let mut freed = Freed::new();
    let table = running::end(table(), ticket.id, Outcome::of(ticket.queued, result), &mut freed);
    running::run_freed(table, freed).wake_worker();
}

/// Takes a command from [`open`] out of the table, so that it never ends.
pub(crate) fn forget(ticket: &Ticket) {
    let command = table().commands.remove(&ticket.id);
    // Its hooks are the user's, so they are dropped with the table unlocked.
    drop(command);
}

/// Has `hook` called when a command reaches `stage`, or now if it has.
pub(crate) fn add_hook(ticket: &Ticket, stage: Stage, hook: Hook) {
    let mut table = table();
    if ticket.has_reached(stage) {
        drop(table);
        hook();
    } else if let Some(command) = table.commands.get_mut(&ticket.id) {
        command.hooks.push((stage, hook));
    }
}
