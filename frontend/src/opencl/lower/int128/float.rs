//! Conversions between 128-bit integers and floats.

use refkern_ir::{self as ir, Conversion, Op, Scalar, Value};

use super::{Arithmetic, Halves};

impl Arithmetic<'_, '_, '_> {
    pub(super) fn nearest_float(&mut self, x: Halves, to: Scalar, is_signed: bool) -> Value {
        if is_signed {
            let (is_negative, magnitude) = self.sign_and_magnitude(x);
            let magnitude = self.nearest_float(magnitude, to, false);
            let negated = self.op(Op::Neg, [magnitude]);
            return self.op(Op::Choose, [is_negative, negated, magnitude]);
        }
        // The top 64 bits round as the whole does, once their last says whether any other is set.
        let (word_bits, zeros) = (self.word(64), self.op(Op::Clz, [x.high]));
        let dropped = self.op(Op::Sub, [word_bits, zeros]);
        let top = self.shift_right(x, dropped, false);
        let restored = self.shift_left(top, dropped);
        let is_inexact = self.op(Op::Ne, [restored.low, x.low]);
        let sticky = self.convert(is_inexact, Scalar::U64);
        let top = self.op(Op::Or, [top.low, sticky]);
        let operands = [self.convert(top, to), self.convert(dropped, Scalar::I32)];
        self.op(Op::Ldexp, operands)
    }

    /// As at 64 bits, a float that is out of range is a fault, and saturates.
    pub(super) fn truncated_float(&mut self, x: Value, from: Scalar, is_signed: bool) -> Halves {
        let scalar = if from == Scalar::F16 { Scalar::F32 } else { from };
        let x = self.convert(x, scalar);
        let whole = self.op(Op::Trunc, [x]);
        let words = self.scaled(whole, -64);
        let floor = self.op(Op::Floor, [words]);
        // This is out of range exactly if the whole is, and the checkers find it.
        let checked = self.convert(floor, if is_signed { Scalar::I64 } else { Scalar::U64 });
        let high = self.convert(checked, Scalar::U64);

        let whole_words = self.op(Op::Trunc, [words]);
        let multiple = self.scaled(whole_words, 64);
        let rest = self.op(Op::Sub, [whole, multiple]);
        let magnitude = self.op(Op::Fabs, [rest]);
        let saturating =
            ir::Expr::Convert(magnitude, Conversion { saturate: true, rounding: None });
        let magnitude = self.body.define(saturating, ir::Type::U64, self.span);
        let (is_negative, negated) = (self.op(Op::Signbit, [x]), self.op(Op::Neg, [magnitude]));
        let low = self.op(Op::Choose, [is_negative, negated, magnitude]);

        let limit = 2f64.powi(if is_signed { 63 } else { 64 });
        let [least, limit] = [if is_signed { -limit } else { 0.0 }, limit].map(|bound| {
            let bits =
                refkern_math::convert(Scalar::F64, scalar, Conversion::default(), bound.to_bits());
            self.body.constant(scalar, bits, self.span)
        });
        let bounds = [self.op(Op::Ge, [floor, least]), self.op(Op::Lt, [floor, limit])];
        let fits = self.op(Op::And, bounds);
        // Of the high halves that saturation gives, only the greatest is odd.
        let odd = self.with(Op::And, high, 1);
        let saturated = self.op(Op::Neg, [odd]);
        Halves { low: self.op(Op::Choose, [fits, low, saturated]), high }
    }

    fn scaled(&mut self, x: Value, exponent: i32) -> Value {
        let exponent = self.body.constant(Scalar::I32, exponent.cast_unsigned().into(), self.span);
        self.op(Op::Ldexp, [x, exponent])
    }
}
