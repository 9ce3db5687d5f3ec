//! Events: a command's progress, result and timing.

use std::{
    slice,
    sync::{Arc, atomic::Ordering},
    time::{Duration, Instant},
};

use crate::{
    Error, ErrorKind, Report, Result,
    scheduler::{self, Ticket},
};

/// Stands for one command. Dropping it neither waits nor cancels.
#[derive(Clone, Debug)]
pub struct Event(pub(crate) Arc<Ticket>);

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    /// It has not started.
    Queued,
    /// It has started.
    Running,
    /// It has ended. A launch with findings is complete too.
    Complete,
    /// It ended with an error, or never ran because of another's.
    Failed,
}

/// When a command passed each stage, by the host's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Timing {
    /// It was submitted.
    pub queued: Instant,
    /// Its work began, after any compiling.
    pub started: Instant,
    /// Its work ended.
    pub ended: Instant,
}

impl Timing {
    /// How long the work took.
    pub fn duration(&self) -> Duration {
        self.ended - self.started
    }
}

impl Event {
    /// Waits for the command to end. Only a launch has anything in its report.
    pub fn wait(&self) -> Result<Report> {
        scheduler::wait(slice::from_ref(&self.0))?;
        self.0.outcome.wait().deliver()
    }

    /// How far the command has come, without waiting.
    pub fn status(&self) -> Status {
        match self.0.outcome.get() {
            Some(outcome) if outcome.result.is_ok() => Status::Complete,
            Some(_) => Status::Failed,
            None if self.0.has_started.load(Ordering::Acquire) => Status::Running,
            None => Status::Queued,
        }
    }

    /// The command's times, once it has ended.
    pub fn timing(&self) -> Option<Timing> {
        let outcome = self.0.outcome.get()?;
        Some(Timing { queued: self.0.queued, started: outcome.started, ended: outcome.ended })
    }
}

/// An event that the host ends. If it is dropped first it fails, so that nothing waits for ever.
#[derive(Debug)]
pub struct UserEvent(Event);

impl UserEvent {
    /// An event that has not ended.
    pub fn new() -> UserEvent {
        UserEvent(Event(scheduler::open()))
    }

    /// The event, for commands to depend on.
    pub fn event(&self) -> Event {
        self.0.clone()
    }

    /// Lets the commands that depend on it start.
    pub fn complete(self) {
        scheduler::settle(&self.0.0, Ok(Report::default()));
    }

    /// Fails it, and the commands that depend on it.
    pub fn fail(self, reason: &str) {
        scheduler::settle(&self.0.0, Err(Error::new(ErrorKind::Host, reason)));
    }
}

impl Default for UserEvent {
    fn default() -> UserEvent {
        UserEvent::new()
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        if !self.0.0.has_ended() {
            let error = Error::new(ErrorKind::Host, "a user event was dropped before it completed");
            scheduler::settle(&self.0.0, Err(error));
        }
    }
}
