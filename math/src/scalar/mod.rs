//! One component of each float op.
//!
//! Operands widen exactly to `f64`. A result that is computed there and then narrowed is rounded
//! twice, which does no harm to `+ - * / sqrt` in a format of at most half the precision. For the
//! other functions of halves, the MPFR tests show the same on every input.

mod exact;
mod power;
pub(crate) mod transcendental;

use crate::{format::Format, wide::Wide};
use refkern_ir::{Op, Scalar};

/// One component of a math library op, or of a float primitive, correctly rounded.
///
/// `scalar` is the op's float type. Operands and result are bits; an `Ints` operand or result is
/// the bits of an `i32`. The primitives are `add`, `sub`, `mul`, `div`, `sqrt`, `fma`, `floor`,
/// `ceil`, `trunc`, `rint`, `fabs`, `copysign`, `fmin` and `fmax`. Any other op or type, or a wrong
/// count of operands, gives `None`.
pub fn evaluate(op: Op, scalar: Scalar, operands: &[u64]) -> Option<u64> {
    match Format::of(scalar)? {
        Format::Half => evaluate_in(Format::Half, op, operands),
        Format::Single => evaluate_in(Format::Single, op, operands),
        Format::Double => evaluate_in(Format::Double, op, operands),
    }
}

// Inlined so that each format gets code of its own.
#[inline(always)]
pub(crate) fn evaluate_in(format: Format, op: Op, operands: &[u64]) -> Option<u64> {
    match *operands {
        [x] => unary(format, op, x),
        [x, y] => binary(format, op, x, y),
        [x, y, z] if op == Op::Fma => {
            let [x, y, z] = [x, y, z].map(|bits| format.decode(bits));
            Some(format.encode(match format {
                Format::Single => (x as f32).mul_add(y as f32, z as f32).into(),
                // For halves, a sum is inexact only where the product is too small to reach a tie.
                Format::Half | Format::Double => x.mul_add(y, z),
            }))
        }
        _ => None,
    }
}

#[inline(always)]
fn unary(format: Format, op: Op, bits: u64) -> Option<u64> {
    let x = format.decode(bits);
    Some(format.encode(match op {
        Op::Fabs => return Some(bits & (format.sign_bit() - 1)),
        Op::Fract => return Some(exact::fract(format, x)),
        Op::FrexpExponent => return Some(int_bits(exact::frexp(x).1)),
        Op::Ilogb => return Some(int_bits(exact::ilogb(x))),
        Op::LgammaSign => return Some(int_bits(exact::gamma_sign(x))),
        Op::Sqrt => x.sqrt(),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Trunc => x.trunc(),
        Op::Rint => x.round_ties_even(),
        Op::Round => x.round(),
        Op::Modf => exact::modf(x),
        Op::Frexp => exact::frexp(x).0,
        Op::Logb => exact::logb(x),
        Op::Degrees | Op::Radians if !is_ordinary(x) => x,
        Op::Degrees => return Some((Wide::from(x) * Wide::DEGREES_PER_RADIAN).round(format)),
        Op::Radians => return Some((Wide::from(x) * Wide::RADIANS_PER_DEGREE).round(format)),
        _ => transcendental::unary(format, op, x)?,
    }))
}

#[inline(always)]
fn binary(format: Format, op: Op, x_bits: u64, y_bits: u64) -> Option<u64> {
    let (x, y, n) = (format.decode(x_bits), format.decode(y_bits), y_bits as i32);
    let sign = format.sign_bit();
    Some(format.encode(match op {
        Op::Copysign => return Some(x_bits & (sign - 1) | y_bits & sign),
        Op::Fmin => return Some(if y < x || x.is_nan() { y_bits } else { x_bits }),
        Op::Fmax => return Some(if y > x || x.is_nan() { y_bits } else { x_bits }),
        Op::Nextafter => return Some(exact::nextafter(format, x, y)),
        Op::Ldexp => return Some(exact::ldexp(format, x, n)),
        Op::RemquoQuotient => return Some(int_bits(libm::remquo(x, y).1 % 128)),
        Op::Pown => return Some(power::pown(format, x, n)),
        Op::Rootn => return Some(power::rootn(format, x, n)),
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Fdim if x <= y => 0.0,
        Op::Fdim => x - y,
        Op::Fmod => libm::fmod(x, y),
        Op::Remainder => libm::remquo(x, y).0,
        Op::Powr => power::powr(format, x, y),
        _ => transcendental::binary(format, op, x, y)?,
    }))
}

/// Whether `x` is finite and not zero.
pub(crate) fn is_ordinary(x: f64) -> bool {
    x.is_finite() && x != 0.0
}

fn int_bits(value: i32) -> u64 {
    value.cast_unsigned().into()
}
