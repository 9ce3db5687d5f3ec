//! Checked mode's part of the runtime: races, undefined bits in memory, and asynchronous copies.
//!
//! Races are found in two steps. A launch first runs on all threads through the [`filter`], which
//! keeps one word for each granule, never misses a race, and rarely suspects a granule in vain.
//! If it suspects any, memory is put back and the launch is replayed on one thread, with a full
//! [`history`] of just those granules. So findings do not depend on the schedule.

mod causes;
mod copies;
mod faults;
pub(super) mod filter;
mod history;
mod snapshot;
mod tally;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL};
use refkern_runtime::{FindingKind, Result, Touch, WorkItem, backend::Launch};
use rustc_hash::FxHashMap;

pub(super) use self::{causes::StoredCauses, snapshot::Snapshot};
use self::{
    copies::Copies,
    filter::{SharedTags, Visit},
    history::History,
    tally::Tallies,
};
use super::{
    Log, Run,
    access::Checked,
    deal::Record,
    objects::{Home, Placed},
    services::Turn,
};
use crate::{
    lanes::{Purpose, SiteId},
    pipeline::Compiled,
};

/// What the threads of a checked launch share.
pub(super) struct Suspicions {
    /// For each memory whose accesses are filtered.
    tags: Vec<Option<SharedTags>>,
    in_global: AtomicBool,
    in_local: AtomicBool,
}

impl Suspicions {
    pub fn new(compiled: &Compiled, launch: &Launch<'_>) -> Result<Suspicions> {
        let tags = launch.memories.iter().zip(&compiled.tables.memories).map(|(memory, usage)| {
            (usage.is_filtered && (memory.writable || memory.is_traced))
                .then(|| SharedTags::new(memory.len, usage.granule_log()))
                .transpose()
        });
        Ok(Suspicions {
            tags: tags.collect::<Result<_>>()?,
            in_global: false.into(),
            in_local: false.into(),
        })
    }

    pub fn touches(&self, launch: &Launch<'_>) -> Vec<Touch> {
        let traced = launch.memories.iter().zip(&self.tags).filter(|(memory, _)| memory.is_traced);
        traced
            .flat_map(|(memory, tags)| tags.iter().flat_map(|tags| tags.touches(memory.address)))
            .collect()
    }

    pub fn any(&self) -> bool {
        self.in_global.load(Relaxed) || self.in_local.load(Relaxed)
    }
}

/// One thread's state in a checked launch.
pub(super) struct Checker<'a> {
    shared: &'a Suspicions,
    pub tallies: Tallies,
    local_tags: Vec<AtomicU64>,
    local_granule_log: u32,
    /// Counts the barriers that fenced each space. Local memory's also steps with each group.
    local_epoch: u64,
    global_epoch: u64,
    /// The group's linear id, and the bits that a local linear id takes beside it.
    group: u64,
    local_id_bits: u32,
    /// Present in a replay.
    history: Option<History>,
    copies: Copies,
    /// The latest undefined load at each site, by each of the work-items that are under way.
    undefined_loads: FxHashMap<(SiteId, u64), (u64, usize, i64)>,
    /// Likewise the bits of the latest float that was out of range for each conversion.
    misfits: FxHashMap<(SiteId, u64), (u64, u64)>,
    /// What the group's first work-item gave the latest barrier.
    barrier_flags: u64,
}

