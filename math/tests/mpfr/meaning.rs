//! Each op in MPFR's terms.

use crate::binding::*;
use refkern_ir::{Op, Scalar};

/// Sets `out` to the op's value, rounded to nearest at the precision of `out`.
pub fn compute(op: Op, out: &mut Big, operands: [f64; 3]) -> Ternary {
    let [x, y, z] = &operands.map(Big::of);
    let n = operands[1] as i64;
    let degree = || {
        let pi = Big::precise(|pi| mpfr_const_pi(pi, NEAREST));
        Big::precise(|degree| mpfr_div(degree, &pi, &Big::of(180.0), NEAREST))
    };
    let unary = match op {
        Op::Add => return mpfr_add(out, x, y, NEAREST),
        Op::Sub => return mpfr_sub(out, x, y, NEAREST),
        Op::Mul => return mpfr_mul(out, x, y, NEAREST),
        Op::Div => return mpfr_div(out, x, y, NEAREST),
        Op::Fma => return mpfr_fma(out, x, y, z, NEAREST),
        Op::Fdim => return mpfr_dim(out, x, y, NEAREST),
        Op::Fmod => return mpfr_fmod(out, x, y, NEAREST),
        Op::Remainder => return mpfr_remainder(out, x, y, NEAREST),
        Op::Hypot => return mpfr_hypot(out, x, y, NEAREST),
        Op::Pow => return mpfr_pow(out, x, y, NEAREST),
        // OpenCL, unlike MPFR, has no exception to NaN in, NaN out.
        Op::Powr if operands[1].is_nan() => return mpfr_set(out, y, NEAREST),
        Op::Powr => return mpfr_powr(out, x, y, NEAREST),
        Op::Atan2 => return mpfr_atan2(out, x, y, NEAREST),
        Op::Atan2pi => return mpfr_atan2pi(out, x, y, NEAREST),
        Op::Pown => return mpfr_pow_si(out, x, n, NEAREST),
        Op::Rootn => return mpfr_rootn_si(out, x, n, NEAREST),
        Op::Ldexp => return mpfr_mul_2si(out, x, n, NEAREST),
        Op::Degrees => return mpfr_div(out, x, &degree(), NEAREST),
        Op::Radians => return mpfr_mul(out, x, &degree(), NEAREST),
        Op::Lgamma => return mpfr_lgamma(out, &mut 0, x, NEAREST),
        Op::Frexp => return mpfr_frexp(&mut 0, out, x, NEAREST),
        Op::Logb if operands[0] == 0.0 => return mpfr_log2(out, x, NEAREST),
        Op::Logb if operands[0].is_finite() => return mpfr_set_si(out, x.log2(), NEAREST),
        // IEEE 754 says -∞, and MPFR +∞.
        Op::Rsqrt if operands[0] == 0.0 => return mpfr_div(out, &Big::of(1.0), x, NEAREST),
        Op::Fabs | Op::Logb => mpfr_abs,
        Op::Modf => mpfr_frac,
        Op::Floor => mpfr_rint_floor,
        Op::Ceil => mpfr_rint_ceil,
        Op::Trunc => mpfr_rint_trunc,
        Op::Round => mpfr_rint_round,
        Op::Rint => mpfr_rint_roundeven,
        Op::Rsqrt => mpfr_rec_sqrt,
        Op::Tgamma => mpfr_gamma,
        Op::Sqrt => mpfr_sqrt,
        Op::Cbrt => mpfr_cbrt,
        Op::Exp => mpfr_exp,
        Op::Exp2 => mpfr_exp2,
        Op::Exp10 => mpfr_exp10,
        Op::Expm1 => mpfr_expm1,
        Op::Log => mpfr_log,
        Op::Log2 => mpfr_log2,
        Op::Log10 => mpfr_log10,
        Op::Log1p => mpfr_log1p,
        Op::Sin => mpfr_sin,
        Op::Cos => mpfr_cos,
        Op::Tan => mpfr_tan,
        Op::Sinpi => mpfr_sinpi,
        Op::Cospi => mpfr_cospi,
        Op::Tanpi => mpfr_tanpi,
        Op::Asin => mpfr_asin,
        Op::Acos => mpfr_acos,
        Op::Atan => mpfr_atan,
        Op::Asinpi => mpfr_asinpi,
        Op::Acospi => mpfr_acospi,
        Op::Atanpi => mpfr_atanpi,
        Op::Sinh => mpfr_sinh,
        Op::Cosh => mpfr_cosh,
        Op::Tanh => mpfr_tanh,
        Op::Asinh => mpfr_asinh,
        Op::Acosh => mpfr_acosh,
        Op::Atanh => mpfr_atanh,
        Op::Erf => mpfr_erf,
        Op::Erfc => mpfr_erfc,
        _ => panic!("{op:?} has no meaning in MPFR's terms"),
    };
    unary(out, x, NEAREST)
}

/// The op's result, float or integer, at a type.
pub fn expected(op: Op, scalar: Scalar, operands: [f64; 3]) -> f64 {
    let [x, y, _] = operands;
    let (big, scratch) = (Big::of(x), &mut Big::new(64));
    let ordinary = x.is_finite() && x != 0.0;
    match op {
        Op::Ilogb if ordinary => big.log2() as f64,
        Op::Ilogb => f64::from(if x == 0.0 { i32::MIN } else { i32::MAX }),
        Op::FrexpExponent if ordinary => big.log2() as f64 + 1.0,
        Op::FrexpExponent => 0.0,
        Op::RemquoQuotient => {
            let mut quotient = 0;
            mpfr_remquo(scratch, &mut quotient, &big, &Big::of(y), NEAREST);
            if scratch.to_f64().is_nan() { 0.0 } else { (quotient % 128) as f64 }
        }
        Op::LgammaSign if !x.is_finite() => 1.0,
        Op::LgammaSign if x <= 0.0 && x == x.trunc() => 0.0,
        Op::LgammaSign => {
            let mut sign = 0;
            mpfr_lgamma(scratch, &mut sign, &big, NEAREST);
            sign.into()
        }
        Op::Fract if ordinary => {
            let below_one = 1.0 - 0.5f64.powi(limits(scalar).0 as i32);
            expected(Op::Sub, scalar, [x, x.floor(), 0.0]).min(below_one)
        }
        Op::Fract => expected(Op::Modf, scalar, operands),
        _ => rounded(scalar, NEAREST, |out| compute(op, out, operands)),
    }
}
