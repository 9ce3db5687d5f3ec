//! What depends on the order of atomics, and what does not.

use super::{Fate::*, probe};

#[test]
fn a_sum_is_exact_and_the_returned_values_are_not() {
    let probe = probe("n[1 + get_global_id(0)] = atomic_add(n, 2);", &[0.0]).groups(4, 4);
    assert_eq!([30, 32, 34].map(|n| probe.n(0, n)), [Violating, Exact, Violating]);
    assert_eq!([-1, 30, 31].map(|n| probe.n(1, n)), [Violating, Undecided, Violating]);
}

#[test]
fn an_atomic_with_no_rival_returns_one_value() {
    let probe =
        probe("int me = get_global_id(0); atomic_inc(n + me); f[me] = atomic_inc(n + me);", &[0.0]);
    assert_eq!(probe.groups(2, 2).f(1, 0.0), Violating);
}

#[test]
fn compaction_keeps_its_count() {
    // The buffer has room for every work-item, and for no more.
    let probe = probe("f[atomic_inc(n)] = get_global_id(0);", &[0.0]).groups(8, 8);
    assert_eq!([probe.n(0, 63), probe.f(0, 64.0)], [Violating; 2]);
    assert_eq!(probe.f(0, 63.0), Undecided);
}

#[test]
fn barriers_order_local_atomics() {
    let body = "local int count; int me = get_local_id(0);
        if (me == 0) count = 10;
        barrier(CLK_LOCAL_MEM_FENCE);
        n[1 + me] = atomic_dec(&count);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (me == 0) n[0] = atomic_max(&count, 99);";
    let probe = probe(body, &[0.0]).groups(1, 4);
    assert_eq!([6, 7, 11].map(|n| probe.n(1, n)), [Violating, Undecided, Violating]);
    assert_eq!(probe.n(0, 7), Violating);
}

#[test]
fn atomics_that_do_not_commute_are_undecided() {
    let exchange = probe("atomic_xchg(n, 5 + get_global_id(0));", &[0.0]).groups(1, 3);
    assert_eq!([0, 5, 8].map(|n| exchange.n(0, n)), [Violating, Undecided, Violating]);
    let mixed = probe("if (get_global_id(0)) atomic_add(n, 3); else atomic_max(n, 2);", &[0.0]);
    assert_eq!(mixed.groups(1, 2).n(0, 3), Undecided);
    let chained = probe("int me = get_global_id(0); atomic_cmpxchg(n, 1 - me, 2 - me);", &[0.0]);
    assert_eq!(chained.groups(1, 2).n(0, 2), Undecided);
}

/// Sixteen work-items each add 0.1 to `f[0]`. Any order gives a sum within a few ulps of 1.6.
#[test]
fn a_float_sum_by_retries_is_decided() {
    let relaxed = "memory_order_relaxed, memory_order_relaxed, memory_scope_device";
    let weak = format!(
        "global atomic_float *p = (global atomic_float *)f;
        float old = atomic_load_explicit(p, memory_order_relaxed, memory_scope_device);
        while (!atomic_compare_exchange_weak_explicit(p, &old, old + x[0], {relaxed})) {{}}"
    );
    for body in [
        "global int *p = (global int *)f; int old = 0, seen;
        while ((seen = atomic_cmpxchg(p, old, as_int(as_float(old) + x[0]))) != old) old = seen;",
        "volatile global uint *p = (volatile global uint *)f; uint old, seen = *p;
        do { old = seen; seen = atomic_cmpxchg(p, old, as_uint(as_float(old) + x[0])); }
        while (seen != old);",
        "union { uint bits; float value; } old, next;
        do { old.value = *(volatile global float *)f; next.value = old.value + x[0]; }
        while (atomic_cmpxchg((global uint *)f, old.bits, next.bits) != old.bits);",
        "volatile global uint *p = (volatile global uint *)f;
        for (bool done = false; !done;) {
            uint old = *p;
            done = atomic_cmpxchg(p, old, as_uint(x[0] + as_float(old))) == old;
        }",
        &weak,
    ] {
        let probe = probe(body, &[0.1]).groups(4, 4);
        assert_eq!([1.5, 1.7, 1e30].map(|sum| probe.f(0, sum)), [Violating; 3], "{body}");
        assert!(matches!(probe.f(0, 1.6), Allowed | Exact), "{body}");
    }
}

#[test]
fn a_retry_loop_that_may_give_up_is_undecided() {
    let body = "volatile global uint *p = (volatile global uint *)f;
        for (int tries = 0; tries < 2; tries++) {
            uint old = *p;
            if (atomic_cmpxchg(p, old, as_uint(as_float(old) + x[0])) == old) break;
        }";
    assert_eq!(probe(body, &[1.0]).groups(4, 4).f(0, 9.0), Undecided);
}

#[test]
fn a_retry_loop_whose_updates_do_not_commute_is_undecided() {
    let body = "volatile global uint *p = (volatile global uint *)f; uint old, seen = *p;
        do { old = seen; seen = atomic_cmpxchg(p, old, as_uint(as_float(old) * 2 + get_global_id(0))); }
        while (seen != old);
        n[get_global_id(0)] = 1;";
    // The work-items 1 and 0, in that order, leave 2.
    let probe = probe(body, &[0.0]).groups(1, 2);
    assert_eq!([probe.f(0, 2.0), probe.n(0, 2)], [Undecided, Violating]);
}

#[test]
fn an_atomic_under_a_close_branch_may_not_happen() {
    let probe = probe("if (sqrt(x[0]) >= 3) atomic_inc(n);", &[9.0]).groups(2, 2);
    assert_eq!([-1, 0, 5].map(|n| probe.n(0, n)), [Violating, Undecided, Violating]);
}

/// If the second work-item comes first, its thousand terms add up to 10 before they meet the 1e6.
#[test]
fn small_terms_count_in_a_loop_of_unknown_length() {
    let add = |term| format!("atomic_fetch_add((global atomic_float *)f, {term});");
    let body = format!(
        "int ticket = atomic_inc(n);
        if (get_global_id(0) == 0) {} else for (int left = ticket * 1000; left > 0; left--) {}",
        add("1e6f"),
        add("0.01f")
    );
    assert_eq!(probe(&body, &[0.0]).groups(1, 2).f(0, 1_000_010.0), Undecided);
}
