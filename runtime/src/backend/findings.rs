//! Gathering a launch's faults so that the result does not depend on the schedule.

use std::collections::{BTreeMap, btree_map::Entry};

use refkern_ir::{Sources, Span};
use smallvec::SmallVec;

use crate::{Finding, FindingKind, WorkItem};

type Spans = SmallVec<[Span; 2]>;

/// Collects faults: one finding for each kind and set of spans, told by its lowest work-item.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    sites: BTreeMap<(Spans, FindingKind), Site>,
}

#[derive(Clone, Debug)]
struct Site {
    spans: Spans,
    work_item: WorkItem,
    message: String,
    count: u64,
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

    /// Records one fault, whose main span is the first. `message` is called only if this is the
    /// lowest work-item so far; of one work-item's faults at a site, the first is kept.
    pub fn add(
        &mut self,
        kind: FindingKind,
        spans: &[Span],
        work_item: WorkItem,
        message: impl FnOnce() -> String,
    ) {
        self.add_many(kind, spans, work_item, 1, message);
    }

    /// Records `count` faults at once, of which `work_item`'s is the lowest.
    pub fn add_many(
        &mut self,
        kind: FindingKind,
        spans: &[Span],
        work_item: WorkItem,
        count: u64,
        message: impl FnOnce() -> String,
    ) {
        let mut key = Spans::from_slice(spans);
        key.sort_unstable();
        key.dedup();
        let site = |count| Site { spans: spans.into(), work_item, message: message(), count };
        match self.sites.entry((key, kind)) {
            Entry::Vacant(entry) => drop(entry.insert(site(count))),
            Entry::Occupied(entry) => {
                let known = entry.into_mut();
                known.count = known.count.saturating_add(count);
                if rank(&work_item) < rank(&known.work_item) {
                    *known = site(known.count);
                }
            }
        }
    }

    /// Adds all that another thread collected.
    pub fn merge(&mut self, other: Findings) {
        for ((_, kind), site) in other.sites {
            self.add_many(kind, &site.spans, site.work_item, site.count, || site.message);
        }
    }

    /// The findings, in source order.
    pub fn finish(self, sources: &Sources) -> Vec<Finding> {
        let finding = |((_, kind), site): ((Spans, FindingKind), Site)| {
            let mut locations = Vec::new();
            for location in site.spans.iter().filter_map(|&span| sources.locate(span)) {
                if !locations.contains(&location) {
                    locations.push(location);
                }
            }
            let Site { message, work_item, count, .. } = site;
            Finding { kind, message, locations, work_item: Some(work_item), count }
        };
        self.sites.into_iter().map(finding).collect()
    }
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
