//! The `f`, `e`, `g` and `a` conversions.

use super::Spec;

pub(super) fn write(out: &mut Vec<u8>, spec: &Spec, value: f64) {
    // A NaN's sign differs between engines, so it is never shown.
    let mut prefix = spec.sign(value.is_sign_negative() && !value.is_nan()).to_owned();
    let (value, precision) = (value.abs(), spec.precision.unwrap_or(6));
    let (mut body, exponent) = match spec.conversion.to_ascii_lowercase() {
        _ if value.is_nan() => ("nan".to_owned(), String::new()),
        _ if value.is_infinite() => ("inf".to_owned(), String::new()),
        b'f' => (format!("{value:.precision$}"), String::new()),
        b'e' => {
            let (digits, exponent) = scientific(value, precision);
            (digits, format!("e{exponent:+03}"))
        }
        b'g' => general(value, precision.max(1), spec.alternate),
        _ => {
            prefix.push_str("0x");
            hexadecimal(value, spec.precision)
        }
    };
    if spec.alternate && value.is_finite() && !body.contains('.') {
        body.push('.');
    }
    body.push_str(&exponent);
    if spec.conversion.is_ascii_uppercase() {
        prefix.make_ascii_uppercase();
        body.make_ascii_uppercase();
    }
    spec.pad(out, &prefix, body.as_bytes(), value.is_finite());
}

fn scientific(value: f64, precision: usize) -> (String, i64) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

fn general(value: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let (digits, exponent) = scientific(value, significant - 1);
    let (digits, exponent) = match usize::try_from(significant as i64 - 1 - exponent) {
        Ok(decimals) if exponent >= -4 => (format!("{value:.decimals$}"), String::new()),
        _ => (digits, format!("e{exponent:+03}")),
    };
    (if keeps_zeros { digits } else { without_trailing_zeros(digits) }, exponent)
}

fn hexadecimal(value: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    const FRACTION: u64 = (1 << 52) - 1;

    let (biased, fraction) = ((value.to_bits() >> 52) as i64, value.to_bits() & FRACTION);
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mut mantissa = u64::from(biased != 0) << 52 | fraction;
    let kept = precision.unwrap_or(DIGITS);
    if kept < DIGITS {
        let unit = 1u64 << (4 * (DIGITS - kept));
        let to_even = u64::from(mantissa & unit != 0);
        mantissa = (mantissa + unit / 2 - 1 + to_even) & !(unit - 1);
    }
    let fraction = format!("{:0DIGITS$x}", mantissa & FRACTION);
    let point = if kept == 0 { "" } else { "." };
    let digits = format!("{}{point}{fraction:0<kept$.kept$}", mantissa >> 52);
    let digits = if precision.is_some() { digits } else { without_trailing_zeros(digits) };
    (digits, format!("p{exponent:+}"))
}

fn without_trailing_zeros(mut digits: String) -> String {
    if digits.contains('.') {
        digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len());
    }
    digits
}
