//! Decides which loops to unroll in full: short ones whose counts are constants.

use refkern_ir::Space;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::lanes::{
    Action, Construct, ConstructKind, Inst, Object, ObjectKind, Pure, Tables, Val, Values,
};

/// Instructions that unrolling may add to a function in one round.
pub const ALLOWANCE: usize = 2048;
const BUDGET: usize = 256;
/// Constant indices let a private array live in registers, which is worth much more code.
const PRIVATE_ARRAY_BUDGET: usize = 1024;
/// Constant steps show which accesses between barriers cannot race, and spare counting the rounds.
const BARRIER_BUDGET: usize = 512;
const MAX_ROUNDS: usize = 33;

pub struct Loop<'a> {
    pub values: &'a Values,
    pub construct: &'a Construct,
    pub params: &'a [Val],
    /// Each parameter's first value, where that is a constant.
    pub starts: Vec<Option<u64>>,
}

impl Loop<'_> {
    /// How many copies of the body replace the loop, if it should be unrolled. `outer_constant`
    /// gives the constants among the values that are defined outside it.
    pub fn rounds(
        &self,
        tables: &Tables,
        outer_constant: &dyn Fn(Val) -> Option<u64>,
        allowance: &mut usize,
    ) -> Option<usize> {
        if !self.construct.body.yields() {
            return Some(1);
        }
        self.starts.iter().flatten().next()?;
        let (size, budget) = self.size_and_budget(tables);
        let most = (budget.min(*allowance) / size.max(1) + 1).min(MAX_ROUNDS);
        let rounds = self.count_rounds(most, outer_constant)?;
        *allowance -= size * (rounds - 1);
        Some(rounds)
    }

    fn size_and_budget(&self, tables: &Tables) -> (usize, usize) {
        let (mut size, mut budget) = (0, BUDGET);
        self.construct.body.visit(&mut |inst| {
            size += match inst {
                Inst::Effect(effect)
                    if let action = &tables.sites[effect.site].action
                        && (action.is_conditional()
                            || matches!(
                                action,
                                Action::Require(_) | Action::CompareFlags | Action::Active
                            )) =>
                {
                    0
                }
                Inst::Effect(effect) => {
                    if matches!(tables.sites[effect.site].action, Action::Barrier { .. }) {
                        budget = budget.max(BARRIER_BUDGET);
                    }
                    let object = effect.args.first().and_then(|&arg| self.values.object(arg));
                    if object.is_some_and(|id| tables.objects[id].kind == ObjectKind::Unplaced) {
                        budget = PRIVATE_ARRAY_BUDGET;
                    }
                    match object.map(|id| &tables.objects[id]) {
                        Some(Object { size: Some(_), .. }) => 1,
                        // The guards of a tile in local memory leave the enclosing loops.
                        Some(Object { kind: ObjectKind::Argument(_, Space::Local), .. }) => 2,
                        _ => 8,
                    }
                }
                Inst::Construct(inner) if matches!(inner.kind, ConstructKind::Loop { .. }) => 24,
                Inst::Pure(val) => match self.values.def(*val) {
                    // In checked mode these are folded only once shadows are added.
                    Some((Pure::Add, &[_, y])) if self.values.constant(y) == Some(0) => 0,
                    Some((Pure::Mul, &[_, y])) if self.values.constant(y) == Some(1) => 0,
                    Some((Pure::UDiv | Pure::SDiv | Pure::URem | Pure::SRem, &[_, y]))
                        if self.values.constant(y).is_some_and(u64::is_power_of_two) =>
                    {
                        1
                    }
                    def => def.map_or(1, |(op, _)| op.cost().min(8) as usize),
                },
                _ => 1,
            };
        });
        (size, budget)
    }

    /// Runs the loop on its constants, until a branch in its own region is sure to leave it.
    fn count_rounds(
        &self,
        most: usize,
        outer_constant: &dyn Fn(Val) -> Option<u64>,
    ) -> Option<usize> {
        let body = &self.construct.body;
        let mut current = self.starts.clone();
        for round in 1..=most {
            let mut known: FxHashMap<Val, Option<u64>> =
                self.params.iter().copied().zip(current).collect();
            let look_up = |known: &FxHashMap<Val, Option<u64>>, val: Val| match known.get(&val) {
                Some(&bits) => bits,
                None => self.values.constant(val).or_else(|| outer_constant(val)),
            };
            for inst in &body.insts {
                match inst {
                    Inst::Pure(val) => {
                        let (op, args) = self.values.def(*val)?;
                        let operands: Option<SmallVec<[u64; 3]>> =
                            args.iter().map(|&arg| look_up(&known, arg)).collect();
                        let bits = operands.and_then(|operands| {
                            op.evaluate(self.values[*args.first()?].ty, &operands)
                        });
                        known.insert(*val, bits.map(|bits| bits & self.values[*val].ty.mask()));
                    }
                    Inst::Construct(inner) => {
                        if let ConstructKind::If { condition, .. } = inner.kind
                            && !inner.body.yields()
                            && look_up(&known, condition) == Some(1)
                        {
                            return Some(round);
                        }
                        known.extend(inner.results.iter().map(|&val| (val, None)));
                    }
                    Inst::Effect(effect) => {
                        known.extend(effect.results.iter().map(|&val| (val, None)));
                    }
                    Inst::Get(val, _) => drop(known.insert(*val, None)),
                    Inst::Set(..) | Inst::Guard(_) => {}
                }
            }
            current = body.exit.args().iter().map(|&val| look_up(&known, val)).collect();
        }
        None
    }
}
