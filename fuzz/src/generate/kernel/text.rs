//! Putting expressions together as text, with few brackets.

use refkern_ir::{Scalar, Space};

use super::types::Num;

fn has_operator(text: &str) -> bool {
    let mut depth = 0;
    text.bytes().any(|byte| {
        depth += i32::from(matches!(byte, b'(' | b'[')) - i32::from(matches!(byte, b')' | b']'));
        depth == 0 && byte == b' '
    })
}

/// `text` as the operand of a binary operator or of a cast.
pub fn operand(text: &str) -> String {
    if has_operator(text) { format!("({text})") } else { text.to_owned() }
}

/// `text` as the operand of any operator.
pub fn primary(text: &str) -> String {
    let is_name = text.starts_with(|c: char| c.is_ascii_alphabetic());
    if is_name && !has_operator(text) { text.to_owned() } else { format!("({text})") }
}

pub fn binary(left: &str, operator: &str, right: &str) -> String {
    format!("{} {operator} {}", operand(left), operand(right))
}

pub fn choice(condition: &str, then: &str, otherwise: &str) -> String {
    format!("{} ? {} : {}", operand(condition), operand(then), operand(otherwise))
}

/// A cast of a scalar, to a scalar or to every component of a vector.
pub fn cast(to: Num, text: &str) -> String {
    if to.is_vector() { format!("({to})({text})") } else { format!("({to}){}", operand(text)) }
}

/// The result of an operator on `ty`, with C's promotion undone.
pub fn demoted(ty: Num, text: String) -> String {
    if ty.is_promoted() { cast(ty, &text) } else { text }
}

/// An integer type as another with as many components, wrapping.
pub fn resized(from: Num, to: Num, text: &str) -> String {
    match to.is_vector() {
        _ if from == to => text.to_owned(),
        true => format!("convert_{to}({text})"),
        false => cast(to, text),
    }
}

/// These components of a vector with `count` components.
pub fn swizzle(text: &str, count: u32, components: &[u32]) -> String {
    let (prefix, names) = if count <= 4 { ("", "xyzw") } else { ("s", "0123456789abcdef") };
    let names =
        components.iter().map(|&component| char::from(names.as_bytes()[component as usize]));
    format!("{}.{prefix}{}", primary(text), String::from_iter(names))
}

pub fn member(place: &str, position: usize) -> String {
    match place.strip_prefix('*') {
        Some(pointer) => format!("{pointer}->m{position}"),
        None => format!("{place}.m{position}"),
    }
}

pub fn address(place: &str) -> String {
    place.strip_prefix('*').map_or_else(|| format!("&{place}"), str::to_owned)
}

pub fn qualifier(space: Space) -> &'static str {
    match space {
        Space::Global => "global ",
        Space::Local => "local ",
        Space::Constant => "constant ",
        _ => "",
    }
}

pub fn mentions(source: &str, name: &str) -> bool {
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_';
    source.match_indices(name).any(|(at, _)| {
        !source[..at].ends_with(is_word) && !source[at + name.len()..].starts_with(is_word)
    })
}

/// A constant of exactly this integer type, wrapped to fit.
pub fn integer(component: Scalar, value: i64) -> String {
    let bits = value as u64 & component.mask();
    let value =
        if component.is_signed() { component.sign_extend(bits).into() } else { i128::from(bits) };
    let digits = if value > 9999 { format!("{value:#x}") } else { value.to_string() };
    match component {
        Scalar::I32 if value == i32::MIN.into() => "INT_MIN".to_owned(),
        Scalar::I64 if value == i64::MIN.into() => "LONG_MIN".to_owned(),
        Scalar::I32 => digits,
        Scalar::U32 => digits + "u",
        Scalar::I64 => digits + "L",
        Scalar::U64 => digits + "UL",
        _ => format!("({}){digits}", Num::scalar(component)),
    }
}

/// A constant of exactly this float type, which can hold `value`.
pub fn float(component: Scalar, value: f64) -> String {
    let single = match value {
        f64::INFINITY => "INFINITY".to_owned(),
        f64::NEG_INFINITY => "-INFINITY".to_owned(),
        _ if value.is_nan() => "NAN".to_owned(),
        _ if component == Scalar::F64 => return format!("{value:?}"),
        _ => format!("{:?}f", value as f32),
    };
    if component == Scalar::F32 { single } else { cast(Num::scalar(component), &single) }
}

/// A constant that a scalar or a vector of `ty` can be combined with.
pub fn constant(ty: Num, value: i64) -> String {
    if ty.is_float() {
        float(ty.component, value as f64)
    } else if ty.is_promoted() {
        value.to_string()
    } else {
        integer(ty.component, value)
    }
}

/// A scalar of `ty`'s component type in every component.
pub fn splat(ty: Num, scalar: String) -> String {
    if ty.is_vector() { cast(ty, &scalar) } else { scalar }
}
