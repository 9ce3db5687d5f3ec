//! Float ops against the specification's definitions, and geometry against integer arithmetic.

use half::f16;
use refkern_ir::{Accuracy, Op, Scalar, Type};

use super::components::{apply, combinations};

const FLOATS: [Scalar; 3] = [Scalar::F16, Scalar::F32, Scalar::F64];
const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;

fn encode(scalar: Scalar, number: f64) -> u64 {
    match scalar {
        Scalar::F16 => f16::from_f64(number).to_bits().into(),
        Scalar::F32 => (number as f32).to_bits().into(),
        _ => number.to_bits(),
    }
}

fn decode(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).into(),
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        Scalar::F64 => f64::from_bits(bits),
        _ => bits as f64,
    }
}

/// Bits of precision, and the exponents of the least and the greatest normal powers of two.
fn format(scalar: Scalar) -> (i32, i32, i32) {
    match scalar {
        Scalar::F16 => (11, -14, 15),
        Scalar::F32 => (24, -126, 127),
        _ => (53, -1022, 1023),
    }
}

/// In two steps, so that subnormal powers are reached too.
fn scaled(number: f64, exponent: i32) -> f64 {
    number * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2)
}

/// The op on one vector for each operand.
fn compute(op: Op, scalar: Scalar, operands: &[&[f64]]) -> Vec<f64> {
    let t = Type::with_components(scalar, operands[0].len() as u8);
    let column = |components: &&[f64]| {
        components.iter().map(|&component| encode(scalar, component)).collect()
    };
    let results = apply(op, t, &operands.iter().map(column).collect::<Vec<_>>());
    results.into_iter().map(|bits| decode(scalar, bits)).collect()
}

/// As text, in which zeros differ and NaNs do not.
#[track_caller]
fn assert_same(actual: &[f64], expected: &[f64], context: impl std::fmt::Debug) {
    assert_eq!(format!("{actual:?}"), format!("{expected:?}"), "{context:?}");
}

#[test]
fn exact_ops_follow_their_definitions() {
    for scalar in FLOATS {
        let (precision, least, greatest) = format(scalar);
        let normal = scaled(1.0, least);
        let sizes = [0.0, scaled(normal, 1 - precision), normal / 2.0, normal, 0.75, 2.5];
        let sizes = sizes.into_iter().chain([scaled(1.5, greatest), INF, NAN]);
        let values: Vec<u64> = sizes.flat_map(|n| [n, -n]).map(|n| encode(scalar, n)).collect();
        let check = |op: Op, expected: &dyn Fn(f64, f64, f64) -> f64| {
            let columns = combinations(&values, op.info().operands.len());
            let result = op.info().result.resolve(scalar.into()).and_then(Type::scalar).unwrap();
            for (row, bits) in apply(op, scalar.into(), &columns).into_iter().enumerate() {
                let [x, y, z] =
                    [0, 1, 2].map(|c| columns.get(c).map_or(0.0, |c| decode(scalar, c[row])));
                assert_same(&[decode(result, bits)], &[expected(x, y, z)], (op, scalar, x, y, z));
            }
        };
        let truth = |op, holds: &dyn Fn(f64, f64) -> bool| check(op, &|x, y, _| holds(x, y).into());
        truth(Op::Eq, &|x, y| x == y);
        truth(Op::Ne, &|x, y| x != y);
        truth(Op::Lt, &|x, y| x < y);
        truth(Op::Le, &|x, y| x <= y);
        truth(Op::Gt, &|x, y| x > y);
        truth(Op::Ge, &|x, y| x >= y);
        truth(Op::Isnan, &|x, _| x.is_nan());
        truth(Op::Isinf, &|x, _| x.is_infinite());
        truth(Op::Isfinite, &|x, _| x.is_finite());
        truth(Op::Isnormal, &|x, _| x.is_finite() && x.abs() >= normal);
        truth(Op::Signbit, &|x, _| x.is_sign_negative());
        truth(Op::Islessgreater, &|x, y| x.partial_cmp(&y).is_some_and(|order| order.is_ne()));
        truth(Op::Isordered, &|x, y| x.partial_cmp(&y).is_some());
        truth(Op::Isunordered, &|x, y| x.partial_cmp(&y).is_none());

        let fmax = |x: f64, y: f64| if x == y { x } else { x.max(y) };
        let fmin = |x: f64, y: f64| if x == y { x } else { x.min(y) };
        let larger = |x: f64, y: f64| x.abs().partial_cmp(&y.abs()).filter(|order| order.is_ne());
        check(Op::Fmax, &|x, y, _| fmax(x, y));
        check(Op::Fmin, &|x, y, _| fmin(x, y));
        check(Op::Max, &|x, y, _| if x < y { y } else { x });
        check(Op::Min, &|x, y, _| if y < x { y } else { x });
        check(Op::Clamp, &|x, y, z| fmin(fmax(x, y), z));
        check(Op::Maxmag, &|x, y, _| {
            larger(x, y).map_or(fmax(x, y), |o| if o.is_gt() { x } else { y })
        });
        check(Op::Minmag, &|x, y, _| {
            larger(x, y).map_or(fmin(x, y), |o| if o.is_lt() { x } else { y })
        });
        check(Op::Step, &|edge, x, _| if x < edge { 0.0 } else { 1.0 });
        check(Op::Sign, &|x, _, _| {
            if x.is_nan() {
                0.0
            } else if x == 0.0 {
                x
            } else {
                x.signum()
            }
        });
        check(Op::Neg, &|x, _, _| -x);
        check(Op::Fabs, &|x, _, _| x.abs());
        check(Op::Copysign, &|x, y, _| x.copysign(y));
    }
}

