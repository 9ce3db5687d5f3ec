//! What lies beyond OpenCL C 1.2, written by name and written in 1.2, against the interpreter.

mod collectives;
mod flow;
mod text;
mod variables;

use refkern_ir::Verified;
use refkern_runtime::{Kernel, MemoryKind, NdRange, args};

use crate::{
    peer_bugs,
    routes::{Outcome, Route, on_every_route, patiently, reference},
};

on_every_route!(generic_pointers, sub_groups, atomics, non_uniform_groups);

/// Each work-item has a number from 0 to 99, and a row of the output.
const PRELUDE: &str = "#define GID get_global_linear_id()
#define LID get_local_linear_id()
#define X in[GID]
#define ROW (out + 64 * GID)
";

fn compile(source: &str) -> Verified {
    let compiled =
        refkern_frontend::compile("k.cl", &format!("{PRELUDE}{source}"), "-cl-std=CL3.0");
    compiled.unwrap_or_else(|error| panic!("{source}\n{error}"))
}

/// The source, with this size of sub-group for each kernel.
fn with_sub_groups_of(size: u32, source: &str) -> String {
    let kernel = format!("__attribute__((intel_reqd_sub_group_size({size}))) kernel void");
    source.replace("kernel void", &kernel)
}

fn rows(kernel: &Kernel, range: &NdRange, is_checked: bool) -> Outcome<Vec<i64>> {
    let device = kernel.device();
    let items = kernel.grid(range)?.unwrap().item_count() as usize;
    let mut random = fastrand::Rng::with_seed(1);
    let input = Vec::from_iter((0..items).map(|_| random.i32(0..100)));
    let input = device.alloc_from(MemoryKind::Shared, &input)?;
    let output = device.alloc_from(MemoryKind::Shared, &vec![0i64; 64 * items])?;
    let options = patiently().checked(is_checked);
    let launch = device.queue().launch_with(kernel, range, args![&output, &input], &options)?;
    match &launch.wait()?.findings[..] {
        [] => Ok(output.to_vec()?),
        [finding, ..] => Err(finding.to_string().into()),
    }
}

/// With `is_checked`, all that our own engine runs must be free of faults too.
fn agrees(
    route: &Route,
    module: &Verified,
    name: &str,
    range: &NdRange,
    is_checked: bool,
) -> Outcome {
    let wanted = rows(&reference(module, name), range, is_checked)
        .unwrap_or_else(|why| panic!("{name}: {why}"));
    let got = rows(&route.try_kernel(module, name)?, range, is_checked)?;
    match wanted.iter().zip(&got).position(|(wanted, got)| wanted != got) {
        Some(at) => {
            let (row, column, got, wanted) = (at / 64, at % 64, got[at], wanted[at]);
            Err(format!("row {row}, column {column} is {got}, not {wanted}").into())
        }
        None => Ok(()),
    }
}

fn each_kernel_agrees(route: &Route, source: &str, range: &NdRange, is_checked: bool) {
    let module = compile(source);
    let complaints = module.kernels().filter_map(|(_, kernel)| {
        let outcome = agrees(route, &module, &kernel.name, range, is_checked);
        peer_bugs::complaint(route, &kernel.name, outcome)
    });
    let wrong = Vec::from_iter(complaints);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

fn generic_pointers(route: &Route) {
    let range = NdRange::new([24]).local([8]);
    each_kernel_agrees(route, include_str!("../../kernels/generic.cl"), &range, true);
}

fn sub_groups(route: &Route) {
    let source = with_sub_groups_of(8, include_str!("../../kernels/sub_groups.cl"));
    each_kernel_agrees(route, &source, &NdRange::new([60]).local([20]), true);
}

fn atomics(route: &Route) {
    // OpenCL C 1.2 has no fence that refkern's own checks take for one of device scope.
    let is_checked = matches!(route, Route::FrontEnd);
    let groups = if matches!(route, Route::Device(_)) { 24 } else { 2 };
    let range = NdRange::new([64 * groups]).local([64]);
    each_kernel_agrees(route, include_str!("../../kernels/atomics.cl"), &range, is_checked);
}

fn non_uniform_groups(route: &Route) {
    // Text for no device is for uniform groups, since only a host can split a launch.
    let global = if matches!(route, Route::FrontEnd1_2) { [8, 4, 2] } else { [7, 3, 5] };
    let range = NdRange::new(global).local([4, 2, 2]).offset([3, 0, 9]);
    each_kernel_agrees(route, include_str!("../../kernels/non_uniform.cl"), &range, true);
}
