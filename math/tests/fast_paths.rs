//! Every vector form gives the bits of the scalar function.

#[path = "../src/lanes/samples.rs"]
mod samples;

use refkern_ir::{Op, Scalar};
use refkern_math::{LaneFn, evaluate, lane_fns};
use samples::{Samples, count, encode};

const EVERY_WIDTH: &[usize] = &[4, 8, 12, 16, 32];
/// Each of those widths divides this.
const BATCH: usize = 96 * 32;

fn fast_ops(scalar: Scalar) -> impl Iterator<Item = Op> {
    assert!(!lane_fns(Op::Fract, scalar).is_empty());
    Op::ALL.iter().copied().filter(move |&op| !lane_fns(op, scalar).is_empty())
}

fn run<T: Copy>(form: LaneFn, x: &[T], y: &[T], lanes: usize) -> Vec<T> {
    assert!(x.len() == y.len() && x.len().is_multiple_of(lanes));
    // The results replace the first operands.
    let mut out = x.to_vec();
    for (out, y) in out.chunks_mut(lanes).zip(y.chunks(lanes)) {
        let out = out.as_mut_ptr().cast();
        // SAFETY: each chunk has `lanes` elements.
        unsafe { form(out, out, y.as_ptr().cast(), lanes) };
    }
    out
}

fn check(op: Op, scalar: Scalar, operands: &[[u64; 2]], widths: &[usize]) {
    let arity = op.info().operands.len();
    let expected: Vec<u64> =
        operands.iter().map(|pair| evaluate(op, scalar, &pair[..arity]).unwrap()).collect();
    let (x, y): (Vec<u64>, Vec<u64>) = operands.iter().map(|&[x, y]| (x, y)).unzip();
    let narrow = [&x, &y].map(|wide| Vec::from_iter(wide.iter().map(|&bits| bits as u32)));
    for (index, form) in lane_fns(op, scalar).into_iter().enumerate() {
        for &lanes in widths {
            let actual = match scalar {
                Scalar::F64 => run(form, &x, &y, lanes),
                _ => run(form, &narrow[0], &narrow[1], lanes).into_iter().map(u64::from).collect(),
            };
            if actual != expected {
                let at = (0..x.len()).find(|&at| actual[at] != expected[at]).unwrap();
                panic!(
                    "{op:?} {scalar} of {:#x}, {:#x}, form {index}, {lanes} lanes: {:#x}, not {:#x}",
                    x[at], y[at], actual[at], expected[at]
                );
            }
        }
    }
}

fn check_at_every_width(op: Op, scalar: Scalar, operands: impl Iterator<Item = [u64; 2]>) {
    let mut operands: Vec<_> = operands.collect();
    operands.resize(operands.len().next_multiple_of(BATCH), [0; 2]);
    check(op, scalar, &operands, EVERY_WIDTH);
}

fn special_values(scalar: Scalar) -> Vec<u64> {
    let values = [0.5, 1.0, 1.5, 2.0, 3.0, 10.0, 149.0, 150.0, 1074.0, 1075.0, 4097.0, 8388607.5];
    let infinity = encode(scalar, f64::INFINITY);
    let normal = 1 << infinity.trailing_zeros();
    let integers = [normal as f64 - 0.5, 2.0 * normal as f64 - 1.0];
    let ordinary = values.into_iter().chain(integers).map(|value| encode(scalar, value));
    let [half, one] = [0.5, 1.0].map(|value| encode(scalar, value));
    let edges = [0, 1, normal - 1, normal, half - 1, one - 1, one + 1, infinity - 1, infinity];
    let nans = [1, normal / 2 - 1, normal / 2].map(|payload| infinity + payload);
    let magnitudes = ordinary.chain(edges).chain(nans);
    magnitudes.flat_map(|bits| [bits, bits | 1 << (scalar.bits() - 1)]).collect()
}

#[test]
fn special_values_match() {
    for scalar in [Scalar::F32, Scalar::F64] {
        let special = &special_values(scalar);
        for op in fast_ops(scalar) {
            let grid = special.iter().flat_map(|&y| special.iter().map(move |&x| [x, y]));
            check_at_every_width(op, scalar, grid);
        }
    }
}

