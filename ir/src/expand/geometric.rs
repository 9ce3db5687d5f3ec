//! Geometric compositions.
//!
//! Squares of `f16` and `f32` neither overflow nor underflow in `f64`, so those go through it.
//! An `f64` vector is scaled by a power of two instead.

use super::Sequence;
use crate::{Op::*, Scalar, Value, Values};

const fn power_of_two(exponent: i64) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

/// Between this and its inverse, squares and their sums keep their precision.
const SAFE_MAGNITUDE: f64 = power_of_two(500);
/// Brings every other finite magnitude into that range.
const SCALE: f64 = power_of_two(600);

pub(super) fn cross(s: &Sequence, x: Value, y: Value) -> Value {
    let (x, y) = (s.lanes(x), s.lanes(y));
    let minor =
        |(i, j): (usize, usize)| s.op(Sub, [s.op(Mul, [x[i], y[j]]), s.op(Mul, [x[j], y[i]])]);
    let mut lanes: Values = [(1, 2), (2, 0), (0, 1)].into_iter().map(minor).collect();
    if x.len() == 4 {
        lanes.push(s.float(x[0], 0.0));
    }
    s.compose(lanes)
}

pub(super) fn length(s: &Sequence, x: Value) -> Value {
    widened_length(s, s.convert(x, Scalar::F64), s.scalar(x))
}

pub(super) fn distance(s: &Sequence, x: Value, y: Value) -> Value {
    widened_length(s, s.op(Sub, [x, y].map(|v| s.convert(v, Scalar::F64))), s.scalar(x))
}

pub(super) fn normalize(s: &Sequence, x: Value) -> Value {
    let scalar = s.scalar(x);
    let lanes = s.lanes(s.convert(x, Scalar::F64));
    let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|n| s.float(lanes[0], n));

    // Beside an infinity, finite lanes count as zero; the product keeps signs and NaN.
    let weight = s.pick(s.op(Eq, [greatest_magnitude(s, &lanes), infinity]), zero, one);
    let lanes = map(&lanes, |lane| {
        let is_infinite = s.op(Eq, [s.op(Fabs, [lane]), infinity]);
        s.pick(is_infinite, s.op(Copysign, [one, lane]), s.op(Mul, [lane, weight]))
    });

    let divisor = |lanes: &[Value]| {
        let length = root_of_squares(s, lanes);
        s.pick(s.op(Eq, [length, zero]), one, length)
    };
    if scalar != Scalar::F64 {
        let length = divisor(&lanes);
        return s.convert(s.compose(map(&lanes, |lane| s.op(Div, [lane, length]))), scalar);
    }
    // Scaling down comes after the division, or it would flush a small lane beside a huge one.
    let (up, down) = scales(s, &lanes);
    let lanes = map(&lanes, |lane| s.op(Mul, [lane, up]));
    let length = divisor(&map(&lanes, |lane| s.op(Mul, [lane, down])));
    s.compose(map(&lanes, |lane| s.op(Mul, [s.op(Div, [lane, length]), down])))
}

/// The length, as a `scalar`, of `f64` lanes that came from that type.
fn widened_length(s: &Sequence, wide: Value, scalar: Scalar) -> Value {
    let lanes = s.lanes(wide);
    if let [only] = lanes[..] {
        return s.convert(s.op(Fabs, [only]), scalar);
    }
    if scalar != Scalar::F64 {
        return s.convert(root_of_squares(s, &lanes), scalar);
    }
    let (up, down) = scales(s, &lanes);
    let scale = s.op(Mul, [up, down]);
    s.op(Div, [root_of_squares(s, &map(&lanes, |lane| s.op(Mul, [lane, scale]))), scale])
}

/// The factors for a tiny vector and for a huge one; at least one of them is 1.
fn scales(s: &Sequence, lanes: &[Value]) -> (Value, Value) {
    let size = greatest_magnitude(s, lanes);
    let number = |number| s.float(size, number);
    let is_tiny = s.op(Lt, [size, number(SAFE_MAGNITUDE.recip())]);
    let is_huge = s.op(Gt, [size, number(SAFE_MAGNITUDE)]);
    let one = number(1.0);
    (s.pick(is_tiny, number(SCALE), one), s.pick(is_huge, number(SCALE.recip()), one))
}

fn greatest_magnitude(s: &Sequence, lanes: &[Value]) -> Value {
    s.fold(Fmax, map(lanes, |lane| s.op(Fabs, [lane])))
}

fn root_of_squares(s: &Sequence, lanes: &[Value]) -> Value {
    s.op(Sqrt, [s.fold(Add, map(lanes, |lane| s.op(Mul, [lane, lane])))])
}

fn map(lanes: &[Value], each: impl FnMut(Value) -> Value) -> Values {
    lanes.iter().copied().map(each).collect()
}
