//! How commands end, and how a failure finds its way to the user.

use std::{
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::Instant,
};

use super::id::{Id, new_id};
use crate::{Error, ErrorKind, Report, Result, sync::lock};

/// A point in a command's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stage {
    /// Its work has begun, or it has ended without any.
    Started,
    /// It has ended, well or not.
    Ended,
}

/// The part of a command that its event keeps. It refers to no other command.
#[derive(Debug)]
pub(crate) struct Ticket {
    pub id: Id,
    pub queued: Instant,
    pub has_started: AtomicBool,
    pub outcome: OnceLock<Outcome>,
}

impl Ticket {
    pub(super) fn new() -> Arc<Ticket> {
        let (has_started, outcome) = Default::default();
        Arc::new(Ticket { id: new_id(), queued: Instant::now(), has_started, outcome })
    }

    pub fn has_ended(&self) -> bool {
        self.outcome.get().is_some()
    }

    pub fn has_reached(&self, stage: Stage) -> bool {
        self.has_ended() || stage == Stage::Started && self.has_started.load(Ordering::Acquire)
    }
}

#[derive(Debug)]
pub(crate) struct Outcome {
    pub started: Instant,
    pub ended: Instant,
    pub result: Result<Report, Arc<Failure>>,
    /// Whether the failure is another command's, so that this one never ran.
    was_skipped: bool,
}

impl Outcome {
    /// The end, now, of work that began at `started`.
    pub(super) fn of(started: Instant, result: Result<Report>) -> Outcome {
        let result = result.map_err(Failure::new);
        Outcome { started, ended: Instant::now(), result, was_skipped: false }
    }

    pub(super) fn skipped(cause: Arc<Failure>) -> Outcome {
        let now = Instant::now();
        Outcome { started: now, ended: now, result: Err(cause), was_skipped: true }
    }

    /// The result, for the user to see.
    pub fn deliver(&self) -> Result<Report> {
        self.result.clone().map_err(|failure| {
            let cause = failure.deliver();
            if !self.was_skipped {
                return cause;
            }
            Error::new(ErrorKind::Dependency, format!("an earlier command failed: {cause}"))
        })
    }
}

/// An error, shared by its command and by all that did not run because of it.
#[derive(Debug)]
pub(crate) struct Failure {
    error: Error,
    delivered_at: AtomicU64,
}

impl Failure {
    fn new(error: Error) -> Arc<Failure> {
        Arc::new(Failure { error, delivered_at: AtomicU64::new(Id::MAX) })
    }

    fn deliver(&self) -> Error {
        self.delivered_at.fetch_min(new_id(), Ordering::SeqCst);
        self.error.clone()
    }

    /// Whether the user had been told when they submitted this command.
    pub(super) fn was_delivered_before(&self, command: Id) -> bool {
        self.delivered_at.load(Ordering::SeqCst) < command
    }
}

/// The failures on a queue or an allocation that the user has not been told of.
#[derive(Debug, Default)]
pub(crate) struct FailureSlot(Mutex<Vec<Arc<Failure>>>);

impl FailureSlot {
    /// More would only say the same again, and let a queue that nobody checks grow.
    const KEPT: usize = 8;

    pub(super) fn record(&self, failure: &Arc<Failure>) {
        let mut kept = lock(&self.0);
        kept.retain(|old| !old.was_delivered_before(Id::MAX) && !Arc::ptr_eq(old, failure));
        kept.truncate(Self::KEPT - 1);
        kept.push(Arc::clone(failure));
    }

    /// Keeps an error that had no caller to go to.
    pub fn defer(&self, error: Error) {
        self.record(&Failure::new(error));
    }

    /// Gives the first error, and counts the rest as told.
    pub fn deliver(&self) -> Result<()> {
        let mut kept = lock(&self.0);
        let untold = kept.drain(..).filter(|failure| !failure.was_delivered_before(Id::MAX));
        untold.map(|failure| failure.deliver()).reduce(|first, _| first).map_or(Ok(()), Err)
    }
}
