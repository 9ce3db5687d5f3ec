//! The values of constants, with `OpSpecConstantOp` folded.

use std::rc::Rc;

use refkern_ir::{Addressing, Filter, Sampler, Type};
use spirv::{Decoration, Op};

use super::{
    binary::{Id, Instruction},
    error::{Result, ensure, refuse},
    types::{Kind, Ty},
    unit::Unit,
};

#[derive(Clone)]
pub enum Folded {
    /// Null or undefined, of any type.
    Zero,
    Bits(u64),
    /// A composite, by the ids of its parts.
    Parts(Rc<[Id]>),
    /// A vector that was computed.
    Components(Rc<[u64]>),
    /// This many bytes into a variable.
    Address(Id, u64),
    Sampler(Sampler),
}

impl Unit<'_> {
    /// The bits of a scalar constant.
    pub fn known(&self, id: Id) -> Option<u64> {
        match self.constants.get(&id)? {
            Folded::Bits(bits) => Some(*bits),
            _ => None,
        }
    }

    pub fn known_signed(&self, id: Id) -> Option<i64> {
        let bits = self.known(id)?;
        Some(self.type_of(id).ok()?.sign_extend(bits))
    }

    /// The value of a constant, unless only a running kernel can compute it.
    pub fn fold(&self, instruction: Instruction) -> Result<Option<Folded>> {
        use Op::*;
        let ty = || self.ty(instruction.word(0)?);
        let set = || {
            let number = self.index.number(instruction.word(1).ok()?, Decoration::SpecId)?;
            self.recipe.constants.bits(number)
        };
        Ok(Some(match instruction.op.unwrap_or(Nop) {
            Undef => ty().map(|_| Folded::Zero)?,
            ConstantNull if matches!(ty()?.kind, Kind::Bool | Kind::Number) => Folded::Bits(0),
            ConstantNull => Folded::Zero,
            op @ (ConstantTrue | ConstantFalse | SpecConstantTrue | SpecConstantFalse) => {
                ensure!(matches!(ty()?.kind, Kind::Bool), "its type is not bool");
                let set = set().filter(|_| matches!(op, SpecConstantTrue | SpecConstantFalse));
                let own = matches!(op, ConstantTrue | SpecConstantTrue);
                Folded::Bits(set.map_or(own, |bits| bits != 0).into())
            }
            op @ (Constant | SpecConstant) => {
                let ty = ty()?;
                ensure!(matches!(ty.kind, Kind::Number), "its type is no number");
                let high = if ty.size == 8 { instruction.word(3)? } else { 0 };
                let own = u64::from(high) << 32 | u64::from(instruction.word(2)?);
                Folded::Bits(set().filter(|_| op == SpecConstant).unwrap_or(own) & ty.mask())
            }
            ConstantComposite | SpecConstantComposite => {
                let (ty, parts) = (ty()?, self.continued(instruction, 2).collect::<Rc<[Id]>>());
                let wanted = ty.len() as usize;
                ensure!(
                    matches!(ty.kind, Kind::Vector(_) | Kind::Array(..) | Kind::Struct { .. }),
                    "its type is no composite"
                );
                ensure!(parts.len() == wanted, "it has {} parts, not {wanted}", parts.len());
                Folded::Parts(parts)
            }
            ConstantSampler => {
                ensure!(ty()?.ir == Type::Sampler, "its type is no sampler");
                let [addressing, normalized, filter] = instruction.take(2)?.map(|own| own as usize);
                let modes = Addressing::ALL.get(addressing).zip(Filter::ALL.get(filter));
                let (&addressing, &filter) = modes.ok_or("its addressing or filter is unknown")?;
                Folded::Sampler(Sampler { normalized: normalized != 0, addressing, filter })
            }
            SpecConstantOp => {
                let op = Op::from_u32(instruction.word(2)?).ok_or("its opcode is unknown")?;
                return Ok(self.fold_operation(op, ty()?, instruction.rest(3)));
            }
            _ => refuse!("this instruction is not supported outside a function"),
        }))
    }

    fn fold_operation(&self, op: Op, ty: &Ty, operands: &[Id]) -> Option<Folded> {
        use Op::*;
        let (&first, rest) = operands.split_first()?;
        let value = self.constants.get(&first)?;
        let is_pointer = matches!(ty.kind, Kind::Pointer(..));
        match (op, value) {
            (AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain, _) => {
                let &Folded::Address(variable, start) = value else { return None };
                let offset = self.chain_offset(op, first, rest)?;
                Some(Folded::Address(variable, start.wrapping_add(offset)))
            }
            (
                Bitcast | PtrCastToGeneric | GenericCastToPtr | ConvertPtrToU | ConvertUToPtr,
                Folded::Address(..),
            ) => (ty.size == 8 && (is_pointer || ty.width == 64)).then(|| value.clone()),
            (Bitcast | PtrCastToGeneric | GenericCastToPtr, Folded::Zero) => Some(Folded::Zero),
            (Select, &Folded::Bits(condition)) => {
                self.constants.get(rest.get(usize::from(condition == 0))?).cloned()
            }
            (CompositeExtract, _) => rest.iter().try_fold(value.clone(), |whole, &index| {
                Some(match whole {
                    Folded::Parts(parts) => self.constants.get(parts.get(index as usize)?)?.clone(),
                    Folded::Components(all) => Folded::Bits(*all.get(index as usize)?),
                    Folded::Zero => Folded::Zero,
                    Folded::Bits(_) | Folded::Address(..) | Folded::Sampler(_) => return None,
                })
            }),
            _ if matches!(ty.kind, Kind::Bool | Kind::Number) => {
                self.fold_component(op, operands, 0).map(|bits| Folded::Bits(bits & ty.mask()))
            }
            _ if matches!(ty.kind, Kind::Vector(_)) && !ty.is_truths() => {
                let each = |at| Some(self.fold_component(op, operands, at)? & ty.mask());
                (0..ty.len() as usize).map(each).collect::<Option<_>>().map(Folded::Components)
            }
            _ => None,
        }
    }

    /// The bytes that an access chain adds, if its indices are constants.
    pub fn chain_offset(&self, op: Op, base: Id, indices: &[Id]) -> Option<u64> {
        let mut target = self.pointee(self.type_of(base).ok()?).ok()?;
        let (mut indices, mut total) = (indices.iter(), 0);
        if matches!(op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain) {
            total = self.known_signed(*indices.next()?)?.wrapping_mul(target.size as i64);
        }
        for &index in indices {
            let (part, offset) = self.step(target, self.known_signed(index)?).ok()?;
            (target, total) = (part, total.wrapping_add(offset));
        }
        Some(total as u64)
    }

    /// One component of a vector constant, or a scalar constant itself.
    fn component(&self, id: Id, at: usize) -> Option<u64> {
        match self.constants.get(&id)? {
            Folded::Zero => Some(0),
            Folded::Bits(bits) => Some(*bits),
            Folded::Parts(parts) => self.known(*parts.get(at)?),
            Folded::Components(all) => all.get(at).copied(),
            Folded::Address(..) | Folded::Sampler(_) => None,
        }
    }

    fn fold_component(&self, op: Op, operands: &[Id], at: usize) -> Option<u64> {
        use Op::*;
        let ty = self.type_of(*operands.first()?).ok()?;
        let operand = |position: usize| self.component(*operands.get(position)?, at);
        match (op, operands) {
            (VectorShuffle, &[first, second, ref picks @ ..]) => {
                let (pick, count) = (*picks.get(at)? as usize, ty.len() as usize);
                let (from, at) = if pick < count { (first, pick) } else { (second, pick - count) };
                return self.component(from, at);
            }
            (CompositeInsert, &[part, whole, index]) => {
                return self.component(if index as usize == at { part } else { whole }, at);
            }
            (Select, _) => return operand(if operand(0)? != 0 { 1 } else { 2 }),
            (Bitcast, _) if matches!(ty.kind, Kind::Vector(_)) => return None,
            _ => {}
        }
        let x = operand(0)?;
        let signed_x = ty.sign_extend(x);
        match op {
            UConvert => return Some(x),
            SConvert => return Some(signed_x as u64),
            SNegate => return Some(x.wrapping_neg()),
            Not | LogicalNot => return Some(!x),
            _ => {}
        }
        let y = operand(1)?;
        let signed_y = ty.sign_extend(y);
        Some(match op {
            IAdd => x.wrapping_add(y),
            ISub => x.wrapping_sub(y),
            IMul => x.wrapping_mul(y),
            UDiv => x.checked_div(y)?,
            UMod => x.checked_rem(y)?,
            SDiv => signed_x.checked_div(signed_y)? as u64,
            SRem => signed_x.checked_rem(signed_y)? as u64,
            SMod => match signed_x.checked_rem(signed_y)? {
                rest if rest != 0 && (rest < 0) != (signed_y < 0) => (rest + signed_y) as u64,
                rest => rest as u64,
            },
            ShiftLeftLogical => x.checked_shl(y.try_into().ok()?)?,
            ShiftRightLogical => x.checked_shr(y.try_into().ok()?)?,
            ShiftRightArithmetic => signed_x.checked_shr(y.try_into().ok()?)? as u64,
            BitwiseAnd | LogicalAnd => x & y,
            BitwiseOr | LogicalOr => x | y,
            BitwiseXor => x ^ y,
            IEqual | LogicalEqual => (x == y).into(),
            INotEqual | LogicalNotEqual => (x != y).into(),
            ULessThan => (x < y).into(),
            ULessThanEqual => (x <= y).into(),
            UGreaterThan => (x > y).into(),
            UGreaterThanEqual => (x >= y).into(),
            SLessThan => (signed_x < signed_y).into(),
            SLessThanEqual => (signed_x <= signed_y).into(),
            SGreaterThan => (signed_x > signed_y).into(),
            SGreaterThanEqual => (signed_x >= signed_y).into(),
            _ => return None,
        })
    }

    /// The text, without its NUL, that starts this many bytes into an array of bytes.
    pub fn text(&self, variable: Id, offset: u64) -> Option<Vec<u8>> {
        let definition = self.index.definition(variable)?;
        let ty = self.pointee(self.type_of(variable).ok()?).ok()?;
        let Kind::Array(element, _) = ty.kind else { return None };
        (self.ty(element).ok()?.width == 8).then_some(())?;
        match self.constants.get(&definition.word(3).ok()?)? {
            Folded::Zero => Some(Vec::new()),
            Folded::Parts(parts) => {
                let bytes = parts.get(offset as usize..)?.iter().map(|&id| self.known(id));
                let text: Vec<_> = bytes.take_while(|&byte| byte != Some(0)).collect();
                let has_end = offset as usize + text.len() < parts.len();
                text.into_iter()
                    .map(|byte| Some(byte? as u8))
                    .collect::<Option<_>>()
                    .filter(|_| has_end)
            }
            _ => None,
        }
    }
}
