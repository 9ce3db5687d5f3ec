//! Lets a gang that waits in a loop give way to the other gangs of its group.
//!
//! A round then takes several passes over the gangs. The first starts them all after the same
//! barrier, and each later one goes on with those that have given way. Any gang may be the first to
//! stop, and the others are compared with that one.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, Value, condcodes::IntCC, types};

use super::{Gen, UNCHECKED};
use crate::{
    abi::{Context, Gang},
    lanes::{Region, SiteId},
};

/// The context's `resume` in a later pass, where each gang has its own.
const EACH_ITS_OWN: u32 = u32::MAX;

impl Gen<'_> {
    /// Whether a loop with this body gives way at its back edge.
    pub(super) fn may_spin(&self, body: &Region) -> bool {
        let mut polls = false;
        if self.tables.gives_way {
            body.visit_effects(|own| {
                polls |= self.tables.sites[own.site].action.ordering().is_some()
            });
        }
        polls
    }

    /// Goes on here in the next pass.
    pub(super) fn give_way(&mut self, site: SiteId) {
        let after = self.block();
        self.barriers.push((site, after));
        let number = self.int32(self.barriers.len() as u32);
        self.put(&[number], self.at.gang, offset_of!(Gang, resume) as i32);
        self.put(&[number], self.at.context, offset_of!(Context, has_given_way) as i32);
        self.jump(self.next_gang, &[]);
        self.enter(after);
    }

    /// Makes this the gang that others are compared with, unless one has stopped before it.
    pub(super) fn note_stop(&mut self) {
        if !self.tables.gives_way {
            return;
        }
        let (is_first, done) = (self.block(), self.block());
        let has_stopped = self.context_field(types::I32, offset_of!(Context, has_stopped));
        self.branch(has_stopped, (done, &[]), (is_first, &[]));
        self.enter(is_first);
        let fields = [
            (offset_of!(Context, has_stopped), self.int32(1)),
            (offset_of!(Context, first_to_stop), self.at.gang),
            (offset_of!(Context, first_frame), self.at.frame),
        ];
        fields.into_iter().for_each(|(at, value)| self.put(&[value], self.at.context, at as i32));
        self.jump(done, &[]);
        self.enter(done);
    }

    /// Has later passes go by this gang, which has stopped. Their last target is the next gang.
    pub(super) fn pass_by(&mut self) {
        let last = self.int32(self.barriers.len() as u32 + 1);
        self.put(&[last], self.at.gang, offset_of!(Gang, resume) as i32);
    }

    /// Starts another pass if any gang has given way. Otherwise gives where they all stopped.
    pub(super) fn finish_passes(&mut self, dispatch: Block) -> Value {
        let (again, done, no) = (self.block(), self.block(), self.int32(0));
        let has_given_way = self.context_field(types::I32, offset_of!(Context, has_given_way));
        self.branch(has_given_way, (again, &[]), (done, &[]));
        self.enter(again);
        self.put(&[no], self.at.context, offset_of!(Context, has_given_way) as i32);
        let own = self.int32(EACH_ITS_OWN);
        self.start_pass(dispatch, own);
        self.enter(done);
        self.put(&[no], self.at.context, offset_of!(Context, has_stopped) as i32);
        let first = self.context_field(types::I64, offset_of!(Context, first_to_stop));
        self.cursor.ins().load(types::I32, UNCHECKED, first, offset_of!(Gang, stop) as i32)
    }

    /// Where this gang goes on, given the context's `resume`.
    pub(super) fn own_resume(&mut self, common: Value) -> Value {
        let (own, marker) = (
            self.fetch_as((types::I32, 1), self.at.gang, offset_of!(Gang, resume) as i32),
            self.int32(EACH_ITS_OWN),
        );
        let is_own = self.cursor.ins().icmp(IntCC::Equal, common, marker);
        self.cursor.ins().select(is_own, own[0], common)
    }
}
