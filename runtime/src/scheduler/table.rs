//! The unfinished commands, and their steps from submission to the end.

use std::{
    any::Any,
    cell::Cell,
    collections::BTreeSet,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, MutexGuard, atomic::Ordering},
    time::Instant,
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Claims, Id, Line, Lock, PROGRESS, Ticket, Work,
    deadlock::Goal,
    lock,
    locks::{Holder, Locks},
    outcome::{Failure, Outcome},
    table,
    workers::Workers,
};
use crate::{Error, ErrorKind, Report, Result};

thread_local!(static IN_HOST_TASK: Cell<bool> = const { Cell::new(false) });

/// Whether the command that this thread is running is a host task.
pub(super) fn in_host_task() -> bool {
    IN_HOST_TASK.get()
}

#[derive(Default)]
pub(super) struct Table {
    pub commands: FxHashMap<Id, Command>,
    /// The granted commands that need a thread.
    pub runnable: BTreeSet<Id>,
    pub locks: Locks,
    pub workers: Workers,
    /// What each thread is waiting for, if others could be waiting for it.
    pub goals: FxHashMap<Holder, Goal>,
    /// How many threads are asleep until a lock is released.
    pub lock_waiters: usize,
}

pub(super) struct Command {
    pub ticket: Arc<Ticket>,
    line: Option<Arc<Line>>,
    pub claims: Claims,
    /// Taken by the thread that runs it.
    pub work: Option<Work>,
    /// The thread that a host task is running on.
    pub host_thread: Option<Holder>,
    /// Its dependencies, some of which may have finished.
    pub after: SmallVec<[Id; 2]>,
    unfinished_dependencies: usize,
    dependents: SmallVec<[(Id, Edge); 1]>,
    /// The failure that it inherits, in place of running.
    doom: Option<Arc<Failure>>,
    pub is_granted: bool,
    /// Whether a thread is asleep until it ends or, for `Work::Caller`, is granted.
    pub is_watched: bool,
}

/// Why one command follows another.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    /// The user said so.
    Dependency,
    /// It came next in an in-order queue.
    QueueOrder,
}

impl Command {
    fn new(line: Option<Arc<Line>>, claims: Claims, work: Option<Work>) -> Command {
        Command {
            ticket: Ticket::new(),
            line,
            claims,
            work,
            host_thread: None,
            after: SmallVec::new(),
            unfinished_dependencies: 0,
            dependents: SmallVec::new(),
            doom: None,
            is_granted: false,
            is_watched: false,
        }
    }

    /// A queue is usable again once its failure has been reported; a failed event never is.
    fn inherit(&mut self, outcome: &Outcome, edge: Edge) {
        if let Err(failure) = &outcome.result
            && (edge == Edge::Dependency || !failure.was_delivered_before(self.ticket.id))
        {
            self.doom.get_or_insert_with(|| Arc::clone(failure));
        }
    }
}

impl Table {
    pub fn insert(
        &mut self,
        line: &Arc<Line>,
        after: &[Arc<Ticket>],
        claims: Claims,
        work: Work,
    ) -> Arc<Ticket> {
        let mut command = Command::new(Some(Arc::clone(line)), claims, Some(work));
        let (ticket, id) = (Arc::clone(&command.ticket), command.ticket.id);
        let previous = line.is_in_order.then(|| lock(&line.last).replace(Arc::clone(&ticket)));
        let previous = previous.iter().flatten().map(|ticket| (ticket, Edge::QueueOrder));
        for (earlier, edge) in after.iter().map(|t| (t, Edge::Dependency)).chain(previous) {
            if let Some(unfinished) = self.commands.get_mut(&earlier.id) {
                unfinished.dependents.push((id, edge));
                command.after.push(earlier.id);
            } else if let Some(outcome) = earlier.outcome.get() {
                command.inherit(outcome, edge);
            }
        }
        command.unfinished_dependencies = command.after.len();
        command.claims.iter().for_each(|claim| self.locks.announce(id, claim));
        self.commands.insert(id, command);
        self.advance(id);
        ticket
    }

    pub fn insert_external(&mut self) -> Arc<Ticket> {
        let command = Command::new(None, Claims::new(), None);
        let ticket = Arc::clone(&command.ticket);
        self.commands.insert(ticket.id, command);
        ticket
    }

