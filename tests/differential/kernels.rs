//! Generated kernels, faulty ones too: every JIT must give the interpreter's results, findings and
//! output, and emitted code must give its results.

use std::{collections::BTreeSet, sync::Mutex, time::Duration};

use refkern::{
    FindingKind, LaunchOptions, Program,
    case::Case,
    fuzz::{Features, generate},
    opencl::{EmitOptions, emit},
};
use refkern_oracle::compare;

use crate::{
    each,
    engines::{self, Engine},
    tries_everything,
};

struct Outcome {
    buffers: Vec<Vec<u8>>,
    /// Each finding's kind, lines and count.
    findings: Vec<(FindingKind, Vec<u32>, u64)>,
    output: Vec<u8>,
}

type Failure = Box<dyn std::error::Error>;

/// Runs with only the checks that every engine makes.
fn run(case: &Case, program: &Program, engine: &Engine) -> Result<Outcome, Failure> {
    let loaded = case.load(&case.build(program, &engine.device)?)?;
    let options = LaunchOptions::new().checked(false).time_limit(Duration::from_secs(120));
    let report = loaded.launch(&options)?.report;
    let mut buffers = Vec::new();
    for (position, _) in case.buffers() {
        buffers.push(loaded.read(position)?.to_vec());
    }
    let findings = report.findings.iter().map(|f| (f.kind, f.lines(), f.count)).collect();
    Ok(Outcome { buffers, findings, output: report.output })
}

fn same_results(case: &Case, got: &Outcome, wanted: &Outcome) -> Result<(), Failure> {
    for (at, (position, buffer)) in case.buffers().enumerate() {
        let (wanted, got) = (&wanted.buffers[at], &got.buffers[at]);
        if wanted != got
            && let Some(worst) = compare(buffer.scalar, wanted, got)?.worst
        {
            return Err(format!("argument {position} differs: {worst:x?}").into());
        }
    }
    if got.output != wanted.output {
        return Err("the output differs".into());
    }
    Ok(())
}

/// Gives the kinds of the kernel's findings.
fn engines_agree(seed: usize, case: &Case) -> Result<Vec<FindingKind>, Failure> {
    let program = case.compile()?;
    let (wanted, jits) = (run(case, &program, engines::interpreter())?, &engines::own()[1..]);
    let share = if tries_everything() { jits.len() } else { 2 };
    for jit in jits.iter().cycle().skip(seed % jits.len()).take(share) {
        let got = run(case, &program, jit)?;
        if got.findings != wanted.findings {
            return Err(format!("{jit} found {:?}, not {:?}", got.findings, wanted.findings).into());
        }
        same_results(case, &got, &wanted).map_err(|why| format!("{jit}: {why}"))?;
    }
    // In OpenCL C 1.2, what lies beyond it needs more parameters and more launches.
    let form =
        if case.options.is_empty() { EmitOptions::default() } else { EmitOptions::for_refkern() };
    let emitted = refkern::compile("emitted.cl", &emit(program.module(), &form)?, &case.options)?;
    let got = run(case, &emitted, engines::interpreter())?;
    let kinds = Vec::from_iter(wanted.findings.iter().map(|finding| finding.0));
    // Emitted code may move a vector's components one by one, which shows where only some are in
    // bounds.
    if !kinds.contains(&FindingKind::OutOfBounds) {
        same_results(case, &got, &wanted).map_err(|why| format!("once emitted: {why}"))?;
    }
    Ok(kinds)
}

/// Tries `count` kernels, each with the extra groups that `extras` gives for its seed. Their
/// gravest findings must be `expected`.
fn agree(
    count: usize,
    extras: impl Fn(usize) -> Vec<&'static str> + Sync,
    expected: &[Option<FindingKind>],
) {
    let gravest = Mutex::new(Vec::new());
    each(if tries_everything() { 16 * count } else { count }, |seed| {
        let features = extras(seed).into_iter().try_fold(Features::default(), Features::with);
        let case = generate(seed as u64, &features.unwrap());
        let kinds = engines_agree(seed, &case).map_err(|why| {
            let path = format!("{}/kernel-{count}-{seed}.toml", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, case.to_string()).unwrap();
            format!("{path}: {why}")
        })?;
        gravest.lock().unwrap().push(kinds.into_iter().max());
        Ok(())
    });
    let gravest = gravest.into_inner().unwrap();
    if gravest.len() >= count {
        assert_eq!(BTreeSet::from_iter(&gravest), BTreeSet::from_iter(expected));
    }
}

#[test]
fn random_kernels_agree() {
    const PERCENTS: [(&str, u8); 8] = [
        ("wide-launches", 70),
        ("overflows", 70),
        ("out-of-bounds", 60),
        ("side-effects", 30),
        ("large-structs", 25),
        ("tangles", 25),
        ("printf", 20),
        ("divergent-barriers", 15),
    ];
    let extras = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed as u64);
        PERCENTS.iter().filter(|row| rng.u8(..100) < row.1).map(|row| row.0).collect()
    };
    agree(
        250,
        extras,
        &[None, Some(FindingKind::OutOfBounds), Some(FindingKind::BarrierDivergence)],
    );
}

#[test]
fn shortcuts_agree() {
    agree(150, |_| vec!["shortcuts", "wide-launches"], &[None, Some(FindingKind::OutOfBounds)]);
}
