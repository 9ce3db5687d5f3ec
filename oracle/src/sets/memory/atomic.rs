//! Atomics in every order at once.
//!
//! Atomics of one kind commute, so every order gives the same final value. What each atomic returns
//! does depend on the order. A first pass therefore gathers, in [`Tallies`], the values that each
//! location can reach. The next pass uses those values as the atomic's result.

use refkern_ir::{AtomicOp, Op, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::history::{Access, Actor};
use crate::sets::{
    ops::{compare, integer},
    value::{Bits, ObjectId, Set},
};

/// One atomic, with its operands.
#[derive(Clone, Copy)]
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

    /// What it makes of the old value.
    pub fn apply(self, old: Set) -> Set {
        let op = match self.op {
            AtomicOp::Add => Op::Add,
            AtomicOp::Sub => Op::Sub,
            AtomicOp::Min => Op::Min,
            AtomicOp::Max => Op::Max,
            AtomicOp::And => Op::And,
            AtomicOp::Or => Op::Or,
            AtomicOp::Xor => Op::Xor,
            AtomicOp::Exchange => return self.operand,
            _ => {
                let matches = compare::integers(Op::Eq, self.scalar, old, self.expected);
                return match (matches.may_hold, matches.may_fail) {
                    (true, true) => old.join(self.operand, Some(self.scalar)),
                    (true, false) => self.operand,
                    (false, _) => old,
                };
            }
        };
        integer::apply(op, self.scalar, [old, self.operand, old]).unwrap_or(Set::Any)
    }

    /// The values that some of the earlier atomics lead to, with or without this one.
    fn extend(self, reach: Set) -> Set {
        let nothing = Set::exactly(self.scalar, 0);
        match self.access() {
            Access::Add => {
                Atomic { operand: self.operand.join(nothing, None), ..self }.apply(reach)
            }
            Access::Mixed => reach.join(self.operand, Some(self.scalar)),
            _ => reach.join(self.apply(reach), Some(self.scalar)),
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

/// Some bytes, and the accesses to them that are counted together: one group's between two
/// barriers, or with `None` the whole launch's.
type Window = (ObjectId, u64, Option<(u32, u16)>);

struct Tally {
    reach: Set,
    access: Access,
    size: u32,
    actors: Actor,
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
    pub fn count(&mut self, at: Spot, atomic: Atomic, old: Set, widens: bool) -> bool {
        let (access, size, mut grew) = (atomic.access(), atomic.scalar.size(), false);
        for (window, actor) in at.windows() {
            let first = Tally { reach: old, access, size, actors: Actor::NOBODY };
            let tally = self.windows.entry(window).or_insert(first);
            let is_alike = tally.access == access && tally.size == size;
            let mut reach = if is_alike { atomic.extend(tally.reach) } else { Set::Any };
            if widens && reach != tally.reach {
                reach = Set::Any;
            }
            grew |= std::mem::replace(&mut tally.reach, reach) != reach;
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
        let group = Actor { interval: 0, item: 0, ..actor };
        let launch = is_global.then_some(((object, offset, None), group));
        launch.into_iter().chain([((object, offset, Some((actor.group, actor.interval))), actor)])
    }
}
