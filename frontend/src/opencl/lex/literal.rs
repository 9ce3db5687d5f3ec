//! The values of numbers, characters and strings.

use refkern_ir::{Conversion, Scalar, Span, encode_source};

use crate::opencl::report::{Result, fail};

/// A number's type and bits. A float with no suffix has the type `plain_float`.
pub fn number(text: &str, plain_float: Scalar, span: Span) -> Result<(Scalar, u64)> {
    if !is_float(text) {
        let literal = integer(text, span)?;
        let Ok(value) = literal.value.try_into() else { return too_large(text, span) };
        return Ok((literal.scalar().unwrap_or(Scalar::U64), value));
    }
    let hex = hex_digits(text);
    let (digits, scalar) = match hex.unwrap_or(text) {
        all if all.ends_with(['f', 'F']) => (&all[..all.len() - 1], Scalar::F32),
        all if all.ends_with(['h', 'H']) => (&all[..all.len() - 1], Scalar::F16),
        all if all.ends_with(['l', 'L']) => return fail(span, "'long double' is reserved"),
        all => (all, plain_float),
    };
    match if hex.is_some() { hex_float(digits, scalar) } else { decimal_float(digits, scalar) } {
        Some(bits) => Ok((scalar, bits)),
        None => fail(span, format!("'{text}' is not a valid floating-point number")),
    }
}

/// Whether an integer is signed, and its value, if its type has 128 bits.
pub fn int128(text: &str, span: Span) -> Result<Option<(bool, u128)>> {
    if is_float(text) {
        return Ok(None);
    }
    let literal = integer(text, span)?;
    if literal.longs < 2 && literal.scalar().is_some() {
        return Ok(None);
    }
    Ok(Some((!literal.is_unsigned && literal.value >> 127 == 0, literal.value)))
}

fn hex_digits(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

fn is_float(text: &str) -> bool {
    text.contains(if hex_digits(text).is_some() { ['.', 'p', 'P'] } else { ['.', 'e', 'E'] })
}

fn too_large<T>(text: &str, span: Span) -> Result<T> {
    fail(span, format!("'{text}' is too large for any integer type"))
}

/// An integer as it is written.
struct Integer {
    value: u128,
    is_decimal: bool,
    is_unsigned: bool,
    /// The number of `l`s in its suffix.
    longs: usize,
}

impl Integer {
    /// The first type of up to 64 bits that C offers it and that holds it.
    fn scalar(&self) -> Option<Scalar> {
        let fits = |scalar: &Scalar| {
            let is_offered = if scalar.is_signed() {
                !self.is_unsigned
            } else {
                self.is_unsigned || !self.is_decimal
            };
            let largest = scalar.mask() >> u32::from(scalar.is_signed());
            is_offered && self.value <= largest.into() && (self.longs == 0 || scalar.size() == 8)
        };
        [Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64].into_iter().find(fits)
    }
}

fn integer(text: &str, span: Span) -> Result<Integer> {
    let body = text.trim_end_matches(['u', 'U', 'l', 'L']);
    let (radix, digits) = match body.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &body[2..]),
        [b'0', b'b' | b'B', ..] => (2, &body[2..]),
        [b'0', ..] => (8, body),
        _ => (10, body),
    };
    let suffix = &text[body.len()..];
    let length = suffix.strip_prefix(['u', 'U']).or_else(|| suffix.strip_suffix(['u', 'U']));
    let (is_unsigned, length) = (length.is_some(), length.unwrap_or(suffix));
    let is_valid = !digits.is_empty() && digits.chars().all(|digit| digit.is_digit(radix));
    if !is_valid || !matches!(length, "" | "l" | "L" | "ll" | "LL") {
        return fail(span, format!("'{text}' is not a valid integer"));
    }
    let Ok(value) = u128::from_str_radix(digits, radix) else { return too_large(text, span) };
    Ok(Integer { value, is_decimal: radix == 10, is_unsigned, longs: length.len() })
}

fn decimal_float(digits: &str, scalar: Scalar) -> Option<u64> {
    if scalar == Scalar::F32 {
        return Some(digits.parse::<f32>().ok()?.to_bits().into());
    }
    let bits = digits.parse::<f64>().ok()?.to_bits();
    Some(refkern_math::convert(Scalar::F64, scalar, Conversion::default(), bits))
}

