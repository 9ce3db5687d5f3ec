//! OpenCL C's work-group and sub-group functions, from source, at every type and sub-group size.
//! The interpreter, the JIT and a device are each held to a model, and so to one another.

mod catalogue;
mod flow;
mod model;
mod operands;
mod probe;
mod shape;

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use fastrand::Rng;
use refkern::ir::{Among, SUB_GROUP_SIZES};

use self::{
    catalogue::{Form, Function},
    probe::{Buffers, Probe},
    shape::Shape,
};
use crate::{
    builtins::{offers, source_reader},
    each,
    engines::{self, Engine},
    launch::Launch,
    tries_everything,
};

const CALLS_IN_A_KERNEL: usize = 12;

/// Runs one kernel on each engine, and gives how many results were compared on each.
fn agree(
    seed: usize,
    (sub_group_size, functions): (u32, &[Function]),
    engines: &[&Engine],
) -> Result<usize, String> {
    let (mut rng, mut buffers) = (Rng::with_seed(seed as u64), Buffers::default());
    let is_portable = !engines[0].is_own;
    let mut shape = Shape::random(sub_group_size as usize, is_portable, &mut rng);
    // A broadcast with fewer ids than the group has dimensions reaches only its first row or plane.
    while functions.iter().any(|function| match function.form {
        Form::Broadcast(ids) if function.among == Among::WorkGroup => {
            shape.local[ids..].iter().any(|&size| size > 1)
        }
        _ => false,
    }) {
        shape = Shape::random(sub_group_size as usize, is_portable, &mut rng);
    }
    let probe = |function| Probe::new(function, shape, is_portable, &mut buffers, &mut rng);
    let probes = Vec::from_iter(functions.iter().map(probe));
    let program = refkern::compile("groups.cl", &source(&probes, shape), "-cl-std=CL3.0");
    let program = program.map_err(|error| error.to_string())?;
    let launch = Launch { range: shape.range(), buffers: vec![buffers.output, buffers.input] };
    let mut failures = String::new();
    for engine in engines {
        for &is_checked in &[false, true][..1 + usize::from(engine.is_own)] {
            let outcome = launch.run(engine, &program, is_checked)?;
            let complaints = probes.iter().filter_map(|probe| probe.complaint(&outcome.buffers[0]));
            let alarms = outcome.findings.iter().map(|finding| format!("{finding:?}"));
            for complaint in complaints.chain(alarms) {
                let mode = if is_checked { "checked" } else { "fast" };
                failures += &format!("\n{engine}, {mode}: {complaint}");
            }
        }
    }
    match failures.is_empty() {
        true => Ok(probes.iter().map(Probe::results).sum()),
        false => Err(format!("{shape:?}{failures}")),
    }
}

fn source(probes: &[Probe], shape: Shape) -> String {
    let (mut source, max) = (String::new(), shape.sub_group_size);
    for extension in ["cl_khr_fp16", "cl_khr_fp64"] {
        if probes.iter().any(|probe| probe.function.needs.contains(&extension)) {
            source += &format!("#pragma OPENCL EXTENSION {extension} : enable\n");
        }
    }
    if probes.iter().any(|probe| probe.function.among != Among::WorkGroup) {
        source += &format!("#define MAX {max}\n__attribute__((intel_reqd_sub_group_size(MAX)))\n");
    }
    source += "kernel void probes(global uchar *out, global uchar *in) {\n";
    source += "size_t id = get_global_linear_id();\n";
    source.extend(probes.iter().map(|probe| &probe.code[..]));
    source + "}\n"
}

/// Tries each function at each size, or `sample` kernels of them. Those of work-groups keep to
/// their own kernels at every other size, since the JIT compiles a kernel that waits differently.
fn check<'a>(
    functions: &[Function],
    sizes: &[u32],
    sample: usize,
    engines: impl Fn(usize) -> Vec<&'a Engine> + Sync,
) {
    let (mut rng, mut kernels) = (Rng::with_seed(1), Vec::new());
    for (index, &size) in sizes.iter().enumerate() {
        let mut functions = functions.to_vec();
        rng.shuffle(&mut functions);
        functions.sort_by_key(|function| index % 2 == 0 && function.among == Among::WorkGroup);
        kernels.extend(functions.chunks(CALLS_IN_A_KERNEL).map(|chunk| (size, chunk.to_vec())));
    }
    rng.shuffle(&mut kernels);
    kernels.truncate(if tries_everything() { usize::MAX } else { sample });
    let results = AtomicUsize::new(0);
    each(kernels.len(), |seed| {
        let (size, functions) = &kernels[seed];
        results.fetch_add(agree(seed, (*size, functions), &engines(seed))?, Relaxed);
        Ok(())
    });
    let (functions, kernels) = (functions.len(), kernels.len());
    println!("{functions} overloads at sizes {sizes:?}: {results:?} results of {kernels} kernels");
    assert!(results.into_inner() > 0);
}

#[test]
fn the_interpreter_gives_the_specified_results() {
    check(&catalogue::functions(), &SUB_GROUP_SIZES, 100, |_| vec![engines::interpreter()]);
}

#[test]
fn the_jit_gives_the_specified_results() {
    let jits = &engines::own()[1..];
    check(&catalogue::functions(), &SUB_GROUP_SIZES, 20, |seed| vec![&jits[seed % jits.len()]]);
}

#[test]
fn the_device_gives_the_specified_results() {
    engines::with_device(module_path!(), |engines| {
        let (reader, mut functions) = (source_reader(&engines[0]), catalogue::functions());
        let (all, sizes) = (functions.len(), &reader.device.info().sub_group_sizes);
        functions.retain(|function| {
            offers(&reader, &function.needs)
                && (function.among == Among::WorkGroup || !sizes.is_empty())
        });
        if functions.len() < all {
            let count = all - functions.len();
            engines::left_out(format_args!("{count} group functions"), "it lacks them");
        }
        if !functions.is_empty() {
            check(&functions, if sizes.is_empty() { &[16] } else { sizes }, 6, |_| vec![&reader]);
        }
    });
}
