//! Contents that a migration gives up are uninitialised, unless the host may write them unseen.

use std::ffi::c_void;

use crate::host::*;

const UNDEFINED: cl_mem_migration_flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;

/// A kernel that increments. A fault is told once for each `line`.
fn increment(host: Host, line: usize, buffers: &[cl_mem]) -> cl_kernel {
    host.kernel(&format!("{}{INCREMENT}", "\n".repeat(line)), buffers)
}

fn migrate(host: Host, mem: cl_mem, flags: cl_mem_migration_flags) {
    ok!(clEnqueueMigrateMemObjects(host.queue, 1, &mem, flags, 0, null(), null_mut()));
}

#[test]
fn by_migrating_a_buffer() {
    isolated(&[], || {
        let host = Host::new();
        let whole = host.buffer(0, &[1; 64]);
        let kernel = increment(host, 0, &[whole]);
        migrate(host, whole, CL_MIGRATE_MEM_OBJECT_HOST);
        migrate(host, sub_buffer(whole, 0, 128, 128).unwrap(), UNDEFINED);
        host.fill(whole, 32..40, 1, &[]);
        host.launch(kernel, 40);
        assert_findings(&[]);
        host.launch(kernel, 41);
        assert_findings(&["uninitialized"]);
        assert_eq!(host.read::<i32>(whole, 42)[39..], [3, 2, 1]);

        let own = host.over(host_memory(&[1; 2]), 2);
        let kernel = increment(host, 1, &[own]);
        migrate(host, own, UNDEFINED);
        host.fill(own, 0..2, 1, &[]);
        host.launch(kernel, 2);
        assert_findings(&[]);
        migrate(host, own, UNDEFINED);
        host.launch(kernel, 2);
        assert_findings(&["uninitialized"]);
        assert_eq!(host.read::<i32>(own, 2), [3, 3]);
        // Writing a buffer from its own memory is how a program hands the contents back.
        let memory = host_memory(&[1; 2]);
        let own = host.over(memory, 2);
        migrate(host, own, UNDEFINED);
        host.start_write(own, memory, 2);
        host.launch(increment(host, 2, &[own]), 2);
        assert_findings(&[]);

        migrate(host.with_queue(0), whole, 0);
        host.fill(whole, 0..1, 0, &[]);
        migrate(host.with_queue(0), whole, UNDEFINED);
        assert_findings(&["clEnqueueMigrateMemObjects writes memory that clEnqueueFillBuffer"]);
    });
}

#[test]
fn by_migrating_svm_or_usm() {
    isolated(&[], || {
        let host @ Host { context, device, queue } = Host::new();
        let on_device = extension!(c"clDeviceMemAllocINTEL", clDeviceMemAllocINTEL_t);
        let shared = extension!(c"clSharedMemAllocINTEL", clSharedMemAllocINTEL_t);
        let migrate_usm = extension!(c"clEnqueueMigrateMemINTEL", clEnqueueMigrateMemINTEL_t);
        let as_svm = |at: *mut c_void| {
            let (mut at, none) = (at.cast_const(), null());
            ok!(clEnqueueSVMMigrateMem(queue, 1, &raw mut at, &8, UNDEFINED, 0, none, null_mut()));
        };
        let as_usm = |at: *mut c_void| {
            let code = call!(migrate_usm(queue, at, 8, UNDEFINED, 0, null(), null_mut()));
            assert_eq!(code, CL_SUCCESS);
        };
        let memories = [
            (host.svm(0, 4), false),
            (host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 4), true),
            (call!(on_device(context, device, null(), 16, 0, null_mut())), false),
            (call!(shared(context, device, null(), 16, 0, null_mut())), true),
        ];
        for (line, (memory, is_the_hosts)) in memories.into_iter().enumerate() {
            let (kernel, third) = (increment(host, line, &[]), memory.wrapping_byte_add(8));
            ok!(clSetKernelArgSVMPointer(kernel, 0, memory));
            host.start_copy(memory, host_memory(&[0; 4]), 4);
            for (items, findings) in [(3, &[][..]), (4, &["uninitialized"])] {
                if line < 2 {
                    as_svm(third)
                } else {
                    as_usm(third)
                }
                host.finish();
                // Even the value that it held before counts as written.
                match is_the_hosts {
                    true => ints(third, 1)[0] = 0,
                    false => host.start_copy(third, host_memory(&[0]), 1),
                }
                host.launch(kernel, items);
                assert_findings(if is_the_hosts { &[] } else { findings });
            }
        }
    });
}

#[test]
fn every_byte_that_the_host_writes_in_a_map_to_overwrite_stays() {
    isolated(&[], || {
        let host = Host::new();
        let mem = host.empty(0, 64);
        let kernel = host.kernel("kernel void k(global uchar *p) { p[4] += 1; }", &[mem]);
        for value in 0..=u8::MAX {
            let mapped = host.map(mem, CL_MAP_WRITE_INVALIDATE_REGION, 0, 64).unwrap();
            bytemuck::cast_slice_mut(ints(mapped, 2))[..5].fill(value);
            host.unmap(mem, mapped);
            host.launch(kernel, 1);
            assert_eq!(host.read::<u8>(mem, 5)[3..], [value, value.wrapping_add(1)]);
        }
        assert_findings(&[]);
    });
}
