//! Freeing SVM and USM, in time and too early.

use std::{ffi::c_void, thread, time::Duration};

use crate::host::*;

const SET: &str = "kernel void k(global int *p) { *p = 1; }";

fn svm_with_kernel(host: Host) -> (*mut c_void, cl_kernel) {
    let (svm, kernel) = (cl!(clSVMAlloc(host.context, 0, 1 << 20, 0)), host.kernel(SET, &[]));
    ok!(clSetKernelArgSVMPointer(kernel, 0, svm));
    (svm, kernel)
}

#[test]
fn a_blocking_free_waits_for_its_commands_and_orders_them() {
    isolated(&[], || {
        let host @ Host { context, device, .. } = Host::new();
        let allocate = extension!(c"clDeviceMemAllocINTEL", clDeviceMemAllocINTEL_t);
        let set = extension!(c"clSetKernelArgMemPointerINTEL", clSetKernelArgMemPointerINTEL_t);
        let free = extension!(c"clMemBlockingFreeINTEL", clMemBlockingFreeINTEL_t);
        let (other, out) = (host.with_queue(0), host.buffer(0, &[0]));
        let source = "kernel void k(global int *out, global int *p) { *p = 1; *out += 7; }";
        let (kernel, gate) = (host.kernel(source, &[out]), host.user_event());
        let launch_and_free = |after: &[cl_event]| {
            let usm = call!(allocate(context, device, null(), 4, 0, null_mut()));
            assert_eq!(call!(set(kernel, 1, usm)), CL_SUCCESS);
            ok!(clReleaseEvent(host.try_launch(kernel, 1, after).unwrap()));
            assert_eq!(call!(free(context, usm)), CL_SUCCESS);
            other.read::<i32>(out, 1)
        };
        assert_eq!(launch_and_free(&[]), [7]);
        let address = gate.expose_provenance();
        let opener = thread::spawn(move || {
            thread::sleep(Duration::from_millis(100));
            ok!(clSetUserEventStatus(std::ptr::with_exposed_provenance_mut(address), CL_COMPLETE));
        });
        assert_eq!(launch_and_free(&[gate]), [14]);
        opener.join().unwrap();
        assert_findings(&[]);
    });
}

#[test]
fn a_freed_pointer_is_not_taken_for_host_memory() {
    isolated(&[], || {
        let host = Host::new();
        let ((svm, kernel), data) = (svm_with_kernel(host), [1]);
        let from = data.as_ptr().cast();
        let copy =
            || cl!(clEnqueueSVMMemcpy(host.queue, CL_TRUE, svm, from, 4, 0, null(), null_mut()));
        assert_eq!(copy(), CL_SUCCESS);
        cl!(clSVMFree(host.context, svm));
        assert_findings(&[]);
        assert_eq!(copy(), CL_INVALID_VALUE);
        assert_findings(&["use-after-free: the host gives a command"]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, svm));
        host.launch(kernel, 1);
        assert_findings(&[
            "use-after-free in kernel `k`: the memory of argument 0",
            "use-after-free in kernel `k`: 4-byte write at byte 0 of the argument `p`, whose memory was freed\n  at ",
        ]);
    });
}

#[test]
fn a_copy_into_memory_that_was_freed_long_ago() {
    isolated(&[], || {
        let host = Host::new();
        let allocate = |size| cl!(clSVMAlloc(host.context, 0, size, 0));
        let copy = |to, from: &[u8]| {
            let (from, len) = (from.as_ptr().cast(), from.len());
            cl!(clEnqueueSVMMemcpy(host.queue, CL_TRUE, to, from, len, 0, null(), null_mut()))
        };
        for size in [40, 100_000, 100 << 20] {
            let stale = allocate(size);
            cl!(clSVMFree(host.context, stale));
            for other in (1..600).flat_map(|step| [step * 8, size]) {
                cl!(clSVMFree(host.context, allocate(other)));
            }
            // The heap would give the same addresses again, and those are the host's to copy to.
            let mut own = vec![0u8; size];
            assert_eq!(copy(own.as_mut_ptr().cast(), &[7; 40]), CL_SUCCESS);
            assert_eq!((copy(stale, &[9; 40]), own[0]), (CL_INVALID_VALUE, 7));
        }
        assert_findings(&["use-after-free: the host gives a command"]);
    });
}

