//! What a host program may do around its calls.

use std::{cell::OnceCell, thread};

use crate::host::*;

#[test]
#[cfg(target_arch = "x86_64")]
fn the_hosts_rounding_mode_does_not_reach_a_build() {
    const DOWNWARD: i32 = 0x400;
    unsafe extern "C" {
        safe fn fesetround(mode: i32) -> i32;
    }
    isolated(&[], || {
        let host = Host::new();
        let out = host.empty(0, 12);
        let source =
            "kernel void k(global float *p) { p[0] = 0.1f; p[1] = 1.0f / 3.0f; p[2] = 16777219; }";
        fesetround(DOWNWARD);
        host.launch(host.kernel(source, &[out]), 1);
        fesetround(0);
        assert_eq!(host.read::<f32>(out, 3), [0.1, 1.0 / 3.0, 16_777_220.0]);
    });
}

#[test]
fn a_probe_of_the_device_is_refused_in_silence() {
    isolated(&[], || {
        let code = cl!(clGetDeviceInfo(Host::new().device, 0x7777, 0, null_mut(), null_mut()));
        assert_eq!((code, records()), (CL_INVALID_VALUE, vec![]));
    });
}

/// As in an `atexit` handler, the thread's other variables are destroyed by then.
#[test]
fn a_kernel_is_compiled_in_a_threads_last_destructor() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            launch();
        }
    }
    thread_local!(static LATE: OnceCell<Late> = const { OnceCell::new() });
    fn launch() {
        let host = Host::new();
        let counter = host.buffer(0, &[41]);
        host.launch(host.kernel(INCREMENT, &[counter]), 1);
        assert_eq!(host.read::<i32>(counter, 1), [42]);
    }
    isolated(&[], || {
        let work = || {
            LATE.with(|late| _ = late.get_or_init(|| Late));
            launch();
        };
        thread::spawn(work).join().unwrap();
        assert_eq!(records(), []);
    });
}
