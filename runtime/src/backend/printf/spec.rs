//! One conversion specification: `%[flags][width][.precision][vN][length]conversion`.

use std::iter::repeat_n;

use refkern_ir::{Scalar, Type};

/// Widths and precisions are cut to this, far above the 4095 bytes that C promises.
const MAX_FIELD: usize = 1 << 15;

#[derive(Debug, Default)]
pub(super) struct Spec {
    left: bool,
    plus: bool,
    space: bool,
    zeros: bool,
    width: usize,
    pub alternate: bool,
    pub precision: Option<usize>,
    pub components: usize,
    /// The unsigned integer that the length modifier names.
    pub length: Option<Scalar>,
    pub conversion: u8,
}

impl Spec {
    /// Reads what follows a `%`, and gives the text after it. `next_int` serves each `*`.
    pub fn parse<'a>(
        mut text: &'a [u8],
        next_int: &mut dyn FnMut() -> Option<i32>,
    ) -> Option<(Spec, &'a [u8])> {
        let mut spec = Spec { components: 1, ..Spec::default() };
        loop {
            match text.first()? {
                b'-' => spec.left = true,
                b'+' => spec.plus = true,
                b' ' => spec.space = true,
                b'0' => spec.zeros = true,
                b'#' => spec.alternate = true,
                _ => break,
            }
            text = &text[1..];
        }
        let mut field = |text: &mut &[u8]| {
            Some(if eat(text, "*") { next_int()?.into() } else { number(text) as i64 })
        };
        let width: i64 = field(&mut text)?;
        spec.left |= width < 0;
        spec.width = MAX_FIELD.min(width.unsigned_abs() as usize);
        if eat(&mut text, ".") {
            spec.precision = usize::try_from(field(&mut text)?).ok().map(|p| p.min(MAX_FIELD));
        }
        if eat(&mut text, "v") {
            let components = u8::try_from(number(&mut text)).ok();
            spec.components = components
                .filter(|components| Type::VECTOR_COMPONENTS.contains(components))?
                .into();
        }
        let lengths = [("hh", 1), ("hl", 4), ("h", 2), ("ll", 8), ("l", 8), ("z", 8), ("t", 8)];
        let length = lengths.into_iter().find(|(modifier, _)| eat(&mut text, modifier));
        spec.length = length.and_then(|(_, size)| Scalar::int(size, false));
        spec.conversion = *text.first().filter(|byte| b"diouxXfFeEgGaAcp%".contains(byte))?;
        Some((spec, &text[1..]))
    }

    /// What goes before a signed number.
    pub fn sign(&self, is_negative: bool) -> &'static str {
        match self {
            _ if is_negative => "-",
            Spec { plus: true, .. } => "+",
            Spec { space: true, .. } => " ",
            _ => "",
        }
    }

    /// Writes `prefix` and `body` in the field's width.
    pub fn pad(&self, out: &mut Vec<u8>, prefix: &str, body: &[u8], may_take_zeros: bool) {
        let spare = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match self {
            Spec { left: true, .. } => (0, 0, spare),
            Spec { zeros: true, .. } if may_take_zeros => (0, spare, 0),
            _ => (spare, 0, 0),
        };
        out.extend(repeat_n(b' ', before).chain(prefix.bytes()).chain(repeat_n(b'0', zeros)));
        out.extend(body.iter().copied().chain(repeat_n(b' ', after)));
    }
}

fn eat(text: &mut &[u8], prefix: &str) -> bool {
    text.strip_prefix(prefix.as_bytes()).map(|rest| *text = rest).is_some()
}

fn number(text: &mut &[u8]) -> usize {
    let (digits, rest) = text.split_at(text.iter().take_while(|b| b.is_ascii_digit()).count());
    *text = rest;
    digits.iter().fold(0, |sum, digit| MAX_FIELD.min(sum * 10 + usize::from(digit - b'0')))
}
