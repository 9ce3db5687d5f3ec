//! The guards that start an attempt, with only the loads that they need.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::with_stack;
use rustc_hash::FxHashSet;

use super::{Attempts, Run};
use crate::{
    abi::pointer,
    lanes::{Direct, Effect, Pure, Purpose, Ty, Val, Vals},
    passes::rewrite::Rewrite,
};

impl Attempts<'_> {
    /// Makes the loads that a value depends on, whose guards have passed.
    fn load_for(&mut self, run: &Run<'_>, old: Val) -> Val {
        if self.known(old).is_none() {
            let load = run.loads.get(&old);
            let operands: Vals = match load {
                Some(load) => load.operands().skip(pointer::LEN).collect(),
                None => self.old.def(old).map_or(&[][..], |(_, args)| args).into(),
            };
            for operand in operands {
                with_stack(|| self.load_for(run, operand));
            }
            load.into_iter().for_each(|load| self.effect(load));
        }
        self.val(old)
    }

    pub(super) fn guards(&mut self, run: &mut Run<'_>) {
        let mut passed = FxHashSet::default();
        let mut for_launch = self.b.constant(Ty::Bool, 1);
        let all =
            run.effects.iter().flat_map(|effect| &effect.direct).flat_map(|direct| &direct.guards);
        // Buffers that share an index need one comparison, with the least of their sizes.
        let mut limits: Vec<(Val, Val)> = Vec::new();
        for guard in all.filter_map(|&guard| self.renamed[guard]) {
            if self.b.ty(guard) != Ty::Bool || passed.contains(&guard) {
                continue;
            }
            if self.b.is_same_for_all_gangs(guard) {
                for_launch = self.b.binary(Pure::And, guard, for_launch);
            } else if let Some((Pure::ICmp(IntCC::UnsignedLessThan), &[index, limit])) =
                self.b.values.def(guard)
                && self.b.is_same_for_all_gangs(limit)
            {
                match limits.iter_mut().find(|known| known.0 == index) {
                    Some((_, least)) => *least = self.b.binary(Pure::UMin, *least, limit),
                    None => limits.push((index, limit)),
                }
            } else {
                continue;
            }
            passed.insert(guard);
        }
        self.b.guard(for_launch);
        for (index, limit) in limits {
            let is_below = self.b.compare(IntCC::UnsignedLessThan, index, limit);
            self.b.guard(is_below);
        }
        for effect in run.effects.clone() {
            let Some(direct) = &effect.direct else {
                let faulty = self.load_for(run, effect.suspicion.unwrap_or(effect.args[0]));
                match self.b.values.def(faulty) {
                    Some((Pure::Bits, &[lanes])) => self.require_zero(run, lanes),
                    _ => {
                        let sound = self.b.not(faulty);
                        self.b.guard(sound);
                    }
                }
                for &result in &effect.results {
                    let zero = self.zero_like(result);
                    self.rename(result, zero);
                }
                continue;
            };
            for &guard in &direct.guards {
                let guard = self.load_for(run, guard);
                if passed.insert(guard) {
                    self.b.guard(guard);
                }
            }
            if direct.shadow.is_some() && self.action(effect).purpose() != Some(Purpose::Write) {
                self.require_defined(run, effect, direct);
            }
        }
        for zero in std::mem::take(&mut run.zeros) {
            let mut holds = match self.b.ty(zero) {
                Ty::Bool => self.b.not(zero),
                _ => self.b.compare_with(IntCC::Equal, zero, 0),
            };
            if self.b.values[holds].wide {
                holds = self.b.pure(Pure::Bits, self.tables.mask_type(), &[holds]);
            }
            self.b.guard(holds);
        }
    }

    /// Has the attempt fail on an undefined bit in what an access reads, or in an atomic's
    /// operands.
    fn require_defined(&mut self, run: &mut Run<'_>, effect: &Effect, direct: &Direct) {
        for operand in effect.operands().skip(pointer::LEN) {
            self.load_for(run, operand);
        }
        let fresh = |&old: &Val| {
            self.b.opaque(self.old[old].ty, self.old[old].wide, self.old[old].ty.mask())
        };
        let shadows: Vals = effect.results[effect.results.len() / 2..].iter().map(fresh).collect();
        let site = self.tables.shadow_site(effect.site, Purpose::Read);
        self.access(site, direct, true, Vals::new(), shadows.clone());
        let given = self.vals(&effect.args[(pointer::LEN + effect.args.len()) / 2..]);
        shadows.into_iter().chain(given).for_each(|shadow| self.require_zero(run, shadow));
    }

    fn require_zero(&mut self, run: &mut Run<'_>, val: Val) {
        if self.b.values.constant(val) == Some(0) {
            return;
        }
        let kind = |val: Val| (self.b.ty(val), self.b.values[val].wide);
        match run.zeros.iter_mut().find(|other| kind(**other) == kind(val)) {
            Some(others) => *others = self.b.binary(Pure::Or, *others, val),
            None => run.zeros.push(val),
        }
    }
}
