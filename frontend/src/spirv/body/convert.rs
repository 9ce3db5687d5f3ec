//! Conversions of numbers, and casts of pointers.

use refkern_ir::{Conversion, Expr, Op, Rounding, Scalar, Space, Type, Value};
use spirv::{Decoration, MemorySemantics, Op as Code};

use super::{
    Body, Form, coerce,
    values::{in_space, with_sign},
};
use crate::spirv::{
    binary::{Id, Instruction},
    error::{Result, ensure, refuse},
    types::Kind,
};

pub fn rounding(mode: u32) -> Result<Rounding> {
    Rounding::ALL
        .get(mode as usize)
        .copied()
        .ok_or_else(|| format!("the rounding mode {mode} is unknown").into())
}

impl Body<'_, '_> {
    pub(super) fn convert(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        use Code::*;
        let [_, id, operand] = instruction.take(0)?;
        let (ty, index) = (self.result_type(instruction)?, self.unit.index);
        let mut value =
            self.number(operand, matches!(code, ConvertSToF | SConvert | SatConvertSToU))?;
        let to = with_sign(ty.ir, matches!(code, ConvertFToS | SConvert | SatConvertUToS));
        let saturate = matches!(code, SatConvertSToU | SatConvertUToS)
            || index.has(id, Decoration::SaturatedConversion);
        ensure!(!(saturate && ty.has_odd_width()), "it saturates to an odd width");
        let rounding = index.number(id, Decoration::FPRoundingMode).map(rounding).transpose()?;
        if self.b.type_of(value) != to {
            value = self.expr(Expr::Convert(value, Conversion { saturate, rounding }), Some(to))?;
        }
        Ok(value)
    }

    /// From `f32` to the bits of a bfloat16, rounded to nearest even, or back.
    pub(super) fn convert_bfloat16(&mut self, operand: Value) -> Result<Value> {
        let own = self.b.type_of(operand);
        let words = own.with_scalar(Scalar::U32);
        let sixteen = self.b.bits(words, 16);
        if own.scalar() == Some(Scalar::U16) {
            let wide = self.b.convert(operand, Scalar::U32);
            let bits = self.op(Op::Shl, &[wide, sixteen])?;
            return Ok(self.b.bitcast(bits, own.with_scalar(Scalar::F32)));
        }
        ensure!(own.scalar() == Some(Scalar::F32), "its operand is neither a float nor 16 bits");
        let [one, below_half, quiet] = [1, 0x7fff, 0x40].map(|bits| self.b.bits(words, bits));
        let bits = self.b.bitcast(operand, words);
        let high = self.b.op(Op::Shr, &[bits, sixteen]);
        let is_odd = self.b.op(Op::And, &[high, one]);
        let bias = self.b.op(Op::Add, &[below_half, is_odd]);
        let biased = self.b.op(Op::Add, &[bits, bias]);
        let (rounded, nan) =
            (self.b.op(Op::Shr, &[biased, sixteen]), self.b.op(Op::Or, &[high, quiet]));
        let is_nan = self.b.op(Op::Isnan, &[operand]);
        let result = self.choose(is_nan, nan, rounded)?;
        Ok(self.b.convert(result, Scalar::U16))
    }

    /// Makes an operand the result too.
    pub(super) fn copy_object(&mut self, instruction: Instruction, operand: Id) -> Result<()> {
        let (val, ty) = (self.get(operand)?, self.result_type(instruction)?);
        let form = match (&val.ty.kind, &ty.kind, val.form) {
            (_, Kind::Pointer(Space::Generic, _), Form::Narrowed(pointer, _)) => {
                Form::Value(pointer)
            }
            (Kind::Pointer(..), Kind::Pointer(..), form) => form,
            (.., form) if val.ty.ir == ty.ir => form,
            _ => Form::Value(self.value_as(operand, ty.ir)?),
        };
        self.bind(instruction.word(1)?, ty, form);
        Ok(())
    }

