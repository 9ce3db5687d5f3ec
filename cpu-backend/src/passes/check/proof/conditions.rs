//! What the conditions around an access say of the variables: `x < width` narrows `x`.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use smallvec::SmallVec;

use super::{
    affine::{Affine, Range, Variable},
    evaluate::Evaluator,
};
use crate::lanes::{Pure, Ty, Val};

/// The most levels of `&&`, `||`, `!`, `min` and `max` that are looked through.
const MAX_DEPTH: u32 = 5;

/// The ranges that are narrower for one access than for the whole launch.
#[derive(Default)]
pub struct Narrowed(SmallVec<[(Variable, Range); 4]>);

impl Evaluator<'_> {
    pub fn range(&self, narrowed: &Narrowed, variable: Variable) -> Range {
        let own = narrowed.0.iter().rfind(|own| own.0 == variable);
        own.map_or(self.ranges[variable], |own| own.1)
    }

    /// Forms that are at most 0 wherever all these conditions are as stated.
    pub fn inequalities(&mut self, conditions: &[(Val, bool)]) -> Vec<Affine> {
        let mut found = Vec::new();
        for &(condition, holds) in conditions {
            self.assume(condition, holds, MAX_DEPTH, &mut found);
        }
        found
    }

    fn assume(&mut self, condition: Val, holds: bool, depth: u32, found: &mut Vec<Affine>) {
        let values = &self.survey.values;
        if let Some(known) = self.form(condition).as_number() {
            return found.push(Affine::number(((known != 0) != holds).into()));
        }
        let Some((op, &[x, y])) = values.def(condition).filter(|_| depth > 0) else { return };
        match (op, holds) {
            (Pure::And, true) | (Pure::Or, false) => {
                self.assume(x, holds, depth - 1, found);
                self.assume(y, holds, depth - 1, found);
            }
            (Pure::Xor, _) if values.constant(y) == Some(1) => {
                self.assume(x, !holds, depth - 1, found)
            }
            (Pure::ICmp(cc), _) if values[x].ty != Ty::Bool => {
                let cc = if holds { cc } else { cc.complement() };
                let signed = cc.unsigned() != cc || cc == IntCC::Equal;
                let mut at_most = |x, y, gap| self.at_most([x, y], gap, signed, depth, found);
                match cc.unsigned() {
                    IntCC::Equal => {
                        at_most(x, y, 0);
                        at_most(y, x, 0);
                    }
                    IntCC::UnsignedLessThan => at_most(x, y, 1),
                    IntCC::UnsignedLessThanOrEqual => at_most(x, y, 0),
                    IntCC::UnsignedGreaterThan => at_most(y, x, 1),
                    IntCC::UnsignedGreaterThanOrEqual => at_most(y, x, 0),
                    _ => {}
                }
            }
            _ => {}
        }
    }

    /// Notes that `x + gap <= y`.
    fn at_most(
        &mut self,
        [x, y]: [Val; 2],
        gap: i64,
        signed: bool,
        depth: u32,
        found: &mut Vec<Affine>,
    ) {
        let (min, max) = if signed { (Pure::SMin, Pure::SMax) } else { (Pure::UMin, Pure::UMax) };
        let values = &self.survey.values;
        let stronger = match (values.def(x), values.def(y)) {
            (_, Some((op, &[a, b]))) if op == min => vec![[x, a], [x, b]],
            (Some((op, &[a, b])), _) if op == max => vec![[a, y], [b, y]],
            _ => Vec::new(),
        };
        for pair in stronger.into_iter().filter(|_| depth > 0) {
            self.at_most(pair, gap, signed, depth - 1, found);
        }
        if let (Some(x), Some(y)) = (self.exact(x, signed), self.exact(y, signed)) {
            found.extend(x.plus(&y, -1).and_then(|form| form.plus(&Affine::number(gap), 1)));
        }
    }

    /// `None` if the inequalities cannot all hold.
    pub fn narrow(&self, inequalities: &[Affine]) -> Option<Narrowed> {
        let mut narrowed = Narrowed::default();
        for limit in inequalities {
            let Some((least, _)) = limit.bounds(|variable| self.range(&narrowed, variable)) else {
                continue;
            };
            if least > 0 {
                return None;
            }
            // Each variable may move only so far from the end at which the form is least.
            for &(variable, factor) in &limit.terms {
                let (low, high) = self.range(&narrowed, variable);
                let room = least.unsigned_abs() / factor.unsigned_abs();
                if room < high.abs_diff(low) {
                    let range = match factor > 0 {
                        true => (low, low.wrapping_add_unsigned(room)),
                        false => (high.wrapping_sub_unsigned(room), high),
                    };
                    narrowed.0.push((variable, range));
                }
            }
        }
        Some(narrowed)
    }

    /// A form's bounds. An inequality that has the form's own terms bounds it more closely than the
    /// variables' ranges do.
    pub fn bounds_where(
        &self,
        form: &Affine,
        narrowed: &Narrowed,
        inequalities: &[Affine],
    ) -> Option<Range> {
        let bounds = |form: &Affine| form.bounds(|variable| self.range(narrowed, variable));
        let (mut least, mut most) = bounds(form)?;
        for limit in inequalities {
            let Some(&(variable, factor)) = limit.terms.first() else { continue };
            let Some(times) = form.factor(variable).checked_div(factor) else { continue };
            let rest = times.checked_neg().and_then(|times| form.clone().plus(limit, times));
            match rest.as_ref().and_then(bounds) {
                Some((_, high)) if times > 0 => most = most.min(high),
                Some((low, _)) if times < 0 => least = least.max(low),
                _ => {}
            }
        }
        Some((least, most))
    }
}
