//! Command queues.

use std::{
    collections::{BTreeMap, VecDeque},
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst},
    },
    time::Instant,
};

use opencl_sys::{
    CL_COMMAND_BARRIER, CL_COMMAND_MARKER, CL_COMPLETE,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE,
    CL_RUNNING, cl_command_queue_properties, cl_command_type, cl_int, cl_queue_properties,
};

use super::{Clock, Event, Tick, notifier};
use crate::core::{
    context::Context,
    error::{Blame, Error, Result},
    handle::{Handle, object},
    lock,
};

pub struct Queue {
    handle: Handle<Queue>,
    pub context: Arc<Context>,
    pub flags: cl_command_queue_properties,
    /// As they were given.
    pub properties: Vec<cl_queue_properties>,
    line: Mutex<Line>,
}

object!(Queue, "command queue", CL_INVALID_COMMAND_QUEUE);

#[derive(Default)]
struct Line {
    count: u64,
    unfinished: BTreeMap<u64, Arc<Event>>,
    /// The number of the command that all later ones follow: the last, or the last barrier.
    gate: u64,
    gate_clock: Clock,
    all_clocks: Clock,
    last_tick: Option<Tick>,
}

/// What every command has, but for its work.
pub struct Request {
    pub queue: Arc<Queue>,
    /// The function that enqueued it, for reports.
    pub call: &'static str,
    pub command_type: cl_command_type,
    pub after: Vec<Arc<Event>>,
    pub manner: Manner,
}

/// How a command stands to the call that enqueues it.
#[derive(Clone, Copy, PartialEq)]
pub enum Manner {
    /// The call may return before the command has ended.
    NonBlocking,
    /// The call waits for it.
    Blocking,
    /// Its work calls the program, so it runs inside no call of the program's.
    CallsBack,
}

/// A command, as its work sees it.
pub struct Turn<'a> {
    pub context: &'a Context,
    pub call: &'static str,
    pub tick: &'a Tick,
    pub clock: &'a Clock,
    pub is_blocking: bool,
    /// The work may move it forward, to leave preparation out of the profile.
    pub started: Instant,
}

impl Turn<'_> {
    pub fn is_checked(&self) -> bool {
        self.context.platform.settings.checked
    }
}

