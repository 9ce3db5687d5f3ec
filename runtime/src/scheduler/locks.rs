//! Read and write locks on allocations.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    thread::{self, ThreadId},
};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    FailureSlot,
    id::{Id, new_id},
};
use crate::{Result, error::refuse};

/// An allocation, as the scheduler knows it.
#[derive(Debug)]
pub(crate) struct Lock {
    pub id: Id,
    /// Failures of what should have written the allocation.
    pub failure: FailureSlot,
}

impl Lock {
    pub fn new() -> Arc<Lock> {
        Arc::new(Lock { id: new_id(), failure: FailureSlot::default() })
    }
}

/// A wish to read or write an allocation.
#[derive(Clone, Debug)]
pub(crate) struct Claim {
    pub lock: Arc<Lock>,
    pub writes: bool,
}

/// A command's claims, one for each allocation.
pub(crate) type Claims = SmallVec<[Claim; 4]>;

/// Who holds a lock: a command, or a thread through a guard.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Holder {
    Command(Id),
    Thread(ThreadId),
}

impl Holder {
    pub fn this_thread() -> Holder {
        thread_local!(static ID: ThreadId = thread::current().id());
        Holder::Thread(ID.with(|id| *id))
    }
}

#[derive(Default)]
struct Usage {
    /// One writer, or any number of readers; a thread appears once for each of its guards.
    holders: VecDeque<Holder>,
    is_written: bool,
    /// The unfinished commands that claim it, and whether each writes.
    claimants: BTreeMap<Id, bool>,
    /// The commands that lack only locks, and were last refused this one.
    blocked: VecDeque<Id>,
}

/// The state of every lock that is held or claimed.
#[derive(Default)]
pub(super) struct Locks {
    in_use: FxHashMap<Id, Usage>,
    /// How many guards each thread holds.
    guards: FxHashMap<Holder, usize>,
}

impl Locks {
    /// The holders that keep `claim` from being granted.
    pub fn obstacles(&self, claim: &Claim) -> impl Iterator<Item = Holder> {
        let usage = self.in_use.get(&claim.lock.id);
        let usage = usage.filter(|usage| usage.is_written || claim.writes);
        usage.into_iter().flat_map(|usage| usage.holders.iter().copied())
    }

    pub fn is_free_for(&self, claim: &Claim) -> bool {
        self.obstacles(claim).next().is_none()
    }

    pub fn has_guards(&self, thread: Holder) -> bool {
        self.guards.contains_key(&thread)
    }

    pub fn is_held_by(&self, lock: &Lock, holder: Holder) -> bool {
        self.in_use.get(&lock.id).is_some_and(|usage| usage.holders.contains(&holder))
    }

    pub fn refuse_own_conflicts(&self, claims: &[Claim]) -> Result<()> {
        let me = Holder::this_thread();
        let is_mine = |claim| self.obstacles(claim).any(|holder| holder == me);
        if self.has_guards(me) && claims.iter().any(is_mine) {
            refuse!(Deadlock, "this thread holds a guard on the same allocation; drop it first");
        }
        Ok(())
    }

    /// The unfinished commands that conflict with `claim`, oldest first.
    pub fn rivals(&self, claim: &Claim) -> Vec<Id> {
        let all = self.in_use.get(&claim.lock.id).into_iter().flat_map(|usage| &usage.claimants);
        all.filter(|&(_, &writes)| writes || claim.writes).map(|(&id, _)| id).collect()
    }

    pub fn announce(&mut self, command: Id, claim: &Claim) {
        self.usage(&claim.lock).claimants.insert(command, claim.writes);
    }

    pub fn take(&mut self, holder: Holder, claim: &Claim) {
        let usage = self.usage(&claim.lock);
        usage.holders.push_back(holder);
        usage.is_written = claim.writes;
        if let Holder::Thread(_) = holder {
            *self.guards.entry(holder).or_default() += 1;
        }
    }

    /// Ends a holder's claim, whether or not it was ever granted.
    pub fn release(&mut self, holder: Holder, lock: &Lock) {
        let usage = self.usage(lock);
        if let Some(index) = usage.holders.iter().position(|&other| other == holder) {
            usage.holders.remove(index);
        }
        if let Holder::Command(id) = holder {
            usage.claimants.remove(&id);
        }
        if usage.holders.is_empty() && usage.claimants.is_empty() {
            self.in_use.remove(&lock.id);
        }
        if let Some(count) = self.guards.get_mut(&holder) {
            *count -= 1;
            if *count == 0 {
                self.guards.remove(&holder);
            }
        }
    }

    pub fn block(&mut self, command: Id, lock: &Lock) {
        self.usage(lock).blocked.push_back(command);
    }

    /// The command that has waited longest for this lock, if it could have it now.
    pub fn unblock(&mut self, lock: &Lock) -> Option<Id> {
        let usage = self.in_use.get_mut(&lock.id)?;
        let writes = usage.claimants.get(usage.blocked.front()?) == Some(&true);
        let is_free = usage.holders.is_empty() || !(writes || usage.is_written);
        if is_free { usage.blocked.pop_front() } else { None }
    }

    fn usage(&mut self, lock: &Lock) -> &mut Usage {
        self.in_use.entry(lock.id).or_default()
    }
}
