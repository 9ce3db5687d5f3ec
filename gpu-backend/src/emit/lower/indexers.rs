//! The ids and sizes that OpenCL C 1.2 lacks, or that it gives for only a part of a launch.

use refkern_ir::{Builder, Expr, FunctionId, Module, Op, Scalar, StmtKind, Type, Value};

use super::edit::{Change, rewrite};
use crate::emit::target::Target;

/// The number of work-items in a group, by `LocalSize` or `EnqueuedLocalSize`, as a `u32`.
pub(super) fn group_size(b: &mut Builder, op: Op) -> Value {
    let [x, y, z] = [0, 1, 2].map(|dimension| b.indexer(op, dimension));
    let plane = b.op(Op::Mul, &[x, y]);
    let all = b.op(Op::Mul, &[plane, z]);
    b.convert(all, Scalar::U32)
}

/// The local linear id, as a `u32`.
pub(super) fn linear_id(b: &mut Builder) -> Value {
    let id = b.op(Op::LocalLinearId, &[]);
    b.convert(id, Scalar::U32)
}

/// `x / y`, rounded up, for an `x` that is not zero.
fn div_ceil(b: &mut Builder, x: Value, y: Value) -> Value {
    let one = b.bits(b.type_of(x), 1);
    let last = b.op(Op::Sub, &[x, one]);
    let before = b.op(Op::Div, &[last, y]);
    b.op(Op::Add, &[before, one])
}

/// Deals work-items to sub-groups of this size by their local linear id.
pub(super) fn emulate_sub_groups(module: &mut Module, id: FunctionId, size: u32) {
    rewrite(module, id, |b, kind| {
        let StmtKind::Let(_, expr @ Expr::Op(op, _)) = &*kind else { return Change::Keep };
        if !expr.effects().observes_sub_groups {
            return Change::Keep;
        }
        let size = b.constant(size);
        Change::Replace(match op {
            Op::SubGroupId | Op::SubGroupLocalId => {
                let id = linear_id(b);
                b.op(if *op == Op::SubGroupId { Op::Div } else { Op::Rem }, &[id, size])
            }
            Op::SubGroupSize => {
                let (id, items) = (linear_id(b), group_size(b, Op::LocalSize));
                let index = b.op(Op::Div, &[id, size]);
                let first = b.op(Op::Mul, &[index, size]);
                let left = b.op(Op::Sub, &[items, first]);
                b.op(Op::Min, &[left, size])
            }
            Op::NumSubGroups | Op::EnqueuedNumSubGroups => {
                let by =
                    if *op == Op::NumSubGroups { Op::LocalSize } else { Op::EnqueuedLocalSize };
                let items = group_size(b, by);
                div_ceil(b, items, size)
            }
            _ => size,
        })
    });
}

/// On a device without non-uniform groups, every group has the size that was enqueued.
pub(super) fn assume_full_groups(module: &mut Module, id: FunctionId, target: Target) {
    if target.has_non_uniform_groups() {
        return;
    }
    rewrite(module, id, |_, kind| {
        if let StmtKind::Let(_, Expr::Op(op @ Op::EnqueuedLocalSize, _)) = kind {
            *op = Op::LocalSize;
        }
        Change::Keep
    });
}

/// Whether the op's result in a part of a launch is not the one that the whole launch gives.
pub(super) fn sees_whole(op: Op) -> bool {
    use Op::*;
    matches!(
        op,
        GroupId | NumGroups | GlobalSize | GlobalOffset | GlobalLinearId | EnqueuedLocalSize
    )
}

/// The hidden parameters of a part. Each is a `ulong4`, whose last component is for the dimensions
/// beyond the third.
struct Whole {
    global: Value,
    local: Value,
    offset: Value,
}

/// Lets a kernel that runs a part of a launch, of groups of one size, see the whole launch.
pub(super) fn place_in_whole(module: &mut Module, kernel: FunctionId) {
    let function = &mut module.functions[kernel];
    let [global, local, offset] = ["whole_size", "whole_local_size", "whole_offset"].map(|name| {
        let value = function.new_value(Type::Vector(Scalar::U64, 4));
        function.values[value].name = Some(name.into());
        function.params.push(refkern_ir::Param::new(value));
        value
    });
    let whole = Whole { global, local, offset };
    rewrite(module, kernel, |b, kind| match kind {
        StmtKind::Let(_, Expr::Op(Op::GlobalLinearId, _)) => Change::Replace(whole.linear_id(b)),
        StmtKind::Let(_, Expr::Op(op, operands)) if sees_whole(*op) => {
            Change::Replace(whole.answer(b, *op, operands[0]))
        }
        _ => Change::Keep,
    });
}

impl Whole {
    fn answer(&self, b: &mut Builder, op: Op, dimension: Value) -> Value {
        match op {
            Op::GlobalSize => component(b, self.global, dimension),
            Op::GlobalOffset => component(b, self.offset, dimension),
            Op::EnqueuedLocalSize => component(b, self.local, dimension),
            Op::NumGroups => {
                let [global, local] = [self.global, self.local].map(|v| component(b, v, dimension));
                div_ceil(b, global, local)
            }
            _ => {
                let (place, local) =
                    (self.place(b, dimension), component(b, self.local, dimension));
                b.op(Op::Div, &[place, local])
            }
        }
    }

    /// The global id, from 0.
    fn place(&self, b: &mut Builder, dimension: Value) -> Value {
        let (id, offset) = (b.op(Op::GlobalId, &[dimension]), component(b, self.offset, dimension));
        b.op(Op::Sub, &[id, offset])
    }

    fn linear_id(&self, b: &mut Builder) -> Value {
        let zero = b.constant(0u64);
        (0..3u8).rev().fold(zero, |outer, dimension| {
            let size = b.swizzle(self.global, &[dimension]);
            let dimension = b.constant(u32::from(dimension));
            let (start, place) = (b.op(Op::Mul, &[outer, size]), self.place(b, dimension));
            b.op(Op::Add, &[start, place])
        })
    }
}

fn component(b: &mut Builder, sizes: Value, dimension: Value) -> Value {
    let beyond = b.swizzle(sizes, &[3]);
    (0..3u8).rev().fold(beyond, |other, index| {
        let (own, index) = (b.swizzle(sizes, &[index]), b.constant(u32::from(index)));
        let is_own = b.op(Op::Eq, &[dimension, index]);
        b.op(Op::Choose, &[is_own, own, other])
    })
}
