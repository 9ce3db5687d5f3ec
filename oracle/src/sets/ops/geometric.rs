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

type Lanes<T> = SmallVec<[T; 4]>;

impl Floats<'_> {
    /// The lanes of the result. `y` is empty for an op with one operand.
    pub fn geometric(mut self, op: Op, x: &[Set], y: &[Set]) -> Outcome<Lanes<Set>> {
        use Op::*;
        let is_fast = matches!(op, FastLength | FastDistance | FastNormalize);
        self.flushes |= is_fast;
        let accuracy = match self.accuracy(op, &[])? {
            Accuracy::UlpByLanes(ulps, each) => Accuracy::Ulp(ulps + each * x.len() as f64),
            accuracy => accuracy,
        };
        let ranges = |lanes: &[Set]| lanes.iter().map(|&lane| self.operand(lane)).collect();
        let (x, y): (Lanes<Range>, Lanes<Range>) = (ranges(x), ranges(y));
        if !x.iter().chain(&y).all(|lane| lane.is_finite()) {
            return Err(Cause::OutsideDomain(op));
        }
        let ranges: Lanes<Range> = match op {
            Dot | Cross => self.products(op, accuracy, &x, &y)?,
            _ => {
                let difference = |(x, y): (&Range, &Range)| self.flushed(real_sum(*x, y.negated()));
                let lanes =
                    if y.is_empty() { x } else { x.iter().zip(&y).map(difference).collect() };
                let length = length(lanes.iter().copied());
                // The fast forms square their lanes, and promise nothing where that is out of range.
                let (least, most) = (self.format.least_normal(), self.format.greatest());
                let is_moderate =
                    length.low > 4.0 * least.sqrt() && length.high < most.sqrt() / 2.0;
                if is_fast && !is_moderate && length.high > 0.0 {
                    return Err(Cause::OutsideDomain(op));
                }
                let real: Lanes<Range> = match op {
                    Normalize | FastNormalize if length.high == 0.0 => {
                        return Ok(lanes.iter().map(|&lane| self.set(lane)).collect());
                    }
                    Normalize | FastNormalize => lanes.iter().map(|&x| share(x, length)).collect(),
                    _ => smallvec![length],
                };
                real.into_iter().map(|lane| self.widened(lane, accuracy)).collect()
            }
        };
        let lanes: Lanes<Set> = ranges.into_iter().map(|x| self.set(self.flushed(x))).collect();
        self.require_finite(lanes.iter().copied())?;
        Ok(lanes)
    }

    fn products(self, op: Op, bound: Accuracy, x: &[Range], y: &[Range]) -> Outcome<Lanes<Range>> {
        let largest = x.iter().chain(y).map(|lane| lane.magnitudes().high).fold(0.0, f64::max);
        let steps = if op == Op::Dot { 2.0 * x.len() as f64 - 1.0 } else { 3.0 };
        let term = |i: usize, j: usize| real_product(x[i], y[j]);
        let sums: Lanes<[Range; 2]> = match op {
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
        let mut lanes = Lanes::new();
        for [sum, sizes] in sums {
            // Whether a partial sum overflows depends on the order of the terms.
            if sizes.high > self.format.greatest() / 2.0 || !error.is_finite() {
                return Err(Cause::OutsideDomain(op));
            }
            lanes.push(self.widened(sum, bound));
        }
        lanes.extend((op == Op::Cross && x.len() == 4).then_some(Range::ZEROS));
        Ok(lanes)
    }
}

/// Real numbers that take in the length of every vector with such lanes.
fn length(lanes: impl Iterator<Item = Range>) -> Range {
    let hypot = |x: f64, y: f64| {
        let bits =
            refkern_math::evaluate(Op::Hypot, Format::Double.scalar(), &[x, y].map(f64::to_bits));
        bits.map_or(f64::NAN, f64::from_bits)
    };
    let extend = |sum: Range, lane: Range| match lane.high == 0.0 || sum.high == 0.0 {
        true => Range::new(sum.low + lane.low, sum.high + lane.high),
        false => {
            let low = hypot(sum.low, lane.low).next_down().max(0.0);
            Range::new(low, hypot(sum.high, lane.high).next_up())
        }
    };
    lanes.map(Range::magnitudes).fold(Range::point(0.0), extend)
}

/// Real numbers that take in `lane / length`.
fn share(lane: Range, length: Range) -> Range {
    let unit = Range::new(-1.0, 1.0);
    if length.low == 0.0 || !length.is_finite() {
        return unit;
    }
    let low = (lane.low / length.low).min(lane.low / length.high).next_down();
    let high = (lane.high / length.low).max(lane.high / length.high).next_up();
    Range::new(low, high).within(unit)
}
