//! Callbacks may take a lock that the caller holds, since they run inside none of its calls.

use std::{
    ffi::{CStr, c_char, c_void},
    sync::Mutex,
};

use crate::host::*;

static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());

extern "C" fn note(_: *mut c_void, number: *mut c_void) {
    CALLS.lock().unwrap().push(number.addr());
}

fn number(value: usize) -> *mut c_void {
    std::ptr::without_provenance_mut(value)
}

#[test]
fn an_enqueued_free_calls_back_before_its_event_ends() {
    extern "C" fn free(
        _: cl_command_queue,
        _: cl_uint,
        svm: *mut *mut c_void,
        context: *mut c_void,
    ) {
        CALLS.lock().unwrap().push(1);
        // SAFETY: the list has one pointer.
        cl!(clSVMFree(context, unsafe { *svm }));
    }
    isolated(&[], || {
        let host @ Host { context, queue, .. } = Host::new();
        let (mut svm, mem) = (host.svm(0, 1), host.buffer(0, &[0]));
        host.start_copy(svm, host_memory(&[1]), 1);
        let held = CALLS.lock().unwrap();
        ok!(clEnqueueSVMFree(queue, 1, &raw mut svm, Some(free), context, 0, null(), null_mut()));
        assert_eq!(status_of(host.fill(mem, 0..1, 7, &[])), CL_QUEUED);
        drop(held);
        assert_eq!(host.read::<i32>(mem, 1), [7]);
        assert_eq!(*CALLS.lock().unwrap(), [1]);
        assert_eq!(records(), []);
    });
}

#[test]
fn a_build_calls_back_from_another_thread() {
    isolated(&[], || {
        let program = Host::new().program(ONES);
        let held = CALLS.lock().unwrap();
        ok!(clBuildProgram(program, 0, null(), null(), Some(note), number(1)));
        ok!(clReleaseProgram(program));
        drop(held);
        eventually(|| *CALLS.lock().unwrap() == [1]);
    });
}

#[test]
fn a_destructor_runs_inside_a_release_and_no_other_call() {
    isolated(&[], || {
        let host = Host::new();
        let [idle, busy] = [(); 2].map(|()| host.buffer(0, &[0]));
        ok!(clSetMemObjectDestructorCallback(idle, Some(note), number(1)));
        ok!(clSetMemObjectDestructorCallback(busy, Some(note), number(2)));
        ok!(clSetContextDestructorCallback(host.context, Some(note), number(3)));
        let gate = host.user_event();
        ok!(clReleaseEvent(host.fill(busy, 0..1, 0, &[gate])));
        [idle, busy].into_iter().for_each(|mem| ok!(clReleaseMemObject(mem)));
        let held = CALLS.lock().unwrap();
        assert_eq!(*held, [1]);
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        ok!(clReleaseEvent(gate));
        ok!(clReleaseCommandQueue(host.queue));
        ok!(clReleaseContext(host.context));
        drop(held);
        eventually(|| *CALLS.lock().unwrap() == [1, 2, 3]);
    });
}

#[test]
fn a_context_tells_its_own_callback_of_refusals_and_findings() {
    static HEARD: Mutex<Vec<(usize, String)>> = Mutex::new(Vec::new());
    extern "C" fn hear(text: *const c_char, _: *const c_void, _: usize, number: *mut c_void) {
        // SAFETY: the platform passes a string.
        let text = unsafe { CStr::from_ptr(text) }.to_string_lossy().into_owned();
        HEARD.lock().unwrap().push((number.addr(), text));
    }
    let assert_heard = |number: usize, text: &str| {
        eventually(|| !HEARD.lock().unwrap().is_empty());
        let heard = std::mem::take(&mut *HEARD.lock().unwrap());
        assert!(
            matches!(&heard[..], [(n, own)] if *n == number && own.contains(text)),
            "{heard:?}"
        );
    };
    isolated(&[], || {
        let device = Host::new().device;
        let context =
            |count, n| make!(clCreateContext(null(), count, &device, Some(hear), number(n)));
        assert_eq!(context(0, 3), Err(CL_INVALID_VALUE));
        assert_heard(3, "clCreateContext: CL_INVALID_VALUE");
        let [first, second] = [1, 2].map(|n| {
            Host { device, context: context(1, n).unwrap(), queue: null_mut() }.with_queue(0)
        });

        let held = HEARD.lock().unwrap();
        assert_eq!(set_arg(second.kernel(ONES, &[]), 1, 0), CL_INVALID_ARG_INDEX);
        drop(held);
        assert_heard(2, "clSetKernelArg: CL_INVALID_ARG_INDEX: kernel `k` has no argument 1");

        let gate = first.user_event();
        first.try_launch(first.kernel(ONES, &[first.empty(0, 4)]), 2, &[gate]).unwrap();
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_heard(1, "out-of-bounds in kernel `k`");
    });
}
