//! The float formats, and rounding into them in a chosen direction.

use refkern_ir::{Conversion, Rounding, Scalar};

/// Numbers of every format travel as `f64`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Format {
    Half,
    Single,
    Double,
}

impl Format {
    #[inline]
    pub fn of(scalar: Scalar) -> Option<Format> {
        scalar.is_float().then(|| Format::of_size(scalar.size() as u8))
    }

    #[inline]
    pub fn of_size(size: u8) -> Format {
        match size {
            2 => Format::Half,
            4 => Format::Single,
            _ => Format::Double,
        }
    }

    #[inline]
    pub fn size(self) -> u8 {
        2 << self as u8
    }

    pub fn scalar(self) -> Scalar {
        [Scalar::F16, Scalar::F32, Scalar::F64][self as usize]
    }

    pub fn sign_bit(self) -> u64 {
        1 << (8 * self.size() - 1)
    }

    /// The gap above 1.
    pub fn epsilon(self) -> f64 {
        [half::f16::EPSILON.to_f64_const(), f32::EPSILON.into(), f64::EPSILON][self as usize]
    }

    pub fn least_normal(self) -> f64 {
        let half = const { half::f16::MIN_POSITIVE.to_f64_const() };
        [half, f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE][self as usize]
    }

    pub fn least_subnormal(self) -> f64 {
        [1.0 / 16_777_216.0, f32::from_bits(1).into(), f64::from_bits(1)][self as usize]
    }

    pub fn greatest(self) -> f64 {
        [65504.0, f32::MAX.into(), f64::MAX][self as usize]
    }

    /// The gap between the numbers around `x`, or just further from zero, as if the format went on.
    pub fn ulp(self, x: f64) -> f64 {
        let size = x.abs().clamp(self.least_normal(), f64::MAX);
        f64::from_bits(size.to_bits() >> 52 << 52) * self.epsilon()
    }

    #[inline]
    pub fn decode(self, bits: u64) -> f64 {
        match self {
            Format::Half => half::f16::from_bits(bits as u16).into(),
            Format::Single => f32::from_bits(bits as u32).into(),
            Format::Double => f64::from_bits(bits),
        }
    }

    /// The bits of the nearest number.
    #[inline]
    pub fn encode(self, x: f64) -> u64 {
        match self {
            Format::Half => self.round(x, Rounding::Even),
            Format::Single => (x as f32).to_bits().into(),
            Format::Double => x.to_bits(),
        }
    }

    #[inline]
    pub fn nearest(self, x: f64) -> f64 {
        self.decode(self.encode(x))
    }

    /// The greatest number that is not above `x`.
    pub fn down(self, x: f64) -> f64 {
        let nearest = self.nearest(x);
        if nearest <= x { nearest } else { self.next_down(nearest) }
    }

    /// The least number that is not below `x`.
    pub fn up(self, x: f64) -> f64 {
        -self.down(-x)
    }

    pub fn next_down(self, x: f64) -> f64 {
        match self {
            Format::Half => self.decode(self.round(x.next_down(), Rounding::Down)),
            Format::Single => (x as f32).next_down().into(),
            Format::Double => x.next_down(),
        }
    }

    pub fn next_up(self, x: f64) -> f64 {
        -self.next_down(-x)
    }

    fn round(self, x: f64, rounding: Rounding) -> u64 {
        let conversion = Conversion { saturate: false, rounding: Some(rounding) };
        refkern_math::convert(Scalar::F64, self.scalar(), conversion, x.to_bits())
    }
}

/// `x + y`, rounded down. A zero has the sign that rounding to nearest gives it.
#[inline]
pub(crate) fn sum_down(x: f64, y: f64) -> f64 {
    let sum = x + y;
    if rounding_error(x, y, sum) < 0.0 { sum.next_down() } else { sum }
}

/// `x + y`, rounded up.
#[inline]
pub(crate) fn sum_up(x: f64, y: f64) -> f64 {
    let sum = x + y;
    if rounding_error(x, y, sum) > 0.0 { sum.next_up() } else { sum }
}

/// Knuth's two-sum; NaN where the sum is not finite.
#[inline]
fn rounding_error(x: f64, y: f64, sum: f64) -> f64 {
    let from_y = sum - x;
    (x - (sum - from_y)) + (y - from_y)
}
