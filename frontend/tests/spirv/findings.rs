//! Findings name the user's lines. The comments in `faults.cl` say which.

use std::fs;

use refkern_runtime::{Finding, FindingKind};

use crate::{compiled, path, run};

const WITH_LINES: [&str; 4] = ["faults_O0", "faults_O2", "faults_shader_100", "faults_opencl_100"];

fn findings(module: &str, kernel: &str) -> Vec<Finding> {
    run(&compiled(module).module, kernel, 8, &[0, 1, 2, 3, 4, 5, 6, 7]).1.findings
}

/// The number of each line whose comment starts so, and the rest of that comment.
fn marked(start: &str) -> Vec<(u32, String)> {
    let source = fs::read_to_string(path("faults.cl")).unwrap();
    let mark = |(number, line): (u32, &str)| {
        Some((number, line.split_once(&format!("// {start}"))?.1.to_owned()))
    };
    (1..).zip(source.lines()).filter_map(mark).collect()
}

#[test]
fn each_fault_is_found_on_its_line_and_on_none_of_the_library() {
    for module in WITH_LINES {
        for (_, kernel) in compiled(module).module.kernels() {
            let mut found = Vec::new();
            for finding in findings(module, &kernel.name) {
                let mut places = finding.locations.iter().chain(&finding.calls);
                assert!(
                    places.all(|place| place.file.ends_with("faults.cl")),
                    "{module}: {finding}"
                );
                found.extend(
                    finding.lines().into_iter().map(|line| (line, finding.kind.to_string())),
                );
            }
            found.sort();
            assert_eq!(found, marked(&format!("{}: ", kernel.name)), "{module}: {}", kernel.name);
        }
    }
}

#[test]
fn a_finding_has_the_calls_whether_or_not_they_were_inlined() {
    for module in WITH_LINES {
        let calls: Vec<u32> =
            findings(module, "bounds")[0].calls.iter().map(|call| call.line).collect();
        // Clang then has the kernel call its own body, on the line of its name.
        let line = marked("the call of next")[0].0;
        assert_eq!(calls, [line, line - 1], "{module}");
    }
}

#[test]
fn a_finding_has_the_text_of_its_line() {
    let finding = &findings("faults_O2", "overflow")[0];
    assert!(finding.locations[0].text.contains("* 0x40000000"), "{finding:?}");
}

#[test]
fn a_failed_assertion_gives_its_expression_and_its_place() {
    let (finding, line) =
        (&findings("faults_no_lines", "assertion")[0], marked("assertion: ")[0].0);
    assert_eq!(finding.kind, FindingKind::Trap);
    assert!(finding.message.contains("`data[get_global_id(0)] != 5`"), "{finding}");
    assert!(finding.message.contains(&format!("faults.cl:{line}")), "{finding}");
}

#[test]
fn without_debug_information_instructions_are_the_places() {
    let findings = findings("faults_no_lines", "two_places");
    assert_eq!(findings.len(), 2);
    assert_ne!(findings[0].locations, findings[1].locations);
    assert!(findings[0].message.contains("compile with -g"), "{}", findings[0]);
}

#[test]
fn what_a_sycl_compiler_adds_has_no_race() {
    let (results, report) = run(&compiled("sycl").module, "k", 16, &[0; 11]);
    assert_eq!(report.findings, []);
    assert_eq!(results, [3, 3, 2, 3, 3, 3, 3, 3, 3, 3, 3]);
}
