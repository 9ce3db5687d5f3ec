//! The JIT's findings equal the interpreter's, on random kernels that synchronise.
//!
//! `REFKERN_CHECK_SEEDS=FROM..TO` tries other seeds, or more.

use std::ops::Range;

use fastrand::Rng;

use super::{
    Sample,
    patterns::{self, End, SCOPES, Style},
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

/// The same in sub-groups, with their scopes and barriers.
fn relay_in_sub_groups(rng: &mut Rng) -> Sample {
    let (data, flag, memory) = pick(rng, &[("%x", "%f", "global"), ("%y", "%l", "local")]);
    let (mut group, mut item) = ('A', rng.usize(..ACTORS));
    let mut steps = vec![format!("{group}{item}: store({data}, 1)")];
    for _ in 0..rng.u8(1..4) {
        let (next, leaves) = (rng.usize(..ACTORS), memory == "global" && rng.u8(..5) == 0);
        let is_near = !leaves && item / 2 == next / 2;
        let scope = match rng.u8(..8) {
            0 => pick(rng, &SCOPES),
            _ if leaves => pick(rng, &["device", "all_devices"]),
            _ if is_near => "sub_group",
            _ => "work_group",
        };
        let barrier = |item: usize, group| {
            format!("{group}s{}: sub_group_barrier.{scope}({memory})", item / 2)
        };
        let style = pick(rng, &[Style::Atomics, Style::Fences]);
        let [release, acquire] =
            ["release", "acquire"].map(|end| style.end(rng, end, scope, memory));
        // A barrier does as either fence, or orders a sub-group by itself.
        let fence = |rng: &mut Rng, end: &End, item, group| match rng.u8(..3) {
            0 => barrier(item, group),
            _ => format!("{group}{item}: {}", end.fence),
        };
        if is_near && rng.bool() {
            steps.push(barrier(item, group));
        } else {
            steps.push(fence(rng, &release, item, group));
            steps.push(format!("{group}{item}: atomic.add{}({flag}, 1)", release.options));
            steps.extend(sub_group_noise(rng, group));
            group = char::from(group as u8 + u8::from(leaves));
            steps.push(format!("{group}{next}: atomic_load{}({flag})", acquire.options));
            steps.push(fence(rng, &acquire, next, group));
        }
        item = next;
        steps.extend(sub_group_noise(rng, group));
    }
    steps.push(format!("{group}{item}: load({data})"));
    steps.retain(|step| !step.trim_end().ends_with(':'));
    script::sample(&steps)
}

fn sub_group_noise(rng: &mut Rng, group: char) -> Option<String> {
    let (item, word, scope) = (rng.usize(..ACTORS), pick(rng, &["%f", "%l"]), pick(rng, &SCOPES));
    let flags = pick(rng, &["local", "global", "local | global"]);
    Some(match rng.u8(..16) {
        0 | 1 => format!("{group}s{}: sub_group_barrier.{scope}({flags})", item / 2),
        2 => format!("{group}{item}: fence.acq_rel.{scope}({flags})"),
        3 => format!("{group}{item}: atomic.add.seq_cst.{scope}({word}, 1)"),
        4 => format!("{group}: {}.reduce.add(1u32)", pick(rng, &["work_group", "sub_group"])),
        5 => format!("{group}: barrier.{scope}({flags})"),
        _ => return noise(rng, group),
    })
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

fn compare(generate: fn(&mut Rng) -> Sample, has_hand_offs: bool) {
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
                "seed {seed}, {} in groups of {} and sub-groups of {}\n{}the interpreter found {wanted:?}\n{} found {got:?}\n",
                sample.items,
                sample.group_size,
                sample.sub_group_size,
                String::from_iter(lines),
                jit.name,
            ));
        }
    }
    let count = seeds(SEEDS).count();
    println!("of {count} kernels, {clean} were clean, {racy} raced and {handed_off} had hand-offs");
    expect_none(failures);
    if count >= SEEDS.count() {
        let rarest = clean.min(racy).min(if has_hand_offs { handed_off } else { count });
        assert!(rarest >= count / 10, "one outcome is rare");
    }
}

#[test]
fn the_engines_agree_on_relayed_messages() {
    compare(relay, true);
}

#[test]
fn the_engines_agree_on_locks_and_tickets() {
    compare(patterns::sample, true);
}

#[test]
fn the_engines_agree_on_messages_relayed_in_sub_groups() {
    compare(relay_in_sub_groups, false);
}

#[test]
fn the_engines_agree_on_patterns_in_sub_groups_and_non_uniform_groups() {
    compare(patterns::sample_with_sub_groups, false);
}
