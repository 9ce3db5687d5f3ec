//! Non-blocking commands, and what the host may do with their memory before and after it waits.

use std::{
    ffi::c_void,
    sync::atomic::{AtomicI32, Ordering::SeqCst},
};

use refkern_icd::record::Content;

use crate::host::*;

#[test]
fn a_read_arrives_when_the_host_learns_that_it_ended_by_any_route() {
    static SEEN: AtomicI32 = AtomicI32::new(0);
    extern "C" fn look(_: cl_event, _: cl_int, at: *mut c_void) {
        SEEN.store(ints(at, 1)[0], SeqCst);
    }
    extern "C" fn look_at_the_end(_: cl_mem, at: *mut c_void) {
        SEEN.store(ints(at, 1)[0], SeqCst);
    }
    isolated(&[], || {
        let host = Host::new().with_queue(CL_QUEUE_PROFILING_ENABLE);
        let (other, spare) = (host.with_queue(0), || host.buffer(0, &[0]));
        let called = || eventually(|| SEEN.swap(0, SeqCst) == 7);
        let routes: [&dyn Fn(cl_event, cl_mem, *mut c_void); 10] = [
            &|read, _, _| ok!(clWaitForEvents(1, &read)),
            &|_, _, _| host.finish(),
            &|_, _, _| drop(host.read::<i32>(spare(), 1)),
            &|_, _, _| _ = host.map(spare(), CL_MAP_READ, 0, 4),
            &|read, _, _| assert_eq!(status_of(read), CL_COMPLETE),
            &|read, _, _| drop(info!(u64, clGetEventProfilingInfo(read, CL_PROFILING_COMMAND_END))),
            &|read, _, _| ok!(clWaitForEvents(1, &other.fill(spare(), 0..1, 0, &[read]))),
            &|read, _, at| {
                ok!(clSetEventCallback(read, CL_COMPLETE, Some(look), at));
                called();
            },
            &|_, _, at| {
                let next = host.fill(spare(), 0..1, 0, &[]);
                ok!(clSetEventCallback(next, CL_RUNNING, Some(look), at));
                called();
            },
            &|_, mem, at| {
                ok!(clSetMemObjectDestructorCallback(mem, Some(look_at_the_end), at));
                ok!(clReleaseMemObject(mem));
                called();
            },
        ];
        for (index, learn) in routes.into_iter().enumerate() {
            let (mem, to) = (host.buffer(0, &[7]), host_memory(&[0]));
            let earlier = host.fill(spare(), 0..1, 0, &[]);
            let read = host.start_read(mem, to, 1);
            // None of these says anything of the read.
            ok!(clFlush(host.queue));
            ok!(clWaitForEvents(1, &earlier));
            other.finish();
            assert_eq!(ints(to, 1), [0], "route {index}");
            learn(read, mem, to);
            assert_eq!(ints(to, 1), [7], "route {index}");
        }
        assert_eq!(records(), []);
    });
}

#[test]
fn boxes_copies_fills_and_maps_are_held_back_too() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, boxed) = (host.buffer(0, &[1, 2, 3, 4]), host_memory(&[0; 6]));
        let (origin, region) = ([0usize; 3], [8usize, 2, 1]);
        let (at, region) = (origin.as_ptr(), region.as_ptr());
        ok!(clEnqueueReadBufferRect(
            host.queue,
            mem,
            CL_FALSE,
            at,
            at,
            region,
            0,
            0,
            12,
            0,
            boxed,
            0,
            null(),
            null_mut()
        ));
        // What lies between the rows is still the host's.
        ints(boxed, 6)[2] = 9;
        let (coarse, plain) = (host.svm(0, 1), host_memory(&[0]));
        let [copied, filled] = [(); 2].map(|()| host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 1));
        for to in [coarse, filled] {
            ok!(clEnqueueSVMMemFill(
                host.queue,
                to,
                host_memory(&[5]),
                4,
                4,
                0,
                null(),
                null_mut()
            ));
        }
        host.start_copy(plain, coarse, 1);
        host.start_copy(copied, coarse, 1);
        let (queue, none) = (host.queue, null());
        let mapped = make!(clEnqueueMapBuffer(
            queue,
            mem,
            CL_FALSE,
            CL_MAP_READ,
            12,
            4,
            0,
            none,
            null_mut()
        ));
        let firsts = || [plain, copied, filled, mapped.unwrap()].map(|at| ints(at, 1)[0]);
        assert_eq!((&*ints(boxed, 6), firsts()), (&[0, 0, 9, 0, 0, 0][..], [0; 4]));
        host.finish();
        assert_eq!((&*ints(boxed, 6), firsts()), (&[1, 2, 9, 3, 4, 0][..], [5, 5, 5, 4]));
        assert_eq!(records(), []);
    });
}

