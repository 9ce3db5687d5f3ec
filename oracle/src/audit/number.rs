//! The numbers of an audit: floats and `int`s, held as bits.

use std::fmt;

use refkern_ir::{Conversion, Scalar};
use serde::{Serialize, Serializer, ser::SerializeStruct};

/// The bits of up to three operands.
pub(super) type Operands = [u64; 3];

pub(super) fn decode(scalar: Scalar, bits: u64) -> f64 {
    f64::from_bits(refkern_math::convert(scalar, Scalar::F64, Conversion::default(), bits))
}

pub(super) fn encode(scalar: Scalar, value: f64) -> u64 {
    refkern_math::convert(Scalar::F64, scalar, Conversion::default(), value.to_bits())
}

pub(super) fn sign_bit(scalar: Scalar) -> u64 {
    1 << (scalar.bits() - 1)
}

/// A float's bits without the sign, which order as magnitudes do.
pub(super) fn magnitude(scalar: Scalar, bits: u64) -> u64 {
    bits & (sign_bit(scalar) - 1)
}

pub(super) fn least_normal(scalar: Scalar) -> u64 {
    match scalar {
        Scalar::F16 => 1 << 10,
        Scalar::F32 => 1 << 23,
        _ => 1 << 52,
    }
}

pub(super) fn is_subnormal(scalar: Scalar, bits: u64) -> bool {
    scalar.is_float() && (1..least_normal(scalar)).contains(&magnitude(scalar, bits))
}

/// An operand or a result. It displays in decimal, with enough digits to give the bits back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Number {
    /// Its type.
    pub scalar: Scalar,
    /// Its bits.
    pub bits: u64,
}

/// What special cases tell apart. All but NaN carry whether the number is negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Class {
    Zero(bool),
    Subnormal(bool),
    One(bool),
    Ordinary(bool),
    Infinite(bool),
    Nan,
}

impl Number {
    pub(super) fn class(self) -> Class {
        let value = decode(self.scalar, self.bits);
        let negative = value.is_sign_negative();
        match value.abs() {
            0.0 => Class::Zero(negative),
            1.0 => Class::One(negative),
            f64::INFINITY => Class::Infinite(negative),
            _ if value.is_nan() => Class::Nan,
            _ if is_subnormal(self.scalar, self.bits) => Class::Subnormal(negative),
            _ => Class::Ordinary(negative),
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let value = decode(self.scalar, self.bits);
        match self.scalar {
            Scalar::F64 => write!(f, "{value:?}"),
            Scalar::F16 | Scalar::F32 => write!(f, "{:?}", value as f32),
            _ => write!(f, "{value}"),
        }
    }
}

/// Both fields are strings, since JSON's numbers lack NaN, infinity and 64-bit integers.
impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let width = 2 + 2 * self.scalar.size() as usize;
        let mut fields = serializer.serialize_struct("Number", 2)?;
        fields.serialize_field("value", &self.to_string())?;
        fields.serialize_field("bits", &format!("{:#0width$x}", self.bits))?;
        fields.end()
    }
}
