//! One run of a campaign: its jobs, and how they share out the seeds and the reductions.

use std::{
    num::NonZeroUsize,
    sync::{
        Condvar, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    thread,
    time::{Duration, Instant},
};

use refkern_runtime::DeviceInfo;

use super::{
    Campaign,
    error::{InFile, Result},
    folder::Folder,
    journal::Fate,
    ledger::{Ledger, Summary},
    record::{FailureKind, Record, Stage},
    report,
    seeds::Seeds,
    subject::{Outcome, Run, Subject, TRIES},
};
use crate::Features;
use crate::reduce::{ReduceOptions, Reduced};

/// Compilers and reducers recurse.
const STACK_BYTES: usize = 16 << 20;

struct Jobs<'a> {
    campaign: &'a Campaign,
    folder: &'a Folder,
    device: DeviceInfo,
    features: Features,
    started: Instant,
    progress: &'a (dyn Fn(&Summary) + Sync),
    /// A job has ended with an error or a panic.
    is_broken: AtomicBool,
    state: Mutex<State<'a>>,
    task_ended: Condvar,
}

struct State<'a> {
    ledger: Ledger<'a>,
    seeds: Seeds,
    /// How many jobs are trying seeds, and how many are reducing.
    trying: usize,
    reducing: usize,
    /// How much longer the jobs have reduced than they have tried seeds.
    reducing_lead: f64,
}

enum Task {
    Try(Vec<u64>),
    Reduce(Record),
}

pub(super) fn run(
    campaign: &Campaign,
    folder: &Folder,
    started: Instant,
    subjects: Vec<impl Subject>,
    progress: &(dyn Fn(&Summary) + Sync),
) -> Result<Summary> {
    let mut ledger = Ledger::read(folder, &campaign.known, started)?;
    let seeds = Seeds::new(campaign.first_seed, campaign.count, campaign.shard);
    ledger.forget_discarded(|seed| seeds.holds(seed));
    let untried = || seeds.left() - ledger.tried().filter(|&seed| seeds.holds(seed)).count() as u64;
    ledger.summary.run_size = campaign.count.map(|_| untried());
    progress(&ledger.summary);
    let state = Mutex::new(State { ledger, seeds, trying: 0, reducing: 0, reducing_lead: 0.0 });
    let (device, (is_broken, task_ended)) = (subjects[0].info().clone(), Default::default());
    let features = subjects[0].features().clone();
    let jobs = Jobs {
        campaign,
        folder,
        device,
        features,
        started,
        progress,
        is_broken,
        state,
        task_ended,
    };

    let worked = thread::scope(|scope| {
        let start = |subject| {
            let jobs = &jobs;
            let thread = thread::Builder::new().stack_size(STACK_BYTES);
            let started = thread.spawn_scoped(scope, move || jobs.work(subject));
            started.in_file(&campaign.folder).inspect_err(|_| jobs.is_broken.store(true, Relaxed))
        };
        let threads = subjects.into_iter().map(start).collect::<Result<Vec<_>>>()?;
        threads.into_iter().try_for_each(|thread| {
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        })
    });
    let summary = jobs.state.into_inner().unwrap_or_else(PoisonError::into_inner).ledger.close();
    worked.and(summary)
}

/// Ends the other jobs when it is dropped, unless its own job came to a good end.
struct Alarm<'a, 'b>(&'a Jobs<'b>);

impl Drop for Alarm<'_, '_> {
    fn drop(&mut self) {
        self.0.is_broken.store(true, Relaxed);
        let _state = self.0.lock();
        self.0.task_ended.notify_all();
    }
}

