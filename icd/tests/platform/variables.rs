//! Program-scope variables.

use crate::host::*;

const COUNTER: &str = "global int count = 5;
    global short unused[3];
    kernel void k(global int *p) { p[0] = ++count; }
    kernel void reset() { count = 0; }";

fn next(host: &Host, kernel: cl_kernel) -> i32 {
    let out = host.buffer(0, &[0]);
    assert_eq!(set_arg(kernel, 0, out), CL_SUCCESS);
    host.launch(kernel, 1);
    host.read(out, 1)[0]
}

#[test]
fn the_kernels_of_one_build_share_its_variables() {
    isolated(&[], || {
        let host = Host::new();
        let [program, other] = [(); 2].map(|()| host.built(COUNTER, c"-cl-std=CL3.0"));
        let kernel = kernel_of(program, &[]);
        assert_eq!([(); 2].map(|()| next(&host, kernel)), [6, 7]);
        assert_eq!(next(&host, kernel_of(other, &[])), 6);
        let reset = make!(clCreateKernel(program, c"reset".as_ptr())).unwrap();
        host.launch(reset, 1);
        assert_eq!(next(&host, kernel), 1);

        let name = CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE;
        assert!(info!(usize, clGetProgramBuildInfo(program, host.device, name))[0] >= 4);
        [kernel, reset].into_iter().for_each(|kernel| ok!(clReleaseKernel(kernel)));
        assert_eq!(build(program, c"-cl-std=CL2.0"), CL_SUCCESS);
        assert_eq!(next(&host, kernel_of(program, &[])), 6);
        assert_findings(&[]);
    });
}

#[test]
fn two_queues_conflict_over_a_variable_and_the_replay_changes_nothing() {
    isolated(&[], || {
        let (first, source) = (
            Host::new(),
            "global int counts[2];
            kernel void k(global int *p, int i) { p[0] = ++counts[i]; }",
        );
        let (second, kernel) = (first.with_queue(0), first.kernel_3(source, &[]));
        let count = |host: &Host, index: i32| {
            let out = host.buffer(0, &[0]);
            assert_eq!([set_arg(kernel, 0, out), set_arg(kernel, 1, index)], [CL_SUCCESS; 2]);
            host.launch(kernel, 1);
            out
        };
        count(&first, 0);
        count(&second, 1);
        assert_findings(&[]);
        let out = count(&second, 0);
        assert_findings(&["no event or wait orders the two (the variable `counts`)"]);
        assert_eq!(second.read::<i32>(out, 1), [2]);
    });
}
