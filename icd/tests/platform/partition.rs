//! Sub-devices.

use crate::host::*;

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
        assert_eq!(units(root, &[equally, 6]), Err(CL_DEVICE_PARTITION_FAILED));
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