fn hex_float(text: &str, scalar: Scalar) -> Option<u64> {
    let (digits, power) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    if whole.is_empty() && fraction.is_empty() {
        return None;
    }
    let mut exponent = power.parse::<f64>().ok().filter(|_| !power.contains(['.', 'e', 'E']))?;
    exponent -= 4.0 * fraction.len() as f64;
    let mut mantissa = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down matter only in breaking a tie.
            mantissa |= u64::from(digit != 0);
            exponent += 4.0;
        }
    }
    Some(round_to_float(mantissa, exponent.clamp(-5000.0, 5000.0) as i64, scalar))
}

/// The bits of the float nearest to `mantissa` times 2 to the power `exponent`.
fn round_to_float(mantissa: u64, exponent: i64, scalar: Scalar) -> u64 {
    let (fraction_bits, bias) = match scalar {
        Scalar::F16 => (10, 15),
        Scalar::F32 => (23, 127),
        _ => (52, 1023),
    };
    let Some(top_bit) = mantissa.checked_ilog2() else { return 0 };
    let binade = (exponent + i64::from(top_bit)).max(1 - bias);
    // Fixed point, with the result's last place at bit 64.
    let shift = exponent - (binade - fraction_bits) + 64;
    let scaled = if shift < 0 { 0 } else { u128::from(mantissa) << shift };
    let rounded = (scaled + (1 << 63) - 1 + (scaled >> 64 & 1)) >> 64;
    let bits = (((binade + bias - 1) as u128) << fraction_bits) + rounded;
    let infinity = ((2 * bias + 1) as u128) << fraction_bits;
    bits.min(infinity) as u64
}

/// The value of a character constant, which is an `int`.
pub fn character(text: &str, span: Span) -> Result<i32> {
    if text.starts_with('L') {
        return fail(span, "wide characters are not supported");
    }
    match string(text, span)?[..] {
        [] => fail(span, "this character constant is empty"),
        [byte] => Ok((byte as i8).into()),
        ref bytes => Ok(bytes.iter().fold(0, |value, &byte| value << 8 | i32::from(byte))),
    }
}

/// Whether a character constant is one whose value C leaves to the compiler.
pub fn has_several_bytes(text: &str) -> bool {
    !text.starts_with('L') && string(text, Span::NONE).is_ok_and(|bytes| bytes.len() > 1)
}

/// The bytes between the quotes of `text`, with escapes resolved.
pub fn string(text: &str, span: Span) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut rest = &text[1..text.len() - 1];
    while let Some((plain, escaped)) = rest.split_once('\\') {
        bytes.extend_from_slice(&encode_source(plain));
        let Some(length) = escape(escaped, &mut bytes) else {
            return fail(span, "an escape sequence here is malformed or out of range");
        };
        rest = &escaped[length..];
    }
    bytes.extend_from_slice(&encode_source(rest));
    Ok(bytes)
}

/// Whether a quoted text has an escape sequence that C lacks, such as `\e` or `\u0041`.
pub fn has_unknown_escape(text: &str) -> bool {
    let mut characters = text.chars();
    while characters.any(|character| character == '\\') {
        let is_known = match characters.next() {
            Some(letter @ ('u' | 'U')) => {
                let digits = characters.as_str().get(..if letter == 'u' { 4 } else { 8 });
                let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
                matches!(code, Some(0x24 | 0x40 | 0x60 | 0xa0..))
            }
            next => next.is_some_and(|next| "'\"?\\abfnrtvx01234567".contains(next)),
        };
        if !is_known {
            return true;
        }
    }
    false
}

/// Appends what the text after a backslash stands for, and gives the length that it used.
fn escape(text: &str, bytes: &mut Vec<u8>) -> Option<usize> {
    let digits = |from: usize, radix: u32, most: usize| {
        let count = text[from..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        Some((u32::from_str_radix(&text[from..from + count], radix).ok()?, from + count))
    };
    let (value, length) = match text.chars().next()? {
        '0'..='7' => digits(0, 8, 3)?,
        'x' => digits(1, 16, usize::MAX)?,
        letter @ ('u' | 'U') => {
            let count = if letter == 'u' { 4 } else { 8 };
            let (code, length) = digits(1, 16, count).filter(|&(_, length)| length > count)?;
            bytes.extend(char::from_u32(code)?.encode_utf8(&mut [0; 4]).bytes());
            return Some(length);
        }
        'a' => (7, 1),
        'b' => (8, 1),
        't' => (9, 1),
        'n' => (10, 1),
        'v' => (11, 1),
        'f' => (12, 1),
        'r' => (13, 1),
        'e' => (27, 1),
        other if other.is_ascii() => (other.into(), 1),
        _ => return Some(0),
    };
    bytes.push(value.try_into().ok()?);
    Some(length)
}
