//! Tokens, and the text that names and strings stand for.

use std::fmt;

use logos::{Lexer, Logos};
use refkern_ir::Span;

use super::{Error, Result, refuse};

#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(skip r"[ \t\r\n\f]+")]
#[logos(skip(r"//[^\n]*", allow_greedy = true))]
pub(super) enum Kind {
    /// A keyword, a type or an operation, with its `.options`.
    #[regex(r"[A-Za-z_][A-Za-z0-9_.]*")]
    Word,
    /// A sigil, and what tells one value, variable, label, item or struct from another.
    #[regex(r"[%$^@#]([A-Za-z_][A-Za-z0-9_]*(\.[0-9]+)?|[0-9]+)")]
    #[regex(r#"[%$^@#]""#, rest_of_quoted_name)]
    Name,
    #[regex(r"[+-]?[0-9][A-Za-z0-9_.]*([eEpP][+-][A-Za-z0-9_]*)?")]
    #[regex(r"[+-](inf|nan)(:0x)?[A-Za-z0-9_]*")]
    Number,
    #[token("\"", rest_of_string)]
    String,
    #[regex(r"[(){}\[\]<>,:;=*&|]|->")]
    Mark,
}

/// Goes past the closing quote, which must be on this line.
fn rest_of_string(lexer: &mut Lexer<Kind>) -> bool {
    let mut escaped = false;
    let mut line = lexer.remainder().bytes().take_while(|&byte| byte != b'\n');
    let end = line.position(|byte| {
        let closes = byte == b'"' && !escaped;
        escaped = byte == b'\\' && !escaped;
        closes
    });
    end.map(|end| lexer.bump(end + 1)).is_some()
}

fn rest_of_quoted_name(lexer: &mut Lexer<Kind>) -> bool {
    let is_closed = rest_of_string(lexer);
    if is_closed && let Some(rest) = lexer.remainder().strip_prefix('.') {
        let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
        lexer.bump(if digits > 0 { digits + 1 } else { 0 });
    }
    is_closed
}

#[derive(Clone, Copy)]
pub(super) struct Token<'t> {
    pub kind: Kind,
    pub text: &'t str,
    pub span: Span,
}

/// What a `Name` token says. Two that are equal name the same thing.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Name<'t> {
    /// The name that the IR keeps; it may be empty.
    pub stem: String,
    number: &'t str,
}

impl<'t> Token<'t> {
    pub fn has_sigil(self, sigil: char) -> bool {
        self.kind == Kind::Name && self.text.starts_with(sigil)
    }

    pub fn name(self) -> Result<Name<'t>> {
        let text = &self.text[1..];
        let stem_end = match text.rfind('"') {
            Some(quote) => quote + 1,
            None if text.starts_with(|c: char| c.is_ascii_digit()) => 0,
            None => text.find('.').unwrap_or(text.len()),
        };
        let (stem, number) = text.split_at(stem_end);
        let stem = Token { text: stem, ..self }.plain_or_quoted()?;
        Ok(Name { stem, number: number.trim_start_matches('.') })
    }

    /// A word as it stands, or the text of a string.
    pub fn plain_or_quoted(self) -> Result<String> {
        if !self.text.starts_with('"') {
            return Ok(self.text.to_owned());
        }
        String::from_utf8(self.string()?).map_err(|_| Error::new(self.span, "a name must be UTF-8"))
    }

    /// The bytes between the quotes.
    pub fn string(self) -> Result<Vec<u8>> {
        let mut rest = self.text[1..self.text.len() - 1].bytes();
        let mut bytes = Vec::new();
        while let Some(byte) = rest.next() {
            let meant = if byte == b'\\' { escape(&mut rest) } else { Some(byte) };
            let Some(meant) = meant else {
                refuse!(self.span, r#"unknown escape; there are \n \r \t \\ \" \' and \xHH"#);
            };
            bytes.push(meant);
        }
        Ok(bytes)
    }
}

fn escape(rest: &mut impl Iterator<Item = u8>) -> Option<u8> {
    Some(match rest.next()? {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'x' => {
            let mut digit = || char::from(rest.next()?).to_digit(16);
            (digit()? << 4 | digit()?) as u8
        }
        same @ (b'\\' | b'"' | b'\'') => same,
        _ => return None,
    })
}

/// As a message quotes it.
impl fmt::Display for Token<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = &self.text[..self.text.floor_char_boundary(60)];
        write!(f, "`{shown}{}`", if shown.len() < self.text.len() { "..." } else { "" })
    }
}
