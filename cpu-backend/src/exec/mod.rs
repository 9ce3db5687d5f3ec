//! Runs a compiled kernel: deals its gangs to threads, and collects what they report.

mod access;
mod deal;
mod divergence;
mod objects;
mod operands;
mod services;
mod worker;

use std::sync::{
    Mutex, PoisonError,
    atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use rayon::ThreadPool;
use refkern_ir::{FunctionId, Module, Span};
use refkern_runtime::{
    Error, ErrorKind, FindingKind, Report, Result, WorkItem,
    backend::{Findings, Launch, Watchdog},
};

use self::objects::Objects;
pub use self::services::serve;
use crate::pipeline::Compiled;

/// The most that one launch may print.
const OUTPUT_BYTES: usize = 64 << 20;

/// What the threads of one launch share.
struct Run<'a> {
    compiled: &'a Compiled,
    launch: &'a Launch<'a>,
    objects: Objects,
    watchdog: Watchdog,
    threads: u64,
    /// What there is to deal out: work-groups if the variant is grouped, and otherwise gangs.
    units: u64,
    next_unit: AtomicU64,
    printed: AtomicUsize,
}

/// What one thread has to report.
#[derive(Default)]
struct Log {
    findings: Findings,
    /// Each `printf`'s text, by the global id of its work-item with the slowest dimension first.
    output: Vec<([u64; 3], Vec<u8>)>,
    /// Who was running when time ran out, and in which loop if any.
    interrupted: Option<(Option<Span>, WorkItem)>,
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
    let run = Run {
        compiled,
        launch,
        objects: Objects::new(module, compiled, launch)?,
        watchdog: Watchdog::start(launch.time_limit)?,
        threads: units.min(1 + helpers.map_or(0, ThreadPool::current_num_threads) as u64),
        units,
        next_unit: AtomicU64::new(0),
        printed: AtomicUsize::new(0),
    };
    let logs = Mutex::new(Vec::new());
    let work = || {
        let log = worker::work(&run);
        logs.lock().unwrap_or_else(PoisonError::into_inner).push(log);
    };
    match helpers.filter(|_| run.threads > 1) {
        Some(helpers) => helpers.in_place_scope(|scope| {
            (1..run.threads).for_each(|_| scope.spawn(|_| work()));
            work();
        }),
        None => work(),
    }
    let logs = logs.into_inner().unwrap_or_else(PoisonError::into_inner);
    run.report(logs.into_iter().collect::<Result<_>>()?, module, kernel)
}

impl Run<'_> {
    /// The next units for a thread: many while many are left, so that threads seldom meet here
    /// and keep to long runs of memory, and few near the end, so that they finish together.
    fn claim(&self) -> Option<std::ops::Range<u64>> {
        let share = |next: u64| ((self.units - next) / (8 * self.threads)).max(1);
        let advance = |next| (next < self.units).then(|| next + share(next));
        let first = self.next_unit.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some(first..first + share(first))
    }

    fn count_output(&self, bytes: usize) {
        if self.printed.fetch_add(bytes, Relaxed) + bytes > OUTPUT_BYTES {
            self.watchdog.flag().store(true, Relaxed);
        }
    }

    fn report(&self, logs: Vec<Log>, module: &Module, kernel: FunctionId) -> Result<Report> {
        if self.printed.load(Relaxed) > OUTPUT_BYTES {
            let message = format!("the kernel printed more than the limit of {OUTPUT_BYTES} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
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
            output.extend(log.output);
        }
        output.sort_by_key(|&(rank, _)| rank);
        let output = output.into_iter().flat_map(|(_, text)| text).collect();
        Ok(Report::new(findings.finish(&module.sources), output))
    }
}
