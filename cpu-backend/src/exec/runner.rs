//! Runs a launch on its threads: once, and then again for each replay.

use std::{
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicU64, AtomicUsize},
    },
    time::Instant,
};

use rayon::ThreadPool;
use refkern_ir::{Span, Verified};
use refkern_runtime::{
    Result,
    backend::{Launch, Watchdog},
};

use super::{
    log::Log,
    objects::Objects,
    races::{Replay, Snapshot, Suspicions},
    run::Run,
    worker,
};
use crate::compiled::Compiled;

pub struct Runner<'a> {
    pub compiled: &'a Compiled,
    pub launch: &'a Launch<'a>,
    pub module: &'a Verified,
    pub kernel: Span,
    /// When the launch counts as slow, if anyone is to be told.
    pub slow_at: Option<Instant>,
    pub objects: &'a Objects,
    pub suspicions: Option<&'a Suspicions>,
    pub snapshot: Snapshot<'a>,
    pub helpers: Option<&'a ThreadPool>,
}

/// What the threads of one run have to report.
pub struct Outcome {
    pub logs: Vec<Log>,
}

impl Outcome {
    pub fn is_interrupted(&self) -> bool {
        self.logs.iter().any(|log| log.interrupted.is_some())
    }
}

impl Runner<'_> {
    /// The first run has the whole time limit, and so have all the replays together.
    pub fn watchdog(&self) -> Result<Watchdog> {
        let mut watchdog = Watchdog::for_launch(self.launch)?;
        // Once that time has passed, an earlier run has told of it.
        if let Some(time) = self.slow_at.filter(|&time| time > Instant::now()) {
            watchdog.ask_at(time)?;
        }
        Ok(watchdog)
    }

    pub fn first_run(&self) -> Result<Outcome> {
        self.run(None, self.helpers, &self.watchdog()?)
    }

    pub fn replay(
        &mut self,
        replay: &Replay,
        is_serial: bool,
        watchdog: &Watchdog,
    ) -> Result<Outcome> {
        self.snapshot.restore()?;
        self.run(Some(replay), self.helpers.filter(|_| !is_serial), watchdog)
    }

    fn run(
        &self,
        replay: Option<&Replay>,
        helpers: Option<&ThreadPool>,
        watchdog: &Watchdog,
    ) -> Result<Outcome> {
        let Runner { compiled, launch, module, objects, suspicions, ref snapshot, .. } = *self;
        let (grid, variant) = (&launch.grid, &compiled.variant);
        let units =
            if variant.grouped { grid.group_count() } else { variant.gangs_in(grid.global) };
        let threads = 1 + helpers.map_or(0, ThreadPool::current_num_threads) as u64;
        let run = Run {
            compiled,
            launch,
            module,
            sources: &module.sources,
            types: &module.types,
            objects,
            suspicions,
            snapshot,
            replay,
            watchdog,
            slow_notice: launch.slow_notice,
            kernel: self.kernel,
            threads: units.min(threads).min(launch.compute_units.into()),
            units,
            next_unit: AtomicU64::new(0),
            counted: AtomicU64::new(0),
            printed: AtomicUsize::new(0),
            failure: OnceLock::new(),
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
        if let Some(error) = run.failure.get() {
            return Err(error.clone());
        }
        let logs = logs.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Outcome { logs: logs.into_iter().collect::<Result<_>>()? })
    }
}
