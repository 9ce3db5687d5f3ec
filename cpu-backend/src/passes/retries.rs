//! Finds the loops that try a compare-exchange again until it succeeds.
//!
//! Such a loop waits for nobody: its exchange fails only because another has just succeeded. A
//! semaphore looks much like one, but on some path it tries a value that it has not read.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use refkern_ir::{AtomicOp, with_stack};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::lanes::{
    Action, Construct, ConstructKind, Effect, Exit, Inst, Label, Pure, Region, Tables, Val, Values,
};

/// Whether this is such a loop, always of the same place, and nothing in it needs the other lanes.
pub fn is_lone_retry(values: &Values, tables: &Tables, construct: &Construct) -> bool {
    let ConstructKind::Loop { params, .. } = &construct.kind else { return false };
    let (mut inside, mut is_alone): (FxHashSet<Val>, _) = (params.iter().copied().collect(), true);
    let mut exchanges = Vec::new();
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
            if matches!(action, Action::Atomic { op: AtomicOp::CompareExchange, .. }) {
                exchanges.push(effect);
            }
        }
        Inst::Construct(inner) => {
            inside.extend(&inner.results);
            is_alone &= !matches!(inner.kind, ConstructKind::Loop { .. });
        }
        _ => {}
    });
    is_alone
        && matches!(exchanges[..], [only] if !only.args[..2].iter().any(|val| inside.contains(val))
            && retries(values, tables, construct, only))
}

/// Whether a loop is left once this compare-exchange succeeds, and otherwise tries it again with a
/// value that it has just read from the same place.
pub fn retries(values: &Values, tables: &Tables, construct: &Construct, exchange: &Effect) -> bool {
    let ConstructKind::Loop { params, .. } = &construct.kind else { return false };
    let iteration = |succeeds| Iteration {
        values,
        tables,
        exchange,
        succeeds,
        has_tried: false,
        known: FxHashMap::default(),
        read: FxHashSet::default(),
        open: Vec::new(),
    };
    let (mut success, mut failure) = (iteration(true), iteration(false));
    if !(matches!(success.run(&construct.body), Some(Exit::Break(..))) && success.has_tried) {
        return false;
    }
    let (expected, exit) = (source(values, exchange.args[3]), failure.run(&construct.body));
    match (exit, params.iter().position(|&param| param == expected)) {
        (Some(Exit::Yield(next)), Some(position)) => failure.read.contains(&next[position]),
        _ => failure.read.contains(&expected),
    }
}

/// The value whose bits this one has.
fn source(values: &Values, mut val: Val) -> Val {
    while let Some((Pure::Bitcast | Pure::Excuse, args)) = values.def(val) {
        val = args[0];
    }
    val
}

/// Follows one iteration, given the exchange's outcome.
struct Iteration<'a> {
    values: &'a Values,
    tables: &'a Tables,
    exchange: &'a Effect,
    succeeds: bool,
    has_tried: bool,
    known: FxHashMap<Val, u64>,
    /// The values that are sure to have been read from the exchange's place in this iteration.
    read: FxHashSet<Val>,
    open: Vec<Label>,
}

impl<'a> Iteration<'a> {
    /// The exit by which a region is left, unless the loop has been left before.
    fn run(&mut self, region: &'a Region) -> Option<&'a Exit> {
        for inst in &region.insts {
            match inst {
                Inst::Pure(val) => self.pure(*val),
                Inst::Effect(effect) => self.effect(effect),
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
                    inner
                        .results
                        .iter()
                        .zip(exit.args())
                        .for_each(|(&to, &from)| self.copy(to, from));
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
            ConstructKind::Block => Some(&construct.body),
            _ => None,
        }
    }

    /// Fails if a construct whose way is not known can skip a part of the iteration.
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

    fn effect(&mut self, effect: &Effect) {
        self.has_tried |= std::ptr::eq(effect, self.exchange);
        if self.tables.sites[effect.site].action.purpose().is_some()
            && effect.args[..2] == self.exchange.args[..2]
        {
            self.read.extend(effect.results.first());
        }
    }

    fn copy(&mut self, to: Val, from: Val) {
        self.known.extend(self.bits(from).map(|bits| (to, bits)));
        self.read.extend(self.read.contains(&from).then_some(to));
    }

    fn bits(&self, val: Val) -> Option<u64> {
        self.values.constant(val).or_else(|| self.known.get(&val).copied())
    }

    fn pure(&mut self, val: Val) {
        match self.values.def(val) {
            Some((Pure::Bitcast | Pure::Excuse, args)) => self.copy(val, args[0]),
            Some((Pure::Select, &[condition, yes, no]))
                if let Some(holds) = self.bits(condition) =>
            {
                self.copy(val, if holds != 0 { yes } else { no })
            }
            _ => self.known.extend(self.evaluate(val).map(|bits| (val, bits))),
        }
    }

    fn evaluate(&self, val: Val) -> Option<u64> {
        use Pure::{FCmp, ICmp};
        let (op, args) = self.values.def(val)?;
        let is_operand =
            |own: Val| args.iter().any(|&arg| source(self.values, arg) == source(self.values, own));
        let is_outcome = is_operand(self.exchange.results[0]) && is_operand(self.exchange.args[3]);
        match op {
            ICmp(IntCC::Equal) | FCmp(FloatCC::Equal) if is_outcome => Some(self.succeeds.into()),
            ICmp(IntCC::NotEqual) | FCmp(FloatCC::NotEqual) if is_outcome => {
                Some((!self.succeeds).into())
            }
            _ => {
                let operands: Option<SmallVec<[u64; 3]>> =
                    args.iter().map(|&arg| self.bits(arg)).collect();
                let bits = op.evaluate(self.values[*args.first()?].ty, &operands?)?;
                Some(bits & self.values[val].ty.mask())
            }
        }
    }
}
