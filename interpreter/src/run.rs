//! One launch: its work-groups on threads, and their reports put together.

use std::{
    ops::Range,
    panic::resume_unwind,
    sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering::Relaxed},
    thread,
};

use refkern_ir::{FunctionId, Module, Span, Verified};
use refkern_runtime::backend::{
    Error, ErrorKind, FindingKind, Findings, IeeeMode, Launch, LaunchArg, PrintLog, RaceDiagnosis,
    Report, Result, Watchdog, WorkItem,
};

use super::{
    group,
    memory::Locks,
    objects::{Objects, Store},
    observer::{Moment, Observer, Schedule},
    races::{Journal, RacedReads, Races},
    value::{Datum, Parcel, Shadowed},
    view::View,
};

/// The most that one launch may print.
const OUTPUT_BYTES: usize = 256 << 20;
/// The most bytes of global memory that a checked launch may keep a history for.
const HISTORY_BYTES: usize = 16 << 20;

/// What all work-items of a launch share.
pub(super) struct Run<'a> {
    pub module: &'a Verified,
    pub kernel: FunctionId,
    pub launch: &'a Launch<'a>,
    pub objects: Objects,
    pub args: Vec<Shadowed>,
    /// Whether the work-items of a sub-group ever wait for each other.
    pub sees_sub_groups: bool,
    pub locks: Locks,
    /// The shadow of each memory that has or may get undefined bits, in a checked launch.
    pub shadows: Vec<Option<&'a [AtomicU8]>>,
    /// Those that the first run found, if this is the second.
    pub raced_reads: RacedReads,
    watchdog: Watchdog,
    printed: AtomicUsize,
    history_is_full: AtomicBool,
}

/// What one thread's work-groups have to say.
#[derive(Default)]
pub(super) struct Log {
    pub findings: Findings,
    pub output: PrintLog,
    pub interrupted: Option<Interruption>,
    /// Kept while races are looked for.
    pub journal: Journal,
    /// Kept for an observer, from one call of it to the next.
    pub writes: Option<Vec<(Store, Range<usize>)>>,
}

/// Where a thread was when it had to stop.
#[derive(Clone, Copy)]
pub(super) struct Interruption {
    /// The loop that was running, if any was.
    pub in_loop: Option<Span>,
    pub work_item: WorkItem,
}

pub(super) fn run(
    module: &Verified,
    kernel: FunctionId,
    launch: &Launch<'_>,
    threads: u32,
) -> Result<Report> {
    let mut run = prepare(module, kernel, launch)?;
    let logs = if launch.checked { vec![run.check()] } else { run.on_threads(threads) };
    run.report(logs)
}

/// Runs a kernel of an [expanded](Verified::expanded_for) module on this thread, with no time limit.
/// `printed` gets what the work-groups have printed, before the observer sees the end.
pub fn observe(
    (module, kernel): (&Verified, FunctionId),
    launch: &Launch<'_>,
    schedule: Schedule,
    observer: &mut dyn Observer,
    printed: impl FnOnce(Vec<u8>),
) -> Result<()> {
    let (mut launch, _mode) = (*launch, IeeeMode::enter());
    launch.time_limit = None;
    let run = &prepare(module, kernel, &launch)?;
    let host_view = View { run, item: None, writes: &[], has_set: false };
    if observer.observe(Moment::Start, &host_view).is_break() {
        return Ok(());
    }
    let mut races = schedule.finds_races.then(|| Races::new(run));
    let mut log = Log { writes: Some(Vec::new()), ..Log::default() };
    let others = (0..launch.grid.group_count()).filter(|&id| id != schedule.first_group);
    for id in std::iter::once(schedule.first_group).chain(others) {
        races.take_if(|races| races.bytes() > HISTORY_BYTES);
        group::run(run, id, &mut log, races.as_mut(), Some(&mut *observer));
        if run.must_stop() {
            return run.check_limits();
        }
    }
    printed(PrintLog::merge(vec![log.output]));
    let _ = observer.observe(Moment::End, &host_view);
    Ok(())
}

fn prepare<'a>(
    module: &'a Verified,
    kernel: FunctionId,
    launch: &'a Launch<'a>,
) -> Result<Run<'a>> {
    if launch.memories.iter().any(|memory| memory.bytes.len() != memory.len) {
        return Err(Error::new(ErrorKind::Unsupported, "the interpreter needs host memory"));
    }
    let objects = Objects::new(module, kernel, launch);
    let shadows = launch.memories.iter().map(|memory| {
        let may_change = memory.writable && module.effects(kernel).writes;
        let is_needed = launch.checked && (may_change || !memory.shadow.is_clean());
        is_needed.then(|| memory.shadow.bytes()).transpose()
    });
    Ok(Run {
        module,
        kernel,
        launch,
        args: arguments(module, kernel, launch, &objects),
        sees_sub_groups: module.effects(kernel).observes_sub_groups,
        objects,
        locks: Locks::new(),
        shadows: shadows.collect::<Result<_>>()?,
        raced_reads: RacedReads::default(),
        watchdog: Watchdog::for_launch(launch)?,
        printed: AtomicUsize::new(0),
        history_is_full: AtomicBool::new(false),
    })
}

