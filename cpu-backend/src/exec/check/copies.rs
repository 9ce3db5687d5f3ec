//! A work-group's asynchronous copies, from their calls to their waits.

use refkern_runtime::{FindingKind, WorkItem};

use crate::{
    exec::log::Log,
    lanes::{SiteId, Tables},
};

/// The two pointers, the count, the two strides and the event.
const ARGUMENTS: usize = 8;

#[derive(Default)]
pub struct Copies {
    pending: Vec<Pending>,
    /// Numbers the copies; a copy that is given no event has its own number as one.
    issued: u32,
    /// The first work-item's arguments to the latest copy, and the event that it gave.
    pub latest: ([u64; ARGUMENTS], u64),
    is_copying: bool,
}

struct Pending {
    number: u32,
    event: u64,
    site: SiteId,
    item: WorkItem,
}

impl Copies {
    /// The copy that is making accesses now, if any is.
    pub fn current(&self) -> Option<u32> {
        self.is_copying.then_some(self.issued)
    }

    pub fn is_pending(&self, number: u32) -> bool {
        self.pending.binary_search_by_key(&number, |copy| copy.number).is_ok()
    }

    /// Starts a copy for the group's first work-item, and gives its event.
    pub fn start(&mut self, arguments: [u64; ARGUMENTS], site: SiteId, item: WorkItem) -> u64 {
        self.issued = self.issued.saturating_add(1);
        let given = arguments[ARGUMENTS - 1];
        let event = if given == 0 { self.issued.into() } else { given };
        self.pending.push(Pending { number: self.issued, event, site, item });
        (self.latest, self.is_copying) = ((arguments, event), true);
        event
    }

    pub fn finish_accesses(&mut self) {
        self.is_copying = false;
    }

    pub fn wait(&mut self, event: u64) {
        self.pending.retain(|copy| copy.event != event);
    }

    /// `is_complete` unless the group was cut short.
    pub fn end_group(&mut self, tables: &Tables, log: &mut Log, is_complete: bool) {
        self.issued = 0;
        for Pending { site, item, .. } in self.pending.drain(..).filter(|_| is_complete) {
            let message = || "the work-group ended without waiting for this copy".to_owned();
            log.report(&tables.sites[site], FindingKind::UnawaitedCopy, item, message);
        }
    }
}
