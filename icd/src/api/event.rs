//! Events.

use super::{edge::counted, prelude::*};

counted!(Event, "clRetainEvent", "clReleaseEvent");

pub unsafe fn lookup_all(count: cl_uint, events: *const cl_event) -> Result<Vec<Arc<Event>>> {
    // SAFETY: the caller vouches for `count` events.
    unsafe { list("event_list", events, count as usize) }?
        .iter()
        .map(|&raw| Event::lookup(raw))
        .collect()
}

pub unsafe extern "C" fn wait(count: cl_uint, events: *const cl_event) -> cl_int {
    status("clWaitForEvents", || {
        // SAFETY: `events` has `count` events.
        let events = unsafe { lookup_all(count, events) }?;
        events
            .iter()
            .try_for_each(|event| events[0].context.must_be(&event.context, "an event"))?;
        Event::wait_for(&events)
    })
}

pub unsafe extern "C" fn create_user(context: cl_context, code: *mut cl_int) -> cl_event {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateUserEvent", code, || Ok(Event::user(&Context::lookup(context)?).publish()))
}

pub extern "C" fn set_user_status(event: cl_event, end: cl_int) -> cl_int {
    status("clSetUserEventStatus", || {
        let event = Event::lookup(event)?;
        ensure!(event.queue.is_none(), CL_INVALID_EVENT, "the event is a command's, not a user's");
        ensure!(end <= CL_COMPLETE, CL_INVALID_VALUE, "{end} is neither CL_COMPLETE nor negative");
        crate::core::order::background::catch_up();
        event.settle(end)
    })
}

pub unsafe extern "C" fn set_callback(
    raw: cl_event,
    wanted: cl_int,
    callback: Option<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    user_data: *mut c_void,
) -> cl_int {
    status("clSetEventCallback", || {
        let event = Event::lookup(raw)?;
        let Some(callback) = callback else { refuse!(CL_INVALID_VALUE, "pfn_notify is null") };
        let is_stage = matches!(wanted, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(is_stage, CL_INVALID_VALUE, "there are no callbacks for the status {wanted}");
        let (raw, user_data) = (UserData::new(raw), UserData::new(user_data));
        // SAFETY: the callback takes these three on any thread, and the event lives until it has run.
        let listener = move |status| unsafe { callback(raw.get(), status, user_data.get()) };
        event.listen(wanted, Box::new(listener));
        Ok(())
    })
}

pub unsafe extern "C" fn get_info(
    event: cl_event,
    name: cl_event_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetEventInfo", reply, || {
        let event = Event::lookup(event)?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => {
                Answer::pointer(event.queue.as_ref().map_or(ptr::null_mut(), |queue| queue.raw()))
            }
            CL_EVENT_CONTEXT => Answer::pointer(event.context.raw()),
            CL_EVENT_COMMAND_TYPE => Answer::uint(event.command_type),
            CL_EVENT_COMMAND_EXECUTION_STATUS => Answer::of(event.poll()),
            CL_EVENT_REFERENCE_COUNT => Answer::uint(event.references()),
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn get_profiling_info(
    event: cl_event,
    name: cl_profiling_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetEventProfilingInfo", reply, || {
        let event = Event::lookup(event)?;
        ensure!(
            event.queue.as_ref().is_some_and(|queue| queue.flags & CL_QUEUE_PROFILING_ENABLE != 0),
            CL_PROFILING_INFO_NOT_AVAILABLE,
            "the event is not from a queue with CL_QUEUE_PROFILING_ENABLE"
        );
        let Some(times) = event.timing() else {
            refuse!(CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete");
        };
        Ok(Answer::ulong(event.context.platform.time_of(match name {
            CL_PROFILING_COMMAND_QUEUED | CL_PROFILING_COMMAND_SUBMIT => times.queued,
            CL_PROFILING_COMMAND_START => times.started,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => times.ended,
            _ => return Err(unknown(name)),
        })))
    })
}
