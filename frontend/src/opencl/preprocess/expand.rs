//! Macro expansion. A macro is switched off while its expansion is being read.

use refkern_ir::{Span, with_stack};

use super::{
    Preprocessor,
    define::{Definition, Macro, Role},
    predefined::{self, Dynamic},
};
use crate::opencl::{
    lex::{self, Symbol, Tok, Token},
    limits,
    report::{Result, fail, past_limit},
};

pub struct Context {
    tokens: std::vec::IntoIter<Token>,
    /// The macro that made these. With none, they are expanded alone, and `End` follows them.
    owner: Option<Symbol>,
}

impl Preprocessor<'_> {
    fn drop_finished_expansions(&mut self) {
        while let Some(Context { tokens, owner: Some(owner) }) = self.contexts.last()
            && tokens.len() == 0
        {
            self.macros[*owner].is_active = false;
            self.contexts.pop();
        }
    }

    fn next_unexpanded(&mut self) -> Result<Token> {
        self.drop_finished_expansions();
        let Some(context) = self.contexts.last_mut() else { return self.next_from_file() };
        let mut token = context.tokens.next().unwrap_or(Token::end(Span::NONE));
        token.is_painted |= token.kind == Tok::Name && self.macros[token.text].is_active;
        Ok(token)
    }

    fn parenthesis_follows(&mut self) -> bool {
        self.drop_finished_expansions();
        let next = match self.contexts.last() {
            Some(context) => context.tokens.as_slice().first(),
            None => self.open.last().and_then(|file| file.tokens.get(file.next)),
        };
        next.is_some_and(|token| token.kind == Tok::LParen)
    }

    pub(super) fn next_expanded(&mut self) -> Result<Token> {
        // A space before a macro belongs to whatever comes out first.
        let mut follows_space = false;
        loop {
            let mut token = self.next_unexpanded()?;
            follows_space |= token.follows_space;
            token.follows_space = follows_space;
            if token.kind != Tok::Name || token.is_painted {
                return Ok(token);
            }
            if self.in_condition && &self.symbols[token.text] == "defined" {
                return self.defined(token);
            }
            match self.find_macro(token.text) {
                Some(Macro::Text(text))
                    if text.is_predefined && self.is_for_others && !self.in_condition =>
                {
                    return Ok(token);
                }
                Some(Macro::Text(text)) if text.params.is_none() || self.parenthesis_follows() => {
                    self.expand(token, &text)?;
                }
                Some(Macro::Dynamic(dynamic)) => {
                    if let Some(made) = self.dynamic(token, dynamic)? {
                        return Ok(made);
                    }
                }
                _ => return Ok(token),
            }
        }
    }

    /// Expands tokens as if nothing followed them.
    pub(super) fn expand_alone(&mut self, tokens: &[Token], span: Span) -> Result<Vec<Token>> {
        if self.macro_nesting >= limits::MACRO_NESTING {
            return past_limit(span, "the nesting of macro calls", limits::MACRO_NESTING);
        }
        self.macro_nesting += 1;
        let outer = self.contexts.len();
        self.contexts.push(Context { tokens: Vec::from(tokens).into_iter(), owner: None });
        let expanded = with_stack(|| {
            let mut expanded = Vec::with_capacity(tokens.len());
            loop {
                match self.next_expanded()? {
                    Token { kind: Tok::End, .. } => return Ok(expanded),
                    token => expanded.push(token),
                }
            }
        });
        for owner in self.contexts.drain(outer..).filter_map(|context| context.owner) {
            self.macros[owner].is_active = false;
        }
        self.macro_nesting -= 1;
        expanded
    }

    fn expand(&mut self, name: Token, definition: &Definition) -> Result<()> {
        let args = match definition.params {
            Some(count) => self.arguments(name, count, definition.is_variadic)?,
            None => Vec::new(),
        };
        let mut tokens = self.substitute(definition, &args, name.span)?;
        if let Some(first) = tokens.first_mut() {
            first.follows_space = false;
        }
        self.macros[name.text].is_active = true;
        self.contexts.push(Context { tokens: tokens.into_iter(), owner: Some(name.text) });
        Ok(())
    }

    /// Reads from `(` to its `)`.
    fn arguments(
        &mut self,
        name: Token,
        count: usize,
        is_variadic: bool,
    ) -> Result<Vec<Vec<Token>>> {
        self.next_unexpanded()?;
        let (mut args, mut arg, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let token = self.next_unexpanded()?;
            self.charge(usize::from(self.macro_nesting > 0), name.span)?;
            match token.kind {
                Tok::End => {
                    let message =
                        format!("the call of macro '{}' has no ')'", &self.symbols[name.text]);
                    return fail(name.span, message);
                }
                Tok::RParen if depth == 0 => break,
                Tok::Comma if depth == 0 && !(is_variadic && args.len() + 1 == count) => {
                    args.push(std::mem::take(&mut arg));
                    continue;
                }
                Tok::LParen => depth += 1,
                Tok::RParen => depth -= 1,
                _ => {}
            }
            arg.push(token);
        }
        if count > 0 || !arg.is_empty() || !args.is_empty() {
            args.push(arg);
        }
        if is_variadic && args.len() + 1 == count {
            args.push(Vec::new());
        }
        if args.len() != count {
            let (text, given) = (&self.symbols[name.text], args.len());
            return fail(name.span, format!("macro '{text}' takes {count} arguments, not {given}"));
        }
        Ok(args)
    }

    fn substitute(
        &mut self,
        definition: &Definition,
        args: &[Vec<Token>],
        site: Span,
    ) -> Result<Vec<Token>> {
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; args.len()];
        let mut out: Vec<Token> = Vec::with_capacity(definition.body.len());
        let mut left_is_empty = true;
        for (position, piece) in definition.body.iter().enumerate() {
            let next_is_pasted =
                definition.body.get(position + 1).is_some_and(|next| next.is_pasted);
            let mut tokens: &[Token] = match piece.role {
                Role::Plain => &[Token { span: site, ..piece.token }],
                Role::Quoted(index) => &[self.quote(&args[index], site)?],
                Role::Param(index) if piece.is_pasted || next_is_pasted => &args[index],
                Role::Param(index) => match &mut expanded[index] {
                    Some(tokens) => tokens,
                    none => none.insert(self.expand_alone(&args[index], site)?),
                },
            };
            self.charge_copies(tokens, site)?;
            let joins = piece.is_pasted && !left_is_empty;
            left_is_empty = tokens.is_empty() && !joins;
            let is_rest = definition.is_variadic && piece.role == Role::Param(args.len() - 1);
            if joins && is_rest && out.last().is_some_and(|left| left.kind == Tok::Comma) {
                // GNU's `, ## __VA_ARGS__` drops the comma before an empty list.
                left_is_empty = out.pop_if(|_| tokens.is_empty()).is_some();
            } else if let [first, rest @ ..] = tokens {
                let first = match out.pop_if(|_| joins) {
                    Some(left) => self.paste(left, *first, site)?,
                    None => Token {
                        follows_space: piece.token.follows_space && !piece.is_pasted,
                        ..*first
                    },
                };
                out.push(first);
                tokens = rest;
            }
            out.extend(tokens);
        }
        Ok(out)
    }

    fn paste(&mut self, left: Token, right: Token, site: Span) -> Result<Token> {
        let text = [&self.symbols[left.text], &self.symbols[right.text]].concat();
        self.charge(text.len(), site)?;
        let Some(kind) = lex::single_token(&text) else {
            return fail(site, format!("pasting gives '{text}', which is not one token"));
        };
        Ok(self.made(kind, &text, Token { span: site, ..left }))
    }

    fn quote(&mut self, tokens: &[Token], site: Span) -> Result<Token> {
        let mut text = String::from('"');
        for (index, token) in tokens.iter().enumerate() {
            self.charge(self.symbols[token.text].len(), site)?;
            text.extend((index > 0 && token.follows_space).then_some(' '));
            match token.kind {
                Tok::String | Tok::Character => text.push_str(&escaped(&self.symbols[token.text])),
                _ => text.push_str(&self.symbols[token.text]),
            }
        }
        text.push('"');
        Ok(Token::new(Tok::String, self.symbols.intern(&text), site))
    }

    /// A new token in the place of `old`.
    fn made(&mut self, kind: Tok, text: &str, old: Token) -> Token {
        Token { kind, text: self.symbols.intern(text), is_painted: false, ..old }
    }

    fn truth(&mut self, holds: bool, old: Token) -> Token {
        self.made(Tok::Number, if holds { "1" } else { "0" }, old)
    }

    fn defined(&mut self, keyword: Token) -> Result<Token> {
        let name = match self.parenthesis_follows() {
            true => self.arguments(keyword, 1, false)?.concat(),
            false => vec![self.next_unexpanded()?],
        };
        let [Token { kind: Tok::Name, text, .. }] = name[..] else {
            return fail(keyword.span, "'defined' needs a macro's name");
        };
        let is_defined = self.find_macro(text).is_some();
        Ok(self.truth(is_defined, keyword))
    }

    fn dynamic(&mut self, name: Token, dynamic: Dynamic) -> Result<Option<Token>> {
        let mut operand = Vec::new();
        if !matches!(dynamic, Dynamic::Line | Dynamic::File | Dynamic::Counter) {
            if !self.parenthesis_follows() {
                return fail(
                    name.span,
                    format!("expected '(' after '{}'", &self.symbols[name.text]),
                );
            }
            operand = self.arguments(name, 1, false)?.concat();
        }
        Ok(Some(match dynamic {
            Dynamic::Line => {
                let line = self.presumed_line(name.span);
                self.made(Tok::Number, &line.to_string(), name)
            }
            Dynamic::File => {
                let text = format!("\"{}\"", escaped(&self.presumed_name(name.span)));
                self.charge(text.len(), name.span)?;
                self.made(Tok::String, &text, name)
            }
            Dynamic::Counter => {
                self.counter += 1;
                self.made(Tok::Number, &(self.counter - 1).to_string(), name)
            }
            Dynamic::HasInclude => {
                let exists = self.has_include(&operand, name.span)?;
                self.truth(exists, name)
            }
            Dynamic::HasFeature => self.truth(predefined::has_feature(&self.spell(&operand)), name),
            Dynamic::Pragma => return self.pragma_operator(&operand, name.span).map(|()| None),
        }))
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}
