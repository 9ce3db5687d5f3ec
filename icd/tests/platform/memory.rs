//! Buffers, SVM and USM hold what they should, with no false alarm.

use std::{ffi::c_void, sync::Mutex};

use refkern_icd::record::Content;

use crate::host::*;

#[test]
fn boxes_are_written_copied_and_read() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, source) = (host.buffer(0, &[0u8; 32]), Vec::from_iter(1u8..=18));
        let [zero, region, inside, beside] = [[0, 0, 0], [2, 2, 2], [0, 1, 0], [2, 1, 0]];
        let (from, host_origin) = (source.as_ptr().cast(), [1, 0, 0]);
        ok!(clEnqueueWriteBufferRect(
            host.queue,
            mem,
            CL_FALSE,
            inside.as_ptr(),
            host_origin.as_ptr(),
            region.as_ptr(),
            4,
            16,
            3,
            9,
            from,
            0,
            null(),
            null_mut()
        ));
        let copy = |to: [usize; 3]| {
            cl!(clEnqueueCopyBufferRect(
                host.queue,
                mem,
                mem,
                inside.as_ptr(),
                to.as_ptr(),
                region.as_ptr(),
                4,
                16,
                4,
                16,
                0,
                null(),
                null_mut()
            ))
        };
        assert_eq!(
            [copy([1, 2, 0]), copy([0, 3, 0]), copy(beside)],
            [CL_MEM_COPY_OVERLAP, CL_INVALID_VALUE, CL_SUCCESS]
        );
        let slices = [
            [0, 0, 0, 0, 2, 3, 2, 3, 5, 6, 5, 6, 0, 0, 0, 0],
            [0, 0, 0, 0, 11, 12, 11, 12, 14, 15, 14, 15, 0, 0, 0, 0],
        ];
        assert_eq!(host.read::<u8>(mem, 32), slices.concat());
        let mut packed = [0u8; 8];
        let to = packed.as_mut_ptr().cast();
        ok!(clEnqueueReadBufferRect(
            host.queue,
            mem,
            CL_TRUE,
            beside.as_ptr(),
            zero.as_ptr(),
            region.as_ptr(),
            4,
            16,
            0,
            0,
            to,
            0,
            null(),
            null_mut()
        ));
        assert_eq!(packed, [2, 3, 5, 6, 11, 12, 14, 15]);
    });
}

#[test]
fn what_the_host_writes_through_a_mapping_is_initialised_and_no_more() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.empty(CL_MEM_ALLOC_HOST_PTR, 16);
        let mapped = host.map(mem, CL_MAP_WRITE_INVALIDATE_REGION, 0, 12).unwrap();
        ints(mapped, 3).copy_from_slice(&[1, 2, 3]);
        assert_eq!(info!(u32, clGetMemObjectInfo(mem, CL_MEM_MAP_COUNT)), [1]);
        assert_eq!(
            [host.unmap(mem, mapped), host.unmap(mem, mapped)],
            [CL_SUCCESS, CL_INVALID_VALUE]
        );
        let kernel = host.kernel(
            "kernel void k(global int *p) { if (p[get_global_id(0)] > 0) p[get_global_id(0)]++; }",
            &[mem],
        );
        host.launch(kernel, 3);
        assert_eq!(host.read::<i32>(mem, 3), [2, 3, 4]);
        assert_findings(&[]);
        host.launch(kernel, 4);
        assert_findings(&["uninitialized in kernel `k`"]);
    });
}

#[test]
fn a_host_pointer_is_used_in_place_until_the_last_command_ends() {
    static CALLS: Mutex<Vec<usize>> = Mutex::new(Vec::new());
    extern "C" fn note(_: cl_mem, number: *mut c_void) {
        CALLS.lock().unwrap().push(number.addr());
    }
    isolated(&[], || {
        let (host, mut data) = (Host::new(), vec![5; 64]);
        let at = data.as_mut_ptr().cast();
        let whole = make!(clCreateBuffer(host.context, CL_MEM_USE_HOST_PTR, 256, at)).unwrap();
        let (half, gate) = (sub_buffer(whole, 0, 128, 128).unwrap(), host.user_event());
        assert_eq!(info!(usize, clGetMemObjectInfo(half, CL_MEM_HOST_PTR)), [at.addr() + 128]);
        for (number, mem) in [whole, whole, half].into_iter().enumerate() {
            ok!(clSetMemObjectDestructorCallback(mem, Some(note), number as *mut c_void));
        }
        host.try_launch(host.kernel(INCREMENT, &[half]), 32, &[gate]).unwrap();
        ok!(clReleaseMemObject(whole));
        ok!(clReleaseMemObject(half));
        assert!(CALLS.lock().unwrap().is_empty());
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        ok!(clFinish(host.queue));
        eventually(|| CALLS.lock().unwrap().len() == 3);
        assert_eq!(*CALLS.lock().unwrap(), [2, 1, 0]);
        assert_eq!(ints(at, 64), [[5; 32], [6; 32]].concat());
        assert_findings(&[]);
    });
}

