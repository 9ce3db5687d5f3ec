//! The grammar of OpenCL C, a function for each rule.

mod attribute;
mod call;
mod declaration;
mod declarator;
mod enumeration;
mod expression;
mod extension;
mod function;
mod global;
mod image;
mod initializer;
mod jump;
mod portability;
mod primary;
mod record;
mod scope;
mod specifier;
mod spelling;
mod statement;

use refkern_ir::{GlobalId, Scalar, Span, with_stack};

use self::{function::FunctionState, scope::Scopes};
use super::{
    check::Checker,
    lex::{Keyword, Symbol, Tok, Token},
    limits,
    options::BuildOptions,
    preprocess::Preprocessed,
    report::{Result, fail, past_limit},
    tree::{FunctionId, Unit},
};

pub struct Parser<'a> {
    tokens: &'a [Token],
    packing: &'a [(usize, Option<u32>)],
    contraction: &'a [(usize, bool)],
    /// Those that are still to be followed.
    extension_pragmas: &'a [(usize, Symbol, bool)],
    position: usize,
    depth: usize,
    /// How many nodes `count_operations` has seen, and how many of them were code.
    nodes_seen: usize,
    operations: usize,
    check: Checker<'a>,
    scopes: Scopes,
    /// Present within a function's body.
    function: Option<FunctionState>,
    /// The initialiser of a global is being read.
    in_constant_data: bool,
    /// Each variable in the local address space, with its kernel.
    local_variables: Vec<(FunctionId, Span)>,
    /// The variables that a declaration without an initialiser defines, unless another has one.
    tentative: Vec<GlobalId>,
    has_double: bool,
    /// The type of `1.0`.
    plain_float: Scalar,
}

impl<'a> Parser<'a> {
    pub fn new(input: &'a Preprocessed, mut check: Checker<'a>, options: &BuildOptions) -> Self {
        let has_double = check.language.has("cl_khr_fp64");
        let is_double = has_double && !options.single_precision_constants;
        check.unit.allows_non_uniform_groups = options.allows_non_uniform_groups();
        Parser {
            extension_pragmas: &input.extension_pragmas,
            local_variables: Vec::new(),
            tokens: &input.tokens,
            packing: &input.packing,
            contraction: &input.contraction,
            position: 0,
            depth: 0,
            nodes_seen: check.unit.nodes.len(),
            operations: 0,
            check,
            scopes: Scopes::default(),
            function: None,
            in_constant_data: false,
            tentative: Vec::new(),
            has_double,
            plain_float: if is_double { Scalar::F64 } else { Scalar::F32 },
        }
    }

    pub fn translation_unit(mut self) -> Result<Unit> {
        self.check.unit.nodes.reserve(self.tokens.len());
        while !self.at(Tok::End) {
            if !self.eat_stray_semicolon() {
                self.recovering(Self::declaration)?;
            }
        }
        self.define_tentative()?;
        self.note_keywords();
        self.note_called_kernels();
        Ok(self.check.unit)
    }

    /// Passes a `;` where a declaration should start.
    fn eat_stray_semicolon(&mut self) -> bool {
        if self.at(Tok::Semicolon) {
            self.check.plain_extension(self.peek().span, "a ';' that ends no declaration");
        }
        self.eat(Tok::Semicolon)
    }

    fn peek_at(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn peek(&self) -> Token {
        self.peek_at(0)
    }

    fn next(&mut self) -> Token {
        let token = self.peek();
        self.position += usize::from(token.kind != Tok::End);
        token
    }

    /// From `start` to the last token read.
    fn since(&self, start: Span) -> Span {
        start.to(self.tokens[self.position.saturating_sub(1)].span)
    }

    fn text(&self, symbol: Symbol) -> &'a str {
        &self.check.symbols[symbol]
    }

    fn at(&self, kind: Tok) -> bool {
        self.peek().kind == kind
    }

