//! The way in which a device fails on a case, which a reduction must keep.

use std::fmt;

use refkern_case::{self as case, Case};
use refkern_oracle::diff::{Failure, Judge, Judgement, Outcome};
use refkern_runtime::{Device, Error, ErrorKind, FindingKind, Kernel};

use crate::campaign::FailureKind;

/// How a device fails.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// It computes something that no conforming device may.
    WrongResult,
    /// Its compiler refuses the kernel with this first complaint, less its place and its numbers.
    Refusal(String),
    /// The driver reports this error, less its numbers.
    Error(String),
    /// The driver crashes in this way, less the numbers.
    Crash(String),
    /// The driver or the kernel does not finish.
    Hang,
    /// It reports a fault that the kernel does not have.
    FalseFinding(FindingKind),
}

impl Symptom {
    /// How the device failed, if it did.
    pub fn of(judgement: &Judgement) -> Option<Symptom> {
        match &judgement.outcome {
            Outcome::Failed(Failure::Driver(error)) => Symptom::of_error(error),
            Outcome::Failed(Failure::Faulted(found)) => {
                Some(Symptom::FalseFinding(found.first()?.kind))
            }
            Outcome::Failed(Failure::TimedOut { .. }) => Some(Symptom::Hang),
            _ => (judgement.elements().violating > 0).then_some(Symptom::WrongResult),
        }
    }

    /// What a campaign calls it.
    pub fn kind(&self) -> FailureKind {
        match self {
            Symptom::WrongResult => FailureKind::WrongResult,
            Symptom::Refusal(_) | Symptom::FalseFinding(_) => FailureKind::Refusal,
            Symptom::Error(_) | Symptom::Crash(_) => FailureKind::Crash,
            Symptom::Hang => FailureKind::Hang,
        }
    }

    fn of_error(error: &Error) -> Option<Symptom> {
        let first_line = || without_numbers(error.message().lines().next().unwrap_or(""));
        Some(match error.kind() {
            ErrorKind::Build => Symptom::Refusal(complaint(error.message())),
            ErrorKind::Device => Symptom::Error(first_line()),
            ErrorKind::Crash => Symptom::Crash(first_line()),
            ErrorKind::Hang => Symptom::Hang,
            _ => return None,
        })
    }

    /// How `device` fails on a case that is free of findings, if it does.
    pub(super) fn on(
        device: &Device,
        judge: &Judge,
        case: &Case,
        reference: &Kernel,
    ) -> Option<Symptom> {
        match case.build(reference.program(), device) {
            Ok(kernel) => Symptom::of(&judge.kernels(case, reference, &kernel).ok()?),
            // The judge knows which refusals are the device's right.
            Err(case::Error::Device { .. }) => {
                Symptom::of(&judge.program(case, reference.program(), device).ok()?)
            }
            Err(_) => None,
        }
    }
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Symptom::WrongResult => f.write_str("a wrong result"),
            Symptom::Refusal(what) => write!(f, "a refusal ({what})"),
            Symptom::Error(what) => write!(f, "an error ({what})"),
            Symptom::Crash(what) => write!(f, "a crash ({what})"),
            Symptom::Hang => f.write_str("a hang"),
            Symptom::FalseFinding(kind) => write!(f, "a false `{kind}` finding"),
        }
    }
}

/// The first error in a compiler's log. The line before the log names the kernel, and so varies.
fn complaint(message: &str) -> String {
    let mut lines = message.lines().skip(usize::from(message.trim().contains('\n')));
    let is_error = |line: &&str| line.to_ascii_lowercase().contains("error");
    let line = lines.clone().find(is_error).or_else(|| lines.next()).unwrap_or("");
    let is_place = |word: &&str| word.contains(['/', '\\']) || word.matches(':').count() > 1;
    let words: Vec<_> = line.split_whitespace().filter(|word| !is_place(word)).collect();
    without_numbers(&words.join(" "))
}

/// Lines, addresses and temporary names differ from one candidate to the next.
fn without_numbers(text: &str) -> String {
    let pieces = text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_');
    let kept = pieces.map(|piece| match piece.starts_with(|c: char| c.is_ascii_digit()) {
        true => format!("N{}", piece.trim_start_matches(|c: char| c.is_alphanumeric())),
        false => piece.to_owned(),
    });
    kept.collect()
}
