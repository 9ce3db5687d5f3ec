//! Upper bounds on integers, which prove conversions exact and accesses in bounds.

use super::{
    func::Values,
    ids::Val,
    pure::{Node, Pure},
};

/// An upper bound on the node's result read as unsigned. Above its type's range, it says nothing.
pub fn max_of(values: &Values, node: &Node) -> u64 {
    use Pure::*;
    let max = |position: usize| values[node.args[position]].max;
    let constant = |position: usize| values.constant(node.args[position]);
    let count = || constant(1).map(|count| count % node.ty.bits());
    let filled = |bits: u64| u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0);
    match node.op {
        Const(bits) => bits,
        Input { max, .. } | GangId { max, .. } | LaneId { max, .. } | Lane { max } => max,
        Add => max(0).saturating_add(max(1)),
        Mul => max(0).saturating_mul(max(1)),
        And | UMin => max(0).min(max(1)),
        Or | Xor => filled(max(0) | max(1)),
        UMax | SMin | SMax => max(0).max(max(1)),
        Shl => count().map_or(u64::MAX, |count| max(0).saturating_mul(1 << count)),
        UShr => max(0) >> count().unwrap_or(0),
        UDiv => max(0) / constant(1).unwrap_or(1).max(1),
        URem => max(0).min(constant(1).map_or(u64::MAX, |divisor| divisor.wrapping_sub(1))),
        HalfResult => 0xffff,
        Clz | Popcount => node.ty.bits(),
        Select => max(1).max(max(2)),
        ZeroExtend | Truncate | Splat | Excuse | Shuffle | Extract => max(0),
        Permute(_) => max(0).max(max(1)),
        _ => u64::MAX,
    }
}

/// Bits that are sure to hold a 64-bit value with its sign, looking `depth` levels down.
pub fn signed_bits(values: &Values, val: Val, depth: u32) -> u32 {
    let of = |operand: Val| signed_bits(values, operand, depth - 1);
    let by_shape = match values.def(val).filter(|_| depth > 0) {
        Some((Pure::Const(bits), _)) => 65 - (bits as i64).unsigned_abs().leading_zeros(),
        Some((Pure::SignExtend, _)) => 32,
        Some((Pure::Add | Pure::Sub, &[x, y])) => of(x).max(of(y)) + 1,
        Some((Pure::Mul, &[x, y])) => of(x) + of(y),
        Some((Pure::Shl, &[x, y])) => of(x) + values.constant(y).map_or(64, |n| n as u32 % 64),
        Some((Pure::Select, &[_, x, y])) => of(x).max(of(y)),
        _ => 64,
    };
    by_shape.min(65 - values[val].max.leading_zeros()).min(64)
}
