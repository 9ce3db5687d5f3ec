//! Planted miscompilations. The generator must find each, and the reducer must make it small.
//!
//! `REFKERN_PLANTED=all`, or a part of some names, runs those and not the usual sample. With
//! `--nocapture` it prints the table of `docs/reducing.md`, and each case on standard error.

mod backend;
mod control;
mod memory;
mod values;

use refkern_case::Case;
use refkern_diff::Judge;
use refkern_fuzz::{
    Features, generate,
    reduce::{ReduceOptions, Symptom, reduce_on},
};
use refkern_oracle::Interpreter;
use refkern_runtime::Device;

use self::backend::{Miscompiler, Rule};
use crate::{run, source};

/// A bug's name, and what it does to a program.
pub struct Plant(&'static str, Rule);

const SAMPLE: [&str; 4] = [
    "swizzled_store_in_lane_order",
    "continue_as_break",
    "barrier_in_loop_dropped",
    "crash_on_atomic_in_loop",
];
const MOST_SEEDS: u64 = 3000;

/// The process's user and system time in seconds, where Linux tells it.
fn cpu_time() -> f64 {
    let status = std::fs::read_to_string("/proc/self/stat").unwrap_or_default();
    let ticks = status.rsplit(')').next().unwrap_or("").split_whitespace().skip(11).take(2);
    ticks
        .map(|field| field.parse::<f64>().unwrap() / 100.0)
        .reduce(|a, b| a + b)
        .unwrap_or(f64::NAN)
}

fn symptom(judge: &Judge, case: &Case, device: &Device) -> Option<Symptom> {
    Symptom::of(&judge.device(case, device).unwrap())
}

/// Prints the plant's row, and gives its lines after reduction.
fn find_and_reduce(Plant(name, rule): &Plant, judge: &Judge) -> Option<usize> {
    let device = Device::new(Miscompiler(*rule, Interpreter::new()));
    let (features, started) = (Features::for_device(device.info()), cpu_time());
    let mut cases = (0..MOST_SEEDS).map(|seed| (seed, generate(seed, &features)));
    let (seed, case) = cases.find(|(_, case)| symptom(judge, case, &device).is_some())?;
    let found = cpu_time();

    let reduced =
        reduce_on(&case, judge, std::slice::from_ref(&device), &ReduceOptions::default()).unwrap();
    let (before, after, tests) = (source(&case).lines().count(), reduced.lines, reduced.tests);
    let (finding, reducing) = (found - started, cpu_time() - found);
    println!(
        "| `{name}` | {} | {finding:.1} | {before} | {after} | {tests} | {reducing:.1} |",
        seed + 1
    );
    eprintln!("# {name}\n{}", reduced.case);

    let written = Case::parse("reduced.toml", &reduced.case.to_string()).unwrap();
    assert_eq!(run(&written).0.findings, []);
    assert_eq!(symptom(judge, &written, &device), symptom(judge, &case, &device), "{name}");
    assert_eq!(symptom(judge, &written, &Device::new(Interpreter::new())), None, "{name}");
    Some(after)
}

#[test]
fn planted_bugs_are_found_and_reduced() {
    let wanted = std::env::var("REFKERN_PLANTED");
    let is_wanted = |plant: &&Plant| match &wanted {
        Ok(parts) => parts == "all" || parts.split(',').any(|part| plant.0.contains(part)),
        Err(_) => SAMPLE.contains(&plant.0),
    };
    let plants = [values::PLANTS, memory::PLANTS, control::PLANTS].into_iter().flatten();
    let (judge, mut lines, mut missed) = (Judge::with_defaults().unwrap(), Vec::new(), Vec::new());
    for plant in plants.filter(is_wanted) {
        match find_and_reduce(plant, &judge) {
            Some(after) => lines.push(after),
            None => missed.push(plant.0),
        }
    }
    assert!(missed.is_empty(), "{MOST_SEEDS} kernels do not find {missed:?}");
    lines.sort_unstable();
    let median = lines.get(lines.len() / 2).expect("REFKERN_PLANTED names no plant");
    println!("median of {} plants: {median} lines", lines.len());
    assert!(*median <= 15);
}
