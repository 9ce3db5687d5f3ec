//! A work-group's asynchronous copies, from their calls to their waits.

use refkern_runtime::{FindingKind, WorkItem};

use crate::{
    exec::{Log, Run, operands::Operands, services::Turn},
    lanes::{Action, Purpose, SiteId},
};

/// The two pointers, the count, the two strides and the event.
const ARGUMENTS: usize = 8;

#[derive(Default)]
pub struct Copies {
    pending: Vec<Pending>,
    /// Numbers the copies; a copy that is given no event has its own number as one.
    issued: u32,
    /// The first work-item's arguments to the latest copy, and the event that it gave.
    latest: ([u64; ARGUMENTS], u64),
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

    pub(in crate::exec) fn end_group(&mut self, run: &Run<'_>, log: &mut Log, is_complete: bool) {
        self.issued = 0;
        for Pending { site, item, .. } in self.pending.drain(..).filter(|_| is_complete) {
            let message = || "the work-group ended without waiting for this copy".to_owned();
            log.report(&run.compiled.tables.sites[site], FindingKind::UnawaitedCopy, item, message);
        }
    }
}

impl Turn<'_, '_> {
    /// The group has just met here, and its first work-item comes first.
    pub(in crate::exec) fn checked_async_copy(
        &mut self,
        action: &Action,
        operands: &mut Operands<'_>,
    ) {
        let (lane, site, item) = (self.lane, self.site, self.work_item());
        let Some(copies) = self.state.checker.as_mut().map(|checker| &mut checker.copies) else {
            return;
        };
        let arguments: [u64; ARGUMENTS] =
            std::array::from_fn(|position| operands.get(position, lane));
        if item.local != [0; 3] {
            let (expected, event) = copies.latest;
            operands.set(0, lane, event);
            if arguments != expected {
                let message = || {
                    "this work-item's arguments to the copy differ from those of its group's first"
                        .to_owned()
                };
                self.report(FindingKind::BarrierDivergence, message);
            }
            return;
        }
        copies.issued = copies.issued.saturating_add(1);
        let event = Some(arguments[ARGUMENTS - 1])
            .filter(|&given| given != 0)
            .unwrap_or(copies.issued.into());
        copies.pending.push(Pending { number: copies.issued, event, site, item });
        (copies.latest, copies.is_copying) = ((arguments, event), true);
        operands.set(0, lane, event);
        self.async_copy(action, operands);
        self.state.checker.iter_mut().for_each(|checker| checker.copies.is_copying = false);
    }

    pub(in crate::exec) fn await_copies(&mut self, (object, start): (usize, u64), count: i32) {
        for index in 0..u64::try_from(count).unwrap_or(0) {
            let Some(cell) =
                self.check((object, start.wrapping_add(8 * index)), 8, 1, Purpose::Read)
            else {
                return;
            };
            let event = cell.read(0, 8);
            self.state
                .checker
                .iter_mut()
                .for_each(|checker| checker.copies.pending.retain(|copy| copy.event != event));
        }
    }
}
