//! One thread's state in a checked launch.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL};
use refkern_runtime::{WorkItem, backend::Grid};
use rustc_hash::FxHashMap;

use super::{
    copies::Copies,
    filter::{self, Visit},
    history::History,
    suspicions::Suspicions,
    tally::Tallies,
};
use crate::{
    compiled::Compiled,
    exec::{
        deal::Record,
        objects::{Home, Placed},
    },
    lanes::{Purpose, SiteId},
};

/// No more work-items than a group's are under way on one thread.
pub const ITEMS_UNDER_WAY: u64 = 4096;

pub struct Checker<'a> {
    shared: &'a Suspicions,
    grid: Grid,
    is_grouped: bool,
    pub tallies: Tallies,
    local_summaries: Vec<AtomicU64>,
    local_granule_log: u32,
    /// Counts the barriers that fenced each space. Local memory's also steps with each group.
    pub local_epoch: u64,
    pub global_epoch: u64,
    /// The group's linear id, and the bits that a local linear id takes beside it.
    group: u64,
    pub local_id_bits: u32,
    /// Present in a replay.
    pub history: Option<History>,
    pub copies: Copies,
    /// The latest undefined load at each site, by each of the work-items that are under way.
    pub undefined_loads: FxHashMap<(SiteId, u64), (u64, usize, i64)>,
    /// Likewise the bits of the latest float that was out of range for each conversion.
    pub misfits: FxHashMap<(SiteId, u64), (u64, u64)>,
    /// What the group's first work-item gave the latest barrier.
    pub barrier_flags: u64,
}

