//! Branch-free `f64` estimates of `f32` functions, special values included.
//!
//! Unless a comment says more, an estimate's error is the sum of its polynomials' errors, 2^-44 for
//! the rounding of an exponential's operand, and a few roundings of 2^-53 with no cancellation.

use super::polynomials::{
    atan_near_zero, erf_near_zero, exp2_minus_one, log2_slope, multiply_add, scaled_erfc,
    sinpi_near_zero,
};
use crate::{format::power_of_two, lanes::ROUNDER};
use refkern_ir::Op;
use std::f64::consts::{
    FRAC_1_PI, FRAC_1_SQRT_2, FRAC_PI_2, FRAC_PI_4, LN_2, LOG2_10, LOG2_E, LOG10_2, PI,
};

pub(super) trait Estimate {
    const OP: Op;
    const TAKES_TWO: bool;

    /// The function, within the tolerance.
    fn estimate<const FMA: bool>(x: f32, y: f32) -> f64;

    /// Whether the estimate does not hold for these operands.
    #[inline(always)]
    fn declines(_x: f32, _y: f32) -> bool {
        false
    }
}

macro_rules! estimates {
    ($($name:ident($x:ident, $y:tt) = $estimate:expr $(, unless $declines:expr)?;)*) => {$(
        pub(super) struct $name;

        impl Estimate for $name {
            const OP: Op = Op::$name;
            const TAKES_TWO: bool = !matches!(stringify!($y).as_bytes(), b"_");

            #[inline(always)]
            fn estimate<const FMA: bool>($x: f32, $y: f32) -> f64 {
                $estimate
            }

            $(#[inline(always)]
            fn declines($x: f32, $y: f32) -> bool {
                $declines
            })?
        }
    )*};
}

estimates! {
    Exp(x, _) = exp2::<FMA>(bounded(x) * LOG2_E);
    Exp2(x, _) = exp2::<FMA>(bounded(x));
    Exp10(x, _) = exp2::<FMA>(bounded(x) * LOG2_10);
    Expm1(x, _) = exp2m1::<FMA>(bounded(x) * LOG2_E).copysign(x.into());
    Sinh(x, _) = sinh::<FMA>(bounded(x));
    Cosh(x, _) = cosh::<FMA>(bounded(x));
    Tanh(x, _) = tanh::<FMA>(bounded(x));
    // From 4 on, it rounds to 1.
    Erf(x, _) = erf_near_zero::<FMA>(x.clamp(-4.0, 4.0).into());
    Erfc(x, _) = erfc::<FMA>(x.into());

    Log(x, _) = logarithm::<FMA>(x, LN_2);
    Log2(x, _) = logarithm::<FMA>(x, 1.0);
    Log10(x, _) = logarithm::<FMA>(x, LOG10_2);
    Log1p(x, _) = log1p::<FMA>(x.into());
    Asinh(x, _) = asinh::<FMA>(x.into());
    Acosh(x, _) = acosh::<FMA>(x.into());
    Atanh(x, _) = atanh::<FMA>(x.into());
    Cbrt(x, _) = cbrt::<FMA>(x);
    Pow(x, y) = pow::<FMA>(x, y);
    Powr(x, y) = powr::<FMA>(x, y);

    Sin(x, _) = sin::<FMA>(x), unless x.abs() > MAX_ANGLE;
    Cos(x, _) = cos::<FMA>(x), unless x.abs() > MAX_ANGLE;
    Tan(x, _) = sin::<FMA>(x) / cos::<FMA>(x), unless x.abs() > MAX_ANGLE;
    Sinpi(x, _) = sinpi::<FMA>(x.into());
    Cospi(x, _) = cospi::<FMA>(x.into());
    Tanpi(x, _) = sinpi::<FMA>(x.into()) / cospi::<FMA>(x.into());

    Asin(x, _) = atan2::<FMA>(x.into(), other_leg(x));
    Acos(x, _) = atan2::<FMA>(other_leg(x), x.into());
    Atan(x, _) = atan2::<FMA>(x.into(), 1.0);
    Atan2(y, x) = atan2::<FMA>(y.into(), x.into());

    Rsqrt(x, _) = 1.0 / f64::from(x).sqrt();
    Hypot(x, y) = hypot(x.into(), y.into());
    Degrees(x, _) = f64::from(x) * (180.0 / PI);
    Radians(x, _) = f64::from(x) * (PI / 180.0);
    Round(x, _) = round(x.into());
    Fmod(x, y) = fmod(x.into(), y.into()), unless x.abs() > y.abs() * power_of_two(27) as f32;
}

const SIGN: u64 = 1 << 63;
/// Stands for infinity, far beyond the square of any `f32`.
const HUGE: f64 = power_of_two(400);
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

/// `2^x - 1`, but for the sign of a zero. Cancellation magnifies the polynomial's error by √2.
#[inline(always)]
fn exp2m1<const FMA: bool>(x: f64) -> f64 {
    let (scale, excess) = exp2_parts::<FMA>(x);
    multiply_add::<FMA>(scale, excess, scale - 1.0)
}

#[inline(always)]
fn sinh<const FMA: bool>(x: f64) -> f64 {
    let expm1 = exp2m1::<FMA>(x.abs() * LOG2_E);
    (0.5 * (expm1 + expm1 / (expm1 + 1.0))).copysign(x)
}

#[inline(always)]
fn cosh<const FMA: bool>(x: f64) -> f64 {
    let exp = exp2::<FMA>(x * LOG2_E);
    multiply_add::<FMA>(exp, 0.5, 0.5 / exp)
}

