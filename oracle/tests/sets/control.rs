//! Branches and loops that conforming devices may take differently.

use super::{Fate::*, probe, stepped};

/// True for the reference, and false on a device whose square root is a little low.
const CLOSE: &str = "(sqrt(x[0]) >= 3)";

#[test]
fn both_sides_of_a_close_branch_are_permitted() {
    let probe = probe(&format!("if {CLOSE} n[0] = 10; else n[0] = 12;\nn[1] = 5;"), &[9.0]);
    assert_eq!([0, 9, 12, 13].map(|n| probe.n(0, n)), [Violating, Violating, Undecided, Violating]);
    assert_eq!(probe.n(1, 0), Violating);
}

#[test]
fn a_store_on_one_side_may_not_happen() {
    let probe = probe(&format!("if (!{CLOSE}) return;\nn[0] = 2;"), &[9.0]);
    assert_eq!([0, 3].map(|n| probe.n(0, n)), [Undecided, Violating]);
}

#[test]
fn a_clear_branch_has_one_side() {
    let probe = probe(&format!("if {CLOSE} n[0] = 10; else n[0] = 12;"), &[10.0]);
    assert_eq!(probe.n(0, 12), Violating);
}

#[test]
fn sides_that_nearly_agree_still_decide() {
    let probe = probe(
        &format!("float r[1]; if {CLOSE} r[0] = 100; else r[0] = 100.5f; f[0] = r[0];"),
        &[9.0],
    );
    assert_eq!([100.5, stepped(100.5, 1)].map(|x| probe.f(0, x)), [Allowed, Violating]);
}

#[test]
fn a_loop_may_end_an_iteration_apart() {
    let probe = probe("int i = 0; while (i < sqrt(x[0])) i++; n[0] = i;", &[9.0]);
    assert_eq!([2, 4, 5].map(|n| probe.n(0, n)), [Violating, Undecided, Violating]);
}

#[test]
fn a_loop_of_unknown_length_loses_only_what_it_changes() {
    let body = "int i = 0; float sum = 0;
        for (; i < 1000000000 && native_exp(x[0]) > i; i++) { sum += 1; f[1] = sum; }
        n[0] = i; n[1] = 7;";
    let probe = probe(body, &[1.0]);
    assert_eq!([probe.n(0, 999_999), probe.f(1, 999_999.0)], [Undecided; 2]);
    assert_eq!([probe.n(0, -1), probe.n(1, 8)], [Violating; 2]);
}

#[test]
fn an_endless_loop_that_the_reference_skips_ends() {
    let probe = probe(&format!("uint i = 0; if (!{CLOSE}) for (;;) i += 2; n[0] = 3;"), &[9.0]);
    assert_eq!(probe.n(0, 4), Violating);
}

#[test]
fn a_barrier_that_may_be_skipped_leaves_all_undecided() {
    let probe = probe(
        &format!("if {CLOSE} barrier(CLK_LOCAL_MEM_FENCE); n[get_global_id(0)] = 3;"),
        &[9.0],
    );
    assert_eq!(probe.groups(1, 2).n(0, 4), Undecided);
}

#[test]
fn a_barrier_after_a_close_branch_does_no_harm() {
    let body = format!(
        "local int seen[2]; int me = get_local_id(0);
        if {CLOSE} seen[me] = me + 10; else seen[me] = me + 11;
        barrier(CLK_LOCAL_MEM_FENCE);
        n[me] = seen[1 - me];"
    );
    let probe = probe(&body, &[9.0]).groups(1, 2);
    assert_eq!([10, 12, 13].map(|n| probe.n(0, n)), [Violating, Undecided, Violating]);
}

#[test]
fn a_value_read_before_a_change_keeps_the_old_contents() {
    let body = "int a = 1; int2 v = (int2)(3, 4); int b = a++; v = v.yx; n[0] = b; n[1] = v.y;";
    let probe = probe(body, &[0.0]);
    assert_eq!([probe.n(0, 2), probe.n(1, 4)], [Violating; 2]);
}

#[test]
fn floats_of_either_sign_join_as_numbers() {
    let probe = probe(&format!("f[0] = {CLOSE} ? x[1] : -1.0f;"), &[9.0, 1.0]);
    assert_eq!([-1.0, 1e30, f32::NAN].map(|x| probe.f(0, x)), [Undecided, Violating, Violating]);
}

#[test]
fn nested_loops_of_unknown_length_end() {
    let loops = "for (int i = 0; i < count; i++) ".repeat(4);
    let body =
        format!("int count = native_exp(x[0]); uint sum = 0; {loops} sum++; n[0] = sum; n[1] = 1;");
    assert_eq!(probe(&body, &[1.0]).n(1, 2), Violating);
}
