//! The OpenCL C front end. What accepted programs compute is checked in `tests/cases/language/`.

mod diagnostics;
mod flow;
mod interface;
mod limits;
mod linking;
mod lowering;
mod open_readings;
mod preprocessor;
mod refusals;
mod sources;

use refkern_frontend::{Diagnostics, compile};
use refkern_ir::Verified;
use refkern_oracle::Interpreter;
use refkern_runtime::{Arg, Device, MemoryKind, Report};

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

/// Runs the kernel `k` on the interpreter, with a work-item for each element of `data`.
fn run(module: Verified, data: &[u32]) -> (Vec<u32>, Report) {
    let device = Device::new(Interpreter::new());
    let kernel = device.kernel(&module.into(), "k").unwrap();
    let buffer = device.alloc_from(MemoryKind::Shared, data).unwrap();
    let launched = device.queue().launch(&kernel, data.len(), &[Arg::from(&buffer)]);
    let report = launched.unwrap().wait().unwrap();
    (buffer.to_vec().unwrap(), report)
}
