//! Finds the loads that an optimiser may have moved ahead of their guards.
//!
//! LLVM knows that a variable can always be read. So it turns `if (c) x = shared;` into a load and a
//! select, and moves such a load out of a loop. Where `c` is false, the load may race with a store
//! though the source has no race.
//!
//! A *late* value is therefore computed where it is used, and not where it is defined. It is such a
//! load, a phi that always holds what the load would give, or arithmetic on those. Nothing may
//! change the variable, or order accesses to it, on the way to any use.
//!
//! Where something does, the load stays. If one condition guards all its uses, it goes under that.

use refkern_ir::Type;
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op::{self, *};

use super::{Body, arithmetic, flow::BasicBlock, memory::Operands, places::Place};
use crate::spirv::binary::{Id, Instruction};

/// The most instructions that one use may have to lower.
const MAX_SIZE: usize = 32;
/// The most steps for one function. Beyond them, no value is late.
const STEPS: usize = 1 << 20;

#[derive(Clone, Copy)]
pub struct Late<'a> {
    pub definition: Instruction<'a>,
    /// Absent for arithmetic.
    pub source: Option<Source<'a>>,
    block: usize,
    size: usize,
}

#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub place: Place,
    pub load: Instruction<'a>,
}

/// A condition, and the truth that it has where a value is needed.
pub type Guard = (Id, bool);

/// A block, and how many of its instructions come before.
type Point = (usize, usize);

struct Finder<'f, 'a, 'p> {
    body: &'f Body<'a, 'p>,
    blocks: &'f [BasicBlock<'f, 'a>],
    successors: &'f [Vec<usize>],
    predecessors: Vec<Vec<usize>>,
    late: FxHashMap<Id, Late<'a>>,
    steps: usize,
}

/// It has no effect, and no fault of its own unless its result has one.
pub fn only_computes(op: Op) -> bool {
    let divides = matches!(op, UDiv | SDiv | UMod | SRem);
    arithmetic::plain_op(op).is_some() && !divides
        || matches!(op, Select | Bitcast | CopyObject | CompositeExtract)
        || matches!(op, ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic)
        || matches!(op, UConvert | SConvert | FConvert)
        || matches!(op, ConvertFToU | ConvertFToS | ConvertSToF | ConvertUToF)
}

fn is_volatile(load: Instruction) -> bool {
    Operands::read(load.rest(3)).is_ok_and(|(operands, _)| operands.is_volatile)
}

impl<'a> Body<'a, '_> {
    /// `order` has the blocks that can be reached, each after all that dominate it. Also gives the
    /// guards of loads that are not late.
    pub(super) fn find_late_values(
        &self,
        blocks: &[BasicBlock<'_, 'a>],
        successors: &[Vec<usize>],
        order: &[usize],
    ) -> (FxHashMap<Id, Late<'a>>, FxHashMap<Id, Guard>) {
        let (predecessors, late) = (vec![Vec::new(); blocks.len()], FxHashMap::default());
        let mut finder = Finder { body: self, blocks, successors, predecessors, late, steps: 0 };
        for &block in order {
            successors[block].iter().for_each(|&next| finder.predecessors[next].push(block));
            for &instruction in blocks[block].code {
                finder.late.extend(finder.candidate(instruction, block));
            }
        }
        if finder.late.is_empty() {
            return Default::default();
        }
        let users = finder.users(order);
        let mut guards = finder.guards(&users);
        finder.settle(order, &users);
        guards.retain(|id, _| !finder.late.contains_key(id));
        (finder.late, guards)
    }

    /// Whether it may be lowered as a branch, and so needs only one of two operands.
    pub(super) fn is_choice(&self, instruction: Instruction) -> bool {
        let condition = instruction.word(2).and_then(|id| self.unit.type_of(id));
        matches!(instruction.op, Some(Select | LogicalAnd | LogicalOr))
            && condition.is_ok_and(|ty| ty.ir == Type::BOOL)
    }

    pub(super) fn defines(&self, instruction: Instruction, id: Id) -> bool {
        self.unit.index.definition(id).is_some_and(|own| std::ptr::eq(own.words, instruction.words))
    }

    fn gives_numbers(&self, instruction: Instruction) -> bool {
        self.result_type(instruction)
            .is_ok_and(|ty| ty.ir.scalar().is_some() && !ty.has_odd_width())
    }
}

