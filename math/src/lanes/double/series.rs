//! The exponential, logarithm, sine and arctangent: a table, and a Taylor series of what is left.
//!
//! `u` is 2^-53. Operands outside the stated ranges give meaningless results, harmlessly.

use super::{
    ball::{Ball, ROUNDINGS},
    tables::{ARCTANGENTS, COARSE_LN_2, FRAC_1_PI, LN_2, LOG2_E, LOGARITHMS, PI, POWERS, QUADRANT},
    vector::Vector,
};
use crate::{format::power_of_two, lanes::ROUNDER};

/// `c0 + c1·x`.
#[inline(always)]
fn line(x: Vector, c0: f64, c1: f64) -> Vector {
    x.mul_add(c1, c0)
}

/// `e^(x + rest)` as a number between 0.99 and 2 and a power of two to multiply it by, for
/// `|x| < 707.5` and `|rest| < 2^-42`. It allows for an error of 2^-94 in the operand.
///
/// With `x + rest = k · ln 2/256 + r`, `|r| < 2^-9.5`. The terms from `r²/2` on are below `r²` once
/// multiplied by the table's entry. They suffer 2u from the rounding of `r`, 4u in the series, u
/// from ignoring the entry's low part and 2u in the last sums; the series stops 0.2u short. That is
/// under 10u·r². The parts below 2^-41 are rounded five times, for less than 2^-92.
#[inline(always)]
pub(super) fn exp(x: Vector, rest: Vector) -> (Ball, Vector) {
    const BIASED: f64 = ROUNDER + 1023.0 * 256.0;
    let biased = x.mul_add(256.0 * LOG2_E[0], BIASED);
    let k = biased - BIASED;
    // This is exact: it is a multiple of half the step's last place, and is below the step's
    // binade.
    let r_high = k.mul_add(-LN_2[0] / 256.0, x);
    let r_low = k.mul_add(-LN_2[1] / 256.0, rest);
    let r = r_high + r_low;
    let square = r * r;
    let series = square.mul_add(1.0 / 720.0, line(r, 1.0 / 24.0, 1.0 / 120.0));
    let tail = square.mul_add(square.mul_add(series, line(r, 0.5, 1.0 / 6.0)), r_low);

    let [entry, entry_low] = biased.look_up(&POWERS, 0);
    let Ball { high, low, .. } = Ball::fused(entry, r_high, entry);
    let low = entry.mul_add(tail, low + entry_low.mul_add(r_high, entry_low));
    let error = square.mul_add(power_of_two(-48), power_of_two(-89));
    (Ball { high, low, error }, biased.shift_left::<44>() & f64::INFINITY)
}

/// `ln x`, for a positive normal `x`.
///
/// With `x = 2^e · (1 + r)/c`, `|r| < 2^-8.3`. The terms from `r³/3` on suffer 5u in the series and
/// up to 5u in later sums and products, and the series stops 3.1u short: under 4.4u·|r|³. The low
/// parts of the constants are below 2^-43 each, and vanish unless the result is above 2^-10. Their
/// roundings come to less than 2^-83 of it.
#[inline(always)]
pub(super) fn log(x: Vector) -> Ball {
    // Significands start near √½, so that 1 is in the middle of a row whose `c` is 1.
    const BELOW_ONE: u64 = 301 << 43;
    let shifted = x.add_to_bits(BELOW_ONE);
    let e = (shifted.shift_right::<52>() | power_of_two(52)) - (power_of_two(52) + 1023.0);
    let fraction = shifted & f64::from_bits((1 << 52) - 1);
    let significand = fraction.add_to_bits(1f64.to_bits() - BELOW_ONE);
    let row = shifted.shift_right::<44>();
    let [entry, entry_low] = row.look_up(&LOGARITHMS, 0);
    let [_, c] = row.look_up(&LOGARITHMS, 1);
    // Both are exact: `r` is a multiple of 2^-61, and `whole` of 2^-42.
    let r = significand.mul_add(c, -1.0);
    let whole = e.mul_add(COARSE_LN_2[0], entry);

    let square = r * r;
    let cube = square * r;
    let series = square.mul_add(line(r, 1.0 / 7.0, -0.125), line(r, 0.2, -1.0 / 6.0));
    let series = square.mul_add(series, line(r, 1.0 / 3.0, -0.25));
    let head = Ball::fused(r * -0.5, r, r);
    let Ball { high, low, .. } = Ball::ordered_sum(whole, head.high);
    let low = cube.mul_add(series, (low + head.low) + e.mul_add(COARSE_LN_2[1], entry_low));
    Ball { high, low, error: cube.abs().mul_add(power_of_two(-49), high.abs() * power_of_two(-80)) }
}

