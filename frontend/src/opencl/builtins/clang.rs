//! The `__builtin_` functions that real kernels borrow from clang.

use refkern_ir::{Op, Scalar};

use super::Call;
use crate::opencl::{
    check::Checker,
    report::Result,
    tree::{Expr, ExprKind, Intrinsic, Lanes},
    types::Kind,
};

#[derive(Clone, Copy)]
pub enum Clang {
    Expect,
    /// It tells an optimiser something, and evaluates nothing.
    Hint,
    /// With the finding's message.
    Trap(&'static str),
    IsConstant,
    Literal(Scalar, u64),
    /// Counts bits of an unsigned integer of this type.
    Count(Op, Scalar),
    ShuffleVector,
}

impl Clang {
    pub fn from_name(name: &str) -> Option<Clang> {
        // The predefined macros spell their built-ins so, since to use those macros is portable.
        let name = name.strip_prefix("__builtin_").or_else(|| name.strip_prefix("__refkern_"))?;
        Some(match name {
            "expect" => Clang::Expect,
            "assume" => Clang::Hint,
            "trap" => Clang::Trap("`__builtin_trap` was reached"),
            "debugtrap" => Clang::Trap("`__builtin_debugtrap` was reached"),
            "unreachable" => Clang::Trap("`__builtin_unreachable` was reached"),
            "constant_p" => Clang::IsConstant,
            "inff" | "huge_valf" => Clang::Literal(Scalar::F32, f32::INFINITY.to_bits().into()),
            "inf" | "huge_val" => Clang::Literal(Scalar::F64, f64::INFINITY.to_bits()),
            "nanf" => Clang::Literal(Scalar::F32, 0x7fc0_0000),
            "nan" => Clang::Literal(Scalar::F64, 0x7ff8 << 48),
            "clz" => Clang::Count(Op::Clz, Scalar::U32),
            "clzl" => Clang::Count(Op::Clz, Scalar::U64),
            "popcount" => Clang::Count(Op::Popcount, Scalar::U32),
            "popcountl" => Clang::Count(Op::Popcount, Scalar::U64),
            "shufflevector" => Clang::ShuffleVector,
            _ => return None,
        })
    }
}

impl Checker<'_> {
    pub(super) fn clang_builtin(&mut self, builtin: Clang, call: Call) -> Result<Expr> {
        let span = call.span;
        match builtin {
            Clang::Expect => {
                let [value, expected] = self.arguments(call)?;
                let value = self.cast(value, Kind::LONG, span)?;
                let is_constant = self.try_integer(expected).is_some();
                Ok(if is_constant { value } else { self.sequence(&[expected], value, span) })
            }
            Clang::Hint => Ok(self.effects(&[], span)),
            Clang::Trap(message) => {
                let [] = self.arguments(call)?;
                Ok(self.intrinsic(Intrinsic::Trap(message), &[], Kind::Void, span))
            }
            Clang::IsConstant => {
                let [value] = self.arguments(call)?;
                let is_constant = self.constant(value).is_ok();
                Ok(self.literal(Scalar::I32, is_constant.into(), span))
            }
            Clang::Literal(scalar, bits) => Ok(self.literal(scalar, bits, span)),
            Clang::Count(op, scalar) => {
                let [value] = self.arguments(call)?;
                let value = self.convert(value, Kind::Scalar(scalar))?;
                let count = self.op(op, &[value], Kind::Scalar(scalar), span);
                self.convert(count, Kind::INT)
            }
            Clang::ShuffleVector => self.shuffle_vector(call),
        }
    }

    fn shuffle_vector(&mut self, call: Call) -> Result<Expr> {
        let [first, second, ref indices @ ..] = *call.args else { return self.mismatch(call) };
        let kind = self.kind(first);
        let (Kind::Vector(lane, count), 2..=4 | 8 | 16, true) =
            (kind, indices.len(), kind == self.kind(second))
        else {
            return self.mismatch(call);
        };
        let vectors = [first, second].map(|vector| self.read_once(vector));
        let mut parts = Vec::new();
        for &index in indices {
            // -1 asks for any value.
            let index = self.integer(index)?.max(0) as usize;
            let Some(&vector) = vectors.get(index / usize::from(count)) else {
                return self.mismatch(call);
            };
            parts.push(self.lanes(vector, Lanes::from_slice(&[index as u8 % count]), call.span));
        }
        let result = Kind::Vector(lane, parts.len() as u8);
        let composed = self.value(ExprKind::Compose(parts.into()), result, call.span);
        Ok(self.after_operands(&vectors, composed, call.span))
    }
}
