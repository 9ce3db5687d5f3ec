//! Commands whose work is the caller's own code, and that run on the thread that makes them ready.
//!
//! The OpenCL platform is built on these. A task that nothing holds back runs inside
//! [`Task::start`]. Any other runs inside the call that ends the last command that it waits for,
//! such as [`UserEvent::complete`]. So a task costs no thread switch, and none is under way once
//! all calls have returned.
//!
//! A task takes its place in a queue first, and gets its work afterwards. In between, the caller
//! can keep records in the queue's order, and give the work the task's own event.

use std::{sync::Arc, time::Instant};

pub use crate::scheduler::{Hook, Role, Stage};
use crate::{
    Arg, Event, Kernel, LaunchOptions, NdRange, Report, Result, UserEvent,
    kernel::Binding,
    scheduler::{self, Failures, Line},
};

/// A queue of tasks. A failure passes to the tasks that were already behind it, and no further.
pub struct TaskQueue(Arc<Line>);

/// A place in a queue. The tasks behind it wait until it has been started and has ended.
#[must_use]
pub struct Task {
    event: Event,
    follows_all: bool,
}

/// A task, as its work sees it.
pub struct Running<'a> {
    /// The start in the event's timing. The work may move it forward, to leave preparation out.
    pub started: &'a mut Instant,
    /// Whether it runs inside [`Task::start`], whose caller can then be told of a failure.
    pub is_inside_start: bool,
}

impl TaskQueue {
    /// A queue whose tasks run one after another, or only as their events and barriers order them.
    pub fn new(is_in_order: bool) -> TaskQueue {
        TaskQueue(Arc::new(Line::new(is_in_order, Failures::Forgotten)))
    }

    /// Takes the next place, for a task that also waits for `after`.
    pub fn reserve<'a>(&self, after: impl ExactSizeIterator<Item = &'a Event>, role: Role) -> Task {
        let follows_all = self.0.follows_all(role, after.len());
        let ticket = scheduler::reserve(&self.0, after.map(|event| &event.0), role);
        Task { event: Event(ticket), follows_all }
    }

    /// Waits for all the tasks so far to end, well or not.
    pub fn finish(&self) -> Result<()> {
        scheduler::wait(&self.0.unfinished())
    }
}

impl Task {
    /// Its event.
    pub fn event(&self) -> Event {
        self.event.clone()
    }

    /// Whether it follows every earlier task of its queue, and not only the last barrier.
    pub fn follows_all(&self) -> bool {
        self.follows_all
    }

    /// Gives the task its work, and runs that now unless something holds it back. Gives whether
    /// the task has ended inside this call.
    pub fn start(self, work: impl FnOnce(Running<'_>) -> Result<()> + Send + 'static) -> bool {
        scheduler::start(&self.event.0, move |started, is_inside_start| {
            work(Running { started, is_inside_start }).map(|()| Report::default())
        })
    }

    /// As [`start`](Self::start), for work that must run inside none of the caller's calls. When
    /// the task is ready, `post` is given a function to call on a thread of its choice. The tasks
    /// that this one frees run there too.
    pub fn start_elsewhere(
        self,
        post: fn(Hook),
        work: impl FnOnce(Running<'_>) -> Result<()> + Send + 'static,
    ) {
        let job = move |started: &mut _| {
            work(Running { started, is_inside_start: false }).map(|()| Report::default())
        };
        scheduler::start_elsewhere(&self.event.0, Box::new(job), post);
    }
}

/// Runs a kernel on this thread, as a step of a task's work: it needs its locks, but no place in a
/// queue and no event. `started` is moved past any compiling.
pub fn launch(
    kernel: &Kernel,
    range: &NdRange,
    args: &[Arg],
    options: &LaunchOptions,
    started: &mut Instant,
) -> Result<Report> {
    let binding = Binding::new(kernel, args, options)?;
    let Some(grid) = range.resolve(kernel)? else { return Ok(Report::default()) };
    let claims = binding.claims();
    scheduler::with_locks(claims, || binding.run(grid, range.is_local_free(kernel), started))
}

/// Runs of addresses that hold all that such a launch may read and write, if the kernel's backend can
/// tell without running it.
pub fn reach(
    kernel: &Kernel,
    range: &NdRange,
    args: &[Arg],
    options: &LaunchOptions,
) -> Result<Option<Vec<crate::Touch>>> {
    let binding = Binding::new(kernel, args, options)?;
    let Some(grid) = range.resolve(kernel)? else { return Ok(Some(Vec::new())) };
    binding.reach(grid, range.is_local_free(kernel))
}

/// Waits for a command to end, well or not.
pub fn wait(event: &Event) -> Result<()> {
    scheduler::wait(std::slice::from_ref(&event.0))
}

/// Has `hook` called by the thread that brings the command to `stage`, before that thread runs any
/// other command; or now, if the command is there already. A hook must not panic.
pub fn when(event: &Event, stage: Stage, hook: Hook) {
    scheduler::add_hook(&event.0, stage, hook);
}

/// Drops a user event without ending it, so that the commands behind it never run.
pub fn abandon(event: UserEvent) {
    scheduler::forget(&event.event().0);
}
