//! Results that the OpenCL C specification states outright.

use half::f16;
use refkern_ir::{Conversion, Form, Op, Op::*, Scalar, Shape};
use refkern_math::{convert, evaluate, is_exact_case, ulp_error};

const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];
const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

/// The bits of a value that the type holds exactly.
fn bits(shape: Shape, scalar: Scalar, value: f64) -> u64 {
    match scalar {
        _ if shape == Shape::Ints => (value as i32).cast_unsigned().into(),
        Scalar::F16 => f16::from_f64(value).to_bits().into(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

/// Checks a result at every type, and returns whether it is an exact case at all of them.
fn check(op: Op, values: &[f64], expected: f64) -> bool {
    let exact_at = FLOATS.map(|scalar| {
        let shapes = op.info().operands.iter();
        let operands: Vec<u64> = shapes.zip(values).map(|(&s, &v)| bits(s, scalar, v)).collect();
        let expected = bits(op.info().result, scalar, expected);
        assert_eq!(evaluate(op, scalar, &operands), Some(expected), "{op:?} {scalar} {values:?}");
        is_exact_case(op, scalar, &operands)
    });
    exact_at == [true; 3]
}

#[test]
fn exact_cases() {
    #[rustfmt::skip]
    let cases: &[(Op, &[f64], f64)] = &[
        (Ceil, &[-0.5], -0.0), (Trunc, &[-0.5], -0.0), (Round, &[-0.25], -0.0),
        (Rint, &[-0.5], -0.0), (Sqrt, &[-0.0], -0.0),
        (Cospi, &[-0.0], 1.0), (Cospi, &[0.5], 0.0), (Cospi, &[-1.5], 0.0), (Cospi, &[INF], NAN),
        (Sinpi, &[1.0], 0.0), (Sinpi, &[-1.0], -0.0), (Sinpi, &[-2.0], -0.0), (Sinpi, &[-0.0], -0.0),
        (Tanpi, &[2.0], 0.0), (Tanpi, &[-2.0], -0.0), (Tanpi, &[1.0], -0.0), (Tanpi, &[-1.0], 0.0),
        (Tanpi, &[0.5], INF), (Tanpi, &[1.5], -INF), (Tanpi, &[-0.5], -INF),
        (Acospi, &[1.0], 0.0), (Asinpi, &[-0.0], -0.0), (Asinpi, &[2.0], NAN),
        (Atanpi, &[-INF], -0.5), (Atan2pi, &[-0.0, -0.0], -1.0), (Atan2pi, &[INF, -INF], 0.75),
        (Exp10, &[-INF], 0.0), (Log, &[1.0], 0.0), (Hypot, &[NAN, -INF], INF),
        (Pow, &[-0.0, -INF], INF), (Pow, &[NAN, 0.0], 1.0), (Pow, &[1.0, NAN], 1.0),
        (Pown, &[NAN, 0.0], 1.0), (Pown, &[-0.0, 3.0], -0.0), (Pown, &[-0.0, -3.0], -INF),
        (Pown, &[-0.0, 2.0], 0.0), (Pown, &[-0.0, -2.0], INF),
        (Rootn, &[-0.0, 3.0], -0.0), (Rootn, &[-0.0, 2.0], 0.0), (Rootn, &[-0.0, -3.0], -INF),
        (Rootn, &[-0.0, -2.0], INF), (Rootn, &[2.0, 0.0], NAN), (Rootn, &[-4.0, 2.0], NAN),
        (Powr, &[-1.0, 2.0], NAN), (Powr, &[0.0, 0.0], NAN), (Powr, &[INF, 0.0], NAN),
        (Powr, &[1.0, INF], NAN), (Powr, &[1.0, NAN], NAN), (Powr, &[-0.0, -1.0], INF),
        (Powr, &[-0.0, 1.0], 0.0), (Powr, &[3.0, -0.0], 1.0), (Powr, &[1.0, 7.0], 1.0),
        (Fract, &[-0.0], -0.0), (Fract, &[-INF], -0.0), (Fract, &[INF], 0.0), (Fract, &[NAN], NAN),
        (Modf, &[-INF], -0.0), (Modf, &[-3.0], -0.0), (Fmod, &[-4.0, 2.0], -0.0),
        (Frexp, &[-INF], -INF), (FrexpExponent, &[INF], 0.0), (FrexpExponent, &[NAN], 0.0),
        (Remainder, &[INF, 1.0], NAN), (RemquoQuotient, &[1.0, 0.0], 0.0),
        (Fdim, &[1.0, NAN], NAN), (Fmod, &[0.0, NAN], NAN), (Nextafter, &[0.0, -0.0], -0.0),
        (Lgamma, &[2.0], 0.0), (LgammaSign, &[-0.0], 0.0), (LgammaSign, &[-2.0], 0.0),
    ];
    for &(op, values, expected) in cases {
        assert!(check(op, values, expected), "{op:?} {values:?} is an exact case");
    }
}

#[test]
fn other_results() {
    #[rustfmt::skip]
    let cases: &[(Op, &[f64], f64)] = &[
        (Fmin, &[NAN, 1.0], 1.0), (Fmin, &[1.0, NAN], 1.0), (Fmin, &[0.0, -0.0], 0.0),
        (Fmax, &[NAN, 1.0], 1.0), (Fmax, &[1.0, 2.0], 2.0), (Fmax, &[-0.0, 0.0], -0.0),
        (Copysign, &[2.0, -1.0], -2.0), (Rint, &[2.5], 2.0), (Round, &[2.5], 3.0),
        (Cospi, &[1.0], -1.0), (Exp2, &[3.0], 8.0), (Rootn, &[-27.0, 3.0], -3.0),
        (Acospi, &[0.0], 0.5), (Rsqrt, &[-0.0], -INF), (Fract, &[-1.25], 0.75),
        (RemquoQuotient, &[-259.0, 2.0], -2.0), (LgammaSign, &[-0.5], -1.0), (Ilogb, &[0.25], -2.0),
    ];
    for &(op, values, expected) in cases {
        assert!(!check(op, values, expected), "{op:?} {values:?} is no exact case");
    }
}

#[test]
fn steps_of_one_place() {
    for scalar in FLOATS {
        let of = |value| bits(Shape::T, scalar, value);
        let next = |x, y| evaluate(Nextafter, scalar, &[x, of(y)]).unwrap();
        assert_eq!([next(of(-0.0), 1.0), next(of(0.0), -1.0)], [1, of(-0.0) + 1]);
        assert_eq!([next(of(1.0), 2.0), next(of(-1.0), 2.0)], [of(1.0) + 1, of(-1.0) - 1]);
        assert_eq!([next(of(INF), 0.0), next(of(INF) - 1, INF)], [of(INF) - 1, of(INF)]);
        assert_eq!(next(of(1.0), NAN), of(NAN));
        assert_eq!(evaluate(Fract, scalar, &[of(-0.0) + 1]), Some(of(1.0) - 1));
    }
}

#[test]
fn every_library_op_is_offered_and_nothing_else_is_guessed() {
    for &op in Op::ALL.iter().filter(|op| op.info().form == Form::Library) {
        let operands = vec![0; op.info().operands.len()];
        assert!(FLOATS.iter().all(|&scalar| evaluate(op, scalar, &operands).is_some()), "{op:?}");
        assert_eq!(evaluate(op, Scalar::I32, &operands), None);
        assert_eq!(evaluate(op, Scalar::F32, &[0; 3]), None);
    }
    assert_eq!(evaluate(Mad, Scalar::F32, &[0; 3]), None);
}

#[test]
fn conversions_by_default() {
    let plain = |from, to, bits| convert(from, to, Conversion::default(), bits);
    assert_eq!(plain(Scalar::F64, Scalar::I8, (-1.75f64).to_bits()), 0xff);
    assert_eq!(plain(Scalar::F64, Scalar::U8, 300f64.to_bits()), 255);
    assert_eq!(plain(Scalar::F64, Scalar::I32, NAN.to_bits()), 0);
    assert_eq!(plain(Scalar::I16, Scalar::U8, 0x1fe), 0xfe);
    assert_eq!(plain(Scalar::I8, Scalar::U32, 0x80), 0xffff_ff80);
    assert_eq!(plain(Scalar::U16, Scalar::F16, 2051), f16::from_f32(2052.0).to_bits().into());
    assert_eq!(plain(Scalar::Bool, Scalar::F64, 1), 1f64.to_bits());
    assert_eq!(plain(Scalar::U16, Scalar::Bool, 0x100), 1);
    assert_eq!([NAN, -0.0].map(|x| plain(Scalar::F64, Scalar::Bool, x.to_bits())), [1, 0]);
}

#[test]
fn the_measure_of_error() {
    for scalar in FLOATS {
        let of = |value| bits(Shape::T, scalar, value);
        let error = |op, operands: &[u64], result| ulp_error(op, scalar, operands, result).unwrap();
        // A power of two takes the gap below it.
        assert_eq!(error(Exp2, &[of(3.0)], of(8.0) + 1), 2.0);
        assert_eq!(error(Exp2, &[of(3.0)], of(8.0) - 1), -1.0);
        // Overflow that comes one place early.
        assert_eq!(error(Mul, &[of(INF) - 1, of(1.0)], of(INF)), 1.0);
        assert_eq!(error(Sin, &[of(0.0)], 3), 3.0);
        assert_eq!(error(Cospi, &[of(0.5)], of(-0.0)), 0.0);
        assert_eq!(error(Log, &[of(-1.0)], of(-NAN)), 0.0);
        assert_eq!(error(Log, &[of(-1.0)], of(1.0)), INF);
        assert_eq!(error(Log, &[of(0.0)], of(-INF) - 1), INF);
        assert_eq!(error(Log, &[of(2.0)], of(NAN)), INF);
    }
}
