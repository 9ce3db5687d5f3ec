//! Trying edits: in order, large cuts first, several at once, and none twice.

use std::{
    collections::HashSet,
    hash::{BuildHasher, Hash, RandomState},
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed},
    },
    time::Instant,
};

use refkern_case::Case;
use refkern_runtime::Kernel;

use super::{
    Progress, ReduceOptions,
    draft::{Draft, work_items},
    gate::Gate,
    passes::Edit,
    sweep::sweep,
};

/// Whether a candidate still fails, given the number of the thread that asks and the candidate's
/// reference kernel.
pub type Test<'a> = &'a (dyn Fn(usize, &Case, &Kernel) -> bool + Sync);

/// A candidate that is free of findings and still fails.
pub struct Accepted {
    pub draft: Draft,
    pub case: Case,
    pub kernel: Kernel,
}

/// Judges candidates, and remembers those that it has refused.
pub struct Examiner<'a> {
    gate: Gate,
    test: Test<'a>,
    options: &'a ReduceOptions<'a>,
    started: Instant,
    hasher: RandomState,
    /// Each refused candidate, as a hash of its text.
    refused: Mutex<HashSet<u64>>,
    pub tests: AtomicU64,
}

enum Refusal {
    Invalid,
    DoesNotFail,
}

fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}

impl<'a> Examiner<'a> {
    pub fn new(gate: Gate, test: Test<'a>, options: &'a ReduceOptions<'a>) -> Self {
        let (hasher, refused, tests) = Default::default();
        Examiner { gate, test, options, started: Instant::now(), hasher, refused, tests }
    }

    fn is_interrupted(&self) -> bool {
        self.options.stop.is_some_and(|stop| stop.load(Relaxed))
    }

    pub fn must_stop(&self) -> bool {
        self.is_interrupted()
            || self.options.time_budget.is_some_and(|all| self.started.elapsed() > all)
    }

    fn hash(&self, what: impl Hash) -> u64 {
        self.hasher.hash_one(what)
    }

    /// For a draft that means the same as one that was accepted.
    pub fn accept(&self, draft: Draft) -> Option<Accepted> {
        self.examine(0, draft, false).ok()
    }

    fn examine(
        &self,
        thread: usize,
        mut draft: Draft,
        is_edited: bool,
    ) -> Result<Accepted, Refusal> {
        let mut case = draft.to_case();
        let hash = self.hash(case.to_string());
        if locked(&self.refused).contains(&hash) {
            return Err(Refusal::Invalid);
        }
        let admitted = self.gate.admit(&mut case, is_edited).ok_or(Refusal::Invalid);
        let outcome = admitted.and_then(|kernel| {
            self.tests.fetch_add(1, Relaxed);
            // The signal that interrupts us may end a driver's process too, which is no crash.
            let fails = (self.test)(thread, &case, &kernel) && !self.is_interrupted();
            draft.case.args.clone_from(&case.args);
            fails.then_some(Accepted { draft, case, kernel }).ok_or(Refusal::DoesNotFail)
        });
        outcome.inspect_err(|_| _ = locked(&self.refused).insert(hash))
    }
}

pub struct Search<'a> {
    pub examiner: Examiner<'a>,
    pub best: Arc<Accepted>,
    /// Whether each edit also removes what it leaves dead.
    pub sweeps: bool,
    threads: usize,
    /// Edits after which the failure was gone. Most would lose it again, so they wait for the end.
    postponed: Mutex<HashSet<u64>>,
}

impl<'a> Search<'a> {
    pub fn new(examiner: Examiner<'a>, first: Accepted, threads: usize) -> Self {
        let search = Search {
            examiner,
            best: first.into(),
            sweeps: false,
            threads,
            postponed: Mutex::default(),
        };
        search.report(true);
        search
    }

    fn report(&self, is_new: bool) {
        let (best, tests) = (&self.best.case, self.examiner.tests.load(Relaxed));
        let (lines, work_items) = (super::lines(best), work_items(best));
        if let Some(progress) = self.examiner.options.progress {
            progress(&Progress { best, is_new, lines, work_items, tests });
        }
    }

