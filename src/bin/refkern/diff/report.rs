//! A judgement as text, and as an exit status.

use std::{collections::BTreeSet, path::Path};

use anyhow::Result;
use refkern::diff::{Conclusion, Failure, Judgement, Outcome};

use crate::{
    findings,
    output::{Status, print_line, warn},
};

pub fn status(judgement: &Judgement) -> Status {
    match judgement.conclusion() {
        Conclusion::Agrees => Status::Well,
        // A time-out is undecided too, but it has the status that it has everywhere.
        Conclusion::Undecided if judgement.verdict().is_some() => Status::Undecided,
        _ => Status::Fault,
    }
}

pub fn show(path: &Path, judgement: &Judgement) -> Result<()> {
    let dims = judgement.grid.map_or(3, |grid| grid.dims as usize);
    judgement.findings().iter().try_for_each(|finding| findings::show(finding, dims))?;
    if let Outcome::Failed(Failure::Driver(error)) = &judgement.outcome {
        warn(format_args!("error: {error}"));
    }
    let (path, conclusion) = (path.display(), judgement.conclusion());
    print_line(format_args!("{path}: {conclusion}: {}", judgement.reason()))?;
    judgement.details().iter().try_for_each(|line| print_line(format_args!("  {line}")))?;
    let doubts = judgement.verdict().into_iter().flat_map(|verdict| &verdict.doubts);
    for name in doubts.filter_map(|doubt| doubt.bound).collect::<BTreeSet<_>>() {
        print_line(format_args!(
            "  state what the device promises, as --bound {name}=1e-3 or --bound {name}=16ulp"
        ))?;
    }
    Ok(())
}
