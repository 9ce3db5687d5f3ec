//! Expressions from C11 and clang that have a grammar of their own.

use refkern_ir::{Conversion, Scalar, Span};

use super::Parser;
use crate::opencl::{
    lex::{Keyword, Tok},
    report::{Result, fail},
    tree::{Expr, ExprKind, StmtKind},
    types::Kind,
};

type Rule<'a> = fn(&mut Parser<'a>, Span) -> Result<Expr>;

impl<'a> Parser<'a> {
    /// The rule for what lies between the parentheses after `name`.
    pub(super) fn special_form(name: &str) -> Option<Rule<'a>> {
        Some(match name {
            "__builtin_offsetof" => Self::offset_of,
            "__builtin_astype" => Self::as_type,
            "__builtin_convertvector" => Self::convert_vector,
            "__builtin_types_compatible_p" => Self::types_compatible,
            "__builtin_choose_expr" => Self::choose_expr,
            _ => return None,
        })
    }

    pub fn is_special_form(name: &str) -> bool {
        Self::special_form(name).is_some()
    }

    fn then_comma<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let item = rule(self)?;
        self.expect(Tok::Comma).and(Ok(item))
    }

    fn offset_of(&mut self, span: Span) -> Result<Expr> {
        let whole = self.then_comma(Self::type_name)?;
        let pointer = self.check.unit.types.pointer_to(whole);
        let null = self.check.zero(pointer, span);
        let (object, name) = (self.check.deref(null, span)?, self.identifier()?);
        let first = self.check.member(object, name.text, name.span)?;
        let part = self.postfix(first, span)?;
        let address = self.check.address_of(part, span)?;
        let offset = self.check.cast(address, Kind::ULONG, span)?;
        let bytes = self.check.try_integer(offset);
        Ok(bytes.map_or(offset, |bytes| self.check.literal(Scalar::U64, bytes as u64, span)))
    }

    fn as_type(&mut self, span: Span) -> Result<Expr> {
        let (value, to) = (self.then_comma(Self::assignment)?, self.type_name()?);
        self.check.reinterpret(value, to.kind, span)
    }

    fn convert_vector(&mut self, span: Span) -> Result<Expr> {
        let (value, to) = (self.then_comma(Self::assignment)?, self.type_name()?.kind);
        if !to.is_vector() || self.check.kind(value).components() != to.components() {
            return fail(span, "expected a vector, and a vector type of the same length");
        }
        Ok(self.check.converted(value, to, Conversion::default(), span))
    }

    fn types_compatible(&mut self, span: Span) -> Result<Expr> {
        let (a, b) = (self.then_comma(Self::type_name)?, self.type_name()?);
        Ok(self.check.literal(Scalar::I32, (a.kind == b.kind).into(), span))
    }

    fn choose_expr(&mut self, _: Span) -> Result<Expr> {
        let (test, _) = self.then_comma(Self::constant_integer)?;
        let (then, otherwise) = (self.then_comma(Self::assignment)?, self.assignment()?);
        Ok(if test != 0 { then } else { otherwise })
    }

    pub(super) fn generic_selection(&mut self) -> Result<Expr> {
        let span = self.next().span;
        self.parenthesized(|this| {
            let control = this.assignment()?;
            let control = this.check.operand(control)?;
            let (mut matching, mut default) = (None, None);
            while this.eat(Tok::Comma) {
                let ty =
                    if this.eat_keyword(Keyword::Default) { None } else { Some(this.type_name()?) };
                this.expect(Tok::Colon)?;
                let expr = Some(this.assignment()?);
                match ty {
                    Some(ty) if ty == this.check.kind(control).into() => matching = expr,
                    Some(_) => {}
                    None => default = expr,
                }
            }
            let name = this.check.describe_type_of(control);
            matching
                .or(default)
                .map_or_else(|| fail(span, format!("'_Generic' has no case for '{name}'")), Ok)
        })
    }

    /// The braces of `({ ... })`, whose value is that of the last statement.
    pub(super) fn statement_expression(&mut self) -> Result<Expr> {
        let span = self.peek().span;
        if self.function.is_none() {
            return fail(span, "statements can only be within a function");
        }
        self.check.plain_extension(span, "a statement expression");
        let block = self.block(Self::braced_statements)?;
        self.check.unit.blocks[block].is_expression = true;
        let statements = self.check.value(ExprKind::Statements(block), Kind::Void, span);
        let last = match self.check.unit.blocks[block].stmts.last().map(|stmt| &stmt.kind) {
            Some(&StmtKind::Expr(last)) if self.check.kind(last) != Kind::Void => {
                self.check.operand(last)?
            }
            _ => return Ok(statements),
        };
        let id = self.temporary(self.check.kind(last).into(), span);
        let result = self.check.local(id, span);
        let store = self.check.store(result, last)?;
        if let Some(stmt) = self.check.unit.blocks[block].stmts.last_mut() {
            stmt.kind = StmtKind::Expr(store);
        }
        let value = self.check.read(result);
        Ok(self.check.sequence(&[statements], value, span))
    }
}
