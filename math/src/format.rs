//! The three binary float formats: reading their bits, and rounding into them.

use refkern_ir::{Rounding, Scalar};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Format {
    Half,
    Single,
    Double,
}

/// The finite number `±significand · 2^exponent`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Parts {
    pub negative: bool,
    pub significand: u64,
    pub exponent: i64,
}

impl Parts {
    pub fn of(finite: f64) -> Parts {
        let field = (finite.to_bits() >> 52 & 0x7ff) as i64;
        let fraction = finite.to_bits() & ((1 << 52) - 1);
        Parts {
            negative: finite.is_sign_negative(),
            significand: fraction | u64::from(field != 0) << 52,
            exponent: field.max(1) - 1075,
        }
    }

    /// `floor(log2(|self|))`, of a number other than zero.
    pub fn log2(self) -> i64 {
        self.exponent + 63 - i64::from(self.significand.leading_zeros())
    }
}

/// `2^exponent`, which must be a normal `f64`.
pub(crate) const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

impl Format {
    pub fn of(scalar: Scalar) -> Option<Format> {
        match scalar {
            Scalar::F16 => Some(Format::Half),
            Scalar::F32 => Some(Format::Single),
            Scalar::F64 => Some(Format::Double),
            _ => None,
        }
    }

    pub fn fraction_bits(self) -> i64 {
        [10, 23, 52][self as usize]
    }

    pub fn max_exponent(self) -> i64 {
        [15, 127, 1023][self as usize]
    }

    /// The exponent of the least normal number.
    pub fn min_exponent(self) -> i64 {
        1 - self.max_exponent()
    }

    pub fn sign_bit(self) -> u64 {
        [1 << 15, 1 << 31, 1 << 63][self as usize]
    }

    pub fn infinity(self) -> u64 {
        self.sign_bit() - (1 << self.fraction_bits())
    }

    /// The one NaN that arithmetic returns here; processors disagree on theirs.
    pub fn nan(self) -> u64 {
        self.infinity() | 1 << (self.fraction_bits() - 1)
    }

    /// The value of `bits`. Every NaN reads as the quiet one, since OpenCL has no signalling.
    #[inline(always)]
    pub fn decode(self, bits: u64) -> f64 {
        let value = match self {
            Format::Half => decode_half(bits),
            Format::Single => f32::from_bits(bits as u32).into(),
            Format::Double => f64::from_bits(bits),
        };
        if value.is_nan() { f64::NAN } else { value }
    }

    /// The bits of the number nearest to `value`, ties to even.
    #[inline(always)]
    pub fn encode(self, value: f64) -> u64 {
        match self {
            _ if value.is_nan() => self.nan(),
            Format::Half => self.round(value, Rounding::Even),
            Format::Single => (value as f32).to_bits().into(),
            Format::Double => value.to_bits(),
        }
    }

    pub fn round(self, value: f64, rounding: Rounding) -> u64 {
        if value.is_nan() {
            self.nan()
        } else if value.is_infinite() {
            self.signed(value < 0.0, self.infinity())
        } else {
            self.round_parts(Parts::of(value), rounding)
        }
    }

    pub fn round_parts(self, parts: Parts, rounding: Rounding) -> u64 {
        let Parts { negative, significand, exponent } = parts;
        if significand == 0 {
            return self.signed(negative, 0);
        }
        let outward = rounding == if negative { Rounding::Down } else { Rounding::Up };
        let binade = parts.log2().max(self.min_exponent());
        if binade > self.max_exponent() {
            let stays_finite = !outward && rounding != Rounding::Even;
            return self.signed(negative, self.infinity() - u64::from(stays_finite));
        }
        // A fixed-point number, in units of the last place, with 64 bits of fraction.
        let scaled = match 64 + exponent - (binade - self.fraction_bits()) {
            shift @ 0.. => u128::from(significand) << shift,
            _ => 1,
        };
        let (kept, rest) = ((scaled >> 64) as u64, scaled as u64);
        let increment = match rounding {
            Rounding::Even => rest > 1 << 63 || (rest == 1 << 63 && kept & 1 == 1),
            _ => outward && rest != 0,
        };
        // The leading bit, and any carry, add themselves to the exponent field.
        let field = ((binade - self.min_exponent()) as u64) << self.fraction_bits();
        self.signed(negative, field + kept + u64::from(increment))
    }

    fn signed(self, negative: bool, magnitude: u64) -> u64 {
        if negative { magnitude | self.sign_bit() } else { magnitude }
    }
}

fn decode_half(bits: u64) -> f64 {
    let fraction = (bits & 0x3ff) as f64;
    let magnitude = match bits >> 10 & 0x1f {
        0 => fraction * power_of_two(-24),
        0x1f if fraction == 0.0 => f64::INFINITY,
        0x1f => f64::NAN,
        field => (1024.0 + fraction) * power_of_two(field as i64 - 25),
    };
    if bits & 0x8000 == 0 { magnitude } else { -magnitude }
}
