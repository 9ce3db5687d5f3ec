//! What a host program may do around its calls.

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
