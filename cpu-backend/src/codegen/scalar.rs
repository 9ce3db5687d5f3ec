//! Pure operations on one scalar, and those that look the same on a vector.

use std::mem::offset_of;

use cranelift_codegen::ir::{InstBuilder, Type, Value, condcodes::IntCC, types};

use super::{Gen, UNCHECKED, scalar_type};
use crate::{
    abi::{Context, Gang, ObjectEntry},
    lanes::{ObjectField, Packed, Pure, Ty, Val},
};

impl Gen<'_> {
    pub(super) fn scalar_node(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Value {
        match op {
            Pure::Input { offset, cell, .. } => {
                self.load_cell(cell, self.at.context, offset as i32)
            }
            Pure::GangId { dim, .. } => {
                let offset = offset_of!(Gang, id) as i32 + 8 * i32::from(dim);
                self.cursor.ins().load(types::I64, UNCHECKED, self.at.gang, offset)
            }
            Pure::Frame => self.at.frame,
            Pure::Dealt => self.cursor.ins().load(
                types::I64,
                UNCHECKED,
                self.at.gang,
                offset_of!(Gang, mask) as i32,
            ),
            Pure::Field(field) => self.object_field(args[0], field),
            _ => {
                let operands = self.all(args);
                let divisor = args.get(1).and_then(|&divisor| self.values.signed_constant(divisor));
                self.scalar_op(op, scalar_type(ty), &operands, divisor)
            }
        }
    }

    fn object_field(&mut self, object: Val, field: ObjectField) -> Value {
        let table = self.context_field(types::I64, offset_of!(Context, objects));
        let offset = match field {
            ObjectField::Base => offset_of!(ObjectEntry, base),
            ObjectField::Readable => offset_of!(ObjectEntry, readable),
            ObjectField::Writable => offset_of!(ObjectEntry, writable),
            ObjectField::Address => offset_of!(ObjectEntry, address),
            ObjectField::ShadowDistance => offset_of!(ObjectEntry, shadow_distance),
        };
        if let Some(index) = self.values.constant(object) {
            let offset = index as usize * size_of::<ObjectEntry>() + offset;
            return self.cursor.ins().load(types::I64, UNCHECKED, table, offset as i32);
        }
        let index = self.one(object);
        let index = self.cursor.ins().uextend(types::I64, index);
        let entry = self.add_scaled(table, index, size_of::<ObjectEntry>() as u64);
        self.cursor.ins().load(types::I64, UNCHECKED, entry, offset as i32)
    }

    pub(super) fn add_scaled(&mut self, base: Value, index: Value, scale: u64) -> Value {
        let scaled = match scale {
            0 => return base,
            1 => index,
            _ if scale.is_power_of_two() => {
                self.cursor.ins().ishl_imm_u(index, i64::from(scale.ilog2()))
            }
            _ => self.cursor.ins().imul_imm_s(index, scale as i64),
        };
        self.cursor.ins().iadd(base, scaled)
    }

    /// `second` is the second operand's value, where that is known.
    pub(super) fn scalar_op(
        &mut self,
        op: Pure,
        ty: Type,
        args: &[Value],
        second: Option<i64>,
    ) -> Value {
        if let Some(result) = self.common_op(op, args) {
            return result;
        }
        let (x, y) = (args[0], args[args.len().min(2) - 1]);
        let ins = self.cursor.ins();
        match op {
            Pure::Rotl => ins.rotl(x, y),
            Pure::UMulHi => ins.umulhi(x, y),
            Pure::SMulHi => ins.smulhi(x, y),
            Pure::Clz => ins.clz(x),
            Pure::Popcount => ins.popcnt(x),
            Pure::Select => ins.select(x, y, args[2]),
            Pure::ZeroExtend => ins.uextend(ty, x),
            Pure::SignExtend => ins.sextend(ty, x),
            Pure::Truncate => ins.ireduce(ty, x),
            Pure::Bitcast => self.reinterpret(ty, x),
            Pure::FromSigned => ins.fcvt_from_sint(ty, x),
            Pure::FromUnsigned => ins.fcvt_from_uint(ty, x),
            Pure::ToSigned => ins.fcvt_to_sint_sat(ty, x),
            Pure::ToUnsigned => ins.fcvt_to_uint_sat(ty, x),
            Pure::Resize if ty == types::F64 => ins.fpromote(ty, x),
            Pure::Resize => ins.fdemote(ty, x),
            Pure::UDiv | Pure::SDiv | Pure::URem | Pure::SRem if second.is_some_and(|y| y > 0) => {
                self.divide(op, x, y)
            }
            Pure::UDiv | Pure::SDiv | Pure::URem | Pure::SRem => self.divide_safely(op, ty, x, y),
            _ => unreachable!("{op:?} has no scalar form"),
        }
    }

    /// The ops that Cranelift has for scalars and vectors alike.
    pub(super) fn common_op(&mut self, op: Pure, args: &[Value]) -> Option<Value> {
        let (x, y) = (*args.first()?, args[args.len().min(2) - 1]);
        if let Pure::Packed { op, bits } = op {
            return Some(self.packed(op, bits, x, y));
        }
        let ins = self.cursor.ins();
        Some(match op {
            Pure::Add => ins.iadd(x, y),
            Pure::Sub => ins.isub(x, y),
            Pure::Mul => ins.imul(x, y),
            Pure::And => ins.band(x, y),
            Pure::Or => ins.bor(x, y),
            Pure::Xor => ins.bxor(x, y),
            Pure::Shl => ins.ishl(x, y),
            Pure::UShr => ins.ushr(x, y),
            Pure::SShr => ins.sshr(x, y),
            Pure::UMin => ins.umin(x, y),
            Pure::SMin => ins.smin(x, y),
            Pure::UMax => ins.umax(x, y),
            Pure::SMax => ins.smax(x, y),
            Pure::ICmp(cc) => ins.icmp(cc, x, y),
            Pure::FCmp(cc) => ins.fcmp(cc, x, y),
            Pure::FAdd => ins.fadd(x, y),
            Pure::FSub => ins.fsub(x, y),
            Pure::FMul => ins.fmul(x, y),
            Pure::FDiv => ins.fdiv(x, y),
            Pure::FNeg => ins.fneg(x),
            Pure::FAbs => ins.fabs(x),
            Pure::Sqrt => ins.sqrt(x),
            Pure::Fma => ins.fma(x, y, args[2]),
            Pure::Floor => ins.floor(x),
            Pure::Ceil => ins.ceil(x),
            Pure::RoundToZero => ins.trunc(x),
            Pure::RoundToEven => ins.nearest(x),
            _ => return None,
        })
    }

    fn packed(&mut self, op: Packed, bits: u8, x: Value, y: Value) -> Value {
        if !self.type_of(x).is_vector() {
            let [x, y] = [x, y].map(|word| self.cursor.ins().scalar_to_vector(types::I32X4, word));
            let words = self.packed(op, bits, x, y);
            return self.cursor.ins().extractlane(words, 0);
        }
        let fields = if bits == 8 { types::I8X16 } else { types::I16X8 };
        let [x, y] = [x, y].map(|words| self.reinterpret(fields, words));
        let ins = self.cursor.ins();
        let result = match op {
            Packed::Add => ins.iadd(x, y),
            Packed::Sub => ins.isub(x, y),
            Packed::Mul => ins.imul(x, y),
            Packed::Min => ins.umin(x, y),
            Packed::Max => ins.umax(x, y),
        };
        self.reinterpret(types::I32X4, result)
    }

    fn divide(&mut self, op: Pure, x: Value, y: Value) -> Value {
        let ins = self.cursor.ins();
        match op {
            Pure::UDiv => ins.udiv(x, y),
            Pure::SDiv => ins.sdiv(x, y),
            Pure::URem => ins.urem(x, y),
            _ => ins.srem(x, y),
        }
    }

    /// The hardware traps on 0 and may on -1, so those divide by 1 and have their results put in.
    fn divide_safely(&mut self, op: Pure, ty: Type, x: Value, y: Value) -> Value {
        let is_signed = matches!(op, Pure::SDiv | Pure::SRem);
        let shifted = self.cursor.ins().iadd_imm_s(y, i64::from(is_signed));
        let is_special = self.cursor.ins().icmp_imm_u(
            IntCC::UnsignedLessThanOrEqual,
            shifted,
            i64::from(is_signed),
        );
        let one = self.cursor.ins().iconst(ty, 1);
        let divisor = self.cursor.ins().select(is_special, one, y);
        let result = self.divide(op, x, divisor);
        let special = match op {
            Pure::UDiv | Pure::SDiv => self.cursor.ins().imul(x, y),
            _ => self.cursor.ins().band_not(x, y),
        };
        self.cursor.ins().select(is_special, special, result)
    }
}
