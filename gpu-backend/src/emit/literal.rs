//! Literals that every compiler reads as the same bits.

use refkern_ir::{Scalar, Type};

use super::{Unit, code::Code};

impl Unit<'_> {
    /// A scalar of exactly this type.
    pub(super) fn literal(&self, scalar: Scalar, bits: u64) -> Code {
        let name = self.scalar_name(scalar);
        match scalar {
            Scalar::Bool => Code::atom(if bits == 0 { "false" } else { "true" }),
            Scalar::F16 if self.keeps_as_bits(scalar) => {
                Code::atom(format!("{bits:#x}")).cast(name)
            }
            Scalar::F16 => float(half::f16::from_bits(bits as u16).to_f32()).cast(name),
            Scalar::F32 => float(f32::from_bits(bits as u32)),
            Scalar::F64 => double(f64::from_bits(bits)),
            _ if scalar.size() < 4 => integer(scalar, bits).cast(name),
            _ => integer(scalar, bits),
        }
    }

    /// The zero of anything but an aggregate.
    pub(super) fn zero(&self, ty: Type) -> Code {
        match ty {
            Type::Scalar(scalar) => self.literal(scalar, 0),
            Type::Vector(scalar, _) => Code::vector(&self.type_name(ty), [self.literal(scalar, 0)]),
            _ => Code::atom("0").cast(&self.type_name(ty)),
        }
    }
}

/// An integer's value; one narrower than `int` comes out as an `int`.
pub(super) fn integer(scalar: Scalar, bits: u64) -> Code {
    let signed = scalar.sign_extend(bits);
    let suffix = match scalar {
        Scalar::U32 => "u",
        Scalar::I64 => "L",
        Scalar::U64 => "UL",
        _ => "",
    };
    Code::atom(match scalar {
        Scalar::I32 if signed == i32::MIN.into() => "INT_MIN".to_owned(),
        Scalar::I64 if signed == i64::MIN => "LONG_MIN".to_owned(),
        _ if scalar.is_signed() => format!("{signed}{suffix}"),
        _ if bits > 0xffff => format!("{bits:#x}{suffix}"),
        _ => format!("{bits}{suffix}"),
    })
}

fn float(value: f32) -> Code {
    match non_finite(value.into()) {
        Some(name) => name,
        None => finite(value.into(), format!("{value:?}"), "f"),
    }
}

fn double(value: f64) -> Code {
    match non_finite(value) {
        Some(name) => name.cast("double"),
        None => finite(value, format!("{value:?}"), ""),
    }
}

fn non_finite(value: f64) -> Option<Code> {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    let name = if value.is_nan() { "NAN" } else { "INFINITY" };
    (!value.is_finite()).then(|| Code::atom(format!("{sign}{name}")))
}

/// C need not round a decimal literal correctly, so only a short exact one is written that way.
fn finite(value: f64, shortest: String, suffix: &str) -> Code {
    if value.abs() < 1e9 && (value * 1024.0).fract() == 0.0 {
        let digits = format!("{value:.10}");
        let digits = digits.trim_end_matches('0');
        let zero = if digits.ends_with('.') { "0" } else { "" };
        return Code::atom(format!("{digits}{zero}{suffix}"));
    }
    let sign = if value < 0.0 { "-" } else { "" };
    let biased = (value.to_bits() >> 52 & 0x7ff) as i32;
    let (lead, exponent) = if biased == 0 { (0, -1022) } else { (1, biased - 1023) };
    let digits = format!("{lead}.{:013x}", value.to_bits() & ((1 << 52) - 1));
    let digits = digits.trim_end_matches('0').trim_end_matches('.');
    Code::atom(format!("{sign}0x{digits}p{exponent}{suffix} /* {shortest} */"))
}

/// A string literal of exactly these bytes.
pub(super) fn string(bytes: &[u8]) -> Code {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'\n' => text += "\\n",
            b'\t' => text += "\\t",
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            // Two question marks could start a trigraph.
            b'?' if text.ends_with('?') => text += "\\?",
            b' '..=b'~' => text.push(byte.into()),
            _ => text += &format!("\\{byte:03o}"),
        }
    }
    Code::atom(text + "\"")
}
