//! The order of commands, user events, callbacks and profiling.

use std::{ffi::c_void, sync::Mutex, thread};

use crate::host::*;

#[test]
fn a_user_event_holds_back_only_what_follows_it() {
    isolated(&[], || {
        let ordered = Host::new();
        let unordered = ordered.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let [a, b] = [(); 2].map(|()| ordered.buffer(0, &[0; 3]));
        let gate = ordered.user_event();
        let held = ordered.fill(a, 0..2, 1, &[gate]);
        let next = ordered.fill(a, 1..3, 2, &[]);
        let also_held = unordered.fill(b, 0..1, 3, &[gate]);
        let free = unordered.fill(b, 1..2, 4, &[]);
        let mut marker = null_mut();
        ok!(clEnqueueMarkerWithWaitList(unordered.queue, 0, null(), &raw mut marker));
        let past_marker = unordered.fill(b, 2..3, 5, &[]);
        ok!(clEnqueueBarrier(unordered.queue));
        let past_barrier = unordered.fill(b, 0..1, 6, &[]);
        ok!(clWaitForEvents(2, [free, past_marker].as_ptr()));
        assert_eq!([held, next, also_held, marker, past_barrier].map(status_of), [CL_QUEUED; 5]);

        let address = gate.expose_provenance();
        let opener =
            thread::spawn(move || ok!(clSetUserEventStatus(address as cl_event, CL_COMPLETE)));
        assert_eq!(ordered.read::<i32>(a, 3), [1, 2, 2]);
        opener.join().unwrap();
        assert_eq!(cl!(clSetUserEventStatus(gate, CL_COMPLETE)), CL_INVALID_OPERATION);
        assert_eq!(cl!(clSetUserEventStatus(held, CL_COMPLETE)), CL_INVALID_EVENT);
        assert_eq!(unordered.read::<i32>(b, 3), [6, 4, 5]);
    });
}

#[test]
fn a_failed_user_event_ends_a_long_chain_without_running_it() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, gate) = (host.buffer(0, &[7]), host.user_event());
        let last = (0..50_000).fold(gate, |earlier, _| host.fill(mem, 0..1, 0, &[earlier]));
        ok!(clSetUserEventStatus(gate, -99));
        assert_eq!(cl!(clWaitForEvents(1, &last)), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        assert!(status_of(gate) == -99 && status_of(last) < 0);
        assert_eq!(host.read::<i32>(mem, 1), [7]);
    });
}

#[test]
fn callbacks_come_in_order_and_may_take_the_callers_lock() {
    static STATUSES: Mutex<Vec<cl_int>> = Mutex::new(Vec::new());
    extern "C" fn note(event: cl_event, status: cl_int, _: *mut c_void) {
        assert!(status_of(event) <= status);
        STATUSES.lock().unwrap().push(status);
    }
    isolated(&[], || {
        let host = Host::new();
        let (mem, gate) = (host.empty(0, 4), host.user_event());
        let event = host.fill(mem, 0..1, 0, &[gate]);
        let held = STATUSES.lock().unwrap();
        for status in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
            ok!(clSetEventCallback(event, status, Some(note), null_mut()));
        }
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        ok!(clSetEventCallback(event, CL_COMPLETE, Some(note), null_mut()));
        ok!(clReleaseEvent(event));
        ok!(clFinish(host.queue));
        drop(held);
        while STATUSES.lock().unwrap().len() < 4 {
            thread::yield_now();
        }
        assert_eq!(*STATUSES.lock().unwrap(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE, CL_COMPLETE]);
    });
}

#[test]
fn profiles_rise_and_need_the_flag() {
    isolated(&[], || {
        let plain = Host::new();
        let kernel = plain.kernel("kernel void k() {}", &[]);
        let event = plain.launch(kernel, 1);
        let asked = cl!(clGetEventProfilingInfo(
            event,
            CL_PROFILING_COMMAND_END,
            0,
            null_mut(),
            null_mut()
        ));
        assert_eq!(asked, CL_PROFILING_INFO_NOT_AVAILABLE);
        let (event, mut now) = (plain.with_queue(CL_QUEUE_PROFILING_ENABLE).launch(kernel, 1), 0);
        ok!(clWaitForEvents(1, &event));
        ok!(clGetHostTimer(plain.device, &raw mut now));
        let stages = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
        let times = stages.map(|stage| info!(u64, clGetEventProfilingInfo(event, stage))[0]);
        assert!([1].into_iter().chain(times).chain([now]).is_sorted());
    });
}

#[test]
fn a_user_event_that_is_released_unset_lets_nothing_run() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, gate) = (host.buffer(0, &[7]), host.user_event());
        let held = host.fill(mem, 0..1, 0, &[gate]);
        ok!(clReleaseEvent(gate));
        assert_eq!(status_of(held), CL_QUEUED);
        assert_eq!(host.with_queue(0).read::<i32>(mem, 1), [7]);
    });
}
