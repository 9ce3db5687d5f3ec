//! Element types, and the numbers that a case file writes for them.

use std::fmt;

use half::f16;
use refkern_ir::{Conversion, Scalar};

/// Each element type, as NumPy and as OpenCL name it.
const NAMES: [(Scalar, &str, &str); 11] = [
    (Scalar::I8, "int8", "char"),
    (Scalar::U8, "uint8", "uchar"),
    (Scalar::I16, "int16", "short"),
    (Scalar::U16, "uint16", "ushort"),
    (Scalar::I32, "int32", "int"),
    (Scalar::U32, "uint32", "uint"),
    (Scalar::I64, "int64", "long"),
    (Scalar::U64, "uint64", "ulong"),
    (Scalar::F16, "float16", "half"),
    (Scalar::F32, "float32", "float"),
    (Scalar::F64, "float64", "double"),
];

pub(crate) fn scalar_named(name: &str) -> Option<Scalar> {
    let name = name.to_ascii_lowercase();
    NAMES.iter().find(|row| row.1 == name || row.2 == name).map(|row| row.0)
}

pub(crate) fn type_names() -> impl Iterator<Item = &'static str> {
    NAMES.iter().map(|row| row.1)
}

/// NumPy's name for an element type. A `bool` is its byte.
pub(crate) fn type_name(scalar: Scalar) -> &'static str {
    NAMES.iter().find(|row| row.0 == scalar).map_or("uint8", |row| row.1)
}

/// The bits of one element, from its bytes in memory.
pub(crate) fn load(raw: &[u8]) -> u64 {
    raw.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
}

/// The bytes in memory of elements that have these bits.
pub fn bytes_of(scalar: Scalar, elements: impl IntoIterator<Item = u64>) -> Vec<u8> {
    let raw = |bits: u64| bits.to_le_bytes().into_iter().take(scalar.size() as usize);
    elements.into_iter().flat_map(raw).collect()
}

/// The bits of each whole element in some bytes; the inverse of [`bytes_of`].
pub fn elements_of(scalar: Scalar, raw: &[u8]) -> Vec<u64> {
    raw.chunks_exact(scalar.size() as usize).map(load).collect()
}

/// The least value of an integer type, and one more than the greatest.
pub(crate) fn integer_range(scalar: Scalar) -> std::ops::Range<i128> {
    let count = 1i128 << scalar.bits();
    if scalar.is_signed() { -count / 2..count / 2 } else { 0..count }
}

/// `value` rounded to the nearest of a float type, or truncated and clamped to an integer type.
#[inline]
pub(crate) fn from_f64(scalar: Scalar, value: f64) -> u64 {
    match scalar {
        Scalar::F64 => value.to_bits(),
        Scalar::F32 => (value as f32).to_bits().into(),
        _ => refkern_math::convert(Scalar::F64, scalar, Conversion::default(), value.to_bits()),
    }
}

/// A number as a case file writes it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Number {
    /// Written without a point or an exponent.
    Integer(i128),
    /// Any other, `inf` and `nan` included.
    Float(f64),
}

impl Number {
    /// The number that reads back as these bits. A NaN loses its payload.
    pub fn from_bits(scalar: Scalar, bits: u64) -> Number {
        let exact = match scalar {
            Scalar::F16 => f16::from_bits(bits as u16).to_f64(),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            Scalar::F64 => return Number::Float(f64::from_bits(bits)),
            _ if scalar.is_signed() => return Number::Integer(scalar.sign_extend(bits).into()),
            _ => return Number::Integer(bits.into()),
        };
        // A float's shortest digits are read through f64, which can round twice.
        let short = (exact as f32).to_string().parse().ok();
        Number::Float(short.filter(|&short| from_f64(scalar, short) == bits).unwrap_or(exact))
    }

    /// The bits of this number as an element, if it fits. Floats round to nearest.
    pub fn to_bits(self, scalar: Scalar) -> Option<u64> {
        if scalar.is_float() {
            let bits = from_f64(scalar, self.to_f64());
            let overflows = self.to_f64().is_finite() && !magnitude(scalar, bits).is_finite();
            return (!overflows).then_some(bits);
        }
        let whole = match self {
            Number::Integer(whole) => whole,
            Number::Float(value) if value.fract() == 0.0 => value as i128,
            Number::Float(_) => return None,
        };
        integer_range(scalar).contains(&whole).then_some(whole as u64 & scalar.mask())
    }

    pub(crate) fn to_f64(self) -> f64 {
        match self {
            Number::Integer(whole) => whole as f64,
            Number::Float(value) => value,
        }
    }
}

fn magnitude(scalar: Scalar, bits: u64) -> f64 {
    match scalar {
        Scalar::F16 => f16::from_bits(bits as u16).to_f64().abs(),
        Scalar::F32 => f32::from_bits(bits as u32).abs().into(),
        _ => f64::from_bits(bits).abs(),
    }
}

/// Whether two elements have the same bits, or are both NaN.
pub(crate) fn same(scalar: Scalar, a: u64, b: u64) -> bool {
    a == b || scalar.is_float() && magnitude(scalar, a).is_nan() && magnitude(scalar, b).is_nan()
}

/// Writes TOML.
impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Number::Integer(whole) => write!(f, "{whole}"),
            Number::Float(value) if value.is_nan() => {
                f.write_str(if value.is_sign_negative() { "-nan" } else { "nan" })
            }
            Number::Float(value) => write!(f, "{value:?}"),
        }
    }
}