    pub fn unfinished_on(&self, line: &Line) -> Vec<Arc<Ticket>> {
        if line.is_in_order {
            let last = lock(&line.last).clone();
            return last.filter(|last| last.outcome.get().is_none()).into_iter().collect();
        }
        let is_on_line = |c: &&Command| c.line.as_ref().is_some_and(|own| own.id == line.id);
        self.commands.values().filter(is_on_line).map(|c| Arc::clone(&c.ticket)).collect()
    }

    /// Grants a command its locks, if nothing stands in its way any more.
    fn advance(&mut self, id: Id) {
        let Some(command) = self.commands.get_mut(&id) else { return };
        if command.unfinished_dependencies > 0 {
            return;
        }
        if let Some(claim) = command.claims.iter().find(|claim| !self.locks.is_free_for(claim)) {
            return self.locks.block(id, &claim.lock);
        }
        command.claims.iter().for_each(|claim| self.locks.take(Holder::Command(id), claim));
        command.is_granted = true;
        if !matches!(command.work, Some(Work::Caller)) {
            self.runnable.insert(id);
        } else if command.is_watched {
            PROGRESS.notify_all();
        }
    }

    /// Passes a released lock on.
    pub fn hand_over(&mut self, lock: &Lock) {
        while let Some(next) = self.locks.unblock(lock) {
            self.advance(next);
        }
        if self.lock_waiters > 0 {
            PROGRESS.notify_all();
        }
    }

    pub fn finish(&mut self, id: Id, outcome: Outcome) {
        let Some(command) = self.commands.remove(&id) else { return };
        if let Err(failure) = &outcome.result {
            let written = command.claims.iter().filter(|claim| claim.writes);
            written.for_each(|claim| claim.lock.failure.record(failure));
            command.line.iter().for_each(|line| line.failure.record(failure));
        }
        let outcome = command.ticket.outcome.get_or_init(|| outcome);
        command.claims.iter().for_each(|c| self.locks.release(Holder::Command(id), &c.lock));
        command.claims.iter().for_each(|claim| self.hand_over(&claim.lock));
        for &(next, edge) in &command.dependents {
            if let Some(dependent) = self.commands.get_mut(&next) {
                dependent.inherit(outcome, edge);
                dependent.unfinished_dependencies -= 1;
                self.advance(next);
            }
        }
        if command.is_watched {
            PROGRESS.notify_all();
        }
    }

    /// Gets a worker on its way, if there is a command for one.
    pub fn wake_worker(&mut self) {
        if !self.runnable.is_empty() {
            self.workers.wake_one();
        }
    }
}

/// Runs a granted command on this thread; `perform` does its work, with the table unlocked.
/// The caller must see to the commands that this makes runnable.
pub(super) fn run(
    mut locked: MutexGuard<'static, Table>,
    id: Id,
    perform: impl FnOnce(Work, &mut Instant) -> Result<Report>,
) -> MutexGuard<'static, Table> {
    locked.runnable.remove(&id);
    let Some(command) = locked.commands.get_mut(&id) else { return locked };
    let Some(work) = command.work.take() else { return locked };
    let doom = command.doom.take();
    command.ticket.has_started.store(true, Ordering::Relaxed);
    let is_host_task = matches!(work, Work::HostTask(_));
    command.host_thread = is_host_task.then(Holder::this_thread);
    locked.workers.in_host_tasks += usize::from(is_host_task);
    locked.wake_worker();
    drop(locked);

    // Either way the work is dropped here, so an ended command holds nothing alive.
    let (mut started, was_in_host_task) = (Instant::now(), IN_HOST_TASK.replace(is_host_task));
    let attempt = catch_unwind(AssertUnwindSafe(|| match doom {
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
    let outcome =
        attempt.unwrap_or_else(|p| Outcome::of(started, Err(panicked(&*p, is_host_task))));

    let mut locked = table();
    locked.workers.in_host_tasks -= usize::from(is_host_task);
    locked.finish(id, outcome);
    locked
}

/// Does work that carries its own job.
pub(super) fn perform_job(work: Work, started: &mut Instant) -> Result<Report> {
    match work {
        Work::Device(job) | Work::HostTask(job) => job(started),
        Work::Caller => Ok(Report::default()),
    }
}

pub(crate) fn panicked(payload: &(dyn Any + Send), is_host_task: bool) -> Error {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
    match is_host_task {
        true => Error::new(ErrorKind::Host, format!("a host task panicked: {text}")),
        false => Error::new(ErrorKind::Crash, format!("the backend panicked: {text}")),
    }
}
