//! Planted miscompilations. The generator must find each, and the reducer must make it small.
//!
//! `REFKERN_PLANTED=all`, or a part of some names, runs those and not the usual sample. With
//! `--nocapture` it prints a row for each bug, and each case on standard error.

mod backend;
mod control;
mod memory;
mod values;

use refkern_case::Case;
use refkern_fuzz::{
    Features, generate,
    reduce::{ReduceOptions, Symptom, reduce_on},
};
use refkern_interpreter::Interpreter;
use refkern_oracle::diff::Judge;
use refkern_runtime::{Device, Kernel, LaunchOptions};

use self::backend::{Miscompiler, Rule};
use crate::{run, source};

/// A bug's name, and what it does to a program.
pub struct Plant(&'static str, Rule);

const SAMPLE: [&str; 4] = [
    "struct_copy_loses_last_member",
    "saturation_reads_unsigned_as_signed",
    "barrier_in_loop_dropped",
    "crash_on_atomic_in_loop",
];
const MOST_SEEDS: u64 = 20_000;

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

/// The search for one plant.
struct Hunt {
    name: &'static str,
    device: Device,
    /// The CPU time that the search would have taken alone.
    seconds: f64,
}

impl Hunt {
    fn is_found_by(&mut self, case: &Case, reference: &Kernel, judge: &Judge) -> bool {
        let started = cpu_time();
        let judgement = match case.build(reference.program(), &self.device) {
            Ok(kernel) => judge.kernels(case, reference, &kernel),
            Err(_) => judge.program(case, reference.program(), &self.device),
        };
        self.seconds += cpu_time() - started;
        Symptom::of(&judgement.unwrap()).is_some()
    }

    /// Prints the plant's row, and gives its lines after reduction.
    fn reduce(&self, case: &Case, kernels: u64, judge: &Judge) -> usize {
        let Hunt { name, device, seconds } = self;
        let devices = std::slice::from_ref(device);
        let reduced = reduce_on(case, judge, devices, &ReduceOptions::default()).unwrap();
        let (before, after, tests) = (source(case).lines().count(), reduced.lines, reduced.tests);
        println!("| `{name}` | {kernels} | {seconds:.1} | {before} | {after} | {tests} |");
        eprintln!("# {name}\n{}", reduced.case);

        let written = Case::parse("reduced.toml", &reduced.case.to_string()).unwrap();
        assert_eq!(run(&written).0.findings, []);
        assert_eq!(symptom(judge, &written, device), symptom(judge, case, device), "{name}");
        assert_eq!(symptom(judge, &written, &Device::new(Interpreter::new())), None, "{name}");
        after
    }
}

fn wanted_hunts() -> Vec<Hunt> {
    let wanted = std::env::var("REFKERN_PLANTED");
    let is_wanted = |plant: &&Plant| match &wanted {
        Ok(parts) => parts == "all" || parts.split(',').any(|part| plant.0.contains(part)),
        Err(_) => SAMPLE.contains(&plant.0),
    };
    let plants = [values::PLANTS, memory::PLANTS, control::PLANTS].into_iter().flatten();
    let hunts = plants.filter(is_wanted).map(|&Plant(name, rule)| Hunt {
        name,
        device: Device::new(Miscompiler(rule, Interpreter::new())),
        seconds: 0.0,
    });
    hunts.collect()
}

/// Each kernel is generated and compiled once for all the plants, and each is charged for that.
#[test]
fn planted_bugs_are_found_and_reduced() {
    let (judge, mut hunts, mut lines) = (Judge::with_defaults().unwrap(), wanted_hunts(), vec![]);
    let features = Features::for_device(judge.reference().info());
    for seed in 0..MOST_SEEDS {
        if hunts.is_empty() {
            break;
        }
        let started = cpu_time();
        let case = generate(seed, &features);
        let reference = case.build(&case.compile().unwrap(), judge.reference()).unwrap();
        case.load(&reference).unwrap().launch(&LaunchOptions::new()).unwrap();
        let shared = cpu_time() - started;
        hunts.retain_mut(|hunt| {
            hunt.seconds += shared;
            let is_found = hunt.is_found_by(&case, &reference, &judge);
            lines.extend(is_found.then(|| hunt.reduce(&case, seed + 1, &judge)));
            !is_found
        });
    }
    let missed = Vec::from_iter(hunts.iter().map(|hunt| hunt.name));
    assert!(missed.is_empty(), "{MOST_SEEDS} kernels do not find {missed:?}");
    lines.sort_unstable();
    let median = lines.get(lines.len() / 2).expect("REFKERN_PLANTED names no plant");
    println!("median of {} plants: {median} lines", lines.len());
    assert!(*median <= 15);
}
