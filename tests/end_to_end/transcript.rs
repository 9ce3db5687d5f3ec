//! Runs the commands of a guide's `console` blocks, and compares what they print.

use std::{env, os::unix::fs::symlink, path::Path, process::Command};

use crate::support::{Ran, Scratch};

/// A line that starts with `(refkern) ` is typed into the command above it.
pub fn follow(guide: &str) {
    let scratch = Scratch::new();
    symlink(env::current_dir().unwrap().join("examples"), scratch.path("examples")).unwrap();
    let installed = Path::new(env!("CARGO_BIN_EXE_refkern")).parent().unwrap();
    let path = format!("{}:{}", installed.display(), env::var("PATH").unwrap());

    let blocks = guide.split("```console").skip(1);
    let blocks = blocks.filter_map(|block| block.split("```").next());
    let steps: Vec<_> = blocks.flat_map(|block| block.split("\n$ ").skip(1)).collect();
    assert!(!steps.is_empty());
    for step in steps {
        let (typed, rest) = step.split_once('\n').unwrap_or((step, ""));
        let input = rest.lines().filter_map(|line| line.strip_prefix("(refkern) "));
        let input = scratch.write("input", Vec::from_iter(input).join("\n"));
        let shown = Vec::from_iter(rest.lines().filter(|line| !line.starts_with("(refkern) ")));
        let mut shell = Command::new("sh");
        shell.args(["-c", typed]).current_dir(scratch.path("")).env("PATH", &path);
        let ran = Ran::of(shell.stdin(std::fs::File::open(input).unwrap()));
        fits(&(ran.stdout + &ran.stderr), &shown.join("\n"), typed);
    }
}

/// `...` stands for any text, and by itself for any lines. How the two streams interleave varies,
/// so the order of lines is free.
fn fits(printed: &str, shown: &str, typed: &str) {
    let line_fits = |line: &str, pattern: &str| {
        let mut parts = pattern.split("...");
        let rest = line.strip_prefix(parts.next().unwrap());
        let rest = parts.fold(rest, |rest, part| Some(rest?.split_once(part)?.1));
        rest.is_some_and(|rest| rest.is_empty() || pattern.ends_with("..."))
    };
    let is_printed = |pattern: &str| printed.lines().any(|line| line_fits(line, pattern));
    let found =
        shown.lines().all(|pattern| ["", "..."].contains(&pattern.trim()) || is_printed(pattern));
    let count = |text: &str| text.lines().filter(|line| !line.is_empty()).count();
    let is_abridged = shown.lines().any(|line| line.trim() == "...");
    let is_all = is_abridged || count(printed) == count(shown);
    assert!(found && is_all, "`{typed}` printed\n{printed}");
}
