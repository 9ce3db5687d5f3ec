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
    sets::{self, Buffer, Cause, Command, Results},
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
    let command = Command::Launch { grid: launch.grid, args: launch.args.clone() };
    judge_commands(launch, &[command], rules, options)
}

/// As [`judge`], after several commands on the buffers and the kernel that `whole` has.
pub(crate) fn judge_commands(
    whole: &JudgedLaunch<'_>,
    commands: &[Command],
    rules: &FloatRules,
    options: &JudgeOptions<'_>,
) -> Result<Verdict> {
    let launches = Vec::from_iter(commands.iter().filter_map(|command| command.launch(whole)));
    launches.iter().try_for_each(JudgedLaunch::validate)?;
    let _mode = IeeeMode::enter();
    let (module, rules) = (whole.module, &mut rules.clone());
    if rules.reads_source {
        module
            .reachable(whole.kernel)
            .into_iter()
            .for_each(|id| rules.permit(module.functions[id].fast_math));
    }
    let are_equal = whole.buffers.iter().all(is_equal);
    let explore = |rules: &FloatRules| sets::explore(whole, commands, rules, options);
    let results = (options.always || !are_equal).then(|| explore(rules)).transpose()?;
    let verdict = hold(whole, &launches, rules, results.as_ref(), None)?;
    let mut causes = results.iter().flat_map(|results| &results.doubts);
    // With equal bits, the usual sets still show each operation that lacks a bound.
    let is_wanted = verdict.elements().undecided > 0 || are_equal;
    if !is_wanted || !causes.any(|(cause, _)| cause.has_usual_bound()) {
        return Ok(verdict);
    }
    rules.is_usual = true;
    hold(whole, &launches, rules, results.as_ref(), Some(&explore(rules)?))
}

fn is_equal(buffer: &JudgedBuffer<'_>) -> bool {
    buffer.actual.is_none_or(|actual| actual == buffer.reference)
}

/// The verdict by the permitted sets, if any were needed, and by the usual ones.
fn hold<'a>(
    launch: &JudgedLaunch<'a>,
    launches: &[JudgedLaunch<'a>],
    rules: &FloatRules,
    results: Option<&Results<'a>>,
    usual: Option<&Results<'a>>,
) -> Result<Verdict> {
    let (mut verdict, mut too_wide) = (Verdict::default(), Vec::new());
    let has = |cause| results.is_some_and(|all| all.doubts.iter().any(|own| own.0 == cause));
    verdict.is_partial = has(Cause::TimeLimit);
    // A work-item's number means nothing among launches of different sizes.
    let grid = launches.first().map(|first| first.grid);
    let grid = grid.filter(|&grid| launches.iter().all(|each| each.grid == grid));
    for (index, versions) in launch.buffers.iter().enumerate() {
        let Some(actual) = versions.actual else { continue };
        let mut judged = BufferVerdict { buffer: index, ..BufferVerdict::default() };
        let count = (actual.len() / versions.scalar.size() as usize) as u64;
        let [sets, usual] = [results, usual].map(|all| Some(&all?.buffers.as_ref()?[index]));
        // The usual sets may follow a launch that the permitted ones lose.
        let lost = (sets.is_none() && usual.is_some() && !is_equal(versions))
            .then(|| Buffer::new(versions.initial.map(Into::into), true));
        match results.map(|results| (sets.or(lost.as_ref()), &results.spans)) {
            None => judged.elements.exact = count,
            Some((Some(sets), _))
                if !sets.is_written() && !sets.is_lost() && is_equal(versions) =>
            {
                (judged.elements.exact, judged.decided) = (count, Some((0, 0)));
            }
            Some((Some(sets), spans)) => {
                let layout = launches.iter().find_map(|each| each.layout(index));
                let channel = launches.iter().find_map(|each| each.channel(index));
                let ignores_zero_signs = rules.ignores_zero_signs;
                let judging = Judging {
                    sources: &launch.module.sources,
                    grid,
                    is_sampled: has(Cause::Sampling),
                    versions,
                    actual,
                    sets,
                    usual,
                    spans,
                    layout,
                    channel,
                    ignores_zero_signs,
                };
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
                let undecided =
                    compare(versions.scalar, versions.reference, actual)?.differing as u64;
                judged.elements =
                    Counts { exact: count - undecided, undecided, ..Counts::default() };
                judged.decided =
                    Some((0, if versions.initial == Some(versions.reference) { 0 } else { count }));
            }
        }
        verdict.buffers.push(judged);
    }
    let too_wide = too_wide.into_iter().map(|span| (Cause::TooWide, span));
    let is_undecided = verdict.elements().undecided > 0;
    let usual = usual.into_iter().flat_map(|all| &all.doubts);
    let usual = usual.filter(|(cause, _)| is_undecided || cause.bound().is_some());
    let doubts = results.into_iter().flat_map(|all| &all.doubts).chain(usual).copied();
    for (cause, span) in doubts.chain(too_wide) {
        let location = launch.module.sources.locate(span);
        let doubt = Doubt { message: cause.message(), location, bound: cause.bound() };
        if cause.is_fault() {
            verdict.possible_fault.get_or_insert_with(|| doubt.clone());
        }
        let has_new_bound =
            doubt.bound.is_some() && verdict.doubts.iter().all(|own| own.bound != doubt.bound);
        if (verdict.doubts.len() < LISTED_DOUBTS || has_new_bound)
            && !verdict.doubts.contains(&doubt)
        {
            verdict.doubts.push(doubt);
        }
    }
    Ok(verdict)
}