const SUM_LIST: &str = "typedef struct { ulong next; long value; } Node;
    kernel void k(global Node *node, global int *sum) {
        for (*sum = 0; node; node = (global Node *)node->next) *sum += node->value;
    }";

#[test]
fn a_kernel_follows_svm_pointers_into_what_is_listed() {
    isolated(&[], || {
        let host = Host::new();
        let coarse = cl!(clSVMAlloc(host.context, 0, 16, 0));
        let fine = cl!(clSVMAlloc(host.context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 32, 128));
        ok!(clEnqueueSVMMap(host.queue, CL_TRUE, CL_MAP_WRITE, coarse, 16, 0, null(), null_mut()));
        ints(coarse, 4).copy_from_slice(&[0, 0, 30, 0]);
        ok!(clEnqueueSVMUnmap(host.queue, coarse, 0, null(), null_mut()));
        ints(fine, 8)[4..].copy_from_slice(bytemuck::cast_slice(&[coarse.addr(), 12]));
        let (kernel, sum) = (host.kernel(SUM_LIST, &[]), host.empty(0, 4));
        ok!(clSetKernelArgSVMPointer(kernel, 0, fine.wrapping_byte_add(16)));
        set_arg(kernel, 1, sum);
        let unlisted = make!(clCloneKernel(kernel)).unwrap();
        ok!(clSetKernelExecInfo(
            kernel,
            CL_KERNEL_EXEC_INFO_SVM_PTRS,
            8,
            (&raw const coarse).cast()
        ));
        host.launch(kernel, 1);
        assert_eq!(host.read::<i32>(sum, 1), [42]);
        assert_findings(&[]);
        host.launch(unlisted, 1);
        assert_findings(&["out-of-bounds"; 2]);
        cl!(clSVMFree(host.context, coarse));
        host.launch(kernel, 1);
        assert_findings(&["use-after-free"; 2]);
        cl!(clSVMFree(host.context, coarse));
        assert_findings(&["host-misuse: the host frees"]);
    });
}

#[test]
fn a_kernel_follows_the_addresses_of_buffers() {
    isolated(&[], || {
        let host = Host::new();
        let set = extension!(c"clSetKernelArgDevicePointerEXT", clSetKernelArgDevicePointerEXT_t);
        let node = |mut words: [u64; 2]| {
            let (wish, from) =
                ([CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 1, 0], words.as_mut_ptr().cast());
            let mem = make!(clCreateBufferWithProperties(
                host.context,
                wish.as_ptr(),
                CL_MEM_COPY_HOST_PTR,
                16,
                from
            ))
            .unwrap();
            (mem, info!(u64, clGetMemObjectInfo(mem, CL_MEM_DEVICE_ADDRESS_EXT))[0])
        };
        let (last, tail) = node([0, 30]);
        let (kernel, sum) = (host.kernel(SUM_LIST, &[]), host.empty(0, 4));
        let unasked =
            cl!(clGetMemObjectInfo(sum, CL_MEM_DEVICE_ADDRESS_EXT, 0, null_mut(), null_mut()));
        assert_eq!(unasked, CL_INVALID_OPERATION);
        let head = node([tail, 12]).1;
        assert_eq!([call!(set(kernel, 0, head)), set_arg(kernel, 1, sum)], [CL_SUCCESS; 2]);
        ok!(clSetKernelExecInfo(
            kernel,
            CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT,
            8,
            (&raw const tail).cast()
        ));
        host.launch(kernel, 1);
        assert_eq!(host.read::<i32>(sum, 1), [42]);
        assert_findings(&[]);
        ok!(clReleaseMemObject(last));
        host.launch(kernel, 1);
        assert_findings(&["use-after-free"; 2]);
    });
}

