//! Waiting for commands and locks. A waiter runs what it is waiting for, where it can, which
//! saves two thread switches.

use std::{
    marker::PhantomData,
    panic::{AssertUnwindSafe, catch_unwind},
    sync::{Arc, PoisonError},
    time::Instant,
};

use super::{
    Claim, Claims, Failures, Id, Line, Ticket, Work,
    deadlock::Goal,
    id::new_id,
    locks::Holder,
    running::{in_host_task, perform_job, run},
    table::{Locked, PROGRESS, table},
};
use crate::{Error, Report, Result};

/// Returns when these commands have ended, well or not.
pub(crate) fn wait(tickets: &[Arc<Ticket>]) -> Result<()> {
    if tickets.iter().all(|ticket| ticket.has_ended()) {
        return Ok(());
    }
    let ids: Vec<Id> = tickets.iter().map(|ticket| ticket.id).collect();
    wait_for_all(table(), &ids).map(drop)
}

/// Submits a command whose work borrows from the caller, and does it here when its turn comes.
pub(crate) fn run_here(
    line: &Arc<Line>,
    after: &[Arc<Ticket>],
    claims: Claims,
    job: impl FnOnce(&mut Instant) -> Result<Report>,
) -> Result<Arc<Ticket>> {
    let mut locked = table();
    locked.locks.refuse_own_conflicts(&claims)?;
    let ticket = locked.insert(line, after, claims, Work::Caller);
    let id = ticket.id;
    if let Err(deadlock) = locked.begin_waiting(|| Goal::Commands(vec![id])) {
        // It is already in its queue, where it now only keeps the order.
        if let Some(command) = locked.commands.get_mut(&id) {
            command.work = Some(Work::Device(Box::new(|_| Ok(Report::default()))));
        }
        return Err(deadlock);
    }
    locked = help(locked, id);
    while let Some(command) = locked.commands.get_mut(&id).filter(|c| !c.is_granted) {
        command.is_watched = true;
        locked = sleep(locked);
    }
    locked.end_waiting();
    run(locked, id, |_, started| job(started)).wake_worker();
    Ok(ticket)
}

/// Does a backend's job here, under locks, but in no queue and with no event.
pub(crate) fn with_locks(claims: Claims, job: impl FnOnce() -> Result<Report>) -> Result<Report> {
    let mut locked = table();
    if !claims.iter().all(|claim| locked.locks.is_free_for(claim)) {
        drop(locked);
        // Commands get a lock in turn, so a thread that keeps taking it cannot starve this one.
        let line = Arc::new(Line::new(false, Failures::Forgotten));
        return run_here(&line, &[], claims, |_| job())?.outcome.wait().deliver();
    }
    let holder = Holder::Command(new_id());
    claims.iter().for_each(|claim| locked.locks.take(holder, claim));
    drop(locked);
    let result = catch_unwind(AssertUnwindSafe(job));
    let mut locked = table();
    locked.release(holder, &claims);
    locked.wake_worker();
    drop(locked);
    result.unwrap_or_else(|panic| Err(Error::backend_panicked(&*panic)))
}

fn wait_for_all(mut locked: Locked, ids: &[Id]) -> Result<Locked> {
    locked.begin_waiting(|| Goal::Commands(ids.to_vec()))?;
    for id in ids {
        locked = help(locked, *id);
        while let Some(command) = locked.commands.get_mut(id) {
            command.is_watched = true;
            locked = sleep(locked);
        }
    }
    locked.end_waiting();
    Ok(locked)
}

/// Runs `goal` and what it depends on, until it meets a command that is not this thread's to run.
fn help(mut locked: Locked, goal: Id) -> Locked {
    let mut path = vec![goal];
    while let Some(&id) = path.last() {
        let Some(command) = locked.commands.get(&id) else {
            path.pop();
            if let Some(dependent) = path.last().and_then(|last| locked.commands.get_mut(last))
                && dependent.after.last() == Some(&id)
            {
                dependent.after.pop();
            }
            continue;
        };
        if command.is_granted && matches!(command.work, Some(Work::Device(_))) {
            locked = run(locked, id, perform_job);
        } else if let Some(&earlier) = command.after.last().filter(|_| !command.is_granted) {
            path.push(earlier);
        } else {
            break;
        }
    }
    locked.wake_worker();
    locked
}

fn sleep(locked: Locked) -> Locked {
    PROGRESS.wait(locked).unwrap_or_else(PoisonError::into_inner)
}

/// The host's hold on an allocation.
#[derive(Debug)]
pub(crate) struct HostLock {
    claim: Claim,
    holder: Holder,
    stays_on_its_thread: PhantomData<*const ()>,
}

impl HostLock {
    /// Waits for the conflicting commands that were submitted so far, and takes the lock.
    pub fn take(claim: Claim) -> Result<HostLock> {
        let holder = Holder::this_thread();
        let mut locked = table();
        locked.locks.refuse_own_conflicts(std::slice::from_ref(&claim))?;
        // Commands may be queued behind this host task, or behind this thread's other guard.
        if !in_host_task() && !locked.locks.is_held_by(&claim.lock, holder) {
            let rivals = locked.locks.rivals(&claim);
            locked = wait_for_all(locked, &rivals)?;
        }
        if !locked.locks.is_free_for(&claim) {
            locked.begin_waiting(|| Goal::Lock(claim.clone()))?;
            locked.lock_waiters += 1;
            while !locked.locks.is_free_for(&claim) {
                locked = sleep(locked);
            }
            locked.lock_waiters -= 1;
            locked.end_waiting();
        }
        locked.locks.take(holder, &claim);
        Ok(HostLock { claim, holder, stays_on_its_thread: PhantomData })
    }
}

impl Drop for HostLock {
    fn drop(&mut self) {
        let mut locked = table();
        locked.locks.release(self.holder, &self.claim.lock);
        locked.hand_over(&self.claim.lock);
        locked.wake_worker();
    }
}
