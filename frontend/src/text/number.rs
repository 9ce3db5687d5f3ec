//! Number literals, to the bits of a scalar.

use std::cmp::Ordering;

use refkern_ir::{Conversion, Scalar};
use refkern_math::convert;

/// A literal without its type suffix, and the type that the suffix names.
pub(super) fn split_type(text: &str) -> (&str, Option<Scalar>) {
    // `f32` could be hexadecimal digits, unless an exponent or `_` comes first.
    let ends_in_hex = text.contains("0x") && !text.contains(['p', 'P', '_']);
    let suffixes = Scalar::ALL.into_iter().filter(|s| s.is_int() || (s.is_float() && !ends_in_hex));
    for scalar in suffixes {
        if let Some(rest) = text.strip_suffix(scalar.name()) {
            return (rest.strip_suffix('_').unwrap_or(rest), Some(scalar));
        }
    }
    (text, None)
}

/// The bits of a literal with no suffix, or why it is no `scalar`.
pub(super) fn bits(text: &str, scalar: Scalar) -> Result<u64, &'static str> {
    let is_negative = text.starts_with('-');
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    if scalar.is_float() {
        Ok(float(magnitude, scalar)? | u64::from(is_negative) << (scalar.bits() - 1))
    } else if scalar.is_int() {
        integer(is_negative, magnitude, scalar)
    } else {
        Err("write `true` or `false`")
    }
}

const MALFORMED: &str = "it is malformed";
const OUT_OF_RANGE: &str = "it is out of range";

fn integer(is_negative: bool, text: &str, scalar: Scalar) -> Result<u64, &'static str> {
    let (digits, radix) = text.strip_prefix("0x").map_or((text, 10), |digits| (digits, 16));
    if digits.is_empty() || !digits.chars().all(|c| c.is_digit(radix)) {
        return Err(MALFORMED);
    }
    let magnitude = u64::from_str_radix(digits, radix).map_err(|_| OUT_OF_RANGE)?;
    let greatest = match (scalar.is_signed(), is_negative) {
        (true, true) => (scalar.mask() >> 1) + 1,
        (false, true) => 0,
        // Hexadecimal digits may spell the sign bit.
        (true, false) if radix == 10 => scalar.mask() >> 1,
        (_, false) => scalar.mask(),
    };
    let bits = if is_negative { magnitude.wrapping_neg() } else { magnitude };
    if magnitude <= greatest { Ok(bits & scalar.mask()) } else { Err(OUT_OF_RANGE) }
}

fn float(text: &str, scalar: Scalar) -> Result<u64, &'static str> {
    let infinity = narrow(f64::INFINITY, scalar);
    let fraction_mask = (1 << infinity.trailing_zeros()) - 1;
    if let Some(payload) = text.strip_prefix("nan:0x") {
        let payload = u64::from_str_radix(payload, 16).map_err(|_| MALFORMED)?;
        let fits = (1..=fraction_mask).contains(&payload);
        return if fits { Ok(infinity | payload) } else { Err("its payload is out of range") };
    }
    let bits = match text {
        "inf" => return Ok(infinity),
        "nan" => return Ok(infinity | (fraction_mask / 2 + 1)),
        _ if text.starts_with("0x") => hexadecimal(text, scalar)?,
        _ if scalar == Scalar::F32 => text.parse::<f32>().map_err(|_| MALFORMED)?.to_bits().into(),
        _ if scalar == Scalar::F64 => text.parse::<f64>().map_err(|_| MALFORMED)?.to_bits(),
        _ => decimal_half(text)?,
    };
    if bits == infinity { Err(OUT_OF_RANGE) } else { Ok(bits) }
}

fn hexadecimal(text: &str, scalar: Scalar) -> Result<u64, &'static str> {
    const INEXACT: &str = "in hexadecimal it must be exact, and have a `p` exponent";
    let value = hexf_parse::parse_hexf64(text, false).map_err(|_| INEXACT)?;
    let bits = narrow(value, scalar);
    let is_exact = convert(scalar, Scalar::F64, Conversion::default(), bits) == value.to_bits();
    if is_exact { Ok(bits) } else { Err(INEXACT) }
}

/// Rounds once: where the nearest `f64` is a tie between two halves, the digits break it.
fn decimal_half(text: &str) -> Result<u64, &'static str> {
    let value: f64 = text.parse().map_err(|_| MALFORMED)?;
    let [below, nearest, above] =
        [value.next_down().abs(), value, value.next_up()].map(|v| narrow(v, Scalar::F16));
    let is_tie = below != above && value.to_bits().is_multiple_of(2);
    if !is_tie {
        return Ok(nearest);
    }
    Ok(match significant_digits(text).cmp(&significant_digits(&format!("{value:.40e}"))) {
        Ordering::Less => below,
        Ordering::Equal => nearest,
        Ordering::Greater => above,
    })
}

fn significant_digits(decimal: &str) -> String {
    let digits = decimal.split(['e', 'E']).next().unwrap_or_default().replace('.', "");
    digits.trim_matches('0').to_owned()
}

fn narrow(value: f64, to: Scalar) -> u64 {
    convert(Scalar::F64, to, Conversion::default(), value.to_bits())
}
