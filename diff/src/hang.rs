//! Telling a device that hangs from one that is only slow.

use std::time::Duration;

use refkern_ir::{Expr, Function, StmtKind};
use refkern_runtime::{Finding, Kernel};

use crate::{DiffOptions, Failure, Result, judge::ReferenceRun};

/// Simulators are thousands of times slower than the reference.
const SLOWEST_DEVICE: u32 = 10_000;
/// Some drivers compile at the first launch.
const LEAST_LIMIT: Duration = Duration::from_secs(1);
const RETIMINGS: usize = 5;

/// What to make of a launch that was stopped at the time limit.
pub(crate) fn weigh(
    run: &ReferenceRun<'_>,
    options: &DiffOptions,
    finding: Finding,
) -> Result<Failure> {
    let limit = options.time_limit.unwrap_or_default();
    let mut reference_time = run.time;
    // A busy host can make one short run look long.
    for _ in 0..RETIMINGS {
        if (limit / SLOWEST_DEVICE..limit / 10).contains(&reference_time) {
            let again = run.case.load(run.kernel)?.launch(&options.launch(true))?;
            reference_time = reference_time.min(again.run_time);
        }
    }
    let is_hang =
        limit >= LEAST_LIMIT && reference_time <= limit / SLOWEST_DEVICE && !may_spin(run.kernel);
    Ok(Failure::TimedOut { finding, reference_time, is_hang })
}

/// Whether a work-item may loop until another's atomic comes, which OpenCL does not promise.
fn may_spin(kernel: &Kernel) -> bool {
    let module = kernel.program().module();
    let reached = module.kernel(kernel.name()).map(|id| module.reachable(id)).unwrap_or_default();
    let has = |wanted: fn(&StmtKind) -> bool| {
        reached.iter().any(|&id| has_statement(&module.functions[id], wanted))
    };
    has(|kind| matches!(kind, StmtKind::Loop { .. }))
        && has(|kind| matches!(kind, StmtKind::Let(_, Expr::Atomic { .. })))
}

pub(crate) fn has_statement(function: &Function, wanted: fn(&StmtKind) -> bool) -> bool {
    let mut found = false;
    function.body.visit(&mut |stmt| found |= wanted(&stmt.kind));
    found
}
