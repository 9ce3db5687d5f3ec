//! A barrier: the gang stops, having checked that it meets the rest of its group.

use std::mem::offset_of;

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC, types};

use super::{Gen, Mask, UNCHECKED};
use crate::{
    abi::{Context, Task},
    lanes::SiteId,
};

impl Gen<'_> {
    pub(super) fn barrier(&mut self, site: SiteId) {
        if let Mask::Some(active) = self.mask {
            // These lanes wait for ever; the others run on, to show where they stop.
            let (partial, whole) = (self.block(), self.block());
            let expected = self.mask_bits(Mask::Entry);
            let is_partial = self.cursor.ins().icmp(IntCC::NotEqual, active, expected);
            self.branch(is_partial, (partial, &[]), (whole, &[]));
            self.enter_cold(partial);
            self.service(Task::Effect(site), &[], &[]);
            self.jump(self.rendezvous, &[]);
            self.enter(whole);
        }
        self.note_stop();
        for counter in self.loops.clone().into_iter().flatten() {
            let first = self.context_field(types::I64, offset_of!(Context, first_frame));
            let [own, expected] = [self.at.frame, first]
                .map(|frame| self.cursor.ins().load(types::I64, UNCHECKED, frame, counter));
            self.diverge_unless_equal(own, expected);
        }
        let after = self.block();
        self.barriers.push((site, after));
        let number = self.int32(self.barriers.len() as u32);
        self.jump(self.stop, &[number]);
        self.enter(after);
        self.mask = Mask::Entry;
    }

    pub(super) fn diverge_unless_equal(&mut self, x: Value, y: Value) {
        let (differ, next) = (self.block(), self.block());
        let equal = self.cursor.ins().icmp(IntCC::Equal, x, y);
        self.branch(equal, (next, &[]), (differ, &[]));
        self.enter_cold(differ);
        let yes = self.int32(1);
        self.cursor.ins().store(
            UNCHECKED,
            yes,
            self.at.context,
            offset_of!(Context, diverged) as i32,
        );
        self.jump(next, &[]);
        self.enter(next);
    }
}
