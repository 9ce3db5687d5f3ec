//! C's operators on one number. A vector's components and 128-bit integers are all folded here, and
//! arithmetic on floats is the math library's.

use std::cmp::Ordering;

use refkern_ir::{Conversion, Op, Scalar};

/// The integer that bits stand for.
pub fn value(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { scalar.sign_extend(bits).into() } else { bits.into() }
}

/// `None` where an operator has no result, or `op` is not one that clang folds. A comparison that
/// holds gives all ones.
pub fn apply(op: Op, from: Scalar, to: Scalar, operands: &[u64]) -> Option<u64> {
    let (x, y) = (*operands.first()?, *operands.last()?);
    let bits = if !from.is_float() {
        let [x, y] = [x, y].map(|bits| value(from, bits).cast_unsigned());
        integer(op, from.bits(), from.is_signed(), x, y)? as u64
    } else {
        let wide = |bits| refkern_math::convert(from, Scalar::F64, Conversion::default(), bits);
        match op {
            Op::Neg => x ^ 1 << (from.bits() - 1),
            Op::Fabs => x & !(1 << (from.bits() - 1)),
            Op::Copysign => x ^ ((x ^ y) & 1 << (from.bits() - 1)),
            Op::Add | Op::Sub | Op::Mul | Op::Div | Op::Fmin | Op::Fmax => {
                refkern_math::evaluate(op, from, operands)?
            }
            _ => compare(op, f64::from_bits(wide(x)).partial_cmp(&f64::from_bits(wide(y))))? as u64,
        }
    };
    Some(bits & to.mask())
}

/// Whether this is signed arithmetic whose result does not fit.
pub fn overflows(op: Op, scalar: Scalar, x: u64, y: u64) -> bool {
    let [x, y] = [x, y].map(|bits| value(scalar, bits).cast_unsigned());
    matches!(op, Op::AddNowrap | Op::SubNowrap | Op::MulNowrap | Op::NegNowrap | Op::Div)
        && scalar.is_signed()
        && integer(op, u128::BITS, true, x, y)
            .is_some_and(|exact| exact.cast_signed() != value(scalar, exact as u64))
}

/// As [`apply`], for integers of `width` bits that have been extended to 128. Only that many of the
/// result's bits count.
pub fn integer(op: Op, width: u32, is_signed: bool, x: u128, y: u128) -> Option<u128> {
    let (signed_x, signed_y) = (x.cast_signed(), y.cast_signed());
    let (shift, unused) = (y as u32 % width, u128::BITS - width);
    let own_bits = x & u128::MAX >> unused;
    Some(match op {
        Op::Add | Op::AddNowrap => x.wrapping_add(y),
        Op::Sub | Op::SubNowrap => x.wrapping_sub(y),
        Op::Mul | Op::MulNowrap => x.wrapping_mul(y),
        Op::Neg | Op::NegNowrap => x.wrapping_neg(),
        Op::Div | Op::Rem if y == 0 => return None,
        Op::Div if is_signed => signed_x.wrapping_div(signed_y).cast_unsigned(),
        Op::Rem if is_signed => signed_x.wrapping_rem(signed_y).cast_unsigned(),
        Op::Div => x / y,
        Op::Rem => x % y,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Shl => x << shift,
        Op::Shr if is_signed => (signed_x >> shift).cast_unsigned(),
        Op::Shr => x >> shift,
        Op::Rotate => own_bits << shift | own_bits.unbounded_shr(width - shift),
        Op::Clz => (own_bits.leading_zeros() - unused).into(),
        Op::Popcount => own_bits.count_ones().into(),
        _ => compare(op, Some(if is_signed { signed_x.cmp(&signed_y) } else { x.cmp(&y) }))?,
    })
}

fn compare(op: Op, order: Option<Ordering>) -> Option<u128> {
    let holds = match op {
        Op::Eq => order == Some(Ordering::Equal),
        Op::Ne => order != Some(Ordering::Equal),
        Op::Lt => order.is_some_and(Ordering::is_lt),
        Op::Le => order.is_some_and(Ordering::is_le),
        Op::Gt => order.is_some_and(Ordering::is_gt),
        Op::Ge => order.is_some_and(Ordering::is_ge),
        _ => return None,
    };
    Some(if holds { u128::MAX } else { 0 })
}
