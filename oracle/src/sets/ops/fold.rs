//! Many values joined in any order and any association, as by a reduction or by atomics.

use refkern_ir::{Combine, Op, Scalar};

use super::{Floats, Outcome, arithmetic::real_product, integer};
use crate::{
    FloatRules,
    sets::{
        Cause,
        value::{Format, Range, Set, sum_down, sum_up},
    },
};

/// The values that a fold has taken so far.
pub(crate) struct Folding<'a> {
    combine: Combine,
    scalar: Scalar,
    rules: &'a FloatRules,
    state: State,
}

enum State {
    /// The order cannot matter.
    Plain(Outcome),
    Sum(Sum),
    Product(Product),
}

impl<'a> Folding<'a> {
    pub fn new(combine: Combine, scalar: Scalar, rules: &'a FloatRules) -> Folding<'a> {
        let state = match combine {
            Combine::Add if scalar.is_float() => State::Sum(Sum::EMPTY),
            Combine::Mul if scalar.is_float() => State::Product(Product::EMPTY),
            _ => State::Plain(Ok(Set::exactly(scalar, combine.identity(scalar)).seen_as(scalar))),
        };
        Folding { combine, scalar, rules, state }
    }

    fn floats(&self) -> Floats<'a> {
        Floats::new(Format::of_size(self.scalar.size() as u8), self.rules)
    }

    pub fn take(&mut self, x: Set) {
        let (floats, op) = (self.floats(), self.combine.op(self.scalar));
        match &mut self.state {
            State::Sum(sum) => sum.take(floats, x, false),
            State::Product(product) => product.take(floats, x),
            State::Plain(Err(_)) => {}
            State::Plain(Ok(so_far)) if !self.scalar.is_float() => {
                self.state = State::Plain(integer::apply(op, self.scalar, [*so_far, x, x]));
            }
            // OpenCL C does not say what the least of some floats is if one of them is a NaN.
            State::Plain(Ok(_)) if x.rounded(floats.format).nan => {
                self.state = State::Plain(Err(Cause::OutsideDomain(op)));
            }
            State::Plain(Ok(so_far)) => {
                let args = [*so_far, x, x];
                let least = floats.require_finite([x]).and_then(|()| floats.selection(op, args));
                self.state = State::Plain(least);
            }
        }
    }

    pub fn result(&self) -> Outcome {
        match &self.state {
            // The fold of no floats is an infinity.
            &State::Plain(Ok(set)) if self.scalar.is_float() => {
                self.floats().require_finite([set]).map(|()| set)
            }
            State::Plain(outcome) => *outcome,
            State::Sum(sum) => sum.result(self.floats()),
            State::Product(product) => product.result(self.floats()),
        }
    }
}

/// What bounds a sum of floats, however it is taken.
#[derive(Clone, Copy)]
pub(crate) struct Sum {
    count: u64,
    /// The true sum.
    real: Range,
    /// The true sums of the terms above zero, and of the sizes of those below.
    above: f64,
    below: f64,
    /// A power of two that divides every term, or 0.
    quantum: f64,
    /// A term that is surely a NaN or an infinity.
    special: Option<f64>,
    takes_loose_product: bool,
}

impl Sum {
    pub const EMPTY: Sum = Sum {
        count: 0,
        real: Range::new(-0.0, -0.0),
        above: 0.0,
        below: 0.0,
        quantum: f64::INFINITY,
        special: None,
        takes_loose_product: false,
    };

    /// Adds a term, which with `is_optional` may also be left out.
    pub fn take(&mut self, floats: Floats<'_>, term: Set, is_optional: bool) {
        let mut x = floats.fusable_operand(term);
        self.takes_loose_product |= term.is_product();
        self.quantum = self.quantum.min(if x.is_point() { quantum(x.low) } else { 0.0 });
        if is_optional {
            x = x.hull(Range::point(-0.0));
        }
        if x.is_point() && !x.is_finite() {
            self.special = Some(self.special.unwrap_or(0.0) + x.corners()[0]);
        }
        self.count += 1;
        self.real.nan |= x.nan;
        if x.has_numbers() {
            self.real.low = sum_down(self.real.low, x.low);
            self.real.high = sum_up(self.real.high, x.high);
            self.above = sum_up(self.above, x.high.max(0.0));
            self.below = sum_up(self.below, (-x.low).max(0.0));
        }
    }

    pub fn result(&self, floats: Floats<'_>) -> Outcome {
        if floats.rules.loosens(Op::Add) && self.count > 1 {
            return Err(Cause::Relaxed(Op::Add));
        }
        if self.takes_loose_product && !floats.rules.is_usual {
            return Err(Cause::Unbounded(Op::Mad));
        }
        let set = floats.set(self.range(floats));
        if floats.assumes_finite() || floats.lacks_infinities() {
            floats.finite([set])?;
        }
        Ok(set)
    }