/// `sin(π i/256)` around the whole circle. Its zeros are positive.
static SINES: [[f64; 2]; 512] = {
    let mut table = [[0.0; 2]; 512];
    let mut i = 0;
    while i < 256 {
        let [high, low] = QUADRANT[if i <= 128 { i } else { 256 - i }];
        (table[i], table[i + 256]) = ([high, low], [0.0 - high, 0.0 - low]);
        i += 1;
    }
    table
};

/// `π k/256 + rest`, with `k` in the low bits of `steps`, and `|rest| < 2^-7.3`.
#[derive(Clone, Copy)]
pub(super) struct Angle {
    steps: Vector,
    rest: Ball,
}

impl Angle {
    /// For `0 <= x < 2^30`. The rest's low part is below u·x/2.8. It lacks a third part of π and
    /// goes through at most seven roundings, here and later: less than 4u²·x.
    #[inline(always)]
    pub fn from_radians(x: Vector) -> Angle {
        let steps = x.mul_add(256.0 * FRAC_1_PI[0], ROUNDER);
        let k = steps - ROUNDER;
        // This is exact, as in `exp`.
        let high = k.mul_add(-PI[0] / 256.0, x);
        Angle { steps, rest: Ball { high, low: k * (-PI[1] / 256.0), error: x * ROUNDINGS } }
    }

    /// For `x` zero, or between 2^-900 and 2^42.
    #[inline(always)]
    pub fn from_half_turns(x: Vector) -> Angle {
        let steps = x.mul_add(256.0, ROUNDER);
        Angle { steps, rest: Ball::product((steps - ROUNDER).mul_add(-1.0 / 256.0, x), PI) }
    }

    /// `S + C·r + S·(cos r - 1) + C·(sin r - r)`, where `|S|` is at most twice the result and `|r|`
    /// at most the result. The third term suffers 10u and the fourth 14u, the rounding of `r` and
    /// the last sums included, which is under 13u·r² of the result.
    #[inline(always)]
    pub fn sin(self) -> Ball {
        let Angle { steps, rest } = self;
        let r = rest.high + rest.low;
        let square = r * r;
        let even = square * square.mul_add(line(square, 1.0 / 24.0, -1.0 / 720.0), -0.5);
        let odd = square.mul_add(line(square, 1.0 / 120.0, -1.0 / 5040.0), -1.0 / 6.0);
        let odd = (square * r).mul_add(odd, rest.low);

        let [sine, sine_low] = steps.look_up(&SINES, 0);
        let [cosine, cosine_low] = steps.add_to_bits(128).look_up(&SINES, 0);
        let Ball { high, low, .. } = Ball::fused(cosine, rest.high, sine);
        let low = cosine.mul_add(odd, low + cosine_low.mul_add(r, sine_low));
        let relative = square.mul_add(1.25 * power_of_two(-48), ROUNDINGS);
        Ball { high, low: sine.mul_add(even, low), error: high.abs().mul_add(relative, rest.error) }
    }

    #[inline(always)]
    pub fn cos(self) -> Ball {
        Angle { steps: self.steps.add_to_bits(128), ..self }.sin()
    }
}

/// `atan(a / b)`, for `a <= b` between 2^±400, or `a` zero.
///
/// It is `atan c + atan z`, with `c` the nearest 64th and `|z| <= 2^-7`. The terms from `z³/3` on
/// suffer 7u, and 9u from ignoring the low part of `z`: under 5.4u·|z|³.
#[inline(always)]
pub(super) fn atan(a: Vector, b: Vector) -> Ball {
    let row = (a / b).mul_add(64.0, ROUNDER);
    let c = (row - ROUNDER) * (1.0 / 64.0);
    // The numerator is exact, since `c` has six bits of fraction and as many leading bits cancel.
    let z = Ball::exact((-c).mul_add(b, a), 0.0).over(Ball::fused(c, a, b));
    let square = z.high * z.high;
    let cube = square * z.high;
    let series = square.mul_add(line(square, -1.0 / 7.0, 1.0 / 9.0), 0.2);
    let series = square.mul_add(series, -1.0 / 3.0);

    let [entry, entry_low] = row.look_up(&ARCTANGENTS, 0);
    let Ball { high, low, .. } = Ball::ordered_sum(entry, z.high);
    let low = cube.mul_add(series, low + (entry_low + z.low));
    let error = cube.abs().mul_add(1.25 * power_of_two(-49), high.mul_add(ROUNDINGS, z.error));
    Ball { high, low, error }
}
