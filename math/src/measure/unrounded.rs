//! The functions of `f64` operands, well beyond the precision of `f64`.

use crate::wide::{
    Wide,
    functions::{Angle, LN_2, LN_10, PI},
};
use refkern_ir::Op;

/// The true value, or `None` where the correctly rounded one, which is no NaN, must stand for it.
pub(crate) fn value(op: Op, operands: [f64; 3], rounded: f64) -> Option<Wide> {
    let [x, y, _] = operands;
    let at_pole_or_root = match op {
        Op::Div | Op::Atan2 | Op::Atan2pi => x == 0.0 || y == 0.0,
        Op::Rsqrt | Op::Cbrt | Op::Log | Op::Log2 | Op::Log10 => x == 0.0,
        Op::Pow | Op::Powr | Op::Pown | Op::Rootn => x == 0.0,
        Op::Log1p | Op::Atanh | Op::Tanpi => rounded.is_infinite(),
        Op::Tgamma => x <= 0.0 && x == x.floor(),
        Op::Lgamma => x <= 2.0 && x == x.floor(),
        _ => false,
    };
    if at_pole_or_root || !operands.iter().all(|operand| operand.is_finite()) {
        return None;
    }
    let magnitude = up_to_sign(op, operands)?.abs();
    Some(if rounded.is_sign_negative() { -magnitude } else { magnitude })
}

fn up_to_sign(op: Op, operands: [f64; 3]) -> Option<Wide> {
    let [x, y, z] = operands.map(Wide::from);
    let (size, one) = (x.abs(), Wide::ONE);
    let radians = || Angle::from_radians(operands[0]);
    let other_leg = || ((one - x) * (one + x)).sqrt();
    Some(match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Fma => x * y + z,
        Op::Ldexp => x.scaled(operands[1] as i64),
        Op::Sqrt => x.sqrt(),
        Op::Rsqrt => x.sqrt().recip(),
        Op::Cbrt => (x.ln() / 3.0).exp(),
        Op::Hypot => (x * x + y * y).sqrt(),
        Op::Degrees => x * Wide::DEGREES_PER_RADIAN,
        Op::Radians => x * Wide::RADIANS_PER_DEGREE,
        Op::Exp => x.exp(),
        Op::Exp2 => (x * LN_2).exp(),
        Op::Exp10 => (x * LN_10).exp(),
        Op::Expm1 => x.expm1(),
        Op::Log => x.ln(),
        Op::Log2 => x.ln() / LN_2,
        Op::Log10 => x.ln() / LN_10,
        Op::Log1p => x.ln1p(),
        Op::Pow | Op::Pown | Op::Powr => (x.ln() * y).exp(),
        Op::Rootn => (x.ln() / y).exp(),
        Op::Sin => radians().sin(),
        Op::Cos => radians().cos(),
        Op::Tan => radians().tan(),
        Op::Sinpi => Angle::from_half_turns(x).sin(),
        Op::Cospi => Angle::from_half_turns(x).cos(),
        Op::Tanpi => Angle::from_half_turns(x).tan(),
        Op::Asin => x.atan2(other_leg()),
        Op::Acos => other_leg().atan2(x),
        Op::Atan | Op::Atan2 => x.atan2(y),
        Op::Asinpi => x.atan2(other_leg()) / PI,
        Op::Acospi => other_leg().atan2(x) / PI,
        Op::Atanpi | Op::Atan2pi => x.atan2(y) / PI,
        Op::Sinh => (size.expm1() - (-size).expm1()).scaled(-1),
        Op::Cosh => (x.exp() + (-x).exp()).scaled(-1),
        Op::Tanh => {
            let growth = size.scaled(1).expm1();
            growth / (growth + 2.0)
        }
        Op::Asinh => (size + x * x / ((x * x + one).sqrt() + one)).ln1p(),
        Op::Acosh => (x - one + ((x - one) * (x + one)).sqrt()).ln1p(),
        Op::Atanh => (size.scaled(1) / (one - size)).ln1p().scaled(-1),
        Op::Erf => x.erf(),
        Op::Erfc => x.erfc(),
        Op::Tgamma => x.lgamma().exp(),
        Op::Lgamma => x.lgamma(),
        _ => return None,
    })
}
