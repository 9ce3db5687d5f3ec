//! The extended instructions of `OpenCL.std`. Most are the IR's op of the same name.

use refkern_ir::{Access, Conversion, Expr, Op, Scalar, StmtKind, Type, Value};
use spirv::OpenclStd100Op::{self as Std, *};

use super::{Body, coerce, convert::rounding, values::retarget};
use crate::spirv::{
    binary::{Id, Instruction},
    error::{Result, ensure, refuse},
};

/// The op that is returned, and the one that is stored through the last operand.
fn two_results(code: Std) -> Option<(Op, Op)> {
    Some(match code {
        fract => (Op::Fract, Op::Floor),
        modf => (Op::Modf, Op::Trunc),
        frexp => (Op::Frexp, Op::FrexpExponent),
        sincos => (Op::Sin, Op::Cos),
        remquo => (Op::Remainder, Op::RemquoQuotient),
        lgamma_r => (Op::Lgamma, Op::LgammaSign),
        _ => return None,
    })
}

/// The op, and whether its integers are signed.
fn op_of(code: Std) -> Option<(Op, bool)> {
    let name = format!("{code:?}");
    let op = match code {
        fclamp => Op::Clamp,
        fmax_common => Op::Max,
        fmin_common => Op::Min,
        _ => Op::from_name(name.strip_prefix("s_").or(name.strip_prefix("u_")).unwrap_or(&name))?,
    };
    Some((op, name.starts_with("s_")))
}

impl Body<'_, '_> {
    pub(super) fn opencl_std(&mut self, instruction: Instruction) -> Result<()> {
        let (number, operands) = (instruction.word(3)?, instruction.rest(4));
        let code = Std::from_u32(number)
            .ok_or_else(|| format!("OpenCL.std has no instruction {number}"))?;
        self.note_fast_math(instruction.word(1)?);
        let value = match code {
            prefetch => return Ok(()),
            printf => self.printf(operands)?,
            vloadn | vload_half | vload_halfn | vloada_halfn => {
                self.vector_load(code, instruction)?
            }
            vstoren | vstore_half | vstore_half_r | vstore_halfn | vstore_halfn_r
            | vstorea_halfn | vstorea_halfn_r => return self.vector_store(code, instruction),
            shuffle | shuffle2 => {
                let values =
                    operands.iter().map(|&id| self.plain(id)).collect::<Result<Vec<_>>>()?;
                let &[first, ref second @ .., mask] = &values[..] else {
                    refuse!("it has too few operands")
                };
                self.expr(Expr::Shuffle { first, second: second.first().copied(), mask }, None)?
            }
            _ => match (two_results(code), operands) {
                (Some((returned, stored)), &[ref operands @ .., pointer]) => {
                    let (value, pointer) =
                        (self.table_op(stored, false, operands)?, self.destination(pointer)?);
                    let ty = self.b.type_of(value);
                    let pointer = retarget(&mut self.b, pointer, ty);
                    self.b.store(pointer, value);
                    self.table_op(returned, false, operands)?
                }
                _ => {
                    let (op, is_signed) = op_of(code).ok_or("it has too few operands")?;
                    let keeps_width =
                        matches!(op, Op::Min | Op::Max | Op::Clamp | Op::Abs | Op::Popcount);
                    let is_odd = self.result_type(instruction)?.has_odd_width();
                    ensure!(keeps_width || !is_odd, "`{code:?}` of an odd width is not supported");
                    self.table_op(op, is_signed, operands)?
                }
            },
        };
        self.define(instruction, value)
    }

    /// An op whose first operand gives its type. A scalar may stand for a vector.
    pub(super) fn table_op(&mut self, mut op: Op, is_signed: bool, ids: &[Id]) -> Result<Value> {
        ensure!(
            ids.len() == op.info().operands.len(),
            "`{}` takes {} operands",
            op.name(),
            op.info().operands.len()
        );
        let mut values =
            ids.iter().map(|&id| self.number(id, is_signed)).collect::<Result<Vec<_>>>()?;
        let count =
            values.iter().map(|&value| self.b.type_of(value).components()).max().unwrap_or(1);
        let Some(scalar) = values.first().and_then(|&first| self.b.type_of(first).scalar()) else {
            refuse!("`{}` takes numbers", op.name());
        };
        let ty = Type::with_components(scalar, count);
        for (value, shape) in values.iter_mut().zip(op.info().operands) {
            if matches!(self.b.type_of(*value), Type::Scalar(own) if own != Scalar::Bool) {
                *value = self.b.splat(*value, count);
            }
            *value = coerce(&mut self.b, *value, shape.resolve(ty).unwrap_or(ty))?;
        }
        // SYCL has the less accurate forms for other floats too.
        if let Some(accurate) =
            op.accurate_form().filter(|_| scalar != Scalar::F32 && scalar.is_float())
        {
            if accurate == Op::Div && values.len() == 1 {
                let one = self.b.bits(ty.with_scalar(Scalar::U32), 1);
                values.insert(0, self.b.convert(one, scalar));
            }
            (op, self.b.function.fast_math.relaxed) = (accurate, true);
        }
        self.op(op, &values)
    }

    /// Where a `vload` or a `vstore` of `ty` goes, and how.
    fn vector_place(
        &mut self,
        code: Std,
        ty: Type,
        pointer: Value,
        offset: Id,
    ) -> Result<(Value, Access)> {
        let scalar = ty.scalar().ok_or("it moves no numbers")?;
        let is_aligned = matches!(code, vloada_halfn | vstorea_halfn | vstorea_halfn_r);
        let mut access =
            if is_aligned { Access::default() } else { Access::aligned(scalar.size()) };
        access.converts_half = !matches!(code, vloadn | vstoren);
        let count = if is_aligned { ty.components().next_power_of_two() } else { ty.components() };
        let stride = self.b.types().array(scalar, count.into());
        let (pointer, offset) =
            (retarget(&mut self.b, pointer, stride), self.resized(offset, Scalar::U64)?);
        let place = self.b.offset(pointer, offset);
        Ok((retarget(&mut self.b, place, ty), access))
    }

    fn vector_load(&mut self, code: Std, instruction: Instruction) -> Result<Value> {
        let ([offset, pointer], result) = (instruction.take(4)?, self.result_type(instruction)?.ir);
        let stored = if code == vloadn { result } else { result.with_scalar(Scalar::F16) };
        let pointer = self.source(pointer)?;
        let (pointer, access) = self.vector_place(code, stored, pointer, offset)?;
        let value = self.expr(Expr::Load { pointer, access }, None)?;
        Ok(self.b.convert(value, result.scalar().ok_or("its result is no number")?))
    }

    fn vector_store(&mut self, code: Std, instruction: Instruction) -> Result<()> {
        let [data, offset, pointer] = instruction.take(4)?;
        let (mut value, pointer) = (self.plain(data)?, self.destination(pointer)?);
        if code != vstoren {
            let rounding = instruction.word(7).ok().map(rounding).transpose()?;
            let halves = self.b.type_of(value).with_scalar(Scalar::F16);
            value = self.expr(
                Expr::Convert(value, Conversion { saturate: false, rounding }),
                Some(halves),
            )?;
        }
        let (pointer, access) = self.vector_place(code, self.b.type_of(value), pointer, offset)?;
        self.b.push(StmtKind::Store { pointer, value, access });
        Ok(())
    }
}
