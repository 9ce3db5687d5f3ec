//! Polynomials on reduced ranges. Each interpolates its function, divided by the argument, at the
//! Chebyshev nodes (mpmath's `chebyfit`). Errors are relative.
#![allow(clippy::approx_constant, reason = "a fitted coefficient is near a constant, not equal")]

/// `a · b + c`, fused only where the processor does that quickly.
#[inline(always)]
pub(super) fn multiply_add<const FMA: bool>(a: f64, b: f64, c: f64) -> f64 {
    if FMA { a.mul_add(b, c) } else { a * b + c }
}

/// Horner's rule in `x²` over pairs of terms, which halves the chain of dependent steps.
#[inline(always)]
fn polynomial<const FMA: bool, const N: usize>(x: f64, coefficients: [f64; N]) -> f64 {
    let pair = |index: usize| match coefficients.get(2 * index + 1) {
        Some(&odd) => multiply_add::<FMA>(odd, x, coefficients[2 * index]),
        None => coefficients[2 * index],
    };
    let last = (N - 1) / 2;
    let mut sum = pair(last);
    for index in (0..last).rev() {
        sum = multiply_add::<FMA>(sum, x * x, pair(index));
    }
    sum
}

/// `2^x - 1` for `|x| <= ½`, within 2^-43.
#[inline(always)]
pub(super) fn exp2_minus_one<const FMA: bool>(x: f64) -> f64 {
    const COEFFICIENTS: [f64; 9] = [
        0.6931471805599453,
        0.2402265069581299,
        0.055504108664760424,
        0.009618129159402558,
        0.0013333558179043112,
        0.00015403455852453838,
        1.525268684626772e-05,
        1.3255224878668817e-06,
        1.0203121063391729e-07,
    ];
    x * polynomial::<FMA, 9>(x, COEFFICIENTS)
}

/// `log2((1 + s) / (1 - s)) / s` for a ratio between √½ and √2, within 2^-45.
#[inline(always)]
pub(super) fn log2_slope<const FMA: bool>(s: f64) -> f64 {
    const COEFFICIENTS: [f64; 6] = [
        2.885390081777851,
        0.9617966941122649,
        0.5770779426603044,
        0.41220922406110433,
        0.31990680380701336,
        0.28288502340748234,
    ];
    polynomial::<FMA, 6>(s * s, COEFFICIENTS)
}

pub(super) const SINPI: [f64; 7] = [
    3.141592653589635,
    -5.167712779987959,
    2.550164035906745,
    -0.5992644339357286,
    0.08214479467064854,
    -0.007364005472115722,
    0.0004474920849077101,
];

/// `sin(π x)` for `|x| <= ½`, within 2^-43.
#[inline(always)]
pub(super) fn sinpi_near_zero<const FMA: bool>(x: f64) -> f64 {
    x * polynomial::<FMA, 7>(x * x, SINPI)
}

/// `atan x` for `|x| <= 0.4143`, within 2^-40.
#[inline(always)]
pub(super) fn atan_near_zero<const FMA: bool>(x: f64) -> f64 {
    const COEFFICIENTS: [f64; 8] = [
        0.9999999999992424,
        -0.3333333327677036,
        0.19999993037711217,
        -0.14285385941656745,
        0.11103445749898191,
        -0.08992449256468031,
        0.06973723329149663,
        -0.03764662394339651,
    ];
    x * polynomial::<FMA, 8>(x * x, COEFFICIENTS)
}

/// `erf x` for `|x| <= 4`, within 2^-41.
#[inline(always)]
pub(super) fn erf_near_zero<const FMA: bool>(x: f64) -> f64 {
    const COEFFICIENTS: [f64; 23] = [
        0.35353099564340495,
        -0.17657623330392602,
        0.13167511689547207,
        -0.10771044230403215,
        0.09020899404424358,
        -0.07472787156784315,
        0.05988690674393009,
        -0.04576504084136504,
        0.033060611596419896,
        -0.02247402944863727,
        0.01434973873577006,
        -0.008604359881842768,
        0.004852986669306072,
        -0.0025830290325423205,
        0.0012940700205056187,
        -0.0006048631720031436,
        0.0002730868781407246,
        -0.00012649419013464726,
        5.0516480984461565e-05,
        -1.2635295810882527e-05,
        5.069598611100321e-06,
        -4.586436654384096e-06,
        1.4883137738024427e-06,
    ];
    x * polynomial::<FMA, 23>(multiply_add::<FMA>(x * x, 0.125, -1.0), COEFFICIENTS)
}

/// `erfc x · exp(x²)` for `0 <= x <= 10.5`, within 2^-43. Here the divisor is `x + 4`.
#[inline(always)]
pub(super) fn scaled_erfc<const FMA: bool>(x: f64) -> f64 {
    const COEFFICIENTS: [f64; 16] = [
        1.0959956610004318,
        -0.9765487290808759,
        0.7732087022822226,
        -0.5408538313126766,
        0.33085158708254775,
        -0.17401093766957315,
        0.07638152880675925,
        -0.0263700383080181,
        0.006111945812723734,
        -0.00028114161250958396,
        -0.00045468449692239344,
        0.00017775721794927526,
        -3.797341661547605e-06,
        -2.075059608063322e-05,
        3.4072063157683905e-06,
        2.0217143012172836e-06,
    ];
    let inverse = 1.0 / (x + 4.0);
    inverse * polynomial::<FMA, 16>((x - 4.0) * inverse, COEFFICIENTS)
}
