//! Atomics in every order at once.
//!
//! Atomics of one kind commute, so every order gives the same final value. What each atomic returns
//! does depend on the order. A first pass therefore gathers, in [`Tallies`], the values that each
//! location can reach. The next pass uses those values as the atomic's result.

use refkern_ir::{AtomicOp, Op, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::{Access, Actor};
use crate::{
    FloatRules,
    sets::{
        ops::{Floats, Outcome, compare, fold::Sum, integer},
        value::{Bits, Format, ObjectId, Set},
    },
};

/// One atomic, with its operands.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Atomic {
    pub op: AtomicOp,
    pub scalar: Scalar,
    pub operand: Set,
    pub expected: Set,
}

impl Atomic {
    pub fn access(self) -> Access {
        let signed = self.scalar.is_signed();
        match self.op {
            AtomicOp::Add | AtomicOp::Sub if self.scalar.is_float() => Access::FloatAdd,
            AtomicOp::Min | AtomicOp::Max if let Some(format) = Format::of(self.scalar) => {
                match self.op {
                    // It may make the location a NaN, which the next one replaces.
                    _ if self.operand.is_signalling(format) => Access::Mixed,
                    AtomicOp::Min => Access::FloatMin,
                    _ => Access::FloatMax,
                }
            }
            AtomicOp::Add | AtomicOp::Sub => Access::Add,
            AtomicOp::Min => Access::Min { signed },
            AtomicOp::Max => Access::Max { signed },
            AtomicOp::And => Access::And,
            AtomicOp::Or => Access::Or,
            AtomicOp::Xor => Access::Xor,
            AtomicOp::Exchange => Access::Exchange,
            _ => Access::Mixed,
        }
    }

    /// Only of an atomic on a float.
    pub fn floats(self, rules: &FloatRules) -> Floats<'_> {
        Floats::new(Format::of_size(self.scalar.size() as u8), rules)
    }

    /// What it adds to a float.
    pub fn term(self, rules: &FloatRules) -> Set {
        match self.op {
            AtomicOp::Sub => {
                self.floats(rules).negate(self.operand).product_if(self.operand.is_product())
            }
            _ => self.operand,
        }
    }

    /// What it makes of the old value.
    pub fn apply(self, old: Set, rules: &FloatRules) -> Outcome {
        let is_float = self.scalar.is_float();
        let op = match self.op {
            AtomicOp::Add => Op::Add,
            AtomicOp::Sub => Op::Sub,
            AtomicOp::Min if is_float => Op::Fmin,
            AtomicOp::Max if is_float => Op::Fmax,
            AtomicOp::Min => Op::Min,
            AtomicOp::Max => Op::Max,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::Exchange => return Ok(self.operand),
            _ => {
                let matches = compare::integers(Op::Eq, self.scalar, old, self.expected);
                return Ok(match (matches.may_hold, matches.may_fail) {
                    (true, true) => old.join(self.operand, Some(self.scalar)),
                    (true, false) => self.operand,
                    (false, _) => old,
                });
            }
        };
        let args = [old, self.operand, old];
        match is_float {
            true => self.floats(rules).apply(op, args, false, rules.contracts),
            false => integer::apply(op, self.scalar, args),
        }
    }

    /// The values that some of the earlier atomics lead to, with or without this one.
    fn extend(self, tally: &mut Tally, rules: &FloatRules) -> Outcome {
        let reach = tally.reach;
        let nothing = Set::exactly(self.scalar, 0);
        match self.access() {
            Access::Add => {
                Atomic { operand: self.operand.join(nothing, None), ..self }.apply(reach, rules)
            }
            Access::FloatAdd => {
                let floats = self.floats(rules);
                let sum = tally.sum.get_or_insert_with(|| {
                    let mut sum = Sum::EMPTY;
                    sum.take(floats, reach, false);
                    Box::new(sum)
                });
                sum.take(floats, self.term(rules), true);
                Ok(reach.join(sum.result(floats)?, Some(self.scalar)))
            }
            Access::Mixed => Ok(reach.join(self.operand, Some(self.scalar))),
            _ => Ok(reach.join(self.apply(reach, rules)?, Some(self.scalar))),
        }
    }

    /// Takes from the values that all the atomics lead to what only this one adds, so that a
    /// counter never hands out its final value.
    fn without_itself(self, reach: Set) -> Set {
        let size = self.scalar.size() as u8;
        let (all, step) = (reach.bits(size), self.operand.bits(size));
        let step = if self.op == AtomicOp::Sub { step.negated() } else { step };
        let (least, most) = step.ends(self.scalar.signed());
        let (start, span) = (i128::from(all.start), i128::from(all.span));
        let (low, high) = (start - most.min(0), start + span - least.max(0));
        if low <= high && all != Bits::all(size) {
            Bits::between(size, low, high).into()
        } else {
            reach
        }
    }
}

