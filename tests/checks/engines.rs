//! The engines under test, and what they are held to.

use std::{collections::BTreeSet, sync::LazyLock, time::Duration};

use refkern::{
    Device, Finding, FindingKind, LaunchOptions,
    cpu::{CpuBackend, CpuOptions},
    interpreter::Interpreter,
};

pub struct Engine {
    pub name: String,
    pub device: Device,
}

pub static INTERPRETER: LazyLock<Engine> = LazyLock::new(|| Engine {
    name: "the interpreter".into(),
    device: Device::new(Interpreter::new()),
});

/// The first two differ only in their thread counts.
pub static JITS: LazyLock<[Engine; 5]> = LazyLock::new(|| {
    [(None, 1), (None, 3), (Some(4), 2), (Some(16), 1), (Some(32), 5)].map(|(width, threads)| {
        let mut options = CpuOptions::default();
        (options.gang_width, options.threads) = (width, Some(threads));
        let name = format!("the JIT (gang width {width:?}, {threads} threads)");
        Engine { name, device: Device::new(CpuBackend::new(options).unwrap()) }
    })
});

pub fn all() -> impl Iterator<Item = &'static Engine> {
    [&*INTERPRETER].into_iter().chain(&*JITS)
}

pub fn checked() -> LaunchOptions {
    LaunchOptions::new().checked(true).time_limit(Duration::from_secs(120))
}

/// The kind and the lines of each finding.
pub type Sites = BTreeSet<(FindingKind, Vec<u32>)>;

pub fn sites(findings: &[Finding]) -> Sites {
    findings.iter().map(|finding| (finding.kind, finding.lines())).collect()
}

/// Each finding's kind and lines, and whether it is a hand-off.
pub type Labels = BTreeSet<(FindingKind, Vec<u32>, bool)>;

pub fn labels(findings: &[Finding]) -> Labels {
    findings.iter().map(|finding| (finding.kind, finding.lines(), finding.hand_off)).collect()
}

/// As [`judge`], where the schedule may decide which work-items a finding tells of.
pub fn judge_labels(
    name: &str,
    launch: impl Fn(&Device) -> anyhow::Result<Vec<Finding>>,
    wanted: &Labels,
) -> Vec<String> {
    let failure = |engine: &Engine| match launch(&engine.device).map(|found| labels(&found)) {
        Ok(found) if found == *wanted => None,
        Ok(found) => Some(format!("{name}: {} found {found:?}, not {wanted:?}", engine.name)),
        Err(error) => Some(format!("{name}: {}: {error:#}", engine.name)),
    };
    all().filter_map(failure).collect()
}

/// What is wrong with the findings that `launch` gives on each engine: all that `is_right` turns
/// down, and any difference that the thread count makes.
pub fn judge(
    name: &str,
    launch: impl Fn(&Device) -> anyhow::Result<Vec<Finding>>,
    is_right: impl Fn(&[Finding]) -> bool,
) -> Vec<String> {
    let (mut failures, mut results) = (Vec::new(), Vec::new());
    for engine in all() {
        let found = match launch(&engine.device) {
            Ok(found) => found,
            Err(error) => return vec![format!("{name}: {}: {error:#}", engine.name)],
        };
        if !is_right(&found) {
            let brief = |f: &Finding| (f.kind.name(), f.lines(), f.hand_off.then_some("hand-off"));
            let found: Vec<_> = found.iter().map(brief).collect();
            failures.push(format!("{name}: {} found {found:?}", engine.name));
        }
        results.push(found);
    }
    if let [_, one, three, ..] = &results[..]
        && one != three
    {
        failures.push(format!("{name}: one thread found {one:?}, and three {three:?}"));
    }
    failures
}
