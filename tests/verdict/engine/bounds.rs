//! The specification's tables of error, copied apart from the op table so that they check it too.

use refkern::ir::{Op, Scalar};

use super::Habits;

#[derive(Clone, Copy, Debug)]
pub enum Bound {
    None,
    Ulps(f64),
    Absolute(f64),
    Any,
}

/// Names, and their ulps for half and for the wider types.
const ULPS: [(&str, f64, f64); 8] = [
    ("rsqrt", 1.0, 2.0),
    ("cbrt log1p degrees radians", 2.0, 2.0),
    ("exp exp2 exp10 expm1 log log2 log10", 2.0, 3.0),
    ("sin cos sinpi cospi sinh cosh asin acos asinh acosh hypot", 2.0, 4.0),
    ("asinpi acospi atan atanpi atanh tanh", 2.0, 5.0),
    ("tan", 2.5, 5.0),
    ("atan2 atan2pi tanpi", 2.0, 6.0),
    ("pow pown powr rootn erf erfc tgamma", 4.0, 16.0),
];

/// The bound of a primitive or library op whose first operand is `x`.
pub fn of(op: Op, scalar: Scalar, x: f64, habits: &Habits) -> Bound {
    let usual = full(op, scalar, habits);
    if habits.is_relaxed && !habits.has_relaxed_bounds && !matches!(usual, Bound::None) {
        return Bound::Any;
    }
    if let Some(bound) = relaxed(op, x).filter(|_| habits.is_relaxed && scalar == Scalar::F32) {
        return bound;
    }
    embedded(op, scalar).filter(|_| habits.is_embedded).map_or(usual, Bound::Ulps)
}

/// Where the embedded profile allows more ulps than the full one.
fn embedded(op: Op, scalar: Scalar) -> Option<f64> {
    let rows: &[(&str, f64)] = match scalar {
        Scalar::F16 => &[
            ("acos acosh acospi asin asinh asinpi atan atanh atanpi atan2 atan2pi", 3.0),
            ("cosh exp exp2 exp10 expm1 hypot log log2 log10 log1p sinh tan tanh tanpi", 3.0),
            ("pow pown powr rootn", 5.0),
        ],
        _ => &[("div", 3.0), ("cbrt exp exp2 exp10 expm1 log log2 log10 log1p rsqrt sqrt", 4.0)],
    };
    rows.iter().find(|(names, _)| names.split(' ').any(|name| name == op.name())).map(|row| row.1)
}

fn full(op: Op, scalar: Scalar, habits: &Habits) -> Bound {
    match (op, scalar) {
        (Op::Lgamma, _) => Bound::Any,
        (Op::Div, Scalar::F16) => Bound::Ulps(1.0),
        (Op::Sqrt, Scalar::F16) => Bound::Ulps(1.5),
        (Op::Div, Scalar::F32) if !habits.divides_exactly => Bound::Ulps(2.5),
        (Op::Sqrt, Scalar::F32) if !habits.divides_exactly => Bound::Ulps(3.0),
        (Op::Add | Op::Sub | Op::Mul | Op::Fma, _) => Bound::None,
        _ => match ULPS.iter().find(|(names, ..)| names.split(' ').any(|name| name == op.name())) {
            Some(&(_, half, wider)) => {
                Bound::Ulps(if scalar == Scalar::F16 { half } else { wider })
            }
            None => Bound::None,
        },
    }
}

fn relaxed(op: Op, x: f64) -> Option<Bound> {
    let up_to =
        |end: f64| if x.abs() <= end { Bound::Absolute(0.5f64.powi(11)) } else { Bound::Any };
    Some(match op {
        Op::Sin | Op::Cos => up_to(std::f64::consts::PI),
        Op::Sinpi | Op::Cospi => up_to(1.0),
        Op::Exp | Op::Exp2 => Bound::Ulps(3.0 + (2.0 * x).abs().floor()),
        Op::Log | Op::Log2 if (0.5..=2.0).contains(&x) => Bound::Absolute(0.5f64.powi(21)),
        Op::Asin | Op::Acos | Op::Atan => Bound::Ulps(4096.0),
        Op::Pow | Op::Powr | Op::Cbrt | Op::Expm1 | Op::Sinh | Op::Cosh => Bound::Ulps(8192.0),
        _ => return None,
    })
}

/// The ulps of `length`, `distance`, `normalize` and their fast forms, for `components` components.
pub fn geometric(op: Op, scalar: Scalar, components: usize) -> f64 {
    let n = components as f64;
    let [half, float, double] = match op {
        Op::Length => [0.25 + n / 2.0, 2.75 + n / 2.0, 5.5 + n],
        Op::Distance => [2.0 * n, 2.5 + 2.0 * n, 5.5 + 2.0 * n],
        Op::Normalize => [1.0 + n, 2.0 + n, 4.5 + n],
        Op::FastLength => [8191.5 + n; 3],
        Op::FastDistance => [8191.5 + 2.0 * n; 3],
        _ => [8192.0 + n; 3],
    };
    match scalar {
        Scalar::F16 => half,
        Scalar::F32 => float,
        _ => double,
    }
}
