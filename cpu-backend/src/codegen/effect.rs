//! Effects: in line where they have a direct form, and otherwise through the runtime.

use std::mem::offset_of;

use cranelift_codegen::ir::{InstBuilder, Value, types};

use super::{Gen, Mask, Regs};
use crate::{
    abi::{Context, Task},
    lanes::{Action, Effect, ObjectKind, SiteId, Ty, Val},
};

/// A private object of more bytes than this, for the whole gang, is cleared by the runtime.
const INLINE_CLEAR_BYTES: u64 = 512;

impl Gen<'_> {
    pub(super) fn effect(&mut self, effect: &Effect) {
        let Effect { site, ref args, ref results, .. } = *effect;
        if let Some(direct) = &effect.direct {
            self.note_in_journal(site, direct);
        }
        let regs = match (&self.tables.sites[site].action, &effect.direct) {
            (Action::Barrier { .. }, _) => return self.barrier(site),
            (Action::Fence(_), _) => {
                self.cursor.ins().fence();
                if self.tables.synchronisation.needs_clocks() {
                    let is_closed = self.is_journal_closed();
                    self.service_if(is_closed, site, args);
                }
                Regs::new()
            }
            (Action::Active, _) => [self.long_mask()][..].into(),
            (Action::SubGroupBarrier(_), _) => return self.note_sub_group_barrier(site, args[0]),
            (Action::Check(_) | Action::StoreCauses { .. }, _) => return self.check(effect),
            // Only an attempt's fallback gets here, so the call need not be avoided.
            (Action::LoadCauses { .. }, _) => self.service(Task::Effect(site), &args[1..], results),
            (&Action::Clear { defined }, _) if self.clear_inline(args[0], defined).is_some() => {
                return self.clear_causes(effect);
            }
            (_, None) => self.service(Task::Effect(site), args, results),
            (Action::Load { parts, .. }, Some(direct)) => self.load(direct, parts, results),
            (&Action::Atomic { op, scalar, ordering, .. }, Some(direct)) => {
                self.atomic(direct, op, (scalar, ordering.order), args, results.first().copied())
            }
            (action, Some(direct)) => return self.store(direct, action.parts(), args),
        };
        self.bind(results, regs);
    }

    /// Every lane is cleared: one that is idle here has no use for the object's old contents.
    fn clear_inline(&mut self, object: Val, defined: bool) -> Option<()> {
        let object = &self.tables.objects[self.values.object(object)?];
        let ObjectKind::Private { offset, .. } = object.kind else { return None };
        let bytes = Some(object.size? * u64::from(self.variant.width))
            .filter(|&n| n <= INLINE_CLEAR_BYTES)?;
        let shadow = (offset + self.tables.private_bytes, if defined { 0 } else { u64::MAX });
        for (start, bits) in [(offset, 0)].into_iter().chain(self.tables.checked.then_some(shadow))
        {
            let vectors =
                Regs::from_elem(self.vector_of(Ty::I32, |_| bits), bytes.div_ceil(16) as usize);
            self.put(&vectors, self.at.frame, start as i32);
        }
        Some(())
    }

    /// The runtime holds the causes of undefined bits, and must clear the object too if it has any.
    fn clear_causes(&mut self, effect: &Effect) {
        if self.tables.stored_causes.any() {
            let has_causes = self.context_field(types::I32, offset_of!(Context, has_causes));
            self.service_if(has_causes, effect.site, &effect.args);
        }
    }

    fn service_if(&mut self, condition: Value, site: SiteId, args: &[Val]) {
        let (call, done) = (self.block(), self.block());
        self.branch(condition, (call, &[]), (done, &[]));
        self.enter_cold(call);
        self.service(Task::Effect(site), args, &[]);
        self.jump(done, &[]);
        self.enter(done);
    }

    /// Calls the runtime for the active lanes in which the effect's condition holds.
    fn check(&mut self, effect: &Effect) {
        let (mask, mut faulty) = (self.mask, self.one(effect.args[0]));
        if self.values[effect.args[0]].ty != Ty::Bool {
            faulty = self.restrict(effect.args[0]);
            self.mask = Mask::Some(faulty);
        }
        self.service_if(faulty, effect.site, &effect.args[1..]);
        self.mask = mask;
    }
}