#[test]
fn failing_to_allocate_is_an_error_code() {
    isolated(&[("REFKERN_THREADS", "1")], || {
        const SIZE: usize = 256 << 20;
        let host = Host::new();
        let (small, large) = (host.buffer(0, &[1]), host.empty(0, SIZE));
        let (kernel, to) = (host.kernel(INCREMENT, &[small]), host_memory(&[0]));
        let (mut whole, filled) = (vec![1u8; SIZE], host.empty(0, SIZE));
        host.fill(filled, 0..1, 0, &[]);
        host.launch(kernel, 1);
        let status = std::fs::read_to_string("/proc/self/statm").unwrap();
        let pages: u64 = status.split(' ').next().unwrap().parse().unwrap();
        let (sysconf, setrlimit) = (libc::sysconf, libc::setrlimit);
        let room = pages * call!(sysconf(libc::_SC_PAGESIZE)) as u64 + SIZE as u64 / 4;
        let limit = libc::rlimit { rlim_cur: room, rlim_max: room };
        assert_eq!(call!(setrlimit(libc::RLIMIT_AS, &limit)), 0);

        let failure = Err(CL_MEM_OBJECT_ALLOCATION_FAILURE);
        assert_eq!(make!(clCreateBuffer(host.context, 0, SIZE, null_mut())), failure);
        assert!(host.svm(0, SIZE / 4).is_null());
        // The launch needs a shadow of the unwritten bytes.
        set_arg(kernel, 0, large);
        assert_eq!(host.try_launch(kernel, 1, &[]), failure);
        // There is no room to hold these bytes back, so they arrive at once.
        host.start_read(filled, whole.as_mut_ptr().cast(), SIZE / 4);
        host.start_read(small, to, 1);
        host.finish();
        assert_eq!((whole[0], whole[SIZE - 1], ints(to, 1)[0]), (0, 0, 2));
        assert!(records().iter().any(|record| matches!(record, Content::Unchecked { .. })));
    });
}

#[test]
fn usm_of_all_three_kinds() {
    isolated(&[], || {
        let host @ Host { context, device, queue } = Host::new();
        let on_host = extension!(c"clHostMemAllocINTEL", clHostMemAllocINTEL_t);
        let on_device = extension!(c"clDeviceMemAllocINTEL", clDeviceMemAllocINTEL_t);
        let shared = extension!(c"clSharedMemAllocINTEL", clSharedMemAllocINTEL_t);
        let describe = extension!(c"clGetMemAllocInfoINTEL", clGetMemAllocInfoINTEL_t);
        let set = extension!(c"clSetKernelArgMemPointerINTEL", clSetKernelArgMemPointerINTEL_t);
        let memcpy = extension!(c"clEnqueueMemcpyINTEL", clEnqueueMemcpyINTEL_t);
        let fill = extension!(c"clEnqueueMemFillINTEL", clEnqueueMemFillINTEL_t);
        let free = extension!(c"clMemFreeINTEL", clMemFreeINTEL_t);
        let [a, b, c] = [
            call!(on_host(context, null(), 16, 0, null_mut())),
            call!(on_device(context, device, null(), 16, 0, null_mut())),
            call!(shared(context, device, null(), 16, 0, null_mut())),
        ];
        let kind_at = |at: *mut c_void| {
            let mut kind = 0u32;
            call!(describe(
                context,
                at,
                CL_MEM_ALLOC_TYPE_INTEL,
                4,
                (&raw mut kind).cast(),
                null_mut()
            ));
            kind
        };
        let kinds = [CL_MEM_TYPE_HOST_INTEL, CL_MEM_TYPE_DEVICE_INTEL, CL_MEM_TYPE_SHARED_INTEL];
        assert_eq!([a, b, c].map(|at| kind_at(at.wrapping_byte_add(15))), kinds);
        assert_eq!(kind_at(a.wrapping_byte_add(16)), CL_MEM_TYPE_UNKNOWN_INTEL);

        let copy =
            |to, from, size| call!(memcpy(queue, CL_TRUE, to, from, size, 0, null(), null_mut()));
        // Bytes that nobody wrote reach shared memory, and the host then writes over them unseen.
        assert_eq!([copy(c, b, 16), copy(c, b, 17)], [CL_SUCCESS, CL_INVALID_VALUE]);
        ints(c, 4).copy_from_slice(&[1, 2, 3, 4]);
        let ten = [10];
        assert_eq!(
            call!(fill(queue, b, ten.as_ptr().cast(), 4, 16, 0, null(), null_mut())),
            CL_SUCCESS
        );
        let source = "kernel void k(global int *a, global int *b, global int *c) {
            size_t i = get_global_id(0); if (c[i] > 0) a[i] = b[i] + c[i]; }";
        let kernel = host.kernel(source, &[]);
        (0..)
            .zip([a, b, c])
            .for_each(|(index, at)| assert_eq!(call!(set(kernel, index, at)), CL_SUCCESS));
        ok!(clWaitForEvents(1, &host.launch(kernel, 4)));
        assert_eq!(ints(a, 4), [11, 12, 13, 14]);
        assert_findings(&[]);
        assert_eq!([b, b].map(|at| call!(free(context, at))), [CL_SUCCESS, CL_INVALID_VALUE]);
    });
}
