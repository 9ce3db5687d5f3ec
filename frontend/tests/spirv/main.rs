//! The SPIR-V front end. `modules/build.sh` says where each module comes from.

mod findings;
mod instructions;
mod language;
mod linking;
mod refusals;

use std::{fs, path::PathBuf};

use refkern_frontend::{
    Compiled, Diagnostics, Settings,
    spirv::{self, Constants, Spirv},
};
use refkern_interpreter::Interpreter;
use refkern_ir::Verified;
use refkern_runtime::{Arg, Device, FindingKind, MemoryKind, NdRange, Report};

fn path(name: &str) -> PathBuf {
    [env!("CARGO_MANIFEST_DIR"), "tests/spirv/modules", name].iter().collect()
}

fn bytes(name: &str) -> Vec<u8> {
    fs::read(path(&format!("{name}.spv"))).unwrap()
}

fn read(name: &str) -> Spirv {
    Spirv::read(name, &bytes(name)).unwrap()
}

fn compile_bytes(bytes: &[u8]) -> Result<Compiled, Diagnostics> {
    spirv::compile(
        &Spirv::read("test.spv", bytes)?,
        &Constants::default(),
        "",
        &Settings::default(),
    )
}

#[track_caller]
fn compiled(name: &str) -> Compiled {
    compile_bytes(&bytes(name)).unwrap_or_else(|errors| panic!("{errors}"))
}

/// Runs a kernel on the interpreter, in groups of at most 8.
fn run(module: &Verified, kernel: &str, items: usize, data: &[u32]) -> (Vec<u32>, Report) {
    let device = Device::new(Interpreter::new());
    let kernel = device.kernel(&module.clone().into(), kernel).unwrap();
    let buffer = device.alloc_from(MemoryKind::Shared, data).unwrap();
    let range = NdRange::from(items).local([items.min(8)]);
    let report =
        device.queue().launch(&kernel, range, &[Arg::from(&buffer)]).unwrap().wait().unwrap();
    (buffer.to_vec().unwrap(), report)
}

fn kinds(report: &Report) -> Vec<FindingKind> {
    report.findings.iter().map(|finding| finding.kind).collect()
}
