//! Is a result wrong, or only different?

mod elements;
mod report;
mod trial;

use refkern_runtime::{Result, backend::IeeeMode};

use self::elements::Judging;
pub use self::{
    report::{BufferVerdict, Counts, Doubt, Element, Mark, Permitted, Verdict},
    trial::{Trial, TrialArg, TrialBuffer},
};
use crate::{Latitude, compare, sets};

const LISTED_DOUBTS: usize = 64;
/// With these, a device may rightly compile another program than the reference did.
const DEVICE_MACROS: [&str; 5] =
    ["__IMAGE_SUPPORT__", "__OPENCL_C_VERSION__", "__OPENCL_VERSION__", "FP_FAST_FMA", "FP_ILOGB"];
/// Only a fault that was allowed, or one in refkern, can bring this about.
const CONTRADICTION: &str = "the reference itself lies outside the permitted set";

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
///
/// Where all bits equal the reference's, this only compares them.
///
/// # Errors
/// If the trial's parts do not fit one another.
pub fn judge(
    trial: &Trial<'_>,
    latitude: &Latitude,
    options: &JudgeOptions<'_>,
) -> Result<Verdict> {
    trial.validate()?;
    let _mode = IeeeMode::enter();
    let is_equal =
        |buffer: &TrialBuffer<'_>| buffer.actual.is_none_or(|actual| actual == buffer.reference);
    let needs_sets = options.always || !trial.buffers.iter().all(is_equal);
    let results = needs_sets.then(|| sets::explore(trial, latitude, options)).transpose()?;
    let mut verdict = Verdict::default();
    for (index, images) in trial.buffers.iter().enumerate() {
        let Some(actual) = images.actual else { continue };
        let mut judged = BufferVerdict { buffer: index, ..BufferVerdict::default() };
        let count = (actual.len() / images.scalar.size() as usize) as u64;
        match results.as_ref().map(|results| (results.buffers.as_ref(), &results.spans)) {
            None => judged.elements.exact = count,
            Some((Some(buffers), _)) if !buffers[index].is_written() && is_equal(images) => {
                (judged.elements.exact, judged.decided) = (count, Some((0, 0)));
            }
            Some((Some(buffers), spans)) => {
                let (sets, layout) = (&buffers[index], trial.layout(index));
                let ignores_zero_signs = latitude.ignores_zero_signs;
                let judging =
                    Judging { trial, images, actual, sets, spans, layout, ignores_zero_signs };
                if judging.run(&mut judged) {
                    let message = format!(
                        "{CONTRADICTION} in buffer {index}, so the device is not blamed there"
                    );
                    verdict.doubts.push(Doubt { message, location: None, bound: None });
                }
            }
            Some((None, _)) => {
                let undecided = compare(images.scalar, images.reference, actual)?.differing as u64;
                judged.elements =
                    Counts { exact: count - undecided, undecided, ..Counts::default() };
                judged.decided =
                    Some((0, if images.initial == Some(images.reference) { 0 } else { count }));
            }
        }
        verdict.buffers.push(judged);
    }
    if verdict.elements().violating > 0 {
        let is_used =
            |name: &&str| trial.module.sources.files().any(|file| file.text().contains(name));
        verdict.doubts.extend(DEVICE_MACROS.into_iter().filter(is_used).map(|name| Doubt {
            message: format!("the source uses {name}, which the device may define otherwise"),
            location: None,
            bound: None,
        }));
    }
    for (cause, span) in results.into_iter().flat_map(|results| results.doubts) {
        let location = trial.module.sources.locate(span);
        let doubt = Doubt { message: cause.message(), location, bound: cause.bound() };
        if verdict.doubts.len() < LISTED_DOUBTS && !verdict.doubts.contains(&doubt) {
            verdict.doubts.push(doubt);
        }
    }
    Ok(verdict)
}
