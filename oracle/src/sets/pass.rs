//! One run of the whole launch over sets, on several threads.

use std::{
    ops::Range,
    panic::resume_unwind,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    thread,
};

use refkern_runtime::backend::{Grid, IeeeMode, Watchdog};
use rustc_hash::FxHashSet;

use super::{
    Cause, Dealing,
    code::{Code, Site},
    group::Group,
    hazards::Hazards,
    item::Stopped,
    memory::{Buffer, Sums, Tallies},
    value::ObjectId,
};
use crate::{FloatRules, JudgeOptions};

/// What earlier passes have shown, and this one takes as given.
#[derive(Default)]
pub(super) struct Known {
    /// For each buffer.
    pub is_written: Vec<bool>,
    /// For each buffer, whether it is read and also stored to in too many places to follow.
    pub is_lost: Vec<bool>,
    pub hazards: Hazards,
}

pub(super) struct Pass<'p, 'a> {
    pub code: &'p Code,
    pub grid: Grid,
    pub dealing: Dealing,
    pub rules: &'p FloatRules,
    pub known: &'p Known,
    /// The launch's, and then one for each of the module's globals.
    pub buffers: Vec<Buffer<'a>>,
    /// Those in global memory.
    pub sums: Mutex<Sums>,
    /// What an earlier pass found out about atomics,
    pub counted: Option<&'p Tallies>,
    /// or else, where that is needed, what this one finds out.
    pub counting: Option<Mutex<Tallies>>,
    pub watchdog: &'p Watchdog,
    pub is_stopped: AtomicBool,
    pub stops: Mutex<Stops>,
}

/// Why a pass ended early.
#[derive(Default)]
pub(super) struct Stops {
    /// Buffers that were taken to be only read, and are not.
    pub written: Vec<ObjectId>,
    pub given_up: Option<(Cause, Site)>,
}

/// What a pass came across.
#[derive(Default)]
pub(super) struct Notes {
    pub doubts: FxHashSet<(Cause, Site)>,
    pub hazards: Hazards,
    /// The work-groups that ran to their end.
    pub finished: Vec<Range<u64>>,
}

impl Pass<'_, '_> {
    pub fn run(&self, options: &JudgeOptions<'_>) -> Notes {
        let (next, done, count) = (AtomicU64::new(0), AtomicU64::new(0), self.grid.group_count());
        let work = || {
            let _mode = IeeeMode::enter();
            let (mut group, mut finished) = (Group::new(self), Vec::new());
            // Neighbouring groups share pages, so each thread takes a run of them.
            let run = (count / 256).max(1);
            loop {
                let first = next.fetch_add(run, Relaxed);
                let ids = first..count.min(first + run);
                let stopped = ids.clone().find(|&id| group.run(id as u32).is_err());
                finished.push(first..stopped.unwrap_or(ids.end));
                if ids.is_empty() || stopped.is_some() {
                    return Notes { doubts: group.doubts, hazards: group.hazards, finished };
                }
                let done = done.fetch_add(ids.end - first, Relaxed) + ids.end - first;
                options.progress.into_iter().for_each(|progress| progress(done, count));
            }
        };
        let cores = || thread::available_parallelism().map_or(1, |cores| cores.get());
        let threads = count.min(options.threads.unwrap_or_else(cores) as u64);
        thread::scope(|scope| {
            let spawn = |_| thread::Builder::new().spawn_scoped(scope, work).ok();
            let helpers: Vec<_> = (1..threads).map_while(spawn).collect();
            let mut notes = work();
            for helper in helpers {
                let more = helper.join().unwrap_or_else(|panic| resume_unwind(panic));
                notes.doubts.extend(more.doubts);
                notes.finished.extend(more.finished);
                if notes.hazards.absorb(more.hazards).is_err() {
                    self.lack_memory();
                }
            }
            notes
        })
    }

    #[inline]
    pub fn poll(&self) -> Result<(), Stopped> {
        if self.watchdog.expired() {
            return Err(self.give_up(Cause::TimeLimit, Site::MAX));
        }
        if self.is_stopped.load(Relaxed) { Err(Stopped) } else { Ok(()) }
    }

    #[cold]
    pub fn give_up(&self, cause: Cause, site: Site) -> Stopped {
        self.stop().given_up.get_or_insert((cause, site));
        Stopped
    }

    /// Stops the pass for good, since an allocation failed.
    #[cold]
    pub fn lack_memory(&self) -> Stopped {
        self.stop().given_up = Some(super::OUT_OF_MEMORY);
        Stopped
    }

    /// Stops the pass if the object is a buffer that was taken to be only read.
    #[inline]
    pub fn expect_written(&self, object: ObjectId) -> Result<(), Stopped> {
        if self.known.is_written.get(object as usize) == Some(&false) {
            self.stop().written.push(object);
            return Err(Stopped);
        }
        Ok(())
    }

    pub fn is_counting(&self) -> bool {
        self.counting.is_some()
    }

    pub fn tallies_to_count(&self) -> Option<MutexGuard<'_, Tallies>> {
        self.counting.as_ref().map(|tallies| tallies.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn stop(&self) -> MutexGuard<'_, Stops> {
        self.is_stopped.store(true, Relaxed);
        self.stops.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
