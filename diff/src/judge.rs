//! The reference run, and the holding of results against it.

use std::time::Duration;

use refkern_case::{Case, Loaded};
use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_ir::{Builder, Module};
use refkern_oracle::{BufferVerdict, JudgeOptions, Trial, Verdict, compare};
use refkern_runtime::{Device, DeviceInfo, Finding, FindingKind, Grid, Kernel};

use crate::{
    DiffOptions, Judgement, Outcome, Result, grouping,
    trial::{self, Images, own_buffers, read_all},
};

/// Judges cases. It keeps nothing between them, and any thread may use it.
#[derive(Clone)]
pub struct Judge {
    pub(crate) reference: Device,
    pub(crate) options: DiffOptions,
}

/// A checked run that had no finding.
pub(crate) struct ReferenceRun<'a> {
    pub case: &'a Case,
    pub kernel: &'a Kernel,
    pub results: Loaded<'a>,
    pub time: Duration,
    /// The work-items, where the case is one launch of some.
    pub grid: Option<Grid>,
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
    pub(crate) fn after_reference(
        &self,
        case: &Case,
        kernel: &Kernel,
        then: impl FnOnce(&ReferenceRun<'_>) -> Result<Outcome>,
    ) -> Result<Judgement> {
        let results = case.load(kernel)?;
        let grid = kernel.grid(case.range())?.filter(|_| case.steps.is_empty());
        let launched = results.launch(&self.options.launch(true))?;
        let outcome = match &launched.report.findings[..] {
            [] => then(&ReferenceRun { case, kernel, results, time: launched.run_time, grid })?,
            all @ [first, ..] if all.iter().all(is_timeout) => Outcome::Unfinished(first.clone()),
            _ => Outcome::Undefined(launched.report.findings),
        };
        let is_local_shared = case.local.is_some() || grouping::is_required(kernel);
        Ok(Judgement { outcome, grid, is_local_shared })
    }

    /// Judges `actual`, which has an entry for each of [`own_buffers`].
    pub(crate) fn hold(
        &self,
        run: &ReferenceRun<'_>,
        actual: &[Option<&[u8]>],
        device: Option<&DeviceInfo>,
        always: bool,
    ) -> Result<Verdict> {
        let (case, expected) = (run.case, read_all(run.case, &run.results)?);
        let mut pairs = actual.iter().zip(&expected);
        let is_equal =
            pairs.all(|(actual, expected)| actual.is_none_or(|bytes| *bytes == **expected));
        if is_equal && !(always && run.grid.is_some()) {
            return compare_only(case, &expected, actual);
        }
        if let Some(grid) = run.grid {
            let initial = read_all(case, &case.load(run.kernel)?)?;
            let mut trial = trial::launch(case, run.kernel, grid, 0..case.args.len());
            trial.buffers = trial::buffers(case, [&initial, &expected], actual);
            return self.consult(case, &trial, device, always);
        }
        if !self.has_one_result(run, device)? {
            return compare_only(case, &expected, actual);
        }
        // The one result is what a kernel that does nothing would leave, if it started from there.
        let mut module = Module::default();
        let idle = Builder::kernel(&mut module, "idle").finish();
        let module = module.verify().expect("an empty kernel is valid");
        let grid = Grid { dims: 1, global: [1; 3], local: [1; 3], offset: [0; 3] };
        let mut trial = Trial::new(&module, idle, grid);
        trial.buffers = trial::buffers(case, [&expected, &expected], actual);
        self.consult(case, &trial, device, false)
    }

    pub(crate) fn consult(
        &self,
        case: &Case,
        trial: &Trial<'_>,
        device: Option<&DeviceInfo>,
        always: bool,
    ) -> Result<Verdict> {
        let mut options = JudgeOptions::default();
        options.always = always;
        options.threads = self.options.threads;
        options.time_limit = self.options.time_limit;
        options.progress = self.options.progress.as_deref().map(|progress| progress as _);
        let latitude = self.options.latitude(device, &case.options)?;
        let mut verdict = refkern_oracle::judge(trial, &latitude, &options)?;
        let positions: Vec<usize> = own_buffers(case).map(|(position, _)| position).collect();
        verdict.buffers.iter_mut().for_each(|judged| judged.buffer = positions[judged.buffer]);
        Ok(verdict)
    }
}

pub(crate) fn is_timeout(finding: &Finding) -> bool {
    finding.kind == FindingKind::Timeout
}

/// The verdict with no sets, in which other bits than the reference's are undecided.
fn compare_only(case: &Case, expected: &Images, actual: &[Option<&[u8]>]) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for (((position, buffer), expected), actual) in own_buffers(case).zip(expected).zip(actual) {
        let Some(actual) = *actual else { continue };
        let mut judged = BufferVerdict::default();
        judged.buffer = position;
        if *actual != **expected {
            judged.elements.undecided = compare(buffer.scalar, expected, actual)?.differing as u64;
        }
        judged.elements.exact = buffer.len - judged.elements.undecided;
        verdict.buffers.push(judged);
    }
    Ok(verdict)
}
