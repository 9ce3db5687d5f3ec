//! A work-item's atomics on shared memory, as they come out in every order.

use std::sync::PoisonError;

use refkern_ir::Scalar;

use super::{
    Cause,
    code::{Address, Home},
    item::{Item, Stopped},
    memory::{Access, Atomic, Spot},
    path::Store,
    value::{ObjectId, Set},
};

/// A work-item that loads one location more often than this is taken to wait for a store.
const MOST_POLLS: u32 = 1 << 10;

impl Item<'_, '_, '_> {
    /// As a plain load, it gives anything if another's store may come before or after it. That
    /// store's work-item runs only when this one has stopped waiting for it.
    pub(super) fn atomic_load(&mut self, address: Address, scalar: Scalar) -> Set {
        let pointer = self.get(address.pointer).pointer().filter(|pointer| pointer.span == 0);
        if let Some(pointer) = pointer {
            let (object, at) = (pointer.object, pointer.start as u64);
            let polls = self.polls.entry((object, at)).or_default();
            *polls += 1;
            if *polls > MOST_POLLS {
                self.note_race((object, at, scalar.size() as u8), self.local_interval(object));
                return Set::Any;
            }
        }
        self.load_as(address, scalar)
    }

    pub(super) fn atomic_at(
        &mut self,
        object: ObjectId,
        at: u64,
        atomic: Atomic,
        is_used: bool,
        is_weak: bool,
    ) -> Result<Set, Stopped> {
        let (operand, expected) = (atomic.operand.shared(), atomic.expected.shared());
        let atomic = Atomic { operand, expected, ..atomic };
        let (pass, size, access) = (self.group.pass, atomic.scalar.size() as u8, atomic.access());
        let is_shared =
            matches!(pass.code.objects[object as usize].home, Home::Buffer | Home::Local(_));
        if !is_shared || !at.is_multiple_of(size.into()) {
            return Err(self.give_up(Cause::StrayStore));
        }
        pass.expect_written(object)?;
        self.log_atomic(object, at, size, access);
        let is_unsequenced = is_used && self.log_load(object, at, size);
        self.flush_at(object, at, size);
        let (old, spot) = self.make_atomic(object, at, atomic, is_weak);
        if pass.is_counting() || !is_used || self.is_unknowable(object, at, size) || is_unsequenced
        {
            return Ok(Set::Any);
        }
        let contested = pass.counted.and_then(|tallies| tallies.contested(spot, atomic));
        if contested.is_some() {
            self.doubt(Cause::AtomicOrder);
        }
        Ok(contested.unwrap_or(old))
    }

    /// Applies an atomic, and counts it if the pass does that. Gives the old value.
    pub(super) fn make_atomic(
        &mut self,
        object: ObjectId,
        at: u64,
        atomic: Atomic,
        is_weak: bool,
    ) -> (Set, Spot) {
        let (pass, size) = (self.group.pass, atomic.scalar.size() as u8);
        let (is_weak, scalar, site) =
            (is_weak || self.forks.any(), Some(atomic.scalar), self.site());
        let store = Store { object, offset: at, size, scalar, set: atomic.operand, site, is_weak };
        let is_global = self.local_index(object).is_none();
        let spot = Spot { object, offset: at, actor: self.actor(object), is_global };
        // Held across the update, so that a tally starts from the value before any atomic.
        let tallies = pass.tallies_to_count();
        let old = self.apply_atomic(store, atomic);
        if let Some(mut tallies) = tallies {
            let grew = tallies.count(spot, (atomic, pass.rules), old, self.forks.widens());
            self.forks.changes += u64::from(grew);
        }
        (old, spot)
    }

    /// Gives the old value.
    fn apply_atomic(&mut self, store: Store, atomic: Atomic) -> Set {
        let (pass, access, is_weak) = (self.group.pass, atomic.access(), store.is_weak);
        let (place, is_local) =
            ((store.object, store.offset), self.local_index(store.object).is_some());
        let (mut local_sums, mut doubt) = (std::mem::take(&mut self.group.local_sums), None);
        let (widens, mut has_summed) = (self.forks.any() && self.forks.widens(), false);
        let old = self.update(store, access, |old, rivals| {
            let new = match (access, rivals) {
                (_, Some(rivals)) if rivals != access || access == Access::Mixed => {
                    Err(Cause::AtomicOrder)
                }
                // Only the first to come would meet a signalling NaN.
                (Access::FloatMin | Access::FloatMax, _)
                    if old.is_signalling(atomic.floats(pass.rules).format) =>
                {
                    Err(Cause::AtomicOrder)
                }
                (Access::FloatMin | Access::FloatMax, Some(_)) if matches!(old, Set::Any) => {
                    Ok(old)
                }
                (Access::FloatAdd, _) if matches!(old, Set::Any) => Ok(old),
                (Access::FloatAdd, _) if widens => Err(Cause::AtomicOrder),
                (Access::FloatAdd, _) => {
                    has_summed = true;
                    let shared = || pass.sums.lock().unwrap_or_else(PoisonError::into_inner);
                    let sums = if is_local { &mut local_sums } else { &mut *shared() };
                    sums.add(place, (atomic, pass.rules), old, rivals.is_some(), is_weak)
                }
                (Access::Exchange, Some(_)) => {
                    doubt = Some(Cause::AtomicOrder);
                    Ok(old.join(atomic.operand, store.scalar))
                }
                _ if is_weak => {
                    atomic.apply(old, pass.rules).map(|new| old.join(new, store.scalar))
                }
                _ => atomic.apply(old, pass.rules),
            };
            new.unwrap_or_else(|cause| {
                doubt = Some(cause);
                Set::Any
            })
        });
        self.group.local_sums = local_sums;
        // A small term may leave the set as it is, though many would not.
        self.forks.changes += u64::from(has_summed && self.forks.any());
        doubt.into_iter().for_each(|cause| self.doubt(cause));
        old
    }
}
