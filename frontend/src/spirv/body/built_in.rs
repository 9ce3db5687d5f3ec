//! Built-in variables. They may be read through casts, and in pieces.

use refkern_ir::{Op, Scalar, Type, Value};
use spirv::BuiltIn;

use super::{Body, coerce};
use crate::{
    lowering::ballot::{self, Mask},
    spirv::error::{Result, refuse},
};

enum Source {
    /// An indexer that takes a dimension.
    Sizes(Op),
    Number(Op),
    Mask(Mask),
}

fn source(built_in: BuiltIn) -> Result<Source> {
    use BuiltIn::*;
    use Source::{Number, Sizes};
    Ok(match built_in {
        GlobalInvocationId => Sizes(Op::GlobalId),
        LocalInvocationId => Sizes(Op::LocalId),
        WorkgroupId => Sizes(Op::GroupId),
        GlobalSize => Sizes(Op::GlobalSize),
        WorkgroupSize => Sizes(Op::LocalSize),
        EnqueuedWorkgroupSize => Sizes(Op::EnqueuedLocalSize),
        NumWorkgroups => Sizes(Op::NumGroups),
        GlobalOffset => Sizes(Op::GlobalOffset),
        WorkDim => Number(Op::WorkDim),
        GlobalLinearId => Number(Op::GlobalLinearId),
        LocalInvocationIndex => Number(Op::LocalLinearId),
        SubgroupSize => Number(Op::SubGroupSize),
        SubgroupMaxSize => Number(Op::MaxSubGroupSize),
        NumSubgroups => Number(Op::NumSubGroups),
        NumEnqueuedSubgroups => Number(Op::EnqueuedNumSubGroups),
        SubgroupId => Number(Op::SubGroupId),
        SubgroupLocalInvocationId => Number(Op::SubGroupLocalId),
        SubgroupEqMask => Source::Mask(Mask::Eq),
        SubgroupGeMask => Source::Mask(Mask::Ge),
        SubgroupGtMask => Source::Mask(Mask::Gt),
        SubgroupLeMask => Source::Mask(Mask::Le),
        SubgroupLtMask => Source::Mask(Mask::Lt),
        _ => refuse!("the built-in {built_in:?} is not supported"),
    })
}

impl Body<'_, '_> {
    /// What a load from a built-in gives, unless it needs the variable in memory.
    pub(super) fn read_built_in(
        &mut self,
        built_in: BuiltIn,
        offset: u64,
        ty: Type,
    ) -> Result<Option<Value>> {
        let Some(scalar) = ty.scalar().filter(|scalar| scalar.is_int()) else { return Ok(None) };
        let is_start = offset.is_multiple_of(8) && offset < 24;
        Ok(Some(match source(built_in)? {
            Source::Sizes(op) if is_start && ty.components() == 1 => {
                let size = self.b.indexer(op, offset as u32 / 8);
                self.b.convert(size, scalar)
            }
            Source::Sizes(op) if offset == 0 && scalar == Scalar::U64 && ty.components() <= 4 => {
                let sizes: Vec<_> =
                    (0..ty.components()).map(|at| self.b.indexer(op, at.into())).collect();
                self.composed(&sizes)?
            }
            Source::Number(op) if offset == 0 && ty.components() == 1 => {
                let number = self.b.op(op, &[]);
                self.b.convert(number, scalar)
            }
            Source::Mask(mask) if offset == 0 && self.b.module.types.size(ty) == 16 => {
                let mask = ballot::mask(&mut self.b, mask);
                coerce(&mut self.b, mask, ty)?
            }
            _ => return Ok(None),
        }))
    }

    /// A pointer into a private copy of a built-in.
    pub(super) fn built_in_address(&mut self, built_in: BuiltIn, offset: u64) -> Result<Value> {
        let ty = match source(built_in)? {
            Source::Sizes(_) => Type::Vector(Scalar::U64, 4),
            Source::Number(_) => Type::U64,
            Source::Mask(_) => Type::Vector(Scalar::U32, 4),
        };
        let copy = self.in_prologue(|body| {
            let value =
                body.read_built_in(built_in, 0, ty)?.ok_or("the built-in has another type")?;
            Ok(body.b.variable(&format!("{built_in:?}"), value))
        })?;
        let address = self.b.address(copy);
        Ok(self.moved(address, offset as i64, Type::U8))
    }
}
