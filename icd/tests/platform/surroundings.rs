//! What a host program may do around its calls.

use std::{cell::OnceCell, thread};

use refkern_icd::record::News;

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
        assert_eq!((code, news()), (CL_INVALID_VALUE, vec![]));
    });
}

/// The JIT compiler panics on a thread whose own variables are already destroyed.
#[test]
fn a_panic_is_trouble() {
    struct Late;
    impl Drop for Late {
        fn drop(&mut self) {
            _ = launch();
        }
    }
    thread_local!(static LATE: OnceCell<Late> = const { OnceCell::new() });
    fn launch() -> Result<cl_event, cl_int> {
        let host = Host::new();
        host.try_launch(host.kernel(INCREMENT, &[host.buffer(0, &[0])]), 1, &[])
    }
    isolated(&[], || {
        let work = || {
            LATE.with(|late| _ = late.get_or_init(|| Late));
            launch().unwrap();
        };
        thread::spawn(work).join().unwrap();
        let [News::Trouble { message }] = &news()[..] else { panic!("one trouble") };
        assert!(message.starts_with("clEnqueueNDRangeKernel: refkern has a bug"), "{message}");
    });
}
