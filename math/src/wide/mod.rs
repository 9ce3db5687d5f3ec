//! A float with 128 significant bits and no overflow, built from integers.
//!
//! It serves where `f64` would round twice, and as the unrounded reference for measuring error.
//! Operations truncate, so each is good to about 2^-126. There is no infinity and no NaN.

pub(crate) mod functions;

use crate::format::{Format, Parts};
use refkern_ir::Rounding;
use std::ops::{Add, Div, Mul, Neg, Sub};

/// `±significand · 2^(exponent - 127)`, with the top bit of `significand` set unless it is zero.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Wide {
    negative: bool,
    significand: u128,
    exponent: i64,
}

impl Wide {
    pub const ZERO: Wide = Wide::positive(0, i64::MIN / 4);
    pub const ONE: Wide = Wide::positive(1 << 127, 0);
    pub const DEGREES_PER_RADIAN: Wide = Wide::positive(0xe52ee0d3_1e0fbdc3_0a97537f_40d257d7, 5);
    pub const RADIANS_PER_DEGREE: Wide = Wide::positive(0x8efa3512_94e9c8ae_0ec5f66e_9485c4d9, -6);

    const fn positive(significand: u128, exponent: i64) -> Wide {
        Wide { negative: false, significand, exponent }
    }

    fn normalized(negative: bool, significand: u128, exponent: i64) -> Wide {
        if significand == 0 {
            return Wide { negative, ..Wide::ZERO };
        }
        let shift = significand.leading_zeros();
        Wide { negative, significand: significand << shift, exponent: exponent - i64::from(shift) }
    }

    /// The bits of the nearest number of `format`.
    pub fn round(self, format: Format) -> u64 {
        let sticky = u64::from(self.significand as u64 != 0);
        let significand = (self.significand >> 64) as u64 | sticky;
        let parts = Parts { negative: self.negative, significand, exponent: self.exponent - 63 };
        format.round_parts(parts, Rounding::Even)
    }

    pub fn to_f64(self) -> f64 {
        f64::from_bits(self.round(Format::Double))
    }

    pub fn is_zero(self) -> bool {
        self.significand == 0
    }

    pub fn abs(self) -> Wide {
        Wide { negative: false, ..self }
    }

    /// `floor(log2(|self|))`; for zero, less than that of any other number.
    pub fn log2(self) -> i64 {
        self.exponent
    }

    /// `self · 2^power`.
    pub fn scaled(self, power: i64) -> Wide {
        Wide::normalized(self.negative, self.significand, self.exponent + power)
    }

    pub fn recip(self) -> Wide {
        let unit = self.scaled(-self.exponent);
        let guess = Wide::from(1.0 / unit.to_f64());
        let residual = Wide::ONE - unit * guess;
        (guess + guess * (residual + residual * residual)).scaled(-self.exponent)
    }

    /// `self^n`, good to about `|n|` · 2^-126.
    pub fn powi(self, n: i64) -> Wide {
        let mut power = Wide::ONE;
        for bit in (0..64 - n.unsigned_abs().leading_zeros()).rev() {
            power = power * power;
            if n.unsigned_abs() >> bit & 1 == 1 {
                power = power * self;
            }
        }
        if n < 0 { power.recip() } else { power }
    }

    /// The `n`th root of a finite `|x| > 0`, with the sign of `x`, for `|n| >= 2`.
    pub fn root(x: f64, n: i32) -> Wide {
        let guess = Wide::from(core_math::pow(x.abs(), 1.0 / f64::from(n)));
        // The root is guess · (1 + r)^(1/n) with |r| < 2^-21: a short binomial series.
        let r = Wide::from(x.abs()) * guess.powi(-i64::from(n)) - Wide::ONE;
        let inverse = Wide::from(f64::from(n)).recip();
        let (mut term, mut correction) = (guess, Wide::ZERO);
        for k in (0..6).map(f64::from) {
            term = term * r * (inverse - k) / (k + 1.0);
            correction = correction + term;
            if term.exponent < guess.exponent - 110 {
                break;
            }
        }
        Wide { negative: x < 0.0, ..guess + correction }
    }
}

impl From<f64> for Wide {
    fn from(finite: f64) -> Wide {
        let Parts { negative, significand, exponent } = Parts::of(finite);
        Wide::normalized(negative, significand.into(), exponent + 127)
    }
}

impl Neg for Wide {
    type Output = Wide;

    fn neg(self) -> Wide {
        Wide { negative: !self.negative, ..self }
    }
}

impl<T: Into<Wide>> Add<T> for Wide {
    type Output = Wide;

    fn add(self, other: T) -> Wide {
        let other = other.into();
        let in_order = (self.exponent, self.significand) >= (other.exponent, other.significand);
        let (large, small) = if in_order { (self, other) } else { (other, self) };
        let aligned = match large.exponent - small.exponent {
            shift @ ..128 => small.significand >> shift,
            _ => 0,
        };
        if large.negative != small.negative {
            return Wide::normalized(large.negative, large.significand - aligned, large.exponent);
        }
        match large.significand.overflowing_add(aligned) {
            (sum, false) => Wide { significand: sum, ..large },
            (sum, true) => Wide { significand: 1 << 127 | sum >> 1, ..large.scaled(1) },
        }
    }
}

impl<T: Into<Wide>> Sub<T> for Wide {
    type Output = Wide;

    fn sub(self, other: T) -> Wide {
        self + -other.into()
    }
}

impl<T: Into<Wide>> Mul<T> for Wide {
    type Output = Wide;

    fn mul(self, other: T) -> Wide {
        let other = other.into();
        let (low, high) = self.significand.carrying_mul(other.significand, 0);
        let (negative, exponent) =
            (self.negative != other.negative, self.exponent + other.exponent);
        if high >> 127 == 1 {
            Wide { negative, significand: high, exponent: exponent + 1 }
        } else {
            Wide::normalized(negative, high << 1 | low >> 127, exponent)
        }
    }
}

impl<T: Into<Wide>> Div<T> for Wide {
    type Output = Wide;

    fn div(self, other: T) -> Wide {
        self.mul(other.into().recip())
    }
}
