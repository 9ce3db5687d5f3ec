//! Is a result wrong, or only different?

mod report;
mod trial;

use refkern_runtime::Result;

pub use self::{
    report::{BufferVerdict, Counts, Doubt, Element, Mark, Permitted, Verdict},
    trial::{Trial, TrialArg, TrialBuffer},
};
use crate::{Latitude, compare};

/// How [`judge`] goes about its work.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct JudgeOptions<'a> {
    /// Compute the sets even if all bits are equal, to learn how much they decide.
    pub always: bool,
    /// How many threads to use; by default, one for each core.
    pub threads: Option<usize>,
    /// When to give up, and leave undecided what is not yet known.
    pub time_limit: Option<std::time::Duration>,
    /// Told now and then, from any thread, how many work-groups are done and how many there are.
    pub progress: Option<&'a (dyn Fn(u64, u64) + Sync)>,
}

/// Holds each element that a device computed against the set that a conforming device may give.
pub fn judge(trial: &Trial<'_>, _: &Latitude, _: &JudgeOptions<'_>) -> Result<Verdict> {
    let mut verdict = Verdict::default();
    for (index, buffer) in trial.buffers.iter().enumerate() {
        let Some(actual) = buffer.actual else { continue };
        let found = compare(buffer.scalar, buffer.reference, actual)?;
        let (undecided, all) = (found.differing as u64, found.elements as u64);
        let elements = Counts { exact: all - undecided, undecided, ..Counts::default() };
        verdict.buffers.push(BufferVerdict { buffer: index, elements, ..Default::default() });
    }
    Ok(verdict)
}
