//! Running a launch on one thread for someone who watches each statement, as a debugger does.

use std::ops::ControlFlow;

use refkern_ir::{Stmt, StmtKind};
use refkern_runtime::Finding;

use super::{group::Group, item::Item, run::Run, view::View};

/// A point in a launch at which an [`Observer`] is called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// No work-item has run yet.
    Start,
    /// A work-item is about to run a statement.
    Before,
    /// It has just written to memory or to a variable.
    Written,
    /// It has ended.
    Finished,
    /// All have ended.
    End,
}

/// Watches a launch, which ends early when a call breaks. The same launch gives the same calls.
pub trait Observer {
    /// Looks at the launch, which stands still meanwhile.
    fn observe(&mut self, moment: Moment, view: &View<'_>) -> ControlFlow<()>;

    /// Hears of faults, each time that they happen.
    fn found(&mut self, findings: Vec<Finding>) -> ControlFlow<()>;
}

/// How an observed launch runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    /// The linear id of the work-group that runs first. The others follow in order.
    pub first_group: u64,
    /// Whether to look for races, until their history is full.
    pub finds_races: bool,
}

impl Group<'_, '_> {
    /// Tells the observer, if there is one. Gives whether the launch must stop.
    #[inline]
    pub fn tell(&mut self, moment: Moment, item: &Item) -> bool {
        self.observer.is_some() && self.tell_observer(moment, item)
    }

    /// As [`tell`](Self::tell), once a statement has run.
    #[inline]
    pub fn tell_outcome(&mut self, stmt: &Stmt, item: &Item) -> bool {
        let Some(writes) = &mut self.log.writes else { return false };
        if let StmtKind::Declare(_) = stmt.kind {
            writes.clear();
        }
        let has_written = !writes.is_empty() || matches!(stmt.kind, StmtKind::Set(..));
        self.tell_findings(item.run) || has_written && self.tell_observer(Moment::Written, item)
    }

    fn tell_observer(&mut self, moment: Moment, item: &Item) -> bool {
        let (Some(observer), Some(writes)) = (&mut self.observer, &mut self.log.writes) else {
            return false;
        };
        let has_set = moment == Moment::Written;
        let view = View { run: item.run, item: Some((item, &self.local_memory)), writes, has_set };
        if !item.run.must_stop() && observer.observe(moment, &view).is_break() {
            item.run.stop();
        }
        writes.clear();
        item.run.must_stop()
    }

    /// Passes on the findings since the last call. Gives whether the launch must stop.
    pub fn tell_findings(&mut self, run: &Run) -> bool {
        let Some(observer) = &mut self.observer else { return false };
        if let Some(races) = &mut self.races {
            self.log.findings.merge(races.take_findings());
        }
        if !self.log.findings.is_empty() && !run.must_stop() {
            let findings = std::mem::take(&mut self.log.findings).finish(&run.module.sources);
            if observer.found(findings).is_break() {
                run.stop();
            }
        }
        run.must_stop()
    }
}
