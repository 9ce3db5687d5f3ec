//! Runs the commands of `docs/exec.md`, and compares what they print.

use std::{env, os::unix::fs::symlink, path::Path, process::Command};

use crate::support::{Ran, Scratch};

#[test]
fn the_guide_is_true() {
    if super::host("the guide").is_none() {
        return;
    }
    let scratch = Scratch::new();
    symlink(env::current_dir().unwrap().join("examples"), scratch.path("examples")).unwrap();
    let installed = Path::new(env!("CARGO_BIN_EXE_refkern")).parent().unwrap();
    let path = format!("{}:{}", installed.display(), env::var("PATH").unwrap());

    let blocks = include_str!("../../../docs/exec.md").split("```console").skip(1);
    let blocks = blocks.filter_map(|block| block.split("```").next());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!steps.is_empty());
    for step in steps {
        let (typed, shown) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        let ran =
            Ran::of(shell.args(["-c", typed]).current_dir(scratch.path("")).env("PATH", &path));
        // How the two streams interleave varies.
        let sorted = |text: &str| {
            let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
            lines.sort();
            lines
        };
        assert_eq!(sorted(&(ran.stdout + &ran.stderr)), sorted(shown), "{typed}");
    }
}
