//! Double-double numbers that carry a bound on their error. `u` is 2^-53 throughout.

use super::vector::Vector;
use crate::format::power_of_two;

/// The true value is within `error` of `high + low`.
///
/// Each `error` is at least three times what its derivation gives, and counts one more rounding of
/// `low`, which the rounding test makes.
#[derive(Clone, Copy)]
pub(super) struct Ball {
    pub high: Vector,
    pub low: Vector,
    pub error: Vector,
}

/// 64u², for operations whose roundings come to less than 20u² of their operands or result.
pub(super) const ROUNDINGS: f64 = power_of_two(-100);

impl Ball {
    #[inline(always)]
    pub fn exact(high: impl Into<Vector>, low: impl Into<Vector>) -> Ball {
        Ball { high: high.into(), low: low.into(), error: 0.0.into() }
    }

    #[inline(always)]
    pub fn sum(a: Vector, b: Vector) -> Ball {
        let high = a + b;
        let from_b = high - a;
        Ball::exact(high, (a - (high - from_b)) + (b - from_b))
    }

    /// `large + small`, where `large` is zero or has no less an exponent.
    #[inline(always)]
    pub fn ordered_sum(large: Vector, small: Vector) -> Ball {
        let high = large + small;
        Ball::exact(high, small - (high - large))
    }

    /// `a · b + c`, where `c` is zero or the sum is so near it that their difference is exact.
    /// That leaves an error of u² of the sum, which the caller must count.
    #[inline(always)]
    pub fn fused(a: Vector, b: Vector, c: Vector) -> Ball {
        let high = a.mul_add(b, c);
        Ball::exact(high, a.mul_add(b, c - high))
    }

    /// `x` times a constant in two parts, within 5u² of the product.
    #[inline(always)]
    pub fn product(x: Vector, [first, second]: [f64; 2]) -> Ball {
        let high = x * first;
        let low = x.mul_add(second, x.mul_add(first, -high));
        Ball { high, low, error: high.abs() * ROUNDINGS }
    }

    /// The same number, with `low` at most u of `high`. Where `low` was the greater part, this
    /// costs up to 2u of it, which a function whose parts can cancel must count.
    #[inline(always)]
    pub fn normalized(self) -> Ball {
        Ball { error: self.error, ..Ball::ordered_sum(self.high, self.low) }
    }

    /// The product with a power of two of either sign.
    #[inline(always)]
    pub fn scaled(self, power: impl Into<Vector>) -> Ball {
        let power = power.into();
        Ball { high: self.high * power, low: self.low * power, error: self.error * power.abs() }
    }

    /// The product with a positive constant. It rounds `low` twice, which the caller must count.
    #[inline(always)]
    pub fn times(self, constant: [f64; 2]) -> Ball {
        let Ball { high, low, error } = Ball::product(self.high, constant);
        let [factor, _] = constant;
        Ball { high, low: self.low.mul_add(factor, low), error: self.error.mul_add(factor, error) }
    }

    /// The sum of two normalized numbers, within 5u² of their magnitudes.
    #[inline(always)]
    pub fn plus(self, other: Ball) -> Ball {
        let Ball { high, low, .. } = Ball::sum(self.high, other.high);
        let size = self.high.abs() + other.high.abs();
        let error = size.mul_add(ROUNDINGS, self.error + other.error);
        Ball { high, low: low + (self.low + other.low), error }
    }

    /// The quotient of two normalized numbers. The remainder is at most 4u of `self` and goes
    /// through three roundings and an inverse that is 2u off: less than 20u² in all.
    #[inline(always)]
    pub fn over(self, divisor: Ball) -> Ball {
        let inverse = Vector::from(1.0) / divisor.high;
        let high = self.high * inverse;
        let remainder = (-high).mul_add(divisor.high, self.high);
        let low = (remainder + (-high).mul_add(divisor.low, self.low)) * inverse;
        let inherited = high.abs().mul_add(divisor.error, self.error) * inverse.abs();
        Ball { high, low, error: high.abs().mul_add(ROUNDINGS, inherited) }
    }

    /// The nearest double, and the mask of the lanes where all of the ball rounds to it.
    #[inline(always)]
    pub fn round(self) -> (Vector, Vector) {
        let upper = self.high + (self.low + self.error);
        (upper, upper.equals(self.high + (self.low - self.error)))
    }
}
