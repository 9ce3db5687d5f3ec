//! The JIT's findings equal the interpreter's, on random kernels that synchronise.
//!
//! `REFKERN_CHECK_SEEDS=FROM..TO` tries other seeds, or more.

use std::ops::Range;

use fastrand::Rng;

use super::{
    Sample,
    patterns::{self, Style},
    script::{self, ACTORS},
};
use crate::{
    engines::{INTERPRETER, JITS, Labels, labels},
    expect_none,
    random::{pick, seeds},
};

const SEEDS: Range<u64> = 0..100;

/// A message that is passed along a few work-items, among steps that may help it or hinder it.
fn relay(rng: &mut Rng) -> Sample {
    let style = pick(rng, &Style::ALL);
    let (data, memory) =
        pick(rng, &[("%x", "global"), ("%x", "global"), ("%x", "global"), ("%y", "local")]);
    let (mut group, mut item) = ('A', rng.usize(..ACTORS));
    let mut steps = vec![format!("{group}{item}: store({data}, 1)")];
    for _ in 0..rng.u8(1..4) {
        let leaves = memory == "global" && rng.u8(..3) != 0;
        if !leaves && rng.u8(..3) == 0 {
            steps.push(format!("{group}: barrier({memory})"));
            item = rng.usize(..ACTORS);
            continue;
        }
        let is_local = !leaves && (memory == "local") != (rng.u8(..5) == 0);
        let (flag, memory) =
            if is_local { ("%l", "local") } else { (pick(rng, &["%f", "%g"]), "global") };
        let [release, acquire] =
            ["release", "acquire"].map(|end| style.end(rng, end, "device", memory));
        let write = pick(rng, &["atomic_store", "atomic.add", "atomic.xchg"]);
        steps.push(format!("{group}{item}: {}", release.fence));
        steps.extend(noise(rng, group));
        steps.push(format!("{group}{item}: {write}{}({flag}, 1)", release.options));
        steps.extend(noise(rng, group));
        (group, item) = (char::from(group as u8 + u8::from(leaves)), rng.usize(..ACTORS));
        let (read, operands) =
            pick(rng, &[("atomic_load", ""), ("atomic.or", ", 0"), ("atomic.cmpxchg", ", 1, 2")]);
        steps.push(format!("{group}{item}: {read}{}({flag}{operands})", acquire.options));
        steps.extend(noise(rng, group));
        steps.push(format!("{group}{item}: {}", acquire.fence));
        if rng.u8(..4) == 0 {
            steps.push(format!("{group}{item}: load({data})"));
        }
    }
    steps.push(format!(
        "{group}{item}: {}",
        pick(rng, &[format!("load({data})"), format!("store({data}, 2)")])
    ));
    steps.retain(|step| !step.trim_end().ends_with(':'));
    script::sample(&steps)
}

/// Now and then, any step at all.
fn noise(rng: &mut Rng, group: char) -> Option<String> {
    let (item, word) = (rng.usize(..ACTORS), pick(rng, &["%f", "%f", "%g", "%l"]));
    let flags = pick(rng, &["local", "global", "local | global"]);
    let order = pick(rng, &["relaxed", "acquire", "release", "acq_rel", "seq_cst"]);
    let scope = pick(rng, &["device", "device", "device", "work_group"]);
    Some(match rng.u8(..32) {
        0 | 1 => format!("{group}: barrier{}({flags})", pick(rng, &["", ".device"])),
        2 => format!("{group}{item}: fence.{order}.{scope}({flags})"),
        3 => format!("{group}{item}: fence.loads.stores({flags})"),
        4 => format!("{group}{item}: atomic.add.{order}.{scope}({word}, 1)"),
        5 => format!("{group}{item}: atomic.cmpxchg.{order}.{scope}({word}, 1, 3)"),
        6 => format!("{group}{item}: atomic_store({word}, 1)"),
        7 => format!("{group}{item}: load.volatile({word})"),
        8 => format!("{group}{item}: store({word}, 1)"),
        _ => return None,
    })
}

fn compare(generate: fn(&mut Rng) -> Sample) {
    let (mut failures, mut clean, mut racy, mut handed_off) = (Vec::new(), 0, 0, 0);
    for seed in seeds(SEEDS) {
        let sample = generate(&mut Rng::with_seed(seed));
        let (program, jit) = (sample.compile(), &JITS[seed as usize % JITS.len()]);
        let [wanted, got]: [Labels; 2] = [&*INTERPRETER, jit].map(|engine| {
            let found = sample.launch(&program, &engine.device);
            labels(
                &found
                    .unwrap_or_else(|error| panic!("{}: {error:#}\n{}", engine.name, sample.text)),
            )
        });
        clean += usize::from(wanted.is_empty());
        racy += usize::from(wanted.iter().any(|&(_, _, hand_off)| !hand_off));
        handed_off += usize::from(wanted.iter().any(|&(_, _, hand_off)| hand_off));
        if wanted != got {
            let lines = (1..).zip(sample.text.lines()).map(|(n, line)| format!("{n:3} {line}\n"));
            failures.push(format!(
                "seed {seed}, {} groups of {}\n{}the interpreter found {wanted:?}\n{} found {got:?}\n",
                sample.groups,
                sample.group_size,
                String::from_iter(lines),
                jit.name,
            ));
        }
    }
    let count = seeds(SEEDS).count();
    println!("of {count} kernels, {clean} were clean, {racy} raced and {handed_off} had hand-offs");
    expect_none(failures);
    if count >= SEEDS.count() {
        assert!(clean.min(racy).min(handed_off) >= count / 10, "one outcome is rare");
    }
}

#[test]
fn the_engines_agree_on_relayed_messages() {
    compare(relay);
}

#[test]
fn the_engines_agree_on_locks_and_tickets() {
    compare(patterns::sample);
}
