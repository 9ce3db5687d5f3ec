//! Each estimate's real error, measured against the 128-bit series.

use super::{Approximation, Estimate, Vector, estimates, for_op, has_avx2};
use crate::{
    lanes::samples::{Samples, count},
    measure::unrounded,
    wide::Wide,
};
use refkern_ir::{Op, Scalar};

/// The two parts, the error and the scale, where the estimate holds.
type Parts = unsafe fn(f64, f64) -> Option<[f64; 4]>;

#[target_feature(enable = "avx2,fma")]
unsafe fn parts<E: Estimate>(x: f64, y: f64) -> Option<[f64; 4]> {
    let Approximation { ball, scale, holds } = E::estimate(x.into(), y.into());
    let first = |vector: Vector| vector.lanes()[0];
    holds.all().then(|| [ball.high, ball.low, ball.error, scale].map(first))
}

#[test]
fn errors_are_under_a_third_of_their_bounds() {
    if !has_avx2() {
        return eprintln!("Not run: this processor has no fast paths for doubles.");
    }
    // These two are exact, and have no series.
    for &op in Op::ALL.iter().filter(|op| !matches!(op, Op::Round | Op::Fmod)) {
        let Some(estimate) = for_op!(op, parts as Parts) else { continue };
        let (mut samples, arity) = (Samples::new(Scalar::F64, 1), op.info().operands.len());
        let (mut worst, mut measured) = (0f64, 0);
        for _ in 0..count(6000) {
            let [x, y] = samples.operands(op).map(f64::from_bits);
            // SAFETY: the processor has AVX2 and FMA.
            let Some([high, low, error, scale]) = (unsafe { estimate(x, y) }) else { continue };
            let operands = [x, if arity == 2 { y } else { 1.0 }, 1.0];
            // No rounding test passes a NaN, and a bound that underflows says nothing.
            let truth = unrounded::value(op, operands, (high + low) * scale);
            let Some(truth) = truth.filter(|_| error.is_normal() && low.is_finite()) else {
                continue;
            };
            let share = ((truth / scale - high - low) / Wide::from(error)).to_f64().abs();
            assert!(share < 1.0 / 3.0, "{op:?}({x:e}, {y:e}) is off by {share} of its bound");
            (worst, measured) = (worst.max(share), measured + 1);
        }
        assert!(measured > 1000, "{op:?}: only {measured} errors were measured");
        println!("{}: at most {worst:.4} of the bound", op.name());
    }
}
