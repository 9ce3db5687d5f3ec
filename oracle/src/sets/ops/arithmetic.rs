//! Float sums and products, which may be fused.
//!
//! A product keeps its unrounded value beside its rounded one, through variables and memory, and a
//! sum may take either. That covers every contraction, however far apart the two ops are written.

use super::Floats;
use crate::sets::value::{Format, Range, Set, sum_down, sum_up};

impl Floats<'_> {
    #[inline]
    pub(super) fn add(self, x: Set, y: Set, fuses: bool) -> Set {
        let term = |set: Set| match fuses {
            true => self.fusable_operand(set),
            false => self.operand(set),
        };
        let (x, y) = (term(x), term(y));
        let real = self.flushed(match self.format {
            Format::Double => sum(x, y, |x, y| x + y, |x, y| x + y),
            _ => real_sum(x, y),
        });
        // A compiler drops a zero term, and may then fuse the other into a later sum.
        match x.high.max(-x.low).min(y.high.max(-y.low)) == 0.0 && self.format == Format::Single {
            true => Set::fusable(self.format, self.rounded(real), real),
            false => self.set(self.rounded(real)),
        }
    }

    #[inline]
    pub(super) fn multiply(self, x: Set, y: Set, is_square: bool) -> Set {
        let (a, b) = (self.operand(x), self.operand(y));
        // A compiler drops a factor of one too.
        for (factor, other) in [(a, y), (b, x)] {
            if factor.is_point() && factor.low.abs() == 1.0 {
                let sign = |range: Range| if factor.low < 0.0 { range.negated() } else { range };
                return self.exactly(|view| sign(view(other)));
            }
        }
        let (a, b) = if is_square { (a.magnitudes(), a.magnitudes()) } else { (a, b) };
        let nearest = product(a, b, self.format, |x, y| Range::point(x * y));
        let real = match self.format {
            Format::Double => product(a, b, self.format, enclosed_product),
            _ => nearest,
        };
        let flushed = self.flushed(real);
        let nearest = if flushed == real { nearest } else { nearest.hull(Range::ZEROS) };
        Set::fusable(self.format, self.rounded(nearest), flushed)
    }

    #[inline]
    pub fn negate(self, x: Set) -> Set {
        self.exactly(|view| view(x).negated())
    }

    /// An op that rounds nothing, and so lets a product through to a later sum. `op` is given the
    /// way to see its operands.
    #[inline]
    pub(super) fn exactly(self, op: impl Fn(&dyn Fn(Set) -> Range) -> Range) -> Set {
        // Its result may be flushed too, to a zero of either sign.
        let rounded = self.with_zeros(op(&|set| self.operand(set)), self.format.least_normal());
        Set::fusable(self.format, rounded, op(&|set| self.fusable_operand(set)))
    }

    #[inline]
    pub(super) fn fusable_operand(self, set: Set) -> Range {
        self.with_zeros(set.unrounded(self.format), self.format.least_normal().next_up())
    }
}

/// Real numbers that take in every sum.
#[inline]
pub(super) fn real_sum(x: Range, y: Range) -> Range {
    sum(x, y, sum_down, sum_up)
}

/// Real numbers that take in every product.
pub(super) fn real_product(x: Range, y: Range) -> Range {
    product(x, y, Format::Double, enclosed_product)
}

#[inline]
fn sum(x: Range, y: Range, down: impl Fn(f64, f64) -> f64, up: impl Fn(f64, f64) -> f64) -> Range {
    if x.is_finite() && y.is_finite() {
        return Range::new(down(x.low, y.low), up(x.high, y.high));
    }
    if !x.has_numbers() || !y.has_numbers() {
        return Range::NAN;
    }
    let sums = at_corners(x, y, |x, y| Range::point(down(x, y)).hull(Range::point(up(x, y))));
    Range { nan: sums.nan | x.nan | y.nan, ..sums }
}

#[inline]
fn product(x: Range, y: Range, format: Format, times: impl Fn(f64, f64) -> Range + Copy) -> Range {
    if x.is_finite() && y.is_finite() {
        return at_corners(x, y, times);
    }
    let pieces = y.pieces(format);
    let with_each = |x: Range| {
        let with = |y: &Range| if x.nan || y.nan { Range::NAN } else { at_corners(x, *y, times) };
        pieces.iter().map(with).collect::<Range>()
    };
    x.pieces(format).into_iter().map(with_each).collect()
}

#[inline]
fn at_corners(x: Range, y: Range, op: impl Fn(f64, f64) -> Range) -> Range {
    let first = op(x.low, y.low);
    if x.is_point() && y.is_point() {
        return first;
    }
    first.hull(op(x.low, y.high)).hull(op(x.high, y.low)).hull(op(x.high, y.high))
}

/// The doubles on each side of the true product.
fn enclosed_product(x: f64, y: f64) -> Range {
    /// Below this, the rounding error may itself underflow.
    const TINY: f64 = 1e-290;
    let nearest = x * y;
    if x == 0.0 || y == 0.0 || !x.is_finite() || !y.is_finite() {
        return Range::point(nearest);
    }
    let size = nearest.abs();
    let sizes = match x.abs().mul_add(y.abs(), -size) {
        _ if size < TINY => Range::new(size.next_down().max(0.0), size.next_up()),
        error if error < 0.0 => Range::new(size.next_down(), size),
        error if error > 0.0 => Range::new(size, size.next_up()),
        _ => Range::point(size),
    };
    if nearest.is_sign_negative() { sizes.negated() } else { sizes }
}
