//! The project's OpenCL C kernels: through IR text, and on the interpreter.

use std::{fs, path::Path};

use refkern_case::Case;
use refkern_interpreter::Interpreter;
use refkern_runtime::{Device, FindingKind, LaunchOptions, Program, Report};

fn cases(folder: &str) -> Vec<Case> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(folder);
    let paths = fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.filter(|path| path.extension().is_some_and(|end| end == "toml"));
    let cases: Vec<Case> = paths.map(|path| Case::read(path).unwrap()).collect();
    assert!(!cases.is_empty(), "{} has no cases", folder.display());
    cases
}

fn compile(case: &Case) -> Program {
    case.compile().unwrap_or_else(|error| panic!("{error}"))
}

fn through_text(program: &Program) -> Program {
    let read = refkern_frontend::parse_ir("printed.rk", &program.module().to_string());
    read.unwrap_or_else(|error| panic!("{error}")).into()
}

/// The report, and whether every buffer is as the case expects.
fn launch(case: &Case, program: &Program) -> (Report, bool) {
    let kernel = case.build(program, &Device::new(Interpreter::new())).unwrap();
    let loaded = case.load(&kernel).unwrap();
    let report = loaded.launch(&LaunchOptions::new()).unwrap().report;
    (report, loaded.mismatches().unwrap().is_empty())
}

#[test]
fn every_kernel_prints_the_same_after_a_trip_through_text() {
    let folders = [
        "bench/small",
        "tests/cases/valid",
        "tests/cases/clean",
        "tests/cases/faulty",
        "tests/cases/modern",
    ];
    for case in folders.into_iter().flat_map(cases) {
        let program = compile(&case);
        let expanded = Program::new(program.module().expanded().unwrap());
        for program in [program, expanded] {
            assert_eq!(through_text(&program).module().to_string(), program.module().to_string());
        }
    }
}

#[test]
fn correct_cases_give_what_they_expect_before_and_after_that_trip() {
    for case in ["tests/cases/valid", "tests/cases/clean"].into_iter().flat_map(cases) {
        let program = compile(&case);
        for program in [through_text(&program), program] {
            let (report, matches) = launch(&case, &program);
            assert_eq!((report.findings, matches), (vec![], true), "{}", case.path.display());
        }
    }
}

/// A faulty case's first line is like `# finding: out-of-bounds, line 4`.
#[test]
fn faulty_cases_give_their_finding_and_no_other() {
    for case in cases("tests/cases/faulty") {
        let text = fs::read_to_string(&case.path).unwrap();
        let label = text.lines().next().and_then(|line| line.strip_prefix("# finding: ")).unwrap();
        let (kind, lines) = label.split_once(',').unwrap();
        let lines = lines.split([' ', ',']).filter_map(|word| word.parse().ok()).collect();
        let expected: Vec<(FindingKind, _)> = vec![(kind.parse().unwrap(), lines)];
        let (report, _) = launch(&case, &compile(&case));
        assert_eq!(super::faults(&report), expected, "{}", case.path.display());
    }
}
