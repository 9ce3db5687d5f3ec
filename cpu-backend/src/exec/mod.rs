//! Runs a compiled kernel: deals its gangs to threads, and collects what they report.

mod aligned;
mod bytes;
mod check;
mod deal;
mod divergence;
mod effects;
mod log;
mod objects;
mod operands;
mod pages;
mod run;
mod turn;
mod worker;

use std::{
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, AtomicUsize},
    },
    time::Instant,
};

use rayon::ThreadPool;
use refkern_ir::{FunctionId, Module};
use refkern_runtime::{
    FindingKind, Report, Result,
    backend::{Findings, Launch, PrintLog, Watchdog},
};

use self::{
    check::{Snapshot, Suspicions},
    log::{Log, rank},
    objects::Objects,
    run::Run,
};
pub use self::{effects::serve, run::OUTPUT_BYTES};
use crate::compiled::Compiled;

/// A replay has one thread and checks exactly. Where the time limit is less, it may take this
/// many times as long as the launch's threads took together.
const REPLAY_ALLOWANCE: u32 = 200;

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
            types: &module.types,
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
    let mut logs = on_threads(&run, helpers)?;
    if suspicions.as_ref().is_some_and(Suspicions::any) && !run.watchdog.expired() {
        snapshot.restore()?;
        let allowance = started.elapsed().saturating_mul(REPLAY_ALLOWANCE * threads as u32);
        run = start(true, launch.time_limit.map(|limit| limit.max(allowance)))?;
        logs = on_threads(&run, None)?;
    }
    report(&run, logs, module, kernel)
}

fn on_threads(run: &Run<'_>, helpers: Option<&ThreadPool>) -> Result<Vec<Log>> {
    let logs = Mutex::new(Vec::new());
    let work = || {
        let log = worker::work(run);
        logs.lock().unwrap_or_else(PoisonError::into_inner).push(log);
    };
    match helpers.filter(|_| run.threads > 1) {
        Some(helpers) => helpers.in_place_scope(|scope| {
            (1..run.threads).for_each(|_| scope.spawn(|_| work()));
            work();
        }),
        None => work(),
    }
    logs.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().collect()
}

fn report(run: &Run<'_>, logs: Vec<Log>, module: &Module, kernel: FunctionId) -> Result<Report> {
    if let Some(error) = run.failure.get() {
        return Err(error.clone());
    }
    let (mut findings, mut output) = (Findings::new(), Vec::new());
    let interrupted = logs.iter().filter_map(|log| log.interrupted);
    if let Some((in_loop, item)) =
        interrupted.min_by_key(|(span, item)| (span.is_none(), rank(item)))
    {
        let what = if in_loop.is_some() { "this loop" } else { "the kernel" };
        let (span, limit) =
            (in_loop.unwrap_or(module.functions[kernel].span), run.launch.time_limit);
        findings.add(FindingKind::Timeout, &[span], item, || {
            format!("{what} was still running at the time limit of {:?}", limit.unwrap_or_default())
        });
    }
    for log in logs {
        findings.merge(log.findings);
        output.push(log.output);
    }
    let output = PrintLog::merge(output);
    let mut report = Report::new(findings.finish(&module.sources), output);
    report.touches = run.suspicions.map_or(Vec::new(), |seen| seen.touches(run.launch));
    Ok(report)
}
