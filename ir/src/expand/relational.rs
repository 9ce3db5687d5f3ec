//! Classification and selection.

use super::Sequence;
use crate::{Op::*, Scalar, Value};

pub(super) fn is_infinite(s: &Sequence, x: Value) -> Value {
    s.op(Eq, [s.op(Fabs, [x]), s.float(x, f64::INFINITY)])
}

pub(super) fn is_finite(s: &Sequence, x: Value) -> Value {
    s.op(Lt, [s.op(Fabs, [x]), s.float(x, f64::INFINITY)])
}

pub(super) fn is_normal(s: &Sequence, x: Value) -> Value {
    let least = match s.scalar(x) {
        Scalar::F16 => half::f16::MIN_POSITIVE.into(),
        Scalar::F32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    };
    s.op(And, [is_finite(s, x), s.op(Ge, [s.op(Fabs, [x]), s.float(x, least)])])
}

pub(super) fn is_negative(s: &Sequence, integer: Value) -> Value {
    s.op(Lt, [integer, s.int(integer, 0)])
}

pub(super) fn select(s: &Sequence, no: Value, yes: Value, condition: Value) -> Value {
    if s.ty(condition).components() == 1 {
        return s.pick(s.op(Ne, [condition, s.int(condition, 0)]), yes, no);
    }
    // A choice copies its component, where a blend of bits would compute with both.
    let scalar = s.scalar(yes);
    let [no, yes] = [no, yes].map(|value| s.components(s.bitcast(value, scalar.signed())));
    let masks = s.components(condition);
    let chosen = (0..masks.len()).map(|at| s.pick(is_negative(s, masks[at]), yes[at], no[at]));
    s.bitcast(s.compose(chosen.collect()), scalar)
}
