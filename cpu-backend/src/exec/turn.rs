//! One lane's turn at an effect, and what lasts from one turn to the next.

use std::sync::MutexGuard;

use refkern_runtime::{FindingKind, WorkItem, backend::UnfencedWrites};

use super::{
    check::{Checker, StoredCauses},
    deal::Record,
    log::{Log, ranked},
    races::Shared,
    run::Run,
};
use crate::lanes::SiteId;

/// What the runtime keeps for one call of the kernel.
pub(super) struct State<'a, 'run> {
    pub run: &'run Run<'run>,
    pub checker: Option<&'a mut Checker<'run>>,
    pub log: &'a mut Log,
    pub local_memory: *mut u8,
    pub group: [u64; 3],
    /// Work-items that came to a barrier without the rest of their gang.
    pub stranded: Vec<(WorkItem, SiteId)>,
    /// Work-items of a group that a trap has ended.
    pub trapped: Vec<WorkItem>,
    pub causes: StoredCauses,
    pub unfenced: UnfencedWrites,
}

pub(super) struct Turn<'a, 'run> {
    pub state: &'a mut State<'a, 'run>,
    pub record: Record<'a>,
    pub frame: *mut u8,
    pub site: SiteId,
    /// All the lanes that take a turn.
    pub mask: u64,
    pub lane: usize,
    /// Held while a replay follows the lanes.
    pub shared: Option<MutexGuard<'run, Shared>>,
}

/// A lane's place in the launch, with the slowest dimension first.
fn place(run: &Run<'_>, group: [u64; 3], record: Record<'_>, lane: usize) -> [u64; 3] {
    let (local, own) = (run.launch.grid.local, record.coordinates(lane));
    [2, 1, 0].map(|dim| group[dim] * local[dim] + own[dim])
}

pub(super) fn work_item(
    run: &Run<'_>,
    group: [u64; 3],
    record: Record<'_>,
    lane: usize,
) -> WorkItem {
    ranked(&run.launch.grid, place(run, group, record, lane))
}

impl Turn<'_, '_> {
    pub fn work_item(&self) -> WorkItem {
        work_item(self.state.run, self.state.group, self.record, self.lane)
    }

    /// The work-item's place in the launch, with the slowest dimension first.
    pub fn rank(&self) -> [u64; 3] {
        place(self.state.run, self.state.group, self.record, self.lane)
    }

    pub fn report(&mut self, kind: FindingKind, message: impl FnOnce() -> String) {
        let (site, item) = (&self.state.run.compiled.tables.sites[self.site], self.work_item());
        self.state.log.report(site, kind, item, message);
    }

    /// The checker's number for this lane's work-item.
    pub fn own_id(&self) -> u64 {
        let first = self.state.checker.as_ref().map(|checker| checker.first_id(self.record));
        first.unwrap_or(0) + self.lane as u64
    }

    pub fn interrupt(&mut self) {
        let blamed = (Some(self.state.run.compiled.tables.sites[self.site].span), self.work_item());
        self.state.log.interrupted.get_or_insert(blamed);
    }
}
