//! Putting a call's arguments into a macro's body, with `#`, `##` and `__VA_OPT__`.

use refkern_ir::Span;

use super::{
    Preprocessor,
    define::{Definition, Piece, Role},
};
use crate::opencl::{
    lex::{self, Tok, Token},
    report::{Result, fail},
};

struct Call<'a> {
    definition: &'a Definition,
    args: &'a [Vec<Token>],
    /// Each argument with its macros expanded, once that was needed.
    expanded: Vec<Option<Vec<Token>>>,
    site: Span,
}

impl Call<'_> {
    /// Whether a `__VA_OPT__` starts, and whether it ends, with arguments that are empty. A `##`
    /// beside it then has nothing to join.
    fn empty_edges(&self, role: Role) -> [bool; 2] {
        let Role::Optional(index) = role else { return [false; 2] };
        let is_empty =
            |piece: &Piece| matches!(piece.role, Role::Param(at) if self.args[at].is_empty());
        let pasted = || self.definition.optional[index].chunk_by(|_, next| next.is_pasted);
        [pasted().next(), pasted().next_back()]
            .map(|edge| edge.is_some_and(|edge| edge.iter().all(is_empty)))
    }
}

impl Preprocessor<'_> {
    pub(super) fn substitute(
        &mut self,
        definition: &Definition,
        args: &[Vec<Token>],
        site: Span,
    ) -> Result<Vec<Token>> {
        let mut call = Call { definition, args, expanded: vec![None; args.len()], site };
        self.replace(&definition.body, &mut call)
    }

    fn expanded_argument<'c>(&mut self, index: usize, call: &'c mut Call) -> Result<&'c [Token]> {
        Ok(match &mut call.expanded[index] {
            Some(tokens) => tokens,
            none => none.insert(self.expand_alone(&call.args[index], call.site)?),
        })
    }

    /// What a `__VA_OPT__` gives: nothing, if the variable arguments expand to nothing.
    fn optional(&mut self, index: usize, call: &mut Call) -> Result<Vec<Token>> {
        if self.expanded_argument(call.args.len() - 1, call)?.is_empty() {
            return Ok(Vec::new());
        }
        let definition = call.definition;
        self.replace(&definition.optional[index], call)
    }

    fn replace(&mut self, pieces: &[Piece], call: &mut Call) -> Result<Vec<Token>> {
        let Call { definition, args, site, .. } = *call;
        let mut out: Vec<Token> = Vec::with_capacity(pieces.len());
        let mut left_is_empty = true;
        for (position, piece) in pieces.iter().enumerate() {
            let next_is_pasted = pieces.get(position + 1).is_some_and(|next| next.is_pasted);
            let [starts_empty, ends_empty] = call.empty_edges(piece.role);
            let mut tokens: &[Token] = match piece.role {
                Role::Plain => &[Token { span: site, ..piece.token }],
                Role::Quoted(index) => &[self.quote(&args[index], site)?],
                Role::Param(index) if piece.is_pasted || next_is_pasted => &args[index],
                Role::Param(index) => self.expanded_argument(index, call)?,
                Role::Optional(index) => &self.optional(index, call)?,
                Role::QuotedOptional(index) => {
                    let tokens = self.optional(index, call)?;
                    &[self.quote(&tokens, site)?]
                }
            };
            self.charge_copies(tokens, site)?;
            let joins = piece.is_pasted && !left_is_empty && (tokens.is_empty() || !starts_empty);
            left_is_empty = if tokens.is_empty() { !joins } else { ends_empty };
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

    /// Notes that the source can see how a token is written.
    fn note_spelling(&mut self, token: Token) {
        self.reveal(token);
        if token.has_open_spelling {
            self.report.unportable(token.span, "'#' or '##' on the text of a predefined macro");
        }
    }

    fn paste(&mut self, left: Token, right: Token, site: Span) -> Result<Token> {
        self.note_spelling(left);
        self.note_spelling(right);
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
            self.note_spelling(*token);
            if index > 0 && token.follows_space {
                text.push(' ');
            }
            match token.kind {
                Tok::String | Tok::Character => text.push_str(&escaped(&self.symbols[token.text])),
                _ => text.push_str(&self.symbols[token.text]),
            }
        }
        text.push('"');
        Ok(Token::new(Tok::String, self.symbols.intern(&text), site))
    }
}

pub fn escaped(text: &str) -> String {
    text.replace('\\', r"\\").replace('"', "\\\"")
}
