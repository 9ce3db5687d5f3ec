//! `exec --device`, on a PoCL whose compiler is made to get things wrong.

use std::{fs, process::Command, sync::OnceLock};

use serde_json::Value;

use crate::support::{Ran, Scratch, cases_in, command, pocl, refkern};

const SOURCE: &str = "#define PARAMS global int *p, global int *fresh, global ulong *table
#define I get_global_id(0)
int top(void) { int n = 0; for (int i = 0; i < 3; i++) { if (i == 1) continue; n += 5; } return n; }
kernel void triple(PARAMS) { p[I] *= 3; }
kernel void clip(PARAMS) { p[I] = min(p[I], top()); }
kernel void half_fresh(PARAMS) { if (I < 2) fresh[I] = top(); }
kernel void use_fresh(PARAMS) { if (fresh[I] > 0) p[I] = 0; }
kernel void racy(PARAMS) { p[0] = I; }
kernel void speak(PARAMS) { if (I == 0) printf(\"top is %d\\n\", top()); }
kernel void follow(PARAMS) { if (I < 2) *(global int *)table[I] += p[I]; }
kernel void follow_top(PARAMS) { if (I < 2) *(global int *)table[I] = top(); }
kernel void swap(PARAMS) { if (I == 0) { ulong t = table[0]; table[0] = table[1]; table[1] = t; } }
";

/// With this `top()` is 5, and not 10.
const MISCOMPILING: &str = "-Dcontinue=break";

struct Rig {
    host: &'static str,
    device: String,
}

impl Rig {
    fn new(test: &str) -> Option<Rig> {
        static BUILT: OnceLock<(String, Ran)> = OnceLock::new();
        Some(Rig { device: pocl(test)?, host: super::built(&BUILT, "sequence", test)? })
    }

    fn run(&self, build_flags: &str, flags: &[&str], kernels: &[&str]) -> Ran {
        let mut exec = command(&["exec", "--device", &self.device]);
        exec.args(flags).args(["--", self.host, SOURCE]).args(kernels);
        Ran::of(exec.env("POCL_EXTRA_BUILD_FLAGS", build_flags))
    }
}

#[test]
fn a_sound_device_agrees_on_every_launch() {
    let Some(rig) = Rig::new("a sound device") else { return };
    let scratch = Scratch::new();
    let file = scratch.path("records.jsonl");
    let ran = rig.run("", &["--findings", &file], &["triple", "clip", "triple"]).exits(0);
    ran.prints("9 18 27 30;").warns("`triple`: 2 agree\n").warns("3 launches judged");
    let text = fs::read_to_string(file).unwrap();
    let records = text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    let verdicts = records.filter(|record| record["record"] == "verdict");
    let said =
        verdicts.map(|own| format!("{} {} {}", own["kernel"], own["launch"], own["verdict"]));
    let expected = [r#""triple" 1 "agrees""#, r#""clip" 1 "agrees""#, r#""triple" 2 "agrees""#];
    assert_eq!(Vec::from_iter(said), expected);
}

#[test]
fn a_miscompilation_is_pinned_to_its_launch_and_saved() {
    let Some(rig) = Rig::new("a miscompilation in a program") else { return };
    let scratch = Scratch::new();
    let folder = scratch.path("cases");
    // The first `clip` meets nothing above 5. The last `triple` starts from the device's results.
    let kernels = ["clip", "triple", "clip", "triple"];
    let ran = rig.run(MISCOMPILING, &["--capture", &folder], &kernels).exits(1);
    let ran = ran.prints("9 15 15 15;").warns("launch 2 of `clip`: violates: 3 violating");
    let ran = ran.warns("at <source>:5:").warns("`clip`: 1 violates, 1 agrees");
    ran.warns("`triple`: 2 agree\n");

    let [case] = &cases_in(&folder)[..] else { panic!("one case is saved") };
    let mut diff = command(&["diff", "--device", &rig.device]);
    Ran::of(diff.arg(case)).exits(0);
    Ran::of(diff.env("POCL_EXTRA_BUILD_FLAGS", MISCOMPILING)).exits(1).prints("3 violating");
}

#[test]
fn launches_that_are_left_out_have_the_references_results() {
    let Some(rig) = Rig::new("judging some launches") else { return };
    let kernels = ["clip", "triple", "clip"];
    for flags in [["--judge-only", "rip"], ["--judge-every", "2"]] {
        rig.run(MISCOMPILING, &flags, &kernels).exits(0).prints("3 6 9 10;");
    }
    let all = ["triple", "clip", "triple", "clip", "clip"];
    let ran = rig.run(MISCOMPILING, &["--judge-every", "2"], &all).exits(1);
    ran.warns("`clip`: 2 violate\n").warns("3 launches judged");
}

#[test]
fn a_refused_program_is_a_result() {
    let Some(rig) = Rig::new("a refused program") else { return };
    let ran = rig.run("-Dkernel=nonsense", &[], &["triple"]).exits(1).prints("3 6 9 12;");
    ran.warns("launch 1 of `triple`: violates: the driver refused a valid kernel");
}

#[test]
fn copies_and_fills_are_judged() {
    let Some(rig) = Rig::new("copies and fills on a device") else { return };
    let ran = rig.run("", &[], &["fill", "copy", "read", "write", "shift"]).exits(0);
    ran.warns("clEnqueueFillBuffer: 2 agree\n")
        .warns("clEnqueueCopyBufferRect: 1 agrees")
        .warns("clEnqueueReadBufferRect: 1 agrees")
        .warns("clEnqueueWriteBufferRect: 1 agrees")
        .warns("clEnqueueCopyBuffer: 1 agrees");
}

#[test]
fn a_crash_a_hang_and_a_wrong_copy_are_results() {
    let Some(rig) = Rig::new("a faulty driver") else { return };
    let scratch = Scratch::new();
    let real = Ran::of(Command::new("cc").arg("-print-file-name=libOpenCL.so")).stdout;
    let (real, loader) = (fs::canonicalize(real.trim()).unwrap(), scratch.path("libOpenCL.so.1"));
    // What it leaves out is found in a copy of the real loader, under another name.
    let mut copy = fs::read(real).unwrap();
    let name = copy.windows(14).position(|own| own == b"libOpenCL.so.1").unwrap();
    copy[name..][..9].copy_from_slice(b"libLoader");
    let real = scratch.write("libLoader.so.1", copy);
    let flags = [
        "-shared",
        "-fPIC",
        "tests/end_to_end/exec/faults.c",
        "-Wl,--no-as-needed",
        &real,
        "-o",
        &loader,
    ];
    Ran::of(Command::new("cc").args(flags)).exits(0);
    for (fault, step, told) in [
        ("crash", "triple", "launch 1 of `triple`: violates: the driver crashed"),
        ("hang", "triple", "launch 1 of `triple`: violates"),
        ("pitch", "copy", "call 1 of `clEnqueueCopyBufferRect`: violates: 8 wrong bytes"),
        ("pattern", "wide_fill", "call 1 of `clEnqueueFillBuffer`: violates: 8 wrong bytes"),
    ] {
        let folder = scratch.path(fault);
        // The program itself keeps the real loader.
        let mut exec =
            command(&["exec", "--device", &rig.device, "--timeout", "10s", "--capture", &folder]);
        exec.args(["--", "env", "-u", "LD_LIBRARY_PATH", rig.host, SOURCE, step]);
        exec.envs([("FAULT", fault), ("REAL", &real), ("LD_LIBRARY_PATH", &scratch.path(""))]);
        Ran::of(&mut exec).exits(1).warns(told);
        assert!(step != "triple" || cases_in(&folder).len() == 1, "{fault}");
    }
}

#[test]
fn the_checks_go_on_beside_the_device() {
    let Some(rig) = Rig::new("checks beside a device") else { return };
    rig.run("", &[], &["racy"]).exits(1).warns("data-race").warns("`racy`: 1 undefined");
    let ran = rig.run(MISCOMPILING, &[], &["half_fresh", "use_fresh"]).exits(1);
    ran.warns("`half_fresh`: 1 violates").warns("it happened 2 times");
}

#[test]
fn the_device_is_what_prints() {
    let Some(rig) = Rig::new("a device's printf") else { return };
    let ran = rig.run(MISCOMPILING, &[], &["speak"]).prints("top is 5\n");
    assert!(!ran.stdout.contains("top is 10"), "{ran:?}");
}

#[test]
fn stored_pointers_keep_their_meaning() {
    let Some(rig) = Rig::new("stored pointers on a device") else { return };
    let ran = rig.run("", &[], &["follow", "swap", "follow"]).exits(0).prints("; 23 13");
    ran.warns("`follow`: 2 agree\n").warns("`swap`: 1 agrees");
    let ran = rig.run(MISCOMPILING, &[], &["follow_top"]).exits(0).prints("; 10 10");
    ran.warns("`follow_top`: 1 undecided");
}

#[test]
fn flags_that_do_not_go_with_a_device_are_refused() {
    refkern(&["exec", "--device", "cpu", "--no-check", "true"]).exits(2).warns("--no-check");
    refkern(&["exec", "--judge-only", "k", "true"]).exits(2).warns("--device");
    refkern(&["exec", "--bound", "exp=1ulp", "true"]).exits(2).warns("--device");
    refkern(&["exec", "--device", "no such device", "true"]).exits(2).warns("no such device");
}
