//! The reference run, and the holding of results against it.

use std::time::Duration;

use refkern_case::{Arg, Buffer, Case, Contents, Loaded};
use refkern_cpu_backend::{CpuBackend, CpuOptions};
use refkern_oracle::{BufferVerdict, JudgeOptions, Trial, TrialArg, TrialBuffer, Verdict};
use refkern_runtime::{Device, DeviceInfo, FindingKind, Grid, Kernel};

use crate::{DiffOptions, Error, Judgement, Outcome, Result, grouping};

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
    grid: Option<Grid>,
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
        let grid = kernel.grid(case.range())?;
        let launched = results.launch(&self.options.launch(true))?;
        let outcome = match &launched.report.findings[..] {
            [] => then(&ReferenceRun { case, kernel, results, time: launched.run_time, grid })?,
            [only] if only.kind == FindingKind::Timeout => Outcome::Unfinished(only.clone()),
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
    ) -> Result<Verdict> {
        let buffers: Vec<_> = own_buffers(run.case).collect();
        let expected = read_all(run.case, &run.results)?;
        let is_equal = actual
            .iter()
            .zip(&expected)
            .all(|(actual, expected)| actual.is_none_or(|a| *a == **expected));
        if is_equal && (!self.options.always || run.grid.is_none()) {
            let judged = buffers.iter().zip(actual).filter(|(_, actual)| actual.is_some());
            return Ok(all_exact(judged.map(|(&buffer, _)| buffer)));
        }

        let module = run.kernel.program().module();
        let (Some(grid), Some(kernel)) = (run.grid, module.kernel(run.kernel.name())) else {
            return Err(Error::unsuited(run.case, "it has no work-items, yet a buffer changed"));
        };
        let before = run.case.load(run.kernel)?;
        let initial = read_all(run.case, &before)?;
        let mut trial = Trial::new(module, kernel, grid);
        trial.args = trial_args(run.case);
        for (index, (_, buffer)) in buffers.iter().enumerate() {
            let initial = (buffer.contents != Contents::Unwritten).then(|| &initial[index][..]);
            trial.buffers.push(TrialBuffer::new(
                buffer.scalar,
                initial,
                &expected[index],
                actual[index],
            ));
        }

        let mut options = JudgeOptions::default();
        options.always = self.options.always;
        options.threads = self.options.threads;
        options.time_limit = self.options.time_limit;
        options.progress = self.options.progress.as_deref().map(|progress| progress as _);
        let latitude = self.options.latitude(device, &run.case.options)?;
        let mut verdict = refkern_oracle::judge(&trial, &latitude, &options)?;
        verdict.buffers.iter_mut().for_each(|judged| judged.buffer = buffers[judged.buffer].0);
        Ok(verdict)
    }
}

/// The buffers to judge, with their positions. An alias is judged as part of its target.
pub(crate) fn own_buffers(case: &Case) -> impl Iterator<Item = (usize, &Buffer)> {
    case.buffers().filter(|(_, buffer)| !buffer.is_alias())
}

/// The bytes of each of [`own_buffers`].
pub(crate) fn read_all(
    case: &Case,
    loaded: &Loaded<'_>,
) -> refkern_case::Result<Vec<refkern_runtime::ReadGuard<u8>>> {
    own_buffers(case).map(|(position, _)| loaded.read(position)).collect()
}

fn all_exact<'a>(buffers: impl Iterator<Item = (usize, &'a Buffer)>) -> Verdict {
    let mut verdict = Verdict::default();
    for (position, buffer) in buffers {
        let mut judged = BufferVerdict::default();
        (judged.buffer, judged.elements.exact) = (position, buffer.len);
        verdict.buffers.push(judged);
    }
    verdict
}

fn trial_args(case: &Case) -> Vec<TrialArg> {
    let pointer = |target: usize, offset: u64| TrialArg::Pointer {
        buffer: own_buffers(case).take_while(|&(position, _)| position < target).count(),
        offset: offset as usize,
    };
    let convert = |(position, arg): (usize, &Arg)| match arg {
        Arg::Buffer(Buffer { contents: Contents::Alias { target, offset }, scalar, .. }) => {
            pointer(*target, offset * u64::from(scalar.size()))
        }
        Arg::Buffer(_) => pointer(position, 0),
        Arg::Local(bytes) => TrialArg::Local(*bytes as usize),
        Arg::Value(scalar, elements) => {
            let image = |bits: &u64| bits.to_le_bytes().into_iter().take(scalar.size() as usize);
            TrialArg::Value(elements.iter().flat_map(image).collect())
        }
        _ => TrialArg::Null,
    };
    case.args.iter().enumerate().map(convert).collect()
}
