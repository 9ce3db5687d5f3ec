//! Shortcuts for the commonest functions, eight floats to a register, with AVX2 and FMA.
//!
//! They cover only ordinary operands. A register with any other lane, or any doubtful one, goes to
//! the function's general form. `u` is 2^-24, and each `error` is at least twice its derivation's.

use super::{Estimate, avx2, estimates, polynomials::SINPI};
use crate::{
    format::power_of_two,
    lanes::{LaneFn, load},
};
use refkern_ir::Op;
use std::{
    arch::x86_64::*,
    f32::consts::{LN_2, LOG2_E, SQRT_2},
    mem::transmute,
};
use {
    _mm256_add_ps as add, _mm256_and_ps as and, _mm256_castps_si256 as bits,
    _mm256_castsi256_ps as floats, _mm256_fmadd_ps as fma, _mm256_mul_ps as mul,
    _mm256_set1_ps as all, _mm256_sub_ps as sub,
};

#[inline]
pub(super) fn form(op: Op) -> Option<LaneFn> {
    Some(match op {
        Op::Exp => lanes_of::<estimates::Exp>,
        Op::Log => lanes_of::<estimates::Log>,
        Op::Sinpi => lanes_of::<estimates::Sinpi>,
        Op::Cospi => lanes_of::<estimates::Cospi>,
        _ => return None,
    })
}

#[target_feature(enable = "avx2,fma")]
unsafe extern "C" fn lanes_of<E: Estimate>(out: *mut u8, x: *const u8, _: *const u8, lanes: usize) {
    // SAFETY: the caller keeps the contract of `LaneFn`, and each block is within `lanes`.
    unsafe {
        for block in 0..lanes / 8 {
            let (out, x) = (out.add(32 * block), x.add(32 * block));
            match approximate::<E>(_mm256_castpd_ps(load(x))) {
                Some(results) => _mm256_storeu_ps(out.cast(), results),
                None => general::<E>(out, x, 8),
            }
        }
        if !lanes.is_multiple_of(8) {
            let (out, x) = (out.add(4 * (lanes - 4)), x.add(4 * (lanes - 4)));
            match approximate::<E>(_mm256_loadu2_m128(x.cast(), x.cast())) {
                Some(results) => _mm_storeu_ps(out.cast(), _mm256_castps256_ps128(results)),
                None => general::<E>(out, x, 4),
            }
        }
    }
}

#[cold]
#[inline(never)]
unsafe fn general<E: Estimate>(out: *mut u8, x: *const u8, lanes: usize) {
    // SAFETY: the caller keeps the contract of `LaneFn`, on a processor with AVX2 and FMA.
    unsafe { avx2::<E>(out, x, x, lanes) }
}

/// The results, if all are certain. It needs AVX2 and FMA.
#[inline(always)]
unsafe fn approximate<E: Estimate>(x: __m256) -> Option<__m256> {
    // SAFETY: the caller vouches for the processor.
    unsafe {
        let (results, certain) = match E::OP {
            Op::Exp => exp(x),
            Op::Log => log(x),
            op => half_turns(x, op == Op::Cospi),
        };
        (_mm256_movemask_ps(certain) == 0xff).then_some(results)
    }
}

/// The true value is within `error` of `high + low`, even once `low` has been rounded again.
pub(super) struct Ball {
    pub high: __m256,
    pub low: __m256,
    pub error: __m256,
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn abs(x: __m256) -> __m256 {
    _mm256_andnot_ps(all(-0.0), x)
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn below(x: __m256, y: __m256) -> __m256 {
    _mm256_cmp_ps::<_CMP_LT_OQ>(x, y)
}

/// `c0 + c1·x`.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn line(x: __m256, c0: f32, c1: f32) -> __m256 {
    fma(x, all(c1), all(c0))
}

/// `a · b + c` in two parts, where the sum is within a factor of two of `c`.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn fused(a: __m256, b: __m256, c: __m256) -> (__m256, __m256) {
    let high = fma(a, b, c);
    (high, fma(a, b, sub(c, high)))
}

/// The entries that the lanes' low three bits name.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn look_up(table: [f32; 8], rows: __m256i) -> __m256 {
    // SAFETY: both types are 32 bytes, of any bits.
    _mm256_permutevar8x32_ps(unsafe { transmute::<[f32; 8], __m256>(table) }, rows)
}

/// The nearest float, and the mask of the lanes where all of the ball rounds to it.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn round(Ball { high, low, error }: Ball) -> (__m256, __m256) {
    let upper = add(high, add(low, error));
    (upper, _mm256_cmp_ps::<_CMP_EQ_OQ>(upper, add(high, sub(low, error))))
}

