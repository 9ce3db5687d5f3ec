//! Fuzzing campaigns: many seeds on one device, with the failures confirmed, grouped by cause,
//! reduced, and kept in a folder from which the campaign can go on. `docs/fuzzing.md` is the guide.
//!
//! ```
//! use refkern_fuzz::campaign::Campaign;
//! use refkern_interpreter::Interpreter as MyBackend;
//! use refkern_runtime::Device;
//!
//! # let folder = tempfile::tempdir()?;
//! let mut campaign = Campaign::new(folder.path());
//! campaign.count = Some(4);
//! let summary = campaign.run(|| Ok(Device::new(MyBackend::new())), |_progress| {})?;
//! assert!(summary.failures.is_empty() && summary.total.compared() > 0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod constructs;
mod device;
mod engines;
mod error;
mod folder;
mod group;
mod jobs;
mod journal;
mod known;
mod ledger;
mod mix;
mod record;
mod report;
mod seeds;
mod standalone;
mod subject;
mod worker;

use std::{
    ffi::OsString,
    num::NonZeroUsize,
    path::{Path, PathBuf},
    sync::{Arc, atomic::AtomicBool},
    thread,
    time::{Duration, Instant},
};

use refkern_runtime::{Device, DeviceInfo, backend::KernelCode};

use self::{
    device::DeviceSubject,
    engines::Engines,
    folder::{Folder, Manifest},
    ledger::Ledger,
    record::Symptom,
    subject::Subject,
};
pub use self::{
    error::Error, journal::Tally, known::Known, ledger::Summary, mix::case_of, record::FailureKind,
    report::Failure, seeds::Shard, worker::serve_engines,
};
use crate::Features;

/// Which seeds to try, and how. With no count and no time, a run goes on until it is stopped.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Campaign {
    /// Where the results are kept. Seeds that it records as tried are not tried again.
    pub folder: PathBuf,
    /// The first seed; 0 by default.
    pub first_seed: u64,
    /// How many seeds, of all the shards together.
    pub count: Option<u64>,
    /// When to end this run, reductions included.
    pub time: Option<Duration>,
    /// This run's part of the seeds; by default, all.
    pub shard: Shard,
    /// How many threads work, each with a device of its own; by default, one for each core.
    pub jobs: NonZeroUsize,
    /// The most kernels in one program; 16 by default.
    pub batch: NonZeroUsize,
    /// After how long a launch counts as a hang; 60 s by default.
    pub launch_limit: Duration,
    /// How long to reduce one failure; two minutes by default. With zero, none is reduced.
    pub reduce_limit: Duration,
    /// End the run at the first launch that hangs, and never try that kernel again: for a device
    /// that others use too. Such a failure is not confirmed.
    pub stop_at_hang: bool,
    /// Failures that are counted, but neither reduced nor taken as news.
    pub known: Known,
    /// What the generator may use; by default, [all that suits the device](Features::for_device).
    pub features: Option<Features>,
    /// Whether the device was opened to take [SPIR-V](KernelCode::Spirv).
    pub sends_spirv: bool,
    /// For [`run_on_engines`](Self::run_on_engines), a program that calls [`serve_engines`], and its arguments. The
    /// engines then run there, and their crash is a failure of its seed.
    pub engines_worker: Option<(PathBuf, Vec<OsString>)>,
    /// Set it, from any thread or a signal's handler, to end the run as its time would.
    pub stop: Arc<AtomicBool>,
}

impl Campaign {
    /// A campaign in this folder, with the default settings.
    pub fn new(folder: impl Into<PathBuf>) -> Campaign {
        Campaign {
            folder: folder.into(),
            first_seed: 0,
            count: None,
            time: None,
            shard: Shard::default(),
            jobs: thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            batch: const { NonZeroUsize::new(16).unwrap() },
            launch_limit: Duration::from_secs(60),
            reduce_limit: Duration::from_secs(120),
            stop_at_hang: false,
            known: Known::default(),
            features: None,
            sends_spirv: false,
            engines_worker: None,
            stop: Arc::default(),
        }
    }

    /// Starts or resumes the campaign on the device that `open` gives, once for each job.
    ///
    /// `progress` is called after each seed and each reduction, by one job at a time. A backend's
    /// panic is a failure; to outlive its crashes and hangs, it must work in another process.
    pub fn run(
        &self,
        open: impl Fn() -> refkern_runtime::Result<Device> + Sync,
        progress: impl Fn(&Summary) + Sync,
    ) -> Result<Summary, Error> {
        self.run_on(|| DeviceSubject::new(open()?, self), &progress)
    }

    /// As [`run`](Self::run), but holds refkern's own engines against one another, as
    /// [`SelfCheck`](crate::SelfCheck) does.
    pub fn run_on_engines(&self, progress: impl Fn(&Summary) + Sync) -> Result<Summary, Error> {
        self.run_on(|| Engines::new(self), &progress)
    }

    /// Adds the results of other folders of the same campaign to this one's. Seeds that several
    /// have tried count once.
    pub fn merge(&self, others: &[impl AsRef<Path>]) -> Result<Summary, Error> {
        let manifest = Manifest::read(others.first().map_or(&self.folder, AsRef::as_ref))?;
        others.iter().try_for_each(|other| manifest.expect_in(other.as_ref()))?;
        let folder = Folder::open(&self.folder, &manifest)?;
        others.iter().try_for_each(|other| folder.absorb(&Folder::at(other.as_ref())))?;
        Ok(Ledger::read(&folder, &self.known, Instant::now())?.summary)
    }

    fn run_on<S: Subject>(
        &self,
        open: impl Fn() -> Result<S, Error> + Sync,
        progress: &(dyn Fn(&Summary) + Sync),
    ) -> Result<Summary, Error> {
        let started = Instant::now();
        let subjects = (0..self.jobs.get()).map(|_| open()).collect::<Result<Vec<_>, _>>()?;
        let code = if self.sends_spirv { " by SPIR-V" } else { "" };
        let folder =
            Folder::open(&self.folder, &Manifest::new(identity(subjects[0].info()) + code))?;
        jobs::run(self, &folder, started, subjects, progress)
    }

    /// Whether a kernel that fails so must not be launched again.
    fn must_avoid(&self, symptom: &Symptom) -> bool {
        let is_launch = symptom.circumstances().contains(&"running");
        self.stop_at_hang && symptom.kind == FailureKind::Hang && is_launch
    }

    fn code(&self) -> KernelCode {
        if self.sends_spirv { KernelCode::Spirv } else { KernelCode::Original }
    }

    fn features_for(&self, device: &DeviceInfo) -> Features {
        self.known.narrow(self.features.clone().unwrap_or_else(|| Features::for_device(device)))
    }
}

/// What a campaign is on. The machines of one cluster may differ in all but their driver.
fn identity(device: &DeviceInfo) -> String {
    match device.platform.as_str() {
        "refkern" => device.name.clone(),
        platform => format!("{platform} {}", device.driver),
    }
}
