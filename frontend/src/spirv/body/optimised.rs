//! Recognises what an optimiser makes of sound code, by looking back at definitions.

use spirv::{
    Decoration,
    Op::{self, *},
};

use super::Body;
use crate::spirv::{
    binary::{Id, Instruction},
    constants::Folded,
    types::Kind,
};

/// How many definitions one question may look at.
const REACH: usize = 16;

/// What a scalar that is stored may hold, beyond a number.
#[derive(PartialEq)]
pub enum Padding {
    None,
    /// It may be several members of a struct, with the padding between them.
    Some,
    /// It may be nothing but padding, or a member that nobody wrote.
    All,
}

fn is_cast(op: Op) -> bool {
    matches!(op, Bitcast | CopyObject | PtrCastToGeneric | GenericCastToPtr)
}

fn is_chain(op: Op) -> bool {
    matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain)
}

impl<'a> Body<'a, '_> {
    /// The access chains that lead to a pointer, last first.
    fn chains(&self, pointer: Id) -> impl Iterator<Item = Instruction<'a>> + use<'a> {
        let index = self.unit.index;
        let base = |derived: &Instruction| {
            let op = derived.op?;
            (is_cast(op) || is_chain(op)).then(|| index.definition(derived.word(2).ok()?))?
        };
        let all = std::iter::successors(index.definition(pointer), base).take(REACH);
        all.filter(|instruction| instruction.op.is_some_and(is_chain))
    }

    /// Whether the last step to this pointer is a constant one forward, as to a later member.
    pub(super) fn is_within_struct(&self, pointer: Id) -> bool {
        self.chains(pointer).next().is_some_and(|chain| self.steps_forward(chain))
    }

    fn steps_forward(&self, chain: Instruction) -> bool {
        let last = chain.rest(3).last().and_then(|&index| self.unit.known_signed(index));
        last.is_some_and(|step| step > 0)
    }

    /// What a pointer was before it was cast.
    fn uncast(&self, pointer: Id) -> Id {
        let operand = |&id: &Id| {
            self.unit.index.definition(id).filter(|own| own.op.is_some_and(is_cast))?.word(2).ok()
        };
        std::iter::successors(Some(pointer), operand).take(REACH).last().unwrap_or(pointer)
    }

    pub(super) fn find_struct_starts(&mut self, code: &[Instruction<'a>]) {
        let chains =
            code.iter().filter(|&&one| one.op.is_some_and(is_chain) && self.steps_forward(one));
        self.struct_starts =
            chains.filter_map(|chain| Some(self.uncast(chain.word(2).ok()?))).collect();
    }

    fn may_be_member(&self, pointer: Id) -> bool {
        self.is_within_struct(pointer) || self.struct_starts.contains(&self.uncast(pointer))
    }

    /// Whether a pointer is a constant step into a module-scope variable that work-items share.
    pub(super) fn is_fixed_place(&self, mut pointer: Id) -> bool {
        for _ in 0..REACH {
            if let Some(&Folded::Address(variable, _)) = self.unit.constants.get(&pointer) {
                return !self.unit.index.has(variable, Decoration::BuiltIn);
            }
            let Some(definition) = self.unit.index.definition(pointer) else { break };
            let (Some(op), Ok(base)) = (definition.op, definition.word(2)) else { break };
            let is_constant = || definition.rest(3).iter().all(|&id| self.unit.known(id).is_some());
            if !(matches!(op, Bitcast | PtrCastToGeneric) || is_chain(op) && is_constant()) {
                break;
            }
            pointer = base;
        }
        false
    }

    /// Whether a pointer was derived from one to a packed struct.
    pub(super) fn is_within_packed(&self, pointer: Id) -> bool {
        self.chains(pointer).any(|chain| {
            let base = chain.word(2).and_then(|id| self.unit.pointee(self.unit.type_of(id)?));
            let first =
                if matches!(chain.op, Some(AccessChain | InBoundsAccessChain)) { 3 } else { 4 };
            let mut indices =
                chain.rest(first).iter().map(|&id| self.unit.known_signed(id).unwrap_or(0));
            let mut passed = std::iter::successors(base.ok(), |ty| {
                Some(self.unit.step(ty, indices.next()?).ok()?.0)
            });
            passed.any(|ty| matches!(ty.kind, Kind::Struct { is_packed: true, .. }))
        })
    }

    /// LLVM copies a small struct as one integer, and a larger one member by member, with an integer
    /// for each stretch of padding.
    pub(super) fn padding(&self, pointer: Id, value: Id) -> Padding {
        let (mut sources, mut padding) = (vec![value], Padding::None);
        let add = |sources: &mut Vec<Id>, ids: &[Id], step| {
            for id in ids.iter().step_by(step).take(REACH) {
                // The phis of a loop lead back to one another.
                if !sources.contains(id) {
                    sources.push(*id);
                }
            }
        };
        for at in 0..if self.is_optimised { 4 * REACH } else { 0 } {
            let Some(&id) = sources.get(at) else { break };
            let Some(definition) = self.unit.index.definition(id) else { continue };
            match definition.op.unwrap_or(Nop) {
                Phi => add(&mut sources, definition.rest(2), 2),
                Select => add(&mut sources, definition.rest(3), 1),
                Undef if self.may_be_member(pointer) => return Padding::All,
                Load if definition.word(2).is_ok_and(|from| self.may_be_member(from))
                    && self.may_be_member(pointer) =>
                {
                    return Padding::All;
                }
                Load | FunctionParameter | FunctionCall | CompositeExtract | Bitcast | UConvert => {
                    padding = Padding::Some;
                }
                _ => {}
            }
        }
        padding
    }

    /// Whether a shift by this count is sure to be defined, or means to wrap.
    pub(super) fn is_count_below(&self, count: Id, width: u64) -> bool {
        let is_small = |id: &Id| match self.unit.constants.get(id) {
            Some(Folded::Parts(parts)) => {
                parts.iter().all(|&part| self.unit.known(part).unwrap_or(0) < width)
            }
            _ => self.unit.known(*id).is_some_and(|bits| bits < width),
        };
        let definition = self.unit.index.definition(count);
        let is_masked =
            definition.is_some_and(|own| own.is(BitwiseAnd) && own.rest(2).iter().any(is_small));
        // The translator writes a rotation by 0 with a shift by the whole width.
        is_small(&count) || is_masked || self.b.function.name.starts_with("spirv.llvm_fsh")
    }
}
