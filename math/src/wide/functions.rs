//! Elementary and special functions of [`Wide`] numbers, by plain series.
//!
//! They only have to resolve a small fraction of an `f64`'s last place.

use super::Wide;

pub(crate) const PI: Wide = Wide::positive(0xc90fdaa2_2168c234_c4c6628b_80dc1cd1, 1);
pub(crate) const LN_2: Wide = Wide::positive(0xb17217f7_d1cf79ab_c9e3b398_03f2f6af, -1);
pub(crate) const LN_10: Wide = Wide::positive(0x935d8ddd_aaa8ac16_ea56d62b_82d30a29, 1);

/// The first 1,280 bits of 2/π.
#[rustfmt::skip]
const FRAC_2_PI: [u64; 20] = [
    0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041, 0xfe5163abdebbc561,
    0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e, 0xe88235f52ebb4484,
    0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b, 0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d, 0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab, 0xf0cfbc209af4361d,
];

/// `first + first·ratio(1) + first·ratio(1)·ratio(2) + ...`, until the terms vanish.
fn series(first: Wide, ratio: impl Fn(f64) -> Wide) -> Wide {
    let (mut sum, mut term, mut index) = (first, first, 1.0);
    while !term.is_zero() && term.exponent > sum.exponent - 126 {
        term = term * ratio(index);
        sum = sum + term;
        index += 1.0;
    }
    sum
}

/// An angle, as a whole number of quarter turns and a rest of at most half of one.
#[derive(Clone, Copy)]
pub(crate) struct Angle {
    quarters: u8,
    rest: Wide,
}

impl Angle {
    pub fn from_half_turns(x: Wide) -> Angle {
        Angle::from_quarter_turns(x.scaled(1))
    }

    pub fn from_radians(x: f64) -> Angle {
        // Each product is exact, so dropping its whole turns loses nothing.
        let mut angle = Angle { quarters: 0, rest: Wide::ZERO };
        for (limb, position) in FRAC_2_PI.into_iter().zip(1..) {
            let limb = Wide::normalized(false, limb.into(), 127 - 64 * position);
            let part = Angle::from_quarter_turns(limb * x);
            let sum = Angle::from_quarter_turns(angle.rest + part.rest);
            angle = Angle { quarters: (angle.quarters + part.quarters + sum.quarters) % 4, ..sum };
        }
        angle
    }

    fn from_quarter_turns(x: Wide) -> Angle {
        let (whole, rest) = match x.exponent {
            ..-1 => (0, x.abs()),
            -1 => (1, x.abs() - 1.0),
            0..127 => {
                let whole = (x.significand >> (126 - x.exponent)).div_ceil(2);
                (whole, x.abs() - Wide::normalized(false, whole, 127))
            }
            127 | 128 => (x.significand << (x.exponent - 127), Wide::ZERO),
            _ => (0, Wide::ZERO),
        };
        let quarters = (whole % 4) as u8;
        if x.negative {
            Angle { quarters: (4 - quarters) % 4, rest: -rest }
        } else {
            Angle { quarters, rest }
        }
    }

    pub fn sin(self) -> Wide {
        let x = self.rest * PI.scaled(-1);
        let square = -(x * x);
        let value = match self.quarters % 2 {
            0 => series(x, |k| square / (2.0 * k * (2.0 * k + 1.0))),
            _ => series(Wide::ONE, |k| square / (2.0 * k * (2.0 * k - 1.0))),
        };
        if self.quarters < 2 { value } else { -value }
    }

    pub fn cos(self) -> Wide {
        Angle { quarters: (self.quarters + 1) % 4, ..self }.sin()
    }

    pub fn tan(self) -> Wide {
        self.sin() / self.cos()
    }
}

impl Wide {
    pub fn sqrt(self) -> Wide {
        if self.is_zero() {
            return self;
        }
        let half = self.exponent >> 1;
        let guess = Wide::from(self.scaled(-2 * half).to_f64().sqrt()).scaled(half);
        (0..2).fold(guess, |root, _| (root + self / root).scaled(-1))
    }

    /// Far beyond the range of `f64`, this gives some other number that is also far beyond it.
    pub fn exp(self) -> Wide {
        const FAR: f64 = 1e6;
        let twos = (self / LN_2).to_f64().round().clamp(-FAR, FAR);
        let rest = if twos.abs() == FAR { Wide::ZERO } else { self - LN_2 * twos };
        series(Wide::ONE, |k| rest / k).scaled(twos as i64)
    }

    pub fn expm1(self) -> Wide {
        if self.exponent < -1 { series(self, |k| self / (k + 1.0)) } else { self.exp() - 1.0 }
    }

    /// The logarithm of the magnitude.
    pub fn ln(self) -> Wide {
        let twos = (self * std::f64::consts::SQRT_2).exponent;
        (self.abs().scaled(-twos) - 1.0).small_ln1p() + LN_2 * twos as f64
    }

    pub fn ln1p(self) -> Wide {
        if self.exponent < -2 { self.small_ln1p() } else { (self + 1.0).ln() }
    }

    fn small_ln1p(self) -> Wide {
        let s = self / (self + 2.0);
        series(s, |k| s * s * (2.0 * k - 1.0) / (2.0 * k + 1.0)).scaled(1)
    }

    pub fn atan2(self, x: Wide) -> Wide {
        // What the guess lacks is so small that it equals its tangent.
        let guess = core_math::atan2(self.to_f64(), x.to_f64());
        let angle = Angle::from_radians(guess);
        let (sin, cos) = (angle.sin(), angle.cos());
        (self * cos - x * sin) / (x * cos + self * sin) + guess
    }

    pub fn erf(self) -> Wide {
        if self.abs().to_f64() >= 5.0 {
            return Wide { negative: self.negative, ..Wide::ONE - self.abs().erfc() };
        }
        let square = self * self;
        series(self, |k| square / (k + 0.5)).scaled(1) * (-square).exp() / PI.sqrt()
    }

    pub fn erfc(self) -> Wide {
        if self.to_f64() < 5.0 {
            return Wide::ONE - self.erf();
        }
        let halves = (1..=48).rev().map(|k| Wide::from(f64::from(k) / 2.0));
        let continued_fraction = halves.fold(self, |tail, half| self + half / tail);
        (-(self * self)).exp() / (PI.sqrt() * continued_fraction)
    }

    /// The logarithm of `|Γ|`, away from its poles.
    pub fn lgamma(self) -> Wide {
        /// Stirling's coefficients `B(2k) / (2k (2k - 1))`, as fractions.
        const STIRLING: [(f64, f64); 10] = [
            (1.0, 12.0),
            (-1.0, 360.0),
            (1.0, 1260.0),
            (-1.0, 1680.0),
            (1.0, 1188.0),
            (-691.0, 360360.0),
            (1.0, 156.0),
            (-3617.0, 122400.0),
            (43867.0, 244188.0),
            (-174611.0, 125400.0),
        ];
        if self.negative {
            return (PI / (self * Angle::from_half_turns(self).sin())).ln() - self.abs().lgamma();
        }
        let (mut z, mut skipped) = (self, Wide::ONE);
        while z.exponent < 6 {
            (z, skipped) = (z + 1.0, skipped * z);
        }
        let inverse_square = (z * z).recip();
        let tail = STIRLING.into_iter().rev().fold(Wide::ZERO, |sum, (above, below)| {
            sum * inverse_square + Wide::from(above) / below
        });
        (z - 0.5) * z.ln() - z + PI.scaled(1).ln().scaled(-1) + tail / z - skipped.ln()
    }
}
