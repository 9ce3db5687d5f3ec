//! Conversions of values: implicit, cast, and the usual arithmetic ones.

use refkern_ir::{Conversion, Op, Scalar, Span};

use super::Checker;
use crate::opencl::{
    report::{Result, fail},
    tree::{Expr, ExprKind},
    types::Kind,
};

/// C's integer promotions.
pub fn promoted(scalar: Scalar) -> Scalar {
    if !scalar.is_float() && scalar.size() < 4 { Scalar::I32 } else { scalar }
}

/// Orders types as OpenCL C does: floats above integers, then by size, then unsigned above signed.
fn rank(scalar: Scalar) -> impl Ord {
    (scalar.is_float(), scalar != Scalar::Bool, scalar.size(), !scalar.is_signed())
}

pub fn higher_ranked(a: Scalar, b: Scalar) -> Scalar {
    if rank(a) < rank(b) { b } else { a }
}

/// The type that a 128-bit integer and another operand are converted to, if there is one.
fn common_with_int128(wide: Kind, other: Kind) -> Option<Kind> {
    match other {
        _ if other.has_floats() => Some(other),
        Kind::Scalar(_) | Kind::Int128 { is_signed: true } => Some(wide),
        Kind::Int128 { is_signed: false } => Some(other),
        _ => None,
    }
}