type Work = Box<dyn FnOnce(&mut Turn<'_>) -> Result + Send>;

pub(super) struct Command {
    event: Arc<Event>,
    number: u64,
    call: &'static str,
    manner: Manner,
    work: Mutex<Option<Work>>,
    unfinished_dependencies: AtomicUsize,
    is_doomed: AtomicBool,
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Arc<Queue> {
        Arc::new(Queue {
            handle: Handle::new(),
            context,
            flags,
            properties,
            line: Mutex::default(),
        })
    }

    fn is_in_order(&self) -> bool {
        self.flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Waits for all the commands enqueued so far.
    pub fn finish(&self) {
        let line = lock(&self.line);
        let unfinished: Vec<_> = line.unfinished.values().cloned().collect();
        let clock = line.all_clocks.clone();
        drop(line);
        unfinished.iter().for_each(|event| _ = event.wait());
        clock.note_awaited();
        notifier::catch_up();
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.note_ended(&lock(&self.line).all_clocks);
    }
}

impl Request {
    /// Enqueues the command. If nothing holds it back it runs now, and a failure is given here.
    pub fn submit(
        mut self,
        work: impl FnOnce(&mut Turn<'_>) -> Result + Send + 'static,
    ) -> Result<Arc<Event>> {
        let (event, number) = self.join_line();
        let command = Arc::new(Command {
            event: Arc::clone(&event),
            number,
            call: self.call,
            manner: self.manner,
            work: Mutex::new(Some(Box::new(work))),
            // One more, so that it cannot start before all are counted.
            unfinished_dependencies: (self.after.len() + 1).into(),
            is_doomed: false.into(),
        });
        for status in self.after.iter().filter_map(|earlier| earlier.hold_back(&command)) {
            command.dependency_ended(status);
        }
        if command.dependency_ended(CL_COMPLETE) {
            let mut ready = VecDeque::new();
            let outcome = command.start(&mut ready);
            Command::run_all(ready);
            // The error tells the host that the command has ended.
            outcome.inspect_err(|_| event.clock.note_awaited())?;
        }
        Ok(event)
    }

    /// Takes the next place in the queue, and adds to `after` what the queue's order asks for.
    fn join_line(&mut self) -> (Arc<Event>, u64) {
        let Request { queue, command_type, after, .. } = self;
        let line = &mut *lock(&queue.line);
        let is_fence = matches!(*command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let follows_all = is_fence && after.is_empty() && !queue.is_in_order();
        let (mut clock, is_checked) = (Clock::default(), queue.context.platform.settings.checked);
        if is_checked {
            clock.merge(if follows_all { &line.all_clocks } else { &line.gate_clock });
            after.iter().for_each(|earlier| clock.merge(&earlier.clock));
        }
        let last =
            line.last_tick.as_ref().filter(|last| queue.is_in_order() || clock.follows(last));
        let tick = last.and_then(Tick::next).unwrap_or_else(|| clock.next_tick());
        if is_checked {
            clock.add(&tick);
            line.all_clocks.merge(&clock);
        }
        match follows_all {
            true => after.extend(line.unfinished.values().cloned()),
            false => after.extend(line.unfinished.get(&line.gate).cloned()),
        }
        line.count += 1;
        if queue.is_in_order() || *command_type == CL_COMMAND_BARRIER {
            (line.gate, line.gate_clock) = (line.count, clock.clone());
        }
        line.last_tick = Some(tick.clone());
        let event = Event::new(&queue.context, Some(Arc::clone(queue)), *command_type, clock, tick);
        line.unfinished.insert(line.count, Arc::clone(&event));
        (event, line.count)
    }
}

impl Command {
    /// Gives whether that was the last.
    pub fn dependency_ended(&self, status: cl_int) -> bool {
        self.is_doomed.fetch_or(status < CL_COMPLETE, SeqCst);
        self.unfinished_dependencies.fetch_sub(1, SeqCst) == 1
    }

    /// Runs these, and all that they free in turn.
    pub fn run_all(mut ready: VecDeque<Arc<Command>>) {
        while let Some(command) = ready.pop_front() {
            command.tell_failure(command.start(&mut ready));
        }
    }

    /// For a command whose call has returned.
    fn tell_failure(&self, outcome: Result) {
        if let Some(error) = outcome.err().filter(|error| error.blame != Blame::Kernel) {
            let message = format!("a command of {} failed: {}", self.call, error.reason);
            self.event.context.platform.reporter.trouble(message);
        }
    }

    fn start(self: &Arc<Self>, ready: &mut VecDeque<Arc<Command>>) -> Result {
        if self.manner != Manner::CallsBack {
            return self.run(ready);
        }
        let command = Arc::clone(self);
        notifier::post(Box::new(move || {
            let mut ready = VecDeque::new();
            command.tell_failure(command.run(&mut ready));
            Command::run_all(ready);
        }));
        Ok(())
    }

    fn run(&self, ready: &mut VecDeque<Arc<Command>>) -> Result {
        let Command { event, call, .. } = self;
        let Event { context, tick, clock, .. } = &**event;
        let (is_blocking, started) = (self.manner == Manner::Blocking, Instant::now());
        let mut turn = Turn { context, call, tick, clock, is_blocking, started };
        let work = lock(&self.work).take();
        let outcome = work.filter(|_| !self.is_doomed.load(SeqCst)).map(|work| {
            event.advance(CL_RUNNING, None, ready);
            // The event must end whatever happens, or its queue would hang.
            let attempt = catch_unwind(AssertUnwindSafe(|| work(&mut turn)));
            attempt.unwrap_or_else(|panic| Err(Error::panicked(&*panic)))
        });
        let status = match &outcome {
            None => CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
            Some(Ok(())) => CL_COMPLETE,
            Some(Err(error)) => error.code,
        };
        event.advance(status, Some(turn.started), ready);
        if let Some(queue) = &event.queue {
            lock(&queue.line).unfinished.remove(&self.number);
        }
        outcome.unwrap_or(Ok(()))
    }
}