#[test]
fn arithmetic_and_compositions_give_known_values() {
    for scalar in FLOATS {
        let check = |op, operands: &[&[f64]], expected: &[f64]| {
            assert_same(&compute(op, scalar, operands), expected, (op, scalar));
        };
        let halves: &[&[f64]] = &[&[-0.5, 0.5, 1.5, 2.5]];
        check(Op::Rint, halves, &[-0.0, 0.0, 2.0, 2.0]);
        check(Op::Floor, halves, &[-1.0, 0.0, 1.0, 2.0]);
        check(Op::Ceil, halves, &[-0.0, 1.0, 2.0, 3.0]);
        check(Op::Trunc, halves, &[-0.0, 0.0, 1.0, 2.0]);
        check(Op::Sqrt, &[&[6.25, -0.0, -1.0]], &[2.5, -0.0, NAN]);
        check(Op::Div, &[&[3.0, -1.0, 0.0], &[4.0, 0.0, 0.0]], &[0.75, -INF, NAN]);
        check(Op::Cospi, &[&[0.5, 1.0]], &[0.0, -1.0]);
        // (1 + ε)(1 - ε) rounds to 1, so only a fused sum sees -ε².
        let epsilon = scaled(1.0, 1 - format(scalar).0);
        let nearly_one: &[&[f64]] = &[&[1.0 + epsilon], &[1.0 - epsilon], &[-1.0]];
        check(Op::Fma, nearly_one, &[-epsilon * epsilon]);
        check(Op::Mad, nearly_one, &[0.0]);
        check(Op::Mix, &[&[2.0; 3], &[10.0; 3], &[0.0, 0.25, 1.0]], &[2.0, 4.0, 10.0]);
        let ramp: &[&[f64]] = &[&[2.0; 4], &[6.0; 4], &[-9.0, 3.0, 4.0, INF]];
        check(Op::Smoothstep, ramp, &[0.0, 0.15625, 0.5, 1.0]);
        let (u, v) = ([1.0, 2.0, 3.0, 9.0], [4.0, -5.0, 6.0, 0.5]);
        check(Op::Dot, &[&u, &v], &[16.5]);
        check(Op::Dot, &[&u[..1], &v[..1]], &[4.0]);
        check(Op::Cross, &[&u, &v], &[27.0, 6.0, -13.0, 0.0]);
        check(Op::Cross, &[&u[..3], &v[..3]], &[27.0, 6.0, -13.0]);
        check(Op::Distance, &[&[1.0, 1.0, 1.0], &[3.0, -2.0, 7.0]], &[7.0]);
        let codes = apply(Op::Nan, scalar.unsigned().into(), &[vec![0, 1, u64::MAX]]);
        assert!(codes.into_iter().all(|bits| decode(scalar, bits).is_nan()));
    }
}

