//! Each mistake of the host's beside its innocent twin.

use crate::host::*;

#[test]
fn a_kernel_on_mapped_bytes() {
    isolated(&[], || {
        let host = Host::new();
        let [to, from] = [(); 2].map(|()| host.buffer(0, &[1; 8]));
        let kernel = host.kernel(COPY, &[to, from]);
        let reading = host.map(from, CL_MAP_READ, 0, 32).unwrap();
        host.map(to, CL_MAP_READ, 16, 16).unwrap();
        host.launch(kernel, 4);
        assert_findings(&[]);
        host.launch(kernel, 5);
        assert_findings(&["writes memory that is mapped for reading (bytes 16..20 of"]);
        host.unmap(from, reading);
        let writing = host.map(from, CL_MAP_WRITE, 0, 4).unwrap();
        host.launch(kernel, 4);
        host.read::<i32>(from, 1);
        assert_findings(&[
            "`k` reads memory that is mapped for writing",
            "clEnqueueReadBuffer reads",
        ]);
        host.unmap(from, writing);
        host.fill(from, 0..8, 0, &[]);
        assert_findings(&[]);
    });
}

#[test]
fn an_overrun_of_a_sub_buffer_inside_its_parent() {
    isolated(&[], || {
        let host = Host::new();
        let whole = host.buffer(0, &[0; 96]);
        let source = "kernel void k(global int *p) { p[get_global_id(0)] = 1; }";
        let kernel = host.kernel(source, &[sub_buffer(whole, 0, 128, 128).unwrap()]);
        host.launch(kernel, 32);
        assert_findings(&[]);
        (0..3).for_each(|_| _ = host.launch(kernel, 33));
        assert_findings(&["out-of-bounds in kernel `k`: 4-byte write at byte 128"]);
        // The store is carried out, and conflicts as any other does.
        let other = host.with_queue(0);
        other.fill(whole, 65..96, 0, &[]);
        assert_findings(&[]);
        assert_eq!(other.read::<i32>(whole, 96), [&[0; 32][..], &[1; 33], &[0; 31]].concat());
        assert_findings(&["reads memory that a launch of `k` writes"]);
    });
}

#[test]
fn access_flags_ignored() {
    isolated(&[], || {
        let host = Host::new();
        let [input, output] =
            [CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].map(|flags| host.buffer(flags, &[1]));
        let source = "kernel void k(global int *to, global int *from, int adds) {
            *to = adds ? *to + *from : *from; }";
        let kernel = host.kernel(source, &[output, input]);
        set_arg(kernel, 2, 0);
        host.launch(kernel, 1);
        assert_findings(&[]);
        set_arg(kernel, 2, 1);
        host.launch(kernel, 1);
        assert_findings(&["host-misuse in kernel `k`: the kernel reads `to`"]);
        host.launch(host.kernel(COPY, &[input, output]), 1);
        assert_findings(&["const-write", "the kernel reads `from`"]);
    });
}

#[test]
fn a_store_to_a_read_only_buffer_is_carried_out_and_the_next_kernel_is_innocent() {
    isolated(&[], || {
        let host = Host::new();
        let (input, output) = (host.empty(CL_MEM_READ_ONLY, 4), host.buffer(0, &[0]));
        host.launch(host.kernel(ONES, &[input]), 1);
        assert_findings(&["const-write"]);
        let source = "kernel void k(global int *from, global int *to) { *to = *from ? 7 : -1; }";
        host.launch(host.kernel(source, &[input, output]), 1);
        assert_eq!(host.read::<i32>(output, 1), [7]);
        assert_findings(&[]);
    });
}

#[test]
fn a_buffer_released_before_its_launch() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.buffer(0, &[1]);
        let kernel = host.kernel("kernel void k(global int *p) {}", &[mem]);
        ok!(clReleaseMemObject(mem));
        host.launch(kernel, 1);
        assert_findings(&["use-after-free in kernel `k`: the memory of argument 0 (`p`)"]);
    });
}

