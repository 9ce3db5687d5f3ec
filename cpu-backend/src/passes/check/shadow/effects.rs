//! What undefined bits mean to each effect: where they are a fault, and how they reach memory.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::Space;

use super::Shadower;
use crate::lanes::{
    Action, Effect, Fault, Origins, Publication, Pure, SiteId, Ty, Use, Val, Vals, cause,
};

impl Shadower<'_> {
    pub(super) fn shadow_effect(&mut self, effect: &Effect) {
        let (site, olds) = (effect.site, &effect.args[..]);
        let mut args: Vals = olds.iter().map(|&arg| self.val(arg)).collect();
        match self.tables.sites[site].action {
            Action::Order(_) | Action::SubGroupBarrier(_) if !self.tables.filters_anything() => {
                return;
            }
            Action::CompareFlags if self.b.values.constant(args[0]).is_some() => return,
            Action::Require(usage @ Use::Divisor) => {
                self.refuse_poisoned(site, usage, olds);
                return;
            }
            Action::Require(usage @ Use::Output) => {
                let is_unwritten = self.is_all_unwritten(olds);
                return self.report_undefined(site, usage, olds, is_unwritten);
            }
            Action::Require(usage) => return self.require(site, usage, olds),
            Action::Check(_) => {
                let undefined = self.any_undefined(&olds[1..]);
                let defined = self.b.not(undefined);
                args[0] = self.b.binary(Pure::And, args[0], defined);
            }
            Action::Copy { .. } => self.require(site, Use::Address, olds),
            Action::AsyncCopy { .. } => {
                self.require(site, Use::Address, &olds[..4]);
                self.require(site, Use::Synchronisation, &olds[4..7]);
            }
            Action::Load { .. } | Action::Store { .. } | Action::Atomic { .. } => {
                return self.access(effect, args);
            }
            _ => {}
        }
        let results = self.define_with_shadows(&effect.results);
        self.b.effect(site, args, results);
    }

    fn access(&mut self, effect: &Effect, mut args: Vals) {
        let (site, (pointer, stored)) = (effect.site, effect.args.split_at(2));
        self.require(site, Use::Address, pointer);
        let action = &self.tables.sites[site].action;
        let (is_atomic, publishes) =
            (matches!(action, Action::Atomic { .. }), self.tables.publishes(self.old, effect));
        let is_generic = self.tables.space(self.old, effect) == Some(Space::Generic);
        let is_global = match is_generic {
            true => self.b.lies_in(args[0], Space::Global),
            false => self.b.constant(Ty::Bool, publishes.is_some().into()),
        };
        self.only_if = Some(is_global);
        let in_global = match publishes {
            Some(Publication::Scalar) => {
                self.require(site, Use::Output, stored);
                self.b.constant(Ty::Bool, 1)
            }
            Some(publication) => self.publish_parts(site, publication, stored),
            None => self.b.constant(Ty::Bool, 0),
        };
        self.only_if = Some(self.b.not(is_global));
        let elsewhere = match is_atomic {
            true => self.refuse_poisoned(site, Use::LocalAtomic, stored),
            false => self.b.constant(Ty::Bool, 0),
        };
        self.only_if = None;
        // What has been reported is stored as defined.
        let is_reported = self.b.select(is_global, in_global, elsewhere);
        let is_shadowed = self.tables.is_shadowed_access(self.old, effect);
        for &old in stored.iter().filter(|_| is_shadowed) {
            let shadow = self.shadow(old);
            let is_always_reported =
                publishes.is_some() && !is_generic && !self.taints[old].causes.unwritten;
            let none = self.b.like(shadow, 0);
            args.push(if is_always_reported {
                none
            } else {
                self.b.select(is_reported, none, shadow)
            });
        }
        let (place, results) = ([args[0], args[1]], self.define_with_shadows(&effect.results));
        self.b.effect(site, args, results);
        if is_shadowed
            && self.tables.keeps_causes(self.old, effect)
            && self.tables.stored_causes.any()
        {
            self.move_causes(effect, place);
        }
    }

    /// Has the runtime keep the causes of what was just stored, or give those of what was loaded.
    fn move_causes(&mut self, effect: &Effect, [object, offset]: [Val; 2]) {
        let (parts, mut results) =
            (self.tables.sites[effect.site].action.parts().to_vec(), Vals::new());
        let (action, args) = if !effect.results.is_empty() {
            for &old in &effect.results {
                results.push(*self.causes[old].insert(self.b.unknown(Ty::I32)));
            }
            let is_needed = self.any_undefined(&effect.results);
            (Action::LoadCauses { parts }, Vals::from_slice(&[is_needed, object, offset]))
        } else {
            let stored = &effect.args[2..];
            let mut args = Vals::from_slice(&[self.any_undefined(stored), object, offset]);
            args.extend(stored.iter().map(|&old| self.cause(old)));
            (Action::StoreCauses { parts }, args)
        };
        let site = self.tables.site_beside(effect.site, action);
        self.tables.sites[site].is_silent = true;
        self.b.effect(site, args, results);
    }

    /// Checks the parts of a vector or an aggregate that goes to global memory. Gives whether
    /// anything is reported.
    fn publish_parts(&mut self, at: SiteId, publication: Publication, olds: &[Val]) -> Val {
        let mut is_faulty = self.any_of(olds, Self::is_computed);
        if let Publication::Whole(_) = publication {
            let is_unwritten = self.is_all_unwritten(olds);
            is_faulty = self.b.binary(Pure::Or, is_faulty, is_unwritten);
        }
        self.report_undefined(at, Use::Output, olds, is_faulty);
        let is_poisoned = self.refuse_poisoned(at, Use::Output, olds);
        self.b.binary(Pure::Or, is_faulty, is_poisoned)
    }

    /// Whether nobody wrote any of these. A scalar counts as unwritten if its lowest bit is, and
    /// it has no defined bits but zeros, such as widening adds.
    fn is_all_unwritten(&mut self, olds: &[Val]) -> Val {
        if !olds.iter().all(|&old| self.taints[old].causes.unwritten) {
            return self.b.constant(Ty::Bool, 0);
        }
        let is_written = self.any_of(olds, |this, old| {
            let (val, shadow) = (this.val(old), this.shadow(old));
            let bits = this.b.cast(Pure::Bitcast, this.b.ty(shadow), val);
            let (telling, defined) = (this.b.with(Pure::Or, bits, 1), this.b.not(shadow));
            let written = this.b.binary(Pure::And, telling, defined);
            let has_data = this.b.compare_with(IntCC::NotEqual, written, 0);
            let cause = this.cause(old);
            let has_other_cause = this.b.compare_with(IntCC::NotEqual, cause, cause::UNWRITTEN);
            this.b.binary(Pure::Or, has_data, has_other_cause)
        });
        self.b.not(is_written)
    }

    fn any_of(&mut self, olds: &[Val], test: impl Fn(&mut Self, Val) -> Val) -> Val {
        olds.iter().fold(self.b.constant(Ty::Bool, 0), |any, &old| {
            let holds = test(self, old);
            self.b.binary(Pure::Or, any, holds)
        })
    }

    /// Reports any undefined bit of these values.
    fn require(&mut self, at: SiteId, usage: Use, olds: &[Val]) {
        if self.tables.sites[at].is_silent {
            return;
        }
        let is_uninitialised = self.any_of(olds, |this, old| {
            let (is_undefined, is_poisoned) = (this.any_undefined(&[old]), this.is_poisoned(old));
            if is_undefined == is_poisoned {
                return this.b.constant(Ty::Bool, 0);
            }
            this.b.binary(Pure::Xor, is_undefined, is_poisoned)
        });
        self.report_undefined(at, usage, olds, is_uninitialised);
        self.refuse_poisoned(at, usage, olds);
    }

    fn report_undefined(&mut self, at: SiteId, usage: Use, olds: &[Val], condition: Val) {
        let mut origins: Origins =
            olds.iter().flat_map(|&old| self.taints[old].origins.clone()).collect();
        origins.sort_unstable();
        origins.dedup();
        self.check(at, Fault::Undefined(usage, origins), &[condition]);
    }

    /// Reports the deferred fault that has left any of these undefined. Gives whether one has.
    fn refuse_poisoned(&mut self, at: SiteId, usage: Use, olds: &[Val]) -> Val {
        let (mut any, mut greatest) = (self.b.constant(Ty::Bool, 0), self.b.constant(Ty::I32, 0));
        for &old in olds {
            if !self.taints[old].causes.poisoned {
                continue;
            }
            let (is_poisoned, own) = (self.is_poisoned(old), self.cause(old));
            let greater = self.b.binary(Pure::SMax, greatest, own);
            greatest = self.b.select(is_poisoned, greater, greatest);
            any = self.b.binary(Pure::Or, any, is_poisoned);
        }
        self.check(at, Fault::Poisoned(usage), &[any, greatest]);
        any
    }

    fn check(&mut self, at: SiteId, fault: Fault, args: &[Val]) {
        let mut args = Vals::from_slice(args);
        if let Some(holds) = self.only_if {
            args[0] = self.b.binary(Pure::And, args[0], holds);
        }
        if self.b.values.constant(args[0]) != Some(0) {
            let site = self.tables.site_beside(at, Action::Check(fault));
            self.b.effect(site, args, Vals::new());
        }
    }
}
