//! Unary, binary and conditional operators.

use refkern_ir::{Op, Scalar, Span};

use super::{Checker, convert::higher_ranked};
use crate::opencl::{
    lex::Tok,
    report::{Result, fail},
    tree::{Expr, ExprKind},
    types::Kind,
};

impl Checker<'_> {
    /// `+`, `-`, `~` or `!`.
    pub fn unary(&mut self, operator: Tok, operand: Expr, span: Span) -> Result<Expr> {
        let operand = self.operand(operand)?;
        if operator == Tok::Bang {
            return self.not(operand, span);
        }
        let operand = self.promote(operand);
        let kind = self.kind(operand);
        if !kind.has_integers() && (operator == Tok::Tilde || !kind.has_floats()) {
            let (operator, name) = (operator.spelling(), self.describe(kind));
            return fail(span, format!("'{operator}' does not take '{name}'"));
        }
        let sign_bit = |scalar: Scalar| 1 << (scalar.bits() - 1);
        Ok(match (operator, kind.scalar().zip(self.unit.literal(operand))) {
            (Tok::Plus, _) => self.read(operand),
            (Tok::Tilde, _) => self.op(Op::Not, &[operand], kind, span),
            (_, Some((scalar, bits))) if scalar.is_float() => {
                self.literal(scalar, bits ^ sign_bit(scalar), span)
            }
            (_, Some((scalar, bits))) if bits != sign_bit(scalar) => {
                self.literal(scalar, bits.wrapping_neg(), span)
            }
            _ if kind.is_signed() => self.op(Op::NegNowrap, &[operand], kind, span),
            _ => self.op(Op::Neg, &[operand], kind, span),
        })
    }

    fn not(&mut self, operand: Expr, span: Span) -> Result<Expr> {
        self.note_logical_operand(operand, span);
        if self.kind(operand).is_vector() {
            return Ok(self.compare_with_zero(Op::Eq, operand, span));
        }
        let holds = self.truth(operand)?;
        let opposite = self.op(Op::Not, &[holds], Kind::BOOL, span);
        Ok(self.promote(opposite))
    }

    fn note_logical_operand(&mut self, operand: Expr, span: Span) {
        if self.kind(operand).has_floats() {
            self.require_version(120, span, "a logical operator on floats");
        }
    }

    pub fn binary(&mut self, operator: Tok, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        let (x, y) = (self.kind(left), self.kind(right));
        let are_integers = x.has_integers() && y.has_integers();
        let (op, signed_op) = match operator {
            Tok::AndAnd | Tok::OrOr => {
                return self.logical(operator == Tok::OrOr, left, right, span);
            }
            Tok::Eq => return self.comparison(Op::Eq, left, right, span),
            Tok::Ne => return self.comparison(Op::Ne, left, right, span),
            Tok::Lt => return self.comparison(Op::Lt, left, right, span),
            Tok::Le => return self.comparison(Op::Le, left, right, span),
            Tok::Gt => return self.comparison(Op::Gt, left, right, span),
            Tok::Ge => return self.comparison(Op::Ge, left, right, span),
            Tok::Plus if x.is_pointer() && y.is_integer() => return self.offset(left, right, span),
            Tok::Plus if x.is_integer() && y.is_pointer() => return self.offset(right, left, span),
            Tok::Minus if x.is_pointer() && y.is_integer() => {
                let forward = self.numbers_as(right, Scalar::I64);
                let backward = self.op(Op::Neg, &[forward], Kind::LONG, span);
                return self.offset(left, backward, span);
            }
            Tok::Minus if x.is_pointer() && y.is_pointer() => {
                return self.distance(left, right, span);
            }
            Tok::Shl | Tok::Shr
                if are_integers && (y.components() == 1 || y.components() == x.components()) =>
            {
                let left = self.promote(left);
                let count = self.widen(right, self.kind(left));
                let op = if operator == Tok::Shl { Op::Shl } else { Op::Shr };
                return Ok(self.op(op, &[left, count], self.kind(left), span));
            }
            Tok::Plus => (Op::Add, Op::AddNowrap),
            Tok::Minus => (Op::Sub, Op::SubNowrap),
            Tok::Star => (Op::Mul, Op::MulNowrap),
            Tok::Slash => (Op::Div, Op::Div),
            Tok::Percent if are_integers => (Op::Rem, Op::Rem),
            Tok::Amp if are_integers => (Op::And, Op::And),
            Tok::Pipe if are_integers => (Op::Or, Op::Or),
            Tok::Caret if are_integers => (Op::Xor, Op::Xor),
            _ => {
                let (operator, x, y) = (operator.spelling(), self.describe(x), self.describe(y));
                return fail(span, format!("'{operator}' does not take '{x}' and '{y}'"));
            }
        };
        let (left, right) = self.balance(left, right, span)?;
        let kind = self.kind(left);
        let op = if kind.is_signed() { signed_op } else { op };
        Ok(self.op(op, &[left, right], kind, span))
    }

    /// `pointer + index`.
    pub fn offset(&mut self, pointer: Expr, index: Expr, span: Span) -> Result<Expr> {
        self.check_stride(pointer, span)?;
        let index = self.index(index)?;
        Ok(self.value(ExprKind::Offset(pointer, index), self.kind(pointer), span))
    }

    pub(super) fn index(&mut self, index: Expr) -> Result<Expr> {
        if !self.kind(index).is_integer() {
            let name = self.describe_type_of(index);
            return fail(self.span(index), format!("an index must be an integer, not '{name}'"));
        }
        Ok(if self.kind(index).is_int128() {
            self.narrow_index(index)
        } else {
            self.promote(index)
        })
    }

    /// A 128-bit index as a `long`. One that 64 bits cannot hold stays out of every object's bounds.
    fn narrow_index(&mut self, index: Expr) -> Expr {
        let (kind, span) = (self.kind(index), self.span(index));
        let far = self.literal(Scalar::I64, 1 << 62, span);
        if let Some(value) = self.try_integer(index) {
            let fits = matches!(value >> 64, -1 | 0);
            return if fits { self.numbers_as(index, Scalar::I64) } else { far };
        }
        let (index, half) = (self.read_once(index), self.integer_literal(kind, 64, span));
        let high = self.op(Op::Shr, &[index, half], kind, span);
        let (high, one) = (self.numbers_as(high, Scalar::U64), self.literal(Scalar::U64, 1, span));
        let raised = self.op(Op::Add, &[high, one], Kind::ULONG, span);
        let fits = self.op(Op::Le, &[raised, one], Kind::BOOL, span);
        let low = self.numbers_as(index, Scalar::I64);
        self.op(Op::Choose, &[fits, low, far], Kind::LONG, span)
    }

    /// As in clang, a `void *` moves by bytes.
    fn check_stride(&mut self, pointer: Expr, span: Span) -> Result<()> {
        match self.unit.types.target(self.kind(pointer)).map(|target| target.kind) {
            None | Some(Kind::Void) => {
                self.plain_extension(span, "arithmetic on a pointer to 'void'");
                Ok(())
            }
            Some(target) => self.size(target, "what this points to", span).map(drop),
        }
    }

    fn distance(&mut self, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let [left, right] = self.in_common_space([left, right]);
        let (x, y) = (self.kind(left), self.kind(right));
        if !self.unit.types.are_compatible(x, y) {
            return fail(
                span,
                format!("cannot subtract '{}' from '{}'", self.describe(y), self.describe(x)),
            );
        }
        self.check_stride(left, span)?;
        let right = self.bitcast(right, x);
        Ok(self.op(Op::PtrDiff, &[left, right], Kind::LONG, span))
    }

    fn comparison(&mut self, op: Op, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let targets = [left, right].map(|side| self.unit.types.target(self.kind(side)));
        let [x, y] = targets.map(|target| target.map(|target| target.kind == Kind::Void));
        if x != y && !matches!(op, Op::Eq | Op::Ne) {
            self.extension(span, "ordering a pointer against 0 or a pointer to 'void'");
        }
        let (left, right) = self.balance_pointers(left, right, span)?;
        Ok(self.compare(op, left, right, span))
    }

    /// Compares values of one type. Scalars give an `int` of 0 or 1, and vectors components of 0 or
    /// -1.
    fn compare(&mut self, op: Op, left: Expr, right: Expr, span: Span) -> Expr {
        let kind = match self.kind(left) {
            Kind::Vector(component, components) => Kind::Vector(component.signed(), components),
            _ => Kind::BOOL,
        };
        let result = self.op(op, &[left, right], kind, span);
        self.promote(result)
    }

    fn compare_with_zero(&mut self, op: Op, operand: Expr, span: Span) -> Expr {
        let zero = self.zero(self.kind(operand), span);
        self.compare(op, operand, zero, span)
    }

    fn logical(&mut self, is_or: bool, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        self.note_logical_operand(left, span);
        self.note_logical_operand(right, span);
        if self.kind(left).is_vector() || self.kind(right).is_vector() {
            let (left, right) = self.balance(left, right, span)?;
            let masks = [left, right].map(|side| self.compare_with_zero(Op::Ne, side, span));
            return Ok(self.op(
                if is_or { Op::Or } else { Op::And },
                &masks,
                self.kind(masks[0]),
                span,
            ));
        }
        let (left, right) = (self.truth(left)?, self.truth(right)?);
        let holds =
            self.value(ExprKind::Logical { decided_by: is_or, left, right }, Kind::BOOL, span);
        Ok(self.promote(holds))
    }

    pub fn conditional(
        &mut self,
        test: Expr,
        then: Expr,
        otherwise: Expr,
        span: Span,
    ) -> Result<Expr> {
        let (then, otherwise) = (self.operand(then)?, self.operand(otherwise)?);
        if let Kind::Vector(component, components) = self.kind(test) {
            return self.select(test, (component, components), then, otherwise, span);
        }
        if self.kind(test).has_floats() {
            self.extension(span, "a float as the condition of '?:'");
        }
        if (self.kind(then) == Kind::Void) != (self.kind(otherwise) == Kind::Void) {
            self.plain_extension(span, "a '?:' of which only one side is 'void'");
        }
        let condition = self.truth(test)?;
        let (then, otherwise) = match (self.kind(then), self.kind(otherwise)) {
            (Kind::Void, _) | (_, Kind::Void) => {
                (self.cast(then, Kind::Void, span)?, self.cast(otherwise, Kind::Void, span)?)
            }
            (x @ (Kind::Record(_) | Kind::Event), y) if x == y => (then, otherwise),
            (Kind::Sampler, Kind::Sampler) => {
                self.plain_extension(span, "a '?:' of samplers");
                (then, otherwise)
            }
            _ => self.balance_pointers(then, otherwise, span)?,
        };
        Ok(self.value(ExprKind::Conditional { condition, then, otherwise }, self.kind(then), span))
    }

    /// `?:` with a vector for its condition, which evaluates both sides and picks component by
    /// component.
    fn select(
        &mut self,
        mask: Expr,
        (component, components): (Scalar, u8),
        then: Expr,
        otherwise: Expr,
        span: Span,
    ) -> Result<Expr> {
        let (then, otherwise) = match (self.kind(then), self.kind(otherwise)) {
            (Kind::Scalar(x), Kind::Scalar(y)) if higher_ranked(x, y) != Scalar::Bool => {
                let common = Kind::Vector(higher_ranked(x, y), components);
                (self.widen(then, common), self.widen(otherwise, common))
            }
            _ => self.balance(then, otherwise, span)?,
        };
        let (kind, signed) = (self.kind(then), Kind::Vector(component.signed(), components));
        if component.is_float()
            || kind.scalar().map(|component| kind.with_scalar(component.signed())) != Some(signed)
        {
            let (mask, kind) = (self.describe_type_of(mask), self.describe(kind));
            return fail(
                span,
                format!("a condition of type '{mask}' cannot choose between '{kind}'s"),
            );
        }
        let mask = self.bitcast(mask, signed);
        let [mask, then, otherwise] = [mask, then, otherwise].map(|side| self.read_once(side));
        let chosen = self.op(Op::Select, &[otherwise, then, mask], kind, span);
        let sides = self.unsequenced(&[then, otherwise], span);
        Ok(self.sequence(&[mask, sides], chosen, span))
    }

    pub fn comma(&mut self, left: Expr, right: Expr, span: Span) -> Result<Expr> {
        let (left, right) = (self.operand(left)?, self.operand(right)?);
        let right = self.read(right);
        Ok(self.sequence(&[left], right, span))
    }
}
