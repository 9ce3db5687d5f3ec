//! Loops that retry a compare-exchange until it has made one update, such as an addition of floats.
//!
//! What such a loop reads from its location is unknown, so it gets a [symbol](Set::Symbol). A
//! compare-exchange that puts `symbol + x` in place of that symbol either fails, or is an atomic
//! addition of `x`. Both ways are followed. A failure comes round to the same state, and so shows
//! nothing new; if every way out of the loop has made the addition, it is made once.

use std::{mem::take, rc::Rc};

use refkern_ir::{AtomicOp, Op, Scalar};

use super::{
    Cause,
    code::{Address, Home, Reg, Site},
    item::{Item, Stopped},
    memory::{Atomic, Spot},
    path::Path,
    value::{ObjectId, Set},
};

/// What a path knows of its symbols.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Facts {
    /// The latest operation that an atomic could make too.
    derivation: Option<Derivation>,
    /// What the last compare-exchange expected, and what it found instead.
    unequal: Option<[Set; 2]>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Derivation {
    op: AtomicOp,
    scalar: Scalar,
    operands: [Set; 2],
    result: Set,
}

/// An atomic that a path has made since it forked. Like a store, it waits for the paths to join.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Update {
    pub object: ObjectId,
    pub offset: u64,
    pub atomic: Atomic,
    pub site: Site,
    /// Whether it may not have been made.
    pub is_weak: bool,
}

fn is_symbol(set: Set) -> bool {
    matches!(set, Set::Symbol { .. })
}

/// Whether two sets are sure to hold the same bits.
fn are_one(x: Set, y: Set) -> bool {
    (is_symbol(x) && x == y) || x.exact().is_some_and(|bits| y.exact() == Some(bits))
}

impl Facts {
    /// What two paths both know.
    pub fn common(self, other: Facts) -> Facts {
        Facts {
            derivation: self.derivation.filter(|_| self.derivation == other.derivation),
            unequal: self.unequal.filter(|_| self.unequal == other.unequal),
        }
    }

    /// Whether two integers are equal, if one is a symbol and that is known.
    pub fn are_equal(&self, x: Set, y: Set) -> Option<bool> {
        let are_these = |[a, b]: [Set; 2]| are_one(a, x) && are_one(b, y);
        let differ = self.unequal.is_some_and(|[a, b]| are_these([a, b]) || are_these([b, a]));
        if differ { Some(false) } else { are_one(x, y).then_some(true) }
    }

    /// The atomic that makes `desired` of `expected`.
    fn update(&self, expected: Set, desired: Set) -> Option<Atomic> {
        let Derivation { op, scalar, operands: [x, y], result } = self.derivation?;
        let operand = match () {
            _ if result != desired || result == Set::Any => return None,
            _ if are_one(x, expected) => y.shared(),
            _ if are_one(y, expected) && op != AtomicOp::Sub => x.shared(),
            _ => return None,
        };
        Some(Atomic { op, scalar, operand, expected: operand })
    }
}

impl Path {
    /// Puts `new` wherever the symbol `old` is.
    fn rename(&mut self, old: Set, new: Set) {
        let rename = |set: &mut Set| *set = if *set == old { new } else { *set };
        self.registers.iter_mut().for_each(rename);
        for region in self.private.iter_mut().filter(|region| region.holds(old)) {
            Rc::make_mut(region).sets_mut().for_each(rename);
        }
        self.facts.unequal.iter_mut().flatten().for_each(rename);
        if let Some(Derivation { operands: [x, y], result, .. }) = &mut self.facts.derivation {
            [x, y, result].into_iter().for_each(rename);
        }
    }

    /// A step makes a new value each time, so its last one loses the name.
    fn new_symbol(&mut self, site: Site) -> Set {
        let symbol = Set::Symbol { site, is_expected: false };
        self.rename(symbol, Set::Any);
        symbol
    }

    /// Gives it the updates of another path at the same step, and says whether its own changed.
    pub(super) fn absorb_updates(&mut self, theirs: &[Update], widens: bool) -> bool {
        let before = self.updates.clone();
        let key = |one: &Update| (one.object, one.offset, one.atomic.op, one.atomic.scalar);
        for own in &mut self.updates {
            own.is_weak |= !theirs.iter().any(|other| key(other) == key(own));
        }
        for other in theirs {
            match self.updates.iter_mut().find(|own| key(own) == key(other)) {
                Some(Update { atomic: Atomic { operand, scalar, .. }, is_weak, .. }) => {
                    let joined = operand.join(other.atomic.operand, Some(*scalar));
                    *operand = if widens { operand.widen(joined) } else { joined };
                    *is_weak |= other.is_weak;
                }
                None => self.updates.push(Update { is_weak: true, ..*other }),
            }
        }
        self.updates != before
    }
}

