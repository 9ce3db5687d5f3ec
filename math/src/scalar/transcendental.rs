//! The functions that CORE-MATH rounds correctly. Its special cases are C23's, and so OpenCL's.
//!
//! Each returns an `f64` that narrows to the right result in `format`.

use crate::format::Format;
use core_math as cm;
use refkern_ir::Op;

#[inline(always)]
pub(crate) fn unary(format: Format, op: Op, x: f64) -> Option<f64> {
    type Unary<T> = fn(T) -> T;
    let (single, double): (Unary<f32>, Unary<f64>) = match op {
        Op::Rsqrt => (cm::rsqrtf, cm::rsqrt),
        Op::Cbrt => (cm::cbrtf, cm::cbrt),
        Op::Exp => (cm::expf, cm::exp),
        Op::Exp2 => (cm::exp2f, cm::exp2),
        Op::Exp10 => (cm::exp10f, cm::exp10),
        Op::Expm1 => (cm::expm1f, cm::expm1),
        Op::Log => (cm::logf, cm::log),
        Op::Log2 => (cm::log2f, cm::log2),
        Op::Log10 => (cm::log10f, cm::log10),
        Op::Log1p => (cm::log1pf, cm::log1p),
        Op::Sin => (cm::sinf, cm::sin),
        Op::Cos => (cm::cosf, cm::cos),
        Op::Tan => (cm::tanf, cm::tan),
        Op::Sinpi => (cm::sinpif, cm::sinpi),
        Op::Cospi => (cm::cospif, cm::cospi),
        Op::Tanpi => (cm::tanpif, cm::tanpi),
        Op::Asin => (cm::asinf, cm::asin),
        Op::Acos => (cm::acosf, cm::acos),
        Op::Atan => (cm::atanf, cm::atan),
        Op::Asinpi => (cm::asinpif, cm::asinpi),
        Op::Acospi => (cm::acospif, cm::acospi),
        Op::Atanpi => (cm::atanpif, cm::atanpi),
        Op::Sinh => (cm::sinhf, cm::sinh),
        Op::Cosh => (cm::coshf, cm::cosh),
        Op::Tanh => (cm::tanhf, cm::tanh),
        Op::Asinh => (cm::asinhf, cm::asinh),
        Op::Acosh => (cm::acoshf, cm::acosh),
        Op::Atanh => (cm::atanhf, cm::atanh),
        Op::Erf => (cm::erff, cm::erf),
        Op::Erfc => (cm::erfcf, cm::erfc),
        Op::Tgamma => (cm::tgammaf, cm::tgamma),
        Op::Lgamma => (cm::lgammaf, cm::lgamma),
        _ => return None,
    };
    Some(if format == Format::Single { single(x as f32).into() } else { double(x) })
}

#[inline(always)]
pub(crate) fn binary(format: Format, op: Op, x: f64, y: f64) -> Option<f64> {
    type Binary<T> = fn(T, T) -> T;
    let (single, double): (Binary<f32>, Binary<f64>) = match op {
        Op::Pow => return Some(pow(format, x, y)),
        Op::Hypot => (cm::hypotf, cm::hypot),
        Op::Atan2 => (cm::atan2f, cm::atan2),
        Op::Atan2pi => (cm::atan2pif, cm::atan2pi),
        _ => return None,
    };
    Some(if format == Format::Single { single(x as f32, y as f32).into() } else { double(x, y) })
}

pub(super) fn pow(format: Format, x: f64, y: f64) -> f64 {
    if format == Format::Single { cm::powf(x as f32, y as f32).into() } else { cm::pow(x, y) }
}
