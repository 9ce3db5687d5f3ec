//! One confirmed failure, as it is stored beside its case.

use std::{collections::BTreeSet, fmt};

use refkern_case::{Case, Source};
use refkern_runtime::DeviceInfo;
use serde::{Deserialize, Serialize};

use super::constructs;
use crate::Features;

/// The most characters of a driver's line that go into a cause.
const GIST_LEN: usize = 100;

/// The way in which a device failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailureKind {
    /// It computed what no conforming device may.
    WrongResult,
    /// It refused a valid program or launch.
    Refusal,
    /// It crashed.
    Crash,
    /// A build or a launch did not end in time.
    Hang,
}

impl fmt::Display for FailureKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// What was seen of a failure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Symptom {
    pub kind: FailureKind,
    /// What was expected and what came, or the driver's message and log.
    pub details: String,
    /// A C program that shows it without refkern.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub c_program: Option<String>,
    /// Whether the device got the kernel as SPIR-V.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_spirv: bool,
}

impl Symptom {
    pub fn new(kind: FailureKind, details: String) -> Symptom {
        Symptom { kind, details, c_program: None, is_spirv: false }
    }

    /// The driver's own complaint, less what differs from one kernel to the next. Failures that
    /// share one are taken to have one cause, whatever their kernels hold.
    pub fn complaint(&self) -> Option<String> {
        const MARKS: [&str; 7] = [
            "assertion",
            "error",
            "unreachable",
            "undefined",
            "unimplemented",
            "cannot find",
            "panicked",
        ];
        if matches!(self.kind, FailureKind::WrongResult | FailureKind::Hang) {
            return None;
        }
        // A log says more than the line before it.
        let lines = self.details.lines();
        lines.clone().skip(1).chain(lines.take(1)).find_map(|line| {
            let lower = line.to_ascii_lowercase();
            let start = MARKS.iter().filter_map(|mark| lower.find(mark)).min()?;
            Some(without_numbers(&line[start..]).chars().take(GIST_LEN).collect())
        })
    }

    /// What the device was doing, and the signal or the status that it ended with.
    pub fn circumstances(&self) -> Vec<&str> {
        let is_telling = |word: &&str| {
            ["building", "running"].contains(word)
                || word.starts_with("SIG")
                || word.starts_with("CL_")
        };
        let first = self.details.lines().next().filter(|_| self.kind != FailureKind::WrongResult);
        words(first.unwrap_or_default()).filter(is_telling).collect()
    }
}

pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Names with digits, such as types' and variables', go with the numbers.
fn without_numbers(text: &str) -> String {
    // A driver's temporary files have random names.
    let pathless = text.split_whitespace().filter(|part| !part.contains('/'));
    let lasting = pathless
        .flat_map(words)
        .map(unmangled)
        .filter(|word| !word.contains(|c: char| c.is_ascii_digit()));
    lasting.collect::<Vec<_>>().join(" ")
}

/// The function's own name in a symbol such as `_Z3dotDhDh`.
fn unmangled(word: &str) -> &str {
    let name = || {
        let rest = word.strip_prefix("_Z")?;
        let (length, name) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        name.get(..length.parse().ok()?)
    };
    name().unwrap_or(word)
}

/// How far a failure's reduction has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Stage {
    Found,
    /// Time ran out first; the next run goes on from here.
    Interrupted,
    Reduced,
}

/// All of it describes the smallest case so far.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Record {
    pub seed: u64,
    pub stage: Stage,
    pub device: String,
    pub driver: String,
    /// The release, and what it was to leave out: with other ones, the seed gives another case.
    pub generator: String,
    pub without: Vec<String>,
    #[serde(flatten)]
    pub symptom: Symptom,
    pub constructs: BTreeSet<String>,
    pub source_bytes: usize,
}

impl Record {
    pub fn new(
        seed: u64,
        case: &Case,
        symptom: Symptom,
        on: &DeviceInfo,
        features: &Features,
    ) -> Record {
        Record {
            seed,
            stage: Stage::Found,
            generator: env!("CARGO_PKG_VERSION").to_owned(),
            without: features.left_out().map(str::to_owned).collect(),
            device: on.name.clone(),
            driver: format!("{} {}", on.platform, on.driver),
            symptom,
            constructs: constructs_of(case),
            source_bytes: source_of(case).len(),
        }
    }

    /// The same failure, with a smaller case.
    pub fn reduced(&self, stage: Stage, case: &Case, symptom: Symptom) -> Record {
        Record {
            stage,
            symptom,
            constructs: constructs_of(case),
            source_bytes: source_of(case).len(),
            ..self.clone()
        }
    }
}

fn constructs_of(case: &Case) -> BTreeSet<String> {
    case.compile().map(|program| constructs::of(program.module())).unwrap_or_default()
}

/// Generated and reduced cases hold their own source.
pub(super) fn source_of(case: &Case) -> &str {
    match &case.source {
        Source::Inline(text) => text,
        _ => "",
    }
}