impl<'a> Checker<'a> {
    pub fn new(
        shared: &'a Suspicions,
        compiled: &Compiled,
        grid: Grid,
        local_bytes: usize,
        is_replay: bool,
    ) -> Checker<'a> {
        let (local, is_grouped) = (compiled.tables.local, compiled.variant.grouped);
        let filtered_bytes = if local.is_filtered { local_bytes } else { 0 };
        let local_granule_log = local.granule_log();
        let group_size = if is_grouped { grid.group_size() } else { 1 };
        Checker {
            shared,
            grid,
            is_grouped,
            tallies: Tallies::default(),
            local_summaries: (0..filtered_bytes >> local_granule_log)
                .map(|_| AtomicU64::new(0))
                .collect(),
            local_granule_log,
            local_epoch: 0,
            global_epoch: 0,
            group: 0,
            local_id_bits: group_size.next_power_of_two().ilog2(),
            history: is_replay.then(|| History::new(&compiled.tables)),
            copies: Copies::default(),
            undefined_loads: FxHashMap::default(),
            misfits: FxHashMap::default(),
            barrier_flags: 0,
        }
    }

    pub fn start_group(&mut self, linear_id: u64) {
        (self.group, self.global_epoch) = (linear_id, 0);
        self.local_epoch += 1;

        self.history.iter_mut().for_each(History::forget_local_memory);
    }

    pub fn order(&mut self, flags: u64) {
        self.local_epoch += u64::from(flags & u64::from(FENCE_LOCAL) != 0);
        self.global_epoch += u64::from(flags & u64::from(FENCE_GLOBAL) != 0);
    }

    /// A number for the work-item in a gang's lane 0; those of its other lanes follow on.
    /// Without barriers each work-item counts as a group of its own.
    #[inline]
    pub fn first_id(&self, record: Record<'_>) -> u64 {
        let (grid, [x, y, z]) = (&self.grid, record.gang().id);
        let extent = if self.is_grouped { grid.local } else { grid.global };
        (self.group << self.local_id_bits) + (z * extent[1] + y) * extent[0] + x
    }

    pub fn work_item(&self, id: u64) -> WorkItem {
        let grid = &self.grid;
        match self.is_grouped {
            true => grid.work_item(id >> self.local_id_bits, id % (1 << self.local_id_bits)),
            false => grid.work_item_at(id),
        }
    }

    /// Passes accesses of `len` bytes, each by a work-item at an offset, through the filter.
    pub fn filter(
        &mut self,
        object: &Placed,
        len: u64,
        purpose: Purpose,
        accesses: impl Iterator<Item = (u64, i64)>,
    ) {
        let mut suspect = false;
        match (object.home, object.allocation) {
            (Home::Local(start), _) if !self.local_summaries.is_empty() => {
                let (visit, own) = (
                    Visit::new(purpose, self.local_epoch, self.local_id_bits),
                    (1 << self.local_id_bits) - 1,
                );
                for (id, offset) in accesses {
                    let bytes = (start as i64 + offset) as u64;
                    for granule in filter::granules(bytes, len, self.local_granule_log) {
                        let summary = self.local_summaries[granule].get_mut();
                        *summary = visit.within_group(*summary, id & own);
                        suspect |= filter::is_suspect(*summary);
                    }
                }
                raise(&self.shared.in_local, suspect);
            }
            (_, Some((memory, start))) if let Some(summaries) = &self.shared.summaries[memory] => {
                let visit = Visit::new(purpose, self.global_epoch, self.local_id_bits);
                let accesses = accesses.map(|(id, offset)| (id, (start as i64 + offset) as u64));
                raise(&self.shared.in_global, summaries.visit(visit, len, accesses));
            }
            _ => {}
        }
    }

    /// As [`filter`](Self::filter), for consecutive work-items whose accesses lie side by side.
    /// `None`, with nothing done, if they must go one by one.
    pub fn filter_row(
        &mut self,
        object: &Placed,
        len: u64,
        purpose: Purpose,
        (first_id, offset): (u64, i64),
        count: usize,
    ) -> Option<()> {
        match (object.home, object.allocation) {
            (Home::Local(start), _) if !self.local_summaries.is_empty() => {
                let visit = Visit::new(purpose, self.local_epoch, self.local_id_bits);
                let row = filter::row_of(
                    (start as i64 + offset) as u64,
                    len,
                    count,
                    self.local_granule_log,
                )?;
                let own_id = first_id & ((1 << self.local_id_bits) - 1);
                raise(
                    &self.shared.in_local,
                    filter::visit_row(&self.local_summaries[row], own_id, |summary, id| {
                        visit.within_group(summary, id)
                    })?,
                );
            }
            (_, Some((memory, start))) if let Some(summaries) = &self.shared.summaries[memory] => {
                let visit = Visit::new(purpose, self.global_epoch, self.local_id_bits);
                raise(
                    &self.shared.in_global,
                    summaries.visit_row(
                        visit,
                        first_id,
                        (start as i64 + offset) as u64,
                        len,
                        count,
                    )?,
                );
            }
            _ => {}
        }
        Some(())
    }

    /// Has a replay follow these bytes, whose order the filter cannot judge.
    pub fn suspect(&self, object: &Placed, offset: i64, len: u64) {
        match (object.home, object.allocation) {
            (Home::Local(_), _) => raise(&self.shared.in_local, true),
            (_, Some((memory, start))) if let Some(summaries) = &self.shared.summaries[memory] => {
                summaries.suspect((start as i64 + offset) as u64, len);
                raise(&self.shared.in_global, true);
            }
            _ => {}
        }
    }

    /// Where the history keeps these bytes, if they are under suspicion: a memory and an offset.
    pub fn followed(&self, object: &Placed, offset: i64, len: u64) -> Option<(Option<usize>, u64)> {
        match (object.home, object.allocation) {
            (Home::Local(start), _) => {
                self.shared.in_local.load(Relaxed).then_some((None, (start as i64 + offset) as u64))
            }
            (_, Some((memory, start))) => {
                let at = (start as i64 + offset) as u64;
                self.shared.summaries[memory]
                    .as_ref()?
                    .is_suspect(at, len)
                    .then_some((Some(memory), at))
            }
            _ => None,
        }
    }
}

/// Writes only on a change, so that threads do not fight over the flag.
fn raise(flag: &AtomicBool, holds: bool) {
    if holds && !flag.load(Relaxed) {
        flag.store(true, Relaxed);
    }
}
