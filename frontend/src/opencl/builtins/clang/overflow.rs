//! `__builtin_add_overflow` and its kin, which store a wrapped result and say whether it is
//! inexact.
//!
//! The operands and the result may have any three integer types. Each number is taken as unsigned
//! bits of the widest of those types, with a *carry* that stands for all the bits above.

use refkern_ir::{Op, Scalar, Space, Span};

use crate::opencl::{
    builtins::Call,
    check::Checker,
    report::Result,
    tree::Expr,
    types::{Kind, Type},
};

#[derive(Clone, Copy)]
pub struct Overflow {
    op: Op,
    /// The type of the operands and the result, unless the function is generic.
    kind: Option<Kind>,
}

impl Overflow {
    pub fn from_name(name: &str) -> Option<Overflow> {
        let name = name.strip_suffix("_overflow")?;
        let ops = [("add", Op::Add), ("sub", Op::Sub), ("mul", Op::Mul)];
        let (op, affixes) =
            ops.into_iter().find_map(|(stem, op)| Some((op, name.split_once(stem)?)))?;
        let kind = match affixes {
            ("", "") => None,
            (sign @ ("s" | "u"), length) => Some(super::integer_type(length, sign == "s")?),
            _ => return None,
        };
        Some(Overflow { op, kind })
    }
}

/// The operation and the type of `addc`, `subcl` and their kin.
pub fn with_carry(name: &str) -> Option<(Op, Kind)> {
    let (op, length) = match name.split_at_checked(4)? {
        ("addc", length) => (Op::Add, length),
        ("subc", length) => (Op::Sub, length),
        _ => return None,
    };
    let kind = match length {
        "b" => Kind::Scalar(Scalar::U8),
        "s" => Kind::Scalar(Scalar::U16),
        _ => super::integer_type(length, false)?,
    };
    Some((op, kind))
}

/// The integer `bits + carry * 2^width`. The carry is an `int`.
#[derive(Clone, Copy)]
struct Exact {
    bits: Expr,
    carry: Expr,
}

