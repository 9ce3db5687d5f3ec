//! Names and literals.

use refkern_ir::{Scalar, Span};

use super::{Parser, scope::Meaning};
use crate::opencl::{
    builtins::Predeclared,
    lex::{Keyword, Tok, Token, literal},
    report::{Result, fail},
    tree::{Expr, ExprKind},
    types::Kind,
};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let token = self.peek();
        let (text, span) = (self.text(token.text), token.span);
        let (scalar, bits) = match (token.kind, self.keyword()) {
            (Tok::Name, None) => return self.name(),
            (Tok::Number, _) => return self.number(),
            (Tok::Character, _) => {
                self.note_escapes(token);
                if literal::has_several_bytes(text) {
                    self.check.report.unportable(span, "a character constant of several bytes");
                }
                (Scalar::I32, literal::character(text, span)? as u64)
            }
            (_, Some(Keyword::True)) => (Scalar::Bool, 1),
            (_, Some(Keyword::False)) => (Scalar::Bool, 0),
            (_, Some(Keyword::Generic)) => return self.generic_selection(),
            (Tok::String, _) => {
                let bytes = self.string_literal()?;
                return Ok(self.check.string(&bytes, self.since(span)));
            }
            (Tok::LParen, _) if self.peek_at(1).kind == Tok::LBrace => {
                return self.parenthesized(Self::statement_expression);
            }
            (Tok::LParen, _) if self.at_parenthesized_function() => {
                let [_, name, _] = [self.next(), self.next(), self.next()];
                return self.call(name);
            }
            (Tok::LParen, _) => return self.parenthesized(Self::expression),
            _ => return self.expected("an expression"),
        };
        self.next();
        Ok(self.check.literal(scalar, bits, span))
    }

    fn number(&mut self) -> Result<Expr> {
        let token = self.next();
        let (text, span) = (self.text(token.text), token.span);
        if text.starts_with("0b") || text.starts_with("0B") {
            self.check.plain_extension(span, "a binary literal");
        }
        if let Some((is_signed, bits)) = literal::int128(text, span)? {
            self.check.extension(span, "a literal of type 'long long', which has 128 bits");
            return Ok(self.check.integer_literal(Kind::Int128 { is_signed }, bits, span));
        }
        let (scalar, bits) = literal::number(text, self.plain_float, span)?;
        Ok(self.check.literal(scalar, bits, span))
    }

    fn note_escapes(&mut self, quoted: Token) {
        if literal::has_unknown_escape(self.text(quoted.text)) {
            self.check.extension(quoted.span, "an escape sequence that C99 lacks");
        }
    }

    /// Whether `(name)(` is next, which is how C calls a function past a macro of its name.
    fn at_parenthesized_function(&self) -> bool {
        [1, 2, 3].map(|ahead| self.peek_at(ahead).kind) == [Tok::Name, Tok::RParen, Tok::LParen]
    }

    /// The bytes of one or more adjacent strings.
    pub(super) fn string_literal(&mut self) -> Result<Vec<u8>> {
        if !self.at(Tok::String) {
            return self.expected("a string");
        }
        let mut bytes = Vec::new();
        while self.at(Tok::String) {
            let token = self.next();
            self.note_escapes(token);
            bytes.extend(literal::string(self.text(token.text), token.span)?);
        }
        Ok(bytes)
    }

    fn name(&mut self) -> Result<Expr> {
        let name = self.next();
        let (text, span) = (self.text(name.text), name.span);
        match self.scopes.ordinary.get(name.text) {
            Some(&Meaning::Local(id)) => Ok(self.check.local(id, span)),
            Some(&Meaning::Global(id)) => {
                Ok(self.check.place(ExprKind::Global(id), self.check.unit.globals[id].ty, span))
            }
            Some(&Meaning::Enumerator(scalar, bits)) => Ok(self.check.literal(scalar, bits, span)),
            Some(&Meaning::Sampler(sampler)) => Ok(self.check.sampler(sampler, span)),
            _ if self.typedef(name.text).is_some() => {
                fail(span, format!("expected an expression, not the type '{text}'"))
            }
            _ if self.at(Tok::LParen) => self.call(name),
            Some(_) => {
                fail(span, format!("'{text}' must be called; OpenCL C has no function pointers"))
            }
            None if let Some(Predeclared::Enumerator(value)) = self.check.predeclared(text) => {
                Ok(self.check.literal(Scalar::I32, value.into(), span))
            }
            None => match &self.function {
                Some(function) if matches!(text, "__func__" | "__FUNCTION__") => {
                    let name = self.text(self.check.unit.functions[function.id].name);
                    match text {
                        "__func__" => self.check.require_version(120, span, "'__func__'"),
                        _ => self.check.plain_extension(span, "'__FUNCTION__'"),
                    }
                    self.check.imply_elements(name.len(), span)?;
                    Ok(self.check.string(name.as_bytes(), span))
                }
                _ => self.undeclared(text, span),
            },
        }
    }

    pub(super) fn undeclared<T>(&self, name: &str, span: Span) -> Result<T> {
        let what = if self.at(Tok::Name) { "unknown type" } else { "undeclared name" };
        fail(span, self.check.absence(name).unwrap_or_else(|| format!("{what} '{name}'")))
    }
}
