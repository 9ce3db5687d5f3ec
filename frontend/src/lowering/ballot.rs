//! Ballots as `u32x4`, with a bit for each work-item of the sub-group. A sub-group has at most 64,
//! so the last two components are zero.

use refkern_ir::{Among, Builder, Collective, Fold, Op, Scalar, Type, Value};

use super::undefined_if;

/// How the ids in a mask compare with the work-item's own.
#[derive(Clone, Copy)]
pub enum Mask {
    Eq,
    Ge,
    Gt,
    Le,
    Lt,
}

/// The ballot of a `bool`.
pub fn ballot(b: &mut Builder, predicate: Value) -> Value {
    let bits = b.collective(Among::Active, Collective::Ballot, &[predicate]);
    as_vector(b, bits)
}

pub fn mask(b: &mut Builder, mask: Mask) -> Value {
    let bits = mask_bits(b, mask);
    as_vector(b, bits)
}

/// The work-item's own bit, as a `bool`. The ballot must be uniform.
pub fn inverse(b: &mut Builder, ballot: Value) -> Value {
    let ballot = b.collective(Among::Active, Collective::Uniform, &[ballot]);
    let own = b.op(Op::SubGroupLocalId, &[]);
    bit(b, ballot, own)
}

/// The bit of a `u32` id, as a `bool`.
pub fn bit_extract(b: &mut Builder, ballot: Value, id: Value) -> Value {
    let (is_set, size) = (bit(b, ballot, id), b.op(Op::SubGroupSize, &[]));
    let is_beyond = b.op(Op::Ge, &[id, size]);
    undefined_if(b, is_set, is_beyond, "the index of a ballot's bit is beyond the sub-group")
}

/// How many bits are set among the ids that `fold` takes, as a `u32`.
pub fn bit_count(b: &mut Builder, fold: Fold, ballot: Value) -> Value {
    let counted = match fold {
        Fold::Inclusive => mask_bits(b, Mask::Le),
        Fold::Exclusive => mask_bits(b, Mask::Lt),
        Fold::Reduce | Fold::Clustered(_) => every_id(b),
    };
    let bits = bits_within(b, ballot, counted);
    let count = b.op(Op::Popcount, &[bits]);
    b.convert(count, Scalar::U32)
}

/// The lowest or the highest id whose bit is set, as a `u32`.
pub fn find(b: &mut Builder, is_highest: bool, ballot: Value) -> Value {
    let ids = every_id(b);
    let bits = bits_within(b, ballot, ids);
    let id = if is_highest {
        let (top, above) = (b.constant(63u64), b.op(Op::Clz, &[bits]));
        b.op(Op::Sub, &[top, above])
    } else {
        b.op(Op::Ctz, &[bits])
    };
    let (id, zero) = (b.convert(id, Scalar::U32), b.constant(0u64));
    let is_empty = b.op(Op::Eq, &[bits, zero]);
    undefined_if(b, id, is_empty, "the ballot has no bit set, so there is none to find")
}

fn as_vector(b: &mut Builder, bits: Value) -> Value {
    let pair = Type::Vector(Scalar::U32, 2);
    let halves = [b.bitcast(bits, pair), b.zero(pair)];
    b.compose(&halves)
}

fn bits_within(b: &mut Builder, ballot: Value, mask: Value) -> Value {
    let low = b.swizzle(ballot, &[0, 1]);
    let bits = b.bitcast(low, Type::U64);
    b.op(Op::And, &[bits, mask])
}

fn bit(b: &mut Builder, ballot: Value, id: Value) -> Value {
    let mask = shifted(b, 1, id);
    let (bits, zero) = (bits_within(b, ballot, mask), b.constant(0u64));
    b.op(Op::Ne, &[bits, zero])
}

fn shifted(b: &mut Builder, bits: u64, by: Value) -> Value {
    let operands = [b.constant(bits), b.convert(by, Scalar::U64)];
    b.op(Op::Shl, &operands)
}

/// The bits of the ids below the launch's sub-group size.
fn every_id(b: &mut Builder) -> Value {
    let operands = [b.op(Op::MaxSubGroupSize, &[]), b.constant(1u32)];
    let last = b.op(Op::Sub, &operands);
    let above = shifted(b, !1, last);
    b.op(Op::Not, &[above])
}

fn mask_bits(b: &mut Builder, mask: Mask) -> Value {
    let own = b.op(Op::SubGroupLocalId, &[]);
    let pattern = match mask {
        Mask::Eq => 1,
        Mask::Ge | Mask::Lt => !0,
        Mask::Gt | Mask::Le => !1,
    };
    let bits = shifted(b, pattern, own);
    match mask {
        Mask::Eq => bits,
        Mask::Le | Mask::Lt => b.op(Op::Not, &[bits]),
        Mask::Ge | Mask::Gt => {
            let ids = every_id(b);
            b.op(Op::And, &[bits, ids])
        }
    }
}
