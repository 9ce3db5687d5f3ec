//! Each `f64` function in terms of the series, with its range and its common special values.

use super::{
    ball::{Ball, ROUNDINGS},
    series::{self, Angle},
    tables::{DEGREES_PER_RADIAN, FRAC_1_PI, LN_2, LN_10, LOG2_E, LOG10_E, PI, RADIANS_PER_DEGREE},
    vector::Vector,
};
use crate::format::power_of_two;
use refkern_ir::Op;

/// In the lanes of `holds`, the result is `ball`, rounded, times the power of two `scale`.
pub(super) struct Approximation {
    pub ball: Ball,
    pub scale: Vector,
    pub holds: Vector,
}

pub(super) trait Estimate {
    const OP: Op;
    const TAKES_TWO: bool;

    fn estimate(x: Vector, y: Vector) -> Approximation;

    /// Results that need no computing. They keep the lanes that a branch has left idle, such as the
    /// negative ones of `x > 0 ? log(x) : 0`, from the scalar function.
    fn known(x: Vector, y: Vector) -> Known;
}

#[derive(Clone, Copy)]
pub(super) struct Known {
    pub lanes: Vector,
    pub values: Vector,
}

impl Known {
    #[inline(always)]
    fn and(self, lanes: Vector, value: impl Into<Vector>) -> Known {
        Known { lanes: self.lanes | lanes, values: lanes.select(value, self.values) }
    }
}

macro_rules! estimates {
    ($($name:ident($x:ident, $y:tt) = $estimate:expr, $known:expr;)*) => {$(
        pub(super) struct $name;

        impl Estimate for $name {
            const OP: Op = Op::$name;
            const TAKES_TWO: bool = !matches!(stringify!($y).as_bytes(), b"_");

            #[inline(always)]
            fn estimate($x: Vector, $y: Vector) -> Approximation {
                $estimate
            }

            #[inline(always)]
            fn known($x: Vector, $y: Vector) -> Known {
                $known
            }
        }
    )*};
}

estimates! {
    Exp(x, _) = exp(Ball::exact(x, -0.0)), beyond_exp(x);
    Exp2(x, _) = exp(Ball::product(x, LN_2)), beyond_exp(x * LN_2[0]);
    Exp10(x, _) = exp(Ball::product(x, LN_10)), beyond_exp(x * LN_10[0]);
    Expm1(x, _) = unscaled(expm1(x), x.abs().below(MAX_EXPONENT)),
        beyond_exp(x).and(x.below(-40.0), -1.0).and(x.abs().below(LINEAR), x);
    Sinh(x, _) = odd(x, hyperbolic(x.abs(), -1.0), x.abs().below(MAX_EXPONENT)),
        nan(x.is_nan()).and(x.abs().above(711.0), x * INFINITY).and(x.abs().below(ODD_LINEAR), x);
    Cosh(x, _) = unscaled(hyperbolic(x.abs(), 1.0), x.abs().below(MAX_EXPONENT)),
        nan(x.is_nan()).and(x.abs().above(711.0), INFINITY);
    Tanh(x, _) = odd(x, tanh(x.abs()), x.abs().below(300.0)),
        nan(x.is_nan()).and(x.abs().above(20.0), x.signum()).and(x.abs().below(ODD_LINEAR), x);

    Log(x, _) = unscaled(series::log(x), is_positive_normal(x)), beyond_log(x);
    Log2(x, _) = unscaled(series::log(x).times(LOG2_E), is_positive_normal(x)), beyond_log(x);
    Log10(x, _) = unscaled(series::log(x).times(LOG10_E), is_positive_normal(x)), beyond_log(x);
    Log1p(x, _) = log1p(x), beyond_log(x + 1.0).and(x.abs().below(LINEAR), x);
    Pow(x, y) = pow(x, y),
        nan(x.below(0.0) & x.above(-INFINITY) & y.trunc().differs(y))
            .and(x.signum().above(0.0) & x.equals(0.0) & y.above(0.0), 0.0);
    Powr(x, y) = powr(x, y), nan(x.below(0.0)).and(x.equals(0.0) & y.above(0.0), 0.0);

    Sin(x, _) = odd(x, radians(x).sin(), x.abs().below(MAX_ANGLE)), nan((x * 0.0).is_nan());
    Cos(x, _) = unscaled(radians(x).cos(), x.abs().below(MAX_ANGLE)), nan((x * 0.0).is_nan());
    Tan(x, _) = odd(x, tan(radians(x)), x.abs().below(MAX_ANGLE)), nan((x * 0.0).is_nan());
    Sinpi(x, _) = odd(x, half_turns(x).sin(), is_moderate(x, 42)), nan((x * 0.0).is_nan());
    Cospi(x, _) = unscaled(half_turns(x).cos(), is_moderate(x, 42)), nan((x * 0.0).is_nan());

    Asin(x, _) = asin(x), nan(x.is_nan() | x.abs().above(1.0));
    Acos(x, _) = acos(x), nan(x.is_nan() | x.abs().above(1.0));
    Atan(x, _) = atan2(x, 1.0.into()), nan(x.is_nan());
    Atanpi(x, _) = in_half_turns(atan2(x, 1.0.into())), nan(x.is_nan());
    Atan2(y, x) = atan2(y, x), nan(x.is_nan() | y.is_nan());
    Atan2pi(y, x) = in_half_turns(atan2(y, x)), nan(x.is_nan() | y.is_nan());

    Rsqrt(x, _) = unscaled(rsqrt(x), is_positive_normal(x)),
        nan(x.is_nan() | x.below(0.0)).and(x.equals(0.0), x | INFINITY);
    Hypot(x, y) = hypot(x, y), nan(0.0.into()).and(x.equals(0.0) & y.equals(0.0), 0.0);
    Degrees(x, _) = odd(x, Ball::product(x.abs(), DEGREES_PER_RADIAN), is_moderate(x, 900)),
        nan(x.is_nan());
    Radians(x, _) = odd(x, Ball::product(x.abs(), RADIANS_PER_DEGREE), is_moderate(x, 900)),
        nan(x.is_nan());
    // Adding ½ itself would carry the double just below ½ up to 1.
    Round(x, _) = odd(x, Ball::exact((x.abs() + 0.5f64.next_down()).trunc(), 0.0), x.equals(x)),
        nan(x.is_nan());
    Fmod(x, y) = fmod(x, y), nan((x * 0.0).is_nan() | y.is_nan() | y.equals(0.0));
}