#[test]
fn memory_that_is_given_out_again_is_live_and_zero() {
    isolated(&[], || {
        let host = Host::new();
        for size in [16, 1 << 16] {
            let mut seen = std::collections::HashSet::new();
            for _ in 0..600 {
                let svm = cl!(clSVMAlloc(host.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, size, 0));
                assert_eq!(std::mem::replace(&mut ints(svm, 4)[3], 5), 0);
                // Another context takes it for host memory.
                let (queue, mut got) = (Host::new().queue, [0; 4]);
                let to = got.as_mut_ptr().cast();
                ok!(clEnqueueSVMMemcpy(queue, CL_TRUE, to, svm, 16, 0, null(), null_mut()));
                assert_eq!(got, [0, 0, 0, 5]);
                cl!(clSVMFree(host.context, svm));
                seen.insert(svm);
            }
            assert!(seen.len() < 300, "{} addresses", seen.len());
        }
        assert_findings(&[]);
    });
}

#[test]
fn a_free_that_does_not_follow_a_launch() {
    isolated(&[], || {
        let host = Host::new();
        let other = host.with_queue(0);
        let launch_and_free = |queue| {
            let (mut svm, kernel) = svm_with_kernel(host);
            host.launch(kernel, 1);
            ok!(clEnqueueSVMFree(queue, 1, &raw mut svm, None, null_mut(), 0, null(), null_mut()));
        };
        launch_and_free(host.queue);
        assert_findings(&[]);
        launch_and_free(other.queue);
        assert_findings(&["clEnqueueSVMFree writes memory that a launch of `k` writes"]);

        let ((svm, kernel), gate) = (svm_with_kernel(host), host.user_event());
        host.try_launch(kernel, 1, &[gate]).unwrap();
        cl!(clSVMFree(host.context, svm));
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_findings(&["memory was freed before a launch of `k` could use it"]);
    });
}

#[test]
fn a_free_before_the_host_has_waited() {
    isolated(&[], || {
        let host @ Host { context, device, .. } = Host::new();
        let free_both =
            |both: [_; 2]| both.into_iter().for_each(|svm| cl!(clSVMFree(context, svm)));
        let source = "kernel void k(global int *p, global int *q, int uses) { if (uses) *p = *q; }";
        let kernel = host.kernel(source, &[]);
        let launch = |uses: i32| {
            let [p, q] = [(); 2].map(|()| host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 1));
            ok!(clSetKernelArgSVMPointer(kernel, 0, p));
            ok!(clSetKernelArgSVMPointer(kernel, 1, q));
            set_arg(kernel, 2, uses);
            host.launch(kernel, 1);
            [p, q]
        };
        // One launch touches neither allocation, and the other has been waited for.
        free_both(launch(0));
        let awaited = launch(1);
        host.finish();
        free_both(awaited);
        assert_findings(&[]);
        free_both(launch(1));
        assert_findings(&[
            "clSVMFree frees memory that a launch of `k` writes",
            "clSVMFree frees memory that a launch of `k` reads",
        ]);

        let allocate = extension!(c"clDeviceMemAllocINTEL", clDeviceMemAllocINTEL_t);
        let free_usm = extension!(c"clMemFreeINTEL", clMemFreeINTEL_t);
        let usm = call!(allocate(context, device, null(), 4, 0, null_mut()));
        host.start_copy(usm, host_memory(&[1]), 1);
        assert_eq!(call!(free_usm(context, usm)), CL_SUCCESS);
        assert_findings(&["clMemFreeINTEL frees memory that clEnqueueSVMMemcpy writes"]);
    });
}

#[test]
fn a_free_of_what_a_stored_pointer_leads_to() {
    isolated(&[], || {
        let host = Host::new();
        let [list, near, far] = [(); 3].map(|()| host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 2));
        ints(list, 2).copy_from_slice(bytemuck::cast_slice(&[near.addr()]));
        let kernel = host.kernel("kernel void k(global ulong *p) { *(global int *)*p = 1; }", &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, list));
        let listed = [near, far];
        ok!(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, 16, listed.as_ptr().cast()));
        host.launch(kernel, 1);
        cl!(clSVMFree(host.context, far));
        assert_findings(&[]);
        cl!(clSVMFree(host.context, near));
        assert_findings(&["clSVMFree frees memory that a launch of `k` writes"]);
    });
}

#[test]
fn a_buffer_command_knows_svm_for_what_it_is() {
    isolated(&[], || {
        let host = Host::new();
        let (buffer, svm) = (host.buffer(0, &[7; 2048]), cl!(clSVMAlloc(host.context, 0, 4096, 0)));
        let read = |offset: usize, size: usize| {
            let to = svm.wrapping_byte_add(offset);
            cl!(clEnqueueReadBuffer(
                host.queue,
                buffer,
                CL_TRUE,
                0,
                size,
                to,
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!(
            [read(0, 4096), read(0, 8192), read(4100, 4)],
            [CL_SUCCESS, CL_INVALID_VALUE, CL_INVALID_VALUE]
        );
        cl!(clSVMFree(host.context, svm));
        assert_eq!(read(0, 4), CL_INVALID_VALUE);
        assert_findings(&["use-after-free"]);
    });
}
