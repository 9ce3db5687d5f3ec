//! Tokens to items and statements. What is not understood stays as its tokens.

use std::collections::HashMap;

use super::{Kind, Node, is_identifier};

/// Walks over a tree recurse, so that no tree may be taller than this.
const MAX_HEIGHT: usize = 200;

pub(super) struct Parser<'a> {
    tokens: &'a [String],
    next: usize,
    depth: usize,
    /// Each typedef, and whether it names a vector.
    pub typedefs: HashMap<String, bool>,
}

/// The tree of preprocessed tokens, in which a directive is one token.
pub fn parse(tokens: &[String]) -> Node {
    let mut parser = Parser { tokens, next: 0, depth: 0, typedefs: HashMap::new() };
    let mut items = Vec::new();
    while !parser.peek(0).is_empty() {
        items.extend(parser.statement());
    }
    Node::of(Kind::Unit, items)
}

impl<'a> Parser<'a> {
    /// The empty string stands for the end.
    pub fn peek(&self, ahead: usize) -> &'a str {
        self.tokens.get(self.next + ahead).map_or("", String::as_str)
    }

    pub fn take(&mut self) -> &'a str {
        let token = self.peek(0);
        self.next += usize::from(!token.is_empty());
        token
    }

    pub fn eat(&mut self, token: &str) -> bool {
        self.peek(0) == token && !self.take().is_empty()
    }

    pub fn expect(&mut self, token: &str) -> Option<()> {
        if self.eat(token) { Some(()) } else { None }
    }

    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        self.depth += 1;
        let is_shallow = self.depth < MAX_HEIGHT;
        let parsed = is_shallow.then(|| refkern_ir::with_stack(|| rule(self))).flatten();
        self.depth -= 1;
        parsed
    }

    /// For a node that a loop builds on top of the last.
    pub fn bounded(&self, node: Node) -> Option<Node> {
        (self.depth + node.height() < MAX_HEIGHT).then_some(node)
    }

    /// Items between commas, up to and with `close`.
    pub fn separated(
        &mut self,
        close: &str,
        mut item: impl FnMut(&mut Self) -> Option<Node>,
    ) -> Option<Vec<Node>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            items.push(self.nested(&mut item)?);
            if !self.eat(",") && self.peek(0) != close {
                return None;
            }
        }
        Some(items)
    }

    /// Tokens up to the first that `is_last` accepts, given it and the next, outside all brackets.
    pub fn tokens_until(&mut self, is_last: impl Fn(&str, &str) -> bool) -> Node {
        let (mut tokens, mut open) = (Vec::new(), 0);
        loop {
            let token = self.take();
            open += i32::from(matches!(token, "(" | "[" | "{"));
            open -= i32::from(matches!(token, ")" | "]" | "}"));
            let kind = match token {
                "" => break,
                _ if token.starts_with('#') => Kind::Line,
                _ if is_identifier(token) => Kind::Name,
                _ => Kind::Word,
            };
            tokens.push(Node::leaf(kind, token));
            if open <= 0 && is_last(token, self.peek(0)) {
                break;
            }
        }
        Node::of(Kind::Tokens, tokens)
    }

    /// One statement or item, which becomes several if it declares several names.
    pub fn statement(&mut self) -> Vec<Node> {
        let start = self.next;
        self.nested(Self::known_statement).unwrap_or_else(|| {
            self.next = start;
            let is_last = |last: &str, next: &str| last == ";" || last == "}" && next != ";";
            vec![self.tokens_until(is_last)]
        })
    }

    fn known_statement(&mut self) -> Option<Vec<Node>> {
        let word = self.peek(0);
        let node = match word {
            ";" => return self.expect(";").map(|()| Vec::new()),
            "{" => self.block()?,
            "if" | "while" | "switch" | "do" | "for" => self.compound()?,
            "break" | "continue" | "return" | "goto" => self.jump()?,
            "case" | "default" => {
                self.take();
                let value = if word == "case" { vec![self.conditional()?] } else { Vec::new() };
                self.expect(":").map(|()| Node::new(Kind::Case, word, value))?
            }
            _ if word.starts_with('#') => Node::leaf(Kind::Line, self.take()),
            _ if is_identifier(word) && self.peek(1) == ":" => {
                self.next += 2;
                Node::leaf(Kind::Label, word)
            }
            _ if self.starts_type(0) => return self.declaration().map(one_name_each),
            _ => {
                let expression = self.expression()?;
                self.expect(";").map(|()| Node::of(Kind::Statement, [expression]))?
            }
        };
        Some(vec![node])
    }

    fn jump(&mut self) -> Option<Node> {
        let node = match self.take() {
            "goto" => Node::leaf(Kind::Goto, self.take()),
            word if self.peek(0) == ";" => Node::leaf(Kind::Jump, word),
            word => Node::new(Kind::Jump, word, [self.expression()?]),
        };
        self.expect(";").map(|()| node)
    }

    fn compound(&mut self) -> Option<Node> {
        Some(match self.take() {
            "if" => {
                let mut parts = vec![self.condition()?, self.body()];
                parts.extend(self.eat("else").then(|| self.body()));
                Node::of(Kind::If, parts)
            }
            "do" => {
                let body = self.body();
                self.expect("while")?;
                let condition = self.condition()?;
                self.expect(";").map(|()| Node::of(Kind::Do, [body, condition]))?
            }
            "for" => {
                self.expect("(")?;
                let first = if self.starts_type(0) { self.declaration() } else { self.clause(";") };
                Node::of(Kind::For, [first?, self.clause(";")?, self.clause(")")?, self.body()])
            }
            word => Node::new(Kind::Headed, word, [self.condition()?, self.body()]),
        })
    }

    fn clause(&mut self, close: &str) -> Option<Node> {
        let is_empty = self.peek(0) == close;
        let clause = if is_empty { Node::leaf(Kind::Empty, "") } else { self.expression()? };
        self.expect(close).map(|()| clause)
    }

    fn condition(&mut self) -> Option<Node> {
        self.expect("(").and_then(|()| self.clause(")"))
    }

    /// What a branch or a loop controls, always as a block.
    fn body(&mut self) -> Node {
        let mut statements = Vec::new();
        loop {
            let next = self.statement();
            let is_prefix =
                |node: &Node| matches!(node.kind, Kind::Line | Kind::Label | Kind::Case);
            let goes_on = next.last().is_some_and(is_prefix);
            statements.extend(next);
            match &statements[..] {
                _ if goes_on => {}
                [only] if only.kind == Kind::Block => return statements.remove(0),
                _ => return Node::of(Kind::Block, statements),
            }
        }
    }

    pub fn block(&mut self) -> Option<Node> {
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.peek(0).is_empty() {
                return None;
            }
            statements.extend(self.statement());
        }
        Some(Node::of(Kind::Block, statements))
    }
}

pub(super) fn one_name_each(declaration: Node) -> Vec<Node> {
    let is_whole = declaration.kind != Kind::Declaration || declaration.defined_record().is_some();
    match &declaration.children[..] {
        [specifiers, declarators @ ..] if declarators.len() > 1 && !is_whole => declarators
            .iter()
            .map(|one| Node::of(Kind::Declaration, [specifiers.clone(), one.clone()]))
            .collect(),
        _ => vec![declaration],
    }
}
