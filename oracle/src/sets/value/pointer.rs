//! Sets of addresses.

/// An index into a kernel's objects.
pub(crate) type ObjectId = u32;

/// The bytes of one object from `start` to `start + span`, at every `stride`. Where the object
/// lies is unknown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pointer {
    pub object: ObjectId,
    pub start: i64,
    pub span: u64,
    /// 0 where `span` is.
    pub stride: u16,
}

/// Further from its object than this, a range of addresses could wrap.
const FAR: i128 = 1 << 61;

impl Pointer {
    pub fn to(object: ObjectId, start: i64) -> Pointer {
        Pointer { object, start, span: 0, stride: 0 }
    }

    pub fn ends(self) -> (i128, i128) {
        (self.start.into(), i128::from(self.start) + i128::from(self.span))
    }

    #[inline]
    pub fn plus_bytes(self, bytes: i64) -> Pointer {
        match self.span {
            0 => Pointer { start: self.start.wrapping_add(bytes), ..self },
            _ => self.plus((bytes.into(), bytes.into()), 1),
        }
    }

    /// Moved by any count, from the first to the second, of elements of `size` bytes.
    pub fn plus(self, (least, most): (i128, i128), size: u64) -> Pointer {
        let (low, high) = self.ends();
        let moved = |end: i128, count: i128| end.saturating_add(count.saturating_mul(size.into()));
        let step = if least == most { 0 } else { size };
        self.spanning(moved(low, least), moved(high, most), step)
    }

    pub fn hull(self, other: Pointer) -> Pointer {
        let (one, two) = (self.ends(), other.ends());
        let step = gcd(self.start.abs_diff(other.start), other.stride.into());
        self.spanning(one.0.min(two.0), one.1.max(two.1), step)
    }

    fn spanning(self, low: i128, high: i128, step: u64) -> Pointer {
        if low < -FAR || high > FAR {
            return Pointer { start: -FAR as i64, span: 2 * FAR as u64, stride: 1, ..self };
        }
        let stride = gcd(self.stride.into(), step);
        let stride = u16::try_from(stride).unwrap_or(gcd(stride, 1 << 15) as u16);
        Pointer { start: low as i64, span: (high - low) as u64, stride, ..self }
    }

    /// How many addresses there are.
    pub fn count(self) -> u64 {
        self.span / u64::from(self.stride.max(1)) + 1
    }

    pub fn offsets(self) -> impl Iterator<Item = i64> {
        (0..self.count() as i64).map(move |step| self.start + step * i64::from(self.stride))
    }
}

fn gcd(x: u64, y: u64) -> u64 {
    if y == 0 { x } else { gcd(y, x % y) }
}
