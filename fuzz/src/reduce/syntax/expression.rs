//! Parsing expressions. Parentheses are dropped, and printing puts back those that are needed.

use super::{Kind, Node, is_identifier, parse::Parser};

pub(super) const ASSIGNMENT: u8 = 1;
pub(super) const CONDITIONAL: u8 = 2;

/// How tightly a binary operator binds; the higher, the tighter.
pub(super) fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "," => 0,
        "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "<<=" | ">>=" | "&=" | "|=" | "^=" => ASSIGNMENT,
        "||" => 3,
        "&&" => 4,
        "|" => 5,
        "^" => 6,
        "&" => 7,
        "==" | "!=" => 8,
        "<" | ">" | "<=" | ">=" => 9,
        "<<" | ">>" => 10,
        "+" | "-" => 11,
        "*" | "/" | "%" => 12,
        _ => return None,
    })
}

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Option<Node> {
        self.binary(0)
    }

    pub(super) fn assignment(&mut self) -> Option<Node> {
        self.binary(ASSIGNMENT)
    }

    pub(super) fn conditional(&mut self) -> Option<Node> {
        self.binary(CONDITIONAL)
    }

    fn binary(&mut self, loosest: u8) -> Option<Node> {
        let mut left = self.nested(Self::unary)?;
        loop {
            let joined = if loosest <= CONDITIONAL && self.eat("?") {
                let then = self.nested(Self::expression)?;
                self.expect(":")?;
                Node::of(Kind::Conditional, [left, then, self.nested(Self::conditional)?])
            } else if let Some(level) = precedence(self.peek(0)).filter(|&level| level >= loosest) {
                let (operator, next) = (self.take(), level + u8::from(level != ASSIGNMENT));
                Node::new(Kind::Binary, operator, [left, self.nested(|this| this.binary(next))?])
            } else {
                return Some(left);
            };
            left = self.bounded(joined)?;
        }
    }

    fn unary(&mut self) -> Option<Node> {
        let word = self.peek(0);
        let first = match word {
            "(" if self.starts_type(1) => return self.cast(),
            "+" | "-" | "!" | "~" | "*" | "&" | "++" | "--" => {
                return Some(Node::new(Kind::Prefix, self.take(), [self.nested(Self::unary)?]));
            }
            "sizeof" | "vec_step" if self.peek(1) != "(" || !self.starts_type(2) => {
                return Some(Node::new(Kind::Call, self.take(), [self.nested(Self::unary)?]));
            }
            "(" => {
                self.take();
                let inner = self.expression()?;
                self.expect(")").map(|()| inner)?
            }
            _ if is_identifier(word) => Node::leaf(Kind::Name, self.take()),
            _ if word.starts_with('"') => {
                let mut joined = self.take().to_owned();
                while self.peek(0).starts_with('"') {
                    joined = format!("{joined} {}", self.take());
                }
                Node::leaf(Kind::Literal, &joined)
            }
            _ if word.contains(|c: char| c.is_ascii_digit() || c == '\'') => {
                Node::leaf(Kind::Literal, self.take())
            }
            _ => return None,
        };
        self.postfix(first)
    }

    fn cast(&mut self) -> Option<Node> {
        self.expect("(")?;
        let ty = self.type_name()?;
        self.expect(")")?;
        if self.peek(0) == "{" {
            let literal = Node::of(Kind::Cast, [ty, self.initializer()?]);
            return self.postfix(literal);
        }
        let is_vector = self.is_vector(&ty);
        if is_vector && !self.starts_type(1) && self.eat("(") {
            let parts = [vec![ty], self.separated(")", Self::assignment)?].concat();
            return self.postfix(Node::of(Kind::Vector, parts));
        }
        let kind = if is_vector { Kind::Vector } else { Kind::Cast };
        Some(Node::of(kind, [ty, self.nested(Self::unary)?]))
    }

    fn postfix(&mut self, mut base: Node) -> Option<Node> {
        while matches!(self.peek(0), "(" | "[" | "." | "->" | "++" | "--") {
            let longer = match self.take() {
                "(" if base.kind == Kind::Name => {
                    Node::new(Kind::Call, &base.text, self.separated(")", Self::argument)?)
                }
                "(" => return None,
                "[" => {
                    let index = self.expression()?;
                    self.expect("]").map(|()| Node::of(Kind::Index, [base, index]))?
                }
                "." => Node::new(Kind::Member, self.take(), [base]),
                "->" => Node::new(Kind::Arrow, self.take(), [base]),
                operator => Node::new(Kind::Postfix, operator, [base]),
            };
            base = self.bounded(longer)?;
        }
        Some(base)
    }

    fn argument(&mut self) -> Option<Node> {
        if self.starts_type(0) { self.type_name() } else { self.assignment() }
    }
}