impl Checker<'_> {
    /// An expression as an operand: an array becomes a pointer to its first element.
    pub fn operand(&mut self, expr: Expr) -> Result<Expr> {
        let (ty, span) = (self.ty(expr), self.span(expr));
        self.require_type(ty.kind, span);
        match (ty.kind, self.unit.types.element(ty)) {
            (Kind::Array(..), Some(element)) => {
                let index = self.literal(Scalar::I32, 0, span);
                let first = self.place(ExprKind::Element(expr, index), element, span);
                Ok(self.address(first, span))
            }
            (Kind::Record(_), _) => self.size(ty.kind, "this value", span).and(Ok(expr)),
            _ => Ok(expr),
        }
    }

    /// Converts numbers component by component. Only a literal is converted here and now, and only
    /// where no checker could object.
    pub fn numbers_as(&mut self, expr: Expr, to: Scalar) -> Expr {
        let (from, span) = (self.kind(expr), self.span(expr));
        match (from.scalar(), self.unit.literal(expr)) {
            (Some(from), _) if from == to => expr,
            (Some(from), Some(bits)) if !(from.is_float() && to.is_int()) => {
                self.literal(to, refkern_math::convert(from, to, Conversion::default(), bits), span)
            }
            _ => self.value(
                ExprKind::Convert(expr, Conversion::default()),
                from.with_scalar(to),
                span,
            ),
        }
    }

    /// Converts a number, and makes a scalar into a vector where `to` is one.
    pub fn widen(&mut self, expr: Expr, to: Kind) -> Expr {
        if to.is_int128() {
            return self.converted(expr, to, Conversion::default(), self.span(expr));
        }
        let components = to.scalar().map_or(expr, |scalar| self.numbers_as(expr, scalar));
        match self.kind(components) == to {
            true => components,
            false => self.value(ExprKind::Splat(components), to, self.span(expr)),
        }
    }

    pub fn promote(&mut self, expr: Expr) -> Expr {
        match self.kind(expr) {
            Kind::Scalar(scalar) => self.numbers_as(expr, promoted(scalar)),
            _ => expr,
        }
    }

    pub fn bitcast(&mut self, expr: Expr, to: Kind) -> Expr {
        match self.kind(expr) == to {
            true => expr,
            false => self.value(ExprKind::Bitcast(expr), to, self.span(expr)),
        }
    }

    /// A scalar or a pointer as a `bool`.
    pub fn truth(&mut self, expr: Expr) -> Result<Expr> {
        let expr = self.operand(expr)?;
        let (kind, span) = (self.kind(expr), self.span(expr));
        match self.unit.nodes[expr].kind {
            ExprKind::Convert(inner, _) if self.kind(inner) == Kind::BOOL => return Ok(inner),
            ExprKind::Literal(_) => return Ok(self.numbers_as(expr, Scalar::Bool)),
            _ => {}
        }
        match kind {
            Kind::BOOL => Ok(expr),
            Kind::Scalar(_) | Kind::Int128 { .. } | Kind::Pointer(_) => {
                let zero = self.zero(kind, span);
                Ok(self.op(Op::Ne, &[expr, zero], Kind::BOOL, span))
            }
            _ => fail(span, format!("a condition must be a scalar, not '{}'", self.describe(kind))),
        }
    }

    /// Converts as assignment does.
    pub fn convert(&mut self, expr: Expr, to: Kind) -> Result<Expr> {
        let expr = self.operand(expr)?;
        let (from, span) = (self.kind(expr), self.span(expr));
        match (from, to) {
            _ if from == to && to != Kind::Void => Ok(expr),
            (Kind::Scalar(_) | Kind::Int128 { .. } | Kind::Pointer(_), Kind::BOOL) => {
                self.truth(expr)
            }
            (Kind::Atomic(_), Kind::Scalar(_)) if self.is_lvalue(expr) => {
                let value = self.implicit_load(expr)?;
                self.convert(value, to)
            }
            (Kind::BOOL, Kind::Vector(..)) => {
                // In a vector, true has every bit set.
                let one = self.numbers_as(expr, Scalar::I32);
                let all_bits = self.op(Op::Neg, &[one], Kind::INT, span);
                Ok(self.widen(all_bits, to))
            }
            (
                Kind::Scalar(_) | Kind::Int128 { .. },
                Kind::Scalar(_) | Kind::Int128 { .. } | Kind::Vector(..),
            ) => Ok(self.widen(expr, to)),
            (_, Kind::Pointer(_) | Kind::Event) if self.is_null(expr) => Ok(self.zero(to, span)),
            (Kind::Pointer(_), Kind::Pointer(_)) => self.convert_pointer(expr, to),
            (_, Kind::Sampler) if from.is_integer() => {
                let sampler = self.stated_sampler(expr)?;
                Ok(self.sampler(sampler, span))
            }
            _ => self.refuse_conversion(from, to, span),
        }
    }

    fn refuse_conversion(&self, from: Kind, to: Kind, span: Span) -> Result<Expr> {
        let (source, target) = (self.describe(from), self.describe(to));
        let advice = match (from, to) {
            (Kind::Vector(_, m), Kind::Vector(_, n)) if m == n => {
                format!(": vectors convert only by convert_{target}()")
            }
            (Kind::Pointer(_), number) | (number, Kind::Pointer(_)) if number.is_integer() => {
                " without a cast".into()
            }
            (Kind::Atomic(_), _) | (_, Kind::Atomic(_)) => {
                ": only the atomic functions read and write an atomic object".into()
            }
            _ => String::new(),
        };
        fail(span, format!("cannot convert '{source}' to '{target}'{advice}"))
    }

    pub fn cast(&mut self, expr: Expr, to: Kind, span: Span) -> Result<Expr> {
        let expr = self.operand(expr)?;
        let from = self.kind(expr);
        let earlier_nodes = self.unit.nodes.len();
        let result = match (from, to) {
            (_, Kind::Void) => self.value(ExprKind::Value(expr), to, span),
            (_, Kind::Pointer(_)) if self.is_null(expr) => self.zero(to, span),
            (Kind::Pointer(_), Kind::Pointer(_)) => self.cast_pointer(expr, to, span)?,
            (Kind::Pointer(_), _) if to.is_integer() && to != Kind::BOOL => {
                let address = self.bitcast(expr, Kind::ULONG);
                self.widen(address, to)
            }
            (_, Kind::Record(_)) if from == to => {
                self.extension(span, "a cast to a struct or a union");
                expr
            }
            (_, Kind::Pointer(_)) if from.is_integer() => {
                let address = self.numbers_as(expr, Scalar::U64);
                self.bitcast(address, to)
            }
            _ => self.convert(expr, to)?,
        };
        if result.as_u32() as usize >= earlier_nodes {
            self.unit.nodes[result].span = span;
        }
        Ok(self.read(result))
    }

    /// The usual arithmetic conversions, with OpenCL's rules for vectors.
    pub(super) fn balance(&mut self, a: Expr, b: Expr, span: Span) -> Result<(Expr, Expr)> {
        let names = |this: &Self| (this.describe_type_of(a), this.describe_type_of(b));
        let common = match (self.kind(a), self.kind(b)) {
            (Kind::Scalar(x), Kind::Scalar(y)) => {
                Kind::Scalar(higher_ranked(promoted(x), promoted(y)))
            }
            (vector @ Kind::Vector(component, _), Kind::Scalar(scalar))
            | (Kind::Scalar(scalar), vector @ Kind::Vector(component, _)) => {
                if higher_ranked(component, scalar) != component {
                    let (a, b) = names(self);
                    let reason = "the scalar has a greater rank than the vector's components";
                    return fail(span, format!("cannot combine '{a}' and '{b}': {reason}"));
                }
                vector
            }
            (x @ Kind::Vector(..), y) if x == y => x,
            (x @ Kind::Int128 { .. }, y) if let Some(common) = common_with_int128(x, y) => common,
            (x, y @ Kind::Int128 { .. }) if let Some(common) = common_with_int128(y, x) => common,
            (x, y) => {
                let (a, b) = names(self);
                let are_vectors = x.is_vector() && y.is_vector();
                let reason = if are_vectors { ": vectors do not convert implicitly" } else { "" };
                return fail(span, format!("cannot combine '{a}' and '{b}'{reason}"));
            }
        };
        Ok((self.widen(a, common), self.widen(b, common)))
    }
}
