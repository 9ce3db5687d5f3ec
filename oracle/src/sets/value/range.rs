//! Sets of floats.

use smallvec::SmallVec;

use super::{Bits, Format};

/// The numbers from `low` to `high`, where -0 is less than +0, and perhaps NaN. There are no
/// numbers if `low` is above `high`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Range {
    pub low: f64,
    pub high: f64,
    pub nan: bool,
}

impl PartialEq for Range {
    #[inline]
    fn eq(&self, other: &Range) -> bool {
        let key = |range: &Range| (range.low.to_bits(), range.high.to_bits(), range.nan);
        key(self) == key(other)
    }
}

#[inline]
fn lesser(x: f64, y: f64) -> f64 {
    if x == y {
        f64::from_bits(x.to_bits() | y.to_bits())
    } else if x < y {
        x
    } else {
        y
    }
}

#[inline]
fn greater(x: f64, y: f64) -> f64 {
    if x == y {
        f64::from_bits(x.to_bits() & y.to_bits())
    } else if x > y {
        x
    } else {
        y
    }
}

impl Range {
    pub const EMPTY: Range = Range::new(f64::INFINITY, f64::NEG_INFINITY);
    pub const NAN: Range = Range { nan: true, ..Range::EMPTY };
    pub const ALL: Range = Range { low: f64::NEG_INFINITY, high: f64::INFINITY, nan: true };
    pub const ZEROS: Range = Range::new(-0.0, 0.0);

    #[inline]
    pub const fn new(low: f64, high: f64) -> Range {
        Range { low, high, nan: false }
    }

    #[inline]
    pub fn point(x: f64) -> Range {
        if x.is_nan() { Range::NAN } else { Range::new(x, x) }
    }

    /// The floats that have these patterns.
    pub fn of_bits(format: Format, bits: Bits) -> Range {
        let (low, high) = bits.unsigned_ends();
        if (low ^ high) & format.sign_bit() != 0 {
            return Range::ALL;
        }
        let (near, far) = (format.decode(low), format.decode(high));
        let ends = Range::point(near).hull(Range::point(far));
        match far.is_nan() && !near.is_nan() {
            true => ends.hull(Range::point(f64::INFINITY.copysign(near))),
            false => ends,
        }
    }

    /// Patterns that take in these floats.
    pub fn bits(self, format: Format) -> Bits {
        if self.nan || self.low.is_sign_negative() != self.high.is_sign_negative() {
            return Bits::all(format.size());
        }
        let (one, other) = (format.encode(self.low), format.encode(self.high));
        Bits::between(format.size(), one.min(other).into(), one.max(other).into())
    }

    #[inline]
    pub fn has_numbers(self) -> bool {
        self.low <= self.high
    }

    /// Whether there is neither a NaN nor an infinity.
    #[inline]
    pub fn is_finite(self) -> bool {
        !self.nan && self.low.is_finite() && self.high.is_finite()
    }

    /// Whether it is one number, or NaN alone.
    #[inline]
    pub fn is_point(self) -> bool {
        if self.nan { !self.has_numbers() } else { self.low.to_bits() == self.high.to_bits() }
    }

    pub fn contains(self, x: f64) -> bool {
        self.hull(Range::point(x)) == self
    }

    /// Whether it has a zero of either sign.
    pub fn has_zero(self) -> bool {
        self.low <= 0.0 && self.high >= 0.0
    }

    #[inline]
    pub fn hull(self, other: Range) -> Range {
        let (low, high) = (lesser(self.low, other.low), greater(self.high, other.high));
        Range { low, high, nan: self.nan | other.nan }
    }

    /// The numbers in both.
    pub fn within(self, other: Range) -> Range {
        let (low, high) = (greater(self.low, other.low), lesser(self.high, other.high));
        if low.total_cmp(&high).is_le() { Range::new(low, high) } else { Range::EMPTY }
    }

    /// Its values under a function that never falls, and keeps infinities.
    #[inline]
    pub fn map_ends(self, function: impl Fn(f64) -> f64) -> Range {
        Range { low: function(self.low), high: function(self.high), ..self }
    }

    #[inline]
    pub fn negated(self) -> Range {
        Range { low: -self.high, high: -self.low, ..self }
    }

    pub fn magnitudes(self) -> Range {
        let both = |range: Range| range.within(Range::new(0.0, f64::INFINITY));
        Range { nan: self.nan, ..both(self).hull(both(self.negated())) }
    }

    /// The least and the greatest number, once each; or NaN, if that is all there is.
    pub fn corners(self) -> SmallVec<[f64; 2]> {
        match self.is_point() {
            true => smallvec::smallvec![if self.nan { f64::NAN } else { self.low }],
            false => SmallVec::from_buf([self.low, self.high]),
        }
    }

    /// Splits it wherever a function may turn, jump or become NaN: NaN, the infinities, the zeros
    /// and ±1 each stand alone.
    pub fn pieces(self, format: Format) -> SmallVec<[Range; 4]> {
        let Range { low, high, .. } = self.magnitudes();
        let is_plain = self.is_finite() && (low > 1.0 || (low > 0.0 && high < 1.0));
        if is_plain || self.is_point() {
            return smallvec::smallvec![self];
        }
        let positive = [
            Range::point(0.0),
            Range::new(format.least_subnormal(), format.next_down(1.0)),
            Range::point(1.0),
            Range::new(format.next_up(1.0), format.greatest()),
            Range::point(f64::INFINITY),
        ];
        let classes = positive.into_iter().flat_map(|class| [class, class.negated()]);
        let numbers = classes.map(|class| self.within(class)).filter(|piece| piece.has_numbers());
        numbers.chain(self.nan.then_some(Range::NAN)).collect()
    }
}

impl FromIterator<Range> for Range {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Range>>(ranges: I) -> Range {
        ranges.into_iter().fold(Range::EMPTY, Range::hull)
    }
}
