//! The OpenCL C front end. What accepted programs compute is checked in `tests/cases/language/`.

mod clang_builtins;
mod diagnostics;
mod images;
mod int128;
mod interface;
mod jumps;
mod limits;
mod linking;
mod lowering;
mod modern;
mod open_readings;
mod overruns;
mod portability;
mod preprocessor;
mod refusals;
mod sources;

use refkern_frontend::{Diagnostics, compile};
use refkern_interpreter::Interpreter;
use refkern_ir::Verified;
use refkern_runtime::{Arg, Device, FindingKind, MemoryKind, Report};

#[track_caller]
fn accepted(source: &str) -> Verified {
    compile("test.cl", source, "").unwrap_or_else(|errors| panic!("{errors}"))
}

#[track_caller]
fn refused(source: &str) -> Diagnostics {
    match compile("test.cl", source, "") {
        Ok(_) => panic!("accepted: {source:.200}"),
        Err(errors) => errors,
    }
}

#[track_caller]
fn assert_refused_for(source: &str, reason: &str) {
    let errors = refused(source);
    let is_named = errors.iter().any(|error| error.message.contains(reason));
    assert!(is_named, "{source:.200}\nshould be refused for `{reason}`, not:\n{errors}");
}

fn kernel(body: &str) -> String {
    format!("kernel void k(global uint *out) {{ {body} }}")
}

/// The kinds of finding that one work-item has with this body.
fn findings(body: &str) -> Vec<FindingKind> {
    run(accepted(&kernel(body)), &[0]).1.findings.iter().map(|finding| finding.kind).collect()
}

/// Evaluates an expression of `x` and `y`, which have these types, for each pair of their bits.
/// Gives the bits of each result, and how often each kind of finding happened.
fn evaluate(
    [x, y]: [&str; 2],
    expression: &str,
    pairs: &[[u128; 2]],
) -> (Vec<u128>, Vec<(FindingKind, u64)>) {
    let module = accepted(&format!(
        "kernel void k(global __uint128_t *data) {{
            data += 2 * get_global_id(0);
            {x} x = *(global {x} *)data;
            {y} y = *(global {y} *)(data + 1);
            *data = {expression};
        }}"
    ));
    let device = Device::new(Interpreter::new());
    let kernel = device.kernel(&module.into(), "k").unwrap();
    let halves = pairs.as_flattened().iter().flat_map(|&bits| [bits as u64, (bits >> 64) as u64]);
    let buffer = device.alloc_from(MemoryKind::Shared, &halves.collect::<Vec<_>>()).unwrap();
    let launched = device.queue().launch(&kernel, pairs.len(), &[Arg::from(&buffer)]);
    let findings = launched.unwrap().wait().unwrap().findings;
    let halves = buffer.to_vec().unwrap();
    let results = halves.chunks(4).map(|pair| u128::from(pair[1]) << 64 | u128::from(pair[0]));
    (results.collect(), findings.iter().map(|finding| (finding.kind, finding.count)).collect())
}

/// Runs the kernel `k` on the interpreter, with a work-item for each element of `data`.
fn run(module: Verified, data: &[u32]) -> (Vec<u32>, Report) {
    let device = Device::new(Interpreter::new());
    let kernel = device.kernel(&module.into(), "k").unwrap();
    let buffer = device.alloc_from(MemoryKind::Shared, data).unwrap();
    let launched = device.queue().launch(&kernel, data.len(), &[Arg::from(&buffer)]);
    let report = launched.unwrap().wait().unwrap();
    (buffer.to_vec().unwrap(), report)
}
