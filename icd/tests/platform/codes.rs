//! Wrong calls get the specification's codes, and a reason.

use refkern_icd::record::Content;

use crate::host::*;

#[test]
fn buffers_and_their_commands() {
    isolated(&[], || {
        let (host, other) = (Host::new(), Host::new());
        let mut data = [0u8; 256];
        let at = data.as_mut_ptr().cast();
        let creations = [
            (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut(), CL_INVALID_VALUE),
            (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, at, CL_INVALID_VALUE),
            (1 << 40, 4, null_mut(), CL_INVALID_VALUE),
            (0, 0, null_mut(), CL_INVALID_BUFFER_SIZE),
            (0, usize::MAX, null_mut(), CL_INVALID_BUFFER_SIZE),
            (0, 4, at, CL_INVALID_HOST_PTR),
            (CL_MEM_COPY_HOST_PTR, 4, null_mut(), CL_INVALID_HOST_PTR),
        ];
        for (flags, size, at, code) in creations {
            assert_eq!(make!(clCreateBuffer(host.context, flags, size, at)), Err(code));
        }

        let (mem, hidden) =
            (host.empty(CL_MEM_READ_ONLY, 256), host.empty(CL_MEM_HOST_NO_ACCESS, 4));
        assert_eq!(sub_buffer(mem, 0, 4, 4), Err(CL_MISALIGNED_SUB_BUFFER_OFFSET));
        assert_eq!(sub_buffer(mem, 0, 128, 129), Err(CL_INVALID_VALUE));
        assert_eq!(sub_buffer(mem, 0, 128, 0), Err(CL_INVALID_BUFFER_SIZE));
        assert_eq!(sub_buffer(mem, CL_MEM_READ_WRITE, 0, 4), Err(CL_INVALID_VALUE));
        let half = sub_buffer(mem, 0, 128, 128).unwrap();
        assert_eq!(sub_buffer(half, 0, 0, 4), Err(CL_INVALID_MEM_OBJECT));

        let read = |mem, offset, size, to, (count, after)| {
            cl!(clEnqueueReadBuffer(
                host.queue,
                mem,
                CL_TRUE,
                offset,
                size,
                to,
                count,
                after,
                null_mut()
            ))
        };
        let none = waits(&[]);
        assert_eq!(read(mem, 1, 256, at, none), CL_INVALID_VALUE);
        assert_eq!(read(mem, usize::MAX, 2, at, none), CL_INVALID_VALUE);
        assert_eq!(read(mem, 0, 4, null_mut(), none), CL_INVALID_VALUE);
        assert_eq!(read(hidden, 0, 4, at, none), CL_INVALID_OPERATION);
        assert_eq!(read(other.empty(0, 4), 0, 4, at, none), CL_INVALID_CONTEXT);
        assert_eq!(read(mem, 0, 4, at, (1, null())), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(read(mem, 0, 4, at, waits(&[mem])), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(read(mem, 0, 4, at, waits(&[other.user_event()])), CL_INVALID_CONTEXT);

        let copy = |from, to, offset| {
            cl!(clEnqueueCopyBuffer(host.queue, from, to, offset, 0, 8, 0, null(), null_mut()))
        };
        assert_eq!([copy(mem, mem, 7), copy(mem, half, 135)], [CL_MEM_COPY_OVERLAP; 2]);
        assert_eq!([copy(mem, mem, 8), copy(mem, half, 136)], [CL_SUCCESS; 2]);
        let fill = |len, offset| {
            cl!(clEnqueueFillBuffer(host.queue, mem, at, len, offset, 24, 0, null(), null_mut()))
        };
        assert_eq!([fill(3, 0), fill(4, 2), fill(16, 0)], [CL_INVALID_VALUE; 3]);
        assert_eq!(
            host.map(mem, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 4),
            Err(CL_INVALID_VALUE)
        );
        assert_eq!(host.unmap(mem, at), CL_INVALID_VALUE);
    });
}

#[test]
fn arguments_and_launches() {
    isolated(&[], || {
        let host = Host::new();
        let kernel = host.kernel("kernel void k(global int *p, local int *l, float3 v) {}", &[]);
        assert_eq!(set_arg(kernel, 3, 0), CL_INVALID_ARG_INDEX);
        assert_eq!(set_arg(kernel, 0, 0u32), CL_INVALID_ARG_SIZE);
        assert_eq!(set_arg(kernel, 0, host.queue), CL_INVALID_MEM_OBJECT);
        assert_eq!(set_arg(kernel, 1, 0), CL_INVALID_ARG_VALUE);
        assert_eq!(cl!(clSetKernelArg(kernel, 1, 0, null())), CL_INVALID_ARG_SIZE);
        records();
        for _ in 0..2 {
            assert_eq!(set_arg(kernel, 2, [0f32; 3]), CL_INVALID_ARG_SIZE);
        }
        let [Content::Refusal { call, code, reason, .. }] = &records()[..] else {
            panic!("one refusal")
        };
        assert_eq!((&**call, &**code), ("clSetKernelArg", "CL_INVALID_ARG_SIZE"));
        assert_eq!(reason, "argument 2 (`float3 v`) of kernel `k`: arg_size is 12, not 16");

        assert_eq!(host.try_launch(kernel, 1, &[]), Err(CL_INVALID_KERNEL_ARGS));
        assert_eq!([set_arg(kernel, 0, 0usize), set_arg(kernel, 2, [0f32; 4])], [CL_SUCCESS; 2]);
        ok!(clSetKernelArg(kernel, 1, usize::MAX, null()));
        assert_eq!(host.try_launch(kernel, 1, &[]), Err(CL_OUT_OF_RESOURCES));
        ok!(clSetKernelArg(kernel, 1, 4, null()));
        let launches = [
            (0, [0; 2], [4; 2], [1; 2], CL_INVALID_WORK_DIMENSION),
            (1, [usize::MAX; 2], [4; 2], [1; 2], CL_INVALID_GLOBAL_OFFSET),
            (2, [0; 2], [usize::MAX; 2], [1; 2], CL_INVALID_GLOBAL_WORK_SIZE),
            (1, [0; 2], [4; 2], [3; 2], CL_INVALID_WORK_GROUP_SIZE),
            (1, [0; 2], [4; 2], [0; 2], CL_INVALID_WORK_GROUP_SIZE),
            (2, [0; 2], [4096; 2], [4096; 2], CL_INVALID_WORK_GROUP_SIZE),
            (1, [0; 2], [8192; 2], [8192; 2], CL_INVALID_WORK_ITEM_SIZE),
            (1, [0; 2], [0; 2], [1; 2], CL_SUCCESS),
        ];
        for (dims, offset, global, local, code) in launches {
            let [offset, global, local] = [&offset, &global, &local].map(|sizes| sizes.as_ptr());
            let given = cl!(clEnqueueNDRangeKernel(
                host.queue,
                kernel,
                dims,
                offset,
                global,
                local,
                0,
                null(),
                null_mut()
            ));
            assert_eq!(given, code);
        }
        assert_eq!(Host::new().try_launch(kernel, 1, &[]), Err(CL_INVALID_CONTEXT));
    });
}

#[test]
fn what_is_absent_is_reported_and_refused() {
    isolated(&[], || {
        let Host { device, context, .. } = Host::new();
        for name in [CL_DEVICE_PIPE_SUPPORT, CL_DEVICE_MAX_PIPE_ARGS] {
            assert_eq!(info!(cl_uint, clGetDeviceInfo(device, name)), [0]);
        }
        assert_eq!(make!(clCreatePipe(context, 0, 4, 4, null())), Err(CL_INVALID_OPERATION));
        assert_eq!(make!(clCreatePipe(device, 0, 4, 4, null())), Err(CL_INVALID_CONTEXT));
        let mut byte = 0u8;
        for name in [CL_DEVICE_NAME, 1] {
            let code = cl!(clGetDeviceInfo(device, name, 1, (&raw mut byte).cast(), null_mut()));
            assert_eq!((code, byte), (CL_INVALID_VALUE, 0));
        }
    });
}

#[test]
fn every_device_type_may_be_asked_for_sign_extended() {
    isolated(&[], || {
        let count = |wanted| {
            let mut count = 0;
            (cl!(clGetDeviceIDs(platform(), wanted, 0, null_mut(), &raw mut count)), count)
        };
        let context = |wanted| make!(clCreateContextFromType(null(), wanted, None, null_mut()));
        assert_eq!([u64::MAX, 1 << 40].map(count), [(CL_SUCCESS, 1), (CL_INVALID_DEVICE_TYPE, 0)]);
        let codes = [u64::MAX, 1 << 40].map(|wanted| context(wanted).err());
        assert_eq!(codes, [None, Some(CL_INVALID_DEVICE_TYPE)]);
    });
}

#[test]
fn maps_for_writing_may_not_overlap() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.empty(0, 512);
        let [part, other] = [128, 256].map(|origin| sub_buffer(mem, 0, origin, 256).unwrap());
        let first = host.map(part, CL_MAP_WRITE, 128, 8).unwrap();
        for flags in [CL_MAP_WRITE, CL_MAP_READ | CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION] {
            for (mem, offset, size) in [(part, 128, 8), (mem, 0, 257), (mem, 263, 1), (other, 0, 4)]
            {
                assert_eq!(host.map(mem, flags, offset, size), Err(CL_INVALID_OPERATION));
            }
        }
        assert!(host.map(mem, CL_MAP_WRITE, 0, 256).is_ok());
        assert!(host.map(mem, CL_MAP_WRITE, 264, 8).is_ok());
        assert!([(); 2].iter().all(|()| host.map(mem, CL_MAP_READ, 400, 8).is_ok()));

        // The bytes are free once the unmap is enqueued, though it has not run.
        let (gate, queue) = (host.user_event(), host.queue);
        ok!(clEnqueueUnmapMemObject(queue, part, first, 1, &gate, null_mut()));
        let again = make!(clEnqueueMapBuffer(
            queue,
            other,
            CL_FALSE,
            CL_MAP_WRITE,
            0,
            8,
            0,
            null(),
            null_mut()
        ));
        assert_eq!(again, Ok(first));
    });
}

