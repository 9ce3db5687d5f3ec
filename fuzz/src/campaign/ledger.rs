//! All that a campaign knows, kept in step with its folder.

use std::{
    collections::{BTreeMap, HashSet},
    time::{Duration, Instant},
};

use refkern_case::Case;

use super::{
    error::Result,
    folder::Folder,
    group::{Basis, by_cause},
    journal::{Fate, History, Journal, Tally},
    known::Known,
    record::{Record, Stage},
    report::{Failure, Reports},
};

/// The most work that a kill can undo, beside the cases in hand. Failures never wait.
const JOURNAL_PERIOD: Duration = Duration::from_secs(1);

/// Where a campaign stands.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Summary {
    /// The seeds of all the runs in the folder.
    pub total: Tally,
    /// The times of those runs, added up.
    pub total_time: Duration,
    /// The seeds of this run.
    pub run: Tally,
    /// How long this run has taken.
    pub run_time: Duration,
    /// How many seeds this run set out to try, if it has a count.
    pub run_size: Option<u64>,
    /// One for each cause, known ones too.
    pub failures: Vec<Failure>,
    /// How many failing seeds wait to be reduced.
    pub waiting: usize,
}

impl Summary {
    /// The failures that the list of known ones does not have.
    pub fn new_failures(&self) -> impl Iterator<Item = &Failure> {
        self.failures.iter().filter(|failure| !failure.is_known)
    }
}

pub(super) struct Ledger<'a> {
    folder: &'a Folder,
    known: &'a Known,
    started: Instant,
    history: History,
    /// Made when there is first something to write.
    journal: Option<Journal>,
    unwritten: Vec<(u64, Fate)>,
    last_written: Instant,
    records: BTreeMap<u64, Record>,
    reports: Reports,
    /// The seeds to reduce, the most promising first.
    queue: Vec<u64>,
    /// Those that this run has begun to reduce.
    claimed: HashSet<u64>,
    pub summary: Summary,
}

impl<'a> Ledger<'a> {
    pub fn read(folder: &'a Folder, known: &'a Known, started: Instant) -> Result<Ledger<'a>> {
        let (mut history, records) = (History::read(&folder.journals())?, folder.records()?);
        // A kill may have come between a record and its line in the journal.
        records.keys().for_each(|&seed| history.note(seed, Fate::Failed));
        let total_time = Duration::try_from_secs_f64(history.seconds).unwrap_or_default();
        let summary = Summary { total: history.tally(), total_time, ..Summary::default() };
        let (journal, unwritten, reports, queue, claimed) = Default::default();
        let mut ledger = Ledger {
            folder,
            known,
            started,
            history,
            journal,
            unwritten,
            last_written: started,
            records,
            reports,
            queue,
            claimed,
            summary,
        };
        ledger.regroup()?;
        ledger.reports.sweep(folder)?;
        Ok(ledger)
    }

    /// Lets this run try the discarded seeds again, since a time limit may have been the cause.
    pub fn forget_discarded(&mut self, is_ours: impl Fn(u64) -> bool) {
        self.history.fates.retain(|&seed, fate| *fate != Fate::Discarded || !is_ours(seed));
        self.summary.total = self.history.tally();
    }

    pub fn tried(&self) -> impl Iterator<Item = u64> {
        self.history.fates.keys().copied()
    }

    pub fn has_tried(&self, seed: u64) -> bool {
        self.history.fates.contains_key(&seed)
    }

    /// A later word on a seed takes the place of an earlier one.
    pub fn note(&mut self, seed: u64, fate: Fate) -> Result<()> {
        let earlier = self.history.fates.insert(seed, fate);
        for tally in [&mut self.summary.total, &mut self.summary.run] {
            earlier.into_iter().for_each(|earlier| *tally.of(earlier) -= 1);
            *tally.of(fate) += 1;
        }
        self.unwritten.push((seed, fate));
        self.advance_clock();
        if self.last_written.elapsed() >= JOURNAL_PERIOD { self.write_journal() } else { Ok(()) }
    }

    /// Stores a new failure, or a smaller case of an old one.
    pub fn keep(&mut self, record: Record, case: &Case) -> Result<()> {
        self.folder.keep(&record, case)?;
        self.records.insert(record.seed, record);
        self.advance_clock();
        self.regroup()
    }

    /// The next of these failures to reduce, which no other job will be given.
    pub fn claim(&mut self, is_ours: impl Fn(&Record) -> bool) -> Option<Record> {
        let free = self.queue.iter().filter(|seed| !self.claimed.contains(seed));
        let record = free.map(|seed| &self.records[seed]).find(|record| is_ours(record))?.clone();
        self.claimed.insert(record.seed);
        Some(record)
    }

    /// Writes what is left to write, and reads what other runs in the folder did meanwhile.
    pub fn close(mut self) -> Result<Summary> {
        self.advance_clock();
        if self.journal.is_some() || !self.unwritten.is_empty() || !self.claimed.is_empty() {
            self.write_journal()?;
        }
        let Summary { run, run_time, run_size, .. } = self.summary;
        let all = Ledger::read(self.folder, self.known, self.started)?.summary;
        Ok(Summary { run, run_time, run_size, ..all })
    }

    fn advance_clock(&mut self) {
        let now = self.started.elapsed();
        self.summary.total_time += now - self.summary.run_time;
        self.summary.run_time = now;
    }

    fn write_journal(&mut self) -> Result<()> {
        let journal = match &mut self.journal {
            Some(journal) => journal,
            none => none.insert(Journal::create(&self.folder.journals())?),
        };
        journal.append(&self.unwritten, self.summary.run_time.as_secs_f64())?;
        self.unwritten.clear();
        self.last_written = Instant::now();
        Ok(())
    }

    fn regroup(&mut self) -> Result<()> {
        let groups = by_cause(self.records.values());
        self.summary.failures = self.reports.update(self.folder, &groups, self.known)?;

        // Those like no known cause come first, and each group gets a turn before any gets two.
        let mut waiting = Vec::new();
        for group in &groups {
            let is_known = self.known.matches(&group.cause);
            let mut members = group.to_reduce(is_known).to_vec();
            members.sort_by_key(|member| (member.stage != Stage::Interrupted, member.source_bytes));
            let is_check = (is_known, group.basis == Basis::Constructs);
            waiting.extend((0..).zip(members).map(|(turn, member)| (is_check, turn, member.seed)));
        }
        waiting.sort_unstable();
        self.queue = waiting.into_iter().map(|(.., seed)| seed).collect();
        self.summary.waiting = self.queue.len();
        Ok(())
    }
}
