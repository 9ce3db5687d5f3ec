//! Conversions between pointers, and the rules on their address spaces.

use refkern_ir::{Space, Span};

use super::Checker;
use crate::opencl::{
    report::{Result, fail},
    tree::{Expr, ExprKind},
    types::{Kind, Type},
};

/// Whether a pointer into `from` converts to one into `to` without a cast.
pub fn is_within(from: Space, to: Space) -> bool {
    from == to || (to == Space::Generic && from != Space::Constant)
}

impl Checker<'_> {
    /// Whether this is a constant 0, or that as a `void *`.
    pub fn is_null(&mut self, expr: Expr) -> bool {
        match self.unit.types.target(self.kind(expr)) {
            Some(target) => {
                target.kind == Kind::Void
                    && target.space() == self.unit.types.default_space()
                    && matches!(self.unit.nodes[expr].kind, ExprKind::Zero)
            }
            None if self.try_integer(expr) == Some(0) => self.required_integer(expr).is_ok(),
            None => false,
        }
    }

    /// Where a type of pointer leads.
    pub fn space_of(&self, pointer: Kind) -> Space {
        self.unit.types.target(pointer).map_or(Space::Private, Type::space)
    }

    /// The pointer in `space`, with the same target. One of the two spaces is generic.
    pub fn in_space(&mut self, pointer: Expr, space: Space, or_null: bool) -> Expr {
        match self.unit.types.target(self.kind(pointer)) {
            Some(target) if target.space() != space => {
                let kind = self.unit.types.pointer_to(target.in_space(space));
                self.value(ExprKind::CastSpace { pointer, or_null }, kind, self.span(pointer))
            }
            _ => pointer,
        }
    }

    /// Two pointers in the generic space if either is there, and the other converts to it.
    pub fn in_common_space(&mut self, pointers: [Expr; 2]) -> [Expr; 2] {
        let spaces = pointers.map(|pointer| self.space_of(self.kind(pointer)));
        if !spaces.contains(&Space::Generic) || spaces.contains(&Space::Constant) {
            return pointers;
        }
        pointers.map(|pointer| self.in_space(pointer, Space::Generic, false))
    }

    /// Converts as assignment does.
    pub(super) fn convert_pointer(&mut self, expr: Expr, to: Kind) -> Result<Expr> {
        let (from, span) = (self.kind(expr), self.span(expr));
        let (source, target) = (self.space_of(from), self.space_of(to));
        let advice = if !is_within(source, target) && is_within(target, source) {
            Some(" without a cast")
        } else if self.unit.types.has_generic && self.inner_spaces_differ(from, to) {
            Some(": the address spaces of their inner pointers differ")
        } else {
            None
        };
        let names = |this: &Self| format!("'{}' to '{}'", this.describe(from), this.describe(to));
        if let Some(advice) = advice {
            return fail(span, format!("cannot convert {}{advice}", names(self)));
        }
        let converted = self.cast_pointer(expr, to, span)?;
        if let [Some(source), Some(target)] = [from, to].map(|kind| self.unit.types.target(kind))
            && let Some(doubt) = self.pointer_doubt(source, target)
        {
            self.violation(span, format!("converting {} {doubt}", names(self)));
        }
        Ok(converted)
    }

    fn inner_spaces_differ(&self, a: Kind, b: Kind) -> bool {
        let types = &self.unit.types;
        let levels = |kind| std::iter::successors(types.target(kind), |to| types.target(to.kind));
        levels(a).zip(levels(b)).skip(1).any(|(a, b)| a.space() != b.space())
    }

    fn pointer_doubt(&self, source: Type, target: Type) -> Option<&'static str> {
        let (from, to) = (source.qualifiers, target.qualifiers);
        let is_untyped = source.kind == Kind::Void || target.kind == Kind::Void;
        if !is_untyped && !self.are_same_target(source.kind, target.kind) {
            return Some("changes the type pointed to");
        }
        let drops = (from.is_const && !to.is_const) || (from.is_volatile && !to.is_volatile);
        drops.then_some("drops qualifiers")
    }

    /// Whether C takes pointers to these types for pointers to one type.
    fn are_same_target(&self, a: Kind, b: Kind) -> bool {
        match (self.unit.types.target(a), self.unit.types.target(b)) {
            (Some(a), Some(b)) => {
                a.qualifiers == b.qualifiers && self.are_same_target(a.kind, b.kind)
            }
            _ => self.unit.types.are_compatible(a, b),
        }
    }

    pub(super) fn cast_pointer(&mut self, expr: Expr, to: Kind, span: Span) -> Result<Expr> {
        let from = self.kind(expr);
        let (source, target) = (self.space_of(from), self.space_of(to));
        if !is_within(source, target) && !is_within(target, source) {
            let (from, to) = (self.describe(from), self.describe(to));
            return fail(
                span,
                format!("cannot convert '{from}' to '{to}': their address spaces differ"),
            );
        }
        if self.unit.types.has_generic && self.inner_spaces_differ(from, to) {
            self.report
                .unportable(span, "a cast that changes the address space of an inner pointer");
        }
        let moved = self.in_space(expr, target, false);
        if moved != expr {
            self.unit.nodes[moved].span = span;
        }
        Ok(self.bitcast(moved, to))
    }

    /// Gives two operands, of which one is a pointer, the same type.
    pub(super) fn balance_pointers(
        &mut self,
        a: Expr,
        b: Expr,
        span: Span,
    ) -> Result<(Expr, Expr)> {
        let (x, y) = (self.kind(a), self.kind(b));
        if x.is_pointer() && self.is_null(b) {
            return Ok((a, self.zero(x, span)));
        }
        if y.is_pointer() && self.is_null(a) {
            return Ok((self.zero(y, span), b));
        }
        let [a, b] = self.in_common_space([a, b]);
        let [Some(x), Some(y)] = [a, b].map(|side| self.unit.types.target(self.kind(side))) else {
            return self.balance(a, b, span);
        };
        let types = &mut self.unit.types;
        let target = if types.are_compatible(x.kind, y.kind) { x } else { Kind::Void.into() };
        let common = types.pointer_to(target.qualified(y.qualifiers).qualified(x.qualifiers));
        if x.kind != Kind::Void && y.kind != Kind::Void && !self.are_same_target(x.kind, y.kind) {
            self.extension(span, "this operator on pointers to different types");
        }
        Ok((self.bitcast(a, common), self.cast_pointer(b, common, span)?))
    }
}
