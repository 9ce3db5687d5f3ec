//! Functions that take a float apart or step through its format.

use super::is_ordinary;
use crate::format::{Format, Parts};
use refkern_ir::Rounding;

pub(super) fn fract(format: Format, x: f64) -> u64 {
    if x.is_nan() {
        format.nan()
    } else if is_ordinary(x) {
        format.encode(x - x.floor()).min(format.encode(1.0) - 1)
    } else {
        format.encode(0f64.copysign(x))
    }
}

pub(super) fn modf(x: f64) -> f64 {
    if x.is_infinite() { 0.0 } else { x - x.trunc() }.copysign(x)
}

pub(super) fn frexp(x: f64) -> (f64, i32) {
    if is_ordinary(x) { libm::frexp(x) } else { (x, 0) }
}

pub(super) fn ilogb(x: f64) -> i32 {
    match x {
        0.0 => i32::MIN,
        _ if x.is_finite() => Parts::of(x).log2() as i32,
        _ => i32::MAX,
    }
}

pub(super) fn logb(x: f64) -> f64 {
    match x {
        0.0 => f64::NEG_INFINITY,
        _ if x.is_finite() => ilogb(x).into(),
        _ => x.abs(),
    }
}

pub(super) fn ldexp(format: Format, x: f64, n: i32) -> u64 {
    if !x.is_finite() {
        return format.encode(x);
    }
    let parts = Parts::of(x);
    format.round_parts(Parts { exponent: parts.exponent + i64::from(n), ..parts }, Rounding::Even)
}

pub(super) fn nextafter(format: Format, x: f64, y: f64) -> u64 {
    if x.is_nan() || y.is_nan() {
        format.nan()
    } else if x == y {
        format.encode(y)
    } else if x == 0.0 {
        format.encode(0f64.copysign(y)) + 1
    } else if (x < y) == (x > 0.0) {
        format.encode(x) + 1
    } else {
        format.encode(x) - 1
    }
}

/// The sign of Γ(x): 0 at its poles, and 1 for the inputs that OpenCL leaves open (NaN, -∞).
pub(super) fn gamma_sign(x: f64) -> i32 {
    if x > 0.0 || !x.is_finite() {
        1
    } else if x == x.floor() {
        0
    } else if x.floor() as i64 % 2 == 0 {
        1
    } else {
        -1
    }
}
