//! What collectives promise, and what they do not.

use super::{Fate::*, Probe, probe, stepped};

/// One group of 16 work-items `g`, in sub-groups of 8.
fn group(body: &str, x: &[f32]) -> Probe {
    let probe = probe(&format!("int g = get_global_id(0); {body}"), x).groups(1, 16);
    Probe { range: probe.range.clone().sub_group_size(8), ..probe }
}

#[test]
fn a_float_sum_may_take_any_order() {
    // The ones are lost if they are added to the large term one by one, and not if they are summed.
    let large = group("f[g] = sub_group_reduce_add(g % 8 ? 1.0f : x[0]);", &[16777216.0]);
    let fates =
        [16777214.0, 16777216.0, 16777224.0, 16777232.0].map(|sum| large.f(0, sum) == Violating);
    assert_eq!(fates, [true, false, false, true]);

    let whole = group("f[g] = work_group_scan_inclusive_add(g + x[0]);", &[0.5]);
    assert_eq!([128.0, stepped(128.0, 1)].map(|sum| whole.f(15, sum)), [Exact, Violating]);

    let overflowing = group("f[g] = work_group_reduce_add(g % 2 ? x[0] : -x[0]);", &[3e38]);
    assert_eq!([f32::INFINITY, f32::NAN].map(|sum| overflowing.f(0, sum)), [Undecided; 2]);
}

#[test]
fn a_float_product_may_take_any_order() {
    let exact = group("f[g] = sub_group_non_uniform_reduce_mul(x[0]);", &[1.5]);
    assert_eq!(exact.f(0, stepped(6561.0 / 256.0, 1)), Violating);
    let inexact = group("f[g] = sub_group_non_uniform_reduce_mul(x[0]);", &[1.1]);
    let truth = f64::from(1.1f32).powi(8) as f32;
    assert_eq!([3, 9].map(|steps| inexact.f(0, stepped(truth, steps))), [Allowed, Violating]);
}

#[test]
fn a_vote_promises_only_zero_or_not() {
    for vote in [
        "work_group_any(g == 3)",
        "sub_group_all(g < 8)",
        "sub_group_elect()",
        "sub_group_inverse_ballot((uint4)(1, 0, 0, 0))",
        "sub_group_ballot_bit_extract(sub_group_ballot(g == 2), 2)",
    ] {
        let stored = group(&format!("n[g] = {vote}; f[g] = {vote};"), &[0.0]);
        assert_eq!(
            [stored.n(0, -1), stored.n(0, 0), stored.f(0, -1.0)],
            [Undecided, Violating, Undecided],
            "{vote}"
        );
        let tested = group(&format!("n[g] = {vote} != 0; f[g] = {vote} ? 1 : 0;"), &[0.0]);
        assert_eq!([tested.n(0, -1), tested.f(0, 0.0)], [Violating; 2], "{vote}");
    }
    assert_eq!(group("n[g] = sub_group_any(g == 3);", &[0.0]).n(8, 1), Violating);
}

#[test]
fn who_is_active_is_decided_where_all_come_or_none_have_parted() {
    let count = "n[g] = sub_group_non_uniform_reduce_add(1);";
    let fate = |flow: &str| group(&flow.replace('@', count), &[0.0]).n(1, 77);
    for flow in [
        "if (g % 2) f[g] = 1; @",
        "if (g == 4) return; if (g % 2) @",
        "for (int i = 0; i < g; i++) @",
        "if (g % 3) f[g] = 1; sub_group_barrier(0); if (g % 2) @",
    ] {
        assert_eq!(fate(flow), Violating, "{flow}");
    }
    for flow in [
        "if (g % 3) f[g] = 1; if (g % 2) @",
        "for (int i = 0; i < 2; i++) if (i != g % 2) @",
        "if (sqrt(x[0] + 9) >= 3 || g < 4) @",
    ] {
        assert_eq!(fate(flow), Undecided, "{flow}");
    }
}

#[test]
fn a_shuffle_from_an_uncertain_id_takes_each() {
    let probe = group("n[g] = sub_group_shuffle(10 * g, sqrt(x[0]) >= 3 ? 2 : 3);", &[9.0]);
    assert_eq!([10, 30, 40].map(|n| probe.n(0, n)), [Violating, Undecided, Violating]);
}

#[test]
fn a_sub_group_barrier_orders_its_own_sub_group_and_spaces() {
    let fate = |flags: &str, other: &str| {
        let body =
            format!("local int s[16]; s[g] = g; sub_group_barrier({flags}); n[g] = s[{other}];");
        group(&body, &[0.0]).n(0, 77)
    };
    assert_eq!(fate("CLK_LOCAL_MEM_FENCE", "g ^ 1"), Violating);
    assert_eq!(fate("CLK_LOCAL_MEM_FENCE", "g ^ 8"), Undecided);
    assert_eq!(fate("CLK_GLOBAL_MEM_FENCE", "g ^ 1"), Undecided);
}
