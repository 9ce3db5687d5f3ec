//! Runs a compiled kernel: deals its gangs to threads, and collects what they report.

mod aligned;
mod bytes;
mod check;
mod deal;
mod divergence;
mod effects;
mod folds;
mod log;
mod objects;
mod operands;
mod pages;
mod races;
mod replays;
mod run;
mod runner;
mod stats;
mod turn;
mod worker;

use std::time::Instant;

use rayon::ThreadPool;
use refkern_ir::{FunctionId, Verified};
use refkern_runtime::{
    FindingKind, Report, Result,
    backend::{Findings, Launch, PrintLog, RaceDiagnosis},
};

pub use self::{effects::serve, run::OUTPUT_BYTES};
use self::{
    log::rank,
    objects::Objects,
    races::{Numbering, Snapshot, Suspicions},
    runner::{Outcome, Runner},
};
use crate::compiled::Compiled;

const FEW_ITEMS: u64 = 4096;

pub fn run(
    module: &Verified,
    kernel: FunctionId,
    compiled: &Compiled,
    launch: &Launch<'_>,
    helpers: Option<&ThreadPool>,
) -> Result<Report> {
    let (counted, counting) =
        ((module, kernel), launch.counting.filter(|_| compiled.variant.is_probed));
    let objects = &Objects::new(module, kernel, compiled, launch)?;
    let suspicions = launch
        .checked
        .then(|| Suspicions::new(compiled, launch, objects.local_bytes))
        .transpose()?;
    let (suspicions, snapshot) = (suspicions.as_ref(), Snapshot::take(compiled, launch)?);
    let diagnosis = RaceDiagnosis::new(module, kernel, launch.grid);
    let kernel = module.functions[kernel].span;
    // A few work-items of straight code are never slow, and setting an alarm would show in their
    // time.
    let may_be_slow = !compiled.tables.loops.is_empty() || launch.grid.item_count() > FEW_ITEMS;
    let slow_at = launch
        .slow_notice
        .filter(|_| may_be_slow)
        .and_then(|notice| Instant::now().checked_add(notice.after));
    let mut runner = Runner {
        compiled,
        launch,
        module,
        kernel,
        slow_at,
        objects,
        suspicions,
        snapshot,
        helpers,
    };
    let (outcome, races, is_unsettled) = replays::run_and_settle(&mut runner)?;
    if let Some(counting) = counting {
        (counting.listener)(stats::gather(counted, compiled, (launch, counting), &outcome));
    }
    let mut findings = Findings::new();
    if let Some(races) = races {
        races.report(
            compiled,
            Numbering::new(launch.grid, &compiled.variant),
            &diagnosis,
            |object| objects::describe(module, launch, compiled, object),
            &mut findings,
        );
    }
    report_time_out(&outcome, is_unsettled, kernel, launch, &mut findings);
    let mut output = Vec::new();
    for log in outcome.logs {
        findings.merge(log.findings);
        output.push(log.output);
    }
    findings.excuse_missed_barriers(&diagnosis);
    let mut report = Report::new(findings.finish(&module.sources), PrintLog::merge(output));
    report.touches = suspicions.map_or(Vec::new(), |seen| seen.touches(launch));
    Ok(report)
}

/// `is_unsettled` if the time ran out over accesses that the race filter had suspected.
fn report_time_out(
    outcome: &Outcome,
    is_unsettled: bool,
    kernel: refkern_ir::Span,
    launch: &Launch<'_>,
    findings: &mut Findings,
) {
    let interrupted = outcome.logs.iter().filter_map(|log| log.interrupted);
    let Some((in_loop, item)) = interrupted.min_by_key(|(span, item)| (span.is_none(), rank(item)))
    else {
        return;
    };
    let what = if in_loop.is_some() { "this loop" } else { "the kernel" };
    let races =
        if is_unsettled { ", and some accesses that may race had not been checked" } else { "" };
    findings.add(FindingKind::Timeout, &[in_loop.unwrap_or(kernel)], item, || {
        format!(
            "{what} was still running at the time limit of {:?}{races}",
            launch.time_limit.unwrap_or_default()
        )
    });
}