/// `e^x` for `|x| < 87`, as a number between 0.95 and 2 and what to add to that number's bits.
///
/// With `x = k · ln 2/8 + r + rest`, `|r| < 0.0434` and `|rest| < 2^-22`. The terms from `r³/6` on
/// are below 2^-15.2 once multiplied by the entry, and suffer 8u; their product with `rest` is left
/// out. With the roundings of the low parts, that is under 2^-35.5.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn exp_parts(x: __m256) -> (Ball, __m256i) {
    /// `2^(i/8)`, and what that float lacks.
    const POWERS: [[f32; 8]; 2] = [
        [1.0, 1.0905077, 1.1892071, 1.2968396, SQRT_2, 1.5422108, 1.6817929, 1.8340081],
        [
            0.0,
            -1.307754e-08,
            3.7976353e-08,
            -4.0189995e-08,
            2.4203235e-08,
            8.070905e-09,
            -2.4755327e-08,
            -1.1239278e-08,
        ],
    ];
    const LN_2_REST: f32 = -1.9046542e-09;
    const ROUNDER: f32 = 1.5 * power_of_two(23) as f32;
    let rounded = fma(x, all(8.0 * LOG2_E), all(ROUNDER));
    let k = sub(rounded, all(ROUNDER));
    // This is exact: it is a multiple of half the step's last place, and is below the step's
    // binade.
    let r = fma(k, all(-LN_2 / 8.0), x);
    let rest = mul(k, all(-LN_2_REST / 8.0));
    let (head, head_low) = fused(mul(r, all(0.5)), r, r);
    let square = mul(r, r);
    let series = fma(square, line(r, 1.0 / 120.0, 1.0 / 720.0), line(r, 1.0 / 6.0, 1.0 / 24.0));
    let tail = fma(mul(square, r), series, add(fma(rest, head, rest), head_low));

    let (entry, entry_low) = (look_up(POWERS[0], bits(rounded)), look_up(POWERS[1], bits(rounded)));
    let (high, low) = fused(entry, head, entry);
    let low = fma(entry, tail, add(low, fma(entry_low, head, entry_low)));
    let twos =
        _mm256_and_si256(_mm256_slli_epi32::<20>(bits(rounded)), _mm256_set1_epi32(-1 << 23));
    (Ball { high, low, error: all(power_of_two(-34) as f32) }, twos)
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn exp(x: __m256) -> (__m256, __m256) {
    let (ball, twos) = exp_parts(x);
    let (nearest, certain) = round(ball);
    let vanishes = below(x, all(-104.0));
    let results = _mm256_andnot_ps(vanishes, floats(_mm256_add_epi32(bits(nearest), twos)));
    (results, _mm256_or_ps(and(certain, below(abs(x), all(87.0))), vanishes))
}

/// `ln x`, for a positive normal `x`.
///
/// With `x = 2^e · (1 + r)/c`, `|r| < 2^-4`. The terms from `r³/3` on suffer 10u, and the series
/// stops 0.4u short: under 3.5u·|r|³. The low parts of the constants are below 2^-18 each, and
/// vanish unless the result is above 0.038. Their roundings come to less than 2^-35 of it.
#[inline]
#[target_feature(enable = "avx2,fma")]
pub(super) fn log_parts(x: __m256) -> Ball {
    /// Significands start here, so that each row has a `c` short enough for `r` to be exact.
    const LEAST: f32 = 181.0 / 256.0;
    const INVERSES: [f32; 8] = [1.375, 1.25, 1.1875, 1.0625, 1.0, 0.90625, 0.8125, 0.75];
    /// `-ln c` to a multiple of 2^-17, and what that lacks.
    const LOGARITHMS: [[f32; 8]; 2] = [
        [
            -41740.0 / 131072.0,
            -29248.0 / 131072.0,
            -22525.0 / 131072.0,
            -7946.0 / 131072.0,
            0.0 / 131072.0,
            12903.0 / 131072.0,
            27216.0 / 131072.0,
            37707.0 / 131072.0,
        ],
        [
            -2.8033842e-06,
            9.799357e-07,
            1.8548898e-06,
            -1.4528712e-06,
            0.0,
            -2.0048235e-06,
            -2.2367842e-06,
            4.9286194e-07,
        ],
    ];
    const COARSE_LN_2: [f32; 2] = [90852.0 / 131072.0, 1.4286068e-06];
    let shifted = _mm256_sub_epi32(bits(x), bits(all(LEAST)));
    let e = _mm256_cvtepi32_ps(_mm256_srai_epi32::<23>(shifted));
    let twos = _mm256_and_si256(shifted, _mm256_set1_epi32(-1 << 23));
    let row = _mm256_srli_epi32::<20>(shifted);
    let r = fma(floats(_mm256_sub_epi32(bits(x), twos)), look_up(INVERSES, row), all(-1.0));
    let whole = fma(e, all(COARSE_LN_2[0]), look_up(LOGARITHMS[0], row));
    let whole_low = fma(e, all(COARSE_LN_2[1]), look_up(LOGARITHMS[1], row));

    let square = mul(r, r);
    let cube = mul(square, r);
    let series = fma(square, line(r, 1.0 / 7.0, -0.125), line(r, 0.2, -1.0 / 6.0));
    let series = fma(square, series, line(r, 1.0 / 3.0, -0.25));
    let (head, head_low) = fused(mul(r, all(-0.5)), r, r);
    // `whole` is zero or the greater, so the sum's error is found exactly.
    let high = add(whole, head);
    let low = fma(cube, series, add(sub(head, sub(high, whole)), add(head_low, whole_low)));
    let floor = mul(abs(high), all(power_of_two(-34) as f32));
    Ball { high, low, error: fma(abs(cube), all(power_of_two(-21) as f32), floor) }
}

