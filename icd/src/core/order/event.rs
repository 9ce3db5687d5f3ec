//! Events: the runtime's, with OpenCL's status codes and callbacks.

use std::sync::{Arc, Mutex, OnceLock};

use opencl_sys::{
    CL_COMMAND_USER, CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_QUEUED,
    CL_RUNNING, CL_SUBMITTED, cl_command_type, cl_int,
};
use refkern_runtime::{
    self as runtime, ErrorKind, Status, Timing, UserEvent,
    task::{self, Stage},
};

use super::{Clock, Queue, Tick};
use crate::core::{
    callbacks,
    context::Context,
    error::{Error, Result, ensure, error, refuse},
    handle::{Handle, object},
    lock,
};

/// Takes the status that it is called for.
type Listener = Box<dyn FnOnce(cl_int) + Send>;

pub struct Event {
    handle: Handle<Event>,
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub queue: Option<Arc<Queue>>,
    pub command_type: cl_command_type,
    pub progress: runtime::Event,
    /// Its command, and all that that follows.
    pub clock: Clock,
    pub(super) tick: Tick,
    /// Its own failure, which is set before it ends. One that it inherits is not here.
    failure: OnceLock<Error>,
    /// Each with the status that it waits for.
    listeners: Mutex<Vec<(cl_int, Listener)>>,
    /// The right to end a user event, until that is used.
    user: Mutex<Option<UserEvent>>,
}

object!(Event, "event", CL_INVALID_EVENT, |event| &event.context);

impl Event {
    fn new(context: Arc<Context>, progress: runtime::Event, clock: Clock, tick: Tick) -> Event {
        Event {
            handle: Handle::new(),
            context,
            queue: None,
            command_type: CL_COMMAND_USER,
            progress,
            clock,
            tick,
            failure: OnceLock::new(),
            listeners: Mutex::default(),
            user: Mutex::default(),
        }
    }

    pub(super) fn of_command(
        queue: Arc<Queue>,
        command_type: cl_command_type,
        progress: runtime::Event,
        clock: Clock,
        tick: Tick,
    ) -> Arc<Event> {
        let mut event = Event::new(Arc::clone(&queue.context), progress, clock, tick);
        (event.queue, event.command_type) = (Some(queue), command_type);
        Arc::new(event)
    }

    pub fn user(context: &Arc<Context>) -> Arc<Event> {
        let user = UserEvent::new();
        let event = Event::new(Arc::clone(context), user.event(), Clock::default(), Tick::first());
        *lock(&event.user) = Some(user);
        Arc::new(event)
    }

    /// Ends a user event, and runs the commands that waited only for it.
    pub fn settle(&self, status: cl_int) -> Result {
        let Some(user) = lock(&self.user).take() else {
            refuse!(CL_INVALID_OPERATION, "a user event's status can be set only once");
        };
        if status == CL_COMPLETE {
            user.complete();
        } else {
            let why = error!(CL_INVALID_EVENT, "a user event was given the status {status}");
            user.fail(self.note_failure(Error { code: status, ..why }).message());
        }
        Ok(())
    }

    /// Keeps an error, and gives the one that the runtime should end the event with.
    pub(super) fn note_failure(&self, error: Error) -> runtime::Error {
        runtime::Error::new(ErrorKind::Host, &self.failure.get_or_init(|| error).reason)
    }

    pub(super) fn failure(&self) -> Option<&Error> {
        self.failure.get()
    }

    /// It only falls, and ends at `CL_COMPLETE` or below.
    fn status(&self) -> cl_int {
        match self.progress.status() {
            Status::Complete => CL_COMPLETE,
            Status::Failed => {
                self.failure().map_or(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, |own| own.code)
            }
            Status::Running => CL_RUNNING,
            _ if self.queue.is_some() => CL_QUEUED,
            _ => CL_SUBMITTED,
        }
    }

    /// The status, for the program to see.
    pub fn poll(&self) -> cl_int {
        let status = self.status();
        self.note_told(status);
        status
    }

    /// Records what the host learns from being told this status.
    fn note_told(&self, status: cl_int) {
        match status {
            ..=CL_COMPLETE => self.clock.note_awaited(),
            CL_RUNNING => self.clock.note_awaited_before(&self.tick),
            _ => {}
        }
    }

    /// The times, once the command is complete.
    pub fn timing(&self) -> Option<Timing> {
        if self.poll() == CL_COMPLETE { self.progress.timing() } else { None }
    }

    /// Waits for all of these to end, and refuses if any failed.
    pub fn wait_for(events: &[Arc<Event>]) -> Result {
        let mut worst = CL_COMPLETE;
        for event in events {
            task::wait(&event.progress)?;
            worst = worst.min(event.poll());
        }
        callbacks::catch_up();
        ensure!(
            worst == CL_COMPLETE,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with the status {worst}"
        );
        Ok(())
    }

    /// Has `listener` called once the status is `wanted` or below.
    pub fn listen(self: &Arc<Self>, wanted: cl_int, listener: Listener) {
        lock(&self.listeners).push((wanted, listener));
        if self.status() <= wanted {
            return self.post_due_listeners();
        }
        // A command will end, so its hook keeps the event. A user event may be released unset.
        let (event, kept) = (Arc::downgrade(self), self.queue.as_ref().map(|_| Arc::clone(self)));
        let hook = move || {
            if let Some(event) = kept.or_else(|| event.upgrade()) {
                event.post_due_listeners();
            }
        };
        let stage = if wanted == CL_COMPLETE { Stage::Ended } else { Stage::Started };
        task::when(&self.progress, stage, Box::new(hook));
    }

    /// Posts them in the order of the statuses that they waited for.
    fn post_due_listeners(self: &Arc<Self>) {
        let status = self.status();
        let is_due = |(wanted, _): &mut (cl_int, Listener)| status <= *wanted;
        let mut due: Vec<_> = lock(&self.listeners).extract_if(.., is_due).collect();
        due.sort_by_key(|&(wanted, _)| -wanted);
        for (wanted, listener) in due {
            let (event, told) =
                (Arc::clone(self), if status < CL_COMPLETE { status } else { wanted });
            callbacks::post(Box::new(move || {
                event.note_told(told);
                listener(told);
            }));
        }
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // As on other drivers, the commands behind a user event that is released unset never run.
        if let Some(user) = self.user.get_mut().ok().and_then(Option::take) {
            task::abandon(user);
        }
    }
}