/// Some bytes, and the accesses to them that are counted together: one group's or one
/// sub-group's between two barriers, or with `None` the whole launch's.
type Window = (ObjectId, u64, Option<Actor>);

struct Tally {
    reach: Set,
    access: Access,
    size: u32,
    actors: Actor,
    /// Present for additions of floats.
    sum: Option<Box<Sum>>,
}

#[derive(Default)]
pub(crate) struct Tallies {
    windows: FxHashMap<Window, Tally>,
    /// Objects with accesses that were not counted.
    pub lost: FxHashSet<ObjectId>,
}

impl Tallies {
    /// Counts an atomic that met `old`, and says whether any tally grew. With `widens`, one that
    /// grows takes in everything.
    pub fn count(
        &mut self,
        at: Spot,
        (atomic, rules): (Atomic, &FloatRules),
        old: Set,
        widens: bool,
    ) -> bool {
        let (access, size, mut grew) = (atomic.access(), atomic.scalar.size(), false);
        for (window, actor) in at.windows() {
            let first = Tally { reach: old, access, size, actors: Actor::NOBODY, sum: None };
            let tally = self.windows.entry(window).or_insert(first);
            let is_alike = tally.access == access && tally.size == size;
            let extended = is_alike.then(|| atomic.extend(tally, rules).ok());
            let reach = extended.flatten().unwrap_or(Set::Any);
            // A sum grows with every term, even where the values that it reaches do not.
            let grows = reach != tally.reach || (access == Access::FloatAdd && reach != Set::Any);
            tally.reach = if widens && grows { Set::Any } else { reach };
            grew |= grows;
            tally.actors = tally.actors.then(actor);
        }
        grew
    }

    /// What the atomic may return, unless no other can come before it unannounced.
    pub fn contested(&self, at: Spot, atomic: Atomic) -> Option<Set> {
        if self.lost.contains(&at.object) {
            return Some(Set::Any);
        }
        at.windows().find_map(|(window, _)| match self.windows.get(&window) {
            Some(tally) if !tally.actors.is_several() => None,
            Some(tally) if tally.access == Access::Add => Some(atomic.without_itself(tally.reach)),
            Some(tally) => Some(tally.reach),
            None => Some(Set::Any),
        })
    }
}

/// Where an atomic happens, and who does it.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    pub object: ObjectId,
    pub offset: u64,
    pub actor: Actor,
    pub is_global: bool,
}

impl Spot {
    /// The wider window first, each with the actor as it counts there.
    fn windows(self) -> impl Iterator<Item = (Window, Actor)> {
        let Spot { object, offset, actor, is_global } = self;
        let group = Actor { item: 0, sub_group: Actor::MANY, round: 0, ..actor };
        let launch = is_global.then_some((None, Actor { interval: 0, ..group }));
        let has_rounds = actor.sub_group != Actor::MANY;
        let item = if has_rounds { actor.sub_group } else { actor.item };
        let round = has_rounds.then_some((Some(Actor { item: 0, ..actor }), actor));
        let all = launch.into_iter().chain([(Some(group), Actor { item, ..group })]).chain(round);
        all.map(move |(window, actor)| ((object, offset, window), actor))
    }
}
