//! What a judge concludes.

use std::{fmt, time::Duration};

use crate::{Counts, Doubt, Verdict};
use refkern_runtime::{ErrorKind, Finding, Grid};

/// What became of one case.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Judgement {
    /// How far the judging got, and what it found.
    pub outcome: Outcome,
    /// The reference's work-items, unless there were none or the case is a sequence.
    pub grid: Option<Grid>,
    /// Whether the device had the grid's local size too, and did not choose one itself.
    pub is_local_shared: bool,
}

/// How far the judging of a case got.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Outcome {
    /// The kernel has these faults, so the device is not blamed.
    Undefined(Vec<Finding>),
    /// The reference passed the time limit; this is its finding.
    Unfinished(Finding),
    /// The device gave no results.
    Failed(Failure),
    /// The device gave no results, and for these reasons, one at least, that proves nothing.
    Excused(Failure, Vec<Doubt>),
    /// The results were judged. Each `buffer` in the verdict is an argument's position.
    Judged(Verdict),
}

/// Why a device gave no results for a kernel that is free of faults.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Failure {
    /// The driver refused the kernel, reported an error, crashed or stopped answering. The error's
    /// kind says which, and its message holds the log.
    Driver(refkern_runtime::Error),
    /// The device reported faults that the kernel does not have.
    Faulted(Vec<Finding>),
    /// The launch was stopped at the time limit.
    #[non_exhaustive]
    TimedOut {
        /// What the device reported.
        finding: Box<Finding>,
        /// How long the reference ran, with every check on.
        reference_time: Duration,
        /// Whether it counts as a hang: the limit was at least a second and 10,000 times the
        /// reference's time, and the oracle has no doubt about the kernel.
        is_hang: bool,
    },
}

/// A judgement in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Conclusion {
    /// Every element is one that a conforming device may give.
    Agrees,
    /// The device breaks the specification.
    Violates,
    /// Nothing is known to be wrong, but not everything could be judged.
    Undecided,
    /// The kernel has undefined behaviour.
    Undefined,
}

impl fmt::Display for Conclusion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Conclusion::Agrees => "agrees",
            Conclusion::Violates => "violates",
            Conclusion::Undecided => "undecided",
            Conclusion::Undefined => "undefined",
        })
    }
}

impl Judgement {
    /// The judgement in one word.
    pub fn conclusion(&self) -> Conclusion {
        match &self.outcome {
            Outcome::Undefined(_) => Conclusion::Undefined,
            Outcome::Unfinished(_) => Conclusion::Undecided,
            Outcome::Failed(failure) if failure.is_breach() => Conclusion::Violates,
            Outcome::Failed(_) | Outcome::Excused(..) => Conclusion::Undecided,
            Outcome::Judged(verdict) => match verdict.elements() {
                Counts { violating: 1.., .. } => Conclusion::Violates,
                Counts { undecided: 1.., .. } => Conclusion::Undecided,
                _ => Conclusion::Agrees,
            },
        }
    }

    /// The verdict, if there were results to judge.
    pub fn verdict(&self) -> Option<&Verdict> {
        if let Outcome::Judged(verdict) = &self.outcome { Some(verdict) } else { None }
    }

    /// How the elements fared; all zero if there were no results to judge.
    pub fn elements(&self) -> Counts {
        self.verdict().map(Verdict::elements).unwrap_or_default()
    }

    /// What the reference or the device reported.
    pub fn findings(&self) -> &[Finding] {
        match (&self.outcome, self.failure()) {
            (Outcome::Undefined(findings), _) | (_, Some(Failure::Faulted(findings))) => findings,
            (Outcome::Unfinished(finding), _) => std::slice::from_ref(finding),
            (_, Some(Failure::TimedOut { finding, .. })) => std::slice::from_ref(finding),
            _ => &[],
        }
    }

    /// Why the device gave no results, whether or not it is to blame.
    pub fn failure(&self) -> Option<&Failure> {
        match &self.outcome {
            Outcome::Failed(failure) | Outcome::Excused(failure, _) => Some(failure),
            _ => None,
        }
    }

    /// What kept elements, or a failure, from being decided.
    pub fn doubts(&self) -> &[Doubt] {
        match &self.outcome {
            Outcome::Judged(verdict) => &verdict.doubts,
            Outcome::Excused(_, doubts) => doubts,
            _ => &[],
        }
    }
}

impl Failure {
    /// Whether the device is to blame, and may not merely be slow.
    fn is_breach(&self) -> bool {
        match self {
            Failure::Driver(error) => error.kind() != ErrorKind::Hang,
            Failure::Faulted(_) => true,
            Failure::TimedOut { is_hang, .. } => *is_hang,
        }
    }
}
