//! Gathering a launch's faults so that the result does not depend on the schedule.

use std::collections::{BTreeMap, BTreeSet, btree_map::Entry};

use refkern_ir::{SourceKind, Sources, Span};
use smallvec::SmallVec;

use super::RaceDiagnosis;
use crate::{Finding, FindingKind, WorkItem};

type Spans = SmallVec<[Span; 2]>;

/// Ends the message of a finding in a module with no debug information.
const NO_LINES: &str = " (compile with -g to see source lines)";

/// Collects faults: one finding for each kind and set of spans, told by its lowest work-item.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    sites: BTreeMap<(Spans, FindingKind), Site>,
}

/// What there is to tell of one fault.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Details {
    /// What happened.
    pub message: String,
    /// The calls that led to the main span, innermost first.
    pub calls: Vec<Span>,
    /// Who made a race's other access.
    pub other: Option<WorkItem>,
    /// Whether a race is a hand-off; see [`Finding::hand_off`].
    pub hand_off: bool,
}

impl Details {
    /// A fault of one work-item's.
    pub fn new(message: String, calls: Vec<Span>) -> Details {
        Details { message, calls, ..Details::default() }
    }

    /// The same, as a race with another work-item.
    #[must_use]
    pub fn racing(self, other: WorkItem, hand_off: bool) -> Details {
        Details { other: Some(other), hand_off, ..self }
    }
}

#[derive(Clone, Debug)]
struct Site {
    spans: Spans,
    work_item: WorkItem,
    details: Details,
    count: u64,
    callers: BTreeSet<Span>,
}

impl Site {
    /// Of two faults at a site, the one for which this is less is told.
    fn precedence(&self) -> (bool, [u64; 3]) {
        (self.details.hand_off, rank(&self.work_item))
    }
}

/// Work-items are ordered by their global linear ids.
fn rank(work_item: &WorkItem) -> [u64; 3] {
    let [x, y, z] = work_item.global;
    [z, y, x]
}

impl Findings {
    /// No findings; it allocates nothing.
    pub fn new() -> Findings {
        Findings::default()
    }

    /// Whether nothing has been added.
    pub fn is_empty(&self) -> bool {
        self.sites.is_empty()
    }

    /// Whether a fault of this kind has been added.
    pub fn has(&self, kind: FindingKind) -> bool {
        self.sites.keys().any(|(_, own)| *own == kind)
    }

    /// Records one fault, whose main span is the first. `message` is called only if this may be
    /// the one to tell; of one work-item's faults at a site, the first is kept.
    pub fn add(
        &mut self,
        kind: FindingKind,
        spans: &[Span],
        work_item: WorkItem,
        message: impl FnOnce() -> String,
    ) {
        let details = || Details::new(message(), Vec::new());
        self.add_many_detailed(kind, spans, work_item, 1, details);
    }

    /// As [`add`](Self::add), with more to tell. A race that is no hand-off is told before any
    /// that is one, so that allowing hand-offs hides nothing else.
    pub fn add_detailed(
        &mut self,
        kind: FindingKind,
        spans: &[Span],
        work_item: WorkItem,
        details: impl FnOnce() -> Details,
    ) {
        self.add_many_detailed(kind, spans, work_item, 1, details);
    }

    /// Records `count` faults at once, of which `work_item`'s is the lowest.
    pub fn add_many_detailed(
        &mut self,
        kind: FindingKind,
        spans: &[Span],
        work_item: WorkItem,
        count: u64,
        details: impl FnOnce() -> Details,
    ) {
        self.site(kind, spans, work_item, count, details);
    }

    /// Records one fault that is no race, with the calls that led to it, innermost first.
    pub fn add_called(
        &mut self,
        kind: FindingKind,
        (span, calls): (Span, &[Span]),
        work_item: WorkItem,
        message: impl FnOnce() -> String,
    ) {
        let details = || Details::new(message(), calls.to_vec());
        self.site(kind, &[span], work_item, 1, details).callers.extend(calls);
    }

