//! Finds the loops that try a compare-exchange again until it succeeds.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use refkern_ir::{AtomicOp, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::lanes::{
    Action, Construct, ConstructKind, Effect, Exit, Inst, Label, Pure, Region, Tables, Val, Values,
};

/// Whether this is a loop that a work-item leaves once its compare-exchange, always of the same
/// place, has succeeded; and in which nothing needs the other lanes.
pub fn is_retry(values: &Values, tables: &Tables, construct: &Construct) -> bool {
    let ConstructKind::Loop { params, .. } = &construct.kind else { return false };
    let (mut inside, mut is_alone): (FxHashSet<Val>, _) = (params.iter().copied().collect(), true);
    construct.body.visit(&mut |inst| match inst {
        Inst::Pure(val) => {
            inside.insert(*val);
            is_alone &= !values.def(*val).is_some_and(|(op, _)| op.crosses_lanes());
        }
        Inst::Effect(effect) => {
            let action = &tables.sites[effect.site].action;
            inside.extend(&effect.results);
            is_alone &= action.purpose().is_some()
                || action.is_conditional()
                || matches!(action, Action::Fence(_));
        }
        Inst::Construct(inner) => {
            inside.extend(&inner.results);
            is_alone &= !matches!(inner.kind, ConstructKind::Loop { .. });
        }
        _ => {}
    });
    let mut success = Success {
        values,
        tables,
        inside,
        exchange: None,
        known: FxHashMap::default(),
        open: Vec::new(),
    };
    is_alone
        && matches!(success.run(&construct.body), Some(Exit::Break(..)))
        && success.exchange.is_some()
}

/// Follows one iteration in which the exchange succeeds.
struct Success<'a> {
    values: &'a Values,
    tables: &'a Tables,
    /// The values that the loop defines.
    inside: FxHashSet<Val>,
    /// What the exchange found, and what it expected.
    exchange: Option<[Val; 2]>,
    known: FxHashMap<Val, u64>,
    open: Vec<Label>,
}

impl<'a> Success<'a> {
    /// The exit by which a region is left, unless the loop has been left before.
    fn run(&mut self, region: &'a Region) -> Option<&'a Exit> {
        for inst in &region.insts {
            match inst {
                Inst::Pure(val) => self.known.extend(self.evaluate(*val).map(|bits| (*val, bits))),
                Inst::Effect(effect) => self.note(effect),
                Inst::Construct(inner) => {
                    let Some(arm) = self.arm_taken(inner) else {
                        self.pass_over(inner)?;
                        continue;
                    };
                    self.open.push(inner.label);
                    let exit = with_stack(|| self.run(arm))?;
                    self.open.pop();
                    if matches!(exit, Exit::Break(label, _) if *label != inner.label) {
                        return Some(exit);
                    }
                    for (&result, &arg) in inner.results.iter().zip(exit.args()) {
                        self.known.extend(self.bits(arg).map(|bits| (result, bits)));
                    }
                }
                _ => {}
            }
        }
        Some(&region.exit)
    }

    fn arm_taken(&self, construct: &'a Construct) -> Option<&'a Region> {
        match &construct.kind {
            ConstructKind::If { condition, otherwise } => {
                Some(if self.bits(*condition)? != 0 { &construct.body } else { otherwise })
            }
            _ => Some(&construct.body),
        }
    }

    /// Fails if a branch that may go either way can skip a part of the iteration.
    fn pass_over(&self, construct: &Construct) -> Option<()> {
        let skips = |construct: &Construct| {
            let ends_open =
                |exit: &Exit| matches!(exit, Exit::Break(to, _) if self.open.contains(to));
            construct.regions().any(|region| ends_open(&region.exit))
        };
        let mut any_skips = skips(construct);
        for region in construct.regions() {
            region.visit(&mut |inst| any_skips |= matches!(inst, Inst::Construct(c) if skips(c)));
        }
        (!any_skips).then_some(())
    }

    fn note(&mut self, effect: &Effect) {
        let action = &self.tables.sites[effect.site].action;
        if matches!(action, Action::Atomic { op: AtomicOp::CompareExchange, .. })
            && !effect.args[..2].iter().any(|val| self.inside.contains(val))
        {
            self.exchange = Some([effect.results[0], self.uncast(effect.args[3])]);
        }
    }

    fn uncast(&self, val: Val) -> Val {
        match self.values.def(val) {
            Some((Pure::Bitcast, &[bits])) => bits,
            _ => val,
        }
    }

    fn bits(&self, val: Val) -> Option<u64> {
        self.values.constant(val).or_else(|| self.known.get(&val).copied())
    }

    fn evaluate(&self, val: Val) -> Option<u64> {
        use Pure::{FCmp, ICmp};
        let (op, args) = self.values.def(val)?;
        let compares_outcome = self.exchange.is_some_and(|pair| {
            pair.iter().all(|&own| args.iter().any(|&arg| self.uncast(arg) == own))
        });
        match op {
            ICmp(IntCC::Equal) | FCmp(FloatCC::Equal) if compares_outcome => Some(1),
            ICmp(IntCC::NotEqual) | FCmp(FloatCC::NotEqual) if compares_outcome => Some(0),
            _ => {
                let operands: Option<SmallVec<[u64; 3]>> =
                    args.iter().map(|&arg| self.bits(arg)).collect();
                let bits = op.evaluate(self.values[*args.first()?].ty, &operands?)?;
                Some(bits & self.values[val].ty.mask())
            }
        }
    }
}
