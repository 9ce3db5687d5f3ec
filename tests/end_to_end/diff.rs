//! `refkern diff`, with no OpenCL device.

use serde_json::json;

use crate::support::{Scratch, refkern};

const FLOATS: &str = "global = [4]; [[arg]]; type = 'float'; len = 4; fill = 0";

#[test]
fn equal_bits_agree() {
    let [line] = refkern(&["diff", "examples/saxpy.toml", "--device", "interpreter", "--json"])
        .exits(0)
        .json();
    assert_eq!(line["verdict"], "agrees");
    assert_eq!(
        line["elements"],
        json!({ "exact": 12, "allowed": 0, "violating": 0, "undecided": 0 })
    );
}

#[test]
fn both_sides_get_one_local_size() {
    let source = "kernel void k(global int *p) { p[get_global_id(0)] = get_local_size(0); }";
    let scratch = Scratch::new();
    let case = scratch.case("a.toml", source, "global = [6000]; [[arg]]; type = 'int'; len = 6000");
    refkern(&["diff", &case, "--device", "interpreter"]).exits(0).prints("agrees");

    let saved = scratch.path("out.npz");
    refkern(&["run", &case, "--save", &saved]).exits(0);
    refkern(&["diff", &case, "--against", &saved]).exits(2).warns("`local`");
}

#[test]
fn a_faulty_kernel_is_undefined() {
    let args = ["diff", "examples/off_by_one.toml", "--device", "interpreter", "--json"];
    let [line] = refkern(&args).exits(1).json();
    assert_eq!(
        (&line["verdict"], &line["findings"][0]["kind"]),
        (&json!("undefined"), &json!("out-of-bounds"))
    );
}

#[test]
fn other_bits_are_undecided_and_measured_in_ulps() {
    let scratch = Scratch::new();
    let kernel = |value: &str| {
        format!("kernel void k(global float *p) {{ int i = get_global_id(0); p[i] = {value}; }}")
    };
    let case = scratch.case("a.toml", &kernel("1.0f"), FLOATS);
    let other = scratch.case("b.toml", &kernel("1.0f + (i / 2 * i) * FLT_EPSILON"), FLOATS);
    let saved = scratch.path("out.npz");
    refkern(&["run", &other, "--save", &saved]).exits(0);

    refkern(&["diff", &other, "--against", &saved]).exits(0).prints("agrees");
    refkern(&["diff", &case, "--against", &saved]).exits(3).prints("undecided").prints("3 ulp");
    let [line] = refkern(&["diff", &case, "--against", &saved, "--json"]).exits(3).json();
    assert_eq!(
        line["elements"],
        json!({ "exact": 2, "allowed": 0, "violating": 0, "undecided": 2 })
    );
    assert_eq!(line["differences"][0]["max_ulp"], 3);
}

#[test]
fn saved_results_may_leave_out_only_what_the_kernel_does_not_change() {
    let scratch = Scratch::new();
    let saved = scratch.path("out.npz");
    let one = scratch.case(
        "one.toml",
        "kernel void k(global float *p) { p[get_global_id(0)] = 1; }",
        FLOATS,
    );
    refkern(&["run", &one, "--save", &saved]).exits(0);

    let keys = format!("{FLOATS}; [[arg]]; type = 'float'; len = 4; fill = 1");
    let case = |body: &str| {
        let source = format!(
            "kernel void k(global float *p, global float *q) {{ int i = get_global_id(0); {body} }}"
        );
        scratch.case("two.toml", &source, &keys)
    };
    refkern(&["diff", &case("p[i] = q[i];"), "--against", &saved]).exits(0);
    refkern(&["diff", &case("p[i] = q[i]++;"), "--against", &saved])
        .exits(2)
        .warns("no array arg1");
}

#[test]
fn there_must_be_one_thing_to_judge() {
    refkern(&["diff", "examples/saxpy.toml"]).exits(2).warns("--device");
    refkern(&["diff", "examples/saxpy.toml", "--device", "cpu", "--against", "a.npz"]).exits(2);
    refkern(&["diff", "examples/saxpy.toml", "--against", "Cargo.toml"])
        .exits(2)
        .warns("not an .npz file");
}
