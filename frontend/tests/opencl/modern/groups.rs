//! The functions of work-groups and sub-groups. Six work-items make sub-groups of four and two.

use refkern_runtime::{
    FindingKind::{BarrierDivergence, InvalidArgument, Uninitialized},
    NdRange,
};

use super::{
    assert_finds, assert_gives, assert_portable, assert_refused, built, launched, program,
};

#[test]
fn each_function_has_its_value() {
    const ALL: &str = "(uint4)(-1)";
    for (call, expected) in [
        ("get_sub_group_id() * 10 + get_sub_group_local_id()", [0, 1, 2, 3, 10, 11]),
        ("get_sub_group_size() * 10 + get_max_sub_group_size()", [44, 44, 44, 44, 24, 24]),
        ("work_group_scan_exclusive_add(i)", [0, 0, 1, 3, 6, 10]),
        ("work_group_scan_inclusive_mul(i + 1)", [1, 2, 6, 24, 120, 720]),
        ("work_group_scan_inclusive_logical_xor(i) != 0", [0, 1, 0, 1, 0, 1]),
        ("work_group_all(i) + 2 * !!work_group_any(i & 4)", [2; 6]),
        ("work_group_broadcast(i * 3, 5)", [15; 6]),
        ("sub_group_reduce_max(i)", [3, 3, 3, 3, 5, 5]),
        ("sub_group_reduce_add((uchar)100)", [144, 144, 144, 144, 200, 200]),
        ("sub_group_all(i) != 0", [0, 0, 0, 0, 1, 1]),
        ("sub_group_broadcast((uint2)(0, i), 1).y", [1, 1, 1, 1, 5, 5]),
        ("i & 1 ? sub_group_elect() != 0 : 7", [7, 1, 7, 0, 7, 1]),
        ("i ? sub_group_broadcast_first(i) : 0", [0, 1, 1, 1, 4, 4]),
        ("i != 1 ? sub_group_non_uniform_scan_inclusive_add(i) : 0", [0, 0, 2, 5, 4, 9]),
        ("sub_group_non_uniform_all_equal(i / 5) != 0", [1, 1, 1, 1, 0, 0]),
        ("sub_group_clustered_reduce_add(i, 2)", [1, 1, 5, 5, 9, 9]),
        ("sub_group_clustered_reduce_logical_and(i, 2) != 0", [0, 0, 1, 1, 1, 1]),
        ("sub_group_clustered_rotate(i, 1, get_work_dim() + 1)", [1, 0, 3, 2, 5, 4]),
        ("i < 4 ? sub_group_rotate(i, -1) : 0", [3, 0, 1, 2, 0, 0]),
        ("sub_group_shuffle_xor(i, 1)", [1, 0, 3, 2, 5, 4]),
        ("sub_group_shuffle_up(i, i & 1)", [0, 0, 2, 2, 4, 4]),
        ("sub_group_shuffle_down(i, ~i & 1)", [1, 1, 3, 3, 5, 5]),
        ("i < 4 ? intel_sub_group_shuffle_down(i, i + 10, 1) : 0", [1, 2, 3, 10, 0, 0]),
        ("i < 4 ? intel_sub_group_shuffle_up(i + 10, i, 1) : 0", [13, 0, 1, 2, 0, 0]),
        ("sub_group_ballot(i & 1).x", [10, 10, 10, 10, 2, 2]),
        ("sub_group_inverse_ballot((uint4)(6)) != 0", [0, 1, 1, 0, 0, 1]),
        ("sub_group_ballot_bit_extract((uint4)(2), i & 1) != 0", [0, 1, 0, 1, 0, 1]),
        (&format!("sub_group_ballot_bit_count({ALL})"), [4; 6]),
        (&format!("sub_group_ballot_inclusive_scan({ALL})"), [1, 2, 3, 4, 1, 2]),
        (&format!("sub_group_ballot_exclusive_scan({ALL})"), [0, 1, 2, 3, 0, 1]),
        ("sub_group_ballot_find_lsb((uint4)(0x16))", [1; 6]),
        ("sub_group_ballot_find_msb((uint4)(0x16))", [2; 6]),
        ("get_sub_group_eq_mask().x", [1, 2, 4, 8, 1, 2]),
        ("get_sub_group_ge_mask().x", [15, 14, 12, 8, 15, 14]),
        ("get_sub_group_gt_mask().x", [14, 12, 8, 0, 14, 12]),
        ("get_sub_group_le_mask().x", [1, 3, 7, 15, 1, 3]),
        ("get_sub_group_lt_mask().x", [0, 1, 3, 7, 0, 1]),
    ] {
        assert_gives("", &format!("out[i] = {call};"), &expected);
    }
}

