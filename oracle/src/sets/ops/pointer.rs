//! Arithmetic on addresses, of which only offsets within an object and its alignment are known.

use refkern_ir::{Op, Scalar, Space};

use super::{
    Outcome,
    compare::{Orders, Truth},
};
use crate::sets::{
    Cause,
    code::Object,
    value::{Bits, ObjectId, Set},
};

/// `pointer + index`, for elements of `size` bytes.
#[inline]
pub(crate) fn offset(pointer: Set, index: Set, scalar: Scalar, size: u64) -> Set {
    // Sums wrap, so a huge unsigned index is a small negative one.
    let scalar = if scalar == Scalar::U64 { Scalar::I64 } else { scalar };
    let (low, high) = index.bits(scalar.size() as u8).ends(scalar);
    match pointer.pointer() {
        Some(pointer) if low == high => {
            pointer.plus_bytes((low as i64).wrapping_mul(size as i64)).into()
        }
        Some(pointer) => pointer.plus((low, high), size).into(),
        None if low == high => {
            let bytes = low.wrapping_mul(size.into()) as u64;
            pointer.bits(8).plus(Bits { size: 8, start: bytes, span: 0 }).into()
        }
        None => Set::Any,
    }
}

/// `x - y`, in elements of `size` bytes.
pub(crate) fn distance(x: Set, y: Set, size: u64) -> Outcome {
    match x.pointer().zip(y.pointer()) {
        Some((x, y)) if x.object == y.object => {
            let (x, y, size) = (x.ends(), y.ends(), i128::from(size.max(1)));
            Ok(Bits::between(8, (x.0 - y.1) / size, (x.1 - y.0) / size).into())
        }
        _ => Err(Cause::AddressSeen),
    }
}

/// A generic pointer as one into `space`. It is null if it leads elsewhere and `or_null`.
pub(crate) fn narrowed(generic: Set, space: Space, or_null: bool, objects: &[Object]) -> Outcome {
    match generic.pointer() {
        Some(pointer) if space.may_be(objects[pointer.object as usize].space()) => Ok(generic),
        Some(_) if or_null => Ok(Set::exactly(Scalar::U64, 0)),
        None if generic.exact() == Some(0) => Ok(generic),
        _ => Err(Cause::Cast),
    }
}

/// A comparison of which at least one side is an address.
pub(crate) fn compare(op: Op, x: Set, y: Set, objects: &[Object]) -> Outcome<Truth> {
    let space = |object: ObjectId| objects[object as usize].space();
    // Just past the end of one object, another may begin.
    let is_inside = |set: Set| match set.pointer() {
        Some(pointer) => {
            let (low, high) = pointer.ends();
            low >= 0 && high < objects[pointer.object as usize].size.into()
        }
        None => set.exact() == Some(0),
    };
    match x.pointer().zip(y.pointer()) {
        Some((x, y)) if x.object == y.object => Ok(Orders::of(x.ends(), y.ends()).truth(op)),
        // Even generic pointers cannot be compared from one space to another.
        Some((x, y)) if !space(x.object).may_be(space(y.object)) => Err(Cause::AddressSeen),
        _ if matches!(op, Op::Eq | Op::Ne) && is_inside(x) && is_inside(y) => {
            Ok(Truth::known(op == Op::Ne))
        }
        _ => Err(Cause::AddressSeen),
    }
}

/// An integer op of which at least one operand is an address.
pub(crate) fn integer(op: Op, x: Set, y: Set, objects: &[Object]) -> Outcome {
    let low_bits = |count: u64| {
        let pointer = x.pointer().filter(|pointer| pointer.span == 0)?;
        let is_known = count.is_power_of_two() && count <= objects[pointer.object as usize].align;
        is_known.then_some(pointer.start as u64 & count.wrapping_sub(1))
    };
    let number = |bits: Option<u64>| bits.map(|bits| Set::exactly(Scalar::U64, bits));
    let moved = |pointer, bytes| Some(offset(pointer, bytes, Scalar::I64, 1));
    let result = match (op, y.exact()) {
        (Op::Sub | Op::SubNowrap, _) if y.pointer().is_some() => return distance(x, y, 1),
        (Op::Sub | Op::SubNowrap, _) => moved(x, y.bits(8).negated().into()),
        (Op::Add | Op::AddNowrap, _) if y.pointer().is_none() => moved(x, y),
        (Op::Add | Op::AddNowrap, _) if x.pointer().is_none() => moved(y, x),
        (Op::Rem, Some(count)) => number(low_bits(count)),
        (Op::And, Some(mask)) => {
            let count = mask.checked_add(1).and_then(u64::checked_next_power_of_two);
            number(count.and_then(low_bits).map(|bits| bits & mask))
        }
        _ => None,
    };
    result.ok_or(Cause::AddressSeen)
}
