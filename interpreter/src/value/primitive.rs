//! What each primitive op does to one component.

use std::cmp::Ordering::{self, *};

use half::f16;
use refkern_ir::{Op, Scalar};

/// The number that up to eight bytes hold.
#[inline]
pub fn little_endian(bytes: &[u8]) -> u64 {
    match *bytes {
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte)),
    }
}

/// The integer that these bits are, by their type's sign.
#[inline]
pub fn integer(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { scalar.sign_extend(bits).into() } else { bits.into() }
}

fn order(scalar: Scalar, x: u64, y: u64) -> Option<Ordering> {
    match scalar {
        Scalar::F16 => f16::from_bits(x as u16).partial_cmp(&f16::from_bits(y as u16)),
        Scalar::F32 => f32::from_bits(x as u32).partial_cmp(&f32::from_bits(y as u32)),
        Scalar::F64 => f64::from_bits(x).partial_cmp(&f64::from_bits(y)),
        _ => Some(integer(scalar, x).cmp(&integer(scalar, y))),
    }
}

pub(super) fn compare(op: Op, scalar: Scalar, x: u64, y: u64) -> bool {
    let order = order(scalar, x, y);
    match op {
        Op::Eq => order == Some(Equal),
        Op::Ne => order != Some(Equal),
        Op::Lt => order == Some(Less),
        Op::Le => matches!(order, Some(Less | Equal)),
        Op::Gt => order == Some(Greater),
        Op::Ge => matches!(order, Some(Greater | Equal)),
        _ => unreachable!("the interpreter lacks `{}`", op.name()),
    }
}

/// Any op but a comparison.
pub fn apply(op: Op, scalar: Scalar, operands: &[u64]) -> u64 {
    let operand = |at: usize| operands.get(at).copied().unwrap_or(0);
    let (x, y, z) = (operand(0), operand(1), operand(2));
    let less = |a, b| order(scalar, a, b) == Some(Less);
    let is_nan = |a| order(scalar, a, a).is_none();
    let y_if = |holds| if holds { y } else { x };
    let sign = 1 << (scalar.bits() - 1);
    let result = match op {
        Op::Min => Some(y_if(less(y, x))),
        Op::Max => Some(y_if(less(x, y))),
        _ if !scalar.is_float() => of_integers(op, scalar, x, y),
        Op::Fmin => Some(y_if(less(y, x) || is_nan(x))),
        Op::Fmax => Some(y_if(less(x, y) || is_nan(x))),
        Op::Neg => Some(x ^ sign),
        Op::Fabs => Some(x & !sign),
        Op::Copysign => Some(x & !sign | y & sign),
        _ => match scalar {
            Scalar::F32 => of_singles(op, [x, y, z]),
            Scalar::F64 => of_doubles(op, [x, y, z]),
            _ => None,
        },
    };
    // What is left is the library, and arithmetic on halves.
    result
        .or_else(|| refkern_math::evaluate(op, scalar, operands))
        .unwrap_or_else(|| unreachable!("the interpreter lacks `{}` of {scalar}", op.name()))
}

/// Computes the true result, and keeps its low bits.
fn of_integers(op: Op, scalar: Scalar, x_bits: u64, y_bits: u64) -> Option<u64> {
    let (x, y) = (integer(scalar, x_bits), integer(scalar, y_bits));
    let width = scalar.bits();
    let shift = y_bits as u32 % width;
    let result = match op {
        Op::Add | Op::AddNowrap => x + y,
        Op::Sub | Op::SubNowrap => x - y,
        Op::Mul | Op::MulNowrap => x.wrapping_mul(y),
        Op::Neg | Op::NegNowrap => -x,
        Op::Div => x.checked_div(y).unwrap_or(0),
        Op::Rem => x.checked_rem(y).unwrap_or(x),
        Op::MulHi => x.wrapping_mul(y) >> width,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Shl => x << shift,
        Op::Shr => x >> shift,
        Op::Rotate => x << shift | i128::from(x_bits) >> (width - shift),
        Op::Clz => (x_bits.leading_zeros() - (64 - width)).into(),
        Op::Popcount => x_bits.count_ones().into(),
        _ => return None,
    };
    Some(result as u64 & scalar.mask())
}

macro_rules! float_arithmetic {
    ($name:ident, $float:ty) => {
        fn $name(op: Op, operands: [u64; 3]) -> Option<u64> {
            let [x, y, z] = operands.map(|bits| <$float>::from_bits(bits as _));
            let result = match op {
                Op::Add => x + y,
                Op::Sub => x - y,
                Op::Mul => x * y,
                Op::Div => x / y,
                Op::Sqrt => x.sqrt(),
                Op::Fma => x.mul_add(y, z),
                Op::Floor => x.floor(),
                Op::Ceil => x.ceil(),
                Op::Trunc => x.trunc(),
                Op::Rint => x.round_ties_even(),
                _ => return None,
            };
            Some(result.to_bits().into())
        }
    };
}

float_arithmetic!(of_singles, f32);
float_arithmetic!(of_doubles, f64);