fn chain_through_host_memory() {
    let host = Host::new();
    let [one, two, copy] = [1, 2, 0].map(|value| host.buffer(0, &[value; 2]));
    let relay = host_memory(&[0; 2]);
    let in_place = host.kernel(INCREMENT, &[host.over(relay, 2)]);
    host.start_read(one, relay, 2);
    host.start_read(two, relay, 1);
    host.start_write(copy, relay, 2);
    // Neither of these changes to the write's source is the host's.
    host.launch(in_place, 2);
    host.start_write(one, relay, 2);
    host.start_read(two, relay.wrapping_byte_add(4), 1);
    assert_eq!([copy, one].map(|mem| host.read::<i32>(mem, 2)), [[2, 1], [3, 2]]);
    assert_eq!(ints(relay, 2), [3, 2]);

    // A mapped buffer is often the host's side of a read.
    let pinned = host.empty(CL_MEM_ALLOC_HOST_PTR, 8);
    let mapped = host.map(pinned, CL_MAP_WRITE, 0, 8).unwrap();
    host.start_read(two, mapped, 2);
    host.unmap(pinned, mapped);
    host.launch(host.kernel(INCREMENT, &[pinned]), 2);
    assert_eq!(host.read::<i32>(pinned, 2), [3, 3]);
    assert_eq!(records(), []);
}

#[test]
fn later_commands_see_the_bytes_of_a_read() {
    isolated(&[], chain_through_host_memory);
}

#[test]
fn later_commands_see_the_same_bytes_in_fast_mode() {
    isolated(&[("REFKERN_CHECK", "0")], chain_through_host_memory);
}

#[test]
fn the_host_changes_a_source_or_a_destination_before_it_waits() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, data) = (host.empty(0, 256), host_memory(&[0; 65]));
        host.start_write(mem, data, 64);
        ints(data, 65)[64] = 1;
        host.finish();
        ints(data, 65)[3] = 1;
        // A command that has not started has not taken its source, as after a SYCL host task.
        let gate = host.user_event();
        host.fill(mem, 0..1, 0, &[gate]);
        host.start_write(mem, data, 64);
        ints(data, 65)[3] = 2;
        ok!(clSetUserEventStatus(gate, CL_COMPLETE));
        assert_eq!(host.read::<i32>(mem, 4), [0, 0, 0, 2]);
        assert_findings(&[]);

        host.start_write(mem, data, 64);
        ints(data, 65)[63] = 1;
        host.finish();
        assert_findings(&["changes the source of a non-blocking clEnqueueWriteBuffer"]);
        let fine = host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 1);
        host.start_copy(host.svm(0, 1), fine, 1);
        ints(fine, 1)[0] = 1;
        host.finish();
        assert_findings(&["changes the source of a non-blocking clEnqueueSVMMemcpy"]);
        host.start_read(mem, data, 64);
        ints(data, 1)[0] = 8;
        host.finish();
        assert_findings(&["changes the destination of a non-blocking clEnqueueReadBuffer"]);
        assert_eq!(ints(data, 1), [8]);
    });
}

#[test]
fn memory_that_the_host_has_unmapped_is_not_touched() {
    isolated(&[], || {
        let (host, map, unmap, protect) = (Host::new(), libc::mmap, libc::munmap, libc::mprotect);
        let (len, flags) = (1 << 16, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        let [from, to, at_exit] = [(); 3].map(|()| {
            call!(map(null_mut(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0))
        });
        let mem = host.empty(0, len);
        host.start_write(mem, from, len / 4);
        host.start_read(mem, to, len / 4);
        assert_eq!([call!(protect(to, len, libc::PROT_NONE)), call!(unmap(from, len))], [0, 0]);
        host.finish();
        assert_findings(&["frees the source", "frees the destination"]);
        host.start_read(mem, at_exit, len / 4);
        assert_eq!(call!(protect(at_exit, len, libc::PROT_READ)), 0);
        ok!(clReleaseMemObject(mem));
        ok!(clReleaseCommandQueue(host.queue));
        ok!(clReleaseContext(host.context));
    });
}

#[test]
fn of_very_many_reads_the_oldest_arrive_early_and_the_run_says_so() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, to) = (host.buffer(0, &[7]), host_memory(&[0; 5000]));
        (0..5000).for_each(|index| _ = host.start_read(mem, to.wrapping_byte_add(4 * index), 1));
        assert_eq!((ints(to, 5000)[0], ints(to, 5000)[4999]), (7, 0));
        host.finish();
        assert_eq!(ints(to, 5000), [7; 5000]);
        assert!(matches!(records()[..], [Content::Unchecked { .. }]));
    });
}

