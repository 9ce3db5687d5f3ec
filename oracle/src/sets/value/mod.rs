//! Sets of values: all that one component may hold on a conforming device.

mod bits;
mod format;
mod pointer;
mod range;

use refkern_ir::Scalar;

pub(crate) use self::{
    bits::Bits,
    format::{Format, sum_down, sum_up},
    pointer::{ObjectId, Pointer},
    range::Range,
};

/// What a component or up to eight bytes of memory may hold. Any variant can be read as any type of
/// its size, so a reinterpretation that is undone loses nothing.
///
/// The variants spell out the fields of their views, which keeps a set to three words.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Set {
    /// A [`Bits`].
    Bits { size: u8, start: u64, span: u64 },
    /// A [`Range`], by the bits of its ends.
    Floats { size: u8, nan: bool, unrounded: u8, low: u64, high: u64 },
    /// A [`Pointer`].
    Pointer { stride: u16, object: ObjectId, start: i64, span: u64 },
    /// Padding, or what nobody wrote: the specification allows anything.
    Unwritten,
    /// Nothing is known.
    Any,
    /// Nothing is known but that one path's equal symbols are equal values. It is the latest that
    /// this step made, or that it expected if it is a compare-exchange. See `retries.rs`.
    Symbol { site: u32, is_expected: bool },
    /// In a usual set, finite floats that may be added in any order: how many, the high half of
    /// the bits of the sum of their sizes, and the ends of their true sum.
    Sum { format: Format, count: u16, size: u32, low: u64, high: u64 },
}

// A product that may be fused keeps its unrounded value. A `float` has room for that in its ends.
// A `double` has these flags, for an end that lies up to one step further out.
const BELOW: u8 = 1;
const ABOVE: u8 = 2;
/// Marks a product that a sum may take into a `mad` whose error has no bound.
const PRODUCT: u8 = 4;

impl Set {
    #[inline]
    pub fn exactly(scalar: Scalar, bits: u64) -> Set {
        Set::Bits { size: scalar.size() as u8, start: bits, span: 0 }
    }

    /// Every value of a type.
    pub fn anything(scalar: Scalar) -> Set {
        if scalar == Scalar::Bool { Bits::between(1, 0, 1).into() } else { Set::Any }
    }

    pub fn of_bytes(bytes: &[u8]) -> Set {
        Set::Bits { size: bytes.len() as u8, start: crate::little_endian(bytes), span: 0 }
    }

    #[inline]
    pub fn floats(format: Format, range: Range) -> Set {
        let (low, high) = (range.low.to_bits(), range.high.to_bits());
        Set::Floats { size: format.size(), nan: range.nan, unrounded: 0, low, high }
    }

    /// The same set, in the form that joins best with others of its type.
    #[inline]
    pub fn seen_as(self, scalar: Scalar) -> Set {
        match (self, Format::of(scalar)) {
            (Set::Bits { start, span: 0, .. }, Some(format)) if !format.decode(start).is_nan() => {
                Set::floats(format, Range::point(format.decode(start)))
            }
            _ => self,
        }
    }

    /// Numbers that a sum may take from anywhere in `unrounded`, and all else from `rounded`.
    #[inline]
    pub fn fusable(format: Format, rounded: Range, unrounded: Range) -> Set {
        let outer = rounded.hull(unrounded);
        let (ends, flags) = match format {
            Format::Half => (rounded, 0),
            Format::Single => (outer, if outer == rounded { 0 } else { BELOW | ABOVE }),
            Format::Double => {
                let flag = |flag, is_set| if is_set { flag } else { 0 };
                (
                    rounded,
                    flag(BELOW, outer.low < rounded.low) | flag(ABOVE, outer.high > rounded.high),
                )
            }
        };
        let (low, high) = (ends.low.to_bits(), ends.high.to_bits());
        Set::Floats { size: format.size(), nan: ends.nan, unrounded: flags, low, high }
    }

    /// The sum of `count` floats in any order. `size` is the sum of their magnitudes.
    pub fn sum(format: Format, real: Range, count: u32, size: f64) -> Set {
        let size = size.to_bits().div_ceil(1 << 32) as u32;
        let (low, high) = (real.low.to_bits(), real.high.to_bits());
        let sum = Set::Sum { format, count: count.min(u16::MAX.into()) as u16, size, low, high };
        // One that has too many terms to count goes on as a single term.
        if count < u16::MAX.into() { sum } else { sum.shared() }
    }

    /// What [`Set::sum`] was given.
    #[inline]
    pub fn terms(self) -> Option<(Range, u32, f64)> {
        let Set::Sum { count, size, low, high, .. } = self else { return None };
        let real = Range::new(f64::from_bits(low), f64::from_bits(high));
        Some((real, count.into(), f64::from_bits(u64::from(size) << 32)))
    }

    /// The same values, without what only one work-item knows of how they came about.
    #[inline]
    pub fn shared(self) -> Set {
        match (self, self.terms()) {
            (Set::Symbol { .. }, _) => Set::Any,
            (Set::Sum { format, .. }, Some((real, count, size))) => {
                // No partial sum exceeds `size`, and each may be rounded or flushed.
                let error = f64::from(count - 1) * format.ulp(size).max(format.least_normal());
                let (low, high) = (sum_down(real.low, -error), sum_up(real.high, error));
                Set::floats(format, Range::new(format.down(low), format.up(high)))
            }
            _ => self,
        }
    }

    /// The same values, where no later sum can be fused with them.
    pub fn unfused(self) -> Set {
        let Set::Floats { size, .. } = self else { return self };
        Set::floats(Format::of_size(size), self.rounded(Format::of_size(size)))
    }

