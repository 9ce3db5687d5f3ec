//! The reference run, and the holding of results against it.

use std::time::Duration;

use crate::{
    BufferVerdict, Doubt, JudgeOptions, JudgedLaunch, Verdict, compare, sets::Dealing,
    verdict::judge_commands,
};
use refkern_case::{Case, Loaded};
use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_ir::{Expr, Scalar, StmtKind};
use refkern_runtime::{Device, DeviceInfo, Finding, FindingKind, Grid, Kernel, LaunchOptions};

use crate::diff::{
    DiffOptions, Judgement, Outcome, Result,
    dealing::Maker,
    excuse::withdraw_all,
    grouping,
    inputs::{self, own_buffers, read_all},
    sequence,
};

/// For a launch that only names the kernel and the buffers. Each command has its own grid.
const NO_GRID: Grid =
    Grid { dims: 1, global: [1; 3], local: [1; 3], offset: [0; 3], sub_group_size: 1 };

/// Judges cases. It keeps nothing between them, and any thread may use it.
#[derive(Clone)]
pub struct Judge {
    pub(super) reference: Device,
    pub(super) options: DiffOptions,
}

/// A checked run that had no finding.
pub(super) struct ReferenceRun<'a> {
    pub case: &'a Case,
    pub kernel: &'a Kernel,
    pub results: Loaded<'a>,
    pub time: Duration,
}

impl Judge {
    /// A judge whose reference is this device, which must be one of refkern's own engines.
    pub fn new(reference: Device, options: DiffOptions) -> Judge {
        Judge { reference, options }
    }

    /// A judge with the JIT as its reference, and the default options.
    pub fn with_defaults() -> Result<Judge> {
        let jit = Device::new(CpuBackend::new(CpuOptions::default())?);
        Ok(Judge::new(jit, DiffOptions::default()))
    }

    /// The device that gives the reference's results.
    pub fn reference(&self) -> &Device {
        &self.reference
    }

    /// The options that it was made with.
    pub fn options(&self) -> &DiffOptions {
        &self.options
    }

