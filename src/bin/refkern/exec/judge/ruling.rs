//! A judgement as the platform records it.

use refkern::diff::{Conclusion, Failure, Judgement};
use refkern_icd::{judging::Ruling, record::Verdict};

use crate::diff::bound_hints;

/// `tidy` is given each piece of text.
pub fn of(judgement: &Judgement, tidy: impl Fn(&str) -> String) -> Ruling {
    let verdict = match judgement.conclusion() {
        Conclusion::Agrees => Verdict::Agrees,
        Conclusion::Violates => Verdict::Violates,
        Conclusion::Undecided => Verdict::Undecided,
        Conclusion::Undefined => Verdict::Undefined,
    };
    let mut details = Vec::from_iter(judgement.findings().iter().map(ToString::to_string));
    if let Some(Failure::Driver(error)) = judgement.failure() {
        details.extend(error.to_string().lines().map(str::to_owned));
    }
    details.extend(judgement.details().into_iter().chain(bound_hints(judgement)));
    Ruling {
        verdict,
        reason: tidy(&judgement.reason()),
        details: details.iter().map(|line| tidy(line)).collect(),
        is_worth_saving: verdict == Verdict::Violates || judgement.failure().is_some(),
    }
}
