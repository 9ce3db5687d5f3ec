//! One component of each primitive and library op.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use refkern_ir::{Conversion, Op, Scalar, Shape};

use super::Lowering;
use crate::lanes::{Cell, Pure, Routine, Ty, Val};

impl Lowering<'_> {
    pub(super) fn component_op(&mut self, op: Op, scalar: Scalar, args: &[Val]) -> Val {
        if op.info().result == Shape::Truth {
            self.compare(op, scalar, args[0], args[1])
        } else if scalar.is_float() {
            self.float_op(op, scalar, args)
        } else {
            let result = self.int_op(op, scalar, args);
            if scalar == Scalar::Bool { result } else { self.b.through(Cell::of(scalar), result) }
        }
    }

    fn compare(&mut self, op: Op, scalar: Scalar, x: Val, y: Val) -> Val {
        if matches!(scalar, Scalar::Bool | Scalar::F16) {
            let wider = if scalar == Scalar::Bool { Scalar::I32 } else { Scalar::F32 };
            let [x, y] = [x, y].map(|val| self.convert(val, scalar, wider, Conversion::default()));
            return self.compare(op, wider, x, y);
        }
        let (int, float) = match op {
            Op::Eq => (IntCC::Equal, FloatCC::Equal),
            Op::Ne => (IntCC::NotEqual, FloatCC::NotEqual),
            Op::Lt => (IntCC::SignedLessThan, FloatCC::LessThan),
            Op::Le => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
            Op::Gt => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
            Op::Ge => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
            _ => unreachable!("`{}` is expanded before lowering", op.name()),
        };
        if scalar.is_float() {
            return self.b.pure(Pure::FCmp(float), Ty::Bool, &[x, y]);
        }
        self.b.compare(if scalar.is_signed() { int } else { int.unsigned() }, x, y)
    }

    /// The result may have stray bits above a narrow type's own.
    fn int_op(&mut self, op: Op, scalar: Scalar, args: &[Val]) -> Val {
        let b = &mut self.b;
        let by_sign = |signed, unsigned| if scalar.is_signed() { signed } else { unsigned };
        let (x, bits, is_narrow) = (args[0], u64::from(scalar.bits()), scalar.size() < 4);
        let unsigned = |b: &mut crate::lanes::Build| b.with(Pure::And, x, scalar.mask());
        let direct = match op {
            Op::Add | Op::AddNowrap => Pure::Add,
            Op::Sub | Op::SubNowrap => Pure::Sub,
            Op::Mul | Op::MulNowrap => Pure::Mul,
            Op::Div => by_sign(Pure::SDiv, Pure::UDiv),
            Op::Rem => by_sign(Pure::SRem, Pure::URem),
            Op::Min => by_sign(Pure::SMin, Pure::UMin),
            Op::Max => by_sign(Pure::SMax, Pure::UMax),
            Op::And => Pure::And,
            Op::Or => Pure::Or,
            Op::Xor => Pure::Xor,
            Op::Not => return b.not(x),
            Op::Neg | Op::NegNowrap => {
                let zero = b.like(x, 0);
                return b.binary(Pure::Sub, zero, x);
            }
            Op::MulHi if is_narrow => {
                let product = b.binary(Pure::Mul, x, args[1]);
                return b.with(Pure::UShr, product, bits);
            }
            Op::MulHi => by_sign(Pure::SMulHi, Pure::UMulHi),
            Op::Shl | Op::Shr => {
                let count = if is_narrow { b.with(Pure::And, args[1], bits - 1) } else { args[1] };
                let shift = if op == Op::Shl { Pure::Shl } else { by_sign(Pure::SShr, Pure::UShr) };
                return b.binary(shift, x, count);
            }
            Op::Rotate if is_narrow => {
                let (x, count) = (unsigned(b), b.with(Pure::And, args[1], bits - 1));
                let shifted = b.binary(Pure::Shl, x, count);
                let carried = b.with(Pure::UShr, shifted, bits);
                return b.binary(Pure::Or, shifted, carried);
            }
            Op::Rotate => Pure::Rotl,
            Op::Clz => {
                let x = unsigned(b);
                let zeros = b.unary(Pure::Clz, x);
                return b.with(Pure::Sub, zeros, b.ty(x).bits() - bits);
            }
            Op::Popcount => {
                let x = unsigned(b);
                return b.unary(Pure::Popcount, x);
            }
            _ => unreachable!("`{}` is expanded before lowering", op.name()),
        };
        b.binary(direct, x, args[1])
    }

    fn float_op(&mut self, op: Op, scalar: Scalar, args: &[Val]) -> Val {
        let (x, sign_bit) = (args[0], 1 << (scalar.bits() - 1));
        let direct = match op {
            Op::Min | Op::Max | Op::Fmin | Op::Fmax => {
                let beyond = if matches!(op, Op::Min | Op::Fmin) { Op::Lt } else { Op::Gt };
                let mut take_y = self.compare(beyond, scalar, args[1], x);
                if matches!(op, Op::Fmin | Op::Fmax) {
                    let is_nan = self.compare(Op::Ne, scalar, x, x);
                    take_y = self.b.binary(Pure::Or, take_y, is_nan);
                }
                return self.b.select(take_y, args[1], x);
            }
            Op::Copysign => {
                let ty = self.b.ty(x);
                let [magnitude, sign] =
                    [(x, sign_bit - 1), (args[1], sign_bit)].map(|(val, mask)| {
                        let bits = self.b.cast(Pure::Bitcast, ty.int(), val);
                        self.b.with(Pure::And, bits, mask)
                    });
                let bits = self.b.binary(Pure::Or, magnitude, sign);
                return self.b.cast(Pure::Bitcast, ty, bits);
            }
            Op::Neg if scalar == Scalar::F16 => return self.b.with(Pure::Xor, x, sign_bit),
            Op::Fabs if scalar == Scalar::F16 => return self.b.with(Pure::And, x, sign_bit - 1),
            // A `float` has enough bits that rounding these twice does no harm.
            Op::Add
            | Op::Sub
            | Op::Mul
            | Op::Div
            | Op::Sqrt
            | Op::Floor
            | Op::Ceil
            | Op::Trunc
            | Op::Rint
                if scalar == Scalar::F16 =>
            {
                let single = |&arg: &Val| self.b.pure(Pure::HalfOperand, Ty::F32, &[arg]);
                let singles: Vec<Val> = args.iter().map(single).collect();
                let single = self.float_op(op, Scalar::F32, &singles);
                return self.b.pure(Pure::HalfResult, Ty::I32, &[single]);
            }
            _ if scalar == Scalar::F16 => Pure::Call(Routine::Math(op, scalar)),
            Op::Add => Pure::FAdd,
            Op::Sub => Pure::FSub,
            Op::Mul => Pure::FMul,
            Op::Div => Pure::FDiv,
            Op::Neg => Pure::FNeg,
            Op::Fabs => Pure::FAbs,
            Op::Sqrt => Pure::Sqrt,
            Op::Fma => Pure::Fma,
            Op::Floor => Pure::Floor,
            Op::Ceil => Pure::Ceil,
            Op::Trunc => Pure::RoundToZero,
            Op::Rint => Pure::RoundToEven,
            _ => Pure::Call(Routine::Math(op, scalar)),
        };
        let ty = if op.info().result == Shape::Ints { Ty::I32 } else { Ty::of(scalar) };
        self.b.pure(direct, ty, args)
    }
}
