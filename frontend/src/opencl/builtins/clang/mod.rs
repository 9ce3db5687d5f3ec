//! The `__builtin_` functions that real kernels borrow from clang.

mod bits;
mod float;
mod overflow;
mod vector;

use refkern_ir::{Conversion, Op, Scalar, Space};

use self::{bits::Bits, float::Math, overflow::Overflow};
use super::Call;
use crate::opencl::{
    check::Checker,
    report::{Result, fail},
    tree::{ByteOp, Components, Expr, ExprKind, Intrinsic},
    types::{Kind, Type},
};

#[derive(Clone, Copy)]
pub enum Clang {
    Expect,
    /// It tells an optimiser something, and evaluates nothing.
    Assume,
    AssumeAligned,
    Prefetch,
    /// With the finding's message.
    Trap(&'static str),
    IsConstant,
    Literal(Scalar, u64),
    Bits(Bits, Kind),
    Overflow(Overflow),
    Carry(Op, Kind),
    Math(Math),
    InfinitySign,
    Classify,
    Elementwise(Op),
    Reduce(Op),
    StringLength,
    Bytes(ByteOp),
    Printf,
    ShuffleVector,
}

impl Clang {
    pub fn from_name(name: &str) -> Option<Clang> {
        // The predefined macros spell their built-ins so, since to use those macros is portable.
        if let Some(name) = name.strip_prefix("__refkern_") {
            return Clang::literal(name);
        }
        Some(match name.strip_prefix("__builtin_")? {
            "expect" | "expect_with_probability" | "unpredictable" => Clang::Expect,
            "assume" => Clang::Assume,
            "assume_aligned" => Clang::AssumeAligned,
            "prefetch" => Clang::Prefetch,
            "trap" => Clang::Trap("`__builtin_trap` was reached"),
            "debugtrap" => Clang::Trap("`__builtin_debugtrap` was reached"),
            "unreachable" => Clang::Trap("`__builtin_unreachable` was reached"),
            "constant_p" => Clang::IsConstant,
            "memcpy" | "memcpy_inline" => Clang::Bytes(ByteOp::Copy),
            "memmove" => Clang::Bytes(ByteOp::Move),
            "memset" | "memset_inline" => Clang::Bytes(ByteOp::Set),
            "printf" => Clang::Printf,
            "shufflevector" => Clang::ShuffleVector,
            "isinf_sign" => Clang::InfinitySign,
            "fpclassify" => Clang::Classify,
            "strlen" => Clang::StringLength,
            name if let Some(rest) = name.strip_prefix("elementwise_") => {
                Clang::Elementwise(vector::elementwise(rest)?)
            }
            name if let Some(rest) = name.strip_prefix("reduce_") => {
                Clang::Reduce(vector::reduction(rest)?)
            }
            name if let Some((op, kind)) = overflow::with_carry(name) => Clang::Carry(op, kind),
            name => Clang::literal(name)
                .or_else(|| Math::from_name(name).map(Clang::Math))
                .or_else(|| Overflow::from_name(name).map(Clang::Overflow))
                .or_else(|| Bits::from_name(name).map(|(bits, kind)| Clang::Bits(bits, kind)))?,
        })
    }

