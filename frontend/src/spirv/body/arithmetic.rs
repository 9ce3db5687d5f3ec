//! Arithmetic, bits, comparisons and logic.

use refkern_ir::{Expr, Op, Scalar, Type, Value};
use spirv::{Decoration, Op as Code};

use super::{Body, values::with_sign};
use crate::{
    lowering::bits,
    spirv::{
        binary::{Id, Instruction},
        error::{Result, ensure},
    },
};

/// How an op reads its integers.
#[derive(Clone, Copy, PartialEq)]
pub enum Sign {
    Signed,
    Unsigned,
    Either,
}

/// An instruction that is one op of the IR.
pub struct PlainOp {
    op: Op,
    sign: Sign,
    is_negated: bool,
}

pub fn plain_op(code: Code) -> Option<PlainOp> {
    use Code::*;
    use Sign::*;
    let negated = |op| Some(PlainOp { op, sign: Either, is_negated: true });
    let (op, sign) = match code {
        IAdd | FAdd => (Op::Add, Either),
        ISub | FSub => (Op::Sub, Either),
        IMul | FMul => (Op::Mul, Either),
        SNegate | FNegate => (Op::Neg, Either),
        FDiv => (Op::Div, Either),
        UDiv => (Op::Div, Unsigned),
        SDiv => (Op::Div, Signed),
        UMod => (Op::Rem, Unsigned),
        SRem => (Op::Rem, Signed),
        FRem => (Op::Fmod, Either),
        FmaKHR => (Op::Fma, Either),
        BitwiseAnd | LogicalAnd => (Op::And, Either),
        BitwiseOr | LogicalOr => (Op::Or, Either),
        BitwiseXor => (Op::Xor, Either),
        Not | LogicalNot => (Op::Not, Either),
        Any => (Op::Any, Signed),
        All => (Op::All, Signed),
        IEqual | LogicalEqual | FOrdEqual => (Op::Eq, Either),
        INotEqual | LogicalNotEqual | FUnordNotEqual => (Op::Ne, Either),
        ULessThan | FOrdLessThan => (Op::Lt, Unsigned),
        ULessThanEqual | FOrdLessThanEqual => (Op::Le, Unsigned),
        UGreaterThan | FOrdGreaterThan => (Op::Gt, Unsigned),
        UGreaterThanEqual | FOrdGreaterThanEqual => (Op::Ge, Unsigned),
        SLessThan => (Op::Lt, Signed),
        SLessThanEqual => (Op::Le, Signed),
        SGreaterThan => (Op::Gt, Signed),
        SGreaterThanEqual => (Op::Ge, Signed),
        FOrdNotEqual | LessOrGreater => (Op::Islessgreater, Either),
        FUnordEqual => return negated(Op::Islessgreater),
        FUnordLessThan => return negated(Op::Ge),
        FUnordLessThanEqual => return negated(Op::Gt),
        FUnordGreaterThan => return negated(Op::Le),
        FUnordGreaterThanEqual => return negated(Op::Lt),
        IsNan => (Op::Isnan, Either),
        IsInf => (Op::Isinf, Either),
        IsFinite => (Op::Isfinite, Either),
        IsNormal => (Op::Isnormal, Either),
        SignBitSet => (Op::Signbit, Either),
        Ordered => (Op::Isordered, Either),
        Unordered => (Op::Isunordered, Either),
        _ => return None,
    };
    Some(PlainOp { op, sign, is_negated: false })
}

fn without_wrapping(op: Op) -> Option<Op> {
    Some(match op {
        Op::Add => Op::AddNowrap,
        Op::Sub => Op::SubNowrap,
        Op::Mul => Op::MulNowrap,
        Op::Neg => Op::NegNowrap,
        _ => return None,
    })
}

impl Body<'_, '_> {
    pub(super) fn plain_op(
        &mut self,
        PlainOp { mut op, mut sign, is_negated }: PlainOp,
        instruction: Instruction,
    ) -> Result<Value> {
        let (ty, id) = (self.result_type(instruction)?, instruction.word(1)?);
        if let Some(strict) = without_wrapping(op).filter(|_| self.must_not_wrap(instruction)) {
            (op, sign) = (strict, Sign::Signed);
        }
        let operands = self.operands(instruction.rest(2), sign)?;
        if self.b.type_of(operands[0]).scalar().is_some_and(Scalar::is_float) {
            self.note_fast_math(id);
        }
        let mut value = self.op(op, &operands)?;
        if ty.is_truths() {
            value = self.b.convert(value, Scalar::I8);
        }
        if is_negated { self.op(Op::Not, &[value]) } else { Ok(value) }
    }

