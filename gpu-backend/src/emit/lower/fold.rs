//! Reductions and scans in local memory, in the IR's own order.
//!
//! The slots become a Fenwick tree: the slot before position `end` holds the fold of the largest
//! aligned block that ends there. Any fold from the start is then a join of a few slots. No barrier
//! lies in a loop, since PoCL's time to compile doubles with each loop that has one.

use refkern_ir::{Builder, Combine, FENCE_LOCAL, Fold, Op, Scalar, Space, Type, Value};

use super::{
    exchange::{Width, from_bits, neutral, to_bits},
    indexers::{group_size, linear_id},
};

/// The tree is built in chunks of this many slots at once, and then above the chunks.
const CHUNK: u32 = 32;

struct Tree {
    slots: Value,
    combine: Combine,
    scalar: Scalar,
    id: Value,
    items: Value,
}

/// Writes a function of the slots and of a value, and gives its result.
pub(super) fn write(
    b: &mut Builder,
    fold: Fold,
    combine: Combine,
    scalar: Scalar,
    width: Width,
) -> Value {
    let (slots, x) =
        (b.pointer_param("slots", Space::Local, Type::U64), b.param("x", scalar.into()));
    let (id, items) = (linear_id(b), group_size(b, Op::LocalSize));
    let tree =
        Tree { slots, combine, scalar, id: b.named("id", id), items: b.named("items", items) };
    let (bits, width) = (to_bits(b, x), width.unwrap_or(1 << 31));
    b.store_at(slots, id, bits);
    b.barrier(FENCE_LOCAL);
    tree.build(b, 1, width.min(CHUNK));
    if width > CHUNK {
        tree.build(b, CHUNK, width);
    }
    let (one, mask, width) =
        (b.constant(1u32), b.constant(width.wrapping_neg()), b.constant(width));
    let start = b.op(Op::And, &[id, mask]);
    let end = match fold {
        Fold::Exclusive => id,
        Fold::Inclusive => b.op(Op::Add, &[id, one]),
        Fold::Reduce | Fold::Clustered(_) => tree.end_of_run(b, start, width),
    };
    let result = tree.fold(b, start, end);
    b.barrier(FENCE_LOCAL);
    result
}

impl Tree {
    /// Given the blocks of up to `built` slots, the first work-item of each run of `length` builds
    /// the blocks of up to that size.
    fn build(&self, b: &mut Builder, built: u32, length: u32) {
        let (step, built, length) = (b.constant(2 * built), b.constant(built), b.constant(length));
        let (place, zero) = (b.op(Op::Rem, &[self.id, length]), b.constant(0u32));
        let is_first = b.op(Op::Eq, &[place, zero]);
        b.if_then(is_first, |b| {
            let (first, last) =
                (b.op(Op::Add, &[self.id, step]), self.end_of_run(b, self.id, length));
            let next = b.variable("end", first);
            b.repeat(|b, label| {
                let end = b.get(next);
                let is_done = b.op(Op::Gt, &[end, last]);
                b.break_if(is_done, label);
                self.build_blocks_before(b, end, built, length);
                let after = b.op(Op::Add, &[end, step]);
                b.set(next, after);
            });
        });
        b.barrier(FENCE_LOCAL);
    }

    /// Doubles the block before `end` for as long as it stays aligned, up to `length`.
    fn build_blocks_before(&self, b: &mut Builder, end: Value, built: Value, length: Value) {
        let (own, block) = (self.block_before(b, end), b.variable("size", built));
        let total = b.variable("total", own);
        b.repeat(|b, label| {
            let (size, limits) = (b.get(block), b.op(Op::Or, &[end, length]));
            let limit = b.op(Op::And, &[limits, size]);
            let is_done = b.convert(limit, Scalar::Bool);
            b.break_if(is_done, label);
            let (middle, right) = (b.op(Op::Sub, &[end, size]), b.get(total));
            let joined = self.join(b, middle, right);
            b.set(total, joined);
            let twice = b.op(Op::Add, &[size, size]);
            b.set(block, twice);
        });
        let total = b.get(total);
        let (slot, bits) = (slot_before(b, end), to_bits(b, total));
        b.store_at(self.slots, slot, bits);
    }

    /// The fold of the values from the aligned `start` up to `end`.
    fn fold(&self, b: &mut Builder, start: Value, end: Value) -> Value {
        let nothing = b.bits(self.scalar.into(), neutral(self.combine, self.scalar));
        let all = b.op(Op::Sub, &[end, start]);
        let (result, left) = (b.variable("result", nothing), b.variable("left", all));
        b.repeat(|b, label| {
            let (count, zero) = (b.get(left), b.constant(0u32));
            let is_done = b.op(Op::Eq, &[count, zero]);
            b.break_if(is_done, label);
            let (end, right) = (b.op(Op::Add, &[start, count]), b.get(result));
            let joined = self.join(b, end, right);
            b.set(result, joined);
            let below = slot_before(b, count);
            let rest = b.op(Op::And, &[count, below]);
            b.set(left, rest);
        });
        b.get(result)
    }

    fn end_of_run(&self, b: &mut Builder, start: Value, length: Value) -> Value {
        let end = b.op(Op::Add, &[start, length]);
        b.op(Op::Min, &[end, self.items])
    }

    fn block_before(&self, b: &mut Builder, end: Value) -> Value {
        let slot = slot_before(b, end);
        let bits = b.load_at(self.slots, slot);
        from_bits(b, bits, self.scalar)
    }

    /// Joins the block before `end` with the fold of what follows it.
    fn join(&self, b: &mut Builder, end: Value, right: Value) -> Value {
        let left = self.block_before(b, end);
        b.op(self.combine.op(self.scalar), &[left, right])
    }
}

fn slot_before(b: &mut Builder, end: Value) -> Value {
    let one = b.constant(1u32);
    b.op(Op::Sub, &[end, one])
}
