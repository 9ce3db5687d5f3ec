//! Sub-devices.

use crate::{host::*, language::launch_in_groups};

const FIVE_UNITS: &[(&str, &str)] = &[("REFKERN_THREADS", "5")];

fn partition(device: cl_device_id, properties: &[isize]) -> Result<Vec<cl_device_id>, cl_int> {
    let (mut parts, mut count, properties) =
        (vec![null_mut(); 8], 0, [properties, &[0, 0]].concat());
    match cl!(clCreateSubDevices(
        device,
        properties.as_ptr(),
        8,
        parts.as_mut_ptr(),
        &raw mut count
    )) {
        CL_SUCCESS => Ok(parts[..count as usize].to_vec()),
        code => Err(code),
    }
}

#[test]
fn a_device_is_partitioned_equally_or_by_counts() {
    isolated(FIVE_UNITS, || {
        let (root, [equally, by_counts]) =
            (Host::new().device, [CL_DEVICE_PARTITION_EQUALLY, CL_DEVICE_PARTITION_BY_COUNTS]);
        let units = |device, properties: &[isize]| {
            let of = |part| info!(u32, clGetDeviceInfo(part, CL_DEVICE_MAX_COMPUTE_UNITS))[0];
            partition(device, properties).map(|parts| Vec::from_iter(parts.into_iter().map(of)))
        };
        assert_eq!(units(root, &[equally, 2]), Ok(vec![2, 2]));
        assert_eq!(units(root, &[by_counts, 1, 3]), Ok(vec![1, 3]));
        assert_eq!(units(root, &[by_counts, 3, 3]), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
        assert_eq!(units(root, &[equally, 5]), Err(CL_DEVICE_PARTITION_FAILED));
        assert_eq!(units(root, &[equally, 6]), Err(CL_INVALID_DEVICE_PARTITION_COUNT));
        assert_eq!(units(root, &[equally, 0]), Err(CL_INVALID_VALUE));

        let part = partition(root, &[by_counts, 3]).unwrap()[0];
        assert_eq!(units(part, &[equally, 1]), Ok(vec![1; 3]));
        assert_eq!(info!(usize, clGetDeviceInfo(part, CL_DEVICE_PARENT_DEVICE)), [root.addr()]);
        assert_eq!(
            info!(isize, clGetDeviceInfo(part, CL_DEVICE_PARTITION_TYPE)),
            [by_counts, 3, 0, 0]
        );
        let lone = partition(root, &[by_counts, 1]).unwrap()[0];
        assert_eq!([(); 2].map(|()| cl!(clReleaseDevice(lone))), [CL_SUCCESS, CL_INVALID_DEVICE]);
    });
}

#[test]
fn sub_devices_of_one_context_share_buffers_but_not_variables() {
    isolated(FIVE_UNITS, || {
        let root = Host::new().device;
        let parts = partition(root, &[CL_DEVICE_PARTITION_EQUALLY, 2]).unwrap();
        let context = make!(clCreateContext(null(), 2, parts.as_ptr(), None, null_mut())).unwrap();
        assert_eq!(make!(clCreateCommandQueue(context, root, 0)), Err(CL_INVALID_DEVICE));
        let [a, b] =
            [0, 1].map(|at| Host { device: parts[at], context, queue: null_mut() }.with_queue(0));
        assert_eq!(
            info!(usize, clGetCommandQueueInfo(b.queue, CL_QUEUE_DEVICE)),
            [b.device.addr()]
        );

        let source = "global int n; kernel void k(global int *p) { *p = 10 * *p + ++n; }";
        let (digits, program) = (a.buffer(0, &[0]), a.built(source, c"-cl-std=CL3.0"));
        assert_eq!(info!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES)).len(), 2);
        for host in [a, a, b, a] {
            host.launch(kernel_of(program, &[digits]), 1);
            host.finish();
        }
        assert_eq!(b.read::<i32>(digits, 1), [1213]);
        assert_findings(&[]);
    });
}

/// Two sub-devices of one context, each with a queue.
fn siblings(counts: [isize; 2]) -> [Host; 2] {
    let [first, second] = counts;
    let parts =
        partition(Host::new().device, &[CL_DEVICE_PARTITION_BY_COUNTS, first, second]).unwrap();
    let context = make!(clCreateContext(null(), 2, parts.as_ptr(), None, null_mut())).unwrap();
    [0, 1].map(|at| Host { device: parts[at], context, queue: null_mut() }.with_queue(0))
}

