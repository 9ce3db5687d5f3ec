//! Where C leaves the reading of a program open: the order of operands, initialisers, the bytes
//! beside a member, and traps.

use super::{Fate::*, Probe, probe};

const FUNCTIONS: &str = "int next(int *s) { return ++*s; } \
    int take(global int *s) { return ++*s; } \
    int pair(int a, int b) { return 10 * a + b; } \
    int set(int *s, int to) { *s = to; return 0; } \
    int mark(global int *to, int *s) { if (*s) *to = 7; return 0; } \
    int sum(int a) { int parts[2] = { a, a }; return parts[0] + parts[a & 1]; } \
    int wait(void) { barrier(CLK_LOCAL_MEM_FENCE); return 0; } \
    typedef union { char c; int n; float v; } U; ";

fn with_functions(body: &str) -> Probe {
    probe(&format!("int s = 0, t = 0;\n{body}\nn[9] = 1;"), &[9.0]).after(FUNCTIONS)
}

#[test]
fn what_another_order_of_operands_gives_is_undecided() {
    let cases = [
        ("n[0] = pair(next(&s), next(&s));", 21),
        ("n[0] = s + next(&s);", 2),
        ("n[0] = next(&s) - s;", 1),
        ("s += next(&s); n[0] = s + 10;", 10),
        ("n[0] = pair(take(n + 1), take(n + 1));", 21),
        ("n[0] = pair(atomic_inc(n + 1), atomic_inc(n + 1));", 10),
        ("int a[2] = { s++, s++ }; n[0] = a[0];", 1),
        ("pair(set(&s, 1), set(&s, 2)); n[0] = s;", 1),
        // Only the other order stores anything.
        ("pair(mark(n, &s), next(&s));", 7),
        ("n[0] = pair(pair(1, next(&s)), pair(s, 2));", 112),
    ];
    for (body, other) in cases {
        let probe = with_functions(body);
        assert_eq!([probe.n(0, other), probe.n(9, 2)], [Undecided, Violating], "{body}");
        assert_eq!(probe.line_of_doubt("in any order"), Some(3), "{body}");
    }
}

#[test]
fn operands_that_do_not_meet_stay_decided() {
    let bodies = [
        "n[0] = pair(next(&s), next(&t));",
        "int a[2] = { 0, 0 }; n[0] = pair(next(a), next(a + 1));",
        "n[0] = pair(sum(1), sum(2));",
        "n[0] = (next(&s), next(&s)) + (next(&t) && next(&t));",
        "for (int i = 0; i < 3; i++) n[0] += pair(next(&s), next(&t));",
        "pair(set(&s, 1), set(&s, 1)); n[0] = s;",
        "pair(s, next(&s)); n[0] = s;",
        "n[1] = pair(atomic_inc(n), atomic_inc(n));",
    ];
    for body in bodies {
        assert_eq!(with_functions(body).n(0, 777), Violating, "{body}");
    }
}

#[test]
fn only_the_work_items_whose_operands_meet_are_undecided() {
    let body = "int i = get_global_id(0), a[2] = { 0, 0 }; n[i] = pair(next(a), next(a + i));";
    let probe = probe(body, &[0.0]).after(FUNCTIONS).groups(1, 2);
    assert_eq!([probe.n(0, 21), probe.n(1, 21)], [Undecided, Violating]);
}

#[test]
fn emitted_code_has_one_order() {
    let mut probe = with_functions("n[0] = pair(next(&s), next(&s));");
    probe.rules.reads_source = false;
    assert_eq!(probe.n(0, 21), Violating);
}

#[test]
fn an_operand_may_come_before_a_barrier_in_another() {
    let start = "local int t[2]; int l = get_local_id(0); t[l] = 0; wait(); t[l] = 1;";
    let fate = |end| probe(&format!("{start} {end}"), &[0.0]).after(FUNCTIONS).groups(1, 2).n(0, 0);
    assert_eq!(fate("n[l] = pair(wait(), t[l ^ 1]);"), Undecided);
    assert_eq!(fate("n[l] = pair(wait(), t[l]);"), Violating);
    assert_eq!(fate("wait(); n[l] = t[l ^ 1];"), Violating);
}

#[test]
fn an_operand_that_returns_may_do_so_before_another_runs() {
    assert_eq!(with_functions("pair(take(n), ({ if (x[0]) return; 1; }));").n(0, 0), Undecided);
    assert_eq!(with_functions("n[0] = pair(3, ({ if (x[0]) return; 1; }));").n(0, 5), Violating);
}

