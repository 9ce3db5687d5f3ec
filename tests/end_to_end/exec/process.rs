//! What passes between `exec` and any program: arguments, statuses and signals.

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use crate::support::{Ran, command, refkern};

#[test]
fn arguments_and_the_status_pass_through() {
    let ran = refkern(&["exec", "--", "sh", "-c", r#"echo "$0|$1"; exit 7"#, "--no-check", "a b"]);
    ran.exits(7).prints("--no-check|a b").warns("never loaded the platform");
    refkern(&["exec", "sh", "-c", "kill -SEGV $$"]).exits(139).warns("ended by SIGSEGV");
    refkern(&["exec", "no-such-program"]).exits(2).warns("cannot run no-such-program");
    refkern(&["exec", "sh", "-c", "exit 127"]).exits(127).warns("install an OpenCL loader");
    refkern(&["exec"]).exits(2);
}

#[test]
fn the_status_survives_a_parent_that_ignores_its_children() {
    let script = r#"trap '' CHLD; exec "$0" exec sh -c 'exit 7'"#;
    Ran::of(Command::new("bash").args(["-c", script, env!("CARGO_BIN_EXE_refkern")])).exits(7);
}

#[test]
fn a_signal_reaches_the_program() {
    let script =
        "trap 'exit 5' TERM; sleep 0.2; echo ready; for i in $(seq 600); do sleep 0.05; done";
    let mut exec = command(&["exec", "sh", "-c", script]);
    let mut exec = exec.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    BufReader::new(exec.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    Ran::of(Command::new("sh").args(["-c", &format!("kill -TERM {}", exec.id())])).exits(0);
    assert_eq!(exec.wait().unwrap().code(), Some(5));
}

#[test]
fn a_command_without_its_platform_says_what_is_missing() {
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let alone = folder.path().join("refkern");
    fs::hard_link(env!("CARGO_BIN_EXE_refkern"), &alone).unwrap();
    let ran = Ran::of(Command::new(alone).args(["exec", "true"]));
    ran.exits(2).warns("refkern-icd belongs beside the command").warns("cargo install");
}

#[test]
fn the_platform_is_no_program_and_exports_no_core_function() {
    let library = env!("CARGO_BIN_EXE_refkern-icd");
    if cfg!(target_arch = "x86_64") {
        Ran::of(&mut Command::new(library)).exits(2).warns("refkern exec");
    }
    let listed = Ran::of(Command::new("nm").args(["-D", "--defined-only", library])).exits(0);
    let names: Vec<_> = listed.stdout.lines().filter_map(|line| line.split(' ').nth(2)).collect();
    // The Python package calls those with the prefix.
    let names = Vec::from_iter(names.into_iter().filter(|name| !name.starts_with("refkern_")));
    assert_eq!(names, ["clGetExtensionFunctionAddress", "clIcdGetPlatformIDsKHR"]);
}
