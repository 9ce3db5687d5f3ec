//! The library against MPFR, which is correctly rounded and shares no code with it.

mod binding;
mod conversions;
mod inputs;
mod meaning;

use binding::*;
use inputs::{FLOATS, decode, encode, sample, type_of};
use refkern_ir::{Accuracy, Op, Scalar, Shape};
use refkern_math::{evaluate, lane_fns, ulp_error};

/// All that `evaluate` offers, less the ops that only pick or move bits.
fn ops() -> impl Iterator<Item = Op> {
    let offered = |op: Op| evaluate(op, Scalar::F32, &vec![0; op.info().operands.len()]).is_some();
    let moves_bits = |op| matches!(op, Op::Copysign | Op::Fmin | Op::Fmax | Op::Nextafter);
    Op::ALL.iter().copied().filter(move |&op| offered(op) && !moves_bits(op))
}

fn values(op: Op, scalar: Scalar, operands: &[u64]) -> [f64; 3] {
    let mut values = [0.0; 3];
    for (index, &shape) in op.info().operands.iter().enumerate() {
        values[index] = decode(type_of(shape, scalar), operands[index]);
    }
    values
}

fn same(a: f64, b: f64) -> bool {
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

fn check(op: Op, scalar: Scalar, operands: &[u64]) {
    let values = values(op, scalar, operands);
    let result = evaluate(op, scalar, operands).unwrap();
    let actual = decode(type_of(op.info().result, scalar), result);
    let expected = meaning::expected(op, scalar, values);
    assert!(same(actual, expected), "{op:?} {scalar} of {values:?}: {actual:?}, not {expected:?}");
    for form in lane_fns(op, scalar) {
        let size = scalar.bits() as usize / 8;
        let lanes = |bits: u64| bits.to_le_bytes()[..size].repeat(4);
        let (mut out, x, y) = (lanes(0), lanes(operands[0]), lanes(operands[operands.len() - 1]));
        // SAFETY: each array has four elements.
        unsafe { form(out.as_mut_ptr(), x.as_ptr(), y.as_ptr(), 4) };
        assert_eq!(out, lanes(result), "a vector form of {op:?} {scalar} of {values:?}");
    }
}

fn check_samples(count: usize) {
    for op in ops() {
        for scalar in FLOATS {
            sample(op, scalar, count).for_each(|operands| check(op, scalar, &operands));
        }
    }
}

#[test]
fn special_and_random_inputs() {
    check_samples(3000);
}

#[test]
#[ignore = "the long run"]
fn many_random_inputs() {
    check_samples(1 << 18);
}

#[test]
fn every_half() {
    for op in ops().filter(|op| op.info().operands.len() == 1) {
        (0..1 << 16).for_each(|bits| check(op, Scalar::F16, &[bits]));
    }
}

/// Whether an `f64` is within `slack` of its own last places from a tie of a narrower type.
fn is_near_tie(scalar: Scalar, bits: u64, slack: u64) -> bool {
    let (precision, max_exponent) = limits(scalar);
    let exponent = (bits >> 52 & 0x7ff) as i64 - 1023;
    let dropped = 53 - precision + (1 - max_exponent - exponent).max(0);
    let significand = bits & ((1 << 52) - 1) | 1 << 52;
    let in_range = dropped <= 53 && exponent <= max_exponent;
    in_range && (significand % (1 << dropped)).abs_diff(1 << (dropped - 1)) <= slack
}

/// Checks the inputs whose result is close to a tie, and counts them.
fn check_near_ties<const N: usize>(
    op: Op,
    scalar: Scalar,
    slack: u64,
    inputs: impl Iterator<Item = [u64; N]>,
) -> usize {
    let is_hard = |operands: &[u64; N]| {
        let values = values(op, scalar, operands);
        let wide: [u64; N] = std::array::from_fn(|index| {
            encode(type_of(op.info().operands[index], Scalar::F64), values[index])
        });
        is_near_tie(scalar, evaluate(op, Scalar::F64, &wide).unwrap(), slack)
    };
    inputs.filter(is_hard).map(|operands| check(op, scalar, &operands)).count()
}

fn inexact_unary_ops() -> impl Iterator<Item = Op> {
    let inexact = |op: &Op| matches!(op.accuracy(Scalar::F32), Accuracy::Ulp(_));
    ops().filter(|op| op.info().operands.len() == 1).filter(inexact)
}

#[test]
fn floats_near_a_tie() {
    for op in inexact_unary_ops() {
        let inputs = (encode(Scalar::F32, 0.125)..encode(Scalar::F32, 8.0)).step_by(199);
        let found = check_near_ties(op, Scalar::F32, 1 << 17, inputs.map(|bits| [bits]));
        assert!(found > 20, "{op:?}: only {found} hard inputs");
    }
}

/// A half is rounded from an `f64`, which can only go wrong where that is itself a tie.
#[test]
#[ignore = "the long run"]
fn every_pair_of_halves_that_could_round_twice() {
    // The signs of the operands change only the sign of the result, but for `x` in `atan2(y, x)`.
    let infinity = encode(Scalar::F16, f64::INFINITY);
    for op in [Op::Pow, Op::Hypot, Op::Atan2, Op::Atan2pi] {
        let seconds = move || (1..infinity).flat_map(|y| [y, y | 1 << 15]);
        let pairs = (1..infinity).flat_map(|x| seconds().map(move |y| [x, y]));
        println!("{op:?}: {} ties", check_near_ties(op, Scalar::F16, 0, pairs));
    }
}

#[test]
fn every_integer_power_of_a_half_that_could_round_twice() {
    let infinity = encode(Scalar::F16, f64::INFINITY);
    // Past these exponents, the power overflows or vanishes.
    let exponents = |x| {
        let reach = (26.0 / decode(Scalar::F16, x).log2().abs()).min(1e5) as i32;
        (-reach..=reach).map(|n| encode(Scalar::I32, n.into()))
    };
    let pairs = (1..infinity).flat_map(|x| exponents(x).map(move |n| [x, n]));
    assert!(check_near_ties(Op::Pown, Scalar::F16, 0, pairs) > 0);
}

#[test]
fn angle_conversions_near_a_tie() {
    for (op, scalar) in
        [Op::Degrees, Op::Radians].into_iter().flat_map(|op| FLOATS.map(|s| (op, s)))
    {
        // The constant's leading 128 bits, in two halves.
        let constant = Big::precise(|out| meaning::compute(op, out, [1.0; 3]));
        let scaled =
            Big::precise(|out| mpfr_mul_2si(out, &constant, 63 - constant.log2(), NEAREST));
        let fraction = Big::precise(|out| mpfr_frac(out, &scaled, NEAREST));
        let low = Big::precise(|out| mpfr_mul_2si(out, &fraction, 64, NEAREST));
        let [high, low] = [scaled, low]
            .map(|half| u128::from(mpfr_get_ui(&half, mode(refkern_ir::Rounding::Zero))));
        for shift in 0..3 {
            let factors = inputs::hardest_factors((high << 64 | low) >> shift, limits(scalar).0);
            assert!(!factors.is_empty());
            factors.into_iter().for_each(|q| check(op, scalar, &[encode(scalar, q as f64)]));
        }
    }
}

#[test]
fn roots_and_powers_near_a_tie() {
    let int = |n: i64| encode(Scalar::I32, n as f64);
    for scalar in FLOATS {
        // The nth root of 1 + k·ε is a hair from 1 + (k/n)·ε, which is a tie for some k.
        let one = encode(scalar, 1.0);
        for (x, n) in (one - 70..one + 70).flat_map(|x| (-64..=64).map(move |n| (x, n))) {
            check(Op::Rootn, scalar, &[x, int(n)]);
            check(Op::Pown, scalar, &[x, int(n)]);
        }
        // Small powers of integers are exact, or exact ties.
        for (base, n) in (2..300).flat_map(|base| (2..12).map(move |n| (f64::from(base), n))) {
            check(Op::Pown, scalar, &[encode(scalar, base), int(n)]);
            check(Op::Rootn, scalar, &[encode(scalar, base.powi(n as i32)), int(n)]);
        }
    }
    // Exponents that no `f32` holds.
    let one = encode(Scalar::F32, 1.0);
    let pairs =
        (one - 8..one + 8).flat_map(|x| (0..20_000).map(move |k| [x, int((1 << 24) + 1 + 2 * k)]));
    assert!(check_near_ties(Op::Pown, Scalar::F32, 1 << 18, pairs) > 100);
}

#[test]
fn measured_errors_are_the_true_ones() {
    let is_inexact = |op: &Op| op.accuracy(Scalar::F32) != Accuracy::Exact && *op != Op::Fract;
    for op in ops().filter(is_inexact).filter(|op| op.info().result == Shape::T && *op != Op::Fdim)
    {
        for scalar in FLOATS {
            let (precision, max_exponent) = limits(scalar);
            for operands in sample(op, scalar, 1500) {
                let values = values(op, scalar, &operands);
                let result = evaluate(op, scalar, &operands).unwrap();
                let (value, error) =
                    (decode(scalar, result), ulp_error(op, scalar, &operands, result).unwrap());
                assert!(error.abs() <= 0.5 + 1e-9, "{op:?} {scalar} of {values:?}: {error}");
                // Special operands may be measured against the rounded result.
                let used = &values[..operands.len()];
                if !value.is_finite()
                    || value == 0.0
                    || used.iter().any(|v| !v.is_finite() || *v == 0.0)
                {
                    continue;
                }
                let truth = Big::precise(|out| meaning::compute(op, out, values));
                let unit = truth.log2().max(1 - max_exponent) - (precision - 1);
                let gap = Big::precise(|out| mpfr_sub(out, &Big::of(value), &truth, NEAREST));
                let expected = Big::precise(|out| mpfr_mul_2si(out, &gap, -unit, NEAREST)).to_f64();
                // Near its roots, lgamma is a small difference of large terms.
                let slack = if op == Op::Lgamma { 1e-2 } else { 1e-5 };
                assert!(
                    (error - expected).abs() < slack,
                    "{op:?} {scalar} of {values:?}: {error}, not {expected}"
                );
            }
        }
    }
}
