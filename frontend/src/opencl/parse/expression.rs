//! Operators, from the loosest to the tightest.

use refkern_ir::{Scalar, Space, Span};

use super::Parser;
use crate::opencl::{
    lex::{Keyword, Symbols, Tok},
    report::{Result, fail},
    tree::{Expr, Exprs, LocalId},
    types::{Kind, Type},
};

impl Parser<'_> {
    pub(super) fn expression(&mut self) -> Result<Expr> {
        let mut left = self.assignment()?;
        while self.at(Tok::Comma) {
            let span = self.next().span;
            let right = self.assignment()?;
            left = self.check.comma(left, right, span)?;
            self.check.check_depth(left)?;
        }
        Ok(left)
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        let target = self.conditional()?;
        let operator = self.peek();
        let compounded = operator.kind.compounded();
        if operator.kind != Tok::Assign && compounded.is_none() {
            return Ok(target);
        }
        self.next();
        let value = self.nested(Self::assignment)?;
        match compounded {
            Some(binary) => self.check.compound_assign(binary, target, value, operator.span),
            None => self.check.assign(target, value),
        }
    }

    /// The value of a constant expression, and where it is written.
    pub(super) fn constant_integer(&mut self) -> Result<(i128, Span)> {
        let start = self.peek().span;
        let expr = self.conditional()?;
        Ok((self.check.required_integer(expr)?, self.since(start)))
    }

    /// A chain of `?:` is read in a loop, so that its length does not count as nesting.
    fn conditional(&mut self) -> Result<Expr> {
        let mut arms = Vec::new();
        let mut last = self.binary(1)?;
        while self.at(Tok::Question) {
            let span = self.next().span;
            let then = if self.at(Tok::Colon) {
                self.check.plain_extension(span, "'?:' with no middle operand");
                last = self.check.operand(last)?;
                last = self.check.read_once(last);
                last
            } else {
                self.nested(Self::expression)?
            };
            self.expect(Tok::Colon)?;
            arms.push((last, then, span));
            last = self.binary(1)?;
        }
        for (test, then, span) in arms.into_iter().rev() {
            last = self.check.conditional(test, then, last, span)?;
            self.check.check_depth(last)?;
        }
        Ok(last)
    }

    fn binary(&mut self, loosest: u8) -> Result<Expr> {
        let mut left = self.cast()?;
        while let Some(precedence) = self.peek().kind.precedence().filter(|&p| p >= loosest) {
            let operator = self.next();
            let right = self.binary(precedence + 1)?;
            left = self.check.binary(operator.kind, left, right, operator.span)?;
            self.check.check_depth(left)?;
        }
        Ok(left)
    }

    fn at_parenthesized_type(&self) -> bool {
        self.at(Tok::LParen) && self.starts_type(1)
    }

    fn cast(&mut self) -> Result<Expr> {
        self.count_operations()?;
        self.follow_pragmas();
        if !self.at_parenthesized_type() {
            return self.unary();
        }
        let start = self.peek().span;
        let ty = self.parenthesized(Self::type_name)?;
        let span = self.since(start);
        let is_list =
            self.at(Tok::LParen) && !self.starts_type(1) && self.peek_at(1).kind != Tok::LBrace;
        let literal = if self.at(Tok::LBrace) {
            self.compound_literal(ty, span)?
        } else if ty.kind.is_vector() && is_list {
            match self.arguments()?[..] {
                [only] => self.check.cast(only, ty.kind, span)?,
                ref parts => self.check.vector(ty.kind, parts, self.since(start))?,
            }
        } else {
            let operand = self.nested(Self::cast)?;
            return self.check.cast(operand, ty.kind, span);
        };
        self.postfix(literal, start)
    }

    fn compound_literal(&mut self, mut ty: Type, span: Span) -> Result<Expr> {
        let initial = self.initializer(&mut ty)?;
        self.check.size(ty.kind, "this literal", span)?;
        if self.function.is_some() && ty.space() != Space::Private {
            self.check.extension(span, "an address space on a compound literal in a function");
        }
        if self.function.is_none() || self.in_constant_data || ty.space() == Space::Constant {
            let (value, unspecified) = self
                .check
                .required_constant(|check| check.constant_data(ty.kind, &initial, span))?;
            let is_variable = ty.space() != Space::Constant && self.has_program_variables();
            let ty = ty.in_space(if is_variable { Space::Global } else { Space::Constant });
            return Ok(self.check.anonymous_global(ty, value, unspecified, span));
        }
        ty.qualifiers.space = None;
        let id = self.temporary(ty, span);
        let object = self.check.local(id, span);
        let stores = self.check.initialize(object, &initial)?;
        Ok(self.check.sequence(&[stores], object, span))
    }

    /// A variable with no name, which lives as long as the current block.
    pub(super) fn temporary(&mut self, ty: Type, span: Span) -> LocalId {
        let (id, block) = (self.check.new_local(Symbols::EMPTY, ty, span), self.function().block);
        self.check.unit.blocks[block].temporaries.push(id);
        id
    }

    fn unary(&mut self) -> Result<Expr> {
        let token = self.peek();
        if let Some(query @ (Keyword::Sizeof | Keyword::Alignof | Keyword::VecStep)) =
            self.keyword()
        {
            return self.nested(|this| this.type_query(query));
        }
        use Tok::*;
        let is_prefix =
            matches!(token.kind, Plus | Minus | Tilde | Bang | Star | Amp | Increment | Decrement);
        if !is_prefix && self.keyword() != Some(Keyword::Extension) {
            let primary = self.primary()?;
            return self.postfix(primary, token.span);
        }
        self.next();
        let operand = self.nested(Self::cast)?;
        match token.kind {
            Name => Ok(operand),
            Star => self.check.deref(operand, self.since(token.span)),
            Amp => self.check.address_of(operand, self.since(token.span)),
            Increment | Decrement => self.check.step(token.kind, operand, false, token.span),
            operator => self.check.unary(operator, operand, token.span),
        }
    }

    /// `sizeof`, `_Alignof` or `vec_step`.
    fn type_query(&mut self, query: Keyword) -> Result<Expr> {
        let start = self.next().span;
        let is_literal = || self.peek_at(self.parenthesized_length(0)).kind == Tok::LBrace;
        let (first, is_type) = (self.position, self.at_parenthesized_type() && !is_literal());
        let ty = if is_type {
            self.parenthesized(Self::type_name)?
        } else {
            let operand = self.cast()?;
            self.check.ty(operand)
        };
        let span = self.since(start);
        let size = if ty.kind == Kind::Void {
            self.check.extension(span, "the size of 'void'");
            1
        } else {
            self.check.size(ty.kind, "the operand", span)?
        };
        Ok(match query {
            Keyword::Sizeof | Keyword::Alignof => {
                let bytes = if query == Keyword::Sizeof {
                    size
                } else {
                    self.check.unit.types.align(ty).into()
                };
                // An expression's type does not say whether it was written as `size_t`.
                let may_be_address = !is_type
                    || self.tokens[first..self.position]
                        .iter()
                        .any(|token| self.is_address_sized(token.text));
                let bytes = self.chosen_size(bytes, ty.kind, may_be_address, span);
                self.check.literal(Scalar::U64, bytes, span)
            }
            _ if ty.kind.scalar().is_none() => {
                return fail(span, "'vec_step' takes a scalar or a vector");
            }
            _ => self.check.literal(
                Scalar::I32,
                ty.kind.components().next_power_of_two().into(),
                span,
            ),
        })
    }

    pub(super) fn postfix(&mut self, mut expr: Expr, start: Span) -> Result<Expr> {
        loop {
            let operator = self.peek();
            expr = match operator.kind {
                Tok::LBracket => {
                    self.next();
                    let index = self.nested(Self::expression)?;
                    self.expect(Tok::RBracket)?;
                    self.check.subscript(expr, index, self.since(start))?
                }
                Tok::Dot | Tok::Arrow => {
                    self.next();
                    let name = self.identifier()?.text;
                    let span = self.since(start);
                    let whole = if operator.kind == Tok::Arrow {
                        self.check.deref(expr, span)?
                    } else {
                        expr
                    };
                    self.check.member(whole, name, span)?
                }
                Tok::Increment | Tok::Decrement => {
                    self.next();
                    self.check.step(operator.kind, expr, true, operator.span)?
                }
                Tok::LParen => return fail(self.since(start), "this is not a function"),
                _ => return Ok(expr),
            };
            self.check.check_depth(expr)?;
        }
    }

    /// A list in parentheses, each item as an operand.
    pub(super) fn arguments(&mut self) -> Result<Exprs> {
        self.parenthesized(|this| {
            let mut args = Exprs::new();
            while if args.is_empty() { !this.at(Tok::RParen) } else { this.eat(Tok::Comma) } {
                let arg = this.assignment()?;
                args.push(this.check.operand(arg)?);
            }
            Ok(args)
        })
    }
}
