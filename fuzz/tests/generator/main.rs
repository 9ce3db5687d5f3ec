//! The generator: what it covers, what it leaves out, and that refkern's engines agree on it.

mod agreement;
mod coverage;
mod jumps;
mod sequences;

use refkern_case::{Case, Source};
use refkern_interpreter::Interpreter;
use refkern_runtime::{Device, Finding, LaunchOptions};

fn source(case: &Case) -> &str {
    let Source::Inline(source) = &case.source else { panic!("the source is in a file") };
    source
}

/// Every buffer after a run that must find no fault.
fn results(case: &Case) -> Vec<Vec<u8>> {
    let (findings, buffers) = run(case);
    assert!(findings.is_empty(), "{findings:?}\n{case}");
    buffers
}

/// The findings of a checked run on the interpreter, and every buffer after it.
fn run(case: &Case) -> (Vec<Finding>, Vec<Vec<u8>>) {
    let program = case.compile().unwrap_or_else(|error| panic!("{error}\n{case}"));
    let kernel = case.build(&program, &Device::new(Interpreter::new())).unwrap();
    let loaded = case.load(&kernel).unwrap();
    let findings = loaded.launch(&LaunchOptions::new()).unwrap().report.findings;
    let buffers = case.buffers().map(|(position, _)| loaded.read(position).unwrap().to_vec());
    (findings, buffers.collect())
}
