//! A judgement as text, and as an exit status.

use std::path::Path;

use anyhow::Result;
use refkern::diff::{Conclusion, Failure, Judgement, Outcome};

use super::bound_hints;
use crate::{
    findings,
    output::{Status, print_line, warn},
};

pub fn status(judgement: &Judgement) -> Status {
    match (judgement.conclusion(), &judgement.outcome) {
        (Conclusion::Agrees, _) => Status::Well,
        // A time-out is undecided too, but it has the status that it has everywhere.
        (Conclusion::Undecided, Outcome::Judged(_) | Outcome::Excused(..)) => Status::Undecided,
        _ => Status::Fault,
    }
}

pub fn show(path: &Path, judgement: &Judgement) -> Result<()> {
    let dims = judgement.grid.map_or(3, |grid| grid.dims as usize);
    judgement.findings().iter().for_each(|finding| findings::show(finding, dims));
    if let Some(Failure::Driver(error)) = judgement.failure() {
        warn(format_args!("error: {error}"));
    }
    let (path, conclusion) = (path.display(), judgement.conclusion());
    print_line(format_args!("{path}: {conclusion}: {}", judgement.reason()))?;
    let mut lines = judgement.details().into_iter().chain(bound_hints(judgement));
    lines.try_for_each(|line| print_line(format_args!("  {line}")))
}