#[test]
fn commands_that_conflict_with_nothing_between_them() {
    isolated(&[], || {
        let first = Host::new();
        let (second, loose) =
            (first.with_queue(0), first.with_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE));
        let fresh = || first.buffer(0, &[0; 8]);
        let copy = |to, from| first.kernel(COPY, &[to, from]);

        let [a, b, c] = [fresh(), fresh(), fresh()];
        // Both only read `a`, and what they write lies apart.
        first.launch(copy(b, a), 4);
        second.launch(copy(c, a), 8);
        second.fill(b, 4..8, 1, &[]);
        second.fill(a, 4..8, 1, &[]);
        // An event orders all that came before it, even by way of a third queue.
        let relay = loose.fill(fresh(), 0..1, 1, &[first.fill(fresh(), 0..1, 1, &[])]);
        second.fill(b, 0..8, 2, &[relay]);
        // So does anything that tells the host of the end.
        let ways: [&dyn Fn(cl_event); 4] = [
            &|_| ok!(clFinish(first.queue)),
            &|event| ok!(clWaitForEvents(1, &event)),
            &|event| assert_eq!(status_of(event), CL_COMPLETE),
            &|_| drop(first.read::<i32>(fresh(), 1)),
        ];
        for learn in ways {
            let mem = fresh();
            learn(first.fill(mem, 0..8, 1, &[]));
            second.fill(mem, 0..8, 2, &[]);
        }
        let mem = fresh();
        loose.fill(mem, 0..8, 1, &[]);
        ok!(clEnqueueBarrier(loose.queue));
        loose.fill(mem, 0..8, 2, &[]);
        assert_findings(&[]);

        loose.read::<i32>(mem, 1);
        assert_findings(&["clEnqueueReadBuffer reads memory that clEnqueueFillBuffer writes"]);
        let [a, b] = [fresh(), fresh()];
        first.launch(copy(b, a), 4);
        second.fill(a, 3..8, 1, &[]);
        assert_findings(&[
            "a launch of `k` reads, and no event or wait orders the two (bytes 12..16 ",
        ]);
    });
}

#[test]
fn fast_mode_checks_only_bounds() {
    isolated(&[("REFKERN_CHECK", "0")], || {
        let host = Host::new();
        let mem = host.buffer(CL_MEM_READ_ONLY, &[1]);
        let (kernel, mapped) =
            (host.kernel(INCREMENT, &[mem]), host.map(mem, CL_MAP_READ, 0, 4).unwrap());
        ok!(clWaitForEvents(1, &host.launch(kernel, 1)));
        assert_eq!(set_arg(kernel, 9, 0), CL_INVALID_ARG_INDEX);
        assert_eq!((&*ints(mapped, 1), records()), (&[2][..], vec![]));
        host.launch(kernel, 2);
        assert_findings(&["out-of-bounds"]);
    });
}

#[test]
fn a_queue_made_after_a_write_does_not_follow_it() {
    isolated(&[], || {
        let host = Host::new();
        let [awaited, pending] = [(); 2].map(|()| host.buffer(0, &[0]));
        ok!(clWaitForEvents(1, &host.fill(awaited, 0..1, 1, &[])));
        host.fill(pending, 0..1, 1, &[]);
        let late = host.with_queue(0);
        late.read::<i32>(awaited, 1);
        assert_findings(&[]);
        late.read::<i32>(pending, 1);
        assert_findings(&["clEnqueueReadBuffer reads memory that clEnqueueFillBuffer writes"]);
    });
}

