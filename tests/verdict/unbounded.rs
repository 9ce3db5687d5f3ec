//! Cases whose results depend on an order, on many launches, or on what has no bound.

use refkern::{
    case::Case,
    diff::{Conclusion, Judgement},
};

use crate::{case, judge};

/// The judgement if every element of the first buffer is 1e30.
fn of_junk(name: &str) -> Judgement {
    let case = Case::read(format!("tests/cases/verdict/{name}.toml")).unwrap();
    let results =
        Vec::from_iter(case.buffers().map(|(position, buffer)| {
            (position, 1e30f32.to_le_bytes().repeat(buffer.len as usize))
        }));
    let written = if case.steps.is_empty() { 1 } else { results.len() };
    let results =
        Vec::from_iter(results[..written].iter().map(|(position, bytes)| (*position, &bytes[..])));
    judge(|_| {}).results(&case, &results).unwrap()
}

#[test]
fn junk_violates_after_many_launches_and_in_a_sum_by_retries() {
    for (name, count) in [("jacobi_twenty_launches", 2048), ("float_sum_by_compare_and_swap", 4)] {
        let judgement = of_junk(name);
        assert_eq!(judgement.elements().violating, count, "{judgement}");
    }
}

#[test]
fn junk_is_unusual_where_there_is_no_bound() {
    for (name, count) in [("gelu_with_fast_math", 4096), ("softmax_from_minus_infinity", 16000)] {
        let judgement = of_junk(name);
        assert_eq!(judgement.conclusion(), Conclusion::Undecided, "{judgement}");
        assert_eq!(judgement.verdict().unwrap().buffers[0].unusual, count, "{judgement}");
    }
}

/// The conclusion if `y[0] = value` gives `result`, where `x` holds 1, 2, 3 and 4.
fn concluded(value: &str, options: &str, result: f32) -> Judgement {
    let source =
        format!("kernel void k(global float *y, global const float *x) {{ y[0] = {value}; }}");
    let keys = format!(
        "options = '{options}'; global = [1]; [[arg]]; type = 'float'; len = 1; [[arg]]; type = 'float'; data = [1, 2, 3, 4]"
    );
    judge(|_| {}).results(&case(&source, &keys), &[(0, &result.to_le_bytes())]).unwrap()
}

#[test]
fn what_a_usual_device_gives_agrees() {
    let fast = "-cl-fast-relaxed-math";
    for (value, options, usual, unusual) in [
        ("native_sin(x[0])", "", 0.8415, 0.86),
        ("native_exp(x[1])", "", 7.389, 7.5),
        // In this order the sum is 0.0999756. In another it is 0.1.
        ("0.1f * x[0] + 500 * x[1] - 500 * x[1]", fast, 0.1, 0.11),
    ] {
        assert_eq!(concluded(value, options, usual).conclusion(), Conclusion::Agrees, "{value}");
        assert_eq!(
            concluded(value, options, unusual).conclusion(),
            Conclusion::Undecided,
            "{value}"
        );
    }
}

#[test]
fn one_run_names_every_bound_that_would_help() {
    let judgement = concluded("native_log(native_exp(native_sin(x[0])))", "", 9.0);
    let mut bounds = Vec::from_iter(judgement.doubts().iter().filter_map(|doubt| doubt.bound));
    bounds.sort_unstable();
    assert_eq!(bounds, ["native_exp", "native_log", "native_sin"]);
}

fn conclusion_of_words(case: &Case, results: &[(usize, &[u32])]) -> Conclusion {
    let results = Vec::from_iter(
        results.iter().map(|&(position, own)| (position, bytemuck::cast_slice(own))),
    );
    judge(|_| {}).results(case, &results).unwrap().conclusion()
}

#[test]
fn a_buffer_that_one_launch_loses_stays_lost_for_one_that_acquires() {
    let source = "kernel void k(global int *order, global int *first, global atomic_int *count) {
        if (get_global_size(0) > 1) order[atomic_fetch_add_explicit(count, 1, memory_order_relaxed)] = get_global_id(0);
        else if (atomic_load_explicit(count, memory_order_acquire)) first[0] = order[0];
    }";
    let buffers =
        [512, 1, 1].map(|len| format!("[[arg]]; type = 'int'; len = {len}; fill = 0")).join("; ");
    let steps = "[[step]]; do = 'launch'; [[step]]; do = 'launch'; global = [1]; local = [1]";
    let case = case(
        source,
        &format!("options = '-cl-std=CL2.0'; global = [512]; local = [64]; {buffers}; {steps}"),
    );
    let backwards = Vec::from_iter((0..512).rev());
    assert_eq!(
        conclusion_of_words(&case, &[(0, &backwards), (1, &[511]), (2, &[512])]),
        Conclusion::Undecided
    );
}

/// The work-item with the 3 may come first, and get a NaN.
#[test]
fn maxima_do_not_commute_on_a_signalling_nan() {
    let source = "kernel void k(global atomic_float *most) { atomic_fetch_max(most, (float)get_global_id(0)); }";
    let case = case(
        source,
        "options = '-cl-std=CL2.0'; global = [4]; [[arg]]; type = 'uint'; data = [0x7f800001]",
    );
    assert_eq!(conclusion_of_words(&case, &[(0, &[2f32.to_bits()])]), Conclusion::Undecided);
}
