//! What a gang can compute more cheaply than by doing in each lane what one work-item would.

use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use refkern_ir::{Op, Scalar};

use super::{
    shapes::Shape,
    widen::{Form, Widener},
};
use crate::lanes::{Fault, Pure, Ty, Val};

const MAX_INT: u64 = i32::MAX as u64;

impl Widener<'_> {
    /// The lanes in which a comparison holds, where one side counts the lanes and cannot wrap.
    pub fn lanes_of_comparison(&mut self, cc: IntCC, x: Val, y: Val) -> Option<Val> {
        let counts = |val: Val| {
            self.shapes.of[val] == Shape::Linear(Some(1)) && self.old[val].max <= MAX_INT
        };
        let (cc, x, y) =
            if counts(x) { (cc, x, y) } else { counts(y).then_some((cc.swap_args(), y, x))? };
        let Form::Uniform(mut limit) = self.form(y) else { return None };
        let (first, signed, width) = (self.linear(x).0, cc.unsigned() != cc, u64::from(self.width));
        let (b, mask_type) = (&mut self.b, self.tables.mask_type());
        if cc == IntCC::Equal && b.values.constant(first) == Some(0) && b.values[limit].max < width
        {
            let one = b.constant(mask_type, 1);
            return Some(b.binary(Pure::Shl, one, limit));
        }
        if b.ty(limit) == Ty::I64 && b.values[limit].max > MAX_INT {
            limit = b.with(if signed { Pure::SMin } else { Pure::UMin }, limit, 1 << 32);
            limit = b.with(Pure::SMax, limit, u64::MAX);
        }
        let limit =
            b.cast(if signed { Pure::SignExtend } else { Pure::ZeroExtend }, Ty::I64, limit);
        let first = b.cast(Pure::ZeroExtend, Ty::I64, first);
        let distance = b.binary(Pure::Sub, limit, first);
        // The lanes below the limit, and those not above it.
        let [below, up_to] = [0, 1].map(|extra| {
            let count = b.with(Pure::Add, distance, extra);
            let count = b.with(Pure::SMin, count, width);
            let (count, one) = (b.with(Pure::SMax, count, 0), b.int64(1));
            let mut next = b.binary(Pure::Shl, one, count);
            if width == 64 {
                // The shift's count has wrapped.
                let is_all = b.with(Pure::UShr, count, 6);
                next = b.binary(Pure::Sub, next, is_all);
            }
            let lanes = b.with(Pure::Sub, next, 1);
            b.cast(Pure::Truncate, mask_type, lanes)
        });
        let (lanes, inverted) = match cc.unsigned() {
            IntCC::Equal | IntCC::NotEqual => {
                (b.binary(Pure::Xor, below, up_to), cc == IntCC::NotEqual)
            }
            IntCC::UnsignedLessThan => (below, false),
            IntCC::UnsignedLessThanOrEqual => (up_to, false),
            IntCC::UnsignedGreaterThan => (up_to, true),
            _ => (below, true),
        };
        Some(b.with(Pure::Xor, lanes, if inverted { u64::MAX >> (64 - width) } else { 0 }))
    }

    /// Whether an `int` operation on values that are linear in the lane may overflow. It cannot if
    /// its operands and its exact result are in range in the first lane and in the last.
    pub fn suspect_overflow(&mut self, fault: &Fault, operands: &[Val]) -> Option<Val> {
        let (&Fault::Overflow(op, Scalar::I32), &[x, y]) = (fault, operands) else { return None };
        let [of_x, of_y] = [x, y].map(|val| self.shapes.of[val]);
        let op = match op {
            _ if of_x == Shape::Varying || of_y == Shape::Varying => return None,
            _ if of_x == Shape::Uniform && of_y == Shape::Uniform => return None,
            Op::AddNowrap => Pure::Add,
            Op::SubNowrap => Pure::Sub,
            Op::MulNowrap if of_x == Shape::Uniform || of_y == Shape::Uniform => Pure::Mul,
            _ => return None,
        };
        let mut must_fit = Vec::new();
        let [x, y] = [x, y].map(|val| {
            let (base, stride) = self.linear(val);
            let [first, stride] = [base, stride].map(|v| self.b.cast(Pure::SignExtend, Ty::I64, v));
            let last = self.b.add_scaled(first, stride, u64::from(self.width) - 1);
            must_fit.extend((last != first && self.old[val].max > MAX_INT).then_some(last));
            [first, last]
        });
        must_fit.extend([0, 1].map(|end| self.b.binary(op, x[end], y[end])));
        let biased = must_fit.into_iter().fold(self.b.int64(0), |all, end| {
            let biased = self.b.with(Pure::Add, end, 1 << 31);
            self.b.binary(Pure::Or, all, biased)
        });
        let high = self.b.with(Pure::UShr, biased, 32);
        Some(self.b.compare_with(IntCC::NotEqual, high, 0))
    }

    /// Whether a condition may hold in any lane, where it asks if 64-bit values that are linear in
    /// the lane reach a limit. With a short stride, one of the two ends is then at the limit too.
    pub fn suspect_excess(&mut self, condition: Val, depth: u32) -> Option<Val> {
        const STRIDE_BITS: u32 = 40;
        if let Form::Uniform(holds) = self.form(condition) {
            return Some(holds);
        }
        match self.old.def(condition).filter(|_| depth > 0)? {
            (Pure::And, &[x, _]) => self.suspect_excess(x, depth - 1),
            (Pure::Or, &[x, y]) => {
                let x = self.suspect_excess(x, depth - 1)?;
                let y = self.suspect_excess(y, depth - 1)?;
                Some(self.b.binary(Pure::Or, x, y))
            }
            (Pure::ICmp(cc @ IntCC::UnsignedGreaterThanOrEqual), &[x, limit]) => {
                let limit = self.old.constant(limit).filter(|&limit| limit <= 1 << 63)?;
                if self.old[x].ty != Ty::I64 || self.shapes.of[x] == Shape::Varying {
                    return None;
                }
                let (first, stride) = self.linear(x);
                let b = &mut self.b;
                let last = b.add_scaled(first, stride, u64::from(self.width) - 1);
                let further = b.binary(Pure::UMax, first, last);
                let biased = b.with(Pure::Add, stride, 1 << (STRIDE_BITS - 1));
                let is_long = b.compare_with(cc, biased, 1 << STRIDE_BITS);
                let reaches = b.compare_with(cc, further, limit);
                Some(b.binary(Pure::Or, reaches, is_long))
            }
            _ => None,
        }
    }

    /// Vector units divide no integers. But a quotient of 32-bit ones that is no integer lies too
    /// far from one for a double to round onto it.
    pub fn divide_as_doubles(&mut self, op: Pure, x: Val, y: Val) -> Val {
        /// Adding this leaves an integer's own bits at the low end of the sum's.
        const ROUNDER: f64 = (3u64 << 51) as f64;
        let b = &mut self.b;
        let convert = if matches!(op, Pure::SDiv | Pure::SRem) {
            Pure::FromSigned
        } else {
            Pure::FromUnsigned
        };
        let [dividend, divisor] = [x, y].map(|val| b.pure(convert, Ty::F64, &[val]));
        let ratio = b.binary(Pure::FDiv, dividend, divisor);
        let whole = b.unary(Pure::RoundToZero, ratio);
        let shifted = b.with(Pure::FAdd, whole, ROUNDER.to_bits());
        let bits = b.cast(Pure::Bitcast, Ty::I64, shifted);
        let quotient = b.cast(Pure::Truncate, Ty::I32, bits);
        if matches!(op, Pure::SRem | Pure::URem) {
            let product = b.binary(Pure::Mul, quotient, y);
            return b.binary(Pure::Sub, x, product);
        }
        let is_zero = b.compare_with(IntCC::Equal, y, 0);
        b.select(is_zero, y, quotient)
    }
}
