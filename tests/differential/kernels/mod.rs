//! Random kernels: control flow, addressing, barriers and launch shapes.

mod generate;
mod grammar;

use std::{collections::BTreeMap, sync::Mutex};

use fastrand::Rng;
use refkern::{Arg, FindingKind, NdRange, opencl::EmitOptions};

use crate::{each, engines, launch::Launch, tries_everything};

/// The source of the kernel with this seed, and a launch of it.
fn case(seed: u64) -> (String, Launch) {
    let mut rng = Rng::with_seed(seed);
    let dims = rng.choice([1, 1, 1, 2, 2, 3]).unwrap();
    let rows: &[usize] =
        if dims == 1 { &[1, 3, 4, 8, 13, 16, 32, 33, 64] } else { &[1, 2, 3, 4, 8, 17, 32] };
    let local = [*rng.choice(rows).unwrap(), rng.usize(1..4), rng.usize(1..3)];
    let global =
        [local[0] * rng.usize(1..4), local[1] * rng.usize(1..3), local[2] * rng.usize(1..3)];
    let offsets = [0, 0, 0, 0, 0, 0, 0, 1, 5, (1 << 31) - 7, (1 << 32) - 3];
    let offset = [(); 3].map(|()| rng.choice(offsets).unwrap());
    let range = NdRange::new(&global[..dims]).local(&local[..dims]).offset(&offset[..dims]);
    let items: usize = global[..dims].iter().product();

    let bytes = |rng: &mut Rng, len: usize| {
        // Mostly small integers, which make good indices.
        let byte = |at: usize| {
            if rng.u8(..16) == 0 {
                rng.u8(..)
            } else if at.is_multiple_of(4) {
                rng.u8(..40)
            } else {
                0
            }
        };
        Vec::from_iter((0..len).map(byte))
    };
    let mut lens =
        [(); 4].map(|()| rng.choice([items * 4 + 3, items * 24, items * 200, 9000]).unwrap());
    lens[0] = lens[0].max(256);
    let lens = [items * 4, lens[0], 400, lens[1], lens[2], lens[3], 600];
    let launch = Launch {
        range,
        buffers: lens.map(|len| bytes(&mut rng, len)).into(),
        rest: vec![
            Arg::value(rng.i32(-2..7)),
            Arg::value(rng.choice([0, 3, 17, u32::MAX]).unwrap()),
            Arg::value(1i64 << 40),
            Arg::bytes(&bytes(&mut rng, 32)),
        ],
    };
    // Some `goto`s make a loop with two entries, which the front end refuses.
    let is_reducible = |source: &String| {
        let refusal = refkern::compile("random.cl", source, "").err();
        refusal.is_none_or(|error| !error.to_string().contains("irreducible"))
    };
    let draw = || generate::Generator::new(rng.fork()).kernel(local[..dims].iter().product());
    (std::iter::repeat_with(draw).find(is_reducible).unwrap(), launch)
}

/// Gives the kinds of the kernel's findings.
fn engines_agree(seed: usize, source: &str, launch: &Launch) -> Result<Vec<FindingKind>, String> {
    let program = refkern::compile("random.cl", source, "").map_err(|error| error.to_string())?;
    let (reference, jits) = (launch.on(engines::interpreter(), &program)?, &engines::own()[1..]);
    let share = if tries_everything() { jits.len() } else { 2 };
    for jit in jits.iter().cycle().skip(seed % jits.len()).take(share) {
        launch
            .on(jit, &program)?
            .expect_all_of(&reference)
            .map_err(|why| format!("{jit}: {why}"))?;
    }
    let emitted = refkern::opencl::emit(program.module(), &EmitOptions::default());
    let again = refkern::compile("emitted.cl", &emitted.map_err(|error| error.to_string())?, "");
    let outcome = launch.on(engines::interpreter(), &again.map_err(|error| error.to_string())?)?;
    let kinds = Vec::from_iter(reference.findings.iter().map(|finding| finding.0));
    // Emitted code may move a vector's components one by one, which shows where only some are in
    // bounds.
    if !kinds.contains(&FindingKind::OutOfBounds) {
        outcome.expect_results_of(&reference).map_err(|why| format!("once emitted: {why}"))?;
    }
    Ok(kinds)
}

#[test]
fn random_kernels_agree() {
    let verdicts = Mutex::new(BTreeMap::new());
    each(if tries_everything() { 4000 } else { 250 }, |seed| {
        let (source, launch) = case(seed as u64);
        let kinds = engines_agree(seed, &source, &launch).map_err(|why| {
            let path = format!("{}/random-{seed}.cl", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, &source).unwrap();
            format!("{path} on {:?}: {why}", launch.range)
        })?;
        *verdicts.lock().unwrap().entry(kinds.into_iter().max()).or_insert(0) += 1;
        Ok(())
    });
    let expected = [None, Some(FindingKind::OutOfBounds), Some(FindingKind::BarrierDivergence)];
    let verdicts = verdicts.into_inner().unwrap();
    println!("kernels by their gravest finding: {verdicts:?}");
    if verdicts.values().sum::<usize>() > 200 {
        assert!(verdicts.keys().eq(&expected), "the generator has lost its variety");
    }
}
