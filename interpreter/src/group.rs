//! One work-group: its work-items in turn, from barrier to barrier.

use std::collections::VecDeque;

use refkern_ir::{Expr, Space, Span, StmtKind};
use refkern_runtime::{FindingKind, WorkItem, backend::UnfencedWrites};

use super::{
    arena::Arena,
    collective,
    copies::Copies,
    item::{Item, Pause},
    observer::Observer,
    races::Races,
    run::{Log, Run},
    sub_group,
};

/// What a work-item reaches beyond its own state.
pub(super) struct Group<'g, 'a> {
    pub local_memory: Arena,
    pub log: &'g mut Log,
    /// Present in a checked launch.
    pub races: Option<&'g mut Races<'a>>,
    pub observer: Option<&'g mut dyn Observer>,
    pub copies: Copies,
    pub unfenced: UnfencedWrites,
    /// Whether a trap has ended any of its work-items.
    pub has_trapped: bool,
}

pub(super) fn run<'g>(
    run: &Run,
    id: u64,
    log: &'g mut Log,
    mut races: Option<&'g mut Races>,
    observer: Option<&'g mut dyn Observer>,
) {
    races.iter_mut().for_each(|races| races.begin_group(id));
    let grid = &run.launch.grid;
    let local_memory = Arena::new(Space::Local, run.objects.local_bytes, run.launch.checked);
    let mut group = Group {
        local_memory,
        log,
        races,
        observer,
        copies: Copies::default(),
        unfenced: UnfencedWrites::default(),
        has_trapped: false,
    };
    // Made on demand, so that without a barrier only those that run together exist at a time.
    let items = (0..grid.size_of_group(id)).map(|local| Item::new(run, grid.work_item(id, local)));
    let mut round = group.advance(run, items);
    while group.log.interrupted.is_none() && !round.waiting.is_empty() {
        if let Some(stray) = round.stray() {
            round.report_divergence(stray, group.log);
            if let Some(races) = &mut group.races {
                races.diverge(&Vec::from_iter(round.waiting.iter().map(Item::position)));
            }
            break;
        }
        // Missing the barrier is no second fault of a work-item that has trapped.
        if group.has_trapped {
            break;
        }
        group.meet(&mut round.waiting);
        group.tell_findings(run);
        round = group.advance(run, round.waiting);
    }
    if group.log.interrupted.is_none() && round.waiting.is_empty() && !group.has_trapped {
        group.report_unawaited_copies(grid.work_item(id, 0));
    }
    group.tell_findings(run);
    if let Some(races) = group.races {
        races.end_group();
    }
    round.waiting.into_iter().for_each(|item| item.retire(group.log));
}

impl Group<'_, '_> {
    /// Carries out the statement that all have met at. Only a collective does anything unchecked.
    fn meet(&mut self, items: &mut [Item]) {
        match items[0].stmt().kind {
            StmtKind::Let(_, Expr::Collective { .. }) => {
                collective::exchange(&mut Vec::from_iter(items.iter_mut()), self);
            }
            _ if !items[0].run.launch.checked => {}
            StmtKind::Barrier { flags, scope } => {
                let expected = items[0].bits(flags);
                for item in items.iter_mut().filter(|item| item.bits(flags) != expected) {
                    let own = item.bits(flags);
                    item.memory(self).report(FindingKind::BarrierDivergence, || {
                        format!("this work-item's flags are {own}, and those of its group's first are {expected}")
                    });
                }
                let common = items.iter().fold(!0, |common, item| common & item.bits(flags));
                self.races.iter_mut().for_each(|races| races.barrier(common as u32, scope));
                self.unfenced.barrier(common as u32);
            }
            StmtKind::WaitEvents { count, events } => items[0].wait(count, events, self),
            StmtKind::Let(..) => {
                if items[0].copy(self).is_none() {
                    self.log.interrupted = Some(items[0].interruption());
                }
            }
            StmtKind::Declare(_)
            | StmtKind::Set(..)
            | StmtKind::Store { .. }
            | StmtKind::AtomicStore { .. }
            | StmtKind::WriteImage { .. }
            | StmtKind::Call { .. }
            | StmtKind::If { .. }
            | StmtKind::Block { .. }
            | StmtKind::Loop { .. }
            | StmtKind::Break(_)
            | StmtKind::Return(_)
            | StmtKind::Fence { .. }
            | StmtKind::Trap { .. }
            | StmtKind::SubGroupBarrier { .. }
            | StmtKind::Unsequenced(_) => unreachable!("no group meets at this statement"),
        }
        self.races.iter_mut().for_each(|races| races.end_round(items[0].position()));
    }

