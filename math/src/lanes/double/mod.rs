//! Fast paths for `f64`, on processors with AVX2 and FMA.
//!
//! Each lane is estimated as the sum of two doubles, with a bound on that estimate's own error.

mod ball;
mod estimates;
mod series;
#[rustfmt::skip]
mod tables;
#[cfg(test)]
mod tests;
mod vector;

use super::{LaneFn, has_avx2, load, settle};
use estimates::{Approximation, Estimate};
use refkern_ir::{Op, Scalar};
use std::arch::x86_64::_mm256_storeu_pd;
use vector::Vector;

/// Gives `$function::<E>` for the estimate `E` of an op, if there is one.
macro_rules! for_op {
    ($op:expr, $function:ident as $type:ty) => {
        for_op!($op, $function, $type: Exp Exp2 Exp10 Expm1 Sinh Cosh Tanh Log Log2 Log10 Log1p Pow
            Powr Sin Cos Tan Sinpi Cospi Asin Acos Atan Atanpi Atan2 Atan2pi Rsqrt Hypot Degrees Radians Round
            Fmod)
    };
    ($op:expr, $function:ident, $type:ty: $($name:ident)*) => {
        match $op {
            $(Op::$name => Some($function::<estimates::$name> as $type),)*
            _ => None,
        }
    };
}
#[cfg(test)]
use for_op;

pub(super) fn form(op: Op) -> Option<LaneFn> {
    for_op!(op, avx2 as LaneFn).filter(|_| has_avx2())
}

#[target_feature(enable = "avx2,fma")]
unsafe extern "C" fn avx2<E: Estimate>(out: *mut u8, x: *const u8, y: *const u8, lanes: usize) {
    let y = if E::TAKES_TWO { y } else { x };
    let mut first = 0;
    while first < lanes {
        // A last four lanes fill both halves of the vector.
        let second = if first + 4 < lanes { first + 4 } else { first };
        // SAFETY: the caller keeps the contract of `LaneFn`, and both halves are within `lanes`.
        unsafe {
            let read =
                |from: *const u8| Vector([load(from.add(8 * first)), load(from.add(8 * second))]);
            let Approximation { ball, scale, holds } = E::estimate(read(x), read(y));
            let (nearest, is_certain) = ball.round();
            let (mut results, done) = (nearest * scale, is_certain & holds);
            if !done.all() {
                std::hint::cold_path();
                let (x, y) = (read(x), read(y));
                let known = E::known(x, y);
                results = done.select(results, known.values);
                if !(done | known.lanes).all() {
                    results = mended(E::OP, results, done | known.lanes, x, y);
                }
            }
            _mm256_storeu_pd(out.add(8 * first).cast(), results.0[0]);
            _mm256_storeu_pd(out.add(8 * second).cast(), results.0[1]);
        }
        first += 8;
    }
}

#[cold]
#[inline(never)]
#[target_feature(enable = "avx2,fma")]
fn mended(op: Op, results: Vector, done: Vector, x: Vector, y: Vector) -> Vector {
    let [mut results, done, x, y] = [results, done, x, y].map(Vector::lanes);
    for lane in (0..8).filter(|&lane| done[lane].is_sign_positive()) {
        results[lane] =
            f64::from_bits(settle(op, Scalar::F64, [x[lane], y[lane]].map(f64::to_bits)));
    }
    Vector::of(results)
}
