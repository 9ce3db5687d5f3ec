//! Runs a compiled kernel: deals its gangs to threads, and collects what they report.

mod access;
mod bulk;
mod check;
mod deal;
mod divergence;
mod objects;
mod operands;
mod pages;
mod services;
mod worker;

use std::sync::{
    Mutex, OnceLock, PoisonError,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use std::time::Instant;

use rayon::ThreadPool;
use refkern_ir::{FunctionId, Module, Sources, Span};
use refkern_runtime::{
    Error, ErrorKind, FindingKind, Report, Result, WorkItem,
    backend::{Details, Findings, Launch, PrintLog, Watchdog},
};

pub use self::services::serve;
use self::{
    check::{Snapshot, Suspicions},
    objects::Objects,
};
use crate::{lanes::Site, pipeline::Compiled};

/// The most that one launch may print.
pub const OUTPUT_BYTES: usize = 64 << 20;
/// A replay has one thread and checks exactly. Where the time limit is less, it may take this
/// many times as long as the launch's threads took together.
const REPLAY_ALLOWANCE: u32 = 200;

/// What the threads of one launch share.
struct Run<'a> {
    compiled: &'a Compiled,
    launch: &'a Launch<'a>,
    sources: &'a Sources,
    objects: &'a Objects,
    /// Present in checked mode.
    suspicions: Option<&'a Suspicions>,
    is_replay: bool,
    watchdog: Watchdog,
    threads: u64,
    /// What there is to deal out: work-groups if the variant is grouped, and otherwise gangs.
    units: u64,
    next_unit: AtomicU64,
    printed: AtomicUsize,
    failure: OnceLock<Error>,
}

/// What one thread has to report.
#[derive(Default)]
struct Log {
    findings: Findings,
    output: PrintLog,
    /// Who was running when time ran out, and in which loop if any.
    interrupted: Option<(Option<Span>, WorkItem)>,
}

impl Log {
    fn report(
        &mut self,
        site: &Site,
        kind: FindingKind,
        item: WorkItem,
        message: impl FnOnce() -> String,
    ) {
        self.findings.add_detailed(kind, &[site.span], item, || {
            Details::new(message(), site.calls.to_vec())
        });
    }
}

fn rank(item: &WorkItem) -> [u64; 3] {
    let [x, y, z] = item.global;
    [z, y, x]
}

pub fn run(
    module: &Module,
    kernel: FunctionId,
    compiled: &Compiled,
    launch: &Launch<'_>,
    helpers: Option<&ThreadPool>,
) -> Result<Report> {
    let (grid, variant) = (&launch.grid, &compiled.variant);
    let units = if variant.grouped { grid.group_count() } else { variant.gangs_in(grid.global) };
    let objects = Objects::new(module, compiled, launch)?;
    let suspicions = launch.checked.then(|| Suspicions::new(compiled, launch)).transpose()?;
    let snapshot = Snapshot::take(compiled, launch)?;
    let threads = units.min(1 + helpers.map_or(0, ThreadPool::current_num_threads) as u64);
    let start = |is_replay: bool, time_limit| -> Result<Run<'_>> {
        Ok(Run {
            compiled,
            launch,
            sources: &module.sources,
            objects: &objects,
            suspicions: suspicions.as_ref(),
            is_replay,
            watchdog: Watchdog::start(time_limit)?,
            threads: if is_replay { 1 } else { threads },
            units,
            next_unit: AtomicU64::new(0),
            printed: AtomicUsize::new(0),
            failure: OnceLock::new(),
        })
    };
    let (mut run, started) = (start(false, launch.time_limit)?, Instant::now());
    let mut logs = run.on_threads(helpers)?;
    if suspicions.as_ref().is_some_and(Suspicions::any) && !run.watchdog.expired() {
        snapshot.restore()?;
        let allowance = started.elapsed().saturating_mul(REPLAY_ALLOWANCE * threads as u32);
        run = start(true, launch.time_limit.map(|limit| limit.max(allowance)))?;
        logs = run.on_threads(None)?;
    }
    run.report(logs, module, kernel)
}

impl Run<'_> {
    fn on_threads(&self, helpers: Option<&ThreadPool>) -> Result<Vec<Log>> {
        let logs = Mutex::new(Vec::new());
        let work = || {
            let log = worker::work(self);
            logs.lock().unwrap_or_else(PoisonError::into_inner).push(log);
        };
        match helpers.filter(|_| self.threads > 1) {
            Some(helpers) => helpers.in_place_scope(|scope| {
                (1..self.threads).for_each(|_| scope.spawn(|_| work()));
                work();
            }),
            None => work(),
        }
        logs.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect()
    }

    /// The next units for a thread: many while many are left, so that threads seldom meet here
    /// and keep to long runs of memory, and few near the end, so that they finish together.
    fn claim(&self) -> Option<std::ops::Range<u64>> {
        let share = |next: u64| ((self.units - next) / (8 * self.threads)).max(1);
        let advance = |next| (next < self.units).then(|| next + share(next));
        let first = self.next_unit.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(first..first + share(first))
    }

    /// Where the frames start in a thread's memory.
    fn frames_offset(&self) -> usize {
        self.objects.local_bytes << u32::from(self.launch.checked)
    }

    /// The work-item at this place in the launch, given with the slowest dimension first.
    fn ranked(&self, [z, y, x]: [u64; 3]) -> WorkItem {
        let grid = &self.launch.grid;
        grid.work_item_at((z * grid.global[1] + y) * grid.global[0] + x)
    }

    /// Stops the launch with an error.
    fn fail(&self, error: Error) {
        self.failure.get_or_init(|| error);
        self.watchdog.flag().store(true, Relaxed);
    }

    fn count_output(&self, bytes: usize) {
        if self.printed.fetch_add(bytes, Relaxed) + bytes > OUTPUT_BYTES {
            let message = format!("the kernel printed more than the limit of {OUTPUT_BYTES} bytes");
            self.fail(Error::new(ErrorKind::Limit, message));
        }
    }

    fn report(&self, logs: Vec<Log>, module: &Module, kernel: FunctionId) -> Result<Report> {
        if let Some(error) = self.failure.get() {
            return Err(error.clone());
        }
        let (mut findings, mut output) = (Findings::new(), Vec::new());
        let interrupted = logs.iter().filter_map(|log| log.interrupted);
        if let Some((in_loop, item)) =
            interrupted.min_by_key(|(span, item)| (span.is_none(), rank(item)))
        {
            let what = if in_loop.is_some() { "this loop" } else { "the kernel" };
            let (span, limit) =
                (in_loop.unwrap_or(module.functions[kernel].span), self.launch.time_limit);
            findings.add(FindingKind::Timeout, &[span], item, || {
                format!(
                    "{what} was still running at the time limit of {:?}",
                    limit.unwrap_or_default()
                )
            });
        }
        for log in logs {
            findings.merge(log.findings);
            output.push(log.output);
        }
        let output = PrintLog::merge(output);
        let mut report = Report::new(findings.finish(&module.sources), output);
        report.touches = self.suspicions.map_or(Vec::new(), |seen| seen.touches(self.launch));
        Ok(report)
    }
}
