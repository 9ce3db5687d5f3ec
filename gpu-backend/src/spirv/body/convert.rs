//! Conversions and bit casts.

use refkern_ir::{Conversion, Rounding, Scalar, Space, Type};
use spirv::{Decoration, Op, OpenclStd100Op as Std};

use super::{Body, Id};

impl Body<'_, '_> {
    pub(super) fn convert(&mut self, value: Id, from: Type, to: Type, how: Conversion) -> Id {
        let [source, target] = [from, to].map(|ty| ty.scalar().expect("it converts numbers"));
        let singles = from.with_scalar(Scalar::F32);
        match (source, target) {
            _ if source == target => return value,
            (Scalar::F16, _) => {
                let widened = self.widen_halves(value, from);
                return self.convert(widened, singles, to, how);
            }
            (Scalar::F32 | Scalar::F64, Scalar::F16) => {
                return self.round_to_halves(value, to, how);
            }
            // An integer that a `float` would round is beyond every half.
            (_, Scalar::F16) => {
                let exact = self.convert(value, from, singles, Conversion::default());
                return self.round_to_halves(exact, to, how);
            }
            (Scalar::Bool, _) => {
                let one = if target.is_float() { target.float_bits(1.0) } else { 1 };
                let operands = [value, self.w.number(to, one), self.w.number(to, 0)];
                return self.value(Op::Select, to, &operands);
            }
            (_, Scalar::Bool) => {
                let op = if source.is_float() { Op::FUnordNotEqual } else { Op::INotEqual };
                let zero = self.w.number(from, 0);
                return self.value(op, to, &[value, zero]);
            }
            _ => {}
        }
        let by_sign =
            |scalar: Scalar, signed, unsigned| if scalar.is_signed() { signed } else { unsigned };
        let (op, may_saturate, may_round) = match (source.is_float(), target.is_float()) {
            (true, true) => (Op::FConvert, false, target.size() < source.size()),
            (true, false) => (by_sign(target, Op::ConvertFToS, Op::ConvertFToU), true, true),
            (false, true) => (by_sign(source, Op::ConvertSToF, Op::ConvertUToF), false, true),
            _ if how.saturate && source.is_signed() != target.is_signed() => {
                (by_sign(source, Op::SatConvertSToU, Op::SatConvertUToS), false, false)
            }
            _ if source.size() == target.size() => return value,
            _ => {
                (by_sign(source, Op::SConvert, Op::UConvert), target.size() < source.size(), false)
            }
        };
        let id = self.value(op, to, &[value]);
        if how.saturate && may_saturate {
            self.w.binary.decorate(id, Decoration::SaturatedConversion, &[]);
        }
        if let Some(rounding) = how.rounding.filter(|_| may_round) {
            self.w.binary.decorate(id, Decoration::FPRoundingMode, &[rounding as u32]);
        }
        id
    }

    /// A variable for some halves, and the operands that place a `vload_half` or a `vstore_half`
    /// there. Every device has those, and they keep subnormals.
    fn room_for_halves(&mut self, ty: Type) -> (Id, [Id; 2]) {
        let (room, half) = (self.room(ty, 1), self.w.float(16));
        let pointer = self.w.pointer_to(Space::Private, half);
        let is_one = pointer == self.w.pointer(Space::Private, ty);
        let start = if is_one { room } else { self.raw(Op::Bitcast, pointer, &[room]) };
        (room, [self.w.number(Type::U64, 0), start])
    }

    fn widen_halves(&mut self, value: Id, ty: Type) -> Id {
        let ((room, [zero, start]), singles) =
            (self.room_for_halves(ty), ty.with_scalar(Scalar::F32));
        self.store(room, value, ty, Default::default());
        match ty.components() {
            1 => self.library(Std::vload_half, Some(singles), &[zero, start]),
            count => self.library(Std::vload_halfn, Some(singles), &[zero, start, count.into()]),
        }
    }

    fn round_to_halves(&mut self, value: Id, ty: Type, how: Conversion) -> Id {
        let (room, [zero, start]) = self.room_for_halves(ty);
        let code = if ty.components() == 1 { Std::vstore_half_r } else { Std::vstore_halfn_r };
        self.library(
            code,
            None,
            &[value, zero, start, how.rounding.unwrap_or(Rounding::Even) as u32],
        );
        self.load(room, ty, Default::default())
    }

    pub(super) fn bitcast(&mut self, mut value: Id, mut from: Type, to: Type) -> Id {
        match (from, to) {
            _ if self.w.ty(from) == self.w.ty(to) => return value,
            (Type::Pointer(..), Type::Scalar(_)) => {
                return self.value(Op::ConvertPtrToU, to, &[value]);
            }
            (Type::Scalar(_), Type::Pointer(..)) => {
                return self.value(Op::ConvertUToPtr, to, &[value]);
            }
            _ if from.components() == to.components() => {
                return self.value(Op::Bitcast, to, &[value]);
            }
            _ => {}
        }
        // SPIR-V counts the bits of a 3-vector without a fourth component.
        if let Type::Vector(scalar, 3) = from {
            let zeros = self.w.number(from, 0);
            from = Type::Vector(scalar, 4);
            value = self.shuffle([value, zeros], 0..4, from);
            return self.bitcast(value, from, to);
        }
        let Type::Vector(scalar, 3) = to else { return self.value(Op::Bitcast, to, &[value]) };
        value = self.bitcast(value, from, Type::Vector(scalar, 4));
        self.shuffle([value; 2], 0..3, to)
    }
}
