//! Vector fast paths for `f32`.
//!
//! Each lane is estimated in `f64` by code without branches, which the compiler vectorises. Where
//! both ends of the estimate's error interval round to the same float, that is the result. The few
//! other lanes go to [`evaluate`].

mod estimates;
mod polynomials;

use crate::{evaluate, format::power_of_two};
use estimates::Estimate;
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
    macro_rules! by_name {
        ($($name:ident)*) => {
            match (op, scalar) {
                $((Op::$name, Scalar::F32) => forms::<estimates::$name>(),)*
                _ => Vec::new(),
            }
        };
    }
    by_name!(Exp Exp2 Exp10 Log Log2 Log10 Sin Cos Sinpi Cospi Tanh Rsqrt Round Pow)
}

fn forms<E: Estimate>() -> Vec<LaneFn> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        return vec![portable::<E>, avx2::<E>];
    }
    vec![portable::<E>]
}

/// Whether every processor of the target has a fused multiply-add.
const ALWAYS_FMA: bool = cfg!(any(target_arch = "aarch64", target_feature = "fma"));

unsafe extern "C" fn portable<E: Estimate>(out: *mut u8, x: *const u8, y: *const u8, lanes: usize) {
    // SAFETY: the caller keeps the contract of `LaneFn`.
    unsafe { all_lanes::<E, ALWAYS_FMA>(out, x, y, lanes) }
}

#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
unsafe extern "C" fn avx2<E: Estimate>(out: *mut u8, x: *const u8, y: *const u8, lanes: usize) {
    // SAFETY: the caller keeps the contract of `LaneFn`.
    unsafe { all_lanes::<E, true>(out, x, y, lanes) }
}

#[inline(always)]
unsafe fn all_lanes<E: Estimate, const FMA: bool>(
    out: *mut u8,
    x: *const u8,
    y: *const u8,
    lanes: usize,
) {
    // SAFETY: the caller keeps the contract of `LaneFn`, and each block size divides `lanes`.
    unsafe {
        match lanes % 16 {
            0 => blocks::<E, FMA, 16>(out, x, y, lanes),
            8 => blocks::<E, FMA, 8>(out, x, y, lanes),
            _ => blocks::<E, FMA, 4>(out, x, y, lanes),
        }
    }
}

#[inline(always)]
unsafe fn blocks<E: Estimate, const FMA: bool, const N: usize>(
    out: *mut u8,
    x: *const u8,
    y: *const u8,
    lanes: usize,
) {
    let y = if E::OPERANDS == 2 { y } else { x };
    for index in 0..lanes / N {
        // SAFETY: the block lies within the `lanes` elements that each pointer reaches.
        unsafe {
            let out = out.cast::<[u32; N]>().add(index);
            let (x, y) = (x.cast::<[f32; N]>().add(index), y.cast::<[f32; N]>().add(index));
            let (results, doubts) = attempt::<E, FMA, N>(x.read_unaligned(), y.read_unaligned());
            if doubts.iter().fold(0, |any, doubt| any | doubt) == 0 {
                out.write_unaligned(results);
            } else {
                settle::<E, N>(out, x, y);
            }
        }
    }
}

/// Every estimate's relative error is below this. About one lane in 2,000 is then in doubt.
const TOLERANCE: f64 = power_of_two(-36);
const QUIET_NAN: u32 = 0x7fc0_0000;

/// Each lane's result, and a word that is zero if that result is certain.
#[inline(always)]
fn attempt<E: Estimate, const FMA: bool, const N: usize>(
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

/// Starts the block afresh, so that the fast path need not keep anything in memory for it.
#[cold]
#[inline(never)]
unsafe fn settle<E: Estimate, const N: usize>(
    out: *mut [u32; N],
    x: *const [f32; N],
    y: *const [f32; N],
) {
    // SAFETY: the caller passes readable blocks.
    let (x, y) = unsafe { (x.read_unaligned(), y.read_unaligned()) };
    let (mut results, doubts) = attempt::<E, ALWAYS_FMA, N>(x, y);
    for lane in (0..N).filter(|&lane| doubts[lane] != 0) {
        let operands = [x[lane], y[lane]].map(|value| value.to_bits().into());
        let bits = evaluate(E::OP, Scalar::F32, &operands[..E::OPERANDS]);
        results[lane] = bits.expect("every op with an estimate has a scalar form") as u32;
    }
    // SAFETY: the caller passes a writable block.
    unsafe { out.write_unaligned(results) };
}
