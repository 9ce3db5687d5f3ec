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

#[test]
fn a_retry_loop_ends() {
    let body = "int old = 0, seen;
        while ((seen = atomic_cmpxchg(n, old, as_int(as_float(old) + x[0]))) != old) old = seen;
        f[get_global_id(0)] = 1;";
    let probe = probe(body, &[0.1]).groups(4, 4);
    assert_eq!([probe.n(0, 77), probe.f(0, 2.0)], [Undecided, Violating]);
}

#[test]
fn an_atomic_under_a_close_branch_may_not_happen() {
    let probe = probe("if (sqrt(x[0]) >= 3) atomic_inc(n);", &[9.0]).groups(2, 2);
    assert_eq!([-1, 0, 5].map(|n| probe.n(0, n)), [Violating, Undecided, Violating]);
}
