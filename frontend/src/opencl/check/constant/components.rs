//! C's operators on the bits of one component.

use std::cmp::Ordering;

use refkern_ir::{Conversion, Op, Scalar};

/// The integer that bits stand for.
pub fn value(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { scalar.sign_extend(bits).into() } else { bits.into() }
}

/// The same bytes as `count` components of another type.
pub fn reinterpret(components: &[u64], from: Scalar, to: Scalar, count: usize) -> Vec<u64> {
    let image = |bits: &u64| bits.to_le_bytes().into_iter().take(from.size() as usize);
    let mut bytes = components.iter().flat_map(image);
    let mut next_byte = || u64::from(bytes.next().unwrap_or(0));
    (0..count).map(|_| (0..to.size()).map(|byte| next_byte() << (8 * byte)).sum()).collect()
}

/// `None` where an operator has no result, or `op` is not one of C's operators.
pub fn apply(
    op: Op,
    from: Scalar,
    to: Scalar,
    operands: impl Iterator<Item = Option<u64>>,
) -> Option<u64> {
    let operands: Vec<u64> = operands.collect::<Option<_>>()?;
    let (x, y) = (*operands.first()?, *operands.last()?);
    let order = compare(from, x, y);
    let holds = match op {
        Op::Eq => order == Some(Ordering::Equal),
        Op::Ne => order != Some(Ordering::Equal),
        Op::Lt => order.is_some_and(Ordering::is_lt),
        Op::Le => order.is_some_and(Ordering::is_le),
        Op::Gt => order.is_some_and(Ordering::is_gt),
        Op::Ge => order.is_some_and(Ordering::is_ge),
        Op::Neg if from.is_float() => return Some(x ^ 1 << (from.bits() - 1)),
        Op::Add | Op::Sub | Op::Mul | Op::Div if from.is_float() => {
            return refkern_math::evaluate(op, from, &operands);
        }
        _ => return Some(integer(op, from, value(from, x), value(from, y))? as u64 & to.mask()),
    };
    Some(if holds { to.mask() } else { 0 })
}

/// Whether this is signed arithmetic whose result does not fit.
pub fn overflows(op: Op, scalar: Scalar, x: u64, y: u64) -> bool {
    matches!(op, Op::AddNowrap | Op::SubNowrap | Op::MulNowrap | Op::NegNowrap | Op::Div)
        && scalar.is_signed()
        && integer(op, scalar, value(scalar, x), value(scalar, y))
            .is_some_and(|exact| exact != value(scalar, exact as u64))
}

fn compare(scalar: Scalar, x: u64, y: u64) -> Option<Ordering> {
    if !scalar.is_float() {
        return Some(value(scalar, x).cmp(&value(scalar, y)));
    }
    let wide = |bits| refkern_math::convert(scalar, Scalar::F64, Conversion::default(), bits);
    f64::from_bits(wide(x)).partial_cmp(&f64::from_bits(wide(y)))
}

fn integer(op: Op, scalar: Scalar, x: i128, y: i128) -> Option<i128> {
    let (shift, bits) = (y as u32 % scalar.bits(), x & i128::from(scalar.mask()));
    Some(match op {
        Op::Add | Op::AddNowrap => x + y,
        Op::Sub | Op::SubNowrap => x - y,
        Op::Mul | Op::MulNowrap => x.wrapping_mul(y),
        Op::Neg | Op::NegNowrap => -x,
        Op::Div => x.checked_div(y)?,
        Op::Rem => x.checked_rem(y)?,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Shl => x << shift,
        Op::Shr => x >> shift,
        Op::Rotate => bits << shift | bits >> (scalar.bits() - shift),
        Op::Clz => (bits.leading_zeros() + scalar.bits() - i128::BITS).into(),
        Op::Popcount => bits.count_ones().into(),
        _ => return None,
    })
}
