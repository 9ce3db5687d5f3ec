//! How far somebody else's result lies from the true one.

mod exact_cases;
pub(crate) mod unrounded;

pub use exact_cases::is_exact_case;

use crate::{
    evaluate,
    format::{Format, Parts, power_of_two},
    scalar::is_ordinary,
    wide::Wide,
};
use refkern_ir::{Accuracy, Op, Scalar, Shape};

/// The signed error of `result` in units of the last place, as the OpenCL conformance tests
/// measure it: against an unrounded reference, so a correctly rounded result scores up to ½.
///
/// A power of two takes the smaller of its two gaps, and an infinite result counts as the first
/// power of two beyond the format. A wrong NaN or a missed infinity scores infinity. The sign of a
/// zero does not count; see [`is_exact_case`]. For an integer result this is the difference.
/// `None` where [`evaluate`] gives `None`.
pub fn ulp_error(op: Op, scalar: Scalar, operands: &[u64], result: u64) -> Option<f64> {
    let (format, rounded_bits) = (Format::of(scalar)?, evaluate(op, scalar, operands)?);
    if op.info().result == Shape::Ints {
        return Some(f64::from(result as i32) - f64::from(rounded_bits as i32));
    }
    let (rounded, result) = (format.decode(rounded_bits), format.decode(result));
    if rounded.is_nan() || result.is_nan() {
        return Some(if rounded.is_nan() == result.is_nan() { 0.0 } else { f64::INFINITY });
    }
    if result == rounded && rounded.is_infinite() {
        return Some(0.0);
    }
    let values = widen(op, format, operands);
    Some(if op.accuracy(scalar) == Accuracy::Exact || op == Op::Fract {
        error_from_double(format, result, rounded)
    } else if format == Format::Double {
        match unrounded::value(op, values, rounded) {
            Some(reference) => error_from_wide(result, reference, rounded),
            None => error_from_double(format, result, rounded),
        }
    } else {
        let mut bits = values.map(f64::to_bits);
        if op.info().operands.last() == Some(&Shape::Ints) {
            bits[1] = operands[1];
        }
        let reference = evaluate(op, Scalar::F64, &bits[..operands.len()])?;
        error_from_double(format, result, f64::from_bits(reference))
    })
}

/// The operands' values, integers included; those that the op lacks are 1.
fn widen(op: Op, format: Format, operands: &[u64]) -> [f64; 3] {
    let mut values = [1.0; 3];
    for ((value, &bits), &shape) in values.iter_mut().zip(operands).zip(op.info().operands) {
        *value = if shape == Shape::Ints { f64::from(bits as i32) } else { format.decode(bits) };
    }
    values
}

fn is_power_of_two(x: f64) -> bool {
    is_ordinary(x) && Parts::of(x).significand.is_power_of_two()
}

/// The exponent of the last place of a reference whose own exponent is `log2`.
fn unit_exponent(format: Format, log2: i64, is_power_of_two: bool) -> i64 {
    (log2 - i64::from(is_power_of_two)).max(format.min_exponent()) - format.fraction_bits()
}

fn as_wide(format: Format, result: f64) -> Wide {
    if result.is_finite() {
        result.into()
    } else {
        Wide::from(result.signum()).scaled(format.max_exponent() + 1)
    }
}

fn error_from_double(format: Format, result: f64, reference: f64) -> f64 {
    if reference.is_infinite() {
        return -reference;
    }
    let unit = unit_exponent(format, Parts::of(reference).log2(), is_power_of_two(reference));
    if format != Format::Double && result.is_finite() {
        (result - reference) * power_of_two(-unit)
    } else {
        (as_wide(format, result) - reference).scaled(-unit).to_f64()
    }
}

fn error_from_wide(result: f64, reference: Wide, rounded: f64) -> f64 {
    // The series reach an exact power of two only nearly, and which side they miss on sets the
    // unit.
    if is_power_of_two(rounded) && (reference - rounded).log2() < reference.log2() - 100 {
        return error_from_double(Format::Double, result, rounded);
    }
    let unit = unit_exponent(Format::Double, reference.log2(), false);
    (as_wide(Format::Double, result) - reference).scaled(-unit).to_f64()
}
