//! Effects: in line where they have a direct form, and otherwise through the runtime.

use cranelift_codegen::ir::InstBuilder;

use super::{Gen, Mask, Regs};
use crate::{
    abi::Task,
    lanes::{Action, Effect, ObjectKind, Ty, Val},
};

/// A private object of more bytes than this, for the whole gang, is cleared by the runtime.
const INLINE_CLEAR_BYTES: u64 = 512;

impl Gen<'_> {
    pub(super) fn effect(&mut self, effect: &Effect) {
        let Effect { site, ref args, ref results, .. } = *effect;
        let regs = match (&self.tables.sites[site].action, &effect.direct) {
            (Action::Barrier { .. }, _) => return self.barrier(site),
            (Action::Fence, _) => {
                self.cursor.ins().fence();
                Regs::new()
            }
            (Action::Check(_), _) => return self.check(effect),
            (&Action::Clear { defined }, _) if self.clear_inline(args[0], defined).is_some() => {
                return;
            }
            (_, None) => self.service(Task::Effect(site), args, results),
            (Action::Load { parts, .. }, Some(direct)) => self.load(direct, parts, results),
            (&Action::Atomic { op, signed, .. }, Some(direct)) => {
                self.atomic(direct, op, signed, args, results.first().copied())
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

    /// Has the runtime report a fault for the active lanes in which its condition holds.
    fn check(&mut self, effect: &Effect) {
        let (mask, mut faulty) = (self.mask, self.one(effect.args[0]));
        if self.values[effect.args[0]].ty != Ty::Bool {
            faulty = self.restrict(effect.args[0]);
            self.mask = Mask::Some(faulty);
        }
        let (report, done) = (self.block(), self.block());
        self.branch(faulty, (report, &[]), (done, &[]));
        self.enter_cold(report);
        self.service(Task::Effect(effect.site), &effect.args[1..], &[]);
        self.jump(done, &[]);
        self.enter(done);
        self.mask = mask;
    }
}