    /// Runs each of the group's work-items until it waits for the others, or ends.
    fn advance<'a>(&mut self, run: &Run, items: impl IntoIterator<Item = Item<'a>>) -> Round<'a> {
        let mut round = Round { waiting: Vec::new(), finished: 0, first_finished: None };
        let together = if run.sees_sub_groups { run.launch.grid.sub_group_size } else { 1 };
        let (mut items, mut given_way) = (items.into_iter().peekable(), VecDeque::new());
        while let Some(mut members) = match items.peek() {
            Some(_) => Some(Vec::from_iter(
                items.by_ref().take(together as usize).map(|item| (item, Pause::Ready)),
            )),
            None => given_way.pop_front(),
        } {
            if self.log.interrupted.is_none() && !sub_group::advance(&mut members, self) {
                given_way.push_back(members);
                continue;
            }
            for (item, pause) in members {
                match pause {
                    Pause::Barrier => {
                        round.waiting.push(item);
                        continue;
                    }
                    Pause::Finished => {
                        round.finished += 1;
                        round.first_finished.get_or_insert(item.id);
                    }
                    Pause::Trapped => self.has_trapped = true,
                    Pause::Interrupted => self.log.interrupted = Some(item.interruption()),
                    // Another work-item was interrupted.
                    Pause::Ready | Pause::SubGroup => {}
                }
                item.retire(self.log);
            }
        }
        round.waiting.sort_by_key(Item::local_linear_id);
        round
    }
}

/// Where a group's work-items are once none can go on.
struct Round<'a> {
    waiting: Vec<Item<'a>>,
    finished: usize,
    first_finished: Option<WorkItem>,
}

impl Round<'_> {
    /// How some work-item fails to meet the first of those that wait.
    fn stray(&self) -> Option<String> {
        let first = &self.waiting[0];
        if let Some(finished) = self.first_finished {
            return Some(format!("{:?} has finished", finished.local));
        }
        let other = self.waiting.iter().find(|item| !meets(item, first))?;
        let statements = |item| Item::path(item).map(|(stmt, _)| stmt);
        let how = if statements(other).last() != statements(first).last() {
            "waits at another"
        } else if other.path().eq(first.path()) {
            "gave the copy other arguments"
        } else if statements(other).eq(statements(first)) {
            "reached it in another iteration of a loop"
        } else {
            "reached it by other calls"
        };
        Some(format!("{:?} {how}", other.id.local))
    }

    fn report_divergence(&self, stray: String, log: &mut Log) {
        let first = &self.waiting[0];
        let mut barriers: Vec<Span> = Vec::new();
        for span in self.waiting.iter().map(Item::span) {
            if !barriers.contains(&span) {
                barriers.push(span);
            }
        }
        log.findings.add(FindingKind::BarrierDivergence, &barriers, first.id, || {
            let met = self.waiting.iter().filter(|item| meets(item, first)).count();
            let all = self.waiting.len() + self.finished;
            let is_collective =
                matches!(first.stmt().kind, StmtKind::Let(_, Expr::Collective { .. }));
            let what = if is_collective { "collective" } else { "barrier" };
            format!("{met} of {all} work-items met at this {what}; the one with local id {stray}")
        });
    }
}

fn meets(item: &Item, other: &Item) -> bool {
    item.path().eq(other.path()) && item.copy_arguments() == other.copy_arguments()
}
