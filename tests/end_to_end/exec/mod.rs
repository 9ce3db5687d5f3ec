//! `refkern exec` and `refkern icd`, through the system's OpenCL loader.

mod device;
mod guide;
mod hardship;
mod process;

use std::{env, fs, process::Command, sync::OnceLock};

use serde_json::Value;

use crate::support::{ENDLESS, Ran, Scratch, cases_in, command, leave_out, refkern};

const SOUND: &str = "kernel void k(global int *p) { p[get_global_id(0)] = 3 * get_global_id(0); }";
const RACY: &str = "kernel void k(global int *p) {\n  p[0] = get_global_id(0);\n}";
const OVERRUN: &str = "kernel void k(global int *p) { p[get_global_id(0) + 1] = 1; }";

/// The program of `launch.c`. Where it cannot be built, says that `test` is left out.
pub fn host(test: &str) -> Option<&'static str> {
    static BUILT: OnceLock<(String, Ran)> = OnceLock::new();
    built(&BUILT, "launch", test)
}

/// The program of one of this folder's C files, which is built only `once`.
fn built(once: &'static OnceLock<(String, Ran)>, name: &str, test: &str) -> Option<&'static str> {
    let (program, built) = once.get_or_init(|| {
        let source = format!("tests/end_to_end/exec/{name}.c");
        let program = format!("{}/{name}", env!("CARGO_TARGET_TMPDIR"));
        let built = Ran::of(Command::new("cc").args([&source, "-o", &program, "-lOpenCL"]));
        (program, built)
    });
    if built.status != 0 {
        println!("{built:?}");
        leave_out(test, "it needs OpenCL's headers and loader (ocl-icd-opencl-dev)");
    }
    (built.status == 0).then_some(program)
}

#[test]
fn refkern_is_the_only_platform() {
    let Some(host) = host("the only platform") else { return };
    let mut exec = command(&["exec", "--", host, SOUND]);
    let ran = Ran::of(exec.env("OCL_ICD_VENDORS", "/nowhere")).exits(0);
    let ran = ran.prints("1 platform: refkern, cpu").prints("0 3 6 9");
    assert_eq!(ran.stderr, "refkern: 0 findings\n");
}

#[test]
fn flags_choose_what_is_a_finding() {
    let Some(host) = host("what is a finding") else { return };
    refkern(&["exec", host, RACY]).exits(1).warns("p[0] = ").warns("1 finding (1 data-race)");
    refkern(&["exec", "--allow", "data-race", host, RACY]).exits(0);
    refkern(&["exec", "--no-check", host, RACY]).exits(0);
    refkern(&["exec", "--no-check", host, OVERRUN]).exits(1).warns("out-of-bounds");
    refkern(&["exec", "--timeout", "50ms", host, ENDLESS]).exits(1).warns("(1 timeout)");
}

#[test]
fn a_finding_in_a_long_line_shows_its_own_part() {
    let Some(host) = host("a long line") else { return };
    let source = format!("/*{0}*/ {OVERRUN} /*{0}*/", "\u{e9}".repeat(500));
    refkern(&["exec", host, &source]).exits(1).warns("p[get_global_id(0) + 1] = 1;");
}

#[test]
fn the_device_poses_as_another() {
    let Some(host) = host("posing") else { return };
    let scratch = Scratch::new();
    let profile = scratch.write("small.toml", crate::like::SMALL);
    let ran = refkern(&["exec", "--as", "gpu", "--like", &profile, host, SOUND]);
    ran.exits(0).prints("gpu, groups of 64");
    refkern(&["exec", "--like", "nvidia-h100", host, SOUND]).exits(0).prints("cpu, groups of 1024");
    refkern(&["exec", "--as", "gpu", host, SOUND]).exits(0).prints("gpu, groups of 1024");
    let roomy = "kernel void k(global int *p) { local int t[16384]; t[get_local_id(0)] = 1; p[get_local_id(0)] = t[get_local_id(0)]; }";
    refkern(&["exec", host, roomy]).exits(0).prints("1 1 1 1");
    refkern(&["exec", "--as", "gpu", host, roomy]).warns("needs 65536 bytes of local memory");
    refkern(&["exec", "--like", "absent.toml", host, SOUND]).exits(2).warns("absent.toml");
}

#[test]
fn findings_of_children_count_even_where_their_output_is_hidden() {
    let Some(host) = host("children") else { return };
    let scratch = Scratch::new();
    let script = r#"cd /; exec 2>/dev/null; "$0" "$1" & "$0" "$1" & "$0" "$2"; wait; exit $3"#;
    let family = |status| ["sh", "-c", script, host, RACY, OVERRUN, status];
    let summary = "2 findings (1 data-race, 1 out-of-bounds)";
    Ran::of(command(&["exec"]).args(family("9"))).exits(9).warns("p[0] = ").warns(summary);

    let file = scratch.write("findings.jsonl", "from an earlier run\n");
    let mut exec = command(&["exec", "--findings", "findings.jsonl"]);
    let ran = Ran::of(exec.current_dir(scratch.path("")).args(family("0"))).exits(1);
    assert_eq!(ran.stderr, format!("refkern: {summary}, in findings.jsonl\n"));
    let text = fs::read_to_string(file).unwrap();
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let findings = records.filter(|record| record["record"] == "finding");
    let mut found: Vec<_> = findings.map(|f| format!("{} {}", f["kind"], f["lines"])).collect();
    found.sort();
    assert_eq!(found, [r#""data-race" [2]"#, r#""data-race" [2]"#, r#""out-of-bounds" [1]"#]);
}

#[test]
fn a_findings_file_that_cannot_be_written_loses_nothing() {
    let Some(host) = host("a full disk") else { return };
    let ran = refkern(&["exec", "--findings", "/dev/full", host, RACY]);
    ran.exits(2).warns("p[0] = ").warns("cannot write /dev/full");
}

#[test]
fn a_captured_launch_shows_the_same_fault() {
    let Some(host) = host("capture") else { return };
    let scratch = Scratch::new();
    let mut exec = command(&["exec", "--capture", "new/cases", "env", "-C", "/", host, RACY]);
    Ran::of(exec.current_dir(scratch.path(""))).exits(1).warns("1 case saved");
    let cases = cases_in(&scratch.path("new/cases"));
    Ran::of(command(&["run"]).args(cases)).exits(1).warns("data-race");
}

#[test]
fn the_installed_file_lists_the_platform() {
    let Some(host) = host("the .icd file") else { return };
    let scratch = Scratch::new();
    let folder = scratch.path("vendors/");
    refkern(&["icd", "--install", &folder]).exits(0);
    let written = fs::read_to_string(scratch.path("vendors/refkern.icd")).unwrap();
    assert_eq!(written, refkern(&["icd"]).stdout);
    let ran = Ran::of(Command::new(host).arg(RACY).env("OCL_ICD_VENDORS", folder));
    ran.exits(0).prints("platform: refkern").warns("data-race");
}