    fn range(&self, floats: Floats<'_>) -> Range {
        let (format, nan) = (floats.format, self.real.nan);
        let steps = self.count.saturating_sub(1) as f64;
        // No partial sum, with its errors, is further from zero than these.
        let [above, below] = [self.above, self.below].map(|size| size * floats.growth(steps));
        let [may_rise, may_fall] = [above, below].map(|size| size > format.greatest());
        match (self.special, may_rise, may_fall) {
            (Some(special), ..) => {
                return Range {
                    nan: nan || special.is_nan() || (may_rise && may_fall),
                    ..Range::point(special)
                };
            }
            (None, true, true) => return Range::ALL,
            (None, true, false) => {
                return Range { nan, ..floats.outward(Range::new(-below, f64::INFINITY)) };
            }
            (None, false, true) => {
                return Range { nan, ..floats.outward(Range::new(f64::NEG_INFINITY, above)) };
            }
            (None, false, false) => {}
        }
        // Where every partial sum is a float, nothing is rounded.
        let is_exact = self.above.max(self.below) * (format.epsilon() / 2.0) < self.quantum;
        let rounding = if is_exact { 0.0 } else { floats.share() * format.ulp(above.max(below)) };
        let may_flush = floats.flushes && self.quantum <= format.least_normal();
        let error = steps * (rounding + if may_flush { format.least_normal() } else { 0.0 });
        let mut range = floats.rounded(self.real);
        if error > 0.0 {
            let error = error.next_up();
            let (low, high) = (sum_down(self.real.low, -error), sum_up(self.real.high, error));
            let inward = Range::new(format.up(low), format.down(high));
            let is_half = format == Format::Half;
            range =
                range.hull(if is_half { floats.outward(Range::new(low, high)) } else { inward });
        }
        // A device may start from a zero of either sign.
        if range.has_zero() && (error > 0.0 || range.low.is_sign_negative()) {
            range = range.hull(Range::ZEROS);
        }
        floats.with_zeros(range, format.least_normal())
    }
}

/// What bounds a product of floats, however it is taken.
struct Product {
    count: u64,
    /// The true product.
    real: Range,
    /// No true partial product is larger than the one, or smaller than the other and not zero.
    largest: f64,
    least: f64,
    /// The product of the factors' odd parts: all the digits that a partial product may need.
    digits: f64,
}

impl Product {
    const EMPTY: Product =
        Product { count: 0, real: Range::new(1.0, 1.0), largest: 1.0, least: 1.0, digits: 1.0 };

    fn take(&mut self, floats: Floats<'_>, factor: Set) {
        let x = floats.operand(factor);
        let Range { low, high, .. } = x.magnitudes();
        self.count += 1;
        self.real = real_product(self.real, x);
        self.largest *= if x.is_finite() { high.max(1.0) } else { f64::INFINITY };
        if high > 0.0 {
            self.least *= low.min(1.0);
            self.digits *= if x.is_point() { high / quantum(high) } else { f64::INFINITY };
        }
    }

    fn result(&self, floats: Floats<'_>) -> Outcome {
        let (format, steps) = (floats.format, self.count.saturating_sub(1) as f64);
        if floats.rules.loosens(Op::Mul) {
            return Err(Cause::Relaxed(Op::Mul));
        }
        // Twice the growth, since these bounds were rounded on their way too.
        let growth = floats.growth(steps);
        let largest = self.largest * growth * growth;
        if largest > format.greatest() {
            return Err(Cause::Irregular(Op::Mul));
        }
        let may_underflow = self.least <= format.least_normal() * growth * growth;
        let mut real = self.real;
        if may_underflow || self.digits * (format.epsilon() / 2.0) >= 1.0 {
            let lost = if may_underflow { steps * format.least_normal() * largest } else { 0.0 };
            let error = sum_up((real.magnitudes().high * (growth - 1.0)).next_up(), lost);
            real = floats.outward(Range::new(sum_down(real.low, -error), sum_up(real.high, error)));
        }
        let real = if real.has_zero() { real.hull(Range::ZEROS) } else { real };
        let product = floats.set(floats.flushed(real));
        // The last multiplication may be fused with a later sum, which the bound covers.
        Ok(product.product_if(floats.rules.uses_mad && floats.has_loose_mad()))
    }
}

impl Floats<'_> {
    /// The share of an ulp by which one operation may err.
    fn share(self) -> f64 {
        if self.truncates || self.format == Format::Half { 1.0 } else { 0.5 }
    }

    /// A factor by which this many roundings cannot enlarge a number.
    fn growth(self, steps: f64) -> f64 {
        match steps {
            0.0 => 1.0,
            _ => (steps * self.share() * self.format.epsilon()).exp().next_up().next_up(),
        }
    }
}

/// The greatest power of two that divides `x`.
fn quantum(x: f64) -> f64 {
    let bits = x.abs().to_bits();
    match bits & ((1 << 52) - 1) {
        _ if x == 0.0 || !x.is_finite() => f64::INFINITY,
        0 => x.abs(),
        _ => x.abs() - f64::from_bits(bits & (bits - 1)),
    }
}
