//! What a campaign's jobs try their seeds on.

use refkern_case::Case;
use refkern_runtime::DeviceInfo;

use super::{error::Result, record::Symptom};
use crate::{
    Features,
    reduce::{ReduceOptions, Reduced},
};

/// How often a case is tried, to tell whether it fails always, or never.
pub(super) const TRIES: usize = 3;

/// What one try of a case showed.
pub(super) enum Outcome {
    Agreed,
    Undecided,
    Discarded,
    /// With what was seen, and the whole program in which it was.
    Unconfirmed(Symptom, String),
    Failed(Box<Case>, Symptom),
}

impl Outcome {
    pub fn into_symptom(self) -> Option<Symptom> {
        if let Outcome::Failed(_, symptom) = self { Some(symptom) } else { None }
    }
}

/// The run that a subject works for.
pub(super) trait Run: Sync {
    /// Whether to leave all work that is not yet begun.
    fn is_over(&self) -> bool;

    /// A failure must have been confirmed.
    fn report(&self, seed: u64, outcome: Outcome) -> Result<()>;
}

/// Each job has one of its own.
pub(super) trait Subject: Send {
    fn info(&self) -> &DeviceInfo;

    /// What its cases may hold.
    fn features(&self) -> &Features;

    /// How many seeds it would like at once.
    fn batch_size(&self) -> usize;

    /// Reports each seed, unless the run is over first.
    fn try_seeds(&mut self, seeds: &[u64], run: &dyn Run) -> Result<()>;

    /// Tries one case by itself: a seed's own, or what is left of it.
    fn examine(&self, seed: u64, case: &Case) -> Result<Outcome>;

    /// `None` if the case does not fail any more.
    fn reduce(&self, seed: u64, case: &Case, options: &ReduceOptions<'_>) -> Option<Reduced>;
}