impl Checker<'_> {
    pub(super) fn overflow_builtin(&mut self, function: Overflow, call: Call) -> Result<Expr> {
        let ([mut x, mut y, mut pointer], span) = (self.arguments(call)?, call.span);
        let Some(mut target) = self.unit.types.target(self.kind(pointer)) else {
            return self.mismatch(call);
        };
        if let Some(kind) = function.kind {
            target.kind = kind;
            let typed = self.unit.types.pointer_to(target);
            (x, y) = (self.convert(x, kind)?, self.convert(y, kind)?);
            pointer = self.convert(pointer, typed)?;
        }
        let kinds = [self.kind(x), self.kind(y), target.kind];
        let is_writable = !target.qualifiers.is_const && target.space() != Space::Constant;
        if !is_writable || !kinds.iter().all(|kind| kind.is_integer()) {
            return self.mismatch(call);
        }
        let is_wide = kinds.iter().any(|kind| kind.is_int128());
        let unsigned = if is_wide { Kind::Int128 { is_signed: false } } else { Kind::ULONG };
        let operands @ [x, y, pointer] = [x, y, pointer].map(|operand| self.read_once(operand));
        let (x, y) = (self.exact(x, unsigned, span), self.exact(y, unsigned, span));
        let exact = match function.op {
            Op::Mul => self.exact_product(x, y, span),
            op => self.exact_sum(op, x, y, span),
        };

        let mut kept = exact.bits;
        if target.kind == Kind::BOOL {
            let one = self.integer_literal(unsigned, 1, span);
            kept = self.op(Op::And, &[kept, one], unsigned, span);
        }
        let wrapped = self.convert(kept, target.kind)?;
        let wrapped = self.read_once(wrapped);
        let place = self.deref(pointer, span)?;
        let store = self.store(place, wrapped)?;
        let stored = self.exact(wrapped, unsigned, span);
        let differences = [[stored.bits, exact.bits], [stored.carry, exact.carry]]
            .map(|pair| self.op(Op::Ne, &pair, Kind::BOOL, span));
        let overflows = self.op(Op::Or, &differences, Kind::BOOL, span);
        let result = self.sequence(&[store], overflows, span);
        Ok(self.after_operands(&operands, result, span))
    }

    /// Adds or subtracts two numbers and a carry, and stores whether either step wrapped.
    pub(super) fn carry_builtin(&mut self, op: Op, kind: Kind, call: Call) -> Result<Expr> {
        let ([x, y, carry, pointer], span) = (self.arguments(call)?, call.span);
        let is_writable =
            |target: Type| !target.qualifiers.is_const && target.space() != Space::Constant;
        let target = self.unit.types.target(self.kind(pointer));
        if !target.is_some_and(|target| target.kind == kind && is_writable(target)) {
            return self.mismatch(call);
        }
        let operands =
            [self.convert(x, kind)?, self.convert(y, kind)?, self.convert(carry, kind)?, pointer];
        let operands @ [x, y, carry, pointer] = operands.map(|operand| self.read_once(operand));
        let mut total = x;
        let wraps = [y, carry].map(|term| {
            let (before, after) = (total, self.op(op, &[total, term], kind, span));
            total = self.read_once(after);
            self.op(if op == Op::Add { Op::Lt } else { Op::Gt }, &[total, before], Kind::BOOL, span)
        });
        let wraps = self.op(Op::Or, &wraps, Kind::BOOL, span);
        let (place, wraps) = (self.deref(pointer, span)?, self.convert(wraps, kind)?);
        let store = self.store(place, wraps)?;
        let result = self.sequence(&[store], total, span);
        Ok(self.after_operands(&operands, result, span))
    }

    fn exact(&mut self, x: Expr, unsigned: Kind, span: Span) -> Exact {
        let (bits, zero) = (self.widen(x, unsigned), self.zero(self.kind(x), span));
        let is_negative = self.holds_as_int(Op::Lt, x, zero, span);
        let carry = self.op(Op::Neg, &[is_negative], Kind::INT, span);
        Exact { bits: self.read_once(bits), carry: self.read_once(carry) }
    }

    /// `Add` or `Sub`.
    fn exact_sum(&mut self, op: Op, x: Exact, y: Exact, span: Span) -> Exact {
        let bits = self.op(op, &[x.bits, y.bits], self.kind(x.bits), span);
        let bits = self.read_once(bits);
        let wraps =
            self.holds_as_int(if op == Op::Add { Op::Lt } else { Op::Gt }, bits, x.bits, span);
        let carries = self.op(op, &[x.carry, y.carry], Kind::INT, span);
        Exact { bits, carry: self.op(op, &[carries, wraps], Kind::INT, span) }
    }

    /// The carry is 1 for any product whose magnitude needs more bits, since no type holds that.
    fn exact_product(&mut self, x: Exact, y: Exact, span: Span) -> Exact {
        let kind = self.kind(x.bits);
        let bits = self.op(Op::Mul, &[x.bits, y.bits], kind, span);
        let bits = self.read_once(bits);
        let magnitudes = [x, y].map(|factor| self.magnitude(factor, span));
        let is_too_large = self.product_wraps(magnitudes, span);

        let (zero, one) = (self.zero(kind, span), self.literal(Scalar::I32, 1, span));
        let sign = self.op(Op::Xor, &[x.carry, y.carry], Kind::INT, span);
        let has_sign = self.holds_as_int(Op::Ne, bits, zero, span);
        let carry = self.op(Op::Mul, &[sign, has_sign], Kind::INT, span);
        Exact { bits, carry: self.op(Op::Choose, &[is_too_large, one, carry], Kind::INT, span) }
    }

    fn magnitude(&mut self, x: Exact, span: Span) -> Expr {
        let kind = self.kind(x.bits);
        let sign = self.widen(x.carry, kind);
        let flipped = self.op(Op::Xor, &[x.bits, sign], kind, span);
        self.op(Op::Sub, &[flipped, sign], kind, span)
    }

    fn product_wraps(&mut self, [x, y]: [Expr; 2], span: Span) -> Expr {
        let kind = self.kind(x);
        let zero = self.zero(kind, span);
        if !kind.is_int128() {
            let high = self.op(Op::MulHi, &[x, y], kind, span);
            return self.op(Op::Ne, &[high, zero], Kind::BOOL, span);
        }
        let [one, largest] = [1, u128::MAX].map(|bits| self.integer_literal(kind, bits, span));
        let is_zero = self.op(Op::Eq, &[y, zero], Kind::BOOL, span);
        let divisor = self.op(Op::Choose, &[is_zero, one, y], kind, span);
        let limit = self.op(Op::Div, &[largest, divisor], kind, span);
        self.op(Op::Gt, &[x, limit], Kind::BOOL, span)
    }

    fn holds_as_int(&mut self, op: Op, x: Expr, y: Expr, span: Span) -> Expr {
        let holds = self.op(op, &[x, y], Kind::BOOL, span);
        self.promote(holds)
    }
}
