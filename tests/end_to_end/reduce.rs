//! `refkern reduce`. The reducer itself is tested in its own crate.

use std::{fs, path::Path, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Ran, Scratch, command, pocl, refkern};

const KEYS: &str = "global = [4]; [[arg]]; type = 'int'; len = 4; fill = 0";

#[test]
fn only_a_sound_case_that_fails_is_reduced() {
    let scratch = Scratch::new();
    let out = scratch.path("out.toml");
    let reduce = |body: &str| {
        let case =
            scratch.case("a.toml", &format!("kernel void k(global int *p) {{ {body} }}"), KEYS);
        refkern(&["reduce", &case, "--device", "interpreter", "--out", &out]).exits(2)
    };
    reduce("p[get_global_id(0)] = 1;").warns("does not fail");
    reduce("p[get_global_id(0) + 1] = 1;").warns("is itself faulty").warns("out-of-bounds");
    reduce("q = 1;").warns("undeclared name 'q'");
    assert!(!Path::new(&out).exists());
}

#[test]
fn no_input_is_overwritten() {
    let scratch = Scratch::new();
    let source = scratch.write("k.cl", "kernel void k(global int *p) {}");
    let case = scratch.write("a.toml", format!("file = 'k.cl'; {KEYS}").replace("; ", "\n"));
    let reduce = |out: &str| refkern(&["reduce", &case, "--device", "cpu", "--out", out]).exits(2);
    reduce(&scratch.path("./a.toml")).warns("is the case itself");
    reduce(&source).warns("is no case file");
    reduce(&scratch.path("absent/out.toml")).warns("cannot write");
}

#[test]
fn an_interrupted_reduction_keeps_a_failing_case() {
    let Some(device) = pocl("an interrupted reduction") else { return };
    let miscompiling = [("POCL_EXTRA_BUILD_FLAGS", "-Dcontinue=break")];
    let source = "kernel void k(global int *p) {
        int id = get_global_id(0), sum = 0;
        for (int i = 0; i < 5; i++) {
            if (i == id) continue;
            sum += i * i + p[id];
        }
        p[id] = 3 * sum + 1;
    }";
    let scratch = Scratch::new();
    let (case, out) = (scratch.case("a.toml", source, KEYS), scratch.path("out.toml"));
    let args = ["reduce", &case, "--device", &device, "--out", &out, "--jobs", "1", "--json"];
    let mut child = command(&args).envs(miscompiling).stdout(Stdio::piped()).spawn().unwrap();
    while !Path::new(&out).exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let output = child.wait_with_output().unwrap();
    let line: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    assert!(output.status.success() && line["complete"] == false, "{line}");
    assert!(fs::read_to_string(&out).unwrap().contains("expect = ["));
    refkern(&["run", &out]).exits(0);
    Ran::of(command(&["diff", &out, "--device", &device]).envs(miscompiling)).exits(1);
}
