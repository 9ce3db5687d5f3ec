//! The inputs for which C99's Annex F or OpenCL prescribes the result.

use super::widen;
use crate::{evaluate, format::Format, scalar::is_ordinary};
use refkern_ir::{Op, Scalar, Shape};

/// Whether OpenCL prescribes the result for these operands, the sign of a zero included, so that
/// the op's usual error is not permitted. A prescribed result that no float can hold, such as π/2
/// for `atan(∞)`, keeps the usual error.
pub fn is_exact_case(op: Op, scalar: Scalar, operands: &[u64]) -> bool {
    let (Some(format), Some(result)) = (Format::of(scalar), evaluate(op, scalar, operands)) else {
        return false;
    };
    let [x, y, z] = widen(op, format, operands);
    let special = !(is_ordinary(x) && is_ordinary(y) && is_ordinary(z));
    let is_whole = |value: f64| value == value.floor();
    if op.info().result == Shape::Ints {
        return match op {
            Op::LgammaSign => x.is_finite() && result == 0,
            Op::FrexpExponent => special,
            Op::RemquoQuotient => !x.is_finite() || y == 0.0 || y.is_nan(),
            _ => x.is_infinite(),
        };
    }
    let result = format.decode(result);
    use Op::*;
    match op {
        Degrees | Radians | Rsqrt | Fmin | Fmax => false,
        _ if result.is_nan() => true,
        Add | Sub | Mul | Fma | Floor | Ceil | Trunc | Rint | Round | Fdim | Fmod | Remainder
        | Fract | Modf | Ldexp => special || result == 0.0,
        Nextafter => x == 0.0 || x == y,
        Acos | Acospi => x == 1.0,
        Atan | Atan2 => special && result == 0.0,
        Erfc | Exp10 => x.is_infinite(),
        Log | Log2 | Log10 | Acosh | Pow => special || x == 1.0,
        Log1p => special || x == -1.0,
        Atanh => special || x.abs() == 1.0,
        Powr => x == 0.0 || y == 0.0 || x == 1.0,
        Pown | Rootn => x == 0.0 || y == 0.0,
        Sinpi => is_whole(x),
        Cospi => x == 0.0 || (x - x.trunc()).abs() == 0.5,
        Tanpi => is_whole(2.0 * x),
        Lgamma => special || (x <= 2.0 && is_whole(x)),
        _ => special,
    }
}
