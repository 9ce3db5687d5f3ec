//! What `diff` concludes, and how it says so.

use anyhow::Result;
use refkern::{
    ErrorKind, Finding,
    case::{Case, Number},
    ir::Scalar,
    oracle::{Comparison, Difference},
};
use serde_json::{Value, json};

use crate::{
    findings,
    output::{Status, counted, print_line, warn},
};

pub enum Judgement {
    /// The reference found faults, so the device is not blamed.
    Undefined(Vec<Finding>),
    /// The device's launch was stopped, or had findings.
    Unfinished(Vec<Finding>),
    /// The driver refused the kernel, crashed or hung.
    Failed(refkern::Error),
    Compared(Vec<Compared>),
}

/// One buffer, beside the reference's.
pub struct Compared {
    pub position: usize,
    pub scalar: Scalar,
    pub comparison: Comparison,
}

impl Judgement {
    fn verdict(&self) -> &'static str {
        match self {
            Judgement::Undefined(_) => "undefined",
            Judgement::Failed(error) if error.kind() != ErrorKind::Hang => "violates",
            Judgement::Compared(_) if self.differing().next().is_none() => "agrees",
            // A device may only be slow, and other bits may be permitted ones.
            _ => "undecided",
        }
    }

    pub fn status(&self) -> Status {
        match self {
            Judgement::Compared(_) if self.differing().next().is_none() => Status::Well,
            Judgement::Compared(_) => Status::Undecided,
            _ => Status::Fault,
        }
    }

    fn buffers(&self) -> &[Compared] {
        if let Judgement::Compared(buffers) = self { buffers } else { &[] }
    }

    fn differing(&self) -> impl Iterator<Item = &Compared> {
        self.buffers().iter().filter(|buffer| !buffer.comparison.is_equal())
    }

    /// How many elements have the reference's bits, and how many have others.
    fn counts(&self) -> (usize, usize) {
        let comparisons = self.buffers().iter().map(|buffer| &buffer.comparison);
        comparisons.fold((0, 0), |(exact, other), Comparison { elements, differing, .. }| {
            (exact + elements - differing, other + differing)
        })
    }

    fn findings(&self) -> &[Finding] {
        match self {
            Judgement::Undefined(findings) | Judgement::Unfinished(findings) => findings,
            _ => &[],
        }
    }

    pub fn show(&self, case: &Case) -> Result<()> {
        self.findings()
            .iter()
            .try_for_each(|finding| findings::show(finding, case.global.len()))?;
        let reason = match (self, self.counts()) {
            (Judgement::Undefined(_), _) => "the kernel has a fault, so nothing was judged".into(),
            (Judgement::Unfinished(_), _) => "the device's launch did not end well".into(),
            (Judgement::Failed(error), _) => {
                warn(format_args!("error: {error}"));
                "the driver failed".into()
            }
            (_, (exact, 0)) => {
                format!("{} with the reference's bits", counted(exact as u64, "element"))
            }
            (_, (exact, other)) => format!(
                "{other} of {} with other bits than the reference's, which may or may not be permitted",
                counted((exact + other) as u64, "element")
            ),
        };
        print_line(format_args!("{}: {}: {reason}", case.path.display(), self.verdict()))?;
        self.differing().try_for_each(Compared::show)
    }

    pub fn to_json(&self, case: &Case) -> Value {
        let (exact, undecided) = self.counts();
        let mut line = json!({
            "case": case.path.to_string_lossy(),
            "verdict": self.verdict(),
            "elements": { "exact": exact, "allowed": 0, "violating": 0, "undecided": undecided },
            "local": case.local,
            "findings": findings::to_json(self.findings()),
            "differences": self.differing().map(Compared::to_json).collect::<Value>(),
        });
        if let Judgement::Failed(error) = self {
            (line["error"], line["failure"]) = (error.message().into(), json!(error.kind()));
        }
        line
    }
}

impl Compared {
    /// How many differences are shown before the furthest.
    const SHOWN: usize = 3;

    fn show(&self) -> Result<()> {
        let Comparison { elements, differing, worst, first, .. } = &self.comparison;
        print_line(format_args!("  arg{}: {differing} of {elements} differ", self.position))?;
        for difference in first.iter().take(Self::SHOWN) {
            print_line(format_args!("    {}", self.describe(difference)))?;
        }
        match worst.filter(|_| *differing > Self::SHOWN) {
            Some(worst) => print_line(format_args!("    {}, the furthest", self.describe(&worst))),
            None => Ok(()),
        }
    }

    fn describe(&self, difference: &Difference) -> String {
        let width = 2 + 2 * self.scalar.size() as usize;
        let value = |bits| format!("{} ({bits:#0width$x})", Number::from_bits(self.scalar, bits));
        let distance = match difference.distance {
            Some(ulps) if self.scalar.is_float() => format!(": {ulps} ulp"),
            _ => String::new(),
        };
        let (actual, reference) = (value(difference.actual), value(difference.reference));
        format!("[{}] is {actual}, not {reference}{distance}", difference.index)
    }

    fn to_json(&self) -> Value {
        let worst = self.comparison.worst;
        let text = |bits| Number::from_bits(self.scalar, bits).to_string();
        json!({
            "arg": self.position,
            "count": self.comparison.differing,
            "max_ulp": worst.and_then(|worst| worst.distance),
            "index": worst.map(|worst| worst.index),
            "got": worst.map(|worst| text(worst.actual)),
            "reference": worst.map(|worst| text(worst.reference)),
        })
    }
}
