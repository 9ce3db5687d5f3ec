//! Macro expansion. A macro is switched off while its expansion is being read.

use refkern_ir::{Span, with_stack};

use super::{
    Preprocessor,
    ask::is_opaque,
    define::{Definition, Macro},
    predefined::{self, Dynamic, has_open_spelling},
    substitute::escaped,
};
use crate::opencl::{
    lex::{Symbol, Tok, Token},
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
            let meaning = self.find_macro(token.text);
            let slot = &self.macros[token.text];
            if !slot.is_own && (slot.is_watched || self.in_condition) {
                self.note_use(token);
            }
            match meaning {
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
        if definition.is_predefined && is_opaque(&self.symbols[name.text]) {
            tokens.iter_mut().for_each(|token| token.is_opaque = true);
        }
        if definition.is_predefined && has_open_spelling(&self.symbols[name.text]) {
            tokens.iter_mut().for_each(|token| token.has_open_spelling = true);
        }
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
        let directives = self.directives;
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
        if self.directives != directives {
            self.report.unportable(name.span, "a directive among a macro's arguments");
        }
        if count > 0 || !arg.is_empty() || !args.is_empty() {
            args.push(arg);
        }
        if is_variadic && args.len() + 1 == count {
            self.report.refusable(name.span, "a call of a macro with no argument for its '...'");
            args.push(Vec::new());
        }
        if args.len() != count {
            let (text, given) = (&self.symbols[name.text], args.len());
            return fail(name.span, format!("macro '{text}' takes {count} arguments, not {given}"));
        }
        Ok(args)
    }

    /// A new token in the place of `old`.
    pub(super) fn made(&mut self, kind: Tok, text: &str, old: Token) -> Token {
        Token { kind, text: self.symbols.intern(text), is_painted: false, ..old }
    }

    fn truth(&mut self, holds: bool, old: Token) -> Token {
        self.made(Tok::Number, if holds { "1" } else { "0" }, old)
    }

    fn defined(&mut self, keyword: Token) -> Result<Token> {
        if self.contexts.last().is_some_and(|context| context.owner.is_some()) {
            self.report.unportable(keyword.span, "a macro that expands to 'defined'");
        }
        let name = match self.parenthesis_follows() {
            true => self.arguments(keyword, 1, false)?.concat(),
            false => vec![self.next_unexpanded()?],
        };
        let [name @ Token { kind: Tok::Name, .. }] = name[..] else {
            return fail(keyword.span, "'defined' needs a macro's name");
        };
        let is_defined = self.is_defined(name);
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
                Token { is_opaque: true, ..self.made(Tok::String, &text, name) }
            }
            Dynamic::Counter => {
                self.counter += 1;
                self.made(Tok::Number, &(self.counter - 1).to_string(), name)
            }
            Dynamic::HasInclude => {
                let exists = self.has_include(name, &operand)?;
                self.truth(exists, name)
            }
            Dynamic::HasFeature => {
                let operand = self.spell_expanded(&operand, name.span)?;
                let ours = predefined::has_feature(&self.symbols[name.text], &operand);
                let holds = self.ask_call(name, &operand, ours);
                self.truth(holds, name)
            }
            Dynamic::Pragma => return self.pragma_operator(&operand, name.span).map(|()| None),
        }))
    }
}
