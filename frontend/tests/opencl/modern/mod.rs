//! OpenCL C 2.0 and 3.0.

mod atomics;
mod bits;
mod groups;
mod offers;
mod pointers;
mod variables;

use refkern_frontend::{Compiled, Diagnostics, Settings, compile_with};
use refkern_interpreter::Interpreter;
use refkern_runtime::{Arg, Device, FindingKind, MemoryKind, NdRange};

const VERSIONS: [&str; 2] = ["-cl-std=CL2.0", "-cl-std=CL3.0"];

fn built(source: &str, options: &str) -> Result<Compiled, Diagnostics> {
    compile_with("test.cl", source, options, &Settings::default())
}

/// A kernel with this body, in which `i` is the work-item's index in `out`.
fn program(items: &str, body: &str) -> String {
    format!(
        "{items}\nkernel void k(global uint *out) {{ uint i = get_global_linear_id(); {body} }}"
    )
}

/// Each row is the items before a kernel, and its body.
#[track_caller]
fn assert_portable(rows: &[(&str, &str)]) {
    for (&(items, body), version) in rows.iter().flat_map(|row| VERSIONS.map(|v| (row, v))) {
        let compiled = built(&program(items, body), version);
        let warnings = compiled.unwrap_or_else(|errors| panic!("{errors}")).warnings;
        assert!(warnings.is_empty(), "{warnings}");
    }
}

/// As above, with a part of the error.
#[track_caller]
fn assert_refused(rows: &[(&str, &str, &str)]) {
    for (&(items, body, why), version) in rows.iter().flat_map(|row| VERSIONS.map(|v| (row, v))) {
        let Err(errors) = built(&program(items, body), version) else {
            panic!("accepted: {items} {body}");
        };
        assert!(errors.iter().any(|error| error.message.contains(why)), "no `{why}` in {errors}");
    }
}

/// What `len` words hold after a launch on the interpreter, and the kinds of its findings.
#[track_caller]
fn launched(source: &str, range: NdRange, len: usize) -> (Vec<u32>, Vec<FindingKind>) {
    let module = built(source, VERSIONS[1]).unwrap_or_else(|errors| panic!("{errors}")).module;
    let device = Device::new(Interpreter::new());
    let kernel = device.kernel(&module.into(), "k").unwrap();
    let buffer = device.alloc_from(MemoryKind::Shared, &vec![0u32; len]).unwrap();
    let launch = device.queue().launch(&kernel, range, &[Arg::from(&buffer)]);
    let findings = launch.unwrap().wait().unwrap().findings;
    (buffer.to_vec().unwrap(), findings.iter().map(|finding| finding.kind).collect())
}

/// One work-group, in sub-groups of 4.
fn group_of(len: usize) -> NdRange {
    NdRange::new([len]).local([len]).sub_group_size(4)
}

/// Runs a work-item for each expected word. None may have a finding.
#[track_caller]
fn assert_gives(items: &str, body: &str, expected: &[u32]) {
    let result = launched(&program(items, body), group_of(expected.len()), expected.len());
    assert_eq!(result, (expected.to_vec(), Vec::new()), "{body}");
}

/// Runs six work-items.
#[track_caller]
fn assert_finds(items: &str, body: &str, expected: &[FindingKind]) {
    assert_eq!(launched(&program(items, body), group_of(6), 64).1, expected, "{body}");
}