#[test]
fn svm_and_usm_are_freed_only_by_their_own_calls() {
    isolated(&[], || {
        let host @ Host { context, .. } = Host::new();
        let free = extension!(c"clMemFreeINTEL", clMemFreeINTEL_t);
        let blocking_free = extension!(c"clMemBlockingFreeINTEL", clMemBlockingFreeINTEL_t);
        let (svm, usm) = (host.svm(0, 1), host.usm(1));
        let codes = [call!(free(context, svm)), call!(blocking_free(context, svm))];
        assert_eq!(codes, [CL_INVALID_VALUE; 2]);
        cl!(clSVMFree(context, svm));
        assert_findings(&[]);
        cl!(clSVMFree(context, usm));
        assert_findings(&["not the start of live SVM"]);
        assert_eq!(call!(free(context, usm)), CL_SUCCESS);
    });
}

#[test]
fn a_linked_program_cannot_be_built() {
    isolated(&[], || {
        let host = Host::new();
        let (object, data) = (host.program(ONES), null_mut());
        ok!(clCompileProgram(object, 0, null(), null(), 0, null(), null_mut(), None, data));
        let linked = make!(clLinkProgram(host.context, 0, null(), null(), 1, &object, None, data));
        assert_eq!(build(linked.unwrap(), c""), CL_INVALID_OPERATION);
        let mem = host.buffer(0, &[0]);
        host.launch(kernel_of(linked.unwrap(), &[mem]), 1);
        assert_eq!(host.read::<i32>(mem, 1), [1]);
    });
}
