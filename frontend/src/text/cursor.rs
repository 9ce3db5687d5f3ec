//! A place in the list of tokens.

use std::{ops::Range, str::FromStr};

use logos::Logos;
use refkern_ir::{FileId, Span};

use super::{
    Error, Result,
    lexer::{Kind, Token},
    refuse,
};

pub(super) struct Cursor<'t> {
    pub tokens: Vec<Token<'t>>,
    /// The tokens still to be read.
    pub window: Range<usize>,
}

impl<'t> Cursor<'t> {
    pub fn new(file: FileId, text: &'t str) -> Result<Cursor<'t>> {
        let mut tokens = Vec::new();
        for (kind, range) in Kind::lexer(text).spanned() {
            let span = Span { file, start: range.start as u32, end: range.end as u32 };
            let text = &text[range];
            let Ok(kind) = kind else {
                if text.ends_with('"') {
                    refuse!(span, "the quote is not closed on this line");
                }
                refuse!(span, "unexpected `{}`", text.escape_debug());
            };
            tokens.push(Token { kind, text, span });
        }
        Ok(Cursor { window: 0..tokens.len(), tokens })
    }

    pub fn peek_at(&self, ahead: usize) -> Option<Token<'t>> {
        self.tokens[self.window.clone()].get(ahead).copied()
    }

    pub fn is_at(&self, text: &str) -> bool {
        self.peek_at(0).is_some_and(|token| token.text == text)
    }

    /// The next token's span, or the last one's where none is left.
    pub fn here(&self) -> Span {
        self.peek_at(0).map_or(self.last(), |token| token.span)
    }

    fn last(&self) -> Span {
        self.window.start.checked_sub(1).map_or(Span::NONE, |at| self.tokens[at].span)
    }

    /// From `start` to the last token read.
    pub fn since(&self, start: Span) -> Span {
        start.to(self.last())
    }

    pub fn expected(&self, what: &str) -> Error {
        let message = match self.peek_at(0) {
            Some(found) => format!("expected {what}, found {found}"),
            None => format!("expected {what} after this"),
        };
        Error::new(self.here(), message)
    }

    pub fn next_if(&mut self, test: impl FnOnce(Token<'t>) -> bool) -> Option<Token<'t>> {
        let token = self.peek_at(0).filter(|&token| test(token))?;
        self.window.start += 1;
        Some(token)
    }

    pub fn eat(&mut self, text: &str) -> bool {
        self.next_if(|token| token.text == text).is_some()
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { Err(self.expected(&format!("`{text}`"))) }
    }

    pub fn kind(&mut self, kind: Kind, what: &str) -> Result<Token<'t>> {
        self.next_if(|token| token.kind == kind).ok_or_else(|| self.expected(what))
    }

    pub fn name(&mut self, sigil: char) -> Result<Token<'t>> {
        let token = self.next_if(|token| token.has_sigil(sigil));
        token.ok_or_else(|| self.expected(&format!("a name that starts with `{sigil}`")))
    }

    /// A size, an offset or an index, in decimal.
    pub fn count<T: FromStr>(&mut self, what: &str) -> Result<T> {
        let token = self.kind(Kind::Number, what)?;
        token.text.parse().map_err(|_| Error::new(token.span, format!("{token} cannot be {what}")))
    }

    /// The count after `keyword`, if that comes next.
    pub fn count_after<T: FromStr>(&mut self, keyword: &str, what: &str) -> Result<Option<T>> {
        self.eat(keyword).then(|| self.count(what)).transpose()
    }

    /// Whether a list that `close` ends has an item after `read` others. It may end in a comma.
    pub fn has_item(&mut self, close: &str, read: usize) -> Result<bool> {
        if read > 0 && !self.is_at(close) && !self.eat(",") {
            return Err(self.expected(&format!("`,` or `{close}`")));
        }
        Ok(!self.eat(close))
    }
}
