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

/// The most memory that the command holds on its way through a sound case of this text.
fn peak(flags: &[&str], case: &str) -> u64 {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.toml");
    fs::write(&path, case).unwrap();
    // The second case keeps the process waiting, so that its peak can still be read.
    let mut run = Command::new(env!("CARGO_BIN_EXE_refkern"));
    run.args(flags).arg(&path).arg("/dev/stdin");
    let mut run =
        run.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let mut output = BufReader::new(run.stdout.take().unwrap());
    // What the kernel prints is not kept, since it would disturb this process's own readings.
    output.skip_until(b'/').unwrap();
    let summary = output.lines().next().unwrap().unwrap();
    let peak = reading(run.id(), "VmHWM:");
    run.wait().unwrap();
    assert!(summary.contains("no findings") || summary.contains("agrees"), "{summary}");
    peak
}

#[test]
fn a_run_holds_little_but_its_buffers() {
    const LEN: u64 = 16_000_000;
    let buffer = |contents: &str| format!("[[arg]]\ntype = 'float'\nlen = {LEN}\n{contents}\n");
    let source = "kernel void k(global float *x, global float *y) { y[get_global_id(0)] += x[get_global_id(0)]; }";
    let (x, y) = (buffer("random = [0, 1]"), buffer("iota = true"));
    let peak =
        peak(&["run", "--no-check"], &format!("source = '{source}'\nglobal = [{LEN}]\n{x}{y}"));
    assert!((2 * 4 * LEN..2 * 4 * LEN + 50 * MEGABYTE).contains(&peak), "a peak of {peak} bytes");
}

#[test]
fn printing_takes_memory_in_line_with_the_output() {
    for (engine, items) in [("cpu", 400_000), ("interpreter", 100_000)] {
        let printing = |text: &str, items: u64| {
            let case =
                format!("source = 'kernel void k() {{ printf({text:?}); }}'\nglobal = [{items}]");
            peak(&["run", "--no-check", "--device", engine], &case)
        };
        let least = printing(".", 64);
        for text in ["", "."] {
            let more = printing(text, items).saturating_sub(least);
            assert!(more < 3 * MEGABYTE, "{more} bytes more for {text:?} on {engine}");
        }
    }
}

#[test]
fn memory_grows_in_line_with_the_steps() {
    let start = "source = 'kernel void k(global int *p) { *p += 1; }'\nglobal = [1]\n\
                 queues = ['in-order', 'in-order']\n";
    let sequence = |steps: usize| {
        let step = |at| format!("[[step]]\ndo = 'launch'\nargs = [{at}]\nqueue = {}\n", at % 2);
        let args = "[[arg]]\ntype = 'int'\ndata = [0]\n".repeat(steps);
        format!("{start}{args}{}", String::from_iter((0..steps).map(step)))
    };
    for flags in [&["run"][..], &["diff", "--device", "cpu"]] {
        let [few, many] = [400, 4000].map(|steps| peak(flags, &sequence(steps)));
        assert!(many < few + 3600 * 8000, "from {few} bytes to {many}");
    }
}
