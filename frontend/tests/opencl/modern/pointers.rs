//! The generic address space.

use refkern_runtime::FindingKind::InvalidConversion;

use super::{assert_finds, assert_gives, assert_portable, assert_refused};

#[test]
fn named_spaces_convert_to_generic_and_back_by_a_cast() {
    assert_portable(&[
        ("", "local uint l; uint x, *p = out; p = &l; p = &x; p = NULL; p = 0;"),
        ("", "generic uint *p = out; __generic void *q = p; out = (global uint *)q;"),
        ("", "uint *p = out; out[0] = (p == out) + (out < p) + (p - out) + (out - p);"),
        ("", "uint *p = out; p = i ? p : out; p = i ? out : p; constant int *c = NULL;"),
        ("void f(uint a[], uint (*b)[2]) {}", "uint x[2][2]; f(out, x);"),
        ("", "uint *p = out, **q = &p; global uint **r = &out;"),
        (
            "",
            "float x, *p = &x; int n, *q = &n; fract(x, p); frexp(x, q); vstore2(vload2(0, p), 0, p);",
        ),
        ("", "event_t e = 0, *p = &e; wait_group_events(1, p); wait_group_events(1, &e);"),
        ("", "const uint *p = out; const global uint *q = to_global(p); to_local(out);"),
    ]);
}

#[test]
fn other_conversions_are_refused() {
    const C: &str = "constant uint c = 1;";
    assert_refused(&[
        ("", "uint *p = out; out = p;", "without a cast"),
        ("", "uint *p = out; private uint *q = p;", "without a cast"),
        ("", "(local uint *)out;", "address spaces differ"),
        (C, "const uint *p = &c;", "address spaces differ"),
        (C, "(uint *)&c;", "address spaces differ"),
        (C, "uint *p = out; (constant uint *)p;", "address spaces differ"),
        (C, "uint *p = out; p == &c;", "address spaces differ"),
        (C, "to_global(&c);", "no 'to_global' takes"),
        ("", "local uint l; i ? out : &l;", "address spaces differ"),
        ("", "uint **p = &out;", "inner pointers"),
        ("", "generic uint x;", "cannot be in the generic"),
        ("kernel void f(int *p) {}", "", "must point to the global"),
        ("", "uint *p = out; prefetch(p, 1);", "no 'prefetch' takes"),
    ]);
}

#[test]
fn a_generic_pointer_knows_its_space() {
    let choose =
        "local uint l[3]; uint own; uint *p = i == 0 ? (uint *)out : i == 1 ? (uint *)l : &own;";
    let ask = "out[i] = (to_global(p) != 0) + 2 * (to_local(p) != 0) + 4 * (to_private(p) != 0);";
    assert_gives("", &format!("{choose} {ask}"), &[1, 2, 4]);
    let fence = "out[i] = get_fence(p) == (i ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE);";
    assert_gives("", &format!("{choose} {fence}"), &[1, 1]);
    assert_finds("", "uint *p = out; local uint *l = (local uint *)p;", &[InvalidConversion]);
}

#[test]
fn an_overload_for_the_named_space_is_preferred() {
    let overloads = "#define O __attribute__((overloadable))
        O uint f(global uint *p) { return 1; } O uint f(uint *p) { return 2; }";
    assert_gives(overloads, "*out = f(out) * 10 + f(&i);", &[12]);
}

#[test]
fn memmove_sees_an_overlap_through_a_generic_pointer() {
    let body = "uint x[4] = {1, 2, 3, 4}, *p = x; __builtin_memmove(p + 1, x, 12); out[i] = x[i];";
    assert_gives("", body, &[1, 1, 2, 3]);
}