const INFINITY: f64 = f64::INFINITY;
/// Within this, an exponential and its inverse are normal.
const MAX_EXPONENT: f64 = 707.0;
const MAX_ANGLE: f64 = power_of_two(30);
/// Below this, `x ± x²/2` rounds to `x`.
const LINEAR: f64 = power_of_two(-54);
/// Below this, `x ± x³/3` rounds to `x`.
const ODD_LINEAR: f64 = power_of_two(-27);

#[inline(always)]
fn unscaled(ball: Ball, holds: Vector) -> Approximation {
    Approximation { ball, scale: 1.0.into(), holds }
}

/// An odd function of `x`, given its value at `|x|`.
#[inline(always)]
fn odd(x: Vector, ball: Ball, holds: Vector) -> Approximation {
    Approximation { ball, scale: x.signum(), holds }
}

#[inline(always)]
fn nan(lanes: Vector) -> Known {
    Known { lanes, values: f64::from_bits(0x7ff8 << 48).into() }
}

#[inline(always)]
fn is_positive_normal(x: Vector) -> Vector {
    x.above(f64::MIN_POSITIVE) & x.below(INFINITY)
}

/// Whether `|x|` is below `2^exponent`, and no low part of a product with it underflows.
#[inline(always)]
fn is_moderate(x: Vector, exponent: i64) -> Vector {
    x.abs().below(power_of_two(exponent)) & (x.abs().above(power_of_two(-900)) | x.equals(0.0))
}

#[inline(always)]
fn exp(x: Ball) -> Approximation {
    let (ball, scale) = series::exp(x.high, x.low);
    Approximation { ball, scale, holds: x.high.abs().below(MAX_EXPONENT) }
}

#[inline(always)]
fn beyond_exp(x: Vector) -> Known {
    nan(x.is_nan()).and(x.above(710.0), INFINITY).and(x.below(-746.0), 0.0)
}

#[inline(always)]
fn whole_exp(x: Vector) -> Ball {
    let (ball, scale) = series::exp(x, (-0.0).into());
    ball.normalized().scaled(scale)
}

#[inline(always)]
fn expm1(x: Vector) -> Ball {
    whole_exp(x).plus(Ball::exact(-1.0, -0.0))
}

/// `(e^x + sign · e^-x) / 2`.
#[inline(always)]
fn hyperbolic(x: Vector, sign: f64) -> Ball {
    let growth = whole_exp(x);
    growth.scaled(0.5).plus(Ball::exact(0.5 * sign, -0.0).over(growth))
}

#[inline(always)]
fn tanh(x: Vector) -> Ball {
    let growth = whole_exp(x + x);
    let less_one = growth.plus(Ball::exact(-1.0, -0.0)).normalized();
    less_one.over(growth.plus(Ball::exact(1.0, -0.0)).normalized())
}

#[inline(always)]
fn beyond_log(x: Vector) -> Known {
    nan(x.is_nan() | x.below(0.0)).and(x.equals(0.0), -INFINITY).and(x.equals(INFINITY), INFINITY)
}

/// What the sum `1 + x` drops is at most u of it, so its first order is good to 4u².
#[inline(always)]
fn log1p(x: Vector) -> Approximation {
    let sum = Ball::sum(x, 1.0.into());
    let Ball { high, low, error } = series::log(sum.high);
    let ball = Ball { high, low: low + sum.low / sum.high, error: error + ROUNDINGS };
    unscaled(ball, is_positive_normal(sum.high))
}

