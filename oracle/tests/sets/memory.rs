//! Uncertain addresses, reinterpreted bytes, padding and races.

use super::{Fate::*, probe, stepped};

/// 3 for the reference, and 2 on a device whose square root is a little low.
const CLOSE: &str = "(int)sqrt(x[0])";

#[test]
fn a_close_index_reaches_both_elements() {
    let store = probe(&format!("n[{CLOSE}] = 9;"), &[9.0]);
    assert_eq!([store.n(2, 9), store.n(3, 0)], [Undecided; 2]);
    assert_eq!([store.n(1, 9), store.n(4, 9), store.n(3, 10)], [Violating; 3]);
    let load = probe(&format!("f[0] = x[{CLOSE}];"), &[9.0, 1.0, 100.5, 100.0]);
    assert_eq!([100.5, 1.0].map(|x| load.f(0, x)), [Allowed, Violating]);
}

#[test]
fn a_store_that_may_stray_leaves_all_undecided_unless_it_is_guarded() {
    let unguarded = probe(&format!("int i = {CLOSE} - 3; n[i] = 9; f[0] = 1;"), &[9.0]);
    let guarded =
        probe(&format!("int i = {CLOSE} - 3; if (i >= 0 && i < 9) n[i] = 9; f[0] = 1;"), &[9.0]);
    assert_eq!([unguarded.f(0, 2.0), guarded.f(0, 2.0)], [Undecided, Violating]);
}

#[test]
fn an_element_that_nothing_writes_must_stay() {
    assert_eq!(probe("f[0] = 1;", &[0.0]).n(9, 1), Violating);
    assert_eq!(probe("f[0] = 1;", &[0.0]).f(1, -0.0), Violating);
}

#[test]
fn a_set_follows_the_type_that_was_stored() {
    let bodies = [
        "((global float *)n)[0] = sqrt(x[0]);",
        "n[0] = as_int(sqrt(x[0]));",
        "struct S { char c; float v; } s = { 1, sqrt(x[0]) }, t = s; n[0] = as_int(t.v);",
        "union { float v; int i; } u, w; u.v = sqrt(x[0]); w = u; n[0] = w.i;",
    ];
    for body in bodies {
        let probe = probe(body, &[9.0]);
        let fates = [3, 4].map(|n| probe.fate(1, 0, stepped(3.0, n).to_bits()));
        assert_eq!(fates, [Allowed, Violating], "{body}");
    }
    // These are two NaNs, but not as the integers that were stored.
    assert_eq!(probe("((global int *)f)[0] = -1;", &[0.0]).fate(0, 0, !1), Violating);
    let copy = "typedef struct { int id; } S; *(global S *)f = *(global const S *)x;";
    assert_eq!(probe(copy, &[f32::from_bits(!0)]).fate(0, 0, !1), Violating);
}

#[test]
fn padding_allows_anything() {
    let vector = probe("*(global float3 *)f = 1; vstore3((float3)1, 0, f + 8);", &[0.0]);
    assert_eq!(
        [vector.f(3, 77.0), vector.f(2, 77.0), vector.f(11, 77.0)],
        [Allowed, Violating, Violating]
    );
    let record =
        probe("struct S { char c; int i; } s = { 1, 2 }; *(global struct S *)n = s;", &[0.0]);
    assert_eq!([record.n(0, 0x7701), record.n(0, 0x7702)], [Allowed, Violating]);
}

#[test]
fn an_address_is_unknown_but_for_its_alignment() {
    let probe =
        probe("n[0] = (size_t)(f + 1) % 16; n[1] = (size_t)f >> 8; n[2] = (f + 5) - f;", &[0.0]);
    assert_eq!([probe.n(0, 0), probe.n(1, 77), probe.n(2, 4)], [Violating, Undecided, Violating]);
}

#[test]
fn a_load_that_races_may_see_either_value() {
    let body = "int me = get_global_id(0); if (me == 0) n[1] = n[0]; else n[0] = 5; n[2 + me] = 1;";
    for (groups, size) in [(1, 2), (2, 1)] {
        let probe = probe(body, &[0.0]).groups(groups, size);
        assert_eq!([probe.n(1, 5), probe.n(2, 5)], [Undecided, Violating]);
    }
}
