//! Names, literals and calls.

use refkern_ir::{Scalar, Span};

use super::{Parser, scope::Meaning};
use crate::opencl::{
    builtins::{Builtin, Call, unsupported},
    check::{Rank, best_candidate},
    lex::{Keyword, Tok, Token, literal},
    report::{Result, fail},
    tree::{Expr, ExprKind, FunctionId},
};

impl Parser<'_> {
    pub(super) fn primary(&mut self) -> Result<Expr> {
        let token = self.peek();
        let (text, span) = (self.text(token.text), token.span);
        let (scalar, bits) = match (token.kind, self.keyword()) {
            (Tok::Name, None) => return self.name(),
            (Tok::Number, _) => literal::number(text, self.plain_float, span)?,
            (Tok::Character, _) => (Scalar::I32, literal::character(text, span)? as u64),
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
            _ if self.typedef(name.text).is_some() => {
                fail(span, format!("expected an expression, not the type '{text}'"))
            }
            _ if self.at(Tok::LParen) => self.call(name),
            Some(_) => {
                fail(span, format!("'{text}' must be called; OpenCL C has no function pointers"))
            }
            None => match &self.function {
                Some(function) if matches!(text, "__func__" | "__FUNCTION__") => {
                    let name = self.text(self.check.unit.functions[function.id].name);
                    self.check.imply_elements(name.len(), span)?;
                    Ok(self.check.string(name.as_bytes(), span))
                }
                _ => self.undeclared(text, span),
            },
        }
    }

    fn undeclared<T>(&self, name: &str, span: Span) -> Result<T> {
        let what = if self.at(Tok::Name) { "unknown type" } else { "undeclared name" };
        fail(span, unsupported(name).unwrap_or_else(|| format!("{what} '{name}'")))
    }

    fn call(&mut self, name: Token) -> Result<Expr> {
        let text = self.text(name.text);
        let overloads = match self.scopes.ordinary.get(name.text) {
            Some(Meaning::Functions(overloads)) => overloads.clone(),
            Some(_) => return fail(name.span, format!("'{text}' is not a function")),
            None => return self.builtin_call(name),
        };
        let args = self.arguments()?;
        let call = Call { name: text, args: &args, span: self.since(name.span) };
        if let [only] = overloads[..]
            && !self.check.unit.functions[only].is_overloadable
        {
            return self.call_function(only, call);
        }
        // Overloads of a built-in's name add to it.
        let viable = self.check.viable(&overloads, &args);
        let is_close =
            viable.iter().any(|(_, ranks)| ranks.iter().all(|&r| r <= Rank::Qualification));
        if !is_close && let Some(builtin) = Builtin::from_name(text) {
            let result = self.check.call_builtin(builtin, call);
            if result.is_ok() || viable.is_empty() {
                return result;
            }
        }
        let chosen = self.check.chosen(best_candidate(viable), text, &args, call.span)?;
        self.call_function(chosen, call)
    }

    fn call_function(&mut self, id: FunctionId, call: Call) -> Result<Expr> {
        if let Some(caller) = &mut self.function {
            caller.body.callees.push(id);
        }
        self.check.call(id, call.args, call.span)
    }

    fn builtin_call(&mut self, name: Token) -> Result<Expr> {
        let text = self.text(name.text);
        if let Some(rule) = Self::special_form(text) {
            return self.parenthesized(|this| rule(this, name.span));
        }
        let Some(builtin) = Builtin::from_name(text) else {
            return self.undeclared(text, name.span);
        };
        let args = self.arguments()?;
        self.check
            .call_builtin(builtin, Call { name: text, args: &args, span: self.since(name.span) })
    }
}