#[test]
fn samples_match() {
    for scalar in [Scalar::F32, Scalar::F64] {
        for op in fast_ops(scalar) {
            let mut samples = Samples::new(scalar, op as u64);
            for widths in EVERY_WIDTH.chunks(1).cycle().take(count(25)) {
                let operands: Vec<_> = (0..BATCH).map(|_| samples.operands(op)).collect();
                check(op, scalar, &operands, widths);
            }
        }
    }
}

#[test]
fn doubles_at_and_near_a_tie_match() {
    let check = |op, operands: &mut dyn Iterator<Item = [f64; 2]>| {
        check_at_every_width(op, Scalar::F64, operands.map(|pair| pair.map(f64::to_bits)));
    };
    let odd = || (-500..500).map(|k| f64::from(2 * k + 1));
    let half_ulp = f64::EPSILON / 2.0;
    // A series' first two terms make a tie, and the third, 2^-30 ulp or less, decides.
    check(Op::Exp, &mut odd().flat_map(|k| [[k * half_ulp, 0.0], [k * half_ulp / 2.0, 0.0]]));
    check(Op::Rsqrt, &mut odd().map(|k| [1.0 + k * half_ulp, 0.0]));
    for op in [Op::Cos, Op::Cosh] {
        let scaled = |k| [-26, -27].map(|power| [k * 2f64.powi(power), 0.0]);
        check(op, &mut odd().flat_map(scaled));
    }
    for op in [Op::Expm1, Op::Log1p, Op::Log] {
        let shift = if op == Op::Log { 1.0 } else { 0.0 };
        check(op, &mut (-4000..4000).map(|k| [shift + f64::from(k) * f64::EPSILON, 0.0]));
    }
    // Odd powers and hypotenuses of 54 bits are exact ties.
    for (base, exponent) in [(120_000_000.0, 2.0), (240_000.0, 3.0), (1600.0, 5.0)] {
        check(Op::Pow, &mut odd().map(|k| [base + k, exponent]));
    }
    let legs = |k: f64| [2.0 * (7e7 + k) * 7e7, k * (14e7 + k)];
    check(Op::Hypot, &mut odd().map(legs));
}

#[test]
fn arrays_may_be_unaligned_and_shared() {
    for scalar in [Scalar::F32, Scalar::F64] {
        let size = scalar.bits() as usize / 8;
        let framed = |value| {
            [&[0xaa][..], &encode(scalar, value).to_le_bytes()[..size].repeat(12), &[0xbb]].concat()
        };
        for (op, result) in [(Op::Exp2, 8.0), (Op::Logb, 1.0)] {
            for form in lane_fns(op, scalar) {
                let mut bytes = framed(3.0);
                let lanes = bytes[1..].as_mut_ptr();
                // SAFETY: twelve floats follow the first byte, and neither op reads `y`.
                unsafe { form(lanes, lanes, std::ptr::null(), 12) };
                assert_eq!(bytes, framed(result));
            }
        }
    }
}

/// `REFKERN_TEST_OPS` may name the functions, and `REFKERN_TEST_STRIDE` may thin the inputs out.
#[test]
#[ignore = "the long run: all 2^32 inputs of each function"]
fn one_operand_forms_match_on_every_float() {
    let stride = std::env::var("REFKERN_TEST_STRIDE").map_or(1, |stride| stride.parse().unwrap());
    let names = std::env::var("REFKERN_TEST_OPS").ok();
    let is_named =
        |op: &Op| names.as_ref().is_none_or(|all| all.split(',').any(|n| n == op.name()));
    for op in fast_ops(Scalar::F32).filter(|op| op.info().operands.len() == 1).filter(is_named) {
        for first in (0..1u64 << 32).step_by(1024 * stride) {
            let input = |index: u64| [(first + index * stride as u64) & 0xffff_ffff, 0];
            check(op, Scalar::F32, &Vec::from_iter((0..1024).map(input)), &[16]);
        }
        println!("{}: one input in {stride} matches", op.name());
    }
}

#[test]
#[ignore = "the long run: all 2^32 inputs of each function"]
fn shortcuts_match_the_general_form_on_every_float() {
    for op in fast_ops(Scalar::F32) {
        let [_, general, first] = lane_fns(op, Scalar::F32)[..] else { continue };
        for high in 0..1 << 22 {
            let x: Vec<u32> = (0..1 << 10).map(|low| high << 10 | low).collect();
            assert!(run(first, &x, &x, 1024) == run(general, &x, &x, 1024), "{op:?} {:#x}", x[0]);
        }
        println!("{}: all inputs match", op.name());
    }
}
