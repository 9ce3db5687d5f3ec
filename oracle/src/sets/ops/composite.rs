//! Float ops that choose among their operands, or stand for a short formula.

use refkern_ir::{Accuracy, Op};

use super::{Floats, Outcome};
use crate::sets::{
    Cause,
    value::{Range, Set},
};

impl Floats<'_> {
    pub(super) fn selection(self, op: Op, [x, y, z]: [Set; 3]) -> Outcome {
        let [a, b, c] = [x, y, z].map(|set| self.operand(set));
        Ok(match op {
            // A comparison gives either operand where one is a NaN.
            Op::Min | Op::Max if self.rules.is_usual && (a.nan || b.nan) => self.set(a.hull(b)),
            Op::Min | Op::Max if !(self.rules.is_usual || a.is_finite() && b.is_finite()) => {
                Err(Cause::OutsideDomain(op))?
            }
            Op::Clamp if b.high > c.low || b.nan || c.nan => Err(Cause::OutsideDomain(op))?,
            // Only a quiet NaN is sure to be ignored.
            Op::Fmin | Op::Fmax if [x, y].iter().any(|set| set.is_signalling(self.format)) => {
                self.set(a.hull(b))
            }
            Op::Fabs => self.exactly(|view| view(x).magnitudes()),
            Op::Fmin | Op::Min => self.exactly(|view| least(view(x), view(y))),
            Op::Fmax | Op::Max => self.exactly(|view| greatest(view(x), view(y))),
            Op::Clamp => self.exactly(|view| least(greatest(view(x), view(y)), view(z))),
            Op::Maxmag | Op::Minmag => self.exactly(|view| by_magnitude(op, view(x), view(y))),
            Op::Copysign => {
                // The sign of a NaN is known only where its bits came from memory or an integer.
                let signs = match y.exact().filter(|_| b.nan) {
                    Some(bits) if bits & self.format.sign_bit() == 0 => Range::point(1.0),
                    Some(_) => Range::point(-1.0),
                    None if b.nan => Range::ALL,
                    None => b,
                };
                self.exactly(|view| {
                    let sizes = view(x).magnitudes();
                    let signed =
                        |sign: f64| if sign.is_sign_negative() { sizes.negated() } else { sizes };
                    signed(signs.low).hull(signed(signs.high))
                })
            }
            Op::Step => {
                let may_reach = a.nan || b.nan || b.high >= a.low;
                self.set(Range::new(f64::from(b.low >= a.high), f64::from(may_reach)))
            }
            _ => {
                let sign = |x: f64| if x == 0.0 { x } else { x.signum() };
                let numbers = if a.has_numbers() { a.map_ends(sign) } else { Range::EMPTY };
                let of_nan = if a.nan { Range::ZEROS } else { Range::EMPTY };
                self.set(Range { nan: false, ..numbers.hull(of_nan) })
            }
        })
    }

    /// The specification's absolute bounds are finer than the gaps between large floats, so the
    /// usual ways to compute each formula are permitted as well.
    pub(super) fn formula(self, op: Op, [x, y, z]: [Set; 3]) -> Outcome {
        let accuracy = self.accuracy(op, &[])?;
        let number = |number| self.set(Range::point(number));
        let plus = |x, y| self.add(x, y, true);
        let minus = |x, y| plus(x, self.negate(y));
        let times = |x, y| self.multiply(x, y, false);
        let [a, b, c] = [x, y, z].map(|set| self.operand(set));
        let are_finite = a.is_finite() && b.is_finite();
        let usual = match op {
            Op::Mad => plus(times(x, y), z),
            Op::Mix
                if are_finite
                    && !c.nan
                    && (self.rules.is_usual || (c.low >= 0.0 && c.high <= 1.0)) =>
            {
                let weighted = plus(times(x, minus(number(1.0), z)), times(y, z));
                plus(x, times(minus(y, x), z)).join(weighted, None)
            }
            Op::Smoothstep if are_finite && !c.nan && a.high < b.low => {
                let ratio = self.library(Op::Div, [minus(z, x), minus(y, x), z])?;
                let t = self.selection(Op::Clamp, [ratio, number(0.0), number(1.0)])?;
                let curve = times(times(t, t), minus(number(3.0), times(number(2.0), t)));
                // The true curve stays in this range even where the difference overflows.
                match self.operand(minus(y, x)).is_finite() && !self.operand(ratio).nan {
                    true => curve,
                    false => self.set(Range::new(0.0, 1.0)),
                }
            }
            _ => return Err(Cause::OutsideDomain(op)),
        };
        let terms = if op == Op::Mix { Some(a.hull(b)) } else { None };
        Ok(self.around_formula(usual, accuracy, terms))
    }

    /// What lies within `accuracy` of a formula's true value, which itself lies within the
    /// formula's own rounding errors of the `usual` one. Those errors are of the size of the
    /// `terms`, if they are given, and otherwise of the result.
    pub(super) fn around_formula(
        self,
        usual: Set,
        accuracy: Accuracy,
        terms: Option<Range>,
    ) -> Set {
        if accuracy == Accuracy::FusedOrNot {
            return usual;
        }
        let usual = self.operand(usual);
        let scale = terms.unwrap_or(usual).magnitudes().high;
        let slack = if usual.is_finite() { 4.0 * self.format.ulp(scale) } else { 0.0 };
        let real = Range { low: usual.low - slack, high: usual.high + slack, ..usual };
        self.set(self.flushed(self.widened(real, accuracy)))
    }
}

/// `fmin`, which may give either of two zeros.
fn least(x: Range, y: Range) -> Range {
    let both = match x.has_numbers() && y.has_numbers() {
        true => Range::new(x.hull(y).low, std::cmp::min_by(x.high, y.high, f64::total_cmp)),
        false => Range::EMPTY,
    };
    let alone = |one: Range, other: Range| if other.nan { one } else { Range::EMPTY };
    let zeros = match x.has_zero() && y.has_zero() {
        true => x.within(Range::ZEROS).hull(y.within(Range::ZEROS)),
        false => Range::EMPTY,
    };
    Range { nan: x.nan && y.nan, ..both.hull(alone(x, y)).hull(alone(y, x)).hull(zeros) }
}

fn greatest(x: Range, y: Range) -> Range {
    least(x.negated(), y.negated()).negated()
}

fn by_magnitude(op: Op, x: Range, y: Range) -> Range {
    let (a, b) = (x.magnitudes(), y.magnitudes());
    let (a, b, tie) = match op {
        Op::Maxmag => (a, b, greatest(x, y)),
        _ => (b, a, least(x, y)),
    };
    let numbers =
        |range: Range, wins: bool| if wins { Range { nan: false, ..range } } else { Range::EMPTY };
    let may_tie = a.nan || b.nan || a.within(b).has_numbers();
    let winners = numbers(x, a.high > b.low).hull(numbers(y, b.high > a.low));
    if may_tie { winners.hull(tie) } else { winners }
}
