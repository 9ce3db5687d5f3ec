//! What one thread has to report.

use refkern_ir::Span;
use refkern_runtime::{
    FindingKind, WorkItem,
    backend::{Findings, Grid, PrintLog},
};

use super::{races::Pairs, stats::Tallies};
use crate::lanes::Site;

#[derive(Default)]
pub struct Log {
    pub findings: Findings,
    pub races: Pairs,
    pub output: PrintLog,
    pub tallies: Tallies,
    /// Who was running when time ran out, and in which loop if any.
    pub interrupted: Option<(Option<Span>, WorkItem)>,
}

impl Log {
    pub fn report(
        &mut self,
        site: &Site,
        kind: FindingKind,
        item: WorkItem,
        message: impl FnOnce() -> String,
    ) {
        self.findings.add_called(kind, (site.span, &site.calls), item, message);
    }
}

/// A work-item's place in the launch, with the slowest dimension first, so that ranks sort.
pub fn rank(item: &WorkItem) -> [u64; 3] {
    let [x, y, z] = item.global;
    [z, y, x]
}

/// The work-item that has this [`rank`], less the launch's offset.
pub fn ranked(grid: &Grid, [z, y, x]: [u64; 3]) -> WorkItem {
    grid.work_item_at((z * grid.global[1] + y) * grid.global[0] + x)
}
