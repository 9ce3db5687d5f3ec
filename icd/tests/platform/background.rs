//! A large launch goes on after its call has returned, and no finding is lost by that.

use std::{io, sync::mpsc, thread};

use crate::host::*;

const ITEMS: usize = 1 << 18;

/// It takes long enough to be under way at the host's next call, and its last work-item overruns
/// if `p` has no spare element.
const SLOW: &str = "kernel void k(global uint *p) {
    uint x = get_global_id(0);
    for (int i = 0; i < 2000; i++) x = (x ^ x >> 15) * 0x2c1b3c6du;
    p[get_global_id(0) + 1] = x | 1;
}";

#[test]
fn a_large_launch_is_under_way_when_its_call_returns() {
    isolated(&[], || {
        let host = Host::new();
        let source = "kernel void k(global int *p) {
            p[get_global_id(0)] = 1;
            if (get_global_id(0) == 0) printf(\"done\\n\");
        }";
        let (mem, (open, opened)) = (host.empty(0, 4 * ITEMS), mpsc::channel());
        let (kernel, (close, closed)) = (host.kernel(source, &[mem]), mpsc::channel());
        // The launch cannot end while another thread holds the output.
        let holder = thread::spawn(move || {
            let _output = io::stdout().lock();
            close.send(()).unwrap();
            opened.recv().unwrap()
        });
        closed.recv().unwrap();
        let event = host.launch(kernel, ITEMS);
        let status = status_of(event);
        open.send(()).unwrap();
        holder.join().unwrap();
        assert_eq!(status, CL_RUNNING);
        assert!(host.with_queue(0).read::<i32>(mem, ITEMS).iter().all(|&value| value == 1));
        assert_eq!(status_of(event), CL_COMPLETE);
        assert_findings(&["host-misuse"]);
    });
}

#[test]
fn the_source_of_a_write_behind_it_is_watched() {
    isolated(&[], || {
        let (host, source) = (Host::new(), host_memory(&[1]));
        let mem = host.empty(0, 4 * ITEMS + 4);
        host.launch(host.kernel(SLOW, &[mem]), ITEMS);
        host.start_write(mem, source, 1);
        ints(source, 1)[0] = 2;
        host.finish();
        assert_findings(&["the host changes the source"]);
    });
}

#[test]
fn freeing_its_memory_is_a_mistake() {
    isolated(&[], || {
        let host = Host::new();
        let (svm, kernel) = (host.svm(0, ITEMS + 1), host.kernel(SLOW, &[]));
        set_pointer(kernel, 0, svm);
        host.launch(kernel, ITEMS);
        cl!(clSVMFree(host.context, svm));
        assert_findings(&["host-misuse"]);
    });
}

#[test]
fn it_waits_for_a_user_event_without_holding_the_host() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, gate) = (host.buffer(0, &vec![0; ITEMS]), host.user_event());
        host.try_launch(host.kernel(INCREMENT, &[mem]), ITEMS, &[gate]).unwrap();
        host.launch(host.kernel(INCREMENT, &[mem]), ITEMS);
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert!(host.read::<i32>(mem, ITEMS).iter().all(|&value| value == 2));
        assert_findings(&[]);
    });
}

#[test]
fn a_launch_on_memory_that_the_host_reaches_ends_inside_its_call() {
    isolated(&[], || {
        let (host, own) = (Host::new(), host_memory(&vec![0; ITEMS + 1]));
        let event = host.launch(host.kernel(SLOW, &[host.over(own, ITEMS + 1)]), ITEMS);
        assert_eq!(status_of(event), CL_COMPLETE);
    });
}

#[test]
fn a_fork_and_an_exit_wait_for_it() {
    let output = isolated(&[], || {
        let host = Host::new();
        let (roomy, tight) = (host.empty(0, 4 * ITEMS + 4), host.empty(0, 4 * ITEMS));
        let event = host.launch(host.kernel(SLOW, &[roomy]), ITEMS);
        // SAFETY: the child runs only the line below.
        let child = unsafe { libc::fork() };
        if child == 0 {
            std::process::exit(status_of(event));
        }
        let mut status = -1;
        // SAFETY: `status` is ours to write.
        unsafe { libc::waitpid(child, &raw mut status, 0) };
        assert_eq!(status, CL_COMPLETE);
        host.launch(host.kernel(SLOW, &[tight]), ITEMS);
    });
    assert!(output.is_none_or(|text| text.contains("out-of-bounds")));
}
