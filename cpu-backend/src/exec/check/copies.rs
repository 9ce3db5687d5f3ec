//! A work-group's asynchronous copies, from their calls to their waits.

use std::{num::NonZeroU32, ops::Range};

use refkern_runtime::{FindingKind, WorkItem};

use crate::{
    exec::{log::Log, races::Memory},
    lanes::{Role, SiteId, Tables},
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
    sides: [Option<Side>; 2],
    /// When it started, by a replay's clock.
    time: u64,
}

/// The bytes from a copy's first element to its last, in its target or its source.
pub struct Side {
    pub memory: Memory,
    pub bytes: Range<u64>,
    pub role: Role,
}

impl Copies {
    /// The copy that is making accesses now, if any is.
    pub fn current(&self) -> Option<NonZeroU32> {
        NonZeroU32::new(self.issued).filter(|_| self.is_copying)
    }

    pub fn is_pending(&self, number: NonZeroU32) -> bool {
        self.pending.binary_search_by_key(&number.get(), |copy| copy.number).is_ok()
    }

    pub fn any_pending(&self) -> bool {
        !self.pending.is_empty()
    }

    /// When the oldest copy that has not been waited for started.
    pub fn first_pending(&self) -> Option<u64> {
        self.pending.first().map(|copy| copy.time)
    }

    /// Whether an access may conflict with a pending copy, other than the one that makes it.
    pub fn meet(&self, memory: Memory, bytes: &Range<u64>, role: Role) -> bool {
        let others = &self.pending[..self.pending.len() - usize::from(self.is_copying)];
        others.iter().flat_map(|copy| copy.sides.iter().flatten()).any(|side| {
            side.memory == memory
                && side.role.conflicts(role)
                && side.bytes.start < bytes.end
                && bytes.start < side.bytes.end
        })
    }

    /// Starts a copy for the group's first work-item, and gives its event.
    pub fn start(
        &mut self,
        arguments: [u64; ARGUMENTS],
        site: SiteId,
        item: WorkItem,
        sides: [Option<Side>; 2],
        time: u64,
    ) -> u64 {
        self.issued = self.issued.saturating_add(1);
        let given = arguments[ARGUMENTS - 1];
        let event = if given == 0 { self.issued.into() } else { given };
        self.pending.push(Pending { number: self.issued, event, site, item, sides, time });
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
