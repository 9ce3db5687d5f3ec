//! Recognises what an optimiser makes of sound code, by looking back at definitions.

use rustc_hash::FxHashMap;
use spirv::Op::{self, *};

use super::{Body, memory::Operands};
use crate::spirv::{
    binary::{Id, Instruction},
    constants::Folded,
    types::Kind,
    unit::Unit,
};

/// How many definitions one question may look at.
pub const REACH: usize = 16;

/// The bits of a function's control that `-O0` sets. The second takes an extension.
const DONT_INLINE: u32 = 2;
const OPT_NONE: u32 = 0x10000;

/// What a scalar that is stored may hold, beyond a number.
#[derive(PartialEq)]
pub enum Padding {
    None,
    /// It may be several members of a struct, with the padding between them.
    Some,
    /// It may be nothing but padding, or members that nobody wrote.
    All,
}

pub fn is_cast(op: Op) -> bool {
    matches!(op, Bitcast | CopyObject | PtrCastToGeneric | GenericCastToPtr)
}

pub fn is_chain(op: Op) -> bool {
    matches!(op, AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain)
}

/// Whether an optimiser may have rearranged a function. None leaves a variable that is only loaded
/// and stored whole.
pub fn is_optimised(unit: &Unit, function: &[Instruction]) -> bool {
    let control = function[0].word(2).unwrap_or(0);
    if control & (OPT_NONE | DONT_INLINE) != DONT_INLINE {
        return control & OPT_NONE == 0;
    }
    let is_plain = |words| Operands::read(words).is_ok_and(|(operands, _)| !operands.is_volatile);
    let mut is_stored = FxHashMap::default();
    for &instruction in function {
        match (instruction.op, instruction.words) {
            (Some(Variable), &[_, id, ..]) => _ = is_stored.insert(id, false),
            (Some(Load), _) if is_plain(instruction.rest(3)) => {}
            (Some(Store), &[to, value, ref operands @ ..]) if is_plain(operands) => {
                is_stored.entry(to).and_modify(|is_stored| *is_stored = true);
                is_stored.remove(&value);
            }
            _ if instruction.is(Line) || unit.debug_op(instruction).is_some() => {}
            (_, words) => words.iter().for_each(|id| _ = is_stored.remove(id)),
        }
    }
    !is_stored.into_values().any(|is_stored| is_stored)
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
    pub(super) fn uncast(&self, pointer: Id) -> Id {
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

    pub(super) fn find_bit_fields(&mut self, code: &[Instruction<'a>]) {
        let word = |store: &Instruction| {
            let [pointer, value] = store.take(0).ok()?;
            self.assigns_bit_field(pointer, value).then_some(value)
        };
        self.bit_field_words = code.iter().filter(|one| one.is(Store)).filter_map(word).collect();
    }

    /// Whether a store has the form `*p = *p & CONSTANT | x`. An optimiser makes a chain of several
    /// of those, and drops either half where `x` is a constant.
    fn assigns_bit_field(&self, pointer: Id, value: Id) -> bool {
        let is_same = |other: Id| {
            self.uncast(other) == self.uncast(pointer)
                || self
                    .shared_place(other)
                    .is_some_and(|own| Some(own) == self.shared_place(pointer))
        };
        // With each id: whether it is merged with something, and whether it is then masked enough.
        let mut pending = vec![(value, false, None)];
        for at in 0..4 * REACH {
            let Some(&(id, is_merged, is_masked)) = pending.get(at) else { break };
            let Some(definition) = self.unit.index.definition(id) else { continue };
            match (definition.op.unwrap_or(Nop), definition.rest(2)) {
                (Load, &[from, ..]) if is_masked == Some(true) && is_same(from) => return true,
                (op @ (BitwiseAnd | BitwiseOr), &[x, y]) => {
                    for (kept, other) in [(x, y), (y, x)] {
                        let is_constant = self.unit.known(other).is_some();
                        if op == BitwiseOr {
                            let is_enough =
                                self.is_optimised && is_constant && is_masked != Some(false);
                            pending.push((kept, true, Some(is_enough)));
                        } else if is_constant {
                            pending.push((kept, is_merged, Some(is_merged || self.is_optimised)));
                        }
                    }
                }
                (Phi, ids) => {
                    pending.extend(
                        ids.iter().step_by(2).take(REACH).map(|&id| (id, is_merged, is_masked)),
                    );
                }
                _ => {}
            }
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
        if self.bit_field_words.contains(&value) {
            return Padding::All;
        }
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
                UConvert => add(&mut sources, definition.rest(2), 1),
                Undef if self.may_be_member(pointer) => return Padding::All,
                Load if definition.word(2).is_ok_and(|from| self.may_be_member(from))
                    && self.may_be_member(pointer) =>
                {
                    return Padding::All;
                }
                Load | FunctionParameter | FunctionCall | CompositeExtract | Bitcast => {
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
