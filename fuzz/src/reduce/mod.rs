//! Shrinks a failing case to a few lines of OpenCL C. `docs/reducing.md` is the guide.
//!
//! [`reduce_on`] keeps a device's failure, and [`reduce`] whatever a function looks for. Either is
//! asked only about candidates that compile and run free of findings on the reference.

mod draft;
mod expect;
mod gate;
mod names;
mod passes;
mod prepare;
pub(crate) mod ragged;
mod schedule;
mod search;
mod sweep;
mod symptom;
mod syntax;

use std::{
    num::NonZero,
    sync::atomic::{AtomicBool, Ordering},
    time::{Duration, Instant},
};

use refkern_case::{Case, Source};
use refkern_gpu_backend::KernelCode;
use refkern_oracle::diff::{Conclusion, Judge, Judgement};
use refkern_runtime::{Device, DeviceInfo, DeviceKind, Finding, Kernel};
pub use symptom::Symptom;

use self::{
    gate::Gate,
    search::{Examiner, Search, Test},
};

type Result<T> = std::result::Result<T, ReduceError>;

const LEAST_PATIENCE: Duration = Duration::from_secs(10);

/// How a reduction goes about its work.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ReduceOptions<'a> {
    /// When to stop with the best case so far; by default, only when no edit is left.
    pub time_budget: Option<Duration>,
    /// Once this is set, the reduction stops with the best case so far.
    pub stop: Option<&'a AtomicBool>,
    /// Sets [`stop`](Self::stop) as soon as the device hangs, in [`reduce_on`].
    pub stop_at_hang: bool,
    /// How many candidates [`reduce`] tries at once; by default, one for each core.
    pub threads: Option<NonZero<usize>>,
    /// The device that [`reduce`]'s function runs candidates on. They see its extensions, and if
    /// it is a GPU, they gain no barrier in a loop whose trip count differs between work-items.
    pub device: Option<&'a DeviceInfo>,
    /// Told of each candidate that was tested, from any thread.
    pub progress: Option<&'a (dyn Fn(&Progress<'_>) + Sync)>,
}

/// How far a reduction has got.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The smallest failing case so far. It needs no other file.
    pub best: &'a Case,
    /// Whether it has changed since the last report.
    pub is_new: bool,
    /// Its lines of OpenCL C.
    pub lines: usize,
    /// Its work-items.
    pub work_items: u64,
    /// How many candidates the device or the function has been asked about.
    pub tests: u64,
}

/// The outcome of a reduction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Reduced {
    /// The smallest failing case. It needs no other file, and a buffer that has only one right
    /// result has it as its `expect`.
    pub case: Case,
    /// Its lines of OpenCL C.
    pub lines: usize,
    /// How the device fails, after [`reduce_on`].
    pub symptom: Option<Symptom>,
    /// How many candidates the device or the function was asked about.
    pub tests: u64,
    /// Whether every edit was tried, and neither the budget nor the stop flag came first.
    pub is_complete: bool,
}

/// Why a case cannot be reduced.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ReduceError {
    /// The case cannot be read, compiled or launched.
    #[error(transparent)]
    Case(#[from] refkern_case::Error),
    /// The case does not suit the device, or cannot be judged.
    #[error(transparent)]
    Judge(#[from] refkern_oracle::diff::Error),
    /// The reference has these findings, so no device can be blamed.
    #[error("the case is itself faulty, so no device is to blame:{}", listed(.0))]
    Faulty(Vec<Finding>),
    /// There is no failure to keep.
    #[error("the case does not fail, so there is nothing to reduce")]
    DoesNotFail,
    /// The oracle cannot tell whether the device's results are wrong.
    #[error("the device's results differ from the reference's, but none is known to be wrong")]
    Undecided,
    /// The device failed, in a way for which it is not blamed.
    #[error("no failure is proved, so there is none to keep: {0}")]
    Excused(String),
    /// The failure went away when the module was written as OpenCL C, which is what is edited.
    #[error(
        "the failure needs the module as it is, and does not show in the SPIR-V that refkern writes of it"
    )]
    NeedsModule,
    /// The failure went away when the case was made into one file, or does not come every time.
    #[error("the case failed once, but not again as one file; its failure may not come every time")]
    Unsteady,
    /// The list of devices is empty.
    #[error("there is no device to reduce on")]
    NoDevice,
}

fn listed(findings: &[Finding]) -> String {
    findings.iter().map(|finding| format!("\n{finding}")).collect()
}

/// Shrinks `case` while `still_fails` holds.
pub fn reduce(
    case: &Case,
    still_fails: impl Fn(&Case) -> bool + Sync,
    options: &ReduceOptions<'_>,
) -> Result<Reduced> {
    let judge = Judge::with_defaults()?;
    let device = options.device.unwrap_or(judge.reference().info());
    let (gate, kernel) = Gate::new(case, &judge, device)?;
    if !still_fails(case) {
        return Err(ReduceError::DoesNotFail);
    }
    let threads = options.threads.or(std::thread::available_parallelism().ok());
    let job = Job { case, kernel, gate, judge: &judge, device, failure: None };
    job.run(&|_, case, _| still_fails(case), threads.map_or(1, NonZero::get), options)
}