    #[inline]
    pub fn is_product(self) -> bool {
        matches!(self, Set::Floats { unrounded, .. } if unrounded & PRODUCT != 0)
    }

    /// The same floats, marked as a product if `is_product`.
    #[inline]
    pub fn product_if(mut self, is_product: bool) -> Set {
        if is_product && let Set::Floats { unrounded, .. } = &mut self {
            *unrounded |= PRODUCT;
        }
        self
    }

    /// The bits, if there is just one pattern.
    #[inline]
    pub fn exact(self) -> Option<u64> {
        match self {
            Set::Bits { start, span: 0, .. } => Some(start),
            Set::Floats { size, .. } => self.bits(size).exact(),
            _ => None,
        }
    }

    pub fn is_signalling(self, format: Format) -> bool {
        let quiet_bit = format.encode(1.5) ^ format.encode(1.0);
        self.exact().is_some_and(|bits| format.decode(bits).is_nan() && bits & quiet_bit == 0)
    }

    /// The bit patterns of `size` bytes.
    #[inline]
    pub fn bits(self, size: u8) -> Bits {
        match self {
            Set::Bits { size: own, start, span } if own == size => Bits { size, start, span },
            Set::Floats { size: own, .. } if own == size => {
                let format = Format::of_size(size);
                self.rounded(format).bits(format)
            }
            Set::Sum { .. } => self.shared().bits(size),
            _ => Bits::all(size),
        }
    }

    /// The numbers of this format.
    #[inline]
    pub fn rounded(self, format: Format) -> Range {
        match self {
            Set::Floats { size, nan, unrounded, low, high } if size == format.size() => {
                let range = Range { low: f64::from_bits(low), high: f64::from_bits(high), nan };
                if unrounded == 0 { range } else { range.map_ends(|end| format.nearest(end)) }
            }
            Set::Bits { size, start, span: 0 } if size == format.size() => {
                Range::point(format.decode(start))
            }
            Set::Sum { .. } => self.shared().rounded(format),
            _ => Range::of_bits(format, self.bits(format.size())),
        }
    }

    /// The numbers that a fused sum may see.
    #[inline]
    pub fn unrounded(self, format: Format) -> Range {
        match self {
            Set::Floats { size, nan, unrounded, low, high } if size == format.size() => {
                let (mut low, mut high) = (f64::from_bits(low), f64::from_bits(high));
                if format == Format::Double {
                    low = if unrounded & BELOW == 0 { low } else { low.next_down() };
                    high = if unrounded & ABOVE == 0 { high } else { high.next_up() };
                }
                Range { low, high, nan }
            }
            _ => self.rounded(format),
        }
    }

    #[inline]
    pub fn pointer(self) -> Option<Pointer> {
        let Set::Pointer { stride, object, start, span } = self else { return None };
        Some(Pointer { object, start, span, stride })
    }

    /// A set that holds both. `scalar` says how to see two bit patterns, where that is known.
    pub fn join(self, other: Set, scalar: Option<Scalar>) -> Set {
        let floats = |format| {
            let rounded = self.rounded(format).hull(other.rounded(format));
            Set::fusable(format, rounded, self.unrounded(format).hull(other.unrounded(format)))
                .product_if(self.is_product() || other.is_product())
        };
        match (self, other) {
            _ if self == other => self,
            (Set::Sum { .. }, _) | (_, Set::Sum { .. }) => {
                self.shared().join(other.shared(), scalar)
            }
            (Set::Floats { size, .. }, Set::Floats { .. } | Set::Bits { .. })
            | (Set::Bits { .. }, Set::Floats { size, .. }) => floats(Format::of_size(size)),
            (Set::Bits { size, .. }, Set::Bits { .. }) => match scalar.and_then(Format::of) {
                Some(format) if format.size() == size => floats(format),
                _ => self.bits(size).hull(other.bits(size)).into(),
            },
            _ => match self.pointer().zip(other.pointer()) {
                Some((one, other)) if one.object == other.object => one.hull(other).into(),
                _ => Set::Any,
            },
        }
    }

    /// A set that holds `grown`, which holds this one. It can grow only a few more times.
    pub fn widen(self, grown: Set) -> Set {
        match (self, grown) {
            _ if self == grown => self,
            (Set::Bits { size, .. }, Set::Bits { .. }) => {
                self.bits(size).widen(grown.bits(size)).into()
            }
            _ => Set::Any,
        }
    }

    /// The `size` bytes from byte `from` on, of a set of `whole` bytes.
    pub fn part(self, whole: u8, from: u8, size: u8) -> Set {
        match self {
            Set::Unwritten | Set::Any => self,
            _ if size == whole => self,
            _ => self.bits(whole).part(from, size).into(),
        }
    }

    /// Sets of the given sizes, one after another from the least significant byte on.
    pub fn concatenate(parts: impl IntoIterator<Item = (Set, u8)>) -> Set {
        let append = |(low, low_size): (Set, u8), (high, high_size): (Set, u8)| {
            let whole = match (low, high) {
                (Set::Unwritten, Set::Unwritten) => low,
                _ => low.bits(low_size).below(high.bits(high_size)).into(),
            };
            (whole, low_size + high_size)
        };
        parts.into_iter().reduce(append).map_or(Set::Any, |(whole, _)| whole)
    }
}

impl From<Bits> for Set {
    #[inline]
    fn from(Bits { size, start, span }: Bits) -> Set {
        Set::Bits { size, start, span }
    }
}

impl From<Pointer> for Set {
    #[inline]
    fn from(Pointer { object, start, span, stride }: Pointer) -> Set {
        Set::Pointer { stride, object, start, span }
    }
}
