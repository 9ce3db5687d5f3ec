//! Branch-free `f64` estimates of `f32` functions, special values included.

use super::polynomials::{exp2_minus_one, log2_slope, multiply_add, sinpi_near_zero};
use crate::format::power_of_two;
use refkern_ir::Op;
use std::f64::consts::{FRAC_1_PI, LN_2, LOG2_10, LOG2_E, LOG10_2};

pub(super) trait Estimate {
    const OP: Op;
    const OPERANDS: usize = 1;

    /// The function, within the tolerance.
    fn estimate<const FMA: bool>(x: f32, y: f32) -> f64;

    /// Whether the estimate does not hold for these operands.
    #[inline(always)]
    fn declines(_x: f32, _y: f32) -> bool {
        false
    }
}

macro_rules! unary_estimates {
    ($($name:ident($x:ident) = $estimate:expr $(, unless $declines:expr)?;)*) => {$(
        pub(super) struct $name;

        impl Estimate for $name {
            const OP: Op = Op::$name;

            #[inline(always)]
            fn estimate<const FMA: bool>($x: f32, _: f32) -> f64 {
                $estimate
            }

            $(#[inline(always)]
            fn declines($x: f32, _: f32) -> bool {
                $declines
            })?
        }
    )*};
}

unary_estimates! {
    Exp(x) = exp2::<FMA>(bounded(x) * LOG2_E);
    Exp2(x) = exp2::<FMA>(bounded(x));
    Exp10(x) = exp2::<FMA>(bounded(x) * LOG2_10);
    Log(x) = logarithm::<FMA>(x, LN_2);
    Log2(x) = logarithm::<FMA>(x, 1.0);
    Log10(x) = logarithm::<FMA>(x, LOG10_2);
    Sin(x) = flip_sign(shifted_sine::<FMA>(x.abs().into(), 0.0), f64::from(x).to_bits() & SIGN),
        unless x.abs() > MAX_ANGLE;
    Cos(x) = shifted_sine::<FMA>(x.abs().into(), 0.5), unless x.abs() > MAX_ANGLE;
    Sinpi(x) = sinpi::<FMA>(x.into());
    Cospi(x) = cospi::<FMA>(x.into());
    Tanh(x) = tanh::<FMA>(bounded(x));
    Rsqrt(x) = 1.0 / f64::from(x).sqrt();
    Round(x) = round(x.into());
}

pub(super) struct Pow;

impl Estimate for Pow {
    const OP: Op = Op::Pow;
    const OPERANDS: usize = 2;

    /// The logarithm is good to 2^-44 and counts only while the product is below 151, so it adds
    /// at most 151 · ln 2 · 2^-44 < 2^-37 to the error of `exp2`.
    #[inline(always)]
    fn estimate<const FMA: bool>(x: f32, y: f32) -> f64 {
        let log2 = logarithm::<FMA>(x.abs(), 1.0);
        let (x, y) = (f64::from(x), f64::from(y));
        let is_one = (y == 0.0) | (x.abs() == 1.0) & !y.is_nan() | (x == 1.0);
        let magnitude = exp2::<FMA>(if is_one { 0.0 } else { (y * log2).clamp(-200.0, 200.0) });
        let (odd, fraction) = split(at_most(y.abs(), EVEN_FROM));
        if fraction == 0.0 {
            flip_sign(magnitude, x.to_bits() & odd)
        } else if (x < 0.0) & (x > f64::NEG_INFINITY) {
            f64::NAN
        } else {
            magnitude
        }
    }
}

const SIGN: u64 = 1 << 63;
/// Adding this leaves a number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = 1.5 * power_of_two(52);
/// Every `f32` from here on is an even integer.
const EVEN_FROM: f64 = power_of_two(24);
/// Up to here, three parts of 1/π reduce an angle well enough.
const MAX_ANGLE: f32 = power_of_two(28) as f32;

/// `min(x, limit)`, but NaN stays.
#[inline(always)]
fn at_most(x: f64, limit: f64) -> f64 {
    if x > limit { limit } else { x }
}

/// Beyond ±200, an exponential has long overflowed or vanished in `f32`.
#[inline(always)]
fn bounded(x: f32) -> f64 {
    x.clamp(-200.0, 200.0).into()
}

#[inline(always)]
fn flip_sign(x: f64, sign: u64) -> f64 {
    f64::from_bits(x.to_bits() ^ sign)
}

/// Whether the integer nearest to `x` is odd, as a sign bit, and what is left of `x`.
#[inline(always)]
fn split(x: f64) -> (u64, f64) {
    let rounded = x + ROUNDER;
    (rounded.to_bits() << 63, x - (rounded - ROUNDER))
}