fn arguments(module: &Module, id: FunctionId, launch: &Launch, objects: &Objects) -> Vec<Shadowed> {
    let kernel = &module.functions[id];
    let argument = |(position, arg): (usize, &LaunchArg)| match arg {
        LaunchArg::Value(bytes) => {
            let parcel = Parcel::defined(bytes[..].into());
            objects.decode(kernel.type_of(kernel.params[position].value), parcel)
        }
        LaunchArg::Image(..) => Datum::scalar(position as u64 + 1).into(),
        LaunchArg::Sampler(sampler) => Datum::scalar(sampler.bits().into()).into(),
        _ => objects.argument(position).unwrap_or_default().into(),
    };
    launch.args.iter().enumerate().map(argument).collect()
}

impl Run<'_> {
    pub fn must_stop(&self) -> bool {
        self.watchdog.expired()
    }

    pub fn stop(&self) {
        self.watchdog.stop();
    }

    /// Stops the launch if it has printed too much.
    pub fn count_output(&self, bytes: usize) {
        if self.printed.fetch_add(bytes, Relaxed) + bytes > OUTPUT_BYTES {
            self.watchdog.stop();
        }
    }

    /// Stops the launch if its history has grown too long.
    pub fn limit_history(&self, races: &Races) {
        if races.bytes() > HISTORY_BYTES {
            self.history_is_full.store(true, Relaxed);
            self.watchdog.stop();
        }
    }

    /// The threads are the launch's own. In a pool it could wait behind another launch, or behind
    /// the very task that waits for it, while its time limit ran out.
    fn on_threads(&self, threads: u32) -> Vec<Log> {
        let next_group = AtomicU64::new(0);
        let work = || self.work(&next_group, None);
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> =
                (1..self.launch.grid.group_count().min(threads.into())).map_while(spawn).collect();
            let mut logs = vec![work()];
            logs.extend(
                helpers.into_iter().map(|h| h.join().unwrap_or_else(|panic| resume_unwind(panic))),
            );
            logs
        })
    }

    /// Runs the groups in order, and again if a race may be to blame for an uninitialised value.
    /// The second run takes the same course, so it would find the same races.
    fn check(&mut self) -> Log {
        let mut races = Races::new(self);
        let mut log = self.work(&AtomicU64::new(0), Some(&mut races));
        let (races, raced_reads) = races.finish();
        let has_uninitialised = || {
            let found = log.findings.clone().finish(&self.module.sources);
            found.iter().any(|finding| finding.kind == FindingKind::Uninitialized)
        };
        if !raced_reads.is_empty() && !self.must_stop() && has_uninitialised() {
            log.journal.undo(self);
            self.printed.store(0, Relaxed);
            self.raced_reads = raced_reads;
            log = self.work(&AtomicU64::new(0), Some(&mut Races::new(self)));
        }
        log.findings.merge(races);
        log
    }

    fn work(&self, next_group: &AtomicU64, mut races: Option<&mut Races>) -> Log {
        let _mode = IeeeMode::enter();
        let mut log = Log::default();
        while log.interrupted.is_none() {
            let group = next_group.fetch_add(1, Relaxed);
            if group >= self.launch.grid.group_count() {
                break;
            }
            group::run(self, group, &mut log, races.as_deref_mut(), None);
        }
        log
    }

    fn check_limits(&self) -> Result<()> {
        if self.printed.load(Relaxed) > OUTPUT_BYTES {
            let message = format!("the kernel printed more than the limit of {OUTPUT_BYTES} bytes");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if self.history_is_full.load(Relaxed) {
            let message = format!(
                "the interpreter checks at most {HISTORY_BYTES} bytes of global memory in a \
                 launch; check it on the JIT, or run it unchecked"
            );
            return Err(Error::new(ErrorKind::Limit, message));
        }
        Ok(())
    }

    fn report(&self, logs: Vec<Log>) -> Result<Report> {
        self.check_limits()?;
        let mut findings = Findings::new();
        let blamed = logs.iter().filter_map(|log| log.interrupted).min_by_key(|at| {
            let [x, y, z] = at.work_item.global;
            (at.in_loop.is_none(), [z, y, x])
        });
        if let Some(Interruption { in_loop, work_item }) = blamed {
            let span = in_loop.unwrap_or(self.module.functions[self.kernel].span);
            let what = if in_loop.is_some() { "this loop" } else { "the kernel" };
            let limit = self.launch.time_limit.unwrap_or_default();
            findings.add(FindingKind::Timeout, &[span], work_item, || {
                format!("{what} was still running at the time limit of {limit:?}")
            });
        }
        let mut output = Vec::new();
        for log in logs {
            findings.merge(log.findings);
            output.push(log.output);
        }
        findings.excuse_missed_barriers(&RaceDiagnosis::new(
            self.module,
            self.kernel,
            self.launch.grid,
        ));
        let output = PrintLog::merge(output);
        Ok(Report::new(findings.finish(&self.module.sources), output))
    }
}
