//! Every collective, at every type and size of sub-group.

use std::env;

use refkern_ir::{SUB_GROUP_SIZES, Scalar};
use refkern_runtime::NdRange;

use super::{agrees, compile, each_kernel_agrees, with_sub_groups_of};
use crate::{
    peer_bugs,
    routes::{Route, in_1_2, left_out, on_both_routes},
};

on_both_routes!(collectives_by_name_mean_the_same);
in_1_2!(collectives_in_1_2_mean_the_same, floats_are_folded_in_the_order_of_the_ir);

const FOLDS: [&str; 3] = ["reduce", "scan_inclusive", "scan_exclusive"];

fn folds(family: &str, ways: &[&str]) -> Vec<String> {
    let each = |way| FOLDS.map(|fold| format!("{family}_{fold}_{way}(x)"));
    ways.iter().flat_map(each).collect()
}

/// Kernels, each as its name, the condition under which it calls, and its calls.
fn kernels(scalar: Scalar, size: u32) -> [(&'static str, &'static str, Vec<String>); 4] {
    let texts = |calls: &[&str]| Vec::from_iter(calls.iter().map(|&call| call.to_owned()));
    let ways = ["add", "min", "max", "mul", "and", "or", "xor"];
    let (basic, all) = (&ways[..3], &ways[..if scalar.is_float() { 4 } else { 7 }]);
    let cluster = size.min(4);
    let mut active = folds("sub_group_non_uniform", all);
    active.extend(all.iter().map(|way| format!("sub_group_clustered_reduce_{way}(x, {cluster})")));
    active.extend(texts(&[
        "sub_group_broadcast_first(x)",
        "sub_group_non_uniform_all_equal(x) != 0",
        "sub_group_non_uniform_any(x > 1) != 0",
        "sub_group_non_uniform_scan_exclusive_logical_xor(x > 1) != 0",
        "sub_group_elect() != 0",
        "sub_group_ballot(x > 0).y ^ sub_group_ballot(x > 0).x",
    ]));
    let mut shuffles = texts(&[
        "sub_group_broadcast(x, size - 1)",
        "sub_group_broadcast((PAIR)(0, x), 0).y",
        "sub_group_non_uniform_broadcast(x, size / 2)",
        "sub_group_shuffle(x, X % size)",
        "sub_group_shuffle_xor(x, size - 1)",
        "sub_group_shuffle_up(x, lane / 2)",
        "sub_group_shuffle_down(x, (size - 1 - lane) / 2)",
        "sub_group_rotate(x, 3)",
        "intel_sub_group_shuffle_up((int)x, X, size / 2)",
        "intel_sub_group_shuffle_down((int)x, X, size - 1)",
    ]);
    shuffles.push(format!("sub_group_clustered_rotate(x, 1, {cluster})"));
    let mut whole_group = texts(&["work_group_any(x > 1) != 0", "work_group_broadcast(X, 2)"]);
    if scalar.size() >= 4 {
        whole_group.extend(folds("work_group", basic));
        whole_group.extend(folds("work_group", &all[all.len() - 1..]));
    }
    [
        ("whole_group", "true", whole_group),
        ("whole_sub_group", "true", folds("sub_group", basic)),
        ("active", "X % 5", active),
        ("shuffles", "get_sub_group_size() == size", shuffles),
    ]
}

/// Its numbers are so small that every order gives the same sums and products.
fn source(scalar: Scalar, size: u32) -> String {
    let ty = scalar.opencl_name();
    let mut source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#define PAIR {ty}2\n");
    let number = if scalar.is_float() { "clamp((float)($), -1e9f, 1e9f)" } else { "$" };
    for (name, condition, calls) in kernels(scalar, size) {
        source += &format!(
            "kernel void {name}(global long *out, global const int *in) {{
                uint lane = get_sub_group_local_id(), size = get_max_sub_group_size();
                {ty} x = X < 6 ? 2 : X % 2 ? 1 : -1;
                if ({condition}) {{\n"
        );
        for (column, call) in calls.iter().enumerate() {
            source += &format!("ROW[{column}] = {};\n", number.replace('$', call));
        }
        source += "}}\n";
    }
    with_sub_groups_of(size, &source)
}

fn collectives_by_name_mean_the_same(route: &Route) {
    every_collective_agrees(route, " by name");
}

fn collectives_in_1_2_mean_the_same(route: &Route) {
    every_collective_agrees(route, "");
}

fn every_collective_agrees(route: &Route, form: &str) {
    if !form.is_empty()
        && matches!(route, Route::Device(d) if !d.info().has_feature("__opencl_c_subgroups"))
    {
        return left_out("collectives by name, which the device lacks");
    }
    // A CPU's driver takes seconds over a kernel with this many barriers.
    let tries_all =
        !matches!(route, Route::Device(_)) || env::var_os("REFKERN_TEST_DEVICE").is_some();
    let scalars = Scalar::ALL.into_iter().filter(|&s| s != Scalar::Bool && route.computes_with(s));
    let mut wrong = Vec::new();
    for (scalar, size) in scalars.zip(SUB_GROUP_SIZES.into_iter().rev().cycle()) {
        if !tries_all && scalar != Scalar::F32 {
            continue;
        }
        let items = size as usize * 5 / 2 + 1;
        let (module, range) =
            (compile(&source(scalar, size)), NdRange::new([2 * items]).local([items]));
        for (name, ..) in kernels(scalar, size) {
            let outcome = agrees(route, &module, name, &range, true);
            wrong.extend(peer_bugs::complaint(route, &format!("{name}({scalar}){form}"), outcome));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn floats_are_folded_in_the_order_of_the_ir(route: &Route) {
    let source = "kernel void k(global long *out, global const int *in) {
        float x = (X - 50) * 1.1f * (1 << X % 20);
        ROW[0] = as_int(work_group_scan_exclusive_add(x));
        if (X % 4 == 0) return;
        ROW[1] = as_int(sub_group_non_uniform_scan_inclusive_add(x));
        ROW[2] = as_int(sub_group_non_uniform_scan_exclusive_add(-0.0f));
        ROW[3] = isnan(sub_group_non_uniform_scan_exclusive_min(NAN));
    }";
    each_kernel_agrees(
        route,
        &with_sub_groups_of(64, source),
        &NdRange::new([310]).local([155]),
        true,
    );
}