#[inline(always)]
fn tanh<const FMA: bool>(x: f64) -> f64 {
    let expm1 = exp2m1::<FMA>(x.abs() * (2.0 * LOG2_E));
    (expm1 / (expm1 + 2.0)).copysign(x)
}

/// Past 10.5 it has vanished in `f32`.
#[inline(always)]
fn erfc<const FMA: bool>(x: f64) -> f64 {
    let size = at_most(x.abs(), 10.5);
    let tail = exp2::<FMA>(size * size * -LOG2_E) * scaled_erfc::<FMA>(size);
    if x < 0.0 { 2.0 - tail } else { tail }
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
    let is_ordinary = x.to_bits().wrapping_sub(1) < f32::MAX.to_bits();
    let whole = if is_ordinary { exponent as f32 } else { special };
    let s = (m - 1.0) / (m + 1.0);
    multiply_add::<FMA>(s * log_of_two, log2_slope::<FMA>(s), f64::from(whole) * log_of_two)
}

/// The logarithm is good to 2^-44 and counts only while the product is below 151, so it adds
/// at most 151 · ln 2 · 2^-44 < 2^-37 to the error of `exp2`.
#[inline(always)]
fn pow<const FMA: bool>(x: f32, y: f32) -> f64 {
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

/// Its error is that of `pow`, and its special values are those of this formula.
#[inline(always)]
fn powr<const FMA: bool>(x: f32, y: f32) -> f64 {
    exp2::<FMA>((f64::from(y) * logarithm::<FMA>(x, 1.0)).clamp(-200.0, 200.0))
}

#[inline(always)]
fn cbrt<const FMA: bool>(x: f32) -> f64 {
    let third = logarithm::<FMA>(x.abs(), 1.0 / 3.0);
    exp2::<FMA>(third.clamp(-200.0, 200.0)).copysign(x.into())
}

/// `ln(1 + x)`. The sum only picks the exponent, so a small `x` loses nothing.
#[inline(always)]
fn log1p<const FMA: bool>(x: f64) -> f64 {
    let field = (x + 1.0).to_bits().wrapping_add(1f64.to_bits() - FRAC_1_SQRT_2.to_bits()) >> 52;
    let power = f64::from_bits(field << 52);
    let exponent = f64::from_bits(ROUNDER.to_bits() | field) - (ROUNDER + 1023.0);
    let s = (x + (1.0 - power)) / (x + (1.0 + power));
    let log = LN_2 * multiply_add::<FMA>(s, log2_slope::<FMA>(s), exponent);
    let special = if x < -1.0 { f64::NAN } else { x * f64::INFINITY };
    if (x > -1.0) & (x < f64::INFINITY) { log.copysign(x) } else { special }
}

#[inline(always)]
fn asinh<const FMA: bool>(x: f64) -> f64 {
    let square = at_most(x * x, HUGE);
    log1p::<FMA>(x.abs() + square / (1.0 + (square + 1.0).sqrt())).copysign(x)
}

#[inline(always)]
fn acosh<const FMA: bool>(x: f64) -> f64 {
    let excess = x - 1.0;
    log1p::<FMA>(excess + excess.sqrt() * (x + 1.0).sqrt())
}

#[inline(always)]
fn atanh<const FMA: bool>(x: f64) -> f64 {
    (0.5 * log1p::<FMA>(2.0 * x.abs() / (1.0 - x.abs()))).copysign(x)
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
fn sin<const FMA: bool>(x: f32) -> f64 {
    flip_sign(shifted_sine::<FMA>(x.abs().into(), 0.0), f64::from(x).to_bits() & SIGN)
}

#[inline(always)]
fn cos<const FMA: bool>(x: f32) -> f64 {
    shifted_sine::<FMA>(x.abs().into(), 0.5)
}

/// The polynomial's part is never greater than the angle, so its error is not magnified.
#[inline(always)]
fn atan2<const FMA: bool>(y: f64, x: f64) -> f64 {
    let (rise, run) = (at_most(y.abs(), HUGE), at_most(x.abs(), HUGE));
    let is_steep = rise > run;
    let (small, large) = if is_steep { (run, rise) } else { (rise, run) };
    // This changes only a zero, which would make 0/0.
    let large = large + 1.0 / HUGE;
    let is_diagonal = small > 0.4142 * large;
    let (above, below) = if is_diagonal { (small - large, small + large) } else { (small, large) };
    let angle = atan_near_zero::<FMA>(above / below) + if is_diagonal { FRAC_PI_4 } else { 0.0 };
    let angle = if is_steep { FRAC_PI_2 - angle } else { angle };
    if x.is_sign_negative() { PI - angle } else { angle }.copysign(y)
}

/// `√(1 - x²)`. The square of an `f32` is exact.
#[inline(always)]
fn other_leg(x: f32) -> f64 {
    (1.0 - f64::from(x) * f64::from(x)).sqrt()
}

#[inline(always)]
fn hypot(x: f64, y: f64) -> f64 {
    if x.is_infinite() | y.is_infinite() { f64::INFINITY } else { (x * x + y * y).sqrt() }
}

/// Exact while the quotient is below 2^28, since its product with `y` then has 52 bits.
#[inline(always)]
fn fmod(x: f64, y: f64) -> f64 {
    let (size, step) = (x.abs(), at_most(y.abs(), HUGE));
    let rest = size - ((size / step + ROUNDER) - ROUNDER) * step;
    (rest + if rest < 0.0 { step } else { 0.0 }).copysign(x)
}

#[inline(always)]
fn round(x: f64) -> f64 {
    // The nudge breaks ties outward, and is too small to carry any other `f32` across one.
    // A great `x` may move by a last place of `f64`, which narrowing undoes.
    ((x.abs() + power_of_two(-27) + ROUNDER) - ROUNDER).copysign(x)
}