/// The product's own roundings are far below the 2^-80 of it that the logarithm's bound has.
#[inline(always)]
fn powr(x: Vector, y: Vector) -> Approximation {
    let log = series::log(x).normalized();
    let high = y * log.high;
    let Approximation { ball, scale, holds } =
        exp(Ball::exact(high, y.mul_add(log.low, y.mul_add(log.high, -high))));
    let error = (y.abs() * log.error).mul_add(ball.high, ball.error);
    Approximation { ball: Ball { error, ..ball }, scale, holds: holds & is_positive_normal(x) }
}

#[inline(always)]
fn pow(x: Vector, y: Vector) -> Approximation {
    let Approximation { ball, scale, holds } = powr(x.abs(), y);
    let is_odd = (y * 0.5).trunc().differs(y * 0.5);
    let is_real = x.above(0.0) | y.trunc().equals(y);
    Approximation { ball, scale: scale | (x & is_odd & -0.0), holds: holds & is_real }
}

#[inline(always)]
fn radians(x: Vector) -> Angle {
    Angle::from_radians(x.abs())
}

#[inline(always)]
fn half_turns(x: Vector) -> Angle {
    Angle::from_half_turns(x.abs())
}

#[inline(always)]
fn tan(angle: Angle) -> Ball {
    angle.sin().normalized().over(angle.cos().normalized())
}

#[inline(always)]
fn atan2(y: Vector, x: Vector) -> Approximation {
    let is_steep = y.abs().above(x.abs());
    let (small, large) = (is_steep.select(x, y).abs(), is_steep.select(y, x).abs());
    let holds = large.below(power_of_two(400))
        & large.above(power_of_two(-400))
        & (small.above(power_of_two(-400)) | small.equals(0.0));
    // The angle from the nearest axis, which is at 0, π/2 or π.
    let axis = is_steep.select(0.5, x.select(1.0, 0.0));
    let offset = series::atan(small, large).normalized().scaled((is_steep ^ x).signum());
    odd(y, Ball::exact(axis * PI[0], axis * PI[1]).plus(offset), holds)
}

/// `√(1 - x²)` in two parts, within 12u².
#[inline(always)]
fn other_leg(x: Vector) -> (Vector, Vector) {
    let square = x * x;
    let Ball { high, low, .. } = Ball::ordered_sum(1.0.into(), -square);
    let sum = Ball::ordered_sum(high, low - x.mul_add(x, -square));
    root(sum.high, sum.low)
}

/// Adds the first order of a leg's low part, which is at most 2u of the angle.
#[inline(always)]
fn turned(angle: Approximation, by: Vector) -> Approximation {
    let Ball { high, low, error } = angle.ball;
    Approximation {
        ball: Ball { high, low: low + by, error: high.mul_add(ROUNDINGS, error) },
        ..angle
    }
}

#[inline(always)]
fn asin(x: Vector) -> Approximation {
    let (leg, rest) = other_leg(x);
    turned(atan2(x, leg), -x.abs() * rest)
}

#[inline(always)]
fn acos(x: Vector) -> Approximation {
    let (leg, rest) = other_leg(x);
    turned(atan2(leg, x), x * rest)
}

#[inline(always)]
fn in_half_turns(angle: Approximation) -> Approximation {
    Approximation { ball: angle.ball.times(FRAC_1_PI), ..angle }
}

/// One step of Newton's method from a guess within 2u, which leaves 6u² and rounds by 10u².
#[inline(always)]
fn rsqrt(x: Vector) -> Ball {
    let high = Vector::from(1.0) / x.sqrt();
    let root = x * high;
    let excess = x.mul_add(high, -root).mul_add(high, root.mul_add(high, -1.0));
    Ball { high, low: excess * (high * -0.5), error: high * ROUNDINGS }
}

/// `√(x + rest)` in two parts, for `rest` within 2u of `x`: one step of Newton's method, which
/// leaves 2u² and rounds by 6u².
#[inline(always)]
fn root(x: Vector, rest: Vector) -> (Vector, Vector) {
    let high = x.sqrt();
    (high, ((-high).mul_add(high, x) + rest) / (high + high))
}

#[inline(always)]
fn hypot(x: Vector, y: Vector) -> Approximation {
    let (xx, yy) = (x * x, y * y);
    let sum = Ball::sum(xx, yy);
    let (high, low) = root(sum.high, sum.low + (x.mul_add(x, -xx) + y.mul_add(y, -yy)));
    let holds = sum.high.above(power_of_two(-900)) & sum.high.below(power_of_two(900));
    unscaled(Ball { high, low, error: high * ROUNDINGS }, holds)
}

/// The rounded quotient's whole part is right or one too great, and either remainder is exact.
#[inline(always)]
fn fmod(x: Vector, y: Vector) -> Approximation {
    let (size, step) = (x.abs(), y.abs());
    let quotient = size / step;
    let rest = (-quotient.trunc()).mul_add(step, size);
    let holds = quotient.below(power_of_two(52)) & step.below(INFINITY);
    odd(x, Ball::exact(rest + (rest.below(0.0) & step), 0.0), holds)
}
