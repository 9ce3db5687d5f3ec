//! Conversions and reinterpretations.

use refkern_ir::{Conversion, Op, Rounding, Scalar};

use super::Lowering;
use crate::lanes::{Cell, Pure, Routine, Ty, Val, Vals};

impl Lowering<'_> {
    pub(super) fn convert(&mut self, x: Val, from: Scalar, to: Scalar, how: Conversion) -> Val {
        let ty = Ty::of(to);
        if from == to {
            return x;
        }
        if to == Scalar::Bool {
            let zero = self.b.like(x, 0);
            return self.component_op(Op::Ne, from, &[x, zero]);
        }
        if from == Scalar::Bool {
            let one = refkern_math::convert(from, to, Conversion::default(), 1);
            let [one, zero] = [one, 0].map(|bits| self.b.constant(ty, bits));
            return self.b.select(x, one, zero);
        }
        if let Some(bits) = self.b.values.constant(x) {
            let converted = refkern_math::convert(from, to, how, bits & from.mask());
            return self.b.constant(ty, Cell::of(to).extend(converted));
        }
        if from == Scalar::F16 {
            let single = self.b.half_to_single(x);
            return self.convert(single, Scalar::F32, to, how);
        }
        let rounds_natively = how.rounding.is_none_or(|mode| mode == Rounding::Even);
        if to.is_int() && from.is_int() {
            let x = if how.saturate { self.clamp(x, from, to) } else { x };
            self.resize_int(x, from, to)
        } else if to.is_int() {
            self.float_to_int(x, to, how.rounding)
        } else if to == Scalar::F16 && rounds_natively && from != Scalar::F64 {
            // An integer that a `float` cannot hold is far beyond any `half`.
            let single = self.convert(x, from, Scalar::F32, how);
            self.b.single_to_half(single)
        } else if to == Scalar::F16 || (!rounds_natively && from.size() >= to.size()) {
            self.b.pure(Pure::Call(Routine::Convert(from, to, how)), ty, &[x])
        } else if from.is_float() {
            self.b.pure(Pure::Resize, ty, &[x])
        } else if self.b.values[x].max >> 31 == 0 {
            let narrow = self.b.cast(Pure::Truncate, Ty::I32, x);
            self.b.pure(Pure::FromSigned, ty, &[narrow])
        } else {
            let is_signed = from.is_signed() || from.size() < 4;
            self.b.pure(if is_signed { Pure::FromSigned } else { Pure::FromUnsigned }, ty, &[x])
        }
    }

    pub(super) fn resize_int(&mut self, x: Val, from: Scalar, to: Scalar) -> Val {
        if to.size() == 8 {
            let extend = if from.is_signed() { Pure::SignExtend } else { Pure::ZeroExtend };
            return self.b.cast(extend, Ty::I64, x);
        }
        let low = self.b.cast(Pure::Truncate, Ty::I32, x);
        self.b.through(Cell::of(to), low)
    }

    /// `x`, still of type `from`, brought into the range of `to`.
    fn clamp(&mut self, mut x: Val, from: Scalar, to: Scalar) -> Val {
        let highest = |scalar: Scalar| scalar.mask() >> u32::from(scalar.is_signed());
        if from.is_signed() && (!to.is_signed() || to.size() < from.size()) {
            x = self.b.with(Pure::SMax, x, if to.is_signed() { !highest(to) } else { 0 });
        }
        if highest(to) < highest(from) {
            x = self.b.with(if from.is_signed() { Pure::SMin } else { Pure::UMin }, x, highest(to));
        }
        x
    }

    pub(super) fn round(&mut self, x: Val, rounding: Rounding) -> Val {
        let op = match rounding {
            Rounding::Zero => Pure::RoundToZero,
            Rounding::Even => Pure::RoundToEven,
            Rounding::Up => Pure::Ceil,
            Rounding::Down => Pure::Floor,
        };
        self.b.unary(op, x)
    }

    fn float_to_int(&mut self, x: Val, to: Scalar, rounding: Option<Rounding>) -> Val {
        let whole =
            rounding.filter(|&mode| mode != Rounding::Zero).map_or(x, |mode| self.round(x, mode));
        if to.size() < 4 {
            let int = self.b.pure(Pure::ToSigned, Ty::I32, &[whole]);
            let clamped = self.clamp(int, Scalar::I32, to);
            return self.b.through(Cell::of(to), clamped);
        }
        let op = if to.is_signed() { Pure::ToSigned } else { Pure::ToUnsigned };
        self.b.pure(op, Ty::of(to), &[whole])
    }

    /// The bytes of `components`, as `count` components of another scalar.
    pub(super) fn reinterpret(
        &mut self,
        components: &[Val],
        from: Scalar,
        to: Scalar,
        count: u8,
    ) -> Vals {
        let (from_int, to_int) = (from.unsigned(), to.unsigned());
        let component = |index: u32| {
            let start = index * to.bits();
            let mut bits = self.b.constant(Ty::of(to_int), 0);
            let sources = start / from.bits()..(start + to.bits()).div_ceil(from.bits());
            for source in sources.filter(|&source| (source as usize) < components.len()) {
                let source_start = source * from.bits();
                let int = self.b.through(Cell::of(from_int), components[source as usize]);
                let low = self.b.with(Pure::UShr, int, start.saturating_sub(source_start).into());
                let piece = self.resize_int(low, from_int, to_int);
                let placed =
                    self.b.with(Pure::Shl, piece, source_start.saturating_sub(start).into());
                bits = self.b.binary(Pure::Or, bits, placed);
            }
            self.b.through(Cell::of(to), bits)
        };
        (0..count.into()).map(component).collect()
    }
}