impl<'a> Finder<'_, 'a, '_> {
    fn candidate(&self, definition: Instruction<'a>, block: usize) -> Option<(Id, Late<'a>)> {
        let mut operands = definition.rest(2).iter().filter_map(|id| self.late.get(id));
        let (source, size) = match definition.op? {
            Load if !is_volatile(definition) => {
                let place = self.body.shared_place(definition.word(2).ok()?)?;
                (Some(Source { place, load: definition }), 1)
            }
            Phi => (Some(operands.find_map(|late| late.source)?), 1),
            op if only_computes(op) => {
                (None, operands.map(|late| late.size).reduce(|x, y| x + y)? + 1)
            }
            _ => return None,
        };
        (size <= MAX_SIZE && self.body.gives_numbers(definition))
            .then_some((definition.word(1).ok()?, Late { definition, source, block, size }))
    }

    /// The instructions that name a candidate, in order.
    fn users(&self, order: &[usize]) -> Vec<(Instruction<'a>, Point)> {
        let mut users = Vec::new();
        for &block in order {
            let BasicBlock { code, last, .. } = &self.blocks[block];
            for (at, &user) in code.iter().chain([last]).enumerate() {
                if user.words.iter().any(|id| self.late.contains_key(id))
                    && !self.body.is_debug(user)
                {
                    users.push((user, (block, at)));
                }
            }
        }
        users
    }

    /// The loads whose every use is under one guard.
    fn guards(&self, users: &[(Instruction, Point)]) -> FxHashMap<Id, Guard> {
        let mut guards = FxHashMap::<Id, Option<Guard>>::default();
        // Each value's users are seen before it. Only a phi's may be defined after the phi.
        let phis = users.iter().filter(|(user, _)| user.is(Phi));
        for &(user, _) in phis.chain(users.iter().rev()) {
            let own = user.word(1).ok().filter(|&id| self.body.defines(user, id));
            let passed = own.filter(|_| !user.is(Phi)).and_then(|id| *guards.get(&id)?);
            let is_select = user.is(Select) && self.body.is_choice(user);
            for (position, &id) in user.words.iter().enumerate() {
                if Some(id) != own && self.late.contains_key(&id) {
                    let guard = if is_select && position > 2 {
                        Some((user.words[2], position == 3))
                    } else {
                        passed
                    };
                    guards
                        .entry(id)
                        .and_modify(|known| *known = known.filter(|_| *known == guard))
                        .or_insert(guard);
                }
            }
        }
        let loads = guards.into_iter().filter(|(id, _)| self.late[id].definition.is(Load));
        loads.filter_map(|(id, guard)| Some((id, guard?))).collect()
    }

    /// Takes out the candidates that cannot be late, or have no need to be.
    fn settle(&mut self, order: &[usize], users: &[(Instruction, Point)]) {
        let indices: FxHashMap<Id, usize> =
            order.iter().map(|&at| (self.blocks[at].id, at)).collect();
        let mut count = 0;
        while count != self.late.len() {
            count = self.late.len();
            users.iter().for_each(|&(user, point)| self.check_user(user, point, &indices));
            if self.steps > STEPS {
                self.late.clear();
            }
        }
    }