impl<'a> Jobs<'a> {
    fn lock(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn work(&self, mut subject: impl Subject) -> Result<()> {
        let alarm = Alarm(self);
        while let Some(task) = self.next_task(subject.batch_size()) {
            let began = Instant::now();
            match &task {
                Task::Try(seeds) => subject.try_seeds(seeds, self)?,
                Task::Reduce(record) => self.reduce(&subject, record)?,
            }
            let (mut state, took) = (self.lock(), began.elapsed().as_secs_f64());
            match task {
                Task::Try(_) => {
                    (state.trying, state.reducing_lead) =
                        (state.trying - 1, state.reducing_lead - took)
                }
                Task::Reduce(_) => {
                    (state.reducing, state.reducing_lead) =
                        (state.reducing - 1, state.reducing_lead + took)
                }
            }
            self.task_ended.notify_all();
        }
        std::mem::forget(alarm);
        Ok(())
    }

    /// While there are seeds, reductions get at most half of the jobs and half of the time.
    fn next_task(&self, batch_size: usize) -> Option<Task> {
        let (mut state, jobs) = (self.lock(), self.campaign.jobs.get());
        while !self.is_over() {
            let is_turn_to_reduce = state.reducing < jobs.div_ceil(2) && state.reducing_lead <= 0.0;
            let mut task = is_turn_to_reduce.then(|| self.claim_failure(&mut state)).flatten();
            task = task.or_else(|| claim_seeds(&mut state, batch_size, jobs));
            task = task.or_else(|| self.claim_failure(&mut state));
            if task.is_some() || state.trying + state.reducing == 0 {
                return task;
            }
            // The others may yet find something to reduce.
            state = self.task_ended.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }

    fn claim_failure(&self, state: &mut State) -> Option<Task> {
        let campaign = Some(self.campaign).filter(|campaign| !campaign.reduce_limit.is_zero())?;
        let is_ours =
            |it: &Record| campaign.shard.holds(it.seed) && !campaign.must_avoid(&it.symptom);
        let record = state.ledger.claim(is_ours)?;
        state.reducing += 1;
        Some(Task::Reduce(record))
    }

    fn reduce(&self, subject: &impl Subject, record: &Record) -> Result<()> {
        let Campaign { time, reduce_limit, stop, .. } = self.campaign;
        let left = time.map_or(Duration::MAX, |time| time.saturating_sub(self.started.elapsed()));
        let options = ReduceOptions {
            time_budget: Some(left.min(*reduce_limit)),
            stop: Some(stop),
            stop_at_hang: self.campaign.stop_at_hang,
            threads: Some(NonZeroUsize::MIN),
            ..ReduceOptions::default()
        };
        let (seed, case) = (record.seed, self.folder.case(record)?);
        // A failure that does not come every time stays as it is, for the next run to try again.
        let Some(Reduced { case: smaller, is_complete, .. }) =
            subject.reduce(seed, &case, &options)
        else {
            return Ok(());
        };
        let stage = if is_complete { Stage::Reduced } else { Stage::Interrupted };
        // The report must describe the very case that it holds, and that must fail steadily.
        let mut seen = subject.examine(seed, &smaller)?.into_symptom();
        for _ in 1..TRIES {
            if seen.as_ref().is_some_and(|seen| seen.kind != FailureKind::Hang) {
                seen = subject.examine(seed, &smaller)?.into_symptom();
            }
        }
        let Some(symptom) = seen.filter(|seen| seen.kind == record.symptom.kind) else {
            return Ok(());
        };
        let record = record.reduced(stage, &smaller, symptom);
        let ledger = &mut self.lock().ledger;
        ledger.keep(record, &smaller)?;
        (self.progress)(&ledger.summary);
        Ok(())
    }
}

fn claim_seeds(state: &mut State, batch_size: usize, jobs: usize) -> Option<Task> {
    let State { ledger, seeds, trying, .. } = state;
    // The last seeds are spread over all the jobs.
    let size = seeds.left().div_ceil((jobs - *trying) as u64).min(batch_size as u64);
    let batch: Vec<_> = seeds.filter(|&seed| !ledger.has_tried(seed)).take(size as usize).collect();
    (!batch.is_empty()).then(|| {
        *trying += 1;
        Task::Try(batch)
    })
}

impl Run for Jobs<'_> {
    fn is_over(&self) -> bool {
        let is_late = self.campaign.time.is_some_and(|time| self.started.elapsed() >= time);
        is_late || self.campaign.stop.load(Relaxed) || self.is_broken.load(Relaxed)
    }

    fn report(&self, seed: u64, outcome: Outcome) -> Result<()> {
        let fate = match outcome {
            Outcome::Agreed => Fate::Agreed,
            Outcome::Undecided => Fate::Undecided,
            Outcome::Discarded => Fate::Discarded,
            Outcome::Unconfirmed(symptom, program) => {
                self.folder.keep_unconfirmed(
                    seed,
                    &report::unconfirmed(&symptom, &program, &self.device),
                )?;
                Fate::Unconfirmed
            }
            Outcome::Failed(case, symptom) => {
                let record = Record::new(seed, &case, symptom, &self.device, &self.features);
                self.lock().ledger.keep(record, &case)?;
                self.task_ended.notify_all();
                Fate::Failed
            }
        };
        let ledger = &mut self.lock().ledger;
        ledger.note(seed, fate)?;
        (self.progress)(&ledger.summary);
        Ok(())
    }
}
