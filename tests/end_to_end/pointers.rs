//! The forms of pointer that a case can give a kernel.

use crate::support::{ENGINES, Scratch, opencl_device, refkern};

const SOURCE: &str =
    "kernel void k(global float *p, global float *q, global int *none, global int *empty) {
  p[-1] = exp(p[-2]) + q[0] + (none == 0);
}";
const ARGS: &str = "global = [1]; \
    [[arg]]; type = 'Float'; data = [0, 9, 20, 30]; start = 2; expect = [0, 32, 20, 30]; \
    [[arg]]; alias = 0; offset = 3; \
    [[arg]]; null = true; \
    [[arg]]; type = 'INT32'; len = 0";

#[test]
fn null_interior_and_empty_pointers_run_and_are_judged() {
    let scratch = Scratch::new();
    let case = scratch.case("a.toml", SOURCE, ARGS);
    for engine in ENGINES {
        refkern(&["run", &case, "--device", engine]).exits(0).prints("4 elements as expected");
    }
    let judged = refkern(&["diff", &case, "--device", "interpreter", "--sets", "--json"]).exits(0);
    let [line] = judged.json();
    assert_eq!(
        (&line["buffers"][0]["decided"], &line["doubts"]),
        (&1.into(), &serde_json::json!([]))
    );

    let saved = scratch.path("out.npz");
    let wrong = scratch.case("wrong.toml", &SOURCE.replace("q[0]", "q[-1]"), ARGS);
    refkern(&["run", &wrong, "--save", &saved]).exits(1);
    refkern(&["diff", &case, "--against", &saved]).exits(1).prints("violates");

    let Some(device) = opencl_device("pointers on a device") else { return };
    refkern(&["diff", &case, "--device", &device, "--pinned"]).exits(0);
}

#[test]
fn bounds_flags_and_unwritten_bytes_give_findings() {
    let scratch = Scratch::new();
    let source = "kernel void k(global int *p) { p[1] = p[-1]; }";
    let rows = [
        ("bounds = [1, 3]", "out-of-bounds"),
        ("read_only = true", "const-write"),
        ("unwritten = [[2, 3]]", "uninitialized"),
    ];
    for ((key, kind), engine) in rows.into_iter().flat_map(|row| ENGINES.map(|name| (row, name))) {
        let keys =
            format!("global = [1]; [[arg]]; type = 'int'; data = [5, 6, 7]; start = 1; {key}");
        let case = scratch.case("a.toml", source, &keys);
        let [line] = refkern(&["run", &case, "--device", engine, "--json"]).exits(1).json();
        assert_eq!(line["findings"][0]["kind"], kind, "{key} on {engine}");
    }
}

#[test]
fn a_pointer_may_be_passed_inside_a_value() {
    let source = "typedef struct { long n; ulong to, from; } Lambda;
kernel void k(Lambda l) { *(global int *)l.to = ((global int *)l.from)[l.n]; }";
    let scratch = Scratch::new();
    let case = |n: u32, byte: u32| {
        let keys = format!(
            "global = [1]; [[arg]]; type = 'long'; value = [{n}, 0, 0]; \
             [[arg]]; type = 'int'; data = [1, 2, 3]; expect = [3, 2, 3]; inside = [0, 8]; \
             [[arg]]; alias = 1; offset = 1; inside = [0, {byte}]"
        );
        scratch.case("case.toml", source, &keys)
    };
    for engine in ENGINES {
        refkern(&["run", &case(1, 16), "--device", engine])
            .exits(0)
            .prints("3 elements as expected");
        refkern(&["run", &case(2, 16), "--device", engine]).exits(1).warns("out-of-bounds");
    }
    refkern(&["run", &case(1, 24)]).exits(2).warns("no aligned pointer fits in 24 bytes");
}
