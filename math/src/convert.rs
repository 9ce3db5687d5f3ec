//! Conversions between scalar types.

use crate::format::{Format, Parts};
use refkern_ir::{Conversion, Rounding, Scalar};

/// One component of [`Expr::Convert`](refkern_ir::Expr::Convert).
pub fn convert(from: Scalar, to: Scalar, conversion: Conversion, bits: u64) -> u64 {
    let bits = bits & from.mask();
    if from == to {
        return bits;
    }
    match Format::of(from) {
        Some(format) => from_float(format.decode(bits), to, conversion),
        None if from.is_signed() => from_integer(from.sign_extend(bits).into(), to, conversion),
        None => from_integer(bits.into(), to, conversion),
    }
}

fn from_float(value: f64, to: Scalar, conversion: Conversion) -> u64 {
    match (Format::of(to), conversion.rounding) {
        (Some(format), None | Some(Rounding::Even)) => format.encode(value),
        (Some(format), Some(rounding)) => format.round(value, rounding),
        (None, _) if to == Scalar::Bool => u64::from(value != 0.0),
        (None, rounding) => {
            let whole = match rounding.unwrap_or(Rounding::Zero) {
                Rounding::Even => value.round_ties_even(),
                Rounding::Zero => value,
                Rounding::Up => value.ceil(),
                Rounding::Down => value.floor(),
            };
            // The cast truncates, saturates and makes NaN zero.
            saturate(whole as i128, to)
        }
    }
}

fn from_integer(value: i128, to: Scalar, conversion: Conversion) -> u64 {
    match Format::of(to) {
        Some(format) => format.round_parts(
            Parts { negative: value < 0, significand: value.unsigned_abs() as u64, exponent: 0 },
            conversion.rounding.unwrap_or(Rounding::Even),
        ),
        None if to == Scalar::Bool => u64::from(value != 0),
        None if conversion.saturate => saturate(value, to),
        None => value as u64 & to.mask(),
    }
}

fn saturate(value: i128, to: Scalar) -> u64 {
    let max = i128::from(to.mask() >> u32::from(to.is_signed()));
    let min = if to.is_signed() { -max - 1 } else { 0 };
    value.clamp(min, max) as u64 & to.mask()
}
