//! Running a command, and then the tasks that its end has made ready.
//!
//! Each function takes the table's lock and gives it back, but lets go of it around all work and
//! hooks. Freed tasks run in a loop, so a chain of any length needs no more stack than one.

use std::{
    cell::Cell,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::atomic::Ordering,
    time::Instant,
};

use super::{
    Hook, Id, Stage, Work,
    locks::Holder,
    outcome::Outcome,
    table::{Freed, Locked, table},
};
use crate::{Error, ErrorKind, Report, Result};

thread_local!(static IN_HOST_TASK: Cell<bool> = const { Cell::new(false) });

/// Whether the command that this thread is running is a host task.
pub(super) fn in_host_task() -> bool {
    IN_HOST_TASK.get()
}

/// Runs a ready command on this thread; `perform` does its work. The caller must wake a worker
/// for the commands that this makes runnable.
pub(super) fn run(
    locked: Locked,
    id: Id,
    perform: impl FnOnce(Work, &mut Instant) -> Result<Report>,
) -> Locked {
    let mut freed = Freed::new();
    let locked = run_one(locked, id, perform, &mut freed);
    run_freed(locked, freed)
}

/// Runs these tasks, and all that they free in turn.
pub(super) fn run_freed(mut locked: Locked, mut freed: Freed) -> Locked {
    while let Some(id) = freed.pop_front() {
        let work = locked.commands.get(&id).and_then(|command| command.work.as_ref());
        if let Some(&Work::PostedTask(_, post)) = work {
            locked.wake_worker();
            drop(locked);
            post(Box::new(move || run(table(), id, perform_job).wake_worker()));
            locked = table();
        } else {
            locked = run_one(locked, id, perform_job, &mut freed);
        }
    }
    locked
}

fn run_one(
    mut locked: Locked,
    id: Id,
    perform: impl FnOnce(Work, &mut Instant) -> Result<Report>,
    freed: &mut Freed,
) -> Locked {
    locked.runnable.remove(&id);
    let Some(command) = locked.commands.get_mut(&id) else { return locked };
    let Some(work) = command.work.take() else { return locked };
    let (inherited, mut hooks) = (command.inherited.take(), Vec::new());
    if inherited.is_none() {
        command.ticket.has_started.store(true, Ordering::Release);
        if !command.hooks.is_empty() {
            hooks.extend(command.hooks.extract_if(.., |(stage, _)| *stage == Stage::Started));
        }
    }
    let is_host_task = matches!(work, Work::HostTask(_));
    command.host_thread = is_host_task.then(Holder::this_thread);
    locked.workers.in_host_tasks += usize::from(is_host_task);
    locked.wake_worker();
    drop(locked);
    call(hooks);

    // Either way the work is dropped here, so an ended command holds nothing alive.
    let (mut started, was_in_host_task) = (Instant::now(), IN_HOST_TASK.replace(is_host_task));
    let outcome = catch_unwind(AssertUnwindSafe(|| match inherited {
        Some(cause) => {
            drop(work);
            Outcome::skipped(cause)
        }
        None => {
            let result = perform(work, &mut started);
            Outcome::of(started, result)
        }
    }));
    IN_HOST_TASK.set(was_in_host_task);
    let outcome = outcome.unwrap_or_else(|panic| {
        let error = match is_host_task {
            true => Error::panicked(ErrorKind::Host, "a host task", &*panic),
            false => Error::backend_panicked(&*panic),
        };
        Outcome::of(started, Err(error))
    });

    let mut locked = table();
    locked.workers.in_host_tasks -= usize::from(is_host_task);
    end(locked, id, outcome, freed)
}

/// Ends a command and calls its hooks. The tasks that it makes ready go into `freed`.
pub(super) fn end(mut locked: Locked, id: Id, outcome: Outcome, freed: &mut Freed) -> Locked {
    let hooks = locked.finish(id, outcome, freed);
    if hooks.is_empty() {
        return locked;
    }
    locked.wake_worker();
    drop(locked);
    call(hooks);
    table()
}

fn call(hooks: Vec<(Stage, Hook)>) {
    hooks.into_iter().for_each(|(_, hook)| hook());
}

/// Does work that carries its own job.
pub(super) fn perform_job(work: Work, started: &mut Instant) -> Result<Report> {
    match work {
        Work::Device(job) | Work::HostTask(job) | Work::Task(job) | Work::PostedTask(job, _) => {
            job(started)
        }
        Work::Caller => Ok(Report::default()),
    }
}
