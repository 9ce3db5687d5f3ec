//! Geometric functions, each held to its own bound and not to that of any way to compute it.

use refkern_ir::{Accuracy, Op};
use smallvec::{SmallVec, smallvec};

use super::{
    Floats, Outcome,
    arithmetic::{real_product, real_sum},
};
use crate::sets::{
    Cause,
    value::{Format, Range, Set},
};

type Components<T> = SmallVec<[T; 4]>;

impl Floats<'_> {
    /// The components of the result. `y` is empty for an op with one operand.
    pub fn geometric(mut self, op: Op, x: &[Set], y: &[Set]) -> Outcome<Components<Set>> {
        use Op::*;
        let is_fast = matches!(op, FastLength | FastDistance | FastNormalize);
        self.flushes |= is_fast;
        let accuracy = match self.accuracy(op, &[])? {
            Accuracy::UlpByComponents(ulps, each) => Accuracy::Ulp(ulps + each * x.len() as f64),
            accuracy => accuracy,
        };
        let ranges = |components: &[Set]| {
            components.iter().map(|&component| self.operand(component)).collect()
        };
        let (x, y): (Components<Range>, Components<Range>) = (ranges(x), ranges(y));
        if !x.iter().chain(&y).all(|component| component.is_finite()) {
            return Err(Cause::OutsideDomain(op));
        }
        let ranges: Components<Range> = match op {
            Dot | Cross => self.products(op, accuracy, &x, &y)?,
            _ => {
                let difference = |(x, y): (&Range, &Range)| self.flushed(real_sum(*x, y.negated()));
                let components =
                    if y.is_empty() { x } else { x.iter().zip(&y).map(difference).collect() };
                let length = length(components.iter().copied());
                // The fast forms square their components, and promise nothing where that is out of
                // range.
                let (least, most) = (self.format.least_normal(), self.format.greatest());
                let is_moderate =
                    length.low > 4.0 * least.sqrt() && length.high < most.sqrt() / 2.0;
                if is_fast && !is_moderate && length.high > 0.0 {
                    return Err(Cause::OutsideDomain(op));
                }
                let real: Components<Range> = match op {
                    Normalize | FastNormalize if length.high == 0.0 => {
                        return Ok(components
                            .iter()
                            .map(|&component| self.set(component))
                            .collect());
                    }
                    Normalize | FastNormalize => {
                        components.iter().map(|&x| share(x, length)).collect()
                    }
                    _ => smallvec![length],
                };
                real.into_iter().map(|component| self.widened(component, accuracy)).collect()
            }
        };
        let components: Components<Set> =
            ranges.into_iter().map(|x| self.set(self.flushed(x))).collect();
        self.require_finite(components.iter().copied())?;
        Ok(components)
    }

    fn products(
        self,
        op: Op,
        bound: Accuracy,
        x: &[Range],
        y: &[Range],
    ) -> Outcome<Components<Range>> {
        let largest =
            x.iter().chain(y).map(|component| component.magnitudes().high).fold(0.0, f64::max);
        let steps = if op == Op::Dot { 2.0 * x.len() as f64 - 1.0 } else { 3.0 };
        let term = |i: usize, j: usize| real_product(x[i], y[j]);
        let sums: Components<[Range; 2]> = match op {
            Op::Dot => {
                let terms = || (0..x.len()).map(|i| term(i, i));
                let total = |sum: Range, term| real_sum(sum, term);
                let sizes = terms().map(Range::magnitudes).fold(Range::ZEROS, total);
                smallvec![[terms().fold(Range::point(-0.0), total), sizes]]
            }
            _ => [(1, 2), (2, 0), (0, 1)]
                .map(|(i, j)| (term(i, j), term(j, i).negated()))
                .map(|(a, b)| [real_sum(a, b), real_sum(a.magnitudes(), b.magnitudes())])
                .into_iter()
                .collect(),
        };
        // The specification gives doubles the epsilon of floats, and forgets underflow.
        let epsilon = self.format.epsilon().max(f32::EPSILON.into());
        let lost =
            if self.flushes { self.format.least_normal() } else { self.format.least_subnormal() };
        let error = steps * (largest * largest * epsilon + lost) * (1.0 + 1e-9);
        let bound = if bound == Accuracy::Products { Accuracy::Absolute(error) } else { bound };
        let mut components = Components::new();
        for [sum, sizes] in sums {
            // Whether a partial sum overflows depends on the order of the terms.
            if sizes.high > self.format.greatest() / 2.0 || !error.is_finite() {
                return Err(Cause::OutsideDomain(op));
            }
            components.push(self.widened(sum, bound));
        }
        components.extend((op == Op::Cross && x.len() == 4).then_some(Range::ZEROS));
        Ok(components)
    }
}

/// Real numbers that take in the length of every vector with such components.
fn length(components: impl Iterator<Item = Range>) -> Range {
    let hypot = |x: f64, y: f64| {
        let bits =
            refkern_math::evaluate(Op::Hypot, Format::Double.scalar(), &[x, y].map(f64::to_bits));
        bits.map_or(f64::NAN, f64::from_bits)
    };
    let extend = |sum: Range, component: Range| match component.high == 0.0 || sum.high == 0.0 {
        true => Range::new(sum.low + component.low, sum.high + component.high),
        false => {
            let low = hypot(sum.low, component.low).next_down().max(0.0);
            Range::new(low, hypot(sum.high, component.high).next_up())
        }
    };
    components.map(Range::magnitudes).fold(Range::point(0.0), extend)
}

/// Real numbers that take in `component / length`.
fn share(component: Range, length: Range) -> Range {
    let unit = Range::new(-1.0, 1.0);
    if length.low == 0.0 || !length.is_finite() {
        return unit;
    }
    let low = (component.low / length.low).min(component.low / length.high).next_down();
    let high = (component.high / length.low).max(component.high / length.high).next_up();
    Range::new(low, high).within(unit)
}
