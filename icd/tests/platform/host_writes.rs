//! A library takes a CPU's device USM for host memory, and writes it directly.

use std::ffi::c_void;

use crate::host::*;

/// Gives how many of the `int`s are not zero, having branched on each.
fn count_nonzero(host: &Host, usm: *mut c_void, range: std::ops::Range<i32>) -> i32 {
    let source = "kernel void k(global int *count, global const int *p, int2 range) {
        for (int i = range.x; i < range.y; i++) if (p[i]) ++*count;
    }";
    let count = host.buffer(0, &[0]);
    let kernel = host.kernel(source, &[count]);
    set_pointer(kernel, 1, usm);
    assert_eq!(set_arg(kernel, 2, [range.start, range.end]), CL_SUCCESS);
    host.launch(kernel, 1);
    host.read(count, 1)[0]
}

#[test]
fn what_the_host_writes_is_initialised_and_the_rest_is_not() {
    isolated(&[], || {
        let host = Host::new();
        let usm = host.usm(9);
        ints(usm, 4).copy_from_slice(&[0, 7, 0, 0]);
        assert_eq!(count_nonzero(&host, usm, 0..4), 1);
        // After a launch too, and in a last word that has no partner.
        ints(usm, 9)[8] = 0;
        assert_eq!(count_nonzero(&host, usm, 8..9), 0);
        assert_findings(&[]);
        assert_eq!(count_nonzero(&host, usm, 4..8), 0);
        assert_findings(&["uninitialized"]);
        assert_eq!(host.fetch(usm, 9), [0, 7, 0, 0, 0, 0, 0, 0, 0]);
    });
}

#[test]
fn copies_carry_what_the_host_wrote_and_leave_their_neighbours_unwritten() {
    isolated(&[], || {
        let host = Host::new();
        let [from, to] = [host.usm(8), host.usm(8)];
        ints(from, 2).fill(0);
        host.start_copy(to, from, 4);
        host.start_copy(to.wrapping_byte_add(20), host_memory(&[5, 6]), 2);
        host.finish();
        assert_eq!(ints(to, 8)[5..7], [5, 6]);
        ints(to, 4)[2..].fill(0);
        assert_eq!([0..4, 5..7].map(|range| count_nonzero(&host, to, range)), [0, 2]);
        assert_findings(&[]);
        assert_eq!(count_nonzero(&host, to, 4..5), 0);
        assert_findings(&["uninitialized"]);
        assert_eq!(host.fetch(to, 8), [0, 0, 0, 0, 0, 5, 6, 0]);
    });
}