    fn site(
        &mut self,
        kind: FindingKind,
        spans: &[Span],
        work_item: WorkItem,
        count: u64,
        details: impl FnOnce() -> Details,
    ) -> &mut Site {
        let mut key = Spans::from_slice(spans);
        key.sort_unstable();
        key.dedup();
        let callers = BTreeSet::new();
        let site =
            |count| Site { spans: spans.into(), work_item, details: details(), count, callers };
        match self.sites.entry((key, kind)) {
            Entry::Vacant(entry) => entry.insert(site(count)),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                known.count = known.count.saturating_add(count);
                if known.details.hand_off || rank(&work_item) < rank(&known.work_item) {
                    let new = site(known.count);
                    if new.precedence() < known.precedence() {
                        *known = Site { callers: std::mem::take(&mut known.callers), ..new };
                    }
                }
                known
            }
        }
    }

    /// Adds all that another thread collected.
    pub fn merge(&mut self, other: Findings) {
        for ((_, kind), site) in other.sites {
            let known = self.site(kind, &site.spans, site.work_item, site.count, || site.details);
            known.callers.extend(site.callers);
        }
    }

    /// Drops the races that a sub-group's missed barrier would have ordered.
    pub fn excuse_missed_barriers(&mut self, diagnosis: &RaceDiagnosis<'_>) {
        let diverged =
            self.sites.keys().filter(|(_, kind)| *kind == FindingKind::BarrierDivergence);
        let missed: Vec<Span> = diverged.flat_map(|(spans, _)| spans.clone()).collect();
        self.sites.retain(|_, site| match (&site.spans[..], site.details.other) {
            (&[this, that], Some(other)) if !missed.is_empty() => {
                !diagnosis.has_barrier_between(&missed, [this, that], [site.work_item, other])
            }
            _ => true,
        });
    }

    /// The findings, in source order. A `same-value-race` is left out where the same spans have a
    /// `data-race`, unless only that is a hand-off.
    pub fn finish(mut self, sources: &Sources) -> Vec<Finding> {
        let races = self.sites.iter().filter(|((_, kind), _)| *kind == FindingKind::DataRace);
        let races: BTreeMap<Spans, bool> =
            races.map(|((spans, _), site)| (spans.clone(), site.details.hand_off)).collect();
        let undefined = self.sites.keys().filter(|(_, kind)| *kind == FindingKind::Uninitialized);
        let undefined: BTreeSet<Spans> = undefined.map(|(spans, _)| spans.clone()).collect();
        let diverged = self.has(FindingKind::BarrierDivergence);
        self.sites.retain(|(spans, kind), site| {
            match kind {
                FindingKind::SameValueRace => {
                    races.get(spans).is_none_or(|&hand_off| hand_off && !site.details.hand_off)
                }
                // A group that stops at a barrier leaves unwritten what others go on to read.
                FindingKind::Uninitialized => !diverged,
                // Where an undefined address leads is no second fault.
                FindingKind::OutOfBounds => diverged || !undefined.contains(spans),
                _ => true,
            }
        });
        let finding = |((_, kind), site): ((Spans, FindingKind), Site)| {
            let Details { mut message, calls, other, hand_off } = site.details;
            let callers = frames(sources, site.spans.first().into_iter().chain(&site.callers));
            let callers = callers.into_iter().skip(1).filter(|_| other.is_none());
            let callers = BTreeSet::from_iter(callers).into_iter();
            let callers = callers.filter_map(|span| sources.locate(span)).collect();
            let mut frames =
                frames(sources, site.spans.first().into_iter().chain(&calls)).into_iter();
            let main = if site.spans.is_empty() { None } else { frames.next() };
            if main.is_some_and(|span| sources.kind(span) == Some(SourceKind::Binary)) {
                message.push_str(NO_LINES);
            }
            let mut locations = Vec::new();
            let spans = main.into_iter().chain(site.spans.iter().skip(1).copied());
            for location in spans.filter_map(|span| sources.locate(span)) {
                if !locations.contains(&location) {
                    locations.push(location);
                }
            }
            let calls = frames.filter_map(|span| sources.locate(span)).collect();
            let (work_item, count) = (Some(site.work_item), site.count);
            Finding { kind, message, locations, work_item, calls, callers, other, hand_off, count }
        };
        self.sites.into_iter().map(finding).collect()
    }
}

/// A span and the calls that led to it, inlined ones too, innermost first. If any is the user's own
/// code, those of libraries are left out.
fn frames<'a>(sources: &Sources, spans: impl Iterator<Item = &'a Span>) -> Vec<Span> {
    let mut frames = Vec::new();
    for frame in spans.flat_map(|&span| sources.with_inlined_calls(span)) {
        // The statements of a library's function may have the place of the user's call.
        if !frames.contains(&frame) {
            frames.push(frame);
        }
    }
    if frames.iter().any(|&frame| sources.kind(frame) == Some(SourceKind::User)) {
        frames.retain(|&frame| sources.kind(frame).is_none_or(|kind| kind == SourceKind::User));
    }
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_result_does_not_depend_on_how_faults_are_split_between_threads() {
        let mut sources = Sources::default();
        let file = sources.add("k.cl", "a\nb\n");
        let (a, b) = (Span { file, start: 0, end: 1 }, Span { file, start: 2, end: 3 });
        let faults = [
            (FindingKind::DataRace, vec![b, a], [0, 1, 0]),
            (FindingKind::OutOfBounds, vec![b], [3, 0, 0]),
            (FindingKind::DataRace, vec![a, b], [5, 0, 0]),
            (FindingKind::DataRace, vec![b, a], [0, 0, 1]),
        ];
        for split in 0..1 << faults.len() {
            let mut threads = [Findings::new(), Findings::new()];
            for (index, (kind, spans, global)) in faults.iter().enumerate() {
                let item = WorkItem { global: *global, ..WorkItem::default() };
                threads[split >> index & 1].add(*kind, spans, item, || format!("{global:?}"));
            }
            let [mut all, other] = threads;
            all.merge(other);
            let found = all.finish(&sources);
            let found: Vec<_> = found.iter().map(|f| (f.lines(), &*f.message, f.count)).collect();
            assert_eq!(found, [(vec![1, 2], "[5, 0, 0]", 3), (vec![2], "[3, 0, 0]", 1)]);
        }
    }
}
