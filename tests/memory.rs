//! Resident memory. A binary of its own, since other tests' threads would disturb the readings.
#![cfg(target_os = "linux")]

use std::{
    fs,
    io::{BufRead, BufReader},
    process::{Command, Stdio},
};

use refkern::{LaunchOptions, case::Case};

const MEGABYTE: u64 = 1_000_000;

/// One of a process's memory figures, in bytes.
fn reading(process: u32, key: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix(key)).unwrap();
    line.trim_matches(|c: char| !c.is_ascii_digit()).parse::<u64>().unwrap() * 1024
}

/// `REFKERN_TEST_ROUNDS=10000` makes this the long run.
#[test]
fn memory_is_flat_over_compile_and_run_rounds() {
    let rounds = std::env::var("REFKERN_TEST_ROUNDS").map_or(1500, |count| count.parse().unwrap());
    let device = refkern::open_device("cpu").unwrap();
    let mut case = Case::read("examples/saxpy.toml").unwrap();
    let mut resident_after = |rounds: std::ops::Range<u32>| {
        for round in rounds {
            case.options = format!("-D saxpy=saxpy{round}");
            let kernel = case.build(&case.compile().unwrap(), &device).unwrap();
            let loaded = case.load(&kernel).unwrap();
            loaded
                .launch(&LaunchOptions::new().time_limit(std::time::Duration::from_secs(60)))
                .unwrap();
            assert_eq!(loaded.mismatches().unwrap(), []);
        }
        reading(std::process::id(), "VmRSS:")
    };
    let (warm, last) = (resident_after(0..200), resident_after(200..200 + rounds));
    println!("{warm} bytes resident when warm, and {last} after {rounds} more rounds");
    // Leaking one page of code a round would be three times this.
    assert!(last < warm + 2 * MEGABYTE, "from {warm} bytes to {last}");
}

#[test]
fn a_run_holds_little_but_its_buffers() {
    const LEN: u64 = 16_000_000;
    let folder = tempfile::tempdir().unwrap();
    let buffer = |contents: &str| format!("[[arg]]\ntype = 'float'\nlen = {LEN}\n{contents}\n");
    let source = "kernel void k(global float *x, global float *y) { y[get_global_id(0)] += x[get_global_id(0)]; }";
    let (x, y) = (buffer("random = [0, 1]"), buffer("iota = true"));
    let case = folder.path().join("a.toml");
    fs::write(&case, format!("source = '{source}'\nglobal = [{LEN}]\n{x}{y}")).unwrap();

    // The second case keeps the process waiting, so that its peak can still be read.
    let mut run = Command::new(env!("CARGO_BIN_EXE_refkern"));
    run.args(["run", "--no-check"]).arg(case).arg("/dev/stdin");
    let mut run =
        run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let summary = BufReader::new(run.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let peak = reading(run.id(), "VmHWM:");
    run.wait().unwrap();
    assert!(summary.contains("no findings"), "{summary}");
    assert!((2 * 4 * LEN..2 * 4 * LEN + 50 * MEGABYTE).contains(&peak), "a peak of {peak} bytes");
}