    /// Runs the reference, and if it has no finding, lets `then` say what the outcome is.
    pub(super) fn after_reference(
        &self,
        case: &Case,
        kernel: &Kernel,
        then: impl FnOnce(&ReferenceRun<'_>) -> Result<Outcome>,
    ) -> Result<Judgement> {
        let outcome = match self.run_reference(case, kernel)? {
            Ok(run) => then(&run)?,
            Err(findings) if findings.iter().all(is_timeout) => {
                Outcome::Unfinished(findings[0].clone())
            }
            Err(findings) => Outcome::Undefined(findings),
        };
        let is_local_shared = case.local.is_some() || grouping::is_required(kernel);
        Ok(Judgement { outcome, grid: grid_of(case, kernel)?, is_local_shared })
    }

    /// The reference's run, or its findings if it has any.
    pub(super) fn run_reference<'a>(
        &self,
        case: &'a Case,
        kernel: &'a Kernel,
    ) -> Result<Result<ReferenceRun<'a>, Vec<Finding>>> {
        let results = case.load(kernel)?;
        // A cast to the wrong space is the one invalid conversion that spoils more than a value.
        let casts = grouping::places(kernel, |kind| {
            matches!(kind, StmtKind::Let(_, Expr::CastSpace { or_null: false, .. }))
        });
        let options =
            if casts.is_empty() { self.options.launch(true) } else { self.options.strict_launch() };
        let launched = results.launch(&options)?;
        let mut findings = launched.report.findings;
        findings.retain(|one| {
            one.kind != FindingKind::InvalidConversion
                || casts.contains(&one.locations.first().cloned())
        });
        if !findings.is_empty() {
            return Ok(Err(findings));
        }
        Ok(Ok(ReferenceRun { case, kernel, results, time: launched.run_time }))
    }

    /// The device whose rules hold for results, if one is known.
    pub(super) fn profile_of<'a>(&'a self, maker: Maker<'a>) -> Option<&'a DeviceInfo> {
        maker.device().map(Device::info).or(self.options.like.as_ref())
    }

    /// Judges `actual`, which has an entry for each of [`own_buffers`]. With `always`, even equal
    /// bits get their sets.
    pub(super) fn hold(
        &self,
        run: &ReferenceRun<'_>,
        actual: &[Option<&[u8]>],
        device: Option<&DeviceInfo>,
        (always, dealing): (bool, Dealing),
    ) -> Result<Verdict> {
        let (case, expected) = (run.case, read_all(run.case, &run.results)?);
        let is_equal = || {
            let mut pairs = actual.iter().zip(&expected);
            pairs.all(|(actual, expected)| actual.is_none_or(|bytes| *bytes == **expected))
        };
        if !always && is_equal() {
            return without_sets(case, actual, |_, _, _| Ok(0));
        }
        let owners: Vec<_> = own_buffers(case).collect();
        let commands = match sequence::commands(case, run.kernel, &owners)? {
            Ok(commands) => commands,
            Err(doubt) => {
                let mut verdict = without_sets(case, actual, |index, scalar, actual| {
                    Ok(compare(scalar, &expected[index], actual)?.differing as u64)
                })?;
                verdict.doubts.push(doubt);
                return Ok(verdict);
            }
        };
        let module = run.kernel.program().module();
        let kernel = module.kernel(run.kernel.name()).expect("a kernel is in its own program");
        let initial = read_all(case, &case.load(run.kernel)?)?;
        let mut whole = JudgedLaunch::new(module, kernel, NO_GRID);
        whole.buffers = inputs::buffers(&owners, &initial, &expected, actual);
        whole.dealing = dealing;
        let options = JudgeOptions {
            always: true,
            threads: self.options.threads,
            time_limit: self.options.time_limit,
            progress: self.options.progress.as_deref().map(|progress| progress as _),
        };
        let rules = self.options.float_rules(device, case)?;
        let mut verdict = judge_commands(&whole, &commands, &rules, &options)?;
        verdict.buffers.iter_mut().for_each(|judged| judged.buffer = owners[judged.buffer].0);
        if verdict.is_partial && verdict.elements().violating > 0 {
            let mut launches = commands.iter().filter_map(|command| command.launch(&whole));
            // What an earlier launch leaves open may steer a later one.
            let is_fixed = launches.next().is_some_and(|first| first.has_fixed_accesses())
                && launches.next().is_none();
            if !(is_fixed && self.has_no_allowed_fault(run)?) {
                let why =
                    "the work-groups that the time limit left out may have a fault on the device";
                withdraw_all(&mut verdict, vec![Doubt::new(why, None)]);
            }
        }
        Ok(verdict)
    }

    /// Whether the reference's run has none of the findings that a judge lets pass.
    fn has_no_allowed_fault(&self, run: &ReferenceRun<'_>) -> Result<bool> {
        let options = LaunchOptions::new().time_limit(self.options.time_limit).checked(true);
        Ok(run.case.load(run.kernel)?.launch(&options)?.report.findings.is_empty())
    }
}

fn grid_of(case: &Case, kernel: &Kernel) -> Result<Option<Grid>> {
    Ok(kernel.grid(case.range())?.filter(|_| case.steps.is_empty()))
}

pub(super) fn is_timeout(finding: &Finding) -> bool {
    finding.kind == FindingKind::Timeout
}

/// The verdict in which each buffer's `differing` elements are undecided, and the rest exact.
pub(super) fn without_sets(
    case: &Case,
    actual: &[Option<&[u8]>],
    differing: impl Fn(usize, Scalar, &[u8]) -> Result<u64>,
) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for (index, ((position, buffer), actual)) in own_buffers(case).zip(actual).enumerate() {
        let Some(actual) = *actual else { continue };
        let mut judged = BufferVerdict { buffer: position, ..BufferVerdict::default() };
        judged.elements.undecided = differing(index, buffer.scalar, actual)?;
        judged.elements.exact = buffer.len - judged.elements.undecided;
        verdict.buffers.push(judged);
    }
    Ok(verdict)
}