    pub(super) fn bitcast(&mut self, instruction: Instruction) -> Result<()> {
        let operand = instruction.word(2)?;
        let (from, to) = (self.get(operand)?.ty, self.result_type(instruction)?);
        let value = match (from.ir, to.ir) {
            (Type::Pointer(..), Type::Pointer(..)) => {
                return self.copy_object(instruction, operand);
            }
            (Type::Pointer(..), _) => {
                let address = self.address(operand)?;
                coerce(&mut self.b, address, to.ir)?
            }
            (_, Type::Pointer(..)) => {
                let address = self.value_as(operand, Type::U64)?;
                self.b.bitcast(address, to.ir)
            }
            _ if from.is_truths() && to.width == from.len() => self.pack_truths(operand, to.ir)?,
            _ => {
                let is_plain = [from, to].iter().all(|ty| !ty.is_truths() && !ty.has_odd_width());
                ensure!(
                    is_plain || from.width == to.width,
                    "it casts between types that have no common layout"
                );
                self.value_as(operand, to.ir)?
            }
        };
        self.define(instruction, value)
    }

    /// An integer with a bit for each component of a vector of `bool`.
    fn pack_truths(&mut self, operand: Id, to: Type) -> Result<Value> {
        let (truths, mut packed) = (self.value(operand)?, self.b.bits(to, 0));
        for component in 0..self.b.type_of(truths).components() {
            let mask = self.component(truths, component);
            let is_set = self.b.convert(mask, Scalar::Bool);
            let choice = [is_set, self.b.bits(to, 1 << component), self.b.bits(to, 0)];
            let bit = self.op(Op::Choose, &choice)?;
            packed = self.op(Op::Or, &[packed, bit])?;
        }
        Ok(packed)
    }

    /// A pointer as a `u64`.
    pub(super) fn address(&mut self, pointer: Id) -> Result<Value> {
        let pointer = self.pointer(pointer)?;
        Ok(self.b.bitcast(pointer, Type::U64))
    }

    pub(super) fn convert_pointer(
        &mut self,
        code: Code,
        instruction: Instruction,
    ) -> Result<Value> {
        let (operand, to) = (instruction.word(2)?, self.result_type(instruction)?.ir);
        if code == Code::ConvertUToPtr {
            let address = self.resized(operand, Scalar::U64)?;
            return self.expr(Expr::Bitcast(address), Some(to));
        }
        let address = self.address(operand)?;
        Ok(self.b.convert(address, to.scalar().ok_or("its result is no integer")?))
    }

    /// A cast from the generic space.
    pub(super) fn narrow(&mut self, code: Code, instruction: Instruction) -> Result<()> {
        let (operand, ty) = (instruction.word(2)?, self.result_type(instruction)?);
        let Kind::Pointer(space, _) = ty.kind else { refuse!("its result is no pointer") };
        let pointer = self.pointer(operand)?;
        if self.space_of(pointer) == space {
            return self.copy_object(instruction, operand);
        }
        let generic = in_space(&mut self.b, pointer, Space::Generic, false);
        let or_null = code == Code::GenericCastToPtrExplicit;
        let form = match self.is_optimised && !or_null {
            true => Form::Narrowed(generic, self.b.span),
            false => Form::Value(in_space(&mut self.b, generic, space, or_null)),
        };
        self.bind(instruction.word(1)?, ty, form);
        Ok(())
    }

    pub(super) fn semantics_of_pointer(&mut self, instruction: Instruction) -> Result<Value> {
        let generic = self.plain(instruction.word(2)?)?;
        let local = in_space(&mut self.b, generic, Space::Local, true);
        let null = self.b.zero(self.b.type_of(local));
        let is_local = self.op(Op::Ne, &[local, null])?;
        let [local, global] =
            [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY]
                .map(|semantics| self.b.constant(semantics.bits()));
        self.op(Op::Choose, &[is_local, local, global])
    }
}
