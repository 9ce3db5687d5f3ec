//! Sources that are not UTF-8.
//!
//! refkern holds a source as a `str`, but C has no encoding, and a byte in a string literal must
//! reach the kernel unchanged. So each byte that is not UTF-8 is held as a *stand-in*: the
//! private-use character U+10FE00 plus the byte.

use std::borrow::Cow;

const BASE: u32 = 0x10_fe00;

/// The byte that a character stands in for, if it does.
fn byte_of(character: char) -> Option<u8> {
    let byte = u8::try_from(u32::from(character).checked_sub(BASE)?).ok()?;
    if byte.is_ascii() { None } else { Some(byte) }
}

/// Whether [`decode_source`] makes this character of a byte that is not UTF-8.
pub fn is_stand_in(character: char) -> bool {
    byte_of(character).is_some()
}

/// Any bytes as text, from which [`encode_source`] gives the same bytes back. Each byte that is
/// not UTF-8 becomes one of the private-use characters U+10FE80 to U+10FEFF.
///
/// ```
/// use refkern_ir::{decode_source, encode_source};
///
/// assert_eq!(decode_source("café".as_bytes()), "café");
/// for bytes in [b"caf\xe9", "\u{10fee9}".as_bytes()] {
///     assert_eq!(encode_source(&decode_source(bytes)), bytes);
/// }
/// ```
pub fn decode_source(bytes: &[u8]) -> Cow<'_, str> {
    if let Ok(text) = str::from_utf8(bytes)
        && !has_stand_ins(text)
    {
        return text.into();
    }
    let stand_in = |byte: u8| char::from_u32(BASE + u32::from(byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            if is_stand_in(character) {
                // The source means the character itself, so each of its bytes needs a stand-in.
                text.extend(character.encode_utf8(&mut [0; 4]).bytes().filter_map(stand_in));
            } else {
                text.push(character);
            }
        }
        text.extend(chunk.invalid().iter().copied().filter_map(stand_in));
    }
    text.into()
}

/// The bytes that a source's text means: the inverse of [`decode_source`].
pub fn encode_source(text: &str) -> Cow<'_, [u8]> {
    if !has_stand_ins(text) {
        return text.as_bytes().into();
    }
    let mut bytes = Vec::with_capacity(text.len());
    for character in text.chars() {
        match byte_of(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    bytes.into()
}

fn has_stand_ins(text: &str) -> bool {
    !text.is_ascii() && text.contains(is_stand_in)
}
