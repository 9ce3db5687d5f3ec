//! Buffers and copies that share bytes of the host's memory.

use crate::host::*;

const SHIFT: &str = "kernel void k(global int *to, global int *from) {
    int i = get_global_id(0); to[i] = from[i] + i + 1;
}";

#[test]
fn overlapping_buffers_race_within_a_launch() {
    isolated(&[], || {
        let host = Host::new();
        let memories = [host_memory(&[0; 128]), host.svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, 128)];
        for (index, memory) in memories.into_iter().enumerate() {
            let [low, same, middle, high] =
                [0, 0, 32, 64].map(|at| host.over(memory.wrapping_byte_add(4 * at), 64));
            // A fault is told once for each place.
            let kernel = host.kernel(&format!("{}{SHIFT}", "\n".repeat(index)), &[low]);
            for (from, items) in [(same, 64), (high, 64), (middle, 32)] {
                set_arg(kernel, 1, from);
                host.launch(kernel, items);
            }
            assert_eq!(host.read::<i32>(low, 2), [34, 36]);
            assert_findings(&[]);
            host.launch(kernel, 33);
            assert_findings(&["data-race"]);
        }
    });
}

#[test]
fn each_of_two_overlapping_buffers_keeps_its_own_bounds() {
    isolated(&[], || {
        let (host, memory) = (Host::new(), host_memory(&[0; 8]));
        let buffers = [host.over(memory, 4), host.over(memory.wrapping_byte_add(8), 6)];
        let source = "kernel void k(global int *a, global int *b) { a[4] = b[0]; }";
        host.launch(host.kernel(source, &buffers), 1);
        assert_findings(&["out-of-bounds"]);
    });
}

#[test]
fn commands_conflict_over_host_bytes_by_whatever_name() {
    isolated(&[], || {
        let (host, memory) = (Host::new(), host_memory(&[0; 12]));
        let (other, spare) = (host.with_queue(0), host.buffer(0, &[0; 4]));
        let at = |index: usize| memory.wrapping_byte_add(4 * index);
        let [low, high] = [0, 4].map(|index| host.over(at(index), 8));
        host.launch(host.kernel(ONES, &[low]), 6);
        other.fill(high, 2..8, 2, &[]);
        other.start_write(spare, at(6), 2);
        assert_findings(&[]);
        other.fill(high, 1..2, 2, &[]);
        assert_findings(&["clEnqueueFillBuffer writes memory that a launch of `k` writes"]);
        other.start_write(spare, at(0), 1);
        assert_findings(&["clEnqueueWriteBuffer reads memory that a launch of `k` writes"]);

        let (plain, source) = (host_memory(&[0; 2]), host.buffer(0, &[1; 2]));
        host.start_read(source, plain, 1);
        other.start_read(source, plain.wrapping_byte_add(4), 1);
        assert_findings(&[]);
        other.start_write(spare, plain, 1);
        assert_findings(&["clEnqueueWriteBuffer reads memory that clEnqueueReadBuffer writes"]);
    });
}

fn store_to_constants() {
    static CONSTANTS: [i32; 4] = [5; 4];
    let host = Host::new();
    let memories = [(CONSTANTS.as_ptr().cast_mut().cast(), 5), (host_memory(&[5; 4]), 1)];
    for (memory, expected) in memories {
        let flags = CL_MEM_USE_HOST_PTR | CL_MEM_READ_ONLY;
        let mem = make!(clCreateBuffer(host.context, flags, 16, memory)).unwrap();
        host.launch(host.kernel(ONES, &[mem]), 4);
        assert_eq!(host.read::<i32>(mem, 4), [expected; 4]);
        let flags = CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
        ok!(clEnqueueMigrateMemObjects(host.queue, 1, &mem, flags, 0, null(), null_mut()));
        if expected == 5 {
            assert_findings(&["const-write"]);
        }
    }
}

#[test]
fn memory_that_the_host_cannot_write_is_not_written() {
    isolated(&[], store_to_constants);
}

#[test]
fn nor_is_it_written_in_fast_mode() {
    isolated(&[("REFKERN_CHECK", "0")], store_to_constants);
}