#[test]
fn the_loose_forms_are_the_accurate_functions() {
    let operands: [&[f64]; 2] = [&[0.75, 3.0, 100.0], &[1.5, -2.0, 0.1]];
    let mut compared = 0;
    for &op in Op::ALL {
        let Some(("half" | "native" | "fast", name)) = op.name().split_once('_') else { continue };
        let operands = &operands[..op.info().operands.len()];
        let expected = match name {
            "recip" => compute(Op::Div, Scalar::F32, &[&[1.0; 3], operands[0]]),
            "divide" => compute(Op::Div, Scalar::F32, operands),
            _ => compute(Op::from_name(name).unwrap(), Scalar::F32, operands),
        };
        assert_same(&compute(op, Scalar::F32, operands), &expected, op);
        compared += 1;
    }
    assert_eq!(compared, 14 + 14 + 3);
}

#[test]
fn geometry_has_its_special_cases() {
    for scalar in FLOATS {
        let check = |op, x: &[f64], expected: &[f64]| {
            assert_same(&compute(op, scalar, &[x]), expected, (op, scalar, x));
        };
        let (precision, least, greatest) = format(scalar);
        let (tiny, huge) = (scaled(1.0, least + 1 - precision), scaled(1.0, greatest));
        check(Op::Length, &[3.0 * tiny, -4.0 * tiny], &[5.0 * tiny]);
        check(Op::Length, &[0.75 * huge, huge], &[1.25 * huge]);
        check(Op::Length, &[huge; 4], &[INF]);
        check(Op::Length, &[-INF, 1.0], &[INF]);
        check(Op::Length, &[NAN, 1.0], &[NAN]);
        check(Op::Length, &[-0.0], &[0.0]);
        check(Op::Normalize, &[0.0, -0.0, 0.0], &[0.0, -0.0, 0.0]);
        check(Op::Normalize, &[0.0, NAN, INF], &[NAN; 3]);
        check(Op::Normalize, &[0.0, NAN], &[NAN; 2]);
        check(Op::Normalize, &[-INF, -huge, 3.0], &[-1.0, -0.0, 0.0]);
        check(Op::Normalize, &[INF, -INF, INF, INF], &[0.5, -0.5, 0.5, 0.5]);
        check(Op::Normalize, &[-tiny], &[-1.0]);
        check(Op::Normalize, &[tiny; 4], &[0.5; 4]);
        check(Op::Normalize, &[1.5 * huge; 4], &[0.5; 4]);
        let (large, small) = (scaled(1.0, greatest / 2), scaled(1.0, least / 2));
        check(Op::Normalize, &[large, small], &[1.0, small / large]);
    }
}

/// Components are whole significands times one power of two, so `u128` gives the true results.
#[test]
fn geometry_is_within_its_bounds_at_every_exponent() {
    let mut state = 1u64;
    for (scalar, components) in
        FLOATS.into_iter().flat_map(|s| (1..=4).map(move |components| (s, components)))
    {
        let (precision, least, greatest) = format(scalar);
        let mut significand = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            u128::from((state | 1 << 63) >> (64 - precision))
        };
        let points: Vec<(i32, Vec<u128>)> = (least..greatest - 1)
            .map(|top| (top + 1 - precision, (0..components).map(|_| significand()).collect()))
            .collect();
        let column = |sign: f64| {
            let components =
                points.iter().flat_map(|(e, p)| p.iter().map(|&n| scaled(n as f64, *e)));
            components.map(|component| encode(scalar, sign * component)).collect::<Vec<_>>()
        };
        let t = Type::with_components(scalar, components);
        let lengths = apply(Op::Length, t, &[column(1.0)]);
        let distances = apply(Op::Distance, t, &[column(1.0), column(-0.0)]);
        let units = apply(Op::Normalize, t, &[column(1.0)]);
        let check = |op: Op, bits: u64, exponent: i32, exact: u128| {
            let Accuracy::UlpByComponents(base, each) = op.accuracy(scalar) else {
                panic!("{op:?}")
            };
            let actual = scaled(decode(scalar, bits), -exponent) as u128;
            let ulp = scaled(1.0, exact.ilog2() as i32 + 1 - precision);
            let error = actual.abs_diff(exact) as f64 / ulp;
            assert!(error <= base + each * f64::from(components), "{op:?} of {t:?}: {error} ulp");
        };
        for (row, (exponent, point)) in points.iter().enumerate() {
            let root = (point.iter().map(|n| n * n).sum::<u128>() << 18).isqrt();
            check(Op::Length, lengths[row], exponent - 9, root);
            check(Op::Distance, distances[row], exponent - 9, root);
            for (component, n) in point.iter().enumerate() {
                check(Op::Normalize, units[row * point.len() + component], -63, (n << 72) / root);
            }
        }
    }
}
