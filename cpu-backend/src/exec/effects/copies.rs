//! Asynchronous copies, and the waits for them.

use refkern_runtime::FindingKind;

use crate::{
    exec::{operands::Operands, turn::Turn},
    lanes::{Action, Purpose},
};

impl Turn<'_, '_> {
    pub(super) fn async_copy(&mut self, action: &Action, operands: &Operands<'_>) {
        let [mut to, mut from] = [0, 2].map(|position| operands.plain_pointer(position, self.lane));
        let [count, to_stride, from_stride] =
            [4, 5, 6].map(|position| operands.get(position, self.lane));
        for _ in 0..count {
            if self.state.run.watchdog.expired() {
                return self.interrupt();
            }
            self.copy(action, to, from, operands);
            (to.1, from.1) = (to.1.wrapping_add(to_stride), from.1.wrapping_add(from_stride));
        }
    }

    /// The group has just met here, and its first work-item comes first.
    pub(super) fn checked_async_copy(&mut self, action: &Action, operands: &mut Operands<'_>) {
        let (lane, site, item) = (self.lane, self.site, self.work_item());
        let Some(copies) = self.state.checker.as_mut().map(|checker| &mut checker.copies) else {
            return;
        };
        let arguments = std::array::from_fn(|position| operands.get(position, lane));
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
        operands.set(0, lane, copies.start(arguments, site, item));
        self.async_copy(action, operands);
        self.state.checker.iter_mut().for_each(|checker| checker.copies.finish_accesses());
    }

    pub(super) fn await_copies(&mut self, (object, start): (usize, u64), count: i32) {
        for index in 0..u64::try_from(count).unwrap_or(0) {
            let Some(cell) =
                self.check((object, start.wrapping_add(8 * index)), 8, 1, Purpose::Read)
            else {
                return;
            };
            let event = cell.read(0, 8);
            self.state.checker.iter_mut().for_each(|checker| checker.copies.wait(event));
        }
    }
}