    fn keep(&mut self, accepted: Accepted) {
        self.best = accepted.into();
        self.report(true);
    }

    /// Makes a change that need not be a reduction, if the failure survives it.
    pub fn change(&mut self, change: impl FnOnce(&mut Draft)) -> bool {
        let mut draft = self.best.draft.clone();
        change(&mut draft);
        draft.unit == self.best.draft.unit
            || !self.examiner.is_interrupted()
                && self.examiner.accept(draft).map(|accepted| self.keep(accepted)).is_some()
    }

    /// Lets the postponed edits be tried again, and says whether there were any.
    pub fn resume_postponed(&mut self) -> bool {
        !std::mem::take(&mut *locked(&self.postponed)).is_empty()
    }

    /// Tries each of a pass's edits, and says whether any was kept.
    pub fn one_by_one(&mut self, pass: impl Fn(&Draft) -> Vec<Edit<'_>>) -> bool {
        self.run(1, pass)
    }

    /// Tries all of a pass's edits at once, then each half, and so on.
    pub fn by_halves(&mut self, pass: impl Fn(&Draft) -> Vec<Edit<'_>>) -> bool {
        self.run(usize::MAX, pass)
    }

    fn run(&mut self, mut together: usize, pass: impl Fn(&Draft) -> Vec<Edit<'_>>) -> bool {
        let (mut start, mut any) = (0, false);
        while !self.examiner.must_stop() {
            let base = self.best.clone();
            let edits = pass(&base.draft);
            together = together.clamp(1, edits.len().max(1));
            let groups: Vec<_> = edits.get(start..).unwrap_or(&[]).chunks(together).collect();
            match self.first_accepted(&groups) {
                Some((index, accepted)) => {
                    self.keep(accepted);
                    (start, any) = (start + index * together, true);
                }
                None if together > 1 => (start, together) = (0, together.div_ceil(2)),
                None => break,
            }
        }
        any
    }

    /// The first group of edits that is accepted, however many threads there are.
    fn first_accepted(&self, groups: &[&[Edit<'_>]]) -> Option<(usize, Accepted)> {
        let (next, end) = (AtomicUsize::new(0), AtomicUsize::new(groups.len()));
        let (size, lost) = (self.best.draft.size(), Mutex::new(Vec::new()));
        let work = |thread| loop {
            let index = next.fetch_add(1, Relaxed);
            if index >= end.load(Relaxed) || self.examiner.must_stop() {
                return None;
            }
            let key =
                self.examiner.hash(groups[index].iter().map(|edit| edit.key).collect::<Vec<_>>());
            if locked(&self.postponed).contains(&key) {
                continue;
            }
            let Some(draft) = self.edited(groups[index]).filter(|draft| draft.size() < size) else {
                continue;
            };
            match self.examiner.examine(thread, draft, true) {
                Ok(accepted) => {
                    end.fetch_min(index, Relaxed);
                    return Some((index, accepted));
                }
                Err(Refusal::DoesNotFail) => {
                    locked(&lost).push((index, key));
                    self.report(false);
                }
                Err(Refusal::Invalid) => {}
            }
        };
        let first = std::thread::scope(|scope| {
            let others = 1..self.threads.min(groups.len());
            let others: Vec<_> = others.map(|thread| scope.spawn(move || work(thread))).collect();
            let own = work(0);
            let joined = others
                .into_iter()
                .map(|other| other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            joined.chain([own]).flatten().min_by_key(|&(index, _)| index)
        });
        locked(&self.postponed).extend(locked(&lost).iter().map(|&(_, key)| key));
        first
    }

    /// Later edits go first, so that the paths of earlier ones stay true.
    fn edited(&self, edits: &[Edit<'_>]) -> Option<Draft> {
        let mut draft = self.best.draft.clone();
        edits.iter().rev().try_for_each(|edit| (edit.apply)(&mut draft))?;
        if self.sweeps {
            sweep(&mut draft);
        }
        Some(draft)
    }
}
