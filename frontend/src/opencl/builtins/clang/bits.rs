//! Counting, reversing and rotating bits, and `abs`.

use refkern_ir::{Op, Scalar};

use crate::opencl::{
    builtins::Call,
    check::Checker,
    report::Result,
    tree::{Expr, ExprKind},
    types::Kind,
};

#[derive(Clone, Copy)]
pub enum Bits {
    LeadingZeros,
    /// The bits after the sign that equal it.
    LeadingSigns,
    TrailingZeros,
    FirstSet,
    Ones,
    Parity,
    /// Reverses the order of groups of this many bits.
    Reverse(u32),
    Rotate {
        is_right: bool,
    },
    Abs,
}

impl Bits {
    /// The function, and the type of its operands.
    pub fn from_name(name: &str) -> Option<(Bits, Kind)> {
        const COUNTS: [(&str, Bits); 5] = [
            ("clz", Bits::LeadingZeros),
            ("ctz", Bits::TrailingZeros),
            ("ffs", Bits::FirstSet),
            ("popcount", Bits::Ones),
            ("parity", Bits::Parity),
        ];
        if let Some(length) = name.strip_suffix("abs") {
            return Some((Bits::Abs, super::integer_type(length, true)?));
        }
        if let Some(length) = name.strip_prefix("clrsb") {
            return Some((Bits::LeadingSigns, super::integer_type(length, true)?));
        }
        if let Some((stem, count)) = COUNTS.into_iter().find(|(stem, _)| name.starts_with(stem)) {
            let kind = match &name[stem.len()..] {
                "s" if matches!(stem, "clz" | "ctz") => Kind::Scalar(Scalar::U16),
                length => super::integer_type(length, false)?,
            };
            return Some((count, kind));
        }
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let scalar = match &name[stem.len()..] {
            "8" if stem != "bswap" => Scalar::U8,
            "16" => Scalar::U16,
            "32" => Scalar::U32,
            "64" => Scalar::U64,
            _ => return None,
        };
        let function = match stem {
            "bswap" => Bits::Reverse(8),
            "bitreverse" => Bits::Reverse(1),
            "rotateleft" => Bits::Rotate { is_right: false },
            "rotateright" => Bits::Rotate { is_right: true },
            _ => return None,
        };
        Some((function, Kind::Scalar(scalar)))
    }
}

impl Checker<'_> {
    pub(super) fn bits_builtin(&mut self, function: Bits, kind: Kind, call: Call) -> Result<Expr> {
        let span = call.span;
        if let Bits::Rotate { is_right } = function {
            let [x, count] = self.arguments(call)?;
            let (x, mut count) = (self.convert(x, kind)?, self.convert(count, kind)?);
            if is_right {
                count = self.op(Op::Neg, &[count], kind, span);
            }
            return Ok(self.op(Op::Rotate, &[x, count], kind, span));
        }
        let [x] = self.arguments(call)?;
        let x = self.convert(x, kind)?;
        let x = self.reusable(x);
        let width = 8 * self.size(kind, "the operand", span)? as u32;
        let count = match function {
            Bits::Reverse(group) => return Ok(self.reversed(x, width, group, call)),
            Bits::Abs => {
                let sign = self.with_constant(Op::Shr, x, (width - 1).into(), call);
                let flipped = self.op(Op::Xor, &[x, sign], kind, span);
                return Ok(self.op(Op::SubNowrap, &[flipped, sign], kind, span));
            }
            Bits::LeadingSigns => {
                let sign = self.with_constant(Op::Shr, x, (width - 1).into(), call);
                let flipped = self.op(Op::Xor, &[x, sign], kind, span);
                let zeros = self.op(Op::Clz, &[flipped], kind, span);
                self.with_constant(Op::Sub, zeros, 1, call)
            }
            Bits::LeadingZeros => self.op(Op::Clz, &[x], kind, span),
            Bits::TrailingZeros | Bits::FirstSet => {
                let below = self.with_constant(Op::Sub, x, 1, call);
                let clear = self.op(Op::Not, &[x], kind, span);
                let trailing = self.op(Op::And, &[below, clear], kind, span);
                self.op(Op::Popcount, &[trailing], kind, span)
            }
            _ => self.op(Op::Popcount, &[x], kind, span),
        };
        let count = self.convert(count, Kind::INT)?;
        match function {
            Bits::Parity => Ok(self.with_constant(Op::And, count, 1, call)),
            Bits::FirstSet => {
                let (position, is_set) =
                    (self.with_constant(Op::Add, count, 1, call), self.truth(x)?);
                let is_set = self.promote(is_set);
                Ok(self.op(Op::Mul, &[position, is_set], Kind::INT, span))
            }
            Bits::LeadingZeros | Bits::TrailingZeros => self.undefined_for_zero(x, count, call),
            _ => Ok(count),
        }
    }

    /// Clang gives no value to the count of zeros in 0, and its drivers differ there.
    fn undefined_for_zero(&mut self, x: Expr, count: Expr, call: Call) -> Result<Expr> {
        if self.try_integer(x).is_some_and(|x| x != 0) {
            return Ok(count);
        }
        let (is_defined, count) = (self.truth(x)?, self.read_once(count));
        let undefined =
            self.value(ExprKind::Undefined("the count of zeros in 0"), Kind::INT, call.span);
        // Undefined bits read as zero, which leaves the count as the unchecked result.
        let spoiled = self.op(Op::Xor, &[count, undefined], Kind::INT, call.span);
        Ok(self.op(Op::Choose, &[is_defined, count, spoiled], Kind::INT, call.span))
    }

    /// Swaps the halves, then the halves of each half, and so on down to groups of `group` bits.
    fn reversed(&mut self, mut x: Expr, width: u32, group: u32, call: Call) -> Expr {
        let kind = self.kind(x);
        for level in (group.ilog2()..width.ilog2()).rev() {
            let distance = 1 << level;
            let lower_halves = u128::MAX / ((1 << distance) + 1);
            let lower = self.with_constant(Op::And, x, lower_halves, call);
            let raised = self.with_constant(Op::Shl, lower, distance, call);
            let upper = self.with_constant(Op::Shr, x, distance, call);
            let lowered = self.with_constant(Op::And, upper, lower_halves, call);
            let swapped = self.op(Op::Or, &[raised, lowered], kind, call.span);
            x = self.reusable(swapped);
        }
        x
    }

    fn with_constant(&mut self, op: Op, x: Expr, bits: u128, call: Call) -> Expr {
        let kind = self.kind(x);
        let y = self.integer_literal(kind, bits, call.span);
        self.op(op, &[x, y], kind, call.span)
    }

    /// As `read_once`, but a constant integer stays a constant.
    fn reusable(&mut self, x: Expr) -> Expr {
        match self.try_integer(x) {
            Some(value) => self.integer_literal(self.kind(x), value.cast_unsigned(), self.span(x)),
            None => self.read_once(x),
        }
    }
}
