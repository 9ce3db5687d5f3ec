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

/// A case that stores `value`, and the saved results of one that stores `other`.
fn case_and_results(scratch: &Scratch, value: &str, other: &str) -> (String, String) {
    let case = |name, value: &str| {
        let body = format!("int i = get_global_id(0);\np[i] = {value};");
        scratch.case(name, &format!("kernel void k(global float *p) {{ {body} }}"), FLOATS)
    };
    let saved = scratch.path("out.npz");
    refkern(&["run", &case("other.toml", other), "--save", &saved]).exits(0);
    (case("a.toml", value), saved)
}

#[test]
fn a_violation_is_shown_in_full() {
    // log2(3) is 1.58496250072..., 0.11 ulp above the reference, and may be 3 ulp off.
    let scratch = Scratch::new();
    let off = "log2(3.0f) + (i == 3 ? 5 : i) * FLT_EPSILON";
    let (case, saved) = case_and_results(&scratch, "log2(p[i] + 3)", off);
    let [line] = refkern(&["diff", &case, "--against", &saved, "--json"]).exits(1).json();
    assert_eq!(line["verdict"], "violates");
    assert_eq!(
        line["elements"],
        json!({ "exact": 1, "allowed": 2, "violating": 1, "undecided": 0 })
    );
    let (buffer, violation) = (&line["buffers"][0], &line["buffers"][0]["violations"][0]);
    assert_eq!((&violation["index"], &violation["ulp"]), (&json!(3), &json!(5)));
    assert_eq!(
        (&violation["got"], &violation["reference"]),
        (&json!("1.5849631"), &json!("1.5849625"))
    );
    assert_eq!(
        (&violation["work_item"]["global"][0], &violation["location"]["line"]),
        (&json!(3), &json!(2))
    );
    assert_eq!(buffer["spread"][0]["kind"], "work-item");
    assert!((5..=7).contains(&buffer["widest"]["permitted"]["ulp"].as_u64().unwrap()), "{buffer}");

    refkern(&["diff", &case, "--against", &saved, "--bound", "log2=6ulp"])
        .exits(0)
        .prints("widest");
}

#[test]
fn what_cannot_be_bounded_is_undecided_until_a_bound_is_stated() {
    let scratch = Scratch::new();
    let (case, saved) = case_and_results(&scratch, "native_cos(p[i])", "0.997f");
    let diff = |flags: &[&str]| refkern(&[&["diff", &case, "--against", &saved], flags].concat());
    diff(&[]).exits(3).prints("undecided").prints("--bound native_cos=");
    diff(&["--bound", "native_cos=4e-3"]).exits(0);
    diff(&["--bound", "native=1e-4"]).exits(1).prints("everywhere");
    diff(&["--bound", "native_cos"]).exits(2).warns("exp=16ulp");
    diff(&["--bound", "cosine=1"]).exits(2).warns("`cosine`");
    diff(&["--bound", "cos=-1"]).exits(2).warns("at least 0");
    diff(&["--plot", &scratch.path("no/such.svg")]).exits(2).warns("--plot");
    diff(&["--plot", &scratch.path("out.npz")]).exits(2).warns("must end in .svg");
}

#[test]
fn saved_results_may_flush_unless_a_profile_says_otherwise() {
    let scratch = Scratch::new();
    let (case, saved) = case_and_results(&scratch, "i ? (p[i] + FLT_MIN) * 0.5f : 1", "!i");
    refkern(&["diff", &case, "--against", &saved]).exits(0);
    refkern(&["diff", &case, "--against", &saved, "--like", "cpu"]).exits(1);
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
fn no_saved_array_is_ignored() {
    let scratch = Scratch::new();
    let (saved, source) =
        (scratch.path("out.npz"), "kernel void k(global float *p, global float *q) { *q = 1; }");
    let case = |second: &str| {
        let keys = format!(
            "global = [1]; [[arg]]; type = 'float'; len = 4; fill = 0; [[arg]]; type = 'float'; len = 2; {second}"
        );
        scratch.case("a.toml", source, &keys)
    };
    let alias = "alias = 0; offset = 2";
    refkern(&["run", &case(alias), "--save", &saved]).exits(0);
    refkern(&["diff", &case(alias), "--against", &saved]).exits(0);
    refkern(&["run", &case("fill = 0"), "--save", &saved]).exits(0);
    refkern(&["diff", &case(alias), "--against", &saved]).exits(2).warns("arg1 is a part of arg0");

    let mut renamed = std::fs::read(&saved).unwrap();
    while let Some(at) = renamed.windows(8).position(|bytes| bytes == b"arg0.npy") {
        renamed[at..at + 4].copy_from_slice(b"outs");
    }
    let renamed = scratch.write("renamed.npz", renamed);
    refkern(&["diff", &case("fill = 0"), "--against", &renamed]).exits(2).warns("outs");
}

#[test]
fn a_macro_that_cannot_be_asked_for_is_named() {
    let scratch = Scratch::new();
    let (case, saved) = case_and_results(&scratch, "1\n#ifdef __clang__\n+ 1\n#endif\n", "2");
    let [line] = refkern(&["diff", &case, "--against", &saved, "--json"]).exits(3).json();
    assert!(line["doubts"][0]["message"].as_str().unwrap().contains("__clang__"), "{line}");
    assert_eq!(line["doubts"][0]["location"]["line"], 3);
}

#[test]
fn there_must_be_one_thing_to_judge() {
    refkern(&["diff", "examples/saxpy.toml"]).exits(2).warns("--device");
    refkern(&["diff", "examples/saxpy.toml", "--device", "cpu", "--against", "a.npz"]).exits(2);
    refkern(&["diff", "examples/saxpy.toml", "--against", "Cargo.toml"])
        .exits(2)
        .warns("not an .npz file");
}
