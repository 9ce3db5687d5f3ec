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

/// `sin(π x)` for `|x| <= ½`, within 2^-43.
#[inline(always)]
pub(super) fn sinpi_near_zero<const FMA: bool>(x: f64) -> f64 {
    const COEFFICIENTS: [f64; 7] = [
        3.141592653589635,
        -5.167712779987959,
        2.550164035906745,
        -0.5992644339357286,
        0.08214479467064854,
        -0.007364005472115722,
        0.0004474920849077101,
    ];
    x * polynomial::<FMA, 7>(x * x, COEFFICIENTS)
}
