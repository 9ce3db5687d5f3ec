//! Numbers as bits, and the one result of each op where there is no freedom.

use refkern::{
    ir::{Conversion, Op, Rounding, Scalar},
    math::{convert, evaluate},
};

/// One number, and what the compiler still knows of how it came about.
#[derive(Clone, Copy, Debug, Default)]
pub struct Component {
    pub bits: u64,
    pub origin: Origin,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Origin {
    #[default]
    Unknown,
    /// It is the rounded product of these.
    Product(f64, f64),
    /// It is a half that was computed as this float.
    Float(f64),
}

impl From<u64> for Component {
    fn from(bits: u64) -> Component {
        Component { bits, origin: Origin::Unknown }
    }
}

pub fn decode(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F32 => f32::from_bits(bits as u32).into(),
        Scalar::F64 => f64::from_bits(bits),
        _ => f64::from_bits(convert(scalar, Scalar::F64, Conversion::default(), bits)),
    }
}

pub fn round(scalar: Scalar, number: f64, rounding: Rounding) -> u64 {
    let conversion = Conversion { saturate: false, rounding: Some(rounding) };
    convert(Scalar::F64, scalar, conversion, number.to_bits())
}

pub fn encode(scalar: Scalar, number: f64) -> u64 {
    match scalar {
        Scalar::F32 => (number as f32).to_bits().into(),
        Scalar::F64 => number.to_bits(),
        _ => round(scalar, number, Rounding::Even),
    }
}

pub fn integer(scalar: Scalar, bits: u64) -> i128 {
    if scalar.is_signed() { scalar.sign_extend(bits).into() } else { bits.into() }
}

pub fn sign_bit(scalar: Scalar) -> u64 {
    1 << (scalar.bits() - 1)
}

/// Bits of precision, and the exponent of the least normal number.
fn format(scalar: Scalar) -> (i32, i32) {
    match scalar {
        Scalar::F16 => (11, -14),
        Scalar::F32 => (24, -126),
        _ => (53, -1022),
    }
}

pub fn is_subnormal(scalar: Scalar, number: f64) -> bool {
    number != 0.0 && number.abs() < f64::from(format(scalar).1).exp2()
}

/// The gap between the floats around `number`; at a power of two, the smaller one.
pub fn ulp(scalar: Scalar, number: f64) -> f64 {
    let (precision, least) = format(scalar);
    let exponent = (number.abs().next_down().max(0.0).to_bits() >> 52) as i32 - 1023;
    f64::from(exponent.max(least) + 1 - precision).exp2()
}

pub fn compare(op: Op, scalar: Scalar, x: u64, y: u64) -> bool {
    let order = match scalar.is_float() {
        true => decode(scalar, x).partial_cmp(&decode(scalar, y)),
        false => Some(integer(scalar, x).cmp(&integer(scalar, y))),
    };
    order.map_or(op == Op::Ne, |order| match op {
        Op::Eq => order.is_eq(),
        Op::Ne => order.is_ne(),
        Op::Lt => order.is_lt(),
        Op::Le => order.is_le(),
        Op::Gt => order.is_gt(),
        _ => order.is_ge(),
    })
}

/// A primitive or library op, but no comparison.
pub fn strict(op: Op, scalar: Scalar, operands: &[u64]) -> u64 {
    let [x, y, z] = [0, 1, 2].map(|at| operands.get(at).copied().unwrap_or(0));
    let y_if = |holds| if holds { y } else { x };
    match op {
        Op::Min => y_if(compare(Op::Lt, scalar, y, x)),
        Op::Max => y_if(compare(Op::Gt, scalar, y, x)),
        _ if !scalar.is_float() => of_integers(op, scalar, x, y) as u64 & scalar.mask(),
        Op::Fmin => y_if(compare(Op::Lt, scalar, y, x) || decode(scalar, x).is_nan()),
        Op::Fmax => y_if(compare(Op::Gt, scalar, y, x) || decode(scalar, x).is_nan()),
        Op::Neg => x ^ sign_bit(scalar),
        Op::Fabs => x & !sign_bit(scalar),
        Op::Copysign => x & !sign_bit(scalar) | y & sign_bit(scalar),
        Op::Fma if scalar == Scalar::F32 => {
            let [x, y, z] = [x, y, z].map(|bits| f32::from_bits(bits as u32));
            x.mul_add(y, z).to_bits().into()
        }
        // These round twice, which is harmless with more than twice the precision.
        _ => match arithmetic(op, [x, y, z].map(|bits| decode(scalar, bits))) {
            Some(number) => encode(scalar, number),
            None => {
                evaluate(op, scalar, operands).unwrap_or_else(|| panic!("the library lacks {op:?}"))
            }
        },
    }
}

pub fn arithmetic(op: Op, [x, y, z]: [f64; 3]) -> Option<f64> {
    Some(match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Fma => x.mul_add(y, z),
        Op::Sqrt => x.sqrt(),
        Op::Floor => x.floor(),
        Op::Ceil => x.ceil(),
        Op::Trunc => x.trunc(),
        Op::Rint => x.round_ties_even(),
        _ => return None,
    })
}

fn of_integers(op: Op, scalar: Scalar, x_bits: u64, y_bits: u64) -> i128 {
    let (x, y, width) = (integer(scalar, x_bits), integer(scalar, y_bits), scalar.bits());
    let count = y_bits as u32 % width;
    match op {
        Op::Add | Op::AddNowrap => x + y,
        Op::Sub | Op::SubNowrap => x - y,
        Op::Mul | Op::MulNowrap => x.wrapping_mul(y),
        Op::Neg | Op::NegNowrap => -x,
        Op::Div => x.checked_div(y).unwrap_or(0),
        Op::Rem => x.checked_rem(y).unwrap_or(x),
        Op::MulHi => x.wrapping_mul(y) >> width,
        Op::And => x & y,
        Op::Or => x | y,
        Op::Xor => x ^ y,
        Op::Not => !x,
        Op::Shl => x << count,
        Op::Shr => x >> count,
        Op::Rotate => x << count | i128::from(x_bits) >> (width - count),
        Op::Clz => (x_bits.leading_zeros() + width - 64).into(),
        Op::Popcount => x_bits.count_ones().into(),
        _ => unimplemented!("{op:?} of integers"),
    }
}