    fn must_not_wrap(&self, instruction: Instruction) -> bool {
        let is_whole =
            self.result_type(instruction).is_ok_and(|ty| ty.width > 0 && !ty.has_odd_width());
        is_whole
            && instruction.word(1).is_ok_and(|id| self.unit.index.has(id, Decoration::NoSignedWrap))
    }

    /// At least one operand, all of one type.
    fn operands(&mut self, ids: &[Id], sign: Sign) -> Result<Vec<Value>> {
        let (&first, rest) = ids.split_first().ok_or("it has too few operands")?;
        if sign != Sign::Either {
            return ids.iter().map(|&id| self.number(id, sign == Sign::Signed)).collect();
        }
        let first = self.value(first)?;
        let is_signed = self.b.type_of(first).scalar().is_some_and(Scalar::is_signed);
        let mut values = vec![first];
        for &id in rest {
            let ty = with_sign(self.get(id)?.ty.ir, is_signed);
            values.push(self.value_as(id, ty)?);
        }
        Ok(values)
    }

    fn pair(&mut self, instruction: Instruction, sign: Sign) -> Result<[Value; 2]> {
        let values = self.operands(&instruction.take::<2>(2)?, sign)?;
        Ok([values[0], values[1]])
    }

    /// The instructions that take several ops.
    pub(super) fn arithmetic(
        &mut self,
        code: Code,
        instruction: Instruction,
    ) -> Result<Option<Value>> {
        use Code::*;
        Ok(Some(match code {
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                self.shift(code, instruction)?
            }
            SMod | FMod => self.modulo(code, instruction)?,
            VectorTimesScalar => {
                self.note_fast_math(instruction.word(1)?);
                let (vector, factor) =
                    (self.value(instruction.word(2)?)?, self.value(instruction.word(3)?)?);
                let factors = self.expr(Expr::Splat(factor), Some(self.b.type_of(vector)))?;
                self.op(Op::Mul, &[vector, factors])?
            }
            Dot => {
                self.note_fast_math(instruction.word(1)?);
                let [x, y] = self.pair(instruction, Sign::Either)?;
                self.dot(x, y)?
            }
            BitCount => {
                let (x, ty) =
                    (self.number(instruction.word(2)?, false)?, self.result_type(instruction)?);
                let count = self.op(Op::Popcount, &[x])?;
                self.b.convert(count, ty.ir.scalar().ok_or("its result is no integer")?)
            }
            BitReverse => {
                let (x, ty) =
                    (self.number(instruction.word(2)?, false)?, self.result_type(instruction)?);
                let reversed = self.op(Op::BitReverse, &[x])?;
                let stored = ty.ir.scalar().map_or(0, Scalar::bits);
                let unused = self.b.bits(self.b.type_of(x), (stored - ty.width).into());
                self.op(Op::Shr, &[reversed, unused])?
            }
            BitFieldInsert => self.bitfield(Op::BitfieldInsert, instruction)?,
            BitFieldSExtract => self.bitfield(Op::BitfieldExtractSigned, instruction)?,
            BitFieldUExtract => self.bitfield(Op::BitfieldExtractUnsigned, instruction)?,
            IAddCarry | ISubBorrow | UMulExtended | SMulExtended => {
                self.two_results(code, instruction)?
            }
            SDot | SDotAccSat => self.integer_dot([true, true], code == SDotAccSat, instruction)?,
            UDot | UDotAccSat => {
                self.integer_dot([false, false], code == UDotAccSat, instruction)?
            }
            SUDot | SUDotAccSat => {
                self.integer_dot([true, false], code == SUDotAccSat, instruction)?
            }
            _ => return Ok(None),
        }))
    }

    fn shift(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        let [_, id, base, count] = instruction.take(0)?;
        let width = u64::from(self.result_type(instruction)?.width);
        let known = self.known(count)?;
        // An optimiser makes such a shift of a signed product, and marks its own as unsigned too.
        if let Some(count) = known.filter(|&count| count < width.saturating_sub(1))
            && code == Code::ShiftLeftLogical
            && self.must_not_wrap(instruction)
            && !self.unit.index.has(id, Decoration::NoUnsignedWrap)
        {
            let x = self.number(base, true)?;
            let factor = self.b.bits(self.b.type_of(x), 1 << count);
            return self.op(Op::MulNowrap, &[x, factor]);
        }
        let x = self.number(base, code == Code::ShiftRightArithmetic)?;
        let (ty, given) = (self.b.type_of(x), self.number(count, false)?);
        let y = self.expr(Expr::Convert(given, Default::default()), Some(ty))?;
        let op = if code == Code::ShiftLeftLogical { Op::Shl } else { Op::Shr };
        let shifted = self.op(op, &[x, y])?;
        if self.is_count_below(count, width) {
            return Ok(shifted);
        }
        let mut parts = Vec::new();
        for component in 0..ty.components() {
            let (value, count) =
                (self.component(shifted, component), self.component(given, component));
            let limit = self.b.bits(self.b.type_of(count), width);
            let when = self.op(Op::Ge, &[count, limit])?;
            let why =
                "the count of a shift is negative, or not less than the width of its type".into();
            parts.push(self.expr(Expr::Poison { value, when, why }, None)?);
        }
        self.composed(&parts)
    }

    /// The remainder with the sign of the divisor.
    fn modulo(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        let [x, y] = self.pair(instruction, Sign::Signed)?;
        let rest = self.op(if code == Code::SMod { Op::Rem } else { Op::Fmod }, &[x, y])?;
        let zero = self.b.zero(self.b.type_of(x));
        let signs = [self.op(Op::Lt, &[rest, zero])?, self.op(Op::Lt, &[y, zero])?];
        let tests = [self.op(Op::Xor, &signs)?, self.op(Op::Ne, &[rest, zero])?];
        let (differs, moved) = (self.op(Op::And, &tests)?, self.op(Op::Add, &[rest, y])?);
        let result = self.choose(differs, moved, rest)?;
        if code == Code::SMod { Ok(result) } else { self.op(Op::Copysign, &[result, y]) }
    }

    /// The IR's `dot` takes at most four components.
    fn dot(&mut self, x: Value, y: Value) -> Result<Value> {
        let count = self.b.type_of(x).components();
        if count <= 4 {
            return self.op(Op::Dot, &[x, y]);
        }
        ensure!(self.b.type_of(x) == self.b.type_of(y), "the vectors differ in type");
        let components: Vec<u8> = (0..count).collect();
        let mut sums = Vec::new();
        for half in components.chunks(components.len() / 2) {
            let (x, y) = (self.b.swizzle(x, half), self.b.swizzle(y, half));
            sums.push(self.dot(x, y)?);
        }
        // The order of the sum is open.
        self.b.function.fast_math.relaxed = true;
        self.op(Op::Add, &sums)
    }

    fn bitfield(&mut self, op: Op, instruction: Instruction) -> Result<Value> {
        let &[ref numbers @ .., offset, count] = instruction.rest(2) else {
            return Err("it has too few operands".into());
        };
        let mut operands = self.operands(numbers, Sign::Unsigned)?;
        operands.extend([self.resized(offset, Scalar::U32)?, self.resized(count, Scalar::U32)?]);
        let types: Vec<Type> = operands.iter().map(|&value| self.b.type_of(value)).collect();
        ensure!(op.result_type(&types).is_some(), "its operands are not integers of one type");
        Ok(bits::bitfield(&mut self.b, op, &operands))
    }

    fn two_results(&mut self, code: Code, instruction: Instruction) -> Result<Value> {
        ensure!(
            !self.get(instruction.word(2)?)?.ty.has_odd_width(),
            "its integers have an odd width"
        );
        let [x, y] = self.pair(
            instruction,
            if code == Code::SMulExtended { Sign::Signed } else { Sign::Unsigned },
        )?;
        let parts = match code {
            Code::IAddCarry | Code::ISubBorrow => {
                let is_sum = code == Code::IAddCarry;
                let low = self.op(if is_sum { Op::Add } else { Op::Sub }, &[x, y])?;
                let wraps = self.op(Op::Lt, &if is_sum { [low, x] } else { [x, y] })?;
                let (one, zero) =
                    (self.b.bits(self.b.type_of(x), 1), self.b.bits(self.b.type_of(x), 0));
                [low, self.choose(wraps, one, zero)?]
            }
            _ => [self.op(Op::Mul, &[x, y])?, self.op(Op::MulHi, &[x, y])?],
        };
        self.aggregate_of(self.result_type(instruction)?, &parts)
    }

    fn integer_dot(
        &mut self,
        signs: [bool; 2],
        accumulates: bool,
        instruction: Instruction,
    ) -> Result<Value> {
        let mut vectors = Vec::new();
        for (id, is_signed) in instruction.take::<2>(2)?.into_iter().zip(signs) {
            vectors.push(self.value_as(id, with_sign(Type::Vector(Scalar::U8, 4), is_signed))?);
        }
        let result = self.result_type(instruction)?;
        ensure!(
            result.ir == Type::U32,
            "only dot products of four bytes, in 32 bits, are supported"
        );
        let sum = accumulates
            .then(|| self.value_as(instruction.word(4)?, with_sign(Type::U32, signs[0])));
        Ok(bits::dot(&mut self.b, vectors[0], vectors[1], sum.transpose()?))
    }
}
