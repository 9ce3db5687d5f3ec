//! The C11 atomics that the IR has no one form for.

use refkern_ir::{AtomicOp, Builder, Expr, Op, Ordering, Scalar, Space, Type, Value};

/// The pointer as the IR's atomics take it. They report one that leads to private memory.
pub fn operand_pointer(b: &mut Builder, pointer: Value) -> Value {
    match b.type_of(pointer) {
        Type::Pointer(Space::Private, _) => b.cast_space(pointer, Space::Generic),
        _ => pointer,
    }
}

/// A compare-exchange of bits, for floats too. Gives the old value.
pub fn compare_exchange(
    b: &mut Builder,
    pointer: Value,
    expected: Value,
    desired: Value,
    ordering: Ordering,
) -> Value {
    let (ty, bits) = (b.type_of(desired), integer_like(b, desired));
    let pointer = match b.type_of(pointer) {
        Type::Pointer(space, _) => {
            let to_bits = b.types().pointer(space, bits);
            b.bitcast(pointer, to_bits)
        }
        _ => pointer,
    };
    let (compare, value) = (Some(b.bitcast(expected, bits)), b.bitcast(desired, bits));
    let op = AtomicOp::CompareExchange;
    let old = b.expr(Expr::Atomic { op, pointer, value, compare, ordering });
    b.bitcast(old, ty)
}

/// Whether two numbers have the same bits.
pub fn are_identical(b: &mut Builder, x: Value, y: Value) -> Value {
    let bits = integer_like(b, x);
    let operands = [b.bitcast(x, bits), b.bitcast(y, bits)];
    b.op(Op::Eq, &operands)
}

/// Sets a flag of type `ty`, and gives whether it was set, as a `bool`.
pub fn test_and_set(b: &mut Builder, pointer: Value, ty: Type, ordering: Ordering) -> Value {
    let set = b.bits(ty, 1);
    let operands = [b.ordered_atomic(AtomicOp::Exchange, pointer, set, ordering), b.bits(ty, 0)];
    b.op(Op::Ne, &operands)
}

fn integer_like(b: &Builder, number: Value) -> Type {
    let ty = b.type_of(number);
    let float = ty.scalar().filter(|scalar| scalar.is_float());
    float.map(Scalar::unsigned).map_or(ty, Type::Scalar)
}
