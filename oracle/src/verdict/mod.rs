//! Is a result wrong, or only different?

mod elements;
mod launch;
mod report;

use refkern_runtime::{Result, backend::IeeeMode};

use self::elements::Judging;
pub use self::{
    launch::{BufferPointer, JudgedBuffer, JudgedLaunch},
    report::{BufferVerdict, Counts, Doubt, Element, Mark, Permitted, Verdict},
};
use crate::{
    FloatRules, compare,
    sets::{self, Cause, Variables},
};

const LISTED_DOUBTS: usize = 64;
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
/// If the launch's parts do not fit one another, or there is not enough memory for the sets.
pub fn judge(
    launch: &JudgedLaunch<'_>,
    rules: &FloatRules,
    options: &JudgeOptions<'_>,
) -> Result<Verdict> {
    judge_after(launch, rules, options, &mut Variables::default())
}

/// As [`judge`], for one of several launches that share their program-scope `variables`.
pub(crate) fn judge_after(
    launch: &JudgedLaunch<'_>,
    rules: &FloatRules,
    options: &JudgeOptions<'_>,
    variables: &mut Variables,
) -> Result<Verdict> {
    launch.validate()?;
    let _mode = IeeeMode::enter();
    let (module, rules) = (launch.module, &mut rules.clone());
    if rules.reads_source {
        module
            .reachable(launch.kernel)
            .into_iter()
            .for_each(|id| rules.permit(module.functions[id].fast_math));
    }
    let is_equal =
        |buffer: &JudgedBuffer<'_>| buffer.actual.is_none_or(|actual| actual == buffer.reference);
    let needs_sets = options.always || !launch.buffers.iter().all(is_equal);
    let results =
        needs_sets.then(|| sets::explore(launch, rules, options, variables)).transpose()?;
    let (mut verdict, mut too_wide) = (Verdict::default(), Vec::new());
    for (index, images) in launch.buffers.iter().enumerate() {
        let Some(actual) = images.actual else { continue };
        let mut judged = BufferVerdict { buffer: index, ..BufferVerdict::default() };
        let count = (actual.len() / images.scalar.size() as usize) as u64;
        match results.as_ref().map(|results| (results.buffers.as_ref(), &results.spans)) {
            None => judged.elements.exact = count,
            Some((Some(buffers), _)) if !buffers[index].is_written() && is_equal(images) => {
                (judged.elements.exact, judged.decided) = (count, Some((0, 0)));
            }
            Some((Some(buffers), spans)) => {
                let (sets, layout) = (&buffers[index], launch.layout(index));
                let ignores_zero_signs = rules.ignores_zero_signs;
                let judging =
                    Judging { launch, images, actual, sets, spans, layout, ignores_zero_signs };
                let reasons = judging.run(&mut judged)?;
                too_wide.extend(reasons.too_wide.into_iter().map(|site| spans[site as usize]));
                if let Some(site) = reasons.contradiction {
                    let location =
                        site.and_then(|site| launch.module.sources.locate(spans[site as usize]));
                    let message = format!(
                        "{CONTRADICTION} in buffer {index}, so the device is not blamed there"
                    );
                    verdict.doubts.push(Doubt::new(message, location));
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
    let too_wide = too_wide.into_iter().map(|span| (Cause::TooWide, span));
    for (cause, span) in results.into_iter().flat_map(|results| results.doubts).chain(too_wide) {
        let location = launch.module.sources.locate(span);
        let doubt = Doubt { message: cause.message(), location, bound: cause.bound() };
        if verdict.doubts.len() < LISTED_DOUBTS && !verdict.doubts.contains(&doubt) {
            verdict.doubts.push(doubt);
        }
    }
    Ok(verdict)
}
