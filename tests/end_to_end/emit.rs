//! `refkern emit`.

use std::process::Command;

use refkern::{
    case::Case,
    fuzz::{Features, SelfCheck, generate},
    opencl::{SpirvOptions, emit_spirv},
};

use crate::support::{Ran, Scratch, cases_in, command, leave_out, refkern};

#[test]
fn emitted_text_runs_with_the_options_applied() {
    let scratch = Scratch::new();
    let source = scratch.write("k.cl", "kernel void k(global int *p) { p[0] = VALUE; }");
    refkern(&["emit", &source, "--to", "ir"]).exits(2).warns("VALUE");
    for (form, file) in [("ir", "emitted.rk"), ("opencl", "emitted.cl")] {
        let emitted =
            refkern(&["emit", &source, "--to", form, "--options", "-D VALUE=42"]).exits(0);
        scratch.write(file, emitted.stdout);
        let case =
            format!("file = '{file}'\nglobal = [1]\n[[arg]]\ntype = 'int'\nlen = 1\nexpect = [42]");
        refkern(&["run", &scratch.write("a.toml", case)]).exits(0).prints("1 element as expected");
    }
}

#[test]
fn machine_code_is_shown_for_a_case_and_for_a_source() {
    for input in ["examples/saxpy.toml", "bench/kernels/saxpy.cl"] {
        refkern(&["emit", input, "--to", "asm"]).exits(0).prints("kernel \"saxpy\"").prints("mul");
    }
}

#[test]
fn an_emitted_module_runs() {
    let scratch = Scratch::new();
    let source =
        scratch.write("k.cl", "kernel void k(global int *p) { p[0] = popcount(p[0]) * 6; }");
    scratch.write("k.spv", command(&["emit", &source, "--to", "spirv"]).output().unwrap().stdout);
    let case = "file = 'k.spv'\nglobal = [1]\n[[arg]]\ntype = 'int'\ndata = [127]\nexpect = [42]";
    refkern(&["run", &scratch.write("a.toml", case)]).exits(0).prints("1 element as expected");
}

fn sound_cases() -> impl Iterator<Item = Case> {
    let folders = ["valid", "clean", "modern", "images"].map(|name| format!("tests/cases/{name}"));
    folders.into_iter().flat_map(|folder| cases_in(&folder)).map(|path| Case::read(path).unwrap())
}

#[test]
fn emitted_modules_are_valid() {
    if Command::new("spirv-val").arg("--version").output().is_err() {
        return leave_out("the validation of SPIR-V", "it needs spirv-val (spirv-tools)");
    }
    let scratch = Scratch::new();
    for case in sound_cases().chain((0..150).map(|seed| generate(seed, &Features::default()))) {
        let module = emit_spirv(case.compile().unwrap().module(), &SpirvOptions::default());
        let path = scratch.write("module.spv", module.unwrap());
        let ran = Ran::of(Command::new("spirv-val").arg(path));
        assert_eq!(ran.status, 0, "{}: {}", case.path.display(), ran.stderr);
    }
}

#[test]
fn emitted_modules_keep_their_meaning() {
    let engines = SelfCheck::new().unwrap();
    let checked = sound_cases()
        .filter(|case| case.steps.is_empty())
        .map(|case| (engines.check(&case, 0), case));
    let (mut agreed, mut blamed) = (0, Vec::new());
    for (outcome, case) in checked {
        agreed += usize::from(outcome.is_ok());
        blamed.extend(
            outcome.err().filter(|found| found.engine == "SPIR-V").map(|found| (case.path, found)),
        );
    }
    assert!(blamed.is_empty() && agreed > 60, "{agreed} agree; {blamed:#?}");
}
