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
    let (x, y) = (s.components(x), s.components(y));
    let minor =
        |(i, j): (usize, usize)| s.op(Sub, [s.op(Mul, [x[i], y[j]]), s.op(Mul, [x[j], y[i]])]);
    let mut components: Values = [(1, 2), (2, 0), (0, 1)].into_iter().map(minor).collect();
    if x.len() == 4 {
        components.push(s.float(x[0], 0.0));
    }
    s.compose(components)
}

pub(super) fn length(s: &Sequence, x: Value) -> Value {
    widened_length(s, s.convert(x, Scalar::F64), s.scalar(x))
}

pub(super) fn distance(s: &Sequence, x: Value, y: Value) -> Value {
    widened_length(s, s.op(Sub, [x, y].map(|v| s.convert(v, Scalar::F64))), s.scalar(x))
}

pub(super) fn normalize(s: &Sequence, x: Value) -> Value {
    let scalar = s.scalar(x);
    let components = s.components(s.convert(x, Scalar::F64));
    let [zero, one, infinity] = [0.0, 1.0, f64::INFINITY].map(|n| s.float(components[0], n));

    // Beside an infinity, finite components count as zero; the product keeps signs and NaN.
    let weight = s.pick(s.op(Eq, [greatest_magnitude(s, &components), infinity]), zero, one);
    let components = map(&components, |component| {
        let is_infinite = s.op(Eq, [s.op(Fabs, [component]), infinity]);
        s.pick(is_infinite, s.op(Copysign, [one, component]), s.op(Mul, [component, weight]))
    });

    let divisor = |components: &[Value]| {
        let length = root_of_squares(s, components);
        s.pick(s.op(Eq, [length, zero]), one, length)
    };
    if scalar != Scalar::F64 {
        let length = divisor(&components);
        return s.convert(
            s.compose(map(&components, |component| s.op(Div, [component, length]))),
            scalar,
        );
    }
    // Scaling down comes after the division, or it would flush a small component beside a huge one.
    let (up, down) = scales(s, &components);
    let components = map(&components, |component| s.op(Mul, [component, up]));
    let length = divisor(&map(&components, |component| s.op(Mul, [component, down])));
    s.compose(map(&components, |component| s.op(Mul, [s.op(Div, [component, length]), down])))
}

/// The length, as a `scalar`, of `f64` components that came from that type.
fn widened_length(s: &Sequence, wide: Value, scalar: Scalar) -> Value {
    let components = s.components(wide);
    if let [only] = components[..] {
        return s.convert(s.op(Fabs, [only]), scalar);
    }
    if scalar != Scalar::F64 {
        return s.convert(root_of_squares(s, &components), scalar);
    }
    let (up, down) = scales(s, &components);
    let scale = s.op(Mul, [up, down]);
    s.op(
        Div,
        [root_of_squares(s, &map(&components, |component| s.op(Mul, [component, scale]))), scale],
    )
}

/// The factors for a tiny vector and for a huge one; at least one of them is 1.
fn scales(s: &Sequence, components: &[Value]) -> (Value, Value) {
    let size = greatest_magnitude(s, components);
    let number = |number| s.float(size, number);
    let is_tiny = s.op(Lt, [size, number(SAFE_MAGNITUDE.recip())]);
    let is_huge = s.op(Gt, [size, number(SAFE_MAGNITUDE)]);
    let one = number(1.0);
    (s.pick(is_tiny, number(SCALE), one), s.pick(is_huge, number(SCALE.recip()), one))
}

fn greatest_magnitude(s: &Sequence, components: &[Value]) -> Value {
    s.fold(Fmax, map(components, |component| s.op(Fabs, [component])))
}

fn root_of_squares(s: &Sequence, components: &[Value]) -> Value {
    s.op(Sqrt, [s.fold(Add, map(components, |component| s.op(Mul, [component, component])))])
}

fn map(components: &[Value], each: impl FnMut(Value) -> Value) -> Values {
    components.iter().copied().map(each).collect()
}
