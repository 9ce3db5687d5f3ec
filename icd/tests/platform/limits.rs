//! What the device states can be used.

use crate::host::*;

#[test]
fn all_the_local_memory_and_no_more() {
    isolated(&[], || {
        let host = Host::new();
        let bytes = info!(usize, clGetDeviceInfo(host.device, CL_DEVICE_LOCAL_MEM_SIZE))[0];
        let source = "kernel void k(global int *p, local int *l) { l[*p] = 7; *p = l[*p]; }";
        let last = host.buffer(0, &[bytes as i32 / 4 - 1]);
        let kernel = host.kernel(source, &[last]);
        ok!(clSetKernelArg(kernel, 1, bytes, null()));
        host.launch(kernel, 1);
        assert_eq!(host.read::<i32>(last, 1), [7]);
        ok!(clSetKernelArg(kernel, 1, bytes + 4, null()));
        assert_eq!(host.try_launch(kernel, 1, &[]), Err(CL_OUT_OF_RESOURCES));
        assert_findings(&[]);
    });
}

#[test]
fn the_most_constant_arguments_one_of_the_largest_size() {
    isolated(&[], || {
        let host = Host::new();
        let count = info!(u32, clGetDeviceInfo(host.device, CL_DEVICE_MAX_CONSTANT_ARGS))[0];
        let ask = |name| info!(usize, clGetDeviceInfo(host.device, name))[0];
        // One more parameter takes the result.
        let count = (count as usize).min(ask(CL_DEVICE_MAX_PARAMETER_SIZE) / 8 - 1);
        let len = ask(CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE) / 4;
        let params = String::from_iter((1..count).map(|at| format!(", constant int *c{at}")));
        let terms = String::from_iter((1..count).map(|at| format!(" + *c{at}")));
        let source = format!(
            "kernel void k(global int *p, constant int *c{params}) {{ *p = c[{len} - 1]{terms}; }}"
        );
        let mut buffers = vec![host.empty(0, 4), host.buffer(0, &vec![1; len])];
        buffers.extend((1..count).map(|_| host.buffer(0, &[1])));
        host.launch(host.kernel(&source, &buffers), 1);
        assert_eq!(host.read::<i32>(buffers[0], 1), [count as i32]);
        assert_findings(&[]);
    });
}

#[test]
fn doubles_have_what_opencl_1_2_requires() {
    isolated(&[], || {
        let stated = info!(u64, clGetDeviceInfo(Host::new().device, CL_DEVICE_DOUBLE_FP_CONFIG))[0];
        let modes = CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF;
        assert_eq!(stated, modes | CL_FP_FMA | CL_FP_INF_NAN | CL_FP_DENORM);
    });
}