    fn check_user(&mut self, user: Instruction, point: Point, indices: &FxHashMap<Id, usize>) {
        self.steps += user.words.len();
        let id = user.word(1).unwrap_or(0);
        let own = self.late.get(&id).filter(|_| self.body.defines(user, id)).copied();
        if user.is(Phi) {
            for &[value, from] in user.rest(2).as_chunks().0 {
                let Some(&from) = indices.get(&from) else { continue };
                let end = (from, self.blocks[from].code.len());
                match own.and_then(|own| own.source) {
                    Some(source) if !self.holds(source, value, end) => _ = self.late.remove(&id),
                    Some(_) => {}
                    None => self.check_use(value, end, false),
                }
            }
        } else if let Some(own) = own {
            if own.source.is_none() && !user.rest(2).iter().any(|id| self.late.contains_key(id)) {
                self.late.remove(&id);
            }
        } else if user.is(CompositeConstructContinuedINTEL)
            || user.is(Select) && !self.body.gives_numbers(user)
        {
            // Other instructions look back at the operands of these.
            user.words.iter().for_each(|id| _ = self.late.remove(id));
        } else {
            let late_operands = user.rest(2).iter().filter(|id| self.late.contains_key(id)).count();
            let is_choice = self.body.is_choice(user);
            for (position, &id) in user.words.iter().enumerate() {
                let is_arm = if user.is(Select) { position > 2 } else { late_operands == 1 };
                self.check_use(id, point, is_choice && is_arm);
            }
        }
    }

    fn check_use(&mut self, id: Id, point: Point, is_guarded: bool) {
        let Some(&Late { block, .. }) = self.late.get(&id) else { return };
        let next = |&at: &usize| {
            self.successors[at].first().copied().filter(|_| self.successors[at].len() == 1)
        };
        let is_sure =
            std::iter::successors(Some(block), next).take(MAX_SIZE).any(|at| at == point.0);
        if is_sure && !is_guarded || !self.can_compute(id, point) {
            self.late.remove(&id);
        }
    }

    fn can_compute(&mut self, id: Id, point: Point) -> bool {
        let mut pending = vec![id];
        while let Some(id) = pending.pop().filter(|_| self.steps <= STEPS) {
            self.steps += 1;
            match self.late.get(&id).copied() {
                Some(Late { source: Some(source), .. }) if !self.holds(source, id, point) => {
                    return false;
                }
                Some(Late { source: None, definition, .. }) => {
                    self.steps += definition.words.len();
                    pending.extend(definition.rest(2));
                }
                _ => {}
            }
        }
        true
    }

    /// Whether a load would give this value at the point, by whichever way that is reached.
    fn holds(&mut self, Source { place, load }: Source, value: Id, point: Point) -> bool {
        let body = self.body;
        let size = body.result_type(load).map_or(0, |ty| ty.size);
        let is_place = |pointer: Id| body.shared_place(pointer) == Some(place);
        let (mut pending, mut seen) = (vec![point], FxHashSet::default());
        'ways: while let Some((block, end)) = pending.pop() {
            for &instruction in self.blocks[block].code[..end].iter().rev() {
                self.steps += 1;
                match (instruction.op, instruction.words) {
                    _ if self.steps > STEPS => return false,
                    (Some(Store), &[to, stored, ..]) if stored == value && is_place(to) => {
                        continue 'ways;
                    }
                    (Some(Load), _) if is_volatile(instruction) => return false,
                    (Some(Load), &[_, id, from, ..]) if id == value && is_place(from) => {
                        continue 'ways;
                    }
                    _ if body.defines(instruction, value) => {
                        let own = self.late.get(&value).and_then(|late| late.source);
                        if own.is_some_and(|own| own.place == place) {
                            continue 'ways;
                        }
                        return false;
                    }
                    _ if body.may_disturb(instruction, place, size) => return false,
                    _ => {}
                }
            }
            self.steps += self.predecessors[block].len();
            if block == 0 || self.steps > STEPS {
                return false;
            }
            let earlier = self.predecessors[block].iter().filter(|&&at| seen.insert(at));
            pending.extend(earlier.map(|&at| (at, self.blocks[at].code.len())));
        }
        true
    }
}