#[inline]
#[target_feature(enable = "avx2,fma")]
fn log(x: __m256) -> (__m256, __m256) {
    let (results, certain) = round(log_parts(x));
    // Adding the least normal number's bits makes those of infinity and NaN negative.
    let least = bits(all(f32::MIN_POSITIVE));
    let raised = _mm256_add_epi32(bits(x), least);
    (results, and(certain, floats(_mm256_cmpgt_epi32(raised, _mm256_add_epi32(least, least)))))
}

/// `sin(π x)` or `cos(π x)` from the general form's polynomial, with the rest done on floats.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn half_turns(x: __m256, is_cosine: bool) -> (__m256, __m256) {
    /// 2^-38 of the estimate or more, in its last places. The polynomial is good to 2^-43.
    const DOUBT: i32 = 1 << 15;
    let whole = _mm256_round_ps::<{ _MM_FROUND_TO_NEAREST_INT | _MM_FROUND_NO_EXC }>(x);
    let fraction = sub(x, whole);
    let size = abs(fraction);
    let first = sinpi(_mm256_castps256_ps128(size), is_cosine);
    let second = sinpi(_mm256_extractf128_ps::<1>(size), is_cosine);
    let magnitude = _mm256_set_m128(_mm256_cvtpd_ps(second), _mm256_cvtpd_ps(first));

    // The 29 bits that rounding drops, at the top of a word, where a tie is the least integer.
    let dropped = _mm256_shuffle_ps::<0x88>(_mm256_castpd_ps(first), _mm256_castpd_ps(second));
    let raised =
        _mm256_add_epi32(_mm256_slli_epi32::<3>(bits(dropped)), _mm256_set1_epi32(8 * DOUBT));
    let certain = floats(_mm256_cmpgt_epi32(raised, _mm256_set1_epi32(i32::MIN + 16 * DOUBT)));

    // A float too great to convert is even, and so is what it converts to.
    let odd = floats(_mm256_slli_epi32::<31>(_mm256_cvtps_epi32(whole)));
    let is_zero = _mm256_cmp_ps::<_CMP_EQ_OQ>(magnitude, all(0.0));
    let sign = match is_cosine {
        true => _mm256_andnot_ps(is_zero, odd),
        false => and(_mm256_blendv_ps(_mm256_xor_ps(fraction, odd), x, is_zero), all(-0.0)),
    };
    // A subnormal result drops more bits. The lanes of `certain` are in another order, to no harm.
    let is_ordinary = _mm256_or_ps(below(all(f32::MIN_POSITIVE), magnitude), is_zero);
    (_mm256_or_ps(magnitude, sign), and(certain, is_ordinary))
}

/// The sine of π times `size`, or times what it lacks of ½.
#[inline]
#[target_feature(enable = "avx2,fma")]
fn sinpi(size: __m128, from_half: bool) -> __m256d {
    use {_mm256_fmadd_pd as fma, _mm256_mul_pd as mul, _mm256_set1_pd as all};

    let size = _mm256_cvtps_pd(size);
    let x = if from_half { _mm256_sub_pd(all(0.5), size) } else { size };
    let square = mul(x, x);
    let fourth = mul(square, square);
    let mut sum = all(SINPI[6]);
    for index in [4, 2, 0] {
        sum = fma(sum, fourth, fma(square, all(SINPI[index + 1]), all(SINPI[index])));
    }
    mul(x, sum)
}
