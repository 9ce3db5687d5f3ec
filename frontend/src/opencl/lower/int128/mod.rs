//! 128-bit integers, which the IR holds as two `u64` components, the low one first.
//!
//! No code here branches, so an undefined operand gives an undefined result and no finding.

mod division;
mod float;

use refkern_ir::{self as ir, Op, Scalar, Span, Value};
use smallvec::SmallVec;

use super::body::BodyLowering;
use crate::opencl::types::Kind;

pub const TYPE: ir::Type = ir::Type::Vector(Scalar::U64, 2);

/// Two `u64` values.
#[derive(Clone, Copy)]
struct Halves {
    low: Value,
    high: Value,
}

/// Emits the statements of one operation.
struct Arithmetic<'b, 'a, 'm> {
    body: &'b mut BodyLowering<'a, 'm>,
    span: Span,
}

impl BodyLowering<'_, '_> {
    /// An op whose first operand has the type `kind`.
    pub fn operation(&mut self, op: Op, kind: Kind, operands: &[Value], span: Span) -> Value {
        let Kind::Int128 { is_signed } = kind else { return self.op(op, operands, span) };
        let mut arithmetic = Arithmetic { body: self, span };
        let halves: SmallVec<[Halves; 2]> = operands.iter().map(|&x| arithmetic.split(x)).collect();
        arithmetic.apply(op, halves[0], halves[halves.len() - 1], is_signed)
    }

    /// An integer constant of the type `kind`.
    pub fn integer(&mut self, kind: Kind, bits: u128, span: Span) -> Value {
        if let Some(scalar) = kind.scalar() {
            return self.constant(scalar, bits as u64 & scalar.mask(), span);
        }
        let mut arithmetic = Arithmetic { body: self, span };
        let halves = arithmetic.constant(bits);
        arithmetic.join(halves)
    }

    /// Converts between scalars, of which at least one has 128 bits.
    pub fn convert_int128(&mut self, value: Value, from: Kind, to: Kind, span: Span) -> Value {
        let mut arithmetic = Arithmetic { body: self, span };
        match (from, to) {
            (Kind::Scalar(scalar), _) => {
                let halves = if scalar.is_float() {
                    arithmetic.truncated_float(value, scalar, to.is_signed())
                } else {
                    arithmetic.extended(value, scalar.is_signed())
                };
                arithmetic.join(halves)
            }
            (_, Kind::Scalar(scalar)) => {
                let halves = arithmetic.split(value);
                match scalar {
                    Scalar::Bool => arithmetic.has_bits(halves),
                    _ if scalar.is_int() => arithmetic.convert(halves.low, scalar),
                    _ => arithmetic.nearest_float(halves, scalar, from.is_signed()),
                }
            }
            _ => value,
        }
    }
}

/// Single values.
impl Arithmetic<'_, '_, '_> {
    fn op<const N: usize>(&mut self, op: Op, operands: [Value; N]) -> Value {
        self.body.op(op, &operands, self.span)
    }

    fn word(&mut self, bits: u64) -> Value {
        self.body.constant(Scalar::U64, bits, self.span)
    }

    /// An op on a `u64` and a constant.
    fn with(&mut self, op: Op, x: Value, bits: u64) -> Value {
        let y = self.word(bits);
        self.op(op, [x, y])
    }

    fn convert(&mut self, x: Value, to: Scalar) -> Value {
        self.body.convert(x, to, self.span)
    }

    /// `x >> count`, with the sign kept if there is one.
    fn word_right(&mut self, x: Value, count: Value, is_signed: bool) -> Value {
        let scalar = if is_signed { Scalar::I64 } else { Scalar::U64 };
        let operands = [x, count].map(|operand| self.convert(operand, scalar));
        let shifted = self.op(Op::Shr, operands);
        self.convert(shifted, Scalar::U64)
    }

    /// The word that extends `x`.
    fn extension(&mut self, x: Value, is_signed: bool) -> Value {
        if !is_signed {
            return self.word(0);
        }
        let top = self.word(63);
        self.word_right(x, top, true)
    }

    fn has_top_bit(&mut self, x: Value) -> Value {
        self.with(Op::Ge, x, 1 << 63)
    }
}

