//! Bitfields, and dot products of bytes.

use refkern_ir::{Builder, Op, Scalar, Value};

use super::undefined_if;

/// `BitfieldInsert` or one of the extractions, whose last operands are the offset and the count.
pub fn bitfield(b: &mut Builder, op: Op, operands: &[Value]) -> Value {
    let result = b.op(op, operands);
    let [base, .., offset, count] = *operands else { return result };
    let width = b.type_of(base).scalar().map_or(0, Scalar::bits);
    let (end, width) = (b.op(Op::AddSat, &[offset, count]), b.constant(width));
    let is_beyond = b.op(Op::Gt, &[end, width]);
    undefined_if(b, result, is_beyond, "the bitfield ends past the width of its type")
}

/// The dot product of two vectors of four bytes, as a `u32` if both are unsigned and otherwise as
/// an `i32`. An accumulator of that type is added with saturation.
pub fn dot(b: &mut Builder, x: Value, y: Value, accumulator: Option<Value>) -> Value {
    let is_signed = |value| b.type_of(value).scalar().is_some_and(Scalar::is_signed);
    let product = match (is_signed(x), is_signed(y)) {
        (true, false) => b.op(Op::DotMixedBytes, &[x, y]),
        (false, true) => b.op(Op::DotMixedBytes, &[y, x]),
        _ => b.op(Op::DotBytes, &[x, y]),
    };
    accumulator.map_or(product, |sum| b.op(Op::AddSat, &[product, sum]))
}