    fn literal(name: &str) -> Option<Clang> {
        float::typed_names(name).find_map(|(name, scalar)| {
            let bits = match name {
                "inf" | "huge_val" => f64::INFINITY.to_bits(),
                "nan" => 0x7ff8 << 48,
                _ => return None,
            };
            let bits = refkern_math::convert(Scalar::F64, scalar, Conversion::default(), bits);
            Some(Clang::Literal(scalar, bits))
        })
    }
}

/// `int`, `long` or `long long`, by the letters that a built-in's name has for it.
fn integer_type(length: &str, is_signed: bool) -> Option<Kind> {
    match length {
        "" => Scalar::int(4, is_signed).map(Kind::Scalar),
        "l" => Scalar::int(8, is_signed).map(Kind::Scalar),
        "ll" => Some(Kind::Int128 { is_signed }),
        _ => None,
    }
}

impl Checker<'_> {
    pub(super) fn clang_builtin(&mut self, builtin: Clang, call: Call) -> Result<Expr> {
        let span = call.span;
        match builtin {
            Clang::Expect | Clang::AssumeAligned => {
                let [value, ref hints @ ..] = *call.args else { return self.mismatch(call) };
                let kind = match (builtin, self.unit.types.target(self.kind(value))) {
                    (Clang::Expect, _) => Kind::LONG,
                    (_, Some(target)) => self.untyped_pointer(target),
                    (_, None) => return self.mismatch(call),
                };
                let value = self.cast(value, kind, span)?;
                let are_constant = hints.iter().all(|&hint| self.constant(hint).is_ok());
                Ok(if are_constant { value } else { self.sequence(hints, value, span) })
            }
            Clang::Assume => Ok(self.effects(&[], span)),
            Clang::Prefetch => Ok(self.unsequenced(call.args, span)),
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
            Clang::Bits(function, kind) => self.bits_builtin(function, kind, call),
            Clang::Overflow(function) => self.overflow_builtin(function, call),
            Clang::Math(function) => self.math_builtin(function, call),
            Clang::Carry(op, kind) => self.carry_builtin(op, kind, call),
            Clang::InfinitySign => self.infinity_sign(call),
            Clang::Classify => self.classify(call),
            Clang::Elementwise(op) => self.elementwise_builtin(op, call),
            Clang::Reduce(op) => self.reduce_builtin(op, call),
            Clang::StringLength => {
                let [pointer] = self.arguments(call)?;
                match self.terminated_string(pointer) {
                    Some(text) => Ok(self.literal(Scalar::U64, text.len() as u64, span)),
                    None => fail(span, "'__builtin_strlen' takes a string known at compile time"),
                }
            }
            Clang::Bytes(op) => self.write_bytes(op, call),
            Clang::Printf => self.printf(call),
            Clang::ShuffleVector => self.shuffle_vector(call),
        }
    }

    /// `void *`, in the address space of `target`.
    fn untyped_pointer(&mut self, target: Type) -> Kind {
        self.unit.types.pointer_to(Type::from(Kind::Void).in_space(target.space()))
    }

    fn write_bytes(&mut self, op: ByteOp, call: Call) -> Result<Expr> {
        let [to, source, size] = self.arguments(call)?;
        let target = self.unit.types.target(self.kind(to));
        let Some(target) = target.filter(|target| target.space() != Space::Constant) else {
            return self.mismatch(call);
        };
        let source = match op {
            ByteOp::Set => self.convert(source, Kind::Scalar(Scalar::U8))?,
            _ if self.kind(source).is_pointer() => source,
            _ => return self.mismatch(call),
        };
        let mut size = self.convert(size, Kind::ULONG)?;
        if let Some(bytes) = self.try_integer(size) {
            size = self.literal(Scalar::U64, bytes as u64, call.span);
        }
        let (to, result) = (self.read_once(to), self.untyped_pointer(target));
        // Only pointers into one space can be tested for an overlap.
        let ends =
            if op == ByteOp::Move { self.in_common_space([to, source]) } else { [to, source] };
        let write =
            self.intrinsic(Intrinsic::Bytes(op), &[ends[0], ends[1], size], Kind::Void, call.span);
        let result = self.bitcast(to, result);
        Ok(self.sequence(&[write], result, call.span))
    }

    fn shuffle_vector(&mut self, call: Call) -> Result<Expr> {
        let [first, second, ref indices @ ..] = *call.args else { return self.mismatch(call) };
        let kind = self.kind(first);
        let (Kind::Vector(component, count), 2..=4 | 8 | 16, true) =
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
            parts.push(self.components(
                vector,
                Components::from_slice(&[index as u8 % count]),
                call.span,
            ));
        }
        let result = Kind::Vector(component, parts.len() as u8);
        let composed = self.value(ExprKind::Compose(parts.into()), result, call.span);
        Ok(self.after_operands(&vectors, composed, call.span))
    }
}