/// `(s, q)` such that `2^x = s + s·q`, where `s` is a power of two; for `|x| < 1000`.
#[inline(always)]
fn exp2_parts<const FMA: bool>(x: f64) -> (f64, f64) {
    let biased = x + (ROUNDER + 1023.0);
    let fraction = x - (biased - (ROUNDER + 1023.0));
    (f64::from_bits(biased.to_bits() << 52), exp2_minus_one::<FMA>(fraction))
}

#[inline(always)]
fn exp2<const FMA: bool>(x: f64) -> f64 {
    let (scale, excess) = exp2_parts::<FMA>(x);
    multiply_add::<FMA>(scale, excess, scale)
}

#[inline(always)]
fn tanh<const FMA: bool>(x: f64) -> f64 {
    let (scale, excess) = exp2_parts::<FMA>(x.abs() * (2.0 * LOG2_E));
    let expm1 = multiply_add::<FMA>(scale, excess, scale - 1.0);
    (expm1 / (expm1 + 2.0)).copysign(x)
}

/// The logarithm in the base where that of 2 is `log_of_two`.
#[inline(always)]
fn logarithm<const FMA: bool>(x: f32, log_of_two: f64) -> f64 {
    const LEAST_M: u32 = std::f32::consts::FRAC_1_SQRT_2.to_bits();
    // The work on bits is done in `f32`, where a register holds twice the lanes.
    let is_subnormal = x < f32::MIN_POSITIVE;
    let normal = if is_subnormal { x.to_bits().cast_signed() as f32 } else { x };
    // x = 2^exponent · m, with m between √½ and √2.
    let shifted = normal.to_bits().wrapping_sub(LEAST_M);
    let exponent = (shifted.cast_signed() >> 23) - if is_subnormal { 149 } else { 0 };
    let m = f64::from(f32::from_bits((shifted & ((1 << 23) - 1)) + LEAST_M));
    // Special values take the exponent's place, off the long chain through the division.
    let special = if x < 0.0 { f32::NAN } else { x };
    let special = if x == 0.0 { f32::NEG_INFINITY } else { special };
    let whole = if (x > 0.0) & (x < f32::INFINITY) { exponent as f32 } else { special };
    let s = (m - 1.0) / (m + 1.0);
    multiply_add::<FMA>(s * log_of_two, log2_slope::<FMA>(s), f64::from(whole) * log_of_two)
}

/// `|x|` as [`split`] gives it, with NaN left of an infinity.
#[inline(always)]
fn split_half_turns(x: f64) -> (u64, f64) {
    let (odd, fraction) = split(at_most(x.abs(), EVEN_FROM));
    (odd, fraction + x * 0.0)
}

// In these two, adding +0 turns a negative zero positive.

#[inline(always)]
fn sinpi<const FMA: bool>(x: f64) -> f64 {
    let (odd, fraction) = split_half_turns(x);
    flip_sign(sinpi_near_zero::<FMA>(flip_sign(fraction, odd)) + 0.0, x.to_bits() & SIGN)
}

#[inline(always)]
fn cospi<const FMA: bool>(x: f64) -> f64 {
    let (odd, fraction) = split_half_turns(x);
    sinpi_near_zero::<FMA>(flip_sign(0.5 - fraction.abs(), odd)) + 0.0
}

/// `sin(x + π · phase)`, for `0 <= x <= MAX_ANGLE`.
#[inline(always)]
fn shifted_sine<const FMA: bool>(x: f64, phase: f64) -> f64 {
    // The first two parts have 29 bits, so their products with an `f32` are exact.
    const FRAC_1_PI_PARTS: [f64; 3] =
        [0.3183098863810301, -1.9723941100183162e-10, -1.6303757044340715e-19];
    let rounded = multiply_add::<FMA>(x, FRAC_1_PI, phase) + ROUNDER;
    let mut fraction = phase - (rounded - ROUNDER);
    for part in FRAC_1_PI_PARTS {
        fraction = multiply_add::<FMA>(x, part, fraction);
    }
    sinpi_near_zero::<FMA>(flip_sign(fraction, rounded.to_bits() << 63))
}

#[inline(always)]
fn round(x: f64) -> f64 {
    // The nudge breaks ties outward, and is too small to carry any other `f32` across one.
    let nearest = (x.abs() + power_of_two(-27) + ROUNDER) - ROUNDER;
    if x.abs() < EVEN_FROM { nearest.copysign(x) } else { x }
}
