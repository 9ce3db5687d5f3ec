//! Every vector form gives the bits of the scalar function.

use refkern_ir::{Op, Scalar};
use refkern_math::{LaneFn, evaluate, lane_fns};

fn fast_ops(operands: usize) -> Vec<Op> {
    let has_fast_path = |op: &Op| !lane_fns(*op, Scalar::F32).is_empty();
    let ops = Op::ALL.iter().copied().filter(has_fast_path);
    let ops: Vec<Op> = ops.filter(|op| op.info().operands.len() == operands).collect();
    assert!(!ops.is_empty());
    ops
}

fn run(form: LaneFn, x: &[u32], y: &[u32], lanes: usize) -> Vec<u32> {
    assert!(x.len() == y.len() && x.len().is_multiple_of(lanes));
    let mut out = vec![0u32; x.len()];
    for ((out, x), y) in out.chunks_mut(lanes).zip(x.chunks(lanes)).zip(y.chunks(lanes)) {
        // SAFETY: each chunk has `lanes` elements.
        unsafe { form(out.as_mut_ptr().cast(), x.as_ptr().cast(), y.as_ptr().cast(), lanes) };
    }
    out
}

fn check(op: Op, x: &[u32], y: &[u32], lane_counts: &[usize]) {
    let count = op.info().operands.len();
    let scalar = |(&x, &y): (&u32, &u32)| evaluate(op, Scalar::F32, &[x.into(), y.into()][..count]);
    let expected: Vec<u32> = x.iter().zip(y).map(|pair| scalar(pair).unwrap() as u32).collect();
    for (index, form) in lane_fns(op, Scalar::F32).into_iter().enumerate() {
        for &lanes in lane_counts {
            let actual = run(form, x, y, lanes);
            if actual != expected {
                let at = (0..x.len()).find(|&at| actual[at] != expected[at]).unwrap();
                panic!(
                    "{op:?}({:#x}, {:#x}), form {index}, {lanes} lanes: {:#x}, not {:#x}",
                    x[at], y[at], actual[at], expected[at]
                );
            }
        }
    }
}

fn special_values() -> Vec<u32> {
    let values = [0.0, 1e-45, 0.5, 1.0, 1.5, 2.0, 3.0, 10.0, 149.0, 150.0, 4097.0, 16777215.0];
    let limits = [0.49999997, 8388607.5, f32::MIN_POSITIVE, f32::MAX, f32::INFINITY, f32::NAN];
    let signalling = [0x7f80_0001, 0x7fbf_ffff];
    let magnitudes = values.into_iter().chain(limits).map(f32::to_bits).chain(signalling);
    magnitudes.flat_map(|bits| [bits, bits | 1 << 31]).collect()
}

#[test]
fn one_operand_forms_match_on_a_sample() {
    let spread = (0..=u32::MAX).step_by(8191);
    let x: Vec<u32> = special_values().into_iter().chain(spread).take(1 << 19).collect();
    for op in fast_ops(1) {
        check(op, &x, &x, &[4, 8, 16, 32]);
    }
}

/// Pairs whose power is mostly finite and not zero, where the logarithm's error counts most.
fn power_pairs(round: u32) -> (Vec<u32>, Vec<u32>) {
    let pair = |index: u32| {
        let mixed = (round << 18 | index).wrapping_mul(0x9e37_79b1);
        let near_one = (1f32.to_bits() as i32 + (mixed as i32 >> (8 + index % 20))) as u32;
        let x = f32::from_bits(if index.is_multiple_of(2) { mixed } else { near_one });
        let y = ((index % 1021) as f32 * 0.3 - 160.0) / x.abs().log2();
        (x.to_bits(), if index.is_multiple_of(3) { y.round() } else { y }.to_bits())
    };
    (0..1 << 18).map(pair).unzip()
}

#[test]
fn two_operand_forms_match_on_a_sample() {
    let special = special_values();
    let grid = special.iter().flat_map(|&x| special.iter().map(move |&y| (x, y)));
    let (special_x, special_y): (Vec<u32>, Vec<u32>) = grid.unzip();
    let (x, y) = power_pairs(0);
    for op in fast_ops(2) {
        check(op, &special_x, &special_y, &[4, 8, 16, 32]);
        check(op, &x, &y, &[4, 8, 16, 32]);
    }
}

#[test]
fn arrays_may_be_unaligned_and_shared() {
    let exp2 = refkern_math::lane_fn(Op::Exp2, Scalar::F32).unwrap();
    let framed = |value: f32| [vec![0xaa], value.to_le_bytes().repeat(8), vec![0xbb]].concat();
    let mut bytes = framed(3.0);
    let lanes = bytes[1..].as_mut_ptr();
    // SAFETY: eight floats follow the first byte, and `exp2` does not read `y`.
    unsafe { exp2(lanes, lanes, std::ptr::null(), 8) };
    assert_eq!(bytes, framed(8.0));
}

#[test]
#[ignore = "the long run: all 2^32 inputs of each function"]
fn one_operand_forms_match_on_every_input() {
    for op in fast_ops(1) {
        for high in 0..1 << 20 {
            let x: Vec<u32> = (0..1 << 12).map(|low| high << 12 | low).collect();
            check(op, &x, &x, &[16]);
        }
        println!("{}: all inputs match", op.name());
    }
}

#[test]
#[ignore = "the long run: 2^30 pairs"]
fn two_operand_forms_match_on_many_inputs() {
    for op in fast_ops(2) {
        for (x, y) in (0..1 << 12).map(power_pairs) {
            check(op, &x, &y, &[16]);
        }
    }
}
