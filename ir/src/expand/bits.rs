//! Compositions that count, move and reverse bits.

use super::Sequence;
use crate::{Op::*, Value};

/// Counts the bits below the lowest set one.
pub(super) fn ctz(s: &Sequence, x: Value) -> Value {
    s.op(Popcount, [s.op(And, [s.op(Not, [x]), s.op(Sub, [x, s.int(x, 1)])])])
}

/// Swaps neighbouring bits, then pairs, and so on up to halves.
pub(super) fn reverse(s: &Sequence, x: Value) -> Value {
    let scalar = s.scalar(x);
    let mut bits = s.bitcast(x, scalar.unsigned());
    for width in (0..scalar.bits().ilog2()).map(|level| 1u32 << level) {
        let (low, by) = (s.int(bits, u64::MAX / ((1 << width) + 1)), s.int(bits, width.into()));
        let up = s.op(Shl, [s.op(And, [bits, low]), by]);
        bits = s.op(Or, [up, s.op(And, [s.op(Shr, [bits, by]), low])]);
    }
    s.bitcast(bits, scalar)
}

pub(super) fn insert(
    s: &Sequence,
    base: Value,
    field: Value,
    offset: Value,
    count: Value,
) -> Value {
    let offset = s.like(offset, base);
    let mask = s.op(Shl, [low_bits(s, base, count), offset]);
    s.blend(mask, s.op(Shl, [field, offset]), base)
}

pub(super) fn extract_unsigned(s: &Sequence, base: Value, offset: Value, count: Value) -> Value {
    let base = s.bitcast(base, s.scalar(base).unsigned());
    s.op(And, [s.op(Shr, [base, s.like(offset, base)]), low_bits(s, base, count)])
}

/// Moves the field to the top, and brings it down with its sign.
pub(super) fn extract_signed(s: &Sequence, base: Value, offset: Value, count: Value) -> Value {
    let base = s.bitcast(base, s.scalar(base).signed());
    let above = s.op(Sub, [s.int(count, s.scalar(base).bits().into()), count]);
    let top = s.op(Shl, [base, s.like(s.op(Sub, [above, offset]), base)]);
    let field = s.op(Shr, [top, s.like(above, base)]);
    s.op(Choose, [s.op(Eq, [count, s.int(count, 0)]), s.int(base, 0), field])
}

/// The lowest `count` bits, in the type of `like`.
fn low_bits(s: &Sequence, like: Value, count: Value) -> Value {
    let all = s.int(like, u64::MAX);
    let is_whole = s.op(Ge, [count, s.int(count, s.scalar(like).bits().into())]);
    s.op(Choose, [is_whole, all, s.op(Not, [s.op(Shl, [all, s.like(count, like)])])])
}
