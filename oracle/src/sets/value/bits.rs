//! Sets of integers.

use refkern_ir::Scalar;

/// The patterns from `start` to `start + span`, which wrap around. One set thus serves signed and
/// unsigned numbers, and sums lose nothing when they wrap.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Bits {
    /// In bytes.
    pub size: u8,
    pub start: u64,
    pub span: u64,
}

#[inline]
fn mask(size: u8) -> u64 {
    u64::MAX >> (64 - 8 * u32::from(size))
}

impl Bits {
    pub fn all(size: u8) -> Bits {
        Bits { size, start: 0, span: mask(size) }
    }

    /// The numbers from `low` to `high`, wrapped.
    pub fn between(size: u8, low: i128, high: i128) -> Bits {
        match high.checked_sub(low) {
            Some(span) if span < mask(size).into() => {
                Bits { size, start: low as u64 & mask(size), span: span as u64 }
            }
            _ => Bits::all(size),
        }
    }

    /// The least and the greatest number of a type.
    pub fn limits(scalar: Scalar) -> (i128, i128) {
        let high = i128::from(scalar.mask() >> u32::from(scalar.is_signed()));
        (if scalar.is_signed() { -high - 1 } else { 0 }, high)
    }

    #[inline]
    pub fn exact(self) -> Option<u64> {
        (self.span == 0).then_some(self.start)
    }

    /// The least and the greatest member, as numbers of this type.
    pub fn ends(self, scalar: Scalar) -> (i128, i128) {
        let low = refkern_interpreter::primitives::integer(scalar, self.start);
        let (high, limits) = (low + i128::from(self.span), Bits::limits(scalar));
        if high <= limits.1 { (low, high) } else { limits }
    }

    pub fn unsigned_ends(self) -> (u64, u64) {
        let high = self.start.checked_add(self.span).filter(|&high| high <= mask(self.size));
        high.map_or((0, mask(self.size)), |high| (self.start, high))
    }

    pub fn contains(self, bits: u64) -> bool {
        bits.wrapping_sub(self.start) & mask(self.size) <= self.span
    }

    pub fn members(self) -> impl Iterator<Item = u64> + Clone {
        (0..=self.span).map(move |step| self.start.wrapping_add(step) & mask(self.size))
    }

    /// The shorter of the two ways round that take in both.
    pub fn hull(self, other: Bits) -> Bits {
        let from = |first: Bits, second: Bits| {
            let gap = i128::from(second.start.wrapping_sub(first.start) & mask(self.size));
            let (start, span) = (i128::from(first.start), i128::from(first.span));
            Bits::between(self.size, start, start + span.max(gap + i128::from(second.span)))
        };
        std::cmp::min_by_key(from(self, other), from(other, self), |bits| (bits.span, bits.start))
    }

    /// Lets a counter that only rises keep its start, and its sign.
    pub fn widen(self, grown: Bits) -> Bits {
        let greatest = mask(self.size) >> 1;
        if grown.start == self.start && grown.unsigned_ends().1 <= greatest {
            Bits { span: greatest - self.start, ..self }
        } else {
            Bits::all(self.size)
        }
    }

    pub fn plus(self, other: Bits) -> Bits {
        let start = i128::from(self.start) + i128::from(other.start);
        Bits::between(self.size, start, start + i128::from(self.span) + i128::from(other.span))
    }

    pub fn negated(self) -> Bits {
        let high = -i128::from(self.start);
        Bits::between(self.size, high - i128::from(self.span), high)
    }

    /// The `size` bytes from byte `from` on.
    pub fn part(self, from: u8, size: u8) -> Bits {
        let start = i128::from(self.start);
        Bits::between(size, start >> (8 * from), (start + i128::from(self.span)) >> (8 * from))
    }

    /// These bytes, with those of `high` above them.
    pub fn below(self, high: Bits) -> Bits {
        let (lows, highs) = (self.unsigned_ends(), high.unsigned_ends());
        let whole = |low: u64, high: u64| i128::from(high) << (8 * self.size) | i128::from(low);
        Bits::between(self.size + high.size, whole(lows.0, highs.0), whole(lows.1, highs.1))
    }
}
