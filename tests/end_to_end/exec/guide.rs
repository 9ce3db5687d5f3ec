//! Runs the commands of `docs/exec.md` and `docs/sycl.md`, and compares what they print.

use std::{env, os::unix::fs::symlink, path::Path, process::Command};

use crate::support::{Ran, Scratch};

#[test]
fn the_guide_is_true() {
    if super::host("the guide").is_none() {
        return;
    }
    follow(include_str!("../../../docs/exec.md"), equals);
}

#[test]
#[ignore = "it needs icpx, CMake and a python with dpnp; docs/sycl.md says how to run it"]
fn the_sycl_guide_is_true() {
    follow(include_str!("../../../docs/sycl.md"), fits);
}

fn follow(guide: &str, compare: fn(&str, &str, &str)) {
    let scratch = Scratch::new();
    symlink(env::current_dir().unwrap().join("examples"), scratch.path("examples")).unwrap();
    let installed = Path::new(env!("CARGO_BIN_EXE_refkern")).parent().unwrap();
    let path = format!("{}:{}", installed.display(), env::var("PATH").unwrap());

    let blocks = guide.split("```console").skip(1);
    let blocks = blocks.filter_map(|block| block.split("```").next());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!steps.is_empty());
    for step in steps {
        let (typed, shown) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        let ran =
            Ran::of(shell.args(["-c", typed]).current_dir(scratch.path("")).env("PATH", &path));
        compare(&(ran.stdout + &ran.stderr), shown, typed);
    }
}

/// How the two streams interleave varies, so here and below the order of lines is free.
fn equals(printed: &str, shown: &str, typed: &str) {
    let sorted = |text: &str| {
        let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
        lines.sort();
        lines
    };
    assert_eq!(sorted(printed), sorted(shown), "{typed}");
}

/// `...` stands for any text, and by itself for any lines.
fn fits(printed: &str, shown: &str, typed: &str) {
    let line_fits = |line: &str, pattern: &str| {
        let mut parts = pattern.split("...");
        let rest = line.strip_prefix(parts.next().unwrap());
        let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
        rest.is_some_and(|rest| rest.is_empty() || pattern.ends_with("..."))
    };
    let found = shown.lines().all(|pattern| printed.lines().any(|line| line_fits(line, pattern)));
    let is_abridged = shown.lines().any(|line| line.trim() == "...");
    let is_all = is_abridged || printed.lines().count() == shown.lines().count();
    assert!(found && is_all, "`{typed}` printed\n{printed}");
}