#[test]
fn a_source_is_still_watched_after_a_command_has_written_part_of_it() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, plain) = (host.buffer(0, &[7; 8]), host_memory(&[0; 8]));
        let fine = host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 8);
        let kernel = host.kernel(INCREMENT, &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, fine));
        for is_changed in [false, true] {
            host.start_write(mem, plain, 8);
            host.start_read(host.buffer(0, &[1 + i32::from(is_changed)]), plain, 1);
            host.start_copy(host.svm(0, 8), fine, 8);
            host.launch(kernel, 1);
            if is_changed {
                (ints(plain, 8)[5], ints(fine, 8)[5]) = (9, 9);
            }
            host.finish();
            let sources = ["source of a non-blocking clEnqueueWriteBuffer", "clEnqueueSVMMemcpy"];
            assert_findings(if is_changed { &sources } else { &[] });
        }
        assert_eq!([ints(plain, 1)[0], ints(fine, 1)[0]], [2, 2]);
    });
}

#[test]
fn a_later_command_sees_a_read_and_the_host_still_does_not() {
    isolated(&[], || {
        let host = Host::new();
        let (mem, copy) = (host.buffer(0, &[7, 7]), host.empty(0, 8));
        let fine = host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 2);
        let kernel = host.kernel(INCREMENT, &[]);
        ok!(clSetKernelArgSVMPointer(kernel, 0, fine));
        let read = host.start_read(mem, fine, 2);
        host.launch(kernel, 1);
        host.start_write(copy, fine, 2);
        assert_eq!(ints(fine, 2), [0, 0]);
        // The read's arrival is no change of the host's to the write's source.
        ok!(clWaitForEvents(1, &read));
        assert_eq!(ints(fine, 2)[1], 7);
        assert_eq!((host.read::<i32>(copy, 2), records()), (vec![8, 7], vec![]));

        host.start_read(mem, fine, 2);
        (0..40).for_each(|_| _ = host.launch(kernel, 1));
        host.finish();
        assert_eq!(ints(fine, 2), [47, 7]);
        assert!(matches!(records()[..], [Content::Unchecked { .. }]));
    });
}

/// Whatever is held back or lent, memory must end as if each command had run at once.
#[test]
fn overlapping_commands_that_nobody_waits_for_give_the_plain_result() {
    isolated(&[], || {
        let host = Host::new();
        let (fine, staged) = (host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 16), host.empty(0, 64));
        let (kernel, mut expected) = (host.kernel(INCREMENT, &[]), Vec::from_iter(0..16));
        ok!(clSetKernelArgSVMPointer(kernel, 0, fine));
        ints(fine, 16).copy_from_slice(&expected);
        let mut seed = 1u32;
        let mut draw = |below: usize| {
            seed = seed.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
            (seed >> 16) as usize % below
        };
        let mut events = Vec::new();
        for step in 1..=400 {
            let len = 1 + draw(6);
            let [from, to] = [(); 2].map(|()| draw(17 - len));
            if draw(3) == 0 {
                events.push(host.launch(kernel, len));
                expected[..len].iter_mut().for_each(|value| *value += 1);
            } else {
                events.push(host.start_write(staged, fine.wrapping_byte_add(4 * from), len));
                events.push(host.start_read(staged, fine.wrapping_byte_add(4 * to), len));
                expected.copy_within(from..from + len, to);
            }
            if draw(5) == 0 {
                ok!(clWaitForEvents(1, &events[draw(events.len())]));
            }
            if step % 20 == 0 {
                host.finish();
                assert_eq!(ints(fine, 16), expected, "step {step}");
                events.clear();
                expected = (0..16).map(|index| 100 * step + 7 * index).collect();
                ints(fine, 16).copy_from_slice(&expected);
            }
        }
        assert_findings(&[]);
    });
}