/// Pairs.
impl Arithmetic<'_, '_, '_> {
    fn split(&mut self, x: Value) -> Halves {
        let [low, high] = [0, 1].map(|component| self.body.swizzle(x, &[component], self.span));
        Halves { low, high }
    }

    fn join(&mut self, x: Halves) -> Value {
        self.body.define(ir::Expr::Compose([x.low, x.high][..].into()), TYPE, self.span)
    }

    fn constant(&mut self, bits: u128) -> Halves {
        Halves { low: self.word(bits as u64), high: self.word((bits >> 64) as u64) }
    }

    fn extended(&mut self, x: Value, is_signed: bool) -> Halves {
        let low = self.convert(x, Scalar::U64);
        Halves { low, high: self.extension(low, is_signed) }
    }

    fn apply(&mut self, op: Op, x: Halves, y: Halves, is_signed: bool) -> Value {
        let result = match op {
            Op::Eq | Op::Ne | Op::Lt | Op::Le | Op::Gt | Op::Ge => {
                return self.compare(op, x, y, is_signed);
            }
            Op::Not => Halves { low: self.op(op, [x.low]), high: self.op(op, [x.high]) },
            Op::Add => self.add(x, y),
            Op::Sub => self.subtract(x, y),
            Op::Mul => self.multiply(x, y),
            Op::Neg => self.negate(x),
            Op::AddNowrap | Op::SubNowrap => self.signed_sum(op == Op::SubNowrap, x, y),
            Op::MulNowrap => self.signed_product(x, y),
            Op::NegNowrap => {
                let zero = self.constant(0);
                self.signed_sum(true, zero, x)
            }
            Op::Div | Op::Rem => self.divide(op, x, y, is_signed),
            Op::Shl => self.shift_left(x, y.low),
            Op::Shr => self.shift_right(x, y.low, is_signed),
            Op::Clz | Op::Popcount => self.count(op, x),
            _ => self.each_half(op, x, y),
        };
        self.join(result)
    }

    fn each_half(&mut self, op: Op, x: Halves, y: Halves) -> Halves {
        Halves { low: self.op(op, [x.low, y.low]), high: self.op(op, [x.high, y.high]) }
    }

    fn choose(&mut self, condition: Value, x: Halves, y: Halves) -> Halves {
        Halves {
            low: self.op(Op::Choose, [condition, x.low, y.low]),
            high: self.op(Op::Choose, [condition, x.high, y.high]),
        }
    }

    fn has_bits(&mut self, x: Halves) -> Value {
        let bits = self.op(Op::Or, [x.low, x.high]);
        self.with(Op::Ne, bits, 0)
    }

    fn compare(&mut self, op: Op, x: Halves, y: Halves, is_signed: bool) -> Value {
        let scalar = if is_signed { Scalar::I64 } else { Scalar::U64 };
        let highs = [x.high, y.high].map(|high| self.convert(high, scalar));
        let (by_low, by_high) = (self.op(op, [x.low, y.low]), self.op(op, highs));
        let is_tied = self.op(Op::Eq, highs);
        self.op(Op::Choose, [is_tied, by_low, by_high])
    }

    fn add(&mut self, x: Halves, y: Halves) -> Halves {
        let sum = self.each_half(Op::Add, x, y);
        let carries = self.op(Op::Lt, [sum.low, x.low]);
        let carry = self.convert(carries, Scalar::U64);
        Halves { high: self.op(Op::Add, [sum.high, carry]), ..sum }
    }

    fn subtract(&mut self, x: Halves, y: Halves) -> Halves {
        let difference = self.each_half(Op::Sub, x, y);
        let borrows = self.op(Op::Lt, [x.low, y.low]);
        let borrow = self.convert(borrows, Scalar::U64);
        Halves { high: self.op(Op::Sub, [difference.high, borrow]), ..difference }
    }

    fn negate(&mut self, x: Halves) -> Halves {
        let zero = self.constant(0);
        self.subtract(zero, x)
    }

    fn negate_if(&mut self, condition: Value, x: Halves) -> Halves {
        let negated = self.negate(x);
        self.choose(condition, negated, x)
    }

    /// Whether a signed number is negative, and its magnitude.
    fn sign_and_magnitude(&mut self, x: Halves) -> (Value, Halves) {
        let is_negative = self.has_top_bit(x.high);
        (is_negative, self.negate_if(is_negative, x))
    }

    fn full_product(&mut self, x: Value, y: Value) -> Halves {
        Halves { low: self.op(Op::Mul, [x, y]), high: self.op(Op::MulHi, [x, y]) }
    }

    fn multiply(&mut self, x: Halves, y: Halves) -> Halves {
        let mut product = self.full_product(x.low, y.low);
        for factors in [[x.low, y.high], [x.high, y.low]] {
            let cross = self.op(Op::Mul, factors);
            product.high = self.op(Op::Add, [product.high, cross]);
        }
        product
    }

    /// `result`, by way of a 64-bit sum that overflows exactly if the 128-bit operation did. The
    /// checkers find that sum.
    fn unless_overflowing(&mut self, overflows: Value, result: Halves) -> Halves {
        let largest = self.body.constant(Scalar::I64, i64::MAX as u64, self.span);
        let excess = self.convert(overflows, Scalar::I64);
        let checked = self.op(Op::AddNowrap, [largest, excess]);
        let wrapped = self.op(Op::Add, [largest, excess]);
        let zero = self.op(Op::Xor, [checked, wrapped]);
        let zero = self.convert(zero, Scalar::U64);
        self.each_half(Op::Or, result, Halves { low: zero, high: zero })
    }

    fn signed_sum(&mut self, subtracts: bool, x: Halves, y: Halves) -> Halves {
        let result = if subtracts { self.subtract(x, y) } else { self.add(x, y) };
        let lost_sign = self.op(Op::Xor, [x.high, result.high]);
        let added_sign = self.op(Op::Xor, [y.high, if subtracts { x.high } else { result.high }]);
        let both = self.op(Op::And, [lost_sign, added_sign]);
        let overflows = self.has_top_bit(both);
        self.unless_overflowing(overflows, result)
    }

    fn signed_product(&mut self, x: Halves, y: Halves) -> Halves {
        let result = self.multiply(x, y);
        let [(x_sign, x), (y_sign, y)] = [x, y].map(|factor| self.sign_and_magnitude(factor));
        // If the product fits, one magnitude has no high half.
        let is_x_narrower = self.op(Op::Lt, [x.high, y.high]);
        let (narrow, wide) = (self.choose(is_x_narrower, x, y), self.choose(is_x_narrower, y, x));
        let lower = self.full_product(narrow.low, wide.low);
        let upper = self.full_product(narrow.low, wide.high);
        let carry = self.extended(lower.high, false);
        let upper = self.add(upper, carry);
        let exceeds_128_bits = self.has_bits(Halves { low: narrow.high, high: upper.high });

        let is_negative = self.op(Op::Xor, [x_sign, y_sign]);
        let [least, greatest] = [1 << 127, (1 << 127) - 1].map(|bits| self.constant(bits));
        let limit = self.choose(is_negative, least, greatest);
        let exceeds_limit = self.compare(Op::Gt, Halves { high: upper.low, ..lower }, limit, false);
        let overflows = self.op(Op::Or, [exceeds_128_bits, exceeds_limit]);
        self.unless_overflowing(overflows, result)
    }

    /// Whether a shift by `count` modulo 128 moves one half past the other.
    fn crosses_halves(&mut self, count: Value) -> Value {
        let bit = self.with(Op::And, count, 64);
        self.with(Op::Ne, bit, 0)
    }

    /// The bits that a shift of `word` by `count` moves into the other half, where they are
    /// reached by shifting the `opposite` way. Two steps make a shift by 64 possible.
    fn shifted_out(&mut self, opposite: Op, word: Value, count: Value) -> Value {
        let (once, rest) = (self.with(opposite, word, 1), self.op(Op::Not, [count]));
        self.op(opposite, [once, rest])
    }

    fn shift_left(&mut self, x: Halves, count: Value) -> Halves {
        let [low, high] = [x.low, x.high].map(|half| self.op(Op::Shl, [half, count]));
        let carried = self.shifted_out(Op::Shr, x.low, count);
        let near = Halves { low, high: self.op(Op::Or, [high, carried]) };
        let far = Halves { low: self.word(0), high: low };
        let is_far = self.crosses_halves(count);
        self.choose(is_far, far, near)
    }

    fn shift_right(&mut self, x: Halves, count: Value, is_signed: bool) -> Halves {
        let (low, high) =
            (self.op(Op::Shr, [x.low, count]), self.word_right(x.high, count, is_signed));
        let carried = self.shifted_out(Op::Shl, x.high, count);
        let near = Halves { low: self.op(Op::Or, [low, carried]), high };
        let far = Halves { low: high, high: self.extension(x.high, is_signed) };
        let is_far = self.crosses_halves(count);
        self.choose(is_far, far, near)
    }

    /// `Clz` or `Popcount`.
    fn count(&mut self, op: Op, x: Halves) -> Halves {
        let [low, high] = [x.low, x.high].map(|half| self.op(op, [half]));
        let mut count = self.op(Op::Add, [low, high]);
        if op == Op::Clz {
            let has_high_half = self.with(Op::Ne, x.high, 0);
            count = self.op(Op::Choose, [has_high_half, high, count]);
        }
        self.extended(count, false)
    }
}
