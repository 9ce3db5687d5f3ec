//! Enqueuing a command, and telling its failure.

use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, mpsc},
    thread,
};

use opencl_sys::{CL_COMMAND_BARRIER, CL_COMMAND_MARKER, cl_command_type};
use refkern_runtime::task::{Hook, Role, Running};

use super::{Event, Queue, Turn, background::Caller};
use crate::core::{
    callbacks,
    error::{Blame, Error, Result},
    error_callback::{self, Errand},
};

/// As much as a main thread has, for the compiler.
const STACK_BYTES: usize = 8 << 20;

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
    /// It runs on a thread of its own, since it may wait for what the host does next.
    BesideTheHost,
    /// It may take long, so its work may [let the call return](Caller::let_go).
    Long,
}

impl Request {
    /// Enqueues the command. If nothing holds it back it runs now, and a failure is given here.
    pub fn submit(
        self,
        work: impl FnOnce(&mut Turn<'_>) -> Result + Send + 'static,
    ) -> Result<Arc<Event>> {
        let Request { queue, call, command_type, after, manner } = self;
        let role = match command_type {
            CL_COMMAND_MARKER => Role::Marker,
            CL_COMMAND_BARRIER => Role::Barrier,
            _ => Role::Ordinary,
        };
        let after = after.iter().map(|earlier| (&earlier.progress, &earlier.clock));
        let (task, clock, tick) = queue.reserve(after, role);
        let event = Event::of_command(queue, command_type, task.event(), clock, tick);
        let (own, waiter) = (Arc::clone(&event), (manner == Manner::Long).then(Caller::default));
        let caller = waiter.clone();
        let job = move |Running { started, is_inside_start }: Running<'_>| {
            let Event { context, tick, clock, .. } = &*own;
            let _errand = Errand::begin(Some(context));
            let (platform, is_blocking) = (context.platform, manner == Manner::Blocking);
            let caller = caller.as_ref();
            let mut turn = Turn { platform, call, tick, clock, is_blocking, caller, started };
            let outcome = catch_unwind(AssertUnwindSafe(|| work(&mut turn)));
            outcome.unwrap_or_else(|panic| Err(Error::panicked(&*panic))).map_err(|error| {
                // Its call has returned, and so cannot give the error.
                let has_returned = !is_inside_start || caller.is_some_and(Caller::has_gone);
                if has_returned && error.blame != Blame::Kernel {
                    let message = format!("a command of {call} failed: {}", error.reason);
                    platform.reporter.trouble(message);
                    error_callback::post(|| error.of_call(call));
                }
                own.note_failure(error)
            })
        };
        let has_ended = match (manner, waiter) {
            (Manner::CallsBack, _) => {
                task.start_elsewhere(callbacks::post, job);
                false
            }
            (Manner::BesideTheHost, _) => {
                task.start_elsewhere(on_new_thread, job);
                false
            }
            (_, Some(waiter)) => waiter.start(|| task.start(job)),
            (_, None) => task.start(job),
        };
        if has_ended && let Some(error) = event.failure() {
            // The error tells the host that the command has ended.
            event.clock.note_awaited();
            return Err(error.clone());
        }
        Ok(event)
    }
}

/// Where no thread can be had, the work is done on this one.
pub(super) fn on_new_thread(work: Hook) {
    let (sender, receiver) = mpsc::channel::<Hook>();
    let builder = thread::Builder::new().name("refkern-launch".into()).stack_size(STACK_BYTES);
    drop(builder.spawn(move || receiver.recv().map(|work| work())));
    sender.send(work).unwrap_or_else(|unsent| unsent.0());
}
