//! Released handles, many threads, forks, and long runs.

use std::{
    ffi::c_void,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    thread,
};

use crate::host::*;

#[test]
fn a_handle_that_is_released_or_of_another_type_is_refused() {
    isolated(&[], || {
        let (host, table) = (Host::new(), table());
        let program = host.program(INCREMENT);
        build(program, c"");
        let kinds = [
            (
                kernel_of(program, &[]),
                table.clRetainKernel,
                table.clReleaseKernel,
                CL_INVALID_KERNEL,
            ),
            (program, table.clRetainProgram, table.clReleaseProgram, CL_INVALID_PROGRAM),
            (host.user_event(), table.clRetainEvent, table.clReleaseEvent, CL_INVALID_EVENT),
            (
                host.empty(0, 4),
                table.clRetainMemObject,
                table.clReleaseMemObject,
                CL_INVALID_MEM_OBJECT,
            ),
            (
                host.queue,
                table.clRetainCommandQueue,
                table.clReleaseCommandQueue,
                CL_INVALID_COMMAND_QUEUE,
            ),
            (host.context, table.clRetainContext, table.clReleaseContext, CL_INVALID_CONTEXT),
        ];
        for (handle, retain, release, code) in kinds {
            let (retain, release) = (retain.unwrap(), release.unwrap());
            let others = kinds.iter().map(|kind| kind.0).filter(|&other| other != handle);
            for other in others.chain([null_mut(), 8 as *mut c_void, host.device]) {
                assert_eq!([call!(retain(other)), call!(release(other))], [code; 2]);
            }
            let codes =
                [retain, release, release, release, retain].map(|count| call!(count(handle)));
            assert_eq!(codes, [CL_SUCCESS, CL_SUCCESS, CL_SUCCESS, code, code]);
            // SAFETY: the loader reads this much through any handle that it is given.
            let read = unsafe { *handle.cast::<*const cl_icd::_cl_icd_dispatch>() };
            assert!(std::ptr::eq(read, table));
        }
    });
}

#[test]
fn an_object_lives_while_another_needs_it() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.buffer(0, &[1]);
        let kernel = host.kernel(INCREMENT, &[mem]);
        ok!(clReleaseProgram(
            info!(usize, clGetKernelInfo(kernel, CL_KERNEL_PROGRAM))[0] as cl_program
        ));
        ok!(clReleaseContext(host.context));
        assert_eq!(cl!(clReleaseContext(host.context)), CL_INVALID_CONTEXT);
        host.launch(kernel, 1);
        assert_eq!(host.with_queue(0).read::<i32>(mem, 1), [2]);
    });
}

#[test]
fn threads_that_share_a_queue_lose_no_command() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.buffer(0, &[0; 64]);
        let kernel = host.kernel(INCREMENT, &[mem]).expose_provenance();
        let work = || {
            for round in 0..200 {
                let gate = host.user_event();
                let event = host.try_launch(kernel as cl_kernel, 64, &[gate][..round % 2]).unwrap();
                ok!(clSetUserEventStatus(gate, CL_COMPLETE));
                (round % 3 == 0).then(|| ok!(clWaitForEvents(1, &event)));
            }
        };
        thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(host.read::<i32>(mem, 64), [1600; 64]);
        assert_findings(&[]);
    });
}

#[test]
fn threads_may_release_what_others_are_using() {
    isolated(&[("REFKERN_QUIET", "1")], || {
        let host = Host::new();
        let kernel = host.kernel(INCREMENT, &[host.buffer(0, &[0])]).expose_provenance();
        let (latest, kernel) = (AtomicUsize::new(0), || kernel as cl_kernel);
        let work = || {
            for _ in 0..500 {
                let old = latest.swap(host.buffer(0, &[0]).expose_provenance(), Relaxed);
                let (current, queue) = (latest.load(Relaxed) as cl_mem, host.with_queue(0));
                let codes = [set_arg(kernel(), 0, current), cl!(clReleaseMemObject(old as cl_mem))];
                assert!(
                    codes.iter().all(|code| matches!(*code, CL_SUCCESS | CL_INVALID_MEM_OBJECT))
                );
                queue.launch(kernel(), 1);
                ok!(clReleaseCommandQueue(queue.queue));
            }
        };
        thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(work))));
    });
}

#[test]
fn a_forked_child_launches_and_exits_with_work_pending() {
    isolated(&[("REFKERN_THREADS", "2"), ("REFKERN_TIMEOUT", "1min")], || {
        let host = Host::new();
        let mem = host.buffer(0, &[0; 4096]);
        let kernel = host.kernel(INCREMENT, &[mem]);
        host.launch(kernel, 4096);
        // SAFETY: the child runs only the lines below.
        let child = unsafe { libc::fork() };
        if child == 0 {
            host.launch(kernel, 4096);
            let total: i32 = host.read::<i32>(mem, 4096).iter().sum();
            host.launch(kernel, 4128);
            host.try_launch(kernel, 1, &[host.user_event()]).unwrap();
            std::process::exit(total / 4096);
        }
        let mut status = 0;
        // SAFETY: `status` is ours to write.
        unsafe { libc::waitpid(child, &raw mut status, 0) };
        assert_eq!((libc::WIFEXITED(status), libc::WEXITSTATUS(status)), (true, 2));
        assert_findings(&["out-of-bounds"]);
    });
}

#[test]
#[cfg(target_os = "linux")]
fn memory_is_flat_over_many_launches_that_nobody_waits_for() {
    let resident_pages = || -> i64 {
        let text = std::fs::read_to_string("/proc/self/statm").unwrap();
        text.split(' ').nth(1).unwrap().parse().unwrap()
    };
    isolated(&[], || {
        let host = Host::new().with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let kernel =
            host.kernel("kernel void k(global int *p) { p[1] = 0; }", &[host.buffer(0, &[0])]);
        let run = |count| (0..count).for_each(|_| ok!(clReleaseEvent(host.launch(kernel, 1))));
        run(5_000);
        let before = resident_pages();
        run(10_000);
        // Sixteen bytes a launch would pass this.
        assert!(resident_pages() - before < 39);
        assert_findings(&["out-of-bounds"]);
    });
}
