//! Loop counters: a variable that steps by a fixed amount is `start + step · n`, and the loop's
//! conditions bound `n`.

use super::{
    affine::Affine,
    evaluate::{Evaluator, Fact},
};
use crate::lanes::{Pure, Ty, Val};

/// The most operations between a variable and its next value.
const MAX_STEPS: u32 = 8;

impl Evaluator<'_> {
    /// The form of a loop's parameter.
    pub(super) fn induction(&mut self, parameter: Val) -> Option<Affine> {
        let carried = *self.survey.carried.get(&parameter)?;
        let counter = self.counter(carried.of_loop);
        // A step that depends on the parameter itself must find a form for it, and is no number.
        let stand_in = self.stand_in(parameter);
        self.learn(Fact::Form(parameter), stand_in);
        let step = self.step(parameter, carried.next?, MAX_STEPS)?;
        let ty = self.survey.values[parameter].ty;
        self.form(carried.first).plus(&counter, ty.signed(step as u64 & ty.mask()))
    }

    /// The number that `val` is greater than the parameter by, but for wrapping.
    fn step(&mut self, parameter: Val, val: Val, depth: u32) -> Option<i64> {
        if val == parameter {
            return Some(0);
        }
        let values = &self.survey.values;
        let is_narrow = values[parameter].ty == Ty::I32 && values[val].ty != Ty::Bool;
        match values.def(val).filter(|_| depth > 0)? {
            (Pure::Add, &[x, y]) => [(x, y), (y, x)].into_iter().find_map(|(from, added)| {
                self.step(parameter, from, depth - 1)?.checked_add(self.form(added).as_number()?)
            }),
            (Pure::Sub, &[x, y]) => {
                self.step(parameter, x, depth - 1)?.checked_sub(self.form(y).as_number()?)
            }
            (Pure::Truncate | Pure::SignExtend | Pure::ZeroExtend, &[x]) if is_narrow => {
                self.step(parameter, x, depth - 1)
            }
            _ => None,
        }
    }

    /// The variable for how often a loop has gone round.
    ///
    /// A comparison has a form only while its operands do not wrap, which in turn depends on the
    /// bound. So a bound is guessed from the first iteration, and kept if it then proves itself.
    fn counter(&mut self, index: usize) -> Affine {
        if let Some(known) = self.facts.get(&Fact::Counter(index)) {
            return known.clone();
        }
        if let Some(outer) = self.survey.loops[index].outer {
            refkern_ir::with_stack(|| self.counter(outer));
        }
        let (variable, counter) = (self.ranges.len(), self.fresh((0, 0)));
        self.learn(Fact::Counter(index), counter.clone());
        let last = self.last_iteration(index, variable).filter(|&guess| {
            self.ranges[variable] = (0, guess);
            self.last_iteration(index, variable).is_some_and(|last| last <= guess)
        });
        self.ranges[variable] = (0, last.unwrap_or(i64::MAX));
        counter
    }

    /// An iteration after which the loop cannot go round again. What it learns on the way rests on
    /// the counter's present range, and is forgotten.
    fn last_iteration(&mut self, index: usize, counter: usize) -> Option<i64> {
        let (facts, variables) = (self.learnt.len(), self.ranges.len());
        let limits = self.inequalities(&self.survey.loops[index].repeats_if);
        let last = |limit: &Affine| {
            let step = Some(limit.factor(counter)).filter(|&step| step > 0)?;
            let (least, _) = self.bounds(&limit.only(|variable, _| variable != counter))?;
            Some(least.checked_neg()?.div_euclid(step).checked_add(1)?.max(0))
        };
        let last = limits.iter().filter_map(last).min();
        for fact in self.learnt.split_off(facts) {
            self.facts.remove(&fact);
        }
        self.ranges.truncate(variables);
        last
    }
}
