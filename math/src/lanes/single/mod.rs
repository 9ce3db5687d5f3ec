//! Fast paths for `f32`. Each lane is estimated in `f64`, by plain code that the compiler
//! vectorises.

mod estimates;
mod polynomials;
#[cfg(target_arch = "x86_64")]
mod shortcuts;
#[cfg(test)]
mod tests;

use super::{LaneFn, settle};
use crate::format::power_of_two;
use estimates::Estimate;
use refkern_ir::{Op, Scalar};

/// Gives `$function::<E>` for the estimate `E` of an op, if there is one.
macro_rules! for_op {
    ($op:expr, $function:ident as $type:ty) => {
        for_op!($op, $function, $type: Exp Exp2 Exp10 Expm1 Sinh Cosh Tanh Erf Erfc Log Log2 Log10
            Log1p Asinh Acosh Atanh Cbrt Pow Powr Sin Cos Tan Sinpi Cospi Tanpi Asin Acos Atan Atan2
            Rsqrt Hypot Degrees Radians Round Fmod)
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

pub(super) fn forms(op: Op) -> Vec<LaneFn> {
    let forms = for_op!(op, portable as LaneFn).into_iter();
    #[cfg(target_arch = "x86_64")]
    let forms = forms.chain(for_op!(op, avx2 as LaneFn).filter(|_| super::has_avx2()));
    #[cfg(target_arch = "x86_64")]
    let forms = forms.chain(shortcuts::form(op).filter(|_| super::has_avx2()));
    #[cfg(target_arch = "x86_64")]
    let forms = forms.chain(for_op!(op, avx512 as LaneFn).filter(|_| super::has_avx512()));
    forms.collect()
}

/// Whether every processor of the target has a fused multiply-add.
const ALWAYS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

#[inline(never)]
unsafe extern "C" fn portable<E: Estimate>(out: *mut u8, x: *const u8, y: *const u8, lanes: usize) {
    /// Enough for two registers, so that the compiler finds it worth vectorising.
    const N: usize = 8;
    let y = if E::TAKES_TWO { y } else { x };
    let mut first = 0;
    while first < lanes {
        // A last four lanes fill both halves of the block.
        let starts = [4 * first, 4 * if first + 4 < lanes { first + 4 } else { first }];
        // SAFETY: the caller keeps the contract of `LaneFn`, and both halves are within `lanes`.
        unsafe {
            let read = |from: *const u8| {
                std::mem::transmute::<[[f32; 4]; 2], [f32; N]>(
                    starts.map(|start| from.add(start).cast::<[f32; 4]>().read_unaligned()),
                )
            };
            let (results, doubts) = approximate::<E, ALWAYS_FMA, N>(read(x), read(y));
            let results = match any(doubts) {
                false => results,
                true => mended(E::OP, results, doubts, read(x), read(y)),
            };
            for (start, half) in starts.into_iter().zip(results.as_chunks::<4>().0) {
                out.add(start).cast::<[u32; 4]>().write_unaligned(*half);
            }
        }
        first += N;
    }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
#[inline(never)]
unsafe extern "C" fn avx2<E: Estimate>(out: *mut u8, x: *const u8, y: *const u8, lanes: usize) {
    // SAFETY: the caller keeps the contract of `LaneFn`, and each block size divides `lanes`.
    unsafe {
        match lanes % 16 {
            0 => blocks::<E, 16>(out, x, y, lanes),
            8 => blocks::<E, 8>(out, x, y, lanes),
            _ => blocks::<E, 4>(out, x, y, lanes),
        }
    }
}

/// The longer a block, the more of its lanes' latency overlaps.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512f,avx512dq,avx512vl,avx512bw")]
#[inline(never)]
unsafe extern "C" fn avx512<E: Estimate>(out: *mut u8, x: *const u8, y: *const u8, lanes: usize) {
    // SAFETY: the caller keeps the contract of `LaneFn`, and each block size divides `lanes`.
    unsafe {
        match lanes % 32 {
            0 => blocks::<E, 32>(out, x, y, lanes),
            _ => shortcuts::form(E::OP).unwrap_or(avx2::<E>)(out, x, y, lanes),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn read<const N: usize>(from: *const u8) -> [f32; N] {
    use {super::load, std::mem::transmute_copy};
    // SAFETY: the caller vouches for `N` floats, and each arm reads that many.
    unsafe {
        match N {
            32 => transmute_copy(&[
                load(from),
                load(from.add(32)),
                load(from.add(64)),
                load(from.add(96)),
            ]),
            16 => transmute_copy(&[load(from), load(from.add(32))]),
            8 => transmute_copy(&load(from)),
            _ => from.cast::<[f32; N]>().read_unaligned(),
        }
    }
}

#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn blocks<E: Estimate, const N: usize>(
    out: *mut u8,
    x: *const u8,
    y: *const u8,
    lanes: usize,
) {
    let y = if E::TAKES_TWO { y } else { x };
    for block in 0..lanes / N {
        // SAFETY: the block lies within the `lanes` elements that each pointer reaches.
        unsafe {
            let (out, x, y) = (out.add(4 * N * block), x.add(4 * N * block), y.add(4 * N * block));
            let (results, doubts) = approximate::<E, true, N>(read(x), read(y));
            if any(doubts) {
                // Starting afresh spares the usual case from keeping anything in memory.
                std::hint::cold_path();
                portable::<E>(out, x, y, N);
            } else {
                out.cast::<[u32; N]>().write_unaligned(results);
            }
        }
    }
}

/// Every estimate's relative error is below this. About one lane in 2,000 is then in doubt.
const TOLERANCE: f64 = power_of_two(-36);
const QUIET_NAN: u32 = 0x7fc0_0000;

/// Each lane's result, and a word that is zero if that result is certain.
#[inline(always)]
fn approximate<E: Estimate, const FMA: bool, const N: usize>(
    x: [f32; N],
    y: [f32; N],
) -> ([u32; N], [u32; N]) {
    let (mut results, mut doubts) = ([0; N], [0; N]);
    for lane in 0..N {
        let estimate = E::estimate::<FMA>(x[lane], y[lane]);
        let inner = (estimate * (1.0 - TOLERANCE)) as f32;
        let outer = (estimate * (1.0 + TOLERANCE)) as f32;
        results[lane] = if inner.is_nan() { QUIET_NAN } else { inner.to_bits() };
        doubts[lane] =
            (inner.to_bits() ^ outer.to_bits()) | u32::from(E::declines(x[lane], y[lane]));
    }
    (results, doubts)
}

#[inline(always)]
fn any<const N: usize>(doubts: [u32; N]) -> bool {
    doubts.iter().fold(0, |any, doubt| any | doubt) != 0
}

#[cold]
#[inline(never)]
fn mended(op: Op, mut results: [u32; 8], doubts: [u32; 8], x: [f32; 8], y: [f32; 8]) -> [u32; 8] {
    for lane in (0..8).filter(|&lane| doubts[lane] != 0) {
        let operands = [x[lane], y[lane]].map(|value| value.to_bits().into());
        results[lane] = settle(op, Scalar::F32, operands) as u32;
    }
    results
}
