//! What every `clEnqueue…` function shares: a queue, a wait list and an event.

use refkern_gpu_backend::TransferCall;

use super::prelude::*;
use crate::core::{
    memory::{Mem, Storage},
    order::{Manner, Request, Turn},
};

/// The last three parameters: the wait list's length, the list, and where the event is wanted.
#[derive(Clone, Copy)]
pub struct Events {
    count: cl_uint,
    after: *const cl_event,
    event: Out<cl_event>,
}

impl Events {
    pub const NONE: Events = Events { count: 0, after: ptr::null(), event: Out::UNWANTED };

    /// Until the call returns, `after` must be null or have `count` events, and `event` must be
    /// null or writable.
    pub unsafe fn new(count: cl_uint, after: *const cl_event, event: *mut cl_event) -> Events {
        // SAFETY: the caller vouches for it.
        Events { count, after, event: unsafe { Out::new(event) } }
    }
}

/// A command whose queue is valid.
pub struct Enqueue {
    pub queue: Arc<Queue>,
    call: &'static str,
    events: Events,
    manner: Manner,
    used: Vec<Arc<Storage>>,
    reaches_any_usm: bool,
    transfer: Option<TransferCall>,
}

/// For a function that returns its status.
pub fn enqueue(
    call: &'static str,
    queue: cl_command_queue,
    events: Events,
    work: impl FnOnce(Enqueue) -> Result,
) -> cl_int {
    status(call, || work(Enqueue::new(call, queue, events)?))
}

impl Enqueue {
    pub fn new(call: &'static str, queue: cl_command_queue, events: Events) -> Result<Self> {
        crate::core::order::background::catch_up();
        Ok(Enqueue {
            queue: Queue::lookup(queue)?,
            call,
            events,
            manner: Manner::NonBlocking,
            used: Vec::new(),
            reaches_any_usm: false,
            transfer: None,
        })
    }

    pub fn context(&self) -> &Context {
        &self.queue.context
    }

    pub fn buffer(&self, mem: cl_mem) -> Result<Arc<Mem>> {
        let mem = self.memory(mem)?;
        mem.must_be_buffer().map(|()| mem)
    }

    /// A buffer or an image.
    pub fn memory(&self, mem: cl_mem) -> Result<Arc<Mem>> {
        let mem = Mem::lookup(mem)?;
        self.context().must_be(&mem.context, "the memory object")?;
        Ok(mem)
    }

    pub fn blocking(self, blocking: cl_bool) -> Enqueue {
        let manner = if blocking == CL_FALSE { Manner::NonBlocking } else { Manner::Blocking };
        Enqueue { manner, ..self }
    }

    /// For a command whose work calls a function of the program's.
    pub fn calling_back(self) -> Enqueue {
        Enqueue { manner: Manner::CallsBack, ..self }
    }

    /// Names the SVM and USM that the command may use, so that a blocking free waits for it.
    pub fn using<'a>(mut self, used: impl IntoIterator<Item = &'a Arc<Storage>>) -> Enqueue {
        self.used.extend(used.into_iter().cloned());
        self
    }

    /// Likewise, for a launch with indirect access.
    pub fn reaching_any_usm(self, reaches_any_usm: bool) -> Enqueue {
        Enqueue { reaches_any_usm, ..self }
    }

    /// Describes a copy or a fill, for `exec --device` to judge if it is accepted.
    pub fn judged_as(self, transfer: Option<TransferCall>) -> Enqueue {
        Enqueue { transfer, ..self }
    }

    /// For a command that the host may work with, or wait for, through atomics.
    pub fn beside_the_host(self) -> Enqueue {
        Enqueue { manner: Manner::BesideTheHost, ..self }
    }

    /// For a command that may go on after its call has returned.
    pub fn long(self) -> Enqueue {
        Enqueue { manner: Manner::Long, ..self }
    }

    /// The events to wait for.
    pub fn wait_list(&self) -> Result<Vec<Arc<Event>>> {
        // SAFETY: the maker of the `Events` vouched for the list.
        let events =
            unsafe { optional_list("event_wait_list", self.events.after, self.events.count) };
        let events = events.and_then(|all| all.iter().map(|&raw| Event::lookup(raw)).collect());
        let events: Vec<Arc<Event>> =
            events.map_err(|why| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", why.reason))?;
        for event in &events {
            self.context().must_be(&event.context, "an event of the wait list")?;
        }
        Ok(events)
    }

    pub fn submit(
        self,
        command_type: cl_command_type,
        work: impl FnOnce(&mut Turn<'_>) -> Result + Send + 'static,
    ) -> Result {
        let (after, call, manner) = (self.wait_list()?, self.call, self.manner);
        let event =
            Request { queue: self.queue, call, command_type, after, manner }.submit(work)?;
        self.transfer
            .into_iter()
            .for_each(|transfer| super::judged::judge(event.context.platform, call, transfer));
        self.used.iter().for_each(|storage| storage.users.add(&event.progress, &event.clock));
        if self.reaches_any_usm {
            event.context.shared.indirect_users.add(&event.progress, &event.clock);
        }
        if manner == Manner::Blocking {
            Event::wait_for(std::slice::from_ref(&event))?;
        }
        if self.events.event.is_wanted() {
            self.events.event.set(event.publish());
        }
        Ok(())
    }

    /// Submits a command that only keeps its place.
    pub fn submit_idle(self, command_type: cl_command_type) -> Result {
        self.submit(command_type, |_| Ok(()))
    }
}
