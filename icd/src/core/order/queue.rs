//! Command queues.

use std::sync::{Arc, Mutex};

use opencl_sys::{
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, cl_command_queue_properties, cl_queue_properties,
};
use refkern_runtime::{
    self as runtime,
    task::{Role, Task, TaskQueue},
};

use super::{Clock, Tick};
use crate::core::{
    callbacks,
    context::Context,
    device::Device,
    error::Result,
    handle::{Handle, object},
    lock,
};

pub struct Queue {
    handle: Handle<Queue>,
    pub context: Arc<Context>,
    pub device: Device,
    pub flags: cl_command_queue_properties,
    /// As they were given.
    pub properties: Vec<cl_queue_properties>,
    tasks: TaskQueue,
    clocks: Mutex<Clocks>,
}

object!(Queue, "command queue", CL_INVALID_COMMAND_QUEUE, |queue| &queue.context);

/// What a new command's clock starts from. In fast mode all clocks stay empty.
#[derive(Default)]
struct Clocks {
    of_all: Clock,
    of_last_barrier: Clock,
    last_tick: Option<Tick>,
}

impl Queue {
    pub fn new(
        context: Arc<Context>,
        device: Device,
        flags: cl_command_queue_properties,
        properties: Vec<cl_queue_properties>,
    ) -> Arc<Queue> {
        let tasks = TaskQueue::new(flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0);
        let (handle, clocks) = (Handle::new(), Mutex::default());
        Arc::new(Queue { handle, context, device, flags, properties, tasks, clocks })
    }

    /// Takes the next place, for a command that also waits for these events with these clocks.
    pub(super) fn reserve<'a>(
        &self,
        after: impl ExactSizeIterator<Item = (&'a runtime::Event, &'a Clock)> + Clone,
        role: Role,
    ) -> (Task, Clock, Tick) {
        // Held throughout, so that clocks are given out in the order of the places.
        let clocks = &mut *lock(&self.clocks);
        let task = self.tasks.reserve(after.clone().map(|(event, _)| event), role);
        let (mut clock, is_checked) = (Clock::default(), self.context.platform.settings.checked);
        if is_checked {
            clock.merge(if task.follows_all() { &clocks.of_all } else { &clocks.of_last_barrier });
            after.for_each(|(_, earlier)| clock.merge(earlier));
        }
        let last =
            clocks.last_tick.as_ref().filter(|last| task.follows_all() || clock.follows(last));
        let tick = last.and_then(Tick::next).unwrap_or_else(|| clock.next_tick());
        if is_checked {
            clock.add(&tick);
            clocks.of_all.merge(&clock);
        }
        if role == Role::Barrier {
            clocks.of_last_barrier = clock.clone();
        }
        clocks.last_tick = Some(tick.clone());
        (task, clock, tick)
    }

    /// Waits for all the commands enqueued so far.
    pub fn finish(&self) -> Result {
        // Read first, so that it has no command which is not waited for.
        let clock = lock(&self.clocks).of_all.clone();
        self.tasks.finish()?;
        clock.note_awaited();
        callbacks::catch_up();
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.context.note_ended(&lock(&self.clocks).of_all);
    }
}
