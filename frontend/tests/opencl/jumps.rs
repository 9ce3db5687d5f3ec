//! What `goto` and `switch` must leave as C has it: lifetimes, operands and barriers.

use crate::{accepted, findings, kernel, run};

#[test]
fn a_variable_lives_while_control_stays_in_its_block() {
    for body in [
        "uint *p = 0, n = 0; a:; uint x; if (!n++) { x = 7; p = &x; goto a; } *out = *p;",
        "uint *p = 0, n = 0; goto b; { uint x; a: *out = *p; return; b: x = 7; p = &x; goto a; }",
        "uint n = 0; if (!n) goto b; { uint x, *p; a: *out = *p; b: x = 7; p = &x; if (!n++) goto a; }",
        "switch (*out) { uint x, *p; case 0: x = 7; p = &x; case 1: *out = *p; }",
        "*out = 3 + ({ uint n = 0; a: if (++n < 4) goto a; n; });",
        "*out = out[0]++ + ({ if (!out[0]) goto a; 1; }); a: *out = 7;",
    ] {
        let (result, report) = run(accepted(&kernel(body)), &[0]);
        assert_eq!((result, report.findings), (vec![7], vec![]), "{body}");
    }
}

#[test]
fn a_variable_ends_with_its_block_however_that_is_entered_or_left() {
    let dangling = findings("uint *p; { uint x = 1; p = &x; } *out = *p;");
    let unwritten = findings("uint x; *out = x;");
    assert!(!dangling.is_empty() && !unwritten.is_empty());
    for body in [
        "uint *p; { uint x = 1; p = &x; goto a; } a: *out = *p;",
        "uint *p; if (!*out) { uint x = 1; p = &x; goto a; } return; a: *out = *p;",
        "uint *p; goto a; { uint x; a: x = 1; p = &x; } *out = *p;",
        "uint *p; switch (*out) { uint x; default: x = 1; p = &x; } *out = *p;",
        "uint *p = 0; a: { uint x = 1; if (!p) { p = &x; goto a; } *out = *p; }",
    ] {
        assert_eq!(findings(body), dangling, "{body}");
    }
    let reentered = "uint n = 0; goto a; for (; n < 2; n++) { uint x; *out = x; a: x = 1; }";
    assert_eq!(findings(reentered), unwritten);
}

#[test]
fn a_barrier_may_lie_on_the_way_out_of_an_irreducible_loop() {
    let body = "if (*out) goto b; a: if (*out == 7) { barrier(0); return; } b: ++*out; goto a;";
    assert_eq!(run(accepted(&kernel(body)), &[2]).0, [7]);
}