    fn eat(&mut self, kind: Tok) -> bool {
        let is_there = self.at(kind);
        self.position += usize::from(is_there);
        is_there
    }

    fn expect(&mut self, kind: Tok) -> Result<()> {
        if self.eat(kind) {
            return Ok(());
        }
        if kind == Tok::Semicolon && self.peek().starts_line && self.position > 0 {
            return fail(self.tokens[self.position - 1].span, "expected ';' after this");
        }
        self.expected(&format!("'{}'", kind.spelling()))
    }

    fn expected<T>(&self, what: &str) -> Result<T> {
        let token = self.peek();
        let message = match token.kind {
            Tok::End => format!("expected {what}, but the source ends"),
            Tok::OpenQuote => "this quote is never closed".into(),
            Tok::Caret
                if self.check.language.version >= 200
                    && matches!(what, "a name" | "an expression") =>
            {
                "'^': blocks are not supported".into()
            }
            _ => format!("expected {what}, not '{}'", self.text(token.text).escape_debug()),
        };
        fail(token.span, message)
    }

    fn keyword(&self) -> Option<Keyword> {
        self.check.symbols.keyword(self.peek().text)
    }

    fn eat_keyword(&mut self, keyword: Keyword) -> bool {
        let is_there = self.keyword() == Some(keyword);
        self.position += usize::from(is_there);
        is_there
    }

    fn at_identifier(&self) -> bool {
        self.at(Tok::Name) && self.keyword().is_none()
    }

    fn identifier(&mut self) -> Result<Token> {
        if self.at_identifier() { Ok(self.next()) } else { self.expected("a name") }
    }

    /// Applies a rule that may lead back to the one applying it.
    fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= limits::NESTING {
            return past_limit(self.peek().span, "nesting", limits::NESTING);
        }
        self.depth += 1;
        let result = with_stack(|| rule(self));
        self.depth -= 1;
        result
    }

    /// Counts the nodes made since the last call, unless they are constant data.
    fn count_operations(&mut self) -> Result<()> {
        let nodes = self.check.unit.nodes.len();
        let made = nodes - std::mem::replace(&mut self.nodes_seen, nodes);
        if self.function.is_some() && !self.in_constant_data {
            self.operations += made;
        }
        if self.operations > limits::OPERATIONS {
            let limit = format!("{} operations", limits::OPERATIONS);
            return past_limit(self.peek().span, "the size of this program", limit);
        }
        Ok(())
    }

    fn parenthesized<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect(Tok::LParen)?;
        let inner = self.nested(rule)?;
        self.expect(Tok::RParen)?;
        Ok(inner)
    }

    /// Reads a statement or a declaration. After an error, reports it and passes the rest.
    fn recovering(&mut self, rule: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let start = self.position;
        let Err(error) = rule(self) else { return Ok(()) };
        self.check.report.recover(error)?;
        let failed_at = std::mem::replace(&mut self.position, start);
        self.skip_statement(failed_at);
        Ok(())
    }

    /// Moves from the start of a statement to the first end of one that is not before `failed_at`.
    fn skip_statement(&mut self, failed_at: usize) {
        let start = self.position;
        let (mut braces, mut parentheses) = (0usize, 0usize);
        let is_for = self.keyword() == Some(Keyword::For);
        while !self.at(Tok::End) {
            if self.at(Tok::RBrace) && braces == 0 && self.position > start {
                return;
            }
            let kind = self.next().kind;
            match kind {
                Tok::LBrace => braces += 1,
                Tok::RBrace => braces = braces.saturating_sub(1),
                Tok::LParen if is_for => parentheses += 1,
                Tok::RParen => parentheses = parentheses.saturating_sub(1),
                _ => {}
            }
            let ends = match kind {
                Tok::Semicolon => parentheses == 0,
                Tok::RBrace => self.peek().starts_line,
                _ => false,
            };
            if ends && braces == 0 && self.position >= failed_at && !self.eat_keyword(Keyword::Else)
            {
                return;
            }
        }
    }
}