impl<'a> Checker<'a> {
    pub fn new(run: &Run<'a>) -> Option<Checker<'a>> {
        let local = run.compiled.tables.local;
        let (filtered_bytes, local_granule_log) =
            (if local.is_filtered { run.objects.local_bytes } else { 0 }, local.granule_log());
        let group_size =
            if run.compiled.variant.grouped { run.launch.grid.group_size() } else { 1 };
        Some(Checker {
            shared: run.suspicions?,
            tallies: Tallies::default(),
            local_tags: (0..filtered_bytes >> local_granule_log)
                .map(|_| AtomicU64::new(0))
                .collect(),
            local_granule_log,
            local_epoch: 0,
            global_epoch: 0,
            group: 0,
            local_id_bits: group_size.next_power_of_two().ilog2(),
            history: run.is_replay.then(|| History::new(&run.compiled.tables)),
            copies: Copies::default(),
            undefined_loads: FxHashMap::default(),
            misfits: FxHashMap::default(),
            barrier_flags: 0,
        })
    }

    pub fn start_group(&mut self, linear_id: u64) {
        (self.group, self.global_epoch) = (linear_id, 0);
        self.local_epoch += 1;

        self.history.iter_mut().for_each(History::forget_local_memory);
    }

    /// `is_complete` unless the group was cut short.
    pub fn end_group(&mut self, run: &Run<'_>, log: &mut Log, is_complete: bool) {
        self.copies.end_group(run, log, is_complete);
    }

    pub fn order(&mut self, flags: u64) {
        self.local_epoch += u64::from(flags & u64::from(FENCE_LOCAL) != 0);
        self.global_epoch += u64::from(flags & u64::from(FENCE_GLOBAL) != 0);
    }

    /// A number for the work-item in a gang's lane 0; those of its other lanes follow on.
    /// Without barriers each work-item counts as a group of its own.
    #[inline]
    pub fn first_id(&self, run: &Run<'_>, record: Record<'_>) -> u64 {
        let (grid, [x, y, z]) = (&run.launch.grid, record.gang().id);
        let extent = if run.compiled.variant.grouped { grid.local } else { grid.global };
        (self.group << self.local_id_bits) + (z * extent[1] + y) * extent[0] + x
    }

    fn work_item(&self, run: &Run<'_>, id: u64) -> WorkItem {
        let grid = &run.launch.grid;
        match run.compiled.variant.grouped {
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
            (Home::Local(start), _) if !self.local_tags.is_empty() => {
                let (visit, own) = (
                    Visit::new(purpose, self.local_epoch, self.local_id_bits),
                    (1 << self.local_id_bits) - 1,
                );
                for (id, offset) in accesses {
                    let bytes = (start as i64 + offset) as u64;
                    for granule in filter::granules(bytes, len, self.local_granule_log) {
                        let tag = self.local_tags[granule].get_mut();
                        *tag = visit.within_group(*tag, id & own);
                        suspect |= filter::is_suspect(*tag);
                    }
                }
                raise(&self.shared.in_local, suspect);
            }
            (_, Some((memory, start))) if let Some(tags) = &self.shared.tags[memory] => {
                let visit = Visit::new(purpose, self.global_epoch, self.local_id_bits);
                let accesses = accesses.map(|(id, offset)| (id, (start as i64 + offset) as u64));
                raise(&self.shared.in_global, tags.visit(visit, len, accesses));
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
            (Home::Local(start), _) if !self.local_tags.is_empty() => {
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
                    filter::visit_row(&self.local_tags[row], own_id, |tag, id| {
                        visit.within_group(tag, id)
                    })?,
                );
            }
            (_, Some((memory, start))) if let Some(tags) = &self.shared.tags[memory] => {
                let visit = Visit::new(purpose, self.global_epoch, self.local_id_bits);
                raise(
                    &self.shared.in_global,
                    tags.visit_row(visit, first_id, (start as i64 + offset) as u64, len, count)?,
                );
            }
            _ => {}
        }
        Some(())
    }

    /// Has a replay follow these bytes, whose order the filter cannot judge.
    fn suspect(&self, object: &Placed, offset: i64, len: u64) {
        match (object.home, object.allocation) {
            (Home::Local(_), _) => raise(&self.shared.in_local, true),
            (_, Some((memory, start))) if let Some(tags) = &self.shared.tags[memory] => {
                tags.suspect((start as i64 + offset) as u64, len);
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
                self.shared.tags[memory].as_ref()?.is_suspect(at, len).then_some((Some(memory), at))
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

impl Turn<'_, '_> {
    /// Notes this lane's access, just after it was made.
    pub(super) fn observe(&mut self, bytes: &Checked, purpose: Purpose) {
        let run = self.state.run;
        // The races of a stray access are no second fault.
        let is_filtered = run.compiled.tables.sites[self.site].is_filtered && !bytes.is_stray;
        let Some(checker) = self.state.checker.as_mut().filter(|_| is_filtered) else { return };
        let (object, id) = (
            &run.objects.placed[bytes.object],
            checker.first_id(run, self.record) + self.lane as u64,
        );
        if run.is_replay {
            if let Some(place) = checker.followed(object, bytes.offset, bytes.len) {
                self.follow(bytes, purpose, id, place);
            }
            return;
        }
        checker.filter(object, bytes.len, purpose, std::iter::once((id, bytes.offset)));
        if checker.copies.current().is_some() {
            checker.suspect(object, bytes.offset, bytes.len);
        }
    }

    /// The undefined bits of these bytes; `None` where there are none, unless `create`.
    #[inline]
    pub(super) fn shadow_of(&mut self, bytes: &Checked, create: bool) -> Option<Checked> {
        let run = self.state.checker.as_ref().map(|_| self.state.run)?;
        let object = &run.objects.placed[bytes.object];
        let base = match (object.home, object.allocation) {
            (Home::Private { .. }, _) => {
                bytes.base.wrapping_add(run.compiled.tables.private_bytes as usize)
            }
            (Home::Local(_), _) => bytes.base.wrapping_add(run.objects.local_bytes),
            (_, allocation) => {
                let (memory, start) = allocation?;
                let shadow = run.launch.memories[memory].shadow;
                (create || !shadow.is_clean()).then_some(())?;
                let all = shadow.bytes().map_err(|error| run.fail(error)).ok()?;
                all.as_ptr().cast::<u8>().cast_mut().wrapping_add(start)
            }
        };
        Some(Checked { base, ..*bytes })
    }

    /// The group has just met at a barrier, and its first work-item comes first.
    pub(super) fn compare_flags(&mut self, flags: u64) {
        let is_first = self.work_item().local == [0; 3];
        let Some(checker) = &mut self.state.checker else { return };
        if is_first {
            checker.barrier_flags = flags;
        }
        let expected = checker.barrier_flags;
        if flags != expected {
            self.report(FindingKind::BarrierDivergence, || {
                format!("this work-item's flags are {flags}, and those of its group's first are {expected}")
            });
        }
    }

    /// Remembers that this lane has just loaded undefined bits, in case they come to matter.
    pub(super) fn note_undefined_load(&mut self, object: usize, offset: i64) {
        if let Some(checker) = &mut self.state.checker {
            let id = checker.first_id(self.state.run, self.record) + self.lane as u64;
            checker
                .undefined_loads
                .insert((self.site, id % faults::ITEMS_UNDER_WAY), (id, object, offset));
        }
    }
}
