//! Events, and the commands that wait for them.

use std::{
    collections::VecDeque,
    mem,
    sync::{Arc, Condvar, Mutex, PoisonError},
    time::Instant,
};

use opencl_sys::{
    CL_COMMAND_USER, CL_COMPLETE, CL_QUEUED, CL_RUNNING, CL_SUBMITTED, cl_command_type, cl_int,
};

use super::{Clock, Queue, Tick, notifier, queue::Command};
use crate::core::{
    context::Context,
    error::{Result, ensure},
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
    /// Its command, and all that that follows.
    pub(super) clock: Clock,
    pub(super) tick: Tick,
    state: Mutex<State>,
    ended: Condvar,
}

object!(Event, "event", CL_INVALID_EVENT);

struct State {
    /// It only falls, and ends at `CL_COMPLETE` or below.
    status: cl_int,
    times: Times,
    listeners: Vec<(cl_int, Listener)>,
    dependents: Vec<Arc<Command>>,
    has_sleepers: bool,
}

#[derive(Clone, Copy)]
pub struct Times {
    pub queued: Instant,
    pub started: Instant,
    pub ended: Instant,
}

impl Event {
    pub(super) fn new(
        context: &Arc<Context>,
        queue: Option<Arc<Queue>>,
        command_type: cl_command_type,
        clock: Clock,
        tick: Tick,
    ) -> Arc<Event> {
        let now = Instant::now();
        let state = Mutex::new(State {
            status: if queue.is_some() { CL_QUEUED } else { CL_SUBMITTED },
            times: Times { queued: now, started: now, ended: now },
            listeners: Vec::new(),
            dependents: Vec::new(),
            has_sleepers: false,
        });
        let (handle, context, ended) = (Handle::new(), Arc::clone(context), Condvar::new());
        Arc::new(Event { handle, context, queue, command_type, clock, tick, state, ended })
    }

    pub fn user(context: &Arc<Context>) -> Arc<Event> {
        Event::new(context, None, CL_COMMAND_USER, Clock::default(), Tick::first())
    }

    /// Ends a user event, and runs the commands that waited only for it.
    pub fn settle(self: &Arc<Self>, status: cl_int) -> Result {
        let mut ready = VecDeque::new();
        let is_first = self.advance(status, None, &mut ready);
        ensure!(is_first, CL_INVALID_OPERATION, "a user event's status can be set only once");
        Command::run_all(ready);
        Ok(())
    }

    /// The status, for the program to see.
    pub fn poll(&self) -> cl_int {
        let status = lock(&self.state).status;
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
    pub fn times(&self) -> Option<Times> {
        (self.poll() == CL_COMPLETE).then(|| lock(&self.state).times)
    }

    /// Waits for all of these to end, and refuses if any failed.
    pub fn wait_for(events: &[Arc<Event>]) -> Result {
        let worst = events.iter().map(|event| event.wait()).min().unwrap_or(CL_COMPLETE);
        notifier::catch_up();
        ensure!(
            worst == CL_COMPLETE,
            CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            "an event ended with the status {worst}"
        );
        Ok(())
    }

    pub(super) fn wait(&self) -> cl_int {
        let is_unfinished = |state: &mut State| {
            state.has_sleepers |= state.status > CL_COMPLETE;
            state.status > CL_COMPLETE
        };
        let state = self.ended.wait_while(lock(&self.state), is_unfinished);
        let status = state.unwrap_or_else(PoisonError::into_inner).status;
        self.note_told(status);
        status
    }

    /// Has `listener` called once the status is `wanted` or below.
    pub fn listen(self: &Arc<Self>, wanted: cl_int, listener: Listener) {
        let mut state = lock(&self.state);
        let status = state.status;
        if status > wanted {
            return state.listeners.push((wanted, listener));
        }
        drop(state);
        self.notify(wanted, status, listener);
    }

    fn notify(self: &Arc<Self>, wanted: cl_int, status: cl_int, listener: Listener) {
        let event = Arc::clone(self);
        notifier::post(Box::new(move || {
            let told = if status < CL_COMPLETE { status } else { wanted };
            event.note_told(told);
            listener(told);
        }));
    }

    /// Makes `command` wait for this event, unless it has ended: then it gives the status.
    pub(super) fn hold_back(&self, command: &Arc<Command>) -> Option<cl_int> {
        let mut state = lock(&self.state);
        if state.status > CL_COMPLETE {
            state.dependents.push(Arc::clone(command));
        }
        (state.status <= CL_COMPLETE).then_some(state.status)
    }

    /// Moves on to `status`, unless it has ended, and adds the commands that this frees to `ready`.
    pub(super) fn advance(
        self: &Arc<Self>,
        status: cl_int,
        started: Option<Instant>,
        ready: &mut VecDeque<Arc<Command>>,
    ) -> bool {
        let mut state = lock(&self.state);
        if state.status <= CL_COMPLETE {
            return false;
        }
        state.status = status;
        if let Some(started) = started {
            state.times = Times { started, ended: Instant::now(), ..state.times };
        }
        let mut due: Vec<_> = state.listeners.extract_if(.., |(at, _)| status <= *at).collect();
        let has_ended = status <= CL_COMPLETE;
        let dependents = if has_ended { mem::take(&mut state.dependents) } else { Vec::new() };
        if has_ended && state.has_sleepers {
            self.ended.notify_all();
        }
        drop(state);
        due.sort_by_key(|&(wanted, _)| -wanted);
        due.into_iter().for_each(|(wanted, listener)| self.notify(wanted, status, listener));
        ready.extend(dependents.into_iter().filter(|command| command.dependency_ended(status)));
        true
    }
}
