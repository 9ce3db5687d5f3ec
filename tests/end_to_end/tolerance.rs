//! `rtol`, `atol` and `ulp` beside `expect`, and what a mismatch shows.

use crate::support::{Ran, Scratch, refkern};

fn compare(data: &str, expect: &str, tolerance: &str) -> Ran {
    let scratch = Scratch::new();
    let keys = format!(
        "global = [1]; [[arg]]; type = 'float32'; data = {data}; expect = {expect}; {tolerance}"
    );
    refkern(&["run", &scratch.case("k.toml", "kernel void k(global float *p) {}", &keys)])
}

#[test]
fn each_tolerance_ends_where_it_says() {
    // The floats just above 1 are 2^-23 apart.
    let rows = [
        ("[101]", "[100]", "rtol = 0.01", 0),
        ("[100]", "[99]", "rtol = 0.01", 1),
        ("[0.5]", "[0]", "atol = 0.5", 0),
        ("[0.5]", "[0]", "rtol = 9", 1),
        ("[102]", "[100]", "rtol = 0.01; atol = 1", 0),
        ("[1.00000024]", "[1]", "ulp = 2", 0),
        ("[1.00000036]", "[1]", "ulp = 2", 1),
        ("[-1e-45]", "[1e-45]", "ulp = 2", 0),
        ("[-0.0]", "[0.0]", "ulp = 0", 0),
        ("[-0.0]", "[0.0]", "", 1),
        ("[inf]", "[3.4028235e38]", "ulp = 5", 1),
        ("[1]", "[inf]", "rtol = 1", 1),
        ("[nan]", "[1]", "atol = 1e30", 1),
        ("[nan, inf]", "[nan, inf]", "atol = 1", 0),
        ("[1]", "[1]", "atol = -1", 2),
    ];
    for (data, expect, tolerance, status) in rows {
        assert_eq!(compare(data, expect, tolerance).status, status, "{data} {expect} {tolerance}");
    }
}

#[test]
fn a_mismatch_shows_the_worst_elements_and_their_spread() {
    let ran =
        compare("[0, 2, 0, 3, 0, 9, 0, 4]", "[0, 1, 0, 1, 0, 1, 0, 1]", "atol = 0.5").exits(1);
    let lines = Vec::from_iter(ran.stderr.lines());
    assert!(lines[1].starts_with("  arg0[5] is 9.0, not 1.0: off by 8.00e0"), "{lines:?}");
    assert_eq!(lines[4], "  spread: in element 1 of every 2, from 1 to 7");
}
