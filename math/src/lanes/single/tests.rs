//! Each estimate's real error, measured against the 128-bit series.

use super::{Estimate, TOLERANCE, estimates, for_op};
use crate::{
    evaluate,
    lanes::samples::{Samples, count, decode},
    measure::unrounded,
    wide::Wide,
};
use refkern_ir::{Op, Scalar};

type Both = fn(f32, f32) -> Option<[f64; 2]>;

fn fused_and_not<E: Estimate>(x: f32, y: f32) -> Option<[f64; 2]> {
    (!E::declines(x, y)).then(|| [E::estimate::<true>(x, y), E::estimate::<false>(x, y)])
}

#[test]
fn errors_are_under_half_of_the_tolerance() {
    // These two are exact, and have no series.
    for &op in Op::ALL.iter().filter(|op| !matches!(op, Op::Round | Op::Fmod)) {
        let Some(estimate) = for_op!(op, fused_and_not as Both) else { continue };
        let (mut samples, arity) = (Samples::new(Scalar::F32, 1), op.info().operands.len());
        let (mut worst, mut measured) = (0f64, 0);
        for _ in 0..count(4000) {
            let bits = samples.operands(op);
            let [x, y] = bits.map(|bits| decode(Scalar::F32, bits));
            let rounded = decode(Scalar::F32, evaluate(op, Scalar::F32, &bits[..arity]).unwrap());
            // Where the result has reached a limit, an estimate need only round to it.
            if !rounded.is_normal() || op == Op::Erf && x.abs() > 4.0 {
                continue;
            }
            let truth = unrounded::value(op, [x, if arity == 2 { y } else { 1.0 }, 1.0], rounded);
            let (Some(truth), Some(estimates)) = (truth, estimate(x as f32, y as f32)) else {
                continue;
            };
            for estimate in estimates {
                let share = ((Wide::from(estimate) - truth) / truth).to_f64().abs() / TOLERANCE;
                assert!(share < 0.5, "{op:?}({x:e}, {y:e}) is off by {share} of the tolerance");
                worst = worst.max(share);
            }
            measured += 1;
        }
        assert!(measured > 500, "{op:?}: only {measured} errors were measured");
        println!("{}: at most {worst:.4} of the tolerance", op.name());
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn errors_of_shortcuts_are_under_half_of_their_bounds() {
    use super::shortcuts::{exp_parts, log_parts};
    use std::arch::x86_64::*;

    /// The error's share of its bound, against `f64`, whose own error is 2^-19 of that at most.
    #[target_feature(enable = "avx2,fma")]
    fn share(op: Op, x: f32) -> f64 {
        let (ball, twos) = match op {
            Op::Exp => exp_parts(_mm256_set1_ps(x)),
            _ => (log_parts(_mm256_set1_ps(x)), _mm256_setzero_si256()),
        };
        let first = |lanes| f64::from(_mm256_cvtss_f32(lanes));
        let truth = f64::from_bits(evaluate(op, Scalar::F64, &[f64::from(x).to_bits()]).unwrap());
        let unscaled =
            truth * crate::format::power_of_two((-(_mm256_cvtsi256_si32(twos) >> 23)).into());
        (unscaled - first(ball.high) - first(ball.low)).abs() / first(ball.error).max(1e-300)
    }

    if !crate::lanes::has_avx2() {
        return eprintln!("Not run: this processor takes no shortcuts.");
    }
    let ranges = [
        (Op::Exp, 1e-9, 87.0),
        (Op::Exp, -1e-9, -87.0),
        (Op::Log, 0.25, 4.0),
        (Op::Log, f32::MIN_POSITIVE, f32::MAX),
    ];
    for (op, from, to) in ranges {
        let bits = f32::to_bits(from)..f32::to_bits(to);
        let inputs = bits.clone().step_by((bits.len() / count(200_000)) | 1).map(f32::from_bits);
        // SAFETY: the processor has AVX2 and FMA.
        let worst = inputs.map(|x| unsafe { share(op, x) }).max_by(f64::total_cmp).unwrap();
        assert!(worst < 0.5, "{op:?} is off by {worst} of its bound");
        println!("{}: at most {worst:.4} of the bound", op.name());
    }
}
