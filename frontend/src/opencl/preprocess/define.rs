//! Macro definitions.

use std::rc::Rc;

use refkern_ir::Span;
use rustc_hash::FxHashMap;

use super::{
    Preprocessor,
    predefined::{self, Dynamic},
};
use crate::opencl::{
    lex::{self, Symbol, Tok, Token},
    report::{Result, fail},
};

/// What a name means to the preprocessor.
#[derive(Clone, Default)]
pub struct Slot {
    meaning: Option<Macro>,
    /// Predefined macros are looked up when first named, so that none costs anything until then.
    is_resolved: bool,
    /// Its expansion is being read.
    pub is_active: bool,
}

#[derive(Clone)]
pub enum Macro {
    Text(Rc<Definition>),
    Dynamic(Dynamic),
}

pub struct Definition {
    /// The number of parameters, if it is like a function.
    pub params: Option<usize>,
    pub is_variadic: bool,
    pub body: Vec<Piece>,
    pub is_predefined: bool,
}

pub struct Piece {
    pub token: Token,
    pub role: Role,
    /// It follows `##`.
    pub is_pasted: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Plain,
    Param(usize),
    Quoted(usize),
}

impl Definition {
    fn is_same(&self, other: &Definition) -> bool {
        let key = |piece: &Piece| (piece.token.text, piece.role, piece.is_pasted);
        self.params == other.params && self.body.iter().map(key).eq(other.body.iter().map(key))
    }
}

type Params = FxHashMap<Symbol, usize>;

impl Preprocessor<'_> {
    pub(super) fn find_macro(&mut self, name: Symbol) -> Option<Macro> {
        if !self.macros[name].is_resolved {
            let meaning = self.predefined(name);
            self.set_macro(name, meaning);
        }
        self.macros[name].meaning.clone()
    }

    pub(super) fn set_macro(&mut self, name: Symbol, meaning: Option<Macro>) {
        let slot = &mut self.macros[name];
        (slot.meaning, slot.is_resolved) = (meaning, true);
    }

    fn predefined(&mut self, name: Symbol) -> Option<Macro> {
        let name = &self.symbols[name];
        if let Some(dynamic) = Dynamic::from_name(name) {
            return Some(Macro::Dynamic(dynamic));
        }
        let text = predefined::text(name, self.settings)?;
        let tokens = lex::tokenize(Span::NONE.file, text, self.symbols).ok()?;
        let mut definition = self.definition(&tokens[..tokens.len() - 1]).ok()?;
        definition.is_predefined = true;
        Some(Macro::Text(definition.into()))
    }

    /// The name that a directive starts with.
    pub(super) fn macro_name(&self, line: &[Token], directive: Span) -> Result<Symbol> {
        match line.first() {
            Some(name) if name.kind == Tok::Name => Ok(name.text),
            other => fail(other.map_or(directive, |token| token.span), "expected a macro's name"),
        }
    }

    pub(super) fn define(&mut self, line: &[Token], directive: Span) -> Result<()> {
        let name = self.macro_name(line, directive)?;
        if &self.symbols[name] == "defined" {
            return fail(line[0].span, "'defined' cannot be a macro's name");
        }
        let definition = self.definition(&line[1..])?;
        if let Some(Macro::Text(old)) = &self.macros[name].meaning
            && !old.is_predefined
            && !old.is_same(&definition)
        {
            self.report.warn(line[0].span, format!("macro '{}' is redefined", &self.symbols[name]));
        }
        self.set_macro(name, Some(Macro::Text(definition.into())));
        Ok(())
    }

    /// Reads what follows a macro's name.
    fn definition(&mut self, mut rest: &[Token]) -> Result<Definition> {
        let (mut params, mut is_variadic) = (None, false);
        if let [open, ..] = rest
            && open.kind == Tok::LParen
            && !open.follows_space
        {
            let Some(close) = rest.iter().position(|token| token.kind == Tok::RParen) else {
                return fail(open.span, "this macro's parameters have no ')'");
            };
            params = Some(self.macro_params(&rest[1..close], open.span)?);
            is_variadic = rest[close - 1].kind == Tok::Ellipsis;
            rest = &rest[close + 1..];
        }
        let body = pieces(rest, params.as_ref())?;
        Ok(Definition { params: params.map(|p| p.len()), is_variadic, body, is_predefined: false })
    }

    fn macro_params(&mut self, list: &[Token], open: Span) -> Result<Params> {
        let mut params = Params::default();
        if list.is_empty() {
            return Ok(params);
        }
        let mut parts = list.split(|token| token.kind == Tok::Comma).peekable();
        while let Some(part) = parts.next() {
            let is_rest = |dots: &Token, is_last: bool| dots.kind == Tok::Ellipsis && is_last;
            let is_last = parts.peek().is_none();
            let name = match part {
                [name] if name.kind == Tok::Name => name.text,
                [name, dots] if name.kind == Tok::Name && is_rest(dots, is_last) => name.text,
                [dots] if is_rest(dots, is_last) => self.symbols.intern("__VA_ARGS__"),
                _ => return fail(part.first().map_or(open, |t| t.span), "expected a parameter"),
            };
            if params.insert(name, params.len()).is_some() {
                return fail(
                    part[0].span,
                    format!("parameter '{}' is repeated", &self.symbols[name]),
                );
            }
        }
        Ok(params)
    }
}

fn pieces(body: &[Token], params: Option<&Params>) -> Result<Vec<Piece>> {
    if let Some(edge) =
        [body.first(), body.last()].iter().flatten().find(|t| t.kind == Tok::HashHash)
    {
        return fail(edge.span, "'##' cannot be at either end of a macro");
    }
    let param = |token: &Token| params?.get(&token.text).copied();
    let mut pieces = Vec::with_capacity(body.len());
    let mut is_pasted = false;
    let mut tokens = body.iter();
    while let Some(&token) = tokens.next() {
        let role = match token.kind {
            Tok::HashHash => {
                is_pasted = true;
                continue;
            }
            Tok::Hash if params.is_some() => match tokens.next().and_then(param) {
                Some(index) => Role::Quoted(index),
                None => return fail(token.span, "'#' must be followed by a macro parameter"),
            },
            _ => param(&token).map_or(Role::Plain, Role::Param),
        };
        pieces.push(Piece { token, role, is_pasted: std::mem::take(&mut is_pasted) });
    }
    Ok(pieces)
}
