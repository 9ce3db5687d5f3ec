//! Macro definitions.

use std::rc::Rc;

use refkern_ir::Span;
use rustc_hash::FxHashMap;

use super::{
    Preprocessor,
    predefined::{self, Dynamic},
    variation,
};
use crate::opencl::{
    lex::{self, Symbol, Tok, Token},
    options::Warnings,
    report::{Result, fail},
};

/// What a name means to the preprocessor.
#[derive(Clone, Default)]
pub struct Slot {
    meaning: Option<Macro>,
    /// Predefined macros are looked up when first named, so that none costs anything until then.
    is_resolved: bool,
    /// The source or an option has defined or undefined it, so no compiler has a say.
    pub is_own: bool,
    /// Its uses outside conditions are noted too.
    pub is_watched: bool,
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
    /// What each `__VA_OPT__` in the body holds.
    pub optional: Vec<Vec<Piece>>,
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
    /// A `__VA_OPT__`, as an index into [`Definition::optional`].
    Optional(usize),
    QuotedOptional(usize),
}

impl Definition {
    fn is_same(&self, other: &Definition) -> bool {
        let key = |piece: &Piece| (piece.token.text, piece.role, piece.is_pasted);
        self.params == other.params && self.pieces().map(key).eq(other.pieces().map(key))
    }

    fn pieces(&self) -> impl Iterator<Item = &Piece> {
        self.body.iter().chain(self.optional.iter().flatten())
    }
}

type Params = FxHashMap<Symbol, usize>;

impl Preprocessor<'_> {
    pub(super) fn find_macro(&mut self, name: Symbol) -> Option<Macro> {
        if !self.macros[name].is_resolved {
            let meaning = self.predefined(name);
            let is_watched = self.is_worth_noting(&self.symbols[name]);
            self.macros[name] = Slot { meaning, is_resolved: true, is_watched, ..Slot::default() };
        }
        self.macros[name].meaning.clone()
    }

    pub(super) fn set_macro(&mut self, name: Symbol, meaning: Option<Macro>) {
        let slot = &mut self.macros[name];
        (slot.meaning, slot.is_resolved, slot.is_own) = (meaning, true, true);
    }

    fn predefined(&mut self, name: Symbol) -> Option<Macro> {
        let name = &self.symbols[name];
        let text = match (self.settings.answers.get(name), Dynamic::from_name(name)) {
            (Some(None), _) => return None,
            (_, Some(dynamic)) => return Some(Macro::Dynamic(dynamic)),
            (None, None) => predefined::text(name, self.language(), self.options)?.to_owned(),
            // A driver's macro for a built-in leads to names that only that driver knows.
            (Some(_), None) if variation::is_in_language(name) => name.to_owned(),
            (Some(_), None) if name.starts_with("__has_") || name.starts_with("__is_") => {
                return Some(Macro::Dynamic(Dynamic::HasFeature));
            }
            (Some(Some(theirs)), None) => {
                format!(" {}", predefined::optional(name).unwrap_or(theirs))
            }
        };
        let tokens = lex::tokenize(Span::NONE.file, &text, self.symbols).ok()?;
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
        self.note_unportable_definition(line, &definition);
        if let Some(Macro::Text(old)) = self.find_macro(name)
            && !old.is_same(&definition)
        {
            let (text, span) = (&self.symbols[name], line[0].span);
            let message = format!("macro '{text}' is redefined");
            if !old.is_predefined && self.report.warnings == Warnings::Refuse {
                self.report.warn(span, message);
            } else if !old.is_predefined || predefined::is_promised(text, self.language()) {
                self.report.refusable(span, message);
            }
        }
        self.set_macro(name, Some(Macro::Text(definition.into())));
        Ok(())
    }

    fn note_unportable_definition(&mut self, line: &[Token], definition: &Definition) {
        if !definition.is_variadic {
            return;
        }
        let is_named_rest =
            |[name, dots]: &[Token; 2]| name.kind == Tok::Name && dots.kind == Tok::Ellipsis;
        let rest = definition.params.map(|count| Role::Param(count - 1));
        let drops_comma = |[comma, next]: &[Piece; 2]| {
            comma.token.kind == Tok::Comma && next.is_pasted && Some(next.role) == rest
        };
        let what = if !definition.optional.is_empty() {
            "'__VA_OPT__'"
        } else if line.array_windows().any(is_named_rest) {
            "a name for a macro's variable arguments"
        } else if definition.body.array_windows().any(drops_comma) {
            "', ## __VA_ARGS__'"
        } else if self.options.version == 200 {
            "OpenCL C 2.0 has no variadic macros"
        } else if self.options.version < 300 {
            "OpenCL C 1.2 has no variadic macros"
        } else {
            return;
        };
        self.report.refusable(line[0].span, what);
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
        let va_opt = if is_variadic { Some(self.symbols.intern("__VA_OPT__")) } else { None };
        let mut reader = BodyReader { params: params.as_ref(), va_opt, optional: Vec::new() };
        let (body, optional) = (reader.pieces(rest)?, reader.optional);
        let params = params.map(|params| params.len());
        Ok(Definition { params, is_variadic, body, optional, is_predefined: false })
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

struct BodyReader<'a> {
    params: Option<&'a Params>,
    /// The name `__VA_OPT__`, where it may be used.
    va_opt: Option<Symbol>,
    optional: Vec<Vec<Piece>>,
}

impl BodyReader<'_> {
    fn pieces(&mut self, mut body: &[Token]) -> Result<Vec<Piece>> {
        if let Some(edge) =
            [body.first(), body.last()].iter().flatten().find(|t| t.kind == Tok::HashHash)
        {
            return fail(edge.span, "'##' cannot be at either end of a macro");
        }
        let mut pieces = Vec::with_capacity(body.len());
        let mut is_pasted = false;
        while let Some(&token) = body.split_off_first() {
            let role = match token.kind {
                Tok::HashHash => {
                    is_pasted = true;
                    continue;
                }
                Tok::Hash if self.params.is_some() => {
                    let operand = body.split_off_first().copied().unwrap_or(token);
                    match self.role(operand, &mut body)? {
                        Role::Param(index) => Role::Quoted(index),
                        Role::Optional(index) => Role::QuotedOptional(index),
                        _ => return fail(token.span, "'#' must be followed by a macro parameter"),
                    }
                }
                _ => self.role(token, &mut body)?,
            };
            pieces.push(Piece { token, role, is_pasted: std::mem::take(&mut is_pasted) });
        }
        Ok(pieces)
    }

    /// Takes the operand of a `__VA_OPT__` from `rest`.
    fn role(&mut self, token: Token, rest: &mut &[Token]) -> Result<Role> {
        if Some(token.text) != self.va_opt {
            let param = self.params.and_then(|params| params.get(&token.text));
            return Ok(param.map_or(Role::Plain, |&index| Role::Param(index)));
        }
        let mut depth = 0;
        let close = rest.iter().position(|token| {
            depth += i32::from(token.kind == Tok::LParen) - i32::from(token.kind == Tok::RParen);
            depth <= 0
        });
        let Some(close @ 1..) = close else {
            return fail(token.span, "'__VA_OPT__' needs an operand in parentheses");
        };
        let operand = &rest[1..close];
        if let Some(inner) = operand.iter().find(|inner| inner.text == token.text) {
            return fail(inner.span, "'__VA_OPT__' cannot lie within another");
        }
        *rest = &rest[close + 1..];
        let pieces = self.pieces(operand)?;
        self.optional.push(pieces);
        Ok(Role::Optional(self.optional.len() - 1))
    }
}
