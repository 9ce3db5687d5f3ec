//! Float atomics, and accesses that releases and acquires order.

use super::{Fate, Fate::*, Probe, probe, stepped};

/// `count` groups of one work-item `g`, with the atomics `A(0)` and on at the end of `n`.
fn items(count: usize, body: &str, x: &[f32]) -> Probe {
    let body = format!(
        "int g = get_global_id(0);\n#define A(at) ((global atomic_int *)n + 50 + (at))\n{body}"
    );
    probe(&body, x).groups(count, 1)
}

#[test]
fn atomic_float_sums_may_take_any_order() {
    let add =
        "atomic_fetch_add_explicit((global atomic_float *)f, x[g > 0], memory_order_relaxed);";
    let large = items(5, add, &[16777216.0, 1.0]);
    let fates =
        [16777214.0, 16777216.0, 16777220.0, 16777228.0].map(|sum| large.f(0, sum) == Violating);
    assert_eq!(fates, [true, false, false, true]);
    assert_eq!(items(5, add, &[0.25, 3.0]).f(0, stepped(12.25, 1)), Violating);
}

#[test]
fn a_message_is_decided_only_if_no_schedule_races_for_it() {
    let fate = |release: &str, reader: &str| -> Fate {
        let body = format!(
            "if (g == 0) {{ n[1] = 7; atomic_store_explicit(A(0), 1, memory_order_{release}); }}
            else {{ int is_ready = atomic_load_explicit(A(0), memory_order_acquire); n[0] = {reader}; }}"
        );
        items(2, &body, &[0.0]).n(0, 0)
    };
    assert_eq!(fate("release", "is_ready ? n[1] : 7"), Violating);
    assert_eq!(fate("release", "n[1]"), Undecided);
    assert_eq!(fate("relaxed", "is_ready ? n[1] : 7"), Undecided);
}

#[test]
fn only_sequential_consistency_rules_out_that_both_miss_a_store() {
    let fate = |store: &str, load: &str| {
        let body = format!(
            "atomic_store_explicit(A(g), 1, memory_order_{store});
            if (atomic_load_explicit(A(1 - g), memory_order_{load})) atomic_or(n, 1);"
        );
        items(2, &body, &[0.0]).n(0, 0)
    };
    assert_eq!([fate("seq_cst", "seq_cst"), fate("release", "acquire")], [Violating, Undecided]);
}

#[test]
fn a_barrier_that_orders_another_space_does_not_order_atomics() {
    let fate = |flags: &str| {
        let body = format!(
            "int g = get_global_id(0); global atomic_int *flag = (global atomic_int *)n + 1;
            if (g == 0) atomic_store_explicit(flag, 1, memory_order_release);
            barrier({flags});
            if (g == 1) n[0] = atomic_load_explicit(flag, memory_order_acquire);"
        );
        probe(&body, &[0.0]).groups(1, 2).n(0, 0)
    };
    assert_eq!([fate("CLK_GLOBAL_MEM_FENCE"), fate("CLK_LOCAL_MEM_FENCE")], [Violating, Undecided]);
}

#[test]
fn what_a_lock_guards_has_the_result_of_each_order() {
    let body = "while (atomic_exchange(A(0), 1)) {} n[0] += g; n[1] = n[1] * 10 + g + 1; atomic_store(A(0), 0);";
    let probe = items(3, body, &[0.0]);
    assert_eq!(
        [probe.n(0, 2), probe.n(1, 122), probe.n(1, 321), probe.n(1, 322)],
        [Violating, Violating, Undecided, Violating]
    );
    assert!(probe.line_of_doubt("may wait for another work-item").is_some());
}

#[test]
fn a_weak_compare_exchange_may_fail_without_cause() {
    for order in ["relaxed", "seq_cst"] {
        let fates = |form: &str| {
            let orders = format!("memory_order_{order}, memory_order_relaxed");
            let body = format!(
                "int old = 0; n[0] = atomic_compare_exchange_{form}_explicit(A(0), &old, 5, {orders});"
            );
            [0, 50].map(|at| items(1, &body, &[0.0]).n(at, 0))
        };
        assert_eq!([fates("strong"), fates("weak")], [[Violating; 2], [Undecided; 2]], "{order}");
    }
}

#[test]
fn a_generic_pointer_knows_its_space() {
    let body = "local int near; int own, *all[3] = {n, &near, &own}, *p = all[g];
        n[g] = 4 * !to_global(p) + 2 * !to_local(p) + !to_private(p);";
    let probe = items(3, body, &[0.0]);
    assert_eq!(
        [probe.n(0, 3), probe.n(1, 5), probe.n(2, 6), probe.n(2, 0)],
        [Exact, Exact, Exact, Violating]
    );
}
