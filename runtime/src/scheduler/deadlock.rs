//! Telling a wait that cannot end from one that has not ended yet.
//!
//! Only a thread that goes to wait can close a circle, so that is when to look for one. A user
//! event has no known completer, and so is never part of a circle.

use rustc_hash::FxHashSet;

use super::{Claim, Id, locks::Holder, running::in_host_task, table::Table};
use crate::{Result, error::refuse};

/// What a thread waits for.
pub(super) enum Goal {
    Commands(Vec<Id>),
    Lock(Claim),
}

impl Table {
    /// Notes what this thread is about to wait for, unless that is waiting for this thread.
    pub fn begin_waiting(&mut self, goal: impl FnOnce() -> Goal) -> Result<()> {
        let me = Holder::this_thread();
        if !self.locks.has_guards(me) && !in_host_task() {
            return Ok(());
        }
        self.goals.insert(me, goal());
        let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
        self.push_awaited(me, &mut reached);
        while let Some(holder) = reached.pop() {
            if holder == me {
                self.end_waiting();
                refuse!(
                    Deadlock,
                    "this wait could never end: what it waits for is itself waiting for a guard \
                     that this thread holds, or for this host task"
                );
            }
            if seen.insert(holder) {
                self.push_awaited(holder, &mut reached);
            }
        }
        Ok(())
    }

    pub fn end_waiting(&mut self) {
        self.goals.remove(&Holder::this_thread());
    }

    fn push_awaited(&self, waiter: Holder, awaited: &mut Vec<Holder>) {
        if let Holder::Command(id) = waiter
            && let Some(command) = self.commands.get(&id)
        {
            awaited.extend(command.host_thread);
            if !command.is_granted {
                awaited.extend(command.after.iter().copied().map(Holder::Command));
                awaited.extend(command.claims.iter().flat_map(|claim| self.locks.obstacles(claim)));
            }
        }
        match self.goals.get(&waiter) {
            Some(Goal::Commands(ids)) => awaited.extend(ids.iter().copied().map(Holder::Command)),
            Some(Goal::Lock(claim)) => awaited.extend(self.locks.obstacles(claim)),
            None => {}
        }
    }
}