#[test]
fn a_queue_made_after_a_launch_does_not_follow_it() {
    isolated(&[], || {
        let host = Host::new();
        let [to, from] = [(); 2].map(|()| host.buffer(0, &[0; 2048]));
        host.launch(host.kernel(COPY, &[to, from]), 1024);
        let late = host.with_queue(0);
        late.read::<i32>(from, 2048);
        late.fill(to, 1024..2048, 1, &[]);
        late.fill(from, 1024..2048, 1, &[]);
        assert_findings(&[]);
        late.fill(from, 1023..1024, 1, &[]);
        assert_findings(&["clEnqueueFillBuffer writes memory that a launch of `k` reads"]);
        late.read::<i32>(to, 1);
        assert_findings(&["clEnqueueReadBuffer reads memory that a launch of `k` writes"]);
    });
}

#[test]
fn the_last_of_many_strided_writes_and_an_asynchronous_copy_conflict() {
    isolated(&[], || {
        let host = Host::new();
        let (other, mem) = (host.with_queue(0), host.buffer(0, &[0; 4096]));
        let strided = "kernel void k(global int *p) { p[2 * get_global_id(0)] = 1; }";
        host.launch(host.kernel(strided, &[mem]), 2048);
        other.fill(mem, 4095..4096, 1, &[]);
        assert_findings(&[]);
        other.fill(mem, 4094..4095, 1, &[]);
        assert_findings(&[
            "a launch of `k` writes, and no event or wait orders the two (bytes 16376..16380 ",
        ]);

        let copying = "kernel void k(global int *p) {
            local int tile[8];
            event_t copied = async_work_group_copy(tile, p, 8, 0);
            wait_group_events(1, &copied);
        }";
        let mem = host.buffer(0, &[0; 9]);
        host.launch(host.kernel(copying, &[mem]), 1);
        other.fill(mem, 8..9, 1, &[]);
        assert_findings(&[]);
        other.fill(mem, 7..8, 1, &[]);
        assert_findings(&["clEnqueueFillBuffer writes memory that a launch of `k` reads"]);
    });
}

#[test]
fn the_last_row_of_a_long_rect_on_mapped_bytes() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, data, origin) = (host.empty(0, 8000), [0; 1000], [0usize; 3]);
        host.map(mem, CL_MAP_WRITE, 7988, 12).unwrap();
        let write = |rows: usize| {
            let (at, region, from) = (origin.as_ptr(), [4, rows, 1], data.as_ptr().cast());
            ok!(clEnqueueWriteBufferRect(
                host.queue,
                mem,
                CL_TRUE,
                at,
                at,
                region.as_ptr(),
                8,
                0,
                0,
                0,
                from,
                0,
                null(),
                null_mut()
            ));
        };
        write(999);
        assert_findings(&[]);
        write(1000);
        assert_findings(&["mapped for writing (bytes 7992..7996 "]);
    });
}

#[test]
fn plain_host_memory_is_no_argument() {
    isolated(&[], || {
        let (host, plain) = (Host::new(), host_memory(&[0]));
        let kernel = host.kernel(ONES, &[]);
        set_pointer(kernel, 0, plain);
        host.launch(kernel, 1);
        assert_findings(&["of the argument `p`, which is no USM or SVM of this context"]);
        let kernel = host.kernel("kernel void k(ulong p) { *(global int *)p = 1; }", &[]);
        assert_eq!(set_arg(kernel, 0, plain), CL_SUCCESS);
        host.launch(kernel, 1);
        assert_findings(&["no object; a kernel cannot reach the host's plain memory"]);
        assert_eq!(ints(plain, 1), [0]);
    });
}

#[test]
fn memory_is_named_after_the_variable_that_points_to_it() {
    isolated(&[], || {
        let host = Host::new();
        let source = "global int *table;
            kernel void k(ulong given) { if (given) table = (global int *)given; else table[4] = 1; }";
        let kernel = with_indirect_access(host.kernel_3(source, &[]));
        for given in [host.usm(4), null_mut()] {
            assert_eq!(set_arg(kernel, 0, given), CL_SUCCESS);
            host.launch(kernel, 1);
        }
        assert_findings(&["byte 16 of the allocation that the variable `table` points to"]);
    });
}
