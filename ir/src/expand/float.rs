//! Float compositions that work component by component.

use super::Sequence;
use crate::{
    Op::{self, *},
    Scalar, Value,
};

/// The operand whose magnitude `beats` the other's, or else what `tie` makes of the two.
pub(super) fn by_magnitude(s: &Sequence, beats: Op, tie: Op, x: Value, y: Value) -> Value {
    let (x_size, y_size) = (s.op(Fabs, [x]), s.op(Fabs, [y]));
    let unless_x = s.pick(s.op(beats, [y_size, x_size]), y, s.op(tie, [x, y]));
    s.pick(s.op(beats, [x_size, y_size]), x, unless_x)
}

pub(super) fn smoothstep(s: &Sequence, start: Value, end: Value, x: Value) -> Value {
    let number = |number| s.float(x, number);
    let ratio = s.op(Div, [s.op(Sub, [x, start]), s.op(Sub, [end, start])]);
    let t = s.op(Fmin, [s.op(Fmax, [ratio, number(0.0)]), number(1.0)]);
    s.op(Mul, [s.op(Mul, [t, t]), s.op(Sub, [number(3.0), s.op(Mul, [number(2.0), t])])])
}

pub(super) fn sign(s: &Sequence, x: Value) -> Value {
    let zero = s.float(x, 0.0);
    let signed = s.pick(s.op(Eq, [x, zero]), x, s.op(Copysign, [s.float(x, 1.0), x]));
    s.pick(s.op(Ne, [x, x]), zero, signed)
}

/// The code goes into the payload, as OpenCL allows.
pub(super) fn nan(s: &Sequence, code: Value) -> Value {
    let (float, quiet_nan) = match s.scalar(code) {
        Scalar::U16 => (Scalar::F16, 0x7e00),
        Scalar::U32 => (Scalar::F32, 0x7fc0_0000),
        _ => (Scalar::F64, 0x7ff8_0000_0000_0000),
    };
    s.bitcast(s.op(Or, [code, s.int(code, quiet_nan)]), float)
}
