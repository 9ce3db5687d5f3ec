//! Numbers and text, written so that they read back exactly.

use std::fmt::{self, Display, Formatter};

use half::f16;

use crate::Scalar;

/// Any bytes, in quotes.
pub(super) struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "\"{}\"", self.0.escape_ascii())
    }
}

/// A name, quoted unless it is a C identifier.
pub(super) struct Word<'a>(pub &'a str);

impl Display for Word<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let is_plain = self.0.starts_with(|c: char| !c.is_ascii_digit())
            && self.0.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        if is_plain { f.write_str(self.0) } else { Quoted(self.0.as_bytes()).fmt(f) }
    }
}

/// A scalar constant.
pub(super) struct Number {
    scalar: Scalar,
    bits: u64,
    names_type: bool,
}

impl Number {
    pub fn bare(scalar: Scalar, bits: u64) -> Number {
        Number { scalar, bits, names_type: false }
    }

    pub fn typed(scalar: Scalar, bits: u64) -> Number {
        Number { scalar, bits, names_type: true }
    }

    /// An infinity or a NaN, with its sign and payload.
    fn non_finite(&self) -> Option<String> {
        let fraction_bits = match self.scalar {
            Scalar::F16 => f16::MANTISSA_DIGITS,
            Scalar::F32 => f32::MANTISSA_DIGITS,
            Scalar::F64 => f64::MANTISSA_DIGITS,
            _ => return None,
        } - 1;
        let magnitude = self.scalar.mask() >> 1;
        let infinity = magnitude >> fraction_bits << fraction_bits;
        let sign = if self.bits > magnitude { '-' } else { '+' };
        Some(match (self.bits & magnitude).checked_sub(infinity)? {
            0 => format!("{sign}inf"),
            payload if payload == 1 << (fraction_bits - 1) => format!("{sign}nan"),
            payload => format!("{sign}nan:{payload:#x}"),
        })
    }
}

impl Display for Number {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Number { scalar, bits, names_type } = *self;
        let suffix = if names_type { scalar.name() } else { "" };
        if let Some(text) = self.non_finite() {
            return write!(f, "{text}{}{suffix}", if names_type { "_" } else { "" });
        }
        match scalar {
            Scalar::Bool => write!(f, "{}", bits != 0),
            Scalar::F16 => write!(f, "{:?}{suffix}", f16::from_bits(bits as u16).to_f32()),
            Scalar::F32 => write!(f, "{:?}{suffix}", f32::from_bits(bits as u32)),
            Scalar::F64 => write!(f, "{:?}{suffix}", f64::from_bits(bits)),
            _ if scalar.is_signed() => write!(f, "{}{suffix}", scalar.sign_extend(bits)),
            _ => write!(f, "{bits}{suffix}"),
        }
    }
}
