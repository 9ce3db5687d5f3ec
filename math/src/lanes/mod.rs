//! Built-ins for many lanes at once.
//!
//! A fast path estimates each lane without branches. Where both ends of the estimate's error
//! interval round to the same float, that is the result. The few other lanes go to [`evaluate`].

#[cfg(target_arch = "x86_64")]
mod double;
mod one_by_one;
#[cfg(test)]
mod samples;
mod single;

use crate::{evaluate, format::power_of_two};
use refkern_ir::{Op, Scalar};

/// Computes `out[i] = op(x[i], y[i])` for `lanes` lanes, bit for bit as [`evaluate`] does.
///
/// # Safety
/// `lanes` is a multiple of 4. `out`, `x` and, for an op of two operands, `y` point to that many
/// packed elements, at any alignment. `out` may be `x` or `y`, but may not overlap them in part.
pub type LaneFn = unsafe extern "C" fn(out: *mut u8, x: *const u8, y: *const u8, lanes: usize);

/// The best vector form of an op for this processor, where the op has one at this type.
pub fn lane_fn(op: Op, scalar: Scalar) -> Option<LaneFn> {
    lane_fns(op, scalar).pop()
}

/// Every vector form of an op that this processor can run, slowest first. For tests.
#[doc(hidden)]
pub fn lane_fns(op: Op, scalar: Scalar) -> Vec<LaneFn> {
    let mut forms = Vec::from_iter(one_by_one::form(op, scalar));
    match scalar {
        Scalar::F32 => forms.extend(single::forms(op)),
        #[cfg(target_arch = "x86_64")]
        Scalar::F64 => forms.extend(double::form(op)),
        _ => {}
    }
    forms
}

/// Adding this leaves a number's nearest integer in the low bits of the sum.
const ROUNDER: f64 = 1.5 * power_of_two(52);

#[cfg(target_arch = "x86_64")]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[cfg(target_arch = "x86_64")]
fn has_avx512() -> bool {
    has_avx2()
        && is_x86_feature_detected!("avx512f")
        && is_x86_feature_detected!("avx512dq")
        && is_x86_feature_detected!("avx512vl")
        && is_x86_feature_detected!("avx512bw")
}

/// Reads 32 bytes in two halves. Compiled kernels have just stored them so, and a load that spans
/// two pending stores waits for both to reach the cache. The compiler would merge plain loads.
#[cfg(target_arch = "x86_64")]
#[inline]
#[target_feature(enable = "avx2,fma")]
unsafe fn load(from: *const u8) -> std::arch::x86_64::__m256d {
    let lanes;
    // SAFETY: the caller vouches for the 32 bytes.
    unsafe {
        std::arch::asm!(
            "vmovups {lanes:x}, [{from}]",
            "vinsertf128 {lanes}, {lanes}, [{from} + 16], 1",
            lanes = out(ymm_reg) lanes,
            from = in(reg) from,
            options(pure, readonly, nostack, preserves_flags),
        );
    }
    lanes
}

/// The result for one lane that a fast path left in doubt.
#[cold]
#[inline(never)]
fn settle(op: Op, scalar: Scalar, operands: [u64; 2]) -> u64 {
    evaluate(op, scalar, &operands[..op.info().operands.len()])
        .expect("every op with an estimate has a scalar form")
}
