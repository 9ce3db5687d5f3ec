//! The unfinished commands, and what each is waiting for.

use std::{
    collections::{BTreeSet, VecDeque},
    sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard},
    time::Instant,
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    Claims, Failures, Id, Line, Lock, Role, Stage, Ticket,
    deadlock::Goal,
    locks::{Holder, Locks},
    outcome::{Failure, Outcome},
    workers::Workers,
};
use crate::{Report, Result, sync::lock};

/// A command's work. It may move its start time forward, to leave preparation out.
pub(crate) type Job = Box<dyn FnOnce(&mut Instant) -> Result<Report> + Send>;

/// Something to call once.
pub type Hook = Box<dyn FnOnce() + Send>;

/// Who does a command's work.
pub(crate) enum Work {
    /// A worker, or a thread that is waiting for it.
    Device(Job),
    /// A worker, since the user's code may block or take guards of its own.
    HostTask(Job),
    /// The thread that submitted it, which has the job.
    Caller,
    /// The thread that makes it ready.
    Task(Job),
    /// The thread that this function sends it to, once it is ready.
    PostedTask(Job, fn(Hook)),
}

/// The tasks that a thread has made ready, and must run before it returns.
pub(super) type Freed = VecDeque<Id>;

pub(super) type Locked = MutexGuard<'static, Table>;

/// Wakes the threads that wait for a command or a lock.
pub(super) static PROGRESS: Condvar = Condvar::new();

pub(super) fn table() -> Locked {
    static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(Mutex::default);
    lock(&TABLE)
}

#[derive(Default)]
pub(super) struct Table {
    pub commands: FxHashMap<Id, Command>,
    /// The granted commands that need a worker.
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
    /// One for each unfinished dependency, and one while a task has no work.
    waits: usize,
    dependents: SmallVec<[(Id, Edge); 1]>,
    /// The failure that it inherits, in place of running.
    pub inherited: Option<Arc<Failure>>,
    pub hooks: Vec<(Stage, Hook)>,
    pub is_granted: bool,
    /// Whether a thread is asleep until it ends or, for `Work::Caller`, is granted.
    pub is_watched: bool,
}

/// Which failures pass from a command to one that follows it.
#[derive(Clone, Copy, PartialEq)]
enum Edge {
    /// All of them: a failed event stays failed.
    Always,
    /// Those that the user had not been told of: a queue is usable again once they have.
    UntilDelivered,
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
            waits: 0,
            dependents: SmallVec::new(),
            inherited: None,
            hooks: Vec::new(),
            is_granted: false,
            is_watched: false,
        }
    }

    fn inherit(&mut self, outcome: &Outcome, edge: Edge) {
        if let Err(failure) = &outcome.result
            && (edge == Edge::Always || !failure.was_delivered_before(self.ticket.id))
        {
            self.inherited.get_or_insert_with(|| Arc::clone(failure));
        }
    }

    /// Gives whether that was the last.
    pub fn end_one_wait(&mut self) -> bool {
        self.waits -= 1;
        self.waits == 0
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
        self.link(&mut command, line, after.iter(), Role::Ordinary);
        command.claims.iter().for_each(|claim| self.locks.announce(command.ticket.id, claim));
        let ticket = self.add(command);
        self.advance(ticket.id);
        ticket
    }

    /// Adds a task, which claims no locks and has no work yet.
    pub fn reserve<'a>(
        &mut self,
        line: &Arc<Line>,
        after: impl ExactSizeIterator<Item = &'a Arc<Ticket>>,
        role: Role,
    ) -> Arc<Ticket> {
        let mut command = Command::new(Some(Arc::clone(line)), Claims::new(), None);
        command.waits = 1;
        self.link(&mut command, line, after, role);
        self.add(command)
    }

    pub fn insert_external(&mut self) -> Arc<Ticket> {
        self.add(Command::new(None, Claims::new(), None))
    }

    fn add(&mut self, command: Command) -> Arc<Ticket> {
        let ticket = Arc::clone(&command.ticket);
        self.commands.insert(ticket.id, command);
        ticket
    }

    /// Makes a new command follow its wait list, and what its queue puts before it.
    fn link<'a>(
        &mut self,
        command: &mut Command,
        line: &Line,
        after: impl ExactSizeIterator<Item = &'a Arc<Ticket>>,
        role: Role,
    ) {
        let (ticket, wait_list_len) = (Arc::clone(&command.ticket), after.len());
        after.for_each(|earlier| self.follow(command, earlier, Edge::Always));
        line.join(&ticket, role, wait_list_len, |earlier| match line.failures {
            Failures::Kept => self.follow(command, earlier, Edge::UntilDelivered),
            Failures::Forgotten if earlier.has_ended() => {}
            Failures::Forgotten => self.follow(command, earlier, Edge::Always),
        });
    }

    fn follow(&mut self, command: &mut Command, earlier: &Ticket, edge: Edge) {
        if let Some(outcome) = earlier.outcome.get() {
            return command.inherit(outcome, edge);
        }
        command.after.push(earlier.id);
        command.waits += 1;
        if let Some(unfinished) = self.commands.get_mut(&earlier.id) {
            unfinished.dependents.push((command.ticket.id, edge));
        }
    }

    /// Grants a command its locks, if nothing stands in its way any more.
    fn advance(&mut self, id: Id) {
        let Some(command) = self.commands.get_mut(&id) else { return };
        if command.waits > 0 {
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

    /// Releases all of a holder's locks, and then passes them on.
    pub fn release(&mut self, holder: Holder, claims: &Claims) {
        claims.iter().for_each(|claim| self.locks.release(holder, &claim.lock));
        claims.iter().for_each(|claim| self.hand_over(&claim.lock));
    }

    /// Ends a command, and adds the tasks that this makes ready to `freed`. Gives its hooks.
    pub fn finish(&mut self, id: Id, outcome: Outcome, freed: &mut Freed) -> Vec<(Stage, Hook)> {
        let Some(command) = self.commands.remove(&id) else { return Vec::new() };
        if let Err(failure) = &outcome.result {
            let written = command.claims.iter().filter(|claim| claim.writes);
            written.for_each(|claim| claim.lock.failure.record(failure));
            let keepers = command.line.iter().filter(|line| line.failures == Failures::Kept);
            keepers.for_each(|line| line.failure.record(failure));
        }
        let outcome = command.ticket.outcome.get_or_init(|| outcome);
        if let Some(line) = &command.line {
            line.leave(id);
        }
        self.release(Holder::Command(id), &command.claims);
        for &(next, edge) in &command.dependents {
            let Some(dependent) = self.commands.get_mut(&next) else { continue };
            dependent.inherit(outcome, edge);
            if dependent.end_one_wait() {
                match dependent.work {
                    Some(Work::Task(_) | Work::PostedTask(..)) => freed.push_back(next),
                    _ => self.advance(next),
                }
            }
        }
        if command.is_watched {
            PROGRESS.notify_all();
        }
        command.hooks
    }

    /// Gets a worker on its way, if there is a command for one.
    pub fn wake_worker(&mut self) {
        if !self.runnable.is_empty() {
            self.workers.wake_one();
        }
    }
}
