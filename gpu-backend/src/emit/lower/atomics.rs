//! Orders, scopes and float atomics, by OpenCL C 1.x's atomics and fences.
//!
//! An atomic that releases becomes a fence and then a relaxed atomic, and one that acquires has the
//! fence after it. A sequentially consistent one has both.

use refkern_ir::{
    AtomicOp, Builder, Expr, FENCE_GLOBAL, FENCE_LOCAL, FunctionId, MemoryOrder, MemoryScope,
    Module, Op, Ordering, Space, StmtKind, Type, Value,
};

use super::{
    edit::{Change, rewrite},
    pointer_spaces::space_of,
};
use crate::emit::target::Target;

pub(super) fn lower(module: &mut Module, id: FunctionId, target: Target, has_sub_groups: bool) {
    rewrite(module, id, |b, kind| {
        match kind {
            StmtKind::Let(_, Expr::Atomic { ordering, .. } | Expr::AtomicLoad { ordering, .. })
            | StmtKind::AtomicStore { ordering, .. }
            | StmtKind::Fence { ordering, .. } => {
                ordering.scope = target.scope(ordering.scope, has_sub_groups);
            }
            StmtKind::Barrier { scope, .. } => *scope = target.scope(*scope, false),
            StmtKind::SubGroupBarrier { scope, .. } => *scope = target.scope(*scope, true),
            _ => {}
        }
        float_atomic(b, kind, target)
    });
    if !target.has_ordered_atomics() {
        rewrite(module, id, order_by_fences);
    }
}

/// Does a float atomic that the target lacks on the bits, by exchange or by compare-exchange.
fn float_atomic(b: &mut Builder, kind: &mut StmtKind, target: Target) -> Change {
    let (op, pointer, value, ordering) = match *kind {
        StmtKind::Let(_, Expr::Atomic { op, pointer, value, ordering, .. }) => {
            (op, pointer, value, ordering)
        }
        StmtKind::AtomicStore { pointer, value, ordering } => {
            (AtomicOp::Exchange, pointer, value, ordering)
        }
        _ => return Change::Keep,
    };
    let (float, space) = (b.type_of(value), space_of(b.type_of(pointer)).unwrap_or(Space::Global));
    let lacking = |&scalar: &refkern_ir::Scalar| {
        scalar.is_float() && !target.has_float_atomic(op, scalar, space)
    };
    let Some(scalar) = float.scalar().filter(lacking) else { return Change::Keep };
    let word = Type::Scalar(scalar.unsigned());
    let word_pointer = b.types().pointer(space, word);
    let pointer = b.bitcast(pointer, word_pointer);
    let old = match op {
        AtomicOp::Add => update(b, Op::Add, pointer, value, ordering),
        AtomicOp::Sub => update(b, Op::Sub, pointer, value, ordering),
        AtomicOp::Min => update(b, Op::Fmin, pointer, value, ordering),
        AtomicOp::Max => update(b, Op::Fmax, pointer, value, ordering),
        _ => {
            let bits = b.bitcast(value, word);
            b.ordered_atomic(op, pointer, bits, ordering)
        }
    };
    Change::Replace(b.bitcast(old, float))
}

/// Tries until no other work-item came between the read and the write, and gives the old bits.
fn update(b: &mut Builder, op: Op, pointer: Value, operand: Value, ordering: Ordering) -> Value {
    let relaxed = Ordering::new(MemoryOrder::Relaxed, ordering.scope);
    let first = b.expr(Expr::AtomicLoad { pointer, ordering: relaxed });
    let seen = b.variable("seen", first);
    b.repeat(|b, label| {
        let expected = b.get(seen);
        let old = b.bitcast(expected, b.type_of(operand));
        let new = b.op(op, &[old, operand]);
        let (value, compare) = (b.bitcast(new, b.type_of(first)), Some(expected));
        let op = AtomicOp::CompareExchange;
        let found = b.expr(Expr::Atomic { op, pointer, value, compare, ordering });
        let is_done = b.op(Op::Eq, &[found, expected]);
        b.break_if(is_done, label);
        b.set(seen, found);
    });
    b.get(seen)
}

fn order_by_fences(b: &mut Builder, kind: &mut StmtKind) -> Change {
    let (is_before, is_after, scope) = match kind {
        StmtKind::Let(
            _,
            Expr::Atomic { pointer, ordering, .. } | Expr::AtomicLoad { pointer, ordering },
        )
        | StmtKind::AtomicStore { pointer, ordering, .. } => {
            let Ordering { order, failure, scope, .. } = *ordering;
            *ordering = Ordering::IMPLICIT_ATOMIC;
            let is_local = space_of(b.type_of(*pointer)) == Some(Space::Local);
            let scope = if is_local { MemoryScope::WorkGroup } else { scope };
            (order.releases() || failure.releases(), order.acquires() || failure.acquires(), scope)
        }
        StmtKind::Barrier { scope, .. } | StmtKind::SubGroupBarrier { scope, .. }
            if *scope > MemoryScope::WorkGroup =>
        {
            (true, true, std::mem::replace(scope, MemoryScope::WorkGroup))
        }
        StmtKind::Fence { ordering, .. } if ordering.order == MemoryOrder::Relaxed => {
            return Change::Remove;
        }
        _ => return Change::Keep,
    };
    let fence = |b: &mut Builder| {
        let flags = b.constant(FENCE_LOCAL | FENCE_GLOBAL);
        b.push(StmtKind::Fence { flags, ordering: Ordering::new(MemoryOrder::SeqCst, scope) });
    };
    if is_before {
        fence(b);
    }
    b.push(kind.clone());
    if is_after {
        fence(b);
    }
    Change::Remove
}
