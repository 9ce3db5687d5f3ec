//! The JIT's findings equal the interpreter's, on random kernels with and without planted faults.
//!
//! `REFKERN_CHECK_SEEDS=FROM..TO` tries other seeds, or more.

mod patterns;
mod plants;

use std::{collections::BTreeMap, env, ops::Range};

use anyhow::Result;
use refkern::{FindingKind, MemoryKind, NdRange, Program, args};

pub use self::patterns::pick;
use self::patterns::{SLOT_BYTES, Sample};
use crate::{
    engines::{Engine, INTERPRETER, JITS, Sites, checked, sites},
    expect_none,
};

const SEEDS: Range<u64> = 0..300;
/// The kinds that take a host's mistake or a time limit.
const NOT_PLANTED: [FindingKind; 2] = [FindingKind::HostMisuse, FindingKind::Timeout];

pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = env::var("REFKERN_CHECK_SEEDS") else { return usual };
    let (from, to) = text.split_once("..").expect("REFKERN_CHECK_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

fn launch(engine: &Engine, sample: &Sample, program: &Program) -> Result<Sites> {
    let (device, items) = (&engine.device, sample.global.iter().product::<usize>());
    let zeros = || device.alloc_from(MemoryKind::Shared, &vec![0u8; items * SLOT_BYTES]);
    // It starts with four zeros.
    let noise: Vec<u8> = (0..items * SLOT_BYTES).map(|at| (at * at / 11) as u8).collect();
    let noise = device.alloc_from(MemoryKind::Shared, &noise)?.read_only();
    let fresh = device.alloc::<u32>(MemoryKind::Shared, items)?;
    let args = args![&zeros()?, &zeros()?, &zeros()?, &noise, &fresh];
    let range = NdRange::new(&sample.global).local(&sample.local).offset(&sample.offset);
    let event =
        device.queue().launch_with(&device.kernel(program, "k")?, range, args, &checked())?;
    Ok(sites(&event.wait()?.findings))
}

/// What the interpreter finds, and what the JIT does.
fn findings(jit: &Engine, sample: &Sample) -> [Sites; 2] {
    let source = sample.source();
    let program = refkern::compile("random.cl", &source, "").unwrap_or_else(|e| panic!("{e}"));
    [&*INTERPRETER, jit].map(|engine| {
        let found = launch(engine, sample, &program);
        found.unwrap_or_else(|error| panic!("{}: {error:#}\n{source}", engine.name))
    })
}

/// Tells of a disagreement, with every step left out that it does not need.
fn describe(seed: u64, jit: &Engine, mut sample: Sample) -> String {
    for at in (0..sample.steps.len()).rev() {
        let step = sample.steps.remove(at);
        let [wanted, got] = findings(jit, &sample);
        if wanted == got {
            sample.steps.insert(at, step);
        }
    }
    let [wanted, got] = findings(jit, &sample);
    let source = sample.source();
    let lines: Vec<_> =
        (1..).zip(source.lines()).map(|(n, line)| format!("{n:3} {line}")).collect();
    let Sample { global, local, offset, .. } = &sample;
    format!(
        "seed {seed}, global {global:?}, local {local:?}, offset {offset:?}\n{}\n\
         the interpreter found {wanted:?}\n{} found {got:?}\n",
        lines.join("\n"),
        jit.name
    )
}

#[test]
fn the_jit_finds_what_the_interpreter_does() {
    let (mut failures, mut clean, mut kinds) = (Vec::new(), 0, BTreeMap::new());
    for seed in seeds(SEEDS) {
        let (sample, jit) = (Sample::new(seed), &JITS[seed as usize % JITS.len()]);
        let [wanted, got] = findings(jit, &sample);
        assert!(sample.is_planted || wanted.is_empty(), "{wanted:?} in\n{}", sample.source());
        clean += usize::from(wanted.is_empty());
        wanted.iter().for_each(|(kind, _)| *kinds.entry(*kind).or_insert(0) += 1);
        if wanted != got {
            let is_told = failures.len() < 8;
            failures.push(if is_told {
                describe(seed, jit, sample)
            } else {
                format!("seed {seed}")
            });
        }
    }
    let count = seeds(SEEDS).count();
    println!("{clean} of {count} kernels were clean; the rest gave {kinds:?}");
    expect_none(failures);
    if count >= SEEDS.count() {
        assert!((count / 4..=count * 3 / 4).contains(&clean), "one outcome is rare");
        for kind in FindingKind::ALL.iter().filter(|kind| !NOT_PLANTED.contains(kind)) {
            assert!(kinds.contains_key(kind), "no kernel gave a {kind}");
        }
    }
}
