//! The environment's variables.

use std::time::Duration;

use refkern_icd::{record::Content, settings::Settings};
use refkern_runtime::{Allow, DeviceInfo, DeviceKind, FindingKind};

use crate::host::*;

fn find(kind: cl_device_type) -> cl_int {
    let mut count = 0;
    cl!(clGetDeviceIDs(platform(), kind, 0, null_mut(), &raw mut count))
}

#[test]
fn settings_survive_the_environment() {
    let mut settings = Settings::default();
    (settings.checked, settings.as_gpu, settings.quiet) = (false, true, true);
    settings.allow = vec![Allow::HandOff, FindingKind::DataRace.into()];
    (settings.time_limit, settings.threads) = (Some(Duration::from_millis(61_500)), Some(3));
    (settings.like, settings.capture) = (Some("a, b.toml".into()), Some("ü".into()));
    let variables = settings.to_env();
    let variables = variables.iter().map(|(name, value)| (*name, value.to_str().unwrap()));
    isolated(&Vec::from_iter(variables), || assert_eq!(Settings::from_env().unwrap(), settings));
}

#[test]
fn the_device_is_a_cpu() {
    isolated(&[], || {
        let kinds = [CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_DEFAULT, CL_DEVICE_TYPE_GPU, 0];
        assert_eq!(
            kinds.map(find),
            [CL_SUCCESS, CL_SUCCESS, CL_DEVICE_NOT_FOUND, CL_INVALID_DEVICE_TYPE]
        );
    });
}

#[test]
fn it_can_pose_as_a_gpu_with_a_profiles_limits() {
    isolated(&[("REFKERN_AS", "gpu"), ("REFKERN_LIKE", "small.toml")], || {
        let mut small = DeviceInfo::new("small", DeviceKind::Gpu);
        (small.max_group_size, small.max_constant_args, small.max_parameter_bytes) = (64, 8, 1024);
        small.extensions.retain(|name| name != "cl_khr_fp64");
        refkern_runtime::profile::save(&small, "small.toml").unwrap();
        assert_eq!(
            [CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_CPU].map(find),
            [CL_SUCCESS, CL_DEVICE_NOT_FOUND]
        );
        let host = Host::new();
        assert_eq!(info!(usize, clGetDeviceInfo(host.device, CL_DEVICE_MAX_WORK_GROUP_SIZE)), [64]);
        assert_eq!(info!(u32, clGetDeviceInfo(host.device, CL_DEVICE_MAX_CONSTANT_ARGS)), [8]);
        assert_eq!(
            info!(usize, clGetDeviceInfo(host.device, CL_DEVICE_MAX_PARAMETER_SIZE)),
            [1024]
        );
        assert_eq!(info!(u64, clGetDeviceInfo(host.device, CL_DEVICE_DOUBLE_FP_CONFIG)), [0]);
        let program = host.program("kernel void k(global double *p) { *p += 1; }");
        assert_eq!(build(program, c""), CL_BUILD_PROGRAM_FAILURE);
    });
}

#[test]
fn what_is_allowed_runs_and_is_not_told() {
    isolated(&[("REFKERN_ALLOW", "const-write, host-misuse")], || {
        let host = Host::new();
        let [input, output] =
            [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].map(|flag| host.buffer(flag, &[flag as i32]));
        host.launch(host.kernel(COPY, &[input, output]), 1);
        assert_eq!(host.read::<i32>(input, 1), [CL_MEM_WRITE_ONLY as i32]);
        assert_findings(&[]);
    });
}

#[test]
fn a_launch_fails_at_the_time_limit_and_the_queue_goes_on() {
    isolated(&[("REFKERN_TIMEOUT", "20ms")], || {
        let host = Host::new();
        let mem = host.buffer(0, &[1]);
        let kernel = host.kernel("kernel void k(global volatile int *p) { while (*p); }", &[mem]);
        assert_eq!(host.try_launch(kernel, 1, &[]), Err(CL_OUT_OF_RESOURCES));
        assert_findings(&["timeout"]);
        assert_eq!(host.read::<i32>(mem, 1), [1]);
    });
}

#[test]
fn a_wrong_variable_is_named_and_leaves_no_platform() {
    let printed = isolated(&[("REFKERN_TIMEOUT", "soon")], || {
        let (mut count, list) = (1, refkern_icd::clIcdGetPlatformIDsKHR);
        assert_eq!(
            (call!(list(0, null_mut(), &raw mut count)), count),
            (CL_PLATFORM_NOT_FOUND_KHR, 0)
        );
    });
    assert!(printed.is_none_or(|text| text.contains("cannot start: REFKERN_TIMEOUT is \"soon\"")));
}

#[test]
fn a_profile_that_cannot_be_read_is_recorded() {
    isolated(&[("REFKERN_LIKE", "missing.toml")], || {
        let (mut count, list) = (1, refkern_icd::clIcdGetPlatformIDsKHR);
        call!(list(0, null_mut(), &raw mut count));
        assert!(
            matches!(&records()[..], [Content::Trouble { message, .. }] if message.contains("missing.toml"))
        );
    });
}