#[test]
fn a_ballot_of_64_fills_two_components() {
    let body = "if (i == 63) vstore4(get_sub_group_le_mask(), 0, out);
        uint4 odd = sub_group_ballot(i & 1);
        if (i == 0) out[4] = sub_group_ballot_bit_count(odd), out[5] = sub_group_ballot_find_msb(odd);";
    let range = NdRange::new([64]).local([64]).sub_group_size(64);
    assert_eq!(launched(&program("", body), range, 6), (vec![!0, !0, 0, 0, 32, 63], vec![]));
}

#[test]
fn a_broadcast_counts_ids_in_the_group_as_it_is() {
    // The second group is one column wide.
    let range = || NdRange::new([3, 2]).local([2, 2]);
    let result = launched(&program("", "out[i] = work_group_broadcast(i, 0, 1);"), range(), 6);
    assert_eq!(result, (vec![3, 3, 5, 3, 3, 5], vec![]));
    let beyond = launched(&program("", "out[i] = work_group_broadcast(i, 1, 0);"), range(), 6);
    assert_eq!(beyond.1, [InvalidArgument]);
}

#[test]
fn blocks_are_striped_over_the_sub_group() {
    let body = "intel_sub_group_block_write2(out, (uint2)(i, 10 + i));
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[8 + i] = intel_sub_group_block_read(out + 3);";
    let result = launched(&program("", body), super::group_of(4), 12);
    assert_eq!(result, (vec![0, 1, 2, 3, 10, 11, 12, 13, 3, 10, 11, 12], vec![]));
}

#[test]
fn what_the_specification_leaves_undefined_is_found() {
    for (body, kind) in [
        ("if (i) work_group_reduce_add(i);", BarrierDivergence),
        ("if (i) out[i] = sub_group_reduce_add(i);", BarrierDivergence),
        ("if (i) out[i] = intel_sub_group_block_read(out + 32);", BarrierDivergence),
        ("out[i] = intel_sub_group_block_read(out + 32 + i);", InvalidArgument),
        ("if (i < 4) intel_sub_group_block_write(out + 1, i);", InvalidArgument),
        ("out[i] = work_group_broadcast(i, 1ul << 32);", InvalidArgument),
        ("out[i] = sub_group_inverse_ballot((uint4)(i));", InvalidArgument),
        ("out[i] = sub_group_ballot_find_lsb((uint4)(0x10));", InvalidArgument),
        ("out[i] = sub_group_ballot_bit_extract((uint4)(1), 3);", InvalidArgument),
        ("out[i] = sub_group_clustered_reduce_add(i, 3);", InvalidArgument),
        ("out[i] = sub_group_clustered_reduce_add(i, 8);", InvalidArgument),
        ("out[i] = sub_group_shuffle(i, 3);", Uninitialized),
    ] {
        assert_finds("", body, &[kind]);
    }
}

#[test]
fn calls_take_the_specifications_types() {
    assert_portable(
        &[
            "CHECK(sizeof(work_group_reduce_add((char)1)) == 4);",
            "CHECK(sizeof(sub_group_reduce_add((char)1)) == 1);",
            "CHECK(sizeof(intel_sub_group_shuffle((short)1, 0)) == 4);",
            "CHECK(sizeof(sub_group_non_uniform_broadcast((double3)1, 0)) == 32);",
        ]
        .map(|body| ("#define CHECK(holds) int array[(holds) ? 1 : -1]", body)),
    );
    assert_refused(&[
        ("", "work_group_reduce_add((int2)1);", "no 'work_group_reduce_add' takes"),
        ("", "work_group_broadcast(1);", "no 'work_group_broadcast' takes"),
        ("", "sub_group_shuffle((int2)1, 0);", "no 'sub_group_shuffle' takes"),
        ("", "sub_group_non_uniform_reduce_xor(1.0f);", "ambiguous"),
        ("", "sub_group_reduce_mul(1);", "undeclared"),
        ("", "sub_group_any();", "no 'sub_group_any' takes"),
        ("", "local uint l[4]; intel_sub_group_block_read(l);", "takes"),
        ("kernel __attribute__((intel_reqd_sub_group_size(12))) void f(void) {}", "", "not 12"),
    ]);
}

#[test]
fn a_kernel_knows_its_sub_group_size_and_whether_groups_are_uniform() {
    let source = "kernel __attribute__((intel_reqd_sub_group_size(2 * 4))) void k(void) {}";
    for (options, is_allowed) in [
        ("", false),
        ("-cl-std=CL2.0", true),
        ("-cl-std=CL3.0", true),
        ("-cl-uniform-work-group-size -cl-std=CL3.0", false),
    ] {
        let module = built(source, options).unwrap().module;
        let kernel = module.functions[module.kernel("k").unwrap()].kernel.as_ref().unwrap();
        assert_eq!(kernel.required_sub_group_size, Some(8));
        assert_eq!(kernel.allows_non_uniform_groups, is_allowed, "{options}");
    }
}
