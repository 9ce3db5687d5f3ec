//! The oracle's verdicts: sound for any conforming device, and sharp enough to catch faults.

mod dealing;
mod engine;
mod images;
mod judging;
mod macros;
mod memory;
mod modern;
mod readings;
mod sharpness;
mod soundness;
mod spread;
mod unbounded;

use refkern::{
    case::Case,
    diff::{DiffOptions, Judge, Judgement, Outcome},
};

/// A case of `keys`, whose lines `; ` separates, and this source.
fn case(source: &str, keys: &str) -> Case {
    let text = format!("source = '''\n{source}\n'''\n{}", keys.replace("; ", "\n"));
    Case::parse("case.toml", &text).unwrap()
}

/// No element is undecided without a doubt that has a place.
#[track_caller]
fn assert_explained(judgement: &Judgement) {
    if let Outcome::Judged(verdict) = &judgement.outcome {
        let has_reason = verdict.doubts.iter().any(|doubt| doubt.location.is_some());
        assert!(has_reason || verdict.elements().undecided == 0, "no reason for {judgement}");
    }
}

/// For small cases the interpreter is the quicker reference, since it compiles nothing.
fn judge(change: impl FnOnce(&mut DiffOptions)) -> Judge {
    let mut options = DiffOptions::default();
    options.threads = Some(1);
    change(&mut options);
    Judge::new(refkern::open_device("interpreter").unwrap(), options)
}