impl Item<'_, '_, '_> {
    #[inline]
    pub(super) fn follows_retries(&self) -> bool {
        !self.group.pass.code.retry_loops.is_empty() && self.group.timeline.is_none()
    }

    /// A loaded value, with a name if nothing else is known of it.
    #[inline]
    pub(super) fn named(&mut self, loaded: Set) -> Set {
        if !matches!(loaded, Set::Any) || !self.follows_retries() {
            return loaded;
        }
        let site = self.site();
        self.path.new_symbol(site)
    }

    /// Notes that an op has just defined `to`.
    pub(super) fn note_derivation(&mut self, op: Op, scalar: Scalar, args: [Set; 2], to: Reg) {
        let op = match op {
            Op::Add | Op::AddNowrap => AtomicOp::Add,
            Op::Sub | Op::SubNowrap => AtomicOp::Sub,
            Op::Fmin => AtomicOp::Min,
            Op::Fmax => AtomicOp::Max,
            Op::Min if scalar.is_int() => AtomicOp::Min,
            Op::Max if scalar.is_int() => AtomicOp::Max,
            Op::And => AtomicOp::And,
            Op::Or => AtomicOp::Or,
            Op::Xor => AtomicOp::Xor,
            _ => return,
        };
        let has_symbol = args.into_iter().any(is_symbol);
        // A loop may start from a float that it knows. Integers that are known are mostly indices.
        if !has_symbol && !scalar.is_float() {
            return;
        }
        let (site, mut result) = (self.site(), self.get(to));
        self.path.facts.derivation = Some(Derivation { op, scalar, operands: args, result });
        if has_symbol {
            result = self.path.new_symbol(site);
            self.path.registers[to as usize] = result;
            self.path.facts.derivation.iter_mut().for_each(|own| own.result = result);
        }
    }

    /// Takes a compare-exchange as one try of a retry loop, and says whether it is one.
    pub(super) fn try_update(
        &mut self,
        address: Address,
        exchange: Atomic,
        (to, granted): (Reg, Option<Reg>),
    ) -> Result<bool, Stopped> {
        let (site, pass, expected) = (self.site(), self.group.pass, exchange.expected);
        let size = exchange.scalar.size();
        let (Some(&last), Some(atomic), Some((object, offset))) = (
            pass.code.retry_loops.get(&site),
            self.path.facts.update(expected, exchange.operand),
            self.only_place(address, size as u8),
        ) else {
            return Ok(false);
        };
        let home = &pass.code.objects[object as usize].home;
        let spot = Spot {
            object,
            offset,
            actor: self.actor(object),
            is_global: matches!(home, Home::Buffer),
        };
        let is_contested = || pass.counted.and_then(|all| all.contested(spot, exchange)).is_some();
        let is_one = matches!(home, Home::Buffer | Home::Local(_))
            && offset.is_multiple_of(size.into())
            && atomic.scalar.size() == size
            && self.forks.can_put_off(last)
            && (is_symbol(expected) || is_contested());
        if !is_one {
            return Ok(false);
        }
        pass.expect_written(object)?;
        self.doubt(Cause::AtomicOrder);
        self.log_atomic(object, offset, size as u8, atomic.access());
        self.flush_at(object, offset, size as u8);

        let (mut failed, mut missed) = (self.path.clone(), expected);
        if is_symbol(expected) {
            // With one name for it in every try, the second comes round to the state of the first.
            missed = Set::Symbol { site, is_expected: true };
            if missed != expected {
                failed.rename(missed, Set::Any);
                failed.rename(expected, missed);
            }
        }
        let found = failed.new_symbol(site);
        failed.registers[to as usize] = found;
        failed.facts =
            Facts { derivation: None, unequal: granted.is_none().then_some([missed, found]) };
        for (path, succeeds) in [(&mut failed, false), (&mut self.path, true)] {
            let truth = Set::exactly(Scalar::Bool, succeeds.into());
            granted.into_iter().for_each(|reg| path.registers[reg as usize] = truth);
        }
        self.forks.put_off(failed, last);
        self.path.registers[to as usize] = expected;
        self.path.updates.push(Update { object, offset, atomic, site, is_weak: false });
        Ok(true)
    }

    /// Makes the path's waiting updates.
    pub(super) fn flush_updates(&mut self) {
        let next = self.path.site;
        for Update { object, offset, atomic, site, is_weak } in take(&mut self.path.updates) {
            self.path.site = site + 1;
            self.make_atomic(object, offset, atomic, is_weak);
        }
        self.path.site = next;
    }
}
