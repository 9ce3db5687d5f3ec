//! Command queues, markers and barriers.

use super::{
    device::QUEUE_FLAGS,
    edge::{counted, pairs},
    event,
    prelude::*,
};

counted!(Queue, "clRetainCommandQueue", "clReleaseCommandQueue");

pub unsafe extern "C" fn create_with_flags(
    context: cl_context,
    device: cl_device_id,
    flags: cl_command_queue_properties,
    code: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateCommandQueue", code, || {
        let context = Context::lookup(context)?;
        let device = context.device(device)?;
        ensure!(flags & !QUEUE_FLAGS == 0, CL_INVALID_VALUE, "{flags:#x} are not a queue's flags");
        Ok(Queue::new(context, device, flags, Vec::new()).publish())
    })
}

pub unsafe extern "C" fn create_with_properties(
    context: cl_context,
    device: cl_device_id,
    given: *const cl_queue_properties,
    code: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateCommandQueueWithProperties", code, || {
        // SAFETY: `given` is null or ends with zero.
        let (context, given) = (Context::lookup(context)?, unsafe { properties(given) });
        let device = context.device(device)?;
        let Some(pairs) = pairs(&given) else {
            refuse!(CL_INVALID_VALUE, "a property is repeated")
        };
        let (flags, others): (Vec<_>, Vec<_>) =
            pairs.into_iter().partition(|&(name, _)| name == u64::from(CL_QUEUE_PROPERTIES));
        let flags = flags.first().map_or(0, |&(_, flags)| flags);
        let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        ensure!(
            flags & on_device != on_device,
            CL_INVALID_QUEUE_PROPERTIES,
            "the device has no queues of its own"
        );
        ensure!(flags & !QUEUE_FLAGS == 0, CL_INVALID_VALUE, "{flags:#x} are not a queue's flags");
        if let Some((name, _)) = others.first() {
            refuse!(CL_INVALID_VALUE, "a queue on the host has no property {name:#x}");
        }
        Ok(Queue::new(context, device, flags, given).publish())
    })
}

pub unsafe extern "C" fn get_info(
    queue: cl_command_queue,
    name: cl_command_queue_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetCommandQueueInfo", reply, || {
        let queue = Queue::lookup(queue)?;
        Ok(match name {
            CL_QUEUE_CONTEXT => Answer::pointer(queue.context.raw()),
            CL_QUEUE_DEVICE => Answer::pointer(queue.device.raw()),
            CL_QUEUE_REFERENCE_COUNT => Answer::uint(queue.references()),
            CL_QUEUE_PROPERTIES => Answer::ulong(queue.flags),
            CL_QUEUE_PROPERTIES_ARRAY => Answer::list(&queue.properties),
            CL_QUEUE_DEVICE_DEFAULT => Answer::pointer(ptr::null_mut()),
            CL_QUEUE_SIZE => refuse!(CL_INVALID_COMMAND_QUEUE, "only a device queue has a size"),
            _ => return Err(unknown(name)),
        })
    })
}

/// Commands are never held back for a flush.
pub extern "C" fn flush(queue: cl_command_queue) -> cl_int {
    status("clFlush", || Queue::lookup(queue).map(drop))
}

pub extern "C" fn finish(queue: cl_command_queue) -> cl_int {
    status("clFinish", || Queue::lookup(queue)?.finish())
}

pub unsafe extern "C" fn marker_with_list(
    queue: cl_command_queue,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMarkerWithWaitList", queue, events, |command| {
        command.submit_idle(CL_COMMAND_MARKER)
    })
}

pub unsafe extern "C" fn barrier_with_list(
    queue: cl_command_queue,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueBarrierWithWaitList", queue, events, |command| {
        command.submit_idle(CL_COMMAND_BARRIER)
    })
}

pub unsafe extern "C" fn marker(queue: cl_command_queue, event: *mut cl_event) -> cl_int {
    // SAFETY: `event` is null or writable.
    let events = unsafe { Events::new(0, ptr::null(), event) };
    enqueue("clEnqueueMarker", queue, events, |command| {
        ensure!(!event.is_null(), CL_INVALID_VALUE, "event is null");
        command.submit_idle(CL_COMMAND_MARKER)
    })
}

pub extern "C" fn barrier(queue: cl_command_queue) -> cl_int {
    enqueue("clEnqueueBarrier", queue, Events::NONE, |command| {
        command.submit_idle(CL_COMMAND_BARRIER)
    })
}

pub unsafe extern "C" fn wait_for_events(
    queue: cl_command_queue,
    count: cl_uint,
    after: *const cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events.
    let events = unsafe { Events::new(count, after, ptr::null_mut()) };
    enqueue("clEnqueueWaitForEvents", queue, events, |command| {
        // SAFETY: as above. This call has its own codes for a wrong list.
        unsafe { event::lookup_all(count, after) }?;
        command.submit_idle(CL_COMMAND_BARRIER)
    })
}