/// Shrinks `case` while a device fails on it in the same way.
///
/// `devices` are one device, opened once for each candidate to be tried at a time: a driver's
/// worker process serves one call at a time.
pub fn reduce_on(
    case: &Case,
    judge: &Judge,
    devices: &[Device],
    options: &ReduceOptions<'_>,
) -> Result<Reduced> {
    let device = devices.first().ok_or(ReduceError::NoDevice)?;
    let reader = if judge.options().code.is_emitted_source() { judge.reference() } else { device };
    let (program, _) = case.compile_for(reader.info())?;
    let started = Instant::now();
    let judgement = judge.device(case, device)?;
    let Some(symptom) = Symptom::of(&judgement) else {
        return Err(match judgement.conclusion() {
            Conclusion::Agrees => ReduceError::DoesNotFail,
            Conclusion::Undefined => ReduceError::Faulty(judgement.findings().to_vec()),
            _ if judgement.failure().is_some() => ReduceError::Excused(judgement.reason()),
            _ => ReduceError::Undecided,
        });
    };
    let heed = |seen: Option<&Symptom>| {
        if let Some(stop) =
            options.stop.filter(|_| options.stop_at_hang && seen == Some(&Symptom::Hang))
        {
            stop.store(true, Ordering::Relaxed);
        }
    };
    heed(Some(&symptom));
    let mut case = case.clone();
    if let Some(grid) = judgement.grid.filter(|_| judgement.is_local_shared) {
        case.local = Some(grid.local[..case.global.len()].to_vec());
    }
    if sees_sub_groups(&case.build(&program, judge.reference())?) {
        case.sub_group_size =
            judgement.grid.map(|grid| grid.sub_group_size).or(case.sub_group_size);
    }
    let (gate, kernel) = Gate::new(&case, judge, reader.info())?;
    // A candidate that hangs the device has failed in another way, and is not waited for long.
    let mut impatient = judge.options().clone();
    if symptom != Symptom::Hang {
        let enough = LEAST_PATIENCE.max(started.elapsed() * 10);
        impatient.time_limit = Some(impatient.time_limit.map_or(enough, |limit| limit.min(enough)));
    }
    let judge = &Judge::new(judge.reference().clone(), impatient);
    let test = |thread: usize, case: &Case, reference: &Kernel| {
        let seen = Symptom::on(&devices[thread], judge, case, reference);
        heed(seen.as_ref());
        seen.as_ref() == Some(&symptom)
    };
    let job = Job {
        case: &case,
        kernel,
        gate,
        judge,
        device: device.info(),
        failure: Some((device, &symptom)),
    };
    job.run(&test, devices.len(), options)
}

/// A case that is known to fail.
struct Job<'a> {
    case: &'a Case,
    kernel: Kernel,
    gate: Gate,
    judge: &'a Judge,
    device: &'a DeviceInfo,
    /// The device that fails and how, unless a function of the caller's decides.
    failure: Option<(&'a Device, &'a Symptom)>,
}

impl Job<'_> {
    fn run(
        mut self,
        test: Test<'_>,
        threads: usize,
        options: &ReduceOptions<'_>,
    ) -> Result<Reduced> {
        let symptom = self.failure.map(|(_, symptom)| symptom);
        if self.device.kind == DeviceKind::Gpu {
            self.gate.protect_gpu(self.case, &self.kernel);
        }
        let mut drafts = prepare::drafts(self.case, &self.kernel, &self.gate.reader)?;
        if let Some(symptom) = symptom {
            let DeviceInfo { name, platform, driver, .. } = self.device;
            let code = match self.judge.options().code {
                KernelCode::Original => "",
                KernelCode::Spirv => ", given refkern's SPIR-V (`--spirv`)",
                KernelCode::Pinned | KernelCode::Unpinned => ", given refkern's emitted code",
            };
            let about = format!("On {name} ({platform}, driver {driver}){code}: {symptom}.");
            drafts.iter_mut().for_each(|draft| draft.case.about = Some(about.clone()));
        }
        let examiner = Examiner::new(self.gate, test, options);
        let first = drafts.into_iter().find_map(|draft| examiner.accept(draft));
        let is_module =
            self.case.spirv_file().is_some() && self.judge.options().code == KernelCode::Spirv;
        let why_not = if is_module { ReduceError::NeedsModule } else { ReduceError::Unsteady };
        let mut search = Search::new(examiner, first.ok_or(why_not)?, threads);
        let may_need_dead_code = symptom.is_some_and(|symptom| *symptom != Symptom::WrongResult);
        let is_complete = schedule::reduce(&mut search, may_need_dead_code);

        let mut case = search.best.case.clone();
        if !sees_sub_groups(&search.best.kernel) {
            case.sub_group_size = None;
        } else if let Some((device, _)) = self.failure
            && let Ok(Judgement { grid: Some(grid), .. }) = self.judge.device(&case, device)
        {
            // A driver may choose another size for the smaller kernel.
            case.sub_group_size = Some(grid.sub_group_size);
        }
        expect::add_expectations(&mut case, &search.best.kernel, self.judge);
        let (lines, tests) = (lines(&case), search.examiner.tests.load(Ordering::Relaxed));
        Ok(Reduced { case, lines, symptom: symptom.cloned(), tests, is_complete })
    }
}

fn sees_sub_groups(kernel: &Kernel) -> bool {
    let module = kernel.program().module();
    module.kernel(kernel.name()).is_some_and(|id| module.effects(id).observes_sub_groups)
}

fn lines(case: &Case) -> usize {
    if let Source::Inline(text) = &case.source { text.lines().count() } else { 0 }
}