#[test]
fn an_initialiser_that_may_be_fused_is_undecided() {
    let table = "constant float c[] = { 0.1f * 10.0f - 1.0f, 0.5f }; ";
    let probe = probe("f[0] = c[0]; f[1] = c[1];", &[0.0]).after(table);
    assert_eq!([probe.f(0, 2f32.powi(-26)), probe.f(1, 0.25)], [Undecided, Violating]);
    assert_eq!(probe.line_of_doubt("initialiser"), Some(1));
}

#[test]
fn a_store_to_a_member_leaves_the_rest_of_a_union_open() {
    let bodies = [
        "((global U *)n)->c = 5;",
        "U u; u.n = 0; u.c = 5; n[0] = u.n;",
        "local U u; u.n = 0; u.c = 5; n[0] = u.n;",
        "struct { int a; U u[2]; } w; w.u[1].n = 0; w.u[1].c = 5; n[0] = w.u[1].n;",
        "union { char c[2]; int n; } u; u.n = 0; u.c[s] = 5; n[0] = u.n;",
        "constant U u = { 5 }; n[0] = u.n;",
    ];
    for body in bodies {
        let probe = with_functions(body);
        assert_eq!(probe.n(0, 0x7f7f_0005), Undecided, "{body}");
        assert_eq!(probe.line_of_doubt("union"), Some(3), "{body}");
    }
    let decided = [
        "((global U *)n)->c = 5;",
        "U u; u.c = 5; n[0] = u.c;",
        "U u; u.v = x[0]; n[0] = u.n;",
        "union { char c[4]; int n; } u; u.n = 0; u.c[0] = 5; n[0] = u.n;",
    ];
    for body in decided {
        assert_eq!(with_functions(body).n(0, 6), Violating, "{body}");
    }
}

#[test]
fn a_store_to_a_part_may_change_the_padding() {
    let vector = probe("((global float3 *)f)->y = 1; ((global float4 *)f)[1].y = 1;", &[0.0]);
    assert_eq!([3, 2, 7].map(|at| vector.f(at, 77.0)), [Allowed, Violating, Violating]);
    let record = probe("struct S { char c; int i; }; ((global struct S *)n)->i = 1;", &[0.0]);
    assert_eq!([record.n(0, 0x7700), record.n(0, 0x77)], [Allowed, Violating]);
    let running_on = "struct S { int i; char c[1]; }; global struct S *s = (global void *)n; \
                      s->c[1] = 1; s->c[0] = 1;";
    assert_eq!(probe(running_on, &[0.0]).n(1, 0x0201), Violating);
}

#[test]
fn a_trap_that_a_device_may_reach_leaves_all_undecided() {
    let trap = |limit| with_functions(&format!("if (sqrt(x[0]) < {limit}) __builtin_trap();"));
    assert_eq!([trap(3).n(9, 0), trap(2).n(9, 0)], [Undecided, Violating]);
    assert_eq!(trap(3).line_of_doubt("trap"), Some(3));
    let counted = probe("int i = atomic_inc(n); if (i > 3) __builtin_trap(); f[0] = 1;", &[0.0]);
    assert_eq!(counted.groups(4, 1).n(0, 5), Violating);
}

#[test]
fn a_store_to_a_lost_local_address_may_come_before_a_load() {
    let fate = |between| {
        let body = format!(
            "local int t[2]; int l = get_local_id(0); t[l] = 0; wait();\
             if (l == 0) n[0] = t[0]; {between} if (l == 1) t[(int)native_sqrt(x[0])] = 5;"
        );
        probe(&body, &[1.0]).after(FUNCTIONS).groups(1, 2).n(0, 5)
    };
    assert_eq!([fate(""), fate("wait();")], [Undecided, Violating]);
}

#[test]
fn a_set_that_only_grew_too_wide_names_its_store() {
    let probe = probe("float d = sqrt(x[0]) - 3;\nf[0] = d;", &[9.0]);
    let verdict = probe.verdict(0, 0, 2f32.powi(-22).to_bits());
    let [doubt] = &verdict.doubts[..] else { panic!("{verdict:?}") };
    assert_eq!(verdict.elements().undecided, 1);
    assert!(doubt.message.contains("too wide"), "{doubt:?}");
    assert_eq!(doubt.location.as_ref().map(|location| location.line), Some(3));
}
