//! Integer compositions.

use super::Sequence;
use crate::{Op::*, Scalar, Value};

pub(super) fn abs(s: &Sequence, x: Value) -> Value {
    let scalar = s.scalar(x);
    // The least number negates to itself, which is its magnitude when read as unsigned.
    let magnitude = if scalar.is_signed() { s.op(Max, [x, s.op(Neg, [x])]) } else { x };
    s.bitcast(magnitude, scalar.unsigned())
}

pub(super) fn abs_diff(s: &Sequence, x: Value, y: Value) -> Value {
    s.bitcast(s.op(Sub, [s.op(Max, [x, y]), s.op(Min, [x, y])]), s.scalar(x).unsigned())
}

pub(super) fn clamp(s: &Sequence, x: Value, low: Value, high: Value) -> Value {
    s.op(Min, [s.op(Max, [x, low]), high])
}

/// Clamps `x` to the range in which adding `y` cannot overflow.
pub(super) fn add_sat(s: &Sequence, x: Value, y: Value) -> Value {
    if !s.scalar(x).is_signed() {
        return s.op(Add, [s.op(Min, [x, s.op(Not, [y])]), y]);
    }
    let (least, greatest) = signed_range(s, x);
    let zero = s.int(x, 0);
    let low = s.op(Sub, [least, s.op(Min, [y, zero])]);
    let high = s.op(Sub, [greatest, s.op(Max, [y, zero])]);
    s.op(Add, [clamp(s, x, low, high), y])
}

/// Clamps `x` to the range in which subtracting `y` cannot overflow.
pub(super) fn sub_sat(s: &Sequence, x: Value, y: Value) -> Value {
    if !s.scalar(x).is_signed() {
        return s.op(Sub, [s.op(Max, [x, y]), y]);
    }
    let (least, greatest) = signed_range(s, x);
    let zero = s.int(x, 0);
    let low = s.op(Add, [least, s.op(Max, [y, zero])]);
    let high = s.op(Add, [greatest, s.op(Min, [y, zero])]);
    s.op(Sub, [clamp(s, x, low, high), y])
}

/// From `x + y = 2 (x & y) + (x ^ y)`.
pub(super) fn hadd(s: &Sequence, x: Value, y: Value) -> Value {
    s.op(Add, [s.op(And, [x, y]), s.op(Shr, [s.op(Xor, [x, y]), s.int(x, 1)])])
}

/// From `x + y = 2 (x | y) - (x ^ y)`.
pub(super) fn rhadd(s: &Sequence, x: Value, y: Value) -> Value {
    s.op(Sub, [s.op(Or, [x, y]), s.op(Shr, [s.op(Xor, [x, y]), s.int(x, 1)])])
}

/// Computes the result in two words, and saturates where the high one holds more than a sign.
pub(super) fn mad_sat(s: &Sequence, x: Value, y: Value, z: Value) -> Value {
    let scalar = s.scalar(x);
    let product = s.op(Mul, [x, y]);
    let low = s.op(Add, [product, z]);
    let carries = s.op(Lt, [low, product].map(|v| s.bitcast(v, scalar.unsigned())));
    let zero = s.int(x, 0);
    let high = s.op(Add, [s.op(MulHi, [x, y]), s.pick(carries, s.int(x, 1), zero)]);
    if !scalar.is_signed() {
        return s.pick(s.op(Eq, [high, zero]), low, s.int(x, u64::MAX));
    }
    let top_bit = s.int(x, u64::from(scalar.bits() - 1));
    let sign_word = |value| s.op(Shr, [value, top_bit]);
    let high = s.op(Add, [high, sign_word(z)]);
    let saturated = s.op(Xor, [sign_word(high), s.int(x, scalar.mask() >> 1)]);
    s.pick(s.op(Eq, [high, sign_word(low)]), low, saturated)
}

pub(super) fn upsample(s: &Sequence, high: Value, low: Value) -> Value {
    let scalar = s.scalar(high);
    let wide =
        Scalar::int(scalar.size() * 2, scalar.is_signed()).expect("the components are narrow");
    let high = s.convert(high, wide);
    s.op(Or, [s.op(Shl, [high, s.int(high, scalar.bits().into())]), s.convert(low, wide)])
}

pub(super) fn dot_bytes(s: &Sequence, x: Value, y: Value) -> Value {
    let word = if s.scalar(x).is_signed() { Scalar::I32 } else { Scalar::U32 };
    s.fold(Add, s.components(s.op(Mul, [x, y].map(|bytes| s.convert(bytes, word)))))
}

fn signed_range(s: &Sequence, like: Value) -> (Value, Value) {
    let greatest = s.scalar(like).mask() >> 1;
    (s.int(like, !greatest), s.int(like, greatest))
}