fn build_for(host: Host, program: cl_program, options: &std::ffi::CStr) -> cl_int {
    cl!(clBuildProgram(program, 1, &host.device, options.as_ptr(), None, null_mut()))
}

#[test]
fn a_sub_device_runs_no_more_groups_at_once_than_it_has_units() {
    let source = "kernel void k(global int *now, global int *most, global int *work) {
        if (get_local_id(0) == 0) atomic_max(most, atomic_inc(now) + 1);
        barrier(CLK_GLOBAL_MEM_FENCE);
        for (int i = 0; i < 200; i++) atomic_inc(work);
        barrier(CLK_GLOBAL_MEM_FENCE);
        if (get_local_id(0) == 0) atomic_dec(now);
    }";
    isolated(&[FIVE_UNITS[0], ("REFKERN_CHECK", "0")], || {
        for (host, units) in siblings([1, 2]).into_iter().zip(1..) {
            let buffers @ [_, most, work] = [(); 3].map(|()| host.buffer(0, &[0]));
            let (kernel, global, local) = (host.kernel(source, &buffers), 256 * 64, 64);
            assert_eq!(launch_in_groups(&host, kernel, global, local), CL_SUCCESS);
            assert_eq!(host.read::<i32>(work, 1), [256 * 64 * 200]);
            assert!((1..=units).contains(&host.read::<i32>(most, 1)[0]));
        }
    });
}

#[test]
fn each_device_has_a_build_of_its_own() {
    isolated(FIVE_UNITS, || {
        let [a, b] = siblings([2, 2]);
        let program = a.program("kernel void k(global T *p) { *p = 10 * *p + N; }");
        let digits = a.buffer(0, &[0]);
        assert_eq!(build_for(Host::new(), program, c""), CL_INVALID_DEVICE);
        assert_eq!(build_for(a, program, c"-DT=int -DN=1"), CL_SUCCESS);
        let status = |host: Host| {
            info!(cl_int, clGetProgramBuildInfo(program, host.device, CL_PROGRAM_BUILD_STATUS))[0]
        };
        assert_eq!([a, b].map(status), [CL_BUILD_SUCCESS, CL_BUILD_NONE]);
        let sizes = info!(usize, clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES));
        assert!(sizes[0] > 0 && sizes[1] == 0);
        let kernel = kernel_of(program, &[digits]);
        assert_eq!(b.try_launch(kernel, 1, &[]), Err(CL_INVALID_PROGRAM_EXECUTABLE));
        ok!(clReleaseKernel(kernel));

        assert_eq!(build_for(b, program, c"-DT=float -DN=2"), CL_SUCCESS);
        let made = make!(clCreateKernel(program, c"k".as_ptr()));
        assert_eq!(made, Err(CL_INVALID_KERNEL_DEFINITION));

        assert_eq!(build_for(b, program, c"-DT=int -DN=2"), CL_SUCCESS);
        let kernel = kernel_of(program, &[digits]);
        let device = partition(b.device, &[CL_DEVICE_PARTITION_EQUALLY, 1]).unwrap()[0];
        for host in [a, b, a, Host { device, ..b }.with_queue(0)] {
            host.launch(kernel, 1);
            host.finish();
        }
        assert_eq!(a.read::<i32>(digits, 1), [1212]);
    });
}

#[test]
fn a_build_for_a_parent_serves_its_parts() {
    isolated(FIVE_UNITS, || {
        let root = Host::new().device;
        let devices = [partition(root, &[CL_DEVICE_PARTITION_EQUALLY, 2]).unwrap()[0], root];
        let context =
            make!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
        let [part, whole] =
            devices.map(|device| Host { device, context, queue: null_mut() }.with_queue(0));
        let (program, mem) = (part.program(ONES), part.buffer(0, &[0]));
        assert_eq!(build_for(whole, program, c""), CL_SUCCESS);
        let status =
            info!(cl_int, clGetProgramBuildInfo(program, part.device, CL_PROGRAM_BUILD_STATUS));
        assert_eq!(status, [CL_BUILD_SUCCESS]);
        part.launch(kernel_of(program, &[mem]), 1);
        assert_eq!(part.read::<i32>(mem, 1), [1]);
    });
}
