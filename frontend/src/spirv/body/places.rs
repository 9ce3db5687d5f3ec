//! Fixed places in the module-scope variables that work-items share, and what may write them.

use refkern_ir::Space;
use spirv::{Decoration, Op::*};

use super::{
    Body,
    late::only_computes,
    optimised::{REACH, is_cast, is_chain},
};
use crate::spirv::{
    binary::{Id, Instruction},
    constants::Folded,
    types::Kind,
};

#[derive(Clone, Copy, PartialEq)]
pub struct Place {
    pub variable: Id,
    pub offset: i64,
}

impl Body<'_, '_> {
    fn declared_space(&self, pointer: Id) -> Option<Space> {
        if let Kind::Pointer(space, _) = self.unit.type_of(pointer).ok()?.kind {
            Some(space)
        } else {
            None
        }
    }

    /// The pointer or the variable that another was derived from, and how far that is if it is known.
    fn origin(&self, mut pointer: Id) -> (Id, Option<i64>) {
        let mut offset = Some(0i64);
        for _ in 0..REACH {
            if let Some(&Folded::Address(variable, start)) = self.unit.constants.get(&pointer) {
                return (variable, offset.map(|offset| offset.wrapping_add(start as i64)));
            }
            let Some(definition) = self.unit.index.definition(pointer) else { break };
            let (Some(op), Ok(base)) = (definition.op, definition.word(2)) else { break };
            if is_chain(op) {
                offset = offset.zip(self.known_step(definition)).map(|(x, y)| x.wrapping_add(y));
            } else if !is_cast(op) {
                break;
            }
            pointer = base;
        }
        (pointer, offset)
    }

    fn known_step(&self, chain: Instruction) -> Option<i64> {
        let mut ty = self.unit.pointee(self.unit.type_of(chain.word(2).ok()?).ok()?).ok()?;
        let (has_element, mut bytes) =
            (matches!(chain.op?, PtrAccessChain | InBoundsPtrAccessChain), 0i64);
        for (position, &index) in chain.rest(3).iter().enumerate() {
            let index = self.unit.known_signed(index)?;
            let step;
            (ty, step) = match has_element && position == 0 {
                true => (ty, index.wrapping_mul(ty.size as i64)),
                false => self.unit.step(ty, index).ok()?,
            };
            bytes = bytes.wrapping_add(step);
        }
        Some(bytes)
    }

    pub(super) fn shared_place(&self, pointer: Id) -> Option<Place> {
        let (variable, offset) = self.origin(pointer);
        let is_shared = self.unit.constants.contains_key(&variable)
            && self.unit.index.definition(variable)?.is(Variable)
            && matches!(self.declared_space(variable)?, Space::Local | Space::Global)
            && !self.unit.index.has(variable, Decoration::BuiltIn);
        is_shared.then_some(Place { variable, offset: offset? })
    }

    /// Whether an instruction may write these bytes, or order others' accesses to them.
    pub(super) fn may_disturb(&self, instruction: Instruction, place: Place, size: u64) -> bool {
        let has_pointer = |ids: &[Id]| ids.iter().any(|&id| self.declared_space(id).is_some());
        match (instruction.op, instruction.words) {
            _ if self.is_debug(instruction) => false,
            (Some(Store), &[to, value, ..]) => !self.is_apart(to, value, place, size),
            (Some(Load | Phi | Variable | LifetimeStart | LifetimeStop | LoopMerge), _) => false,
            (Some(ConvertPtrToU | ConvertUToPtr | PtrEqual | PtrNotEqual), _) => false,
            (Some(CompositeInsert | VectorShuffle), _) => false,
            (Some(op), _) if only_computes(op) || is_cast(op) || is_chain(op) => false,
            (Some(FunctionCall | ControlBarrier | MemoryBarrier) | None, _) => true,
            (Some(ExtInst), _) => has_pointer(instruction.rest(4)),
            (_, words) => has_pointer(words),
        }
    }

    /// Whether a store of `value` surely misses these bytes.
    fn is_apart(&self, to: Id, value: Id, place: Place, size: u64) -> bool {
        let ((origin, offset), space) = (self.origin(to), self.declared_space(place.variable));
        if origin == place.variable {
            let own_size = self.unit.type_of(value).map_or(u64::MAX, |ty| ty.size);
            let distance = offset.map(|offset| offset.wrapping_sub(place.offset));
            return distance
                .is_some_and(|far| far.unsigned_abs() >= if far < 0 { own_size } else { size });
        }
        let is_kernel = self.b.function.kernel.is_some();
        match self.unit.index.definition(origin).and_then(|own| own.op) {
            Some(Variable) => true,
            Some(FunctionParameter) if is_kernel && space == Some(Space::Local) => true,
            _ => self
                .declared_space(origin)
                .is_some_and(|own| own != Space::Generic && Some(own) != space),
        }
    }
}
