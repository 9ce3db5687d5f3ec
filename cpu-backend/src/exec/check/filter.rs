//! The race filter: a summary, in one word, of the accesses that a granule has had.
//!
//! An *epoch* is the stretch between two barriers that fence the memory. Accesses can race only if
//! their kinds conflict, and if they come from two work-items of one epoch or from two groups. So a
//! granule's word, its *summary*, is in one of four states, and in each it has the kinds seen so
//! far:
//!
//! | state | the word holds | the next access is suspect if |
//! | --- | --- | --- |
//! | Untouched | Zero | Never |
//! | One work-item in this epoch | Its id, the epoch and the kinds `NOW` | It is another's, and conflicts with `NOW` |
//! | Several in this epoch | The same, and `MANY_ITEMS_NOW` | It conflicts with `NOW` |
//! | Several groups | `MANY_GROUPS` | It conflicts with the kinds `EVER` seen |
//!
//! A new epoch of the same group forgets `NOW`, and an access from a second group leads to the last
//! state for good. `SUSPECT`, once set, stays.
//!
//! Where it cannot tell, it suspects: different bytes of one granule count as the same, and so do
//! epochs that agree in their low bits.

use std::{
    ops::Range,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use refkern_runtime::{Result, Touch};

use crate::{exec::pages::Pages, lanes::Purpose};

// A summary, from its lowest bit. The kinds are one bit for each `Purpose`.
/// The kinds of access in the latest epoch.
const NOW: u64 = 0b111;
/// The kinds of access ever.
const EVER: u64 = NOW << 3;
const MANY_ITEMS_NOW: u64 = 1 << 6;
const MANY_GROUPS: u64 = 1 << 7;
const SUSPECT: u64 = 1 << 8;
const EPOCH_SHIFT: u32 = 9;
const EPOCH: u64 = (1 << ID_SHIFT) - (1 << EPOCH_SHIFT);
/// The rest is a work-item's number, which a launch's limits keep below 2^41.
const ID_SHIFT: u32 = 23;

pub fn is_suspect(summary: u64) -> bool {
    summary & SUSPECT != 0
}

pub fn granules(start: u64, len: u64, granule_log: u32) -> Range<usize> {
    (start >> granule_log) as usize..((start + len - 1) >> granule_log) as usize + 1
}

/// What the accesses of one gang have in common.
#[derive(Clone, Copy)]
pub struct Visit {
    kind: u64,
    conflicts: u64,
    epoch: u64,
    group_shift: u32,
}

impl Visit {
    pub fn new(purpose: Purpose, epoch: u64, local_id_bits: u32) -> Visit {
        let kind = 1 << purpose as u32;
        let conflicts = if purpose == Purpose::Write { NOW } else { NOW & !kind };
        Visit {
            kind,
            conflicts,
            epoch: (epoch << EPOCH_SHIFT) & EPOCH,
            group_shift: ID_SHIFT + local_id_bits,
        }
    }

    /// The summary after an access, where all before it came from the same group.
    #[inline]
    pub fn within_group(self, summary: u64, id: u64) -> u64 {
        let own = id << ID_SHIFT | self.epoch;
        if summary & EPOCH != self.epoch || summary & NOW == 0 {
            return own | self.kind | summary & (EVER | SUSPECT);
        }
        if summary & MANY_ITEMS_NOW == 0 && summary >> ID_SHIFT == id {
            return summary | self.kind;
        }
        summary
            | self.kind
            | MANY_ITEMS_NOW
            | if summary & self.conflicts != 0 { SUSPECT } else { 0 }
    }

    #[inline]
    fn anywhere(self, summary: u64, id: u64) -> u64 {
        let is_one_group =
            summary & MANY_GROUPS == 0 && (summary ^ id << ID_SHIFT) >> self.group_shift == 0;
        if summary & EVER == 0 || is_one_group {
            return self.within_group(summary, id) | self.kind << 3;
        }
        summary
            | self.kind << 3
            | MANY_GROUPS
            | if summary >> 3 & self.conflicts != 0 { SUSPECT } else { 0 }
    }
}

/// Visits a row of summaries by consecutive work-items, if all are empty or were last visited that
/// way too, so that the row's two ends speak for the rest. Gives whether it is suspect.
#[inline]
pub fn visit_row(row: &[AtomicU64], first_id: u64, next: impl Fn(u64, u64) -> u64) -> Option<bool> {
    let (first, last) = (row.first()?.load(Relaxed), row.len() as u64 - 1);
    let step = if first == 0 { 0 } else { 1 << ID_SHIFT };
    let irregular = (0..)
        .zip(row)
        .fold(0, |any, (i, summary)| any | summary.load(Relaxed) ^ first.wrapping_add(i * step));
    let new = next(first, first_id);
    if irregular != 0
        || next(first.wrapping_add(last * step), first_id + last)
            != new.wrapping_add(last << ID_SHIFT)
    {
        return None;
    }
    if new != first {
        (0..)
            .zip(row)
            .for_each(|(i, summary)| summary.store(new.wrapping_add(i << ID_SHIFT), Relaxed));
    }
    Some(is_suspect(new))
}

/// The granules of `count` accesses that lie side by side, if each is exactly one.
pub fn row_of(start: u64, len: u64, count: usize, granule_log: u32) -> Option<Range<usize>> {
    let first = (start >> granule_log) as usize;
    (len == 1 << granule_log && start & (len - 1) == 0).then_some(first..first + count)
}

/// The summaries of one allocation.
pub struct SharedSummaries {
    pages: Pages,
    granule_log: u32,
    locks: Box<[Lock]>,
}

#[derive(Default)]
#[repr(align(64))]
struct Lock(Mutex<()>);

/// Neighbouring summaries share a lock, so that a gang takes it once.
const SUMMARIES_PER_LOCK: usize = 256;
const MAX_LOCKS: usize = 512;

impl SharedSummaries {
    pub fn new(bytes: usize, granule_log: u32) -> Result<SharedSummaries> {
        let count = bytes.div_ceil(1 << granule_log).max(1);
        let locks = (count / SUMMARIES_PER_LOCK).next_power_of_two().min(MAX_LOCKS);
        Ok(SharedSummaries {
            pages: Pages::zeroed(count * 8)?,
            granule_log,
            locks: (0..locks).map(|_| Lock::default()).collect(),
        })
    }

    fn summaries(&self) -> &[AtomicU64] {
        self.pages.words()
    }

    /// Whether any of these accesses, each by a work-item at a byte, is suspect.
    pub fn visit(
        &self,
        visit: Visit,
        len: u64,
        accesses: impl Iterator<Item = (u64, u64)>,
    ) -> bool {
        let accesses = accesses.flat_map(|(id, at)| {
            granules(at, len, self.granule_log).map(move |granule| (id, granule))
        });
        self.update(accesses, |summary, id| visit.anywhere(summary, id))
    }

    /// As [`visit_row`], for accesses that lie side by side from the byte `at`.
    pub fn visit_row(
        &self,
        visit: Visit,
        first_id: u64,
        at: u64,
        len: u64,
        count: usize,
    ) -> Option<bool> {
        let row = row_of(at, len, count, self.granule_log)?;
        // A row is shorter than a run. Of two locks, the lower is taken first.
        let [first, last] = [row.start, row.end - 1]
            .map(|granule| (granule / SUMMARIES_PER_LOCK) & (self.locks.len() - 1));
        let _guards =
            (self.lock(first.min(last)), (first != last).then(|| self.lock(first.max(last))));
        visit_row(&self.summaries()[row], first_id, |summary, id| visit.anywhere(summary, id))
    }

    fn lock(&self, run: usize) -> MutexGuard<'_, ()> {
        self.locks[run & (self.locks.len() - 1)].0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn suspect(&self, at: u64, len: u64) {
        self.update(
            granules(at, len, self.granule_log).map(|granule| (0, granule)),
            |summary, _| summary | SUSPECT,
        );
    }

    #[inline]
    fn update(
        &self,
        accesses: impl Iterator<Item = (u64, usize)>,
        next: impl Fn(u64, u64) -> u64,
    ) -> bool {
        let (summaries, mut held, mut guard, mut all) = (self.summaries(), usize::MAX, None, 0);
        accesses.for_each(|(id, granule)| {
            let (summary, run) = (&summaries[granule], granule / SUMMARIES_PER_LOCK);
            if run != held {
                // An access that changes nothing needs no lock: it counts as made at this load.
                let seen = summary.load(Relaxed);
                if next(seen, id) == seen {
                    return;
                }
                drop(guard.take());
                (held, guard) = (run, Some(self.lock(run)));
            }
            let new = next(summary.load(Relaxed), id);
            summary.store(new, Relaxed);
            all |= new;
        });
        is_suspect(all)
    }

    /// The first runs of bytes that were read, and of those written, in memory at `address`.
    pub fn touches(&self, address: u64) -> impl Iterator<Item = Touch> {
        [Purpose::Read, Purpose::Write].into_iter().flat_map(move |purpose| {
            let ever = (1 << purpose as u32 | 1 << Purpose::Atomic as u32) << 3;
            let is_touched = move |summary: &AtomicU64| summary.load(Relaxed) & ever != 0;
            let mut next = address;
            let runs = self.summaries().chunk_by(move |a, b| is_touched(a) == is_touched(b));
            runs.filter_map(move |run| {
                let addresses = next..next + ((run.len() as u64) << self.granule_log);
                next = addresses.end;
                is_touched(&run[0])
                    .then_some(Touch { addresses, writes: purpose == Purpose::Write })
            })
            .take(refkern_runtime::backend::MAX_TRACED_RUNS)
        })
    }

    pub fn is_suspect(&self, at: u64, len: u64) -> bool {
        self.summaries()[granules(at, len, self.granule_log)]
            .iter()
            .any(|summary| is_suspect(summary.load(Relaxed)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_row_is_visited_as_its_granules_would_be() {
        let (purposes, mut rows) = ([Purpose::Read, Purpose::Write, Purpose::Atomic], 0);
        for code in 0..54usize.pow(3) {
            let (row, mut expected) = ([0; 4].map(AtomicU64::new), [0; 4]);
            for choice in [0, 1, 2].map(|i| code / 54usize.pow(i) % 54) {
                let (visit, first) = (
                    Visit::new(purposes[choice % 3], choice as u64 / 27, 3),
                    choice as u64 / 3 % 9,
                );
                // A gang lies within its group of eight.
                let first = if first > 4 { first + 3 } else { first };
                (first..)
                    .zip(&mut expected)
                    .for_each(|(id, summary)| *summary = visit.anywhere(*summary, id));
                match visit_row(&row, first, |summary, id| visit.anywhere(summary, id)) {
                    Some(_) => rows += 1,
                    None => row
                        .iter()
                        .zip(expected)
                        .for_each(|(summary, new)| summary.store(new, Relaxed)),
                }
                assert_eq!(row.each_ref().map(|summary| summary.load(Relaxed)), expected);
            }
        }
        assert!(rows > 0);
    }

    /// Every sequence of four accesses by two groups of two, against the definition of a race.
    #[test]
    fn suspects_every_race_in_any_order() {
        let purposes = [Purpose::Read, Purpose::Write, Purpose::Atomic];
        let (mut races, mut cleared) = (0, 0);
        for code in 0..24usize.pow(4) {
            let mut epochs = [0, 0];
            let accesses = [0, 1, 2, 3].map(|i| {
                let choice = code / 24usize.pow(i) % 24;
                let id = choice as u64 % 4;
                epochs[id as usize / 2] += choice as u64 / 12;
                (id, purposes[choice / 4 % 3], epochs[id as usize / 2])
            });
            let race = |a: &(u64, Purpose, u64), b: &(u64, Purpose, u64)| {
                a.0 != b.0
                    && (a.1 != b.1 || a.1 == Purpose::Write)
                    && (a.0 / 2 != b.0 / 2 || a.2 == b.2)
            };
            let has_race = accesses.iter().any(|a| accesses.iter().any(|b| race(a, b)));
            let summary = accesses.iter().fold(0, |summary, &(id, purpose, epoch)| {
                Visit::new(purpose, epoch, 1).anywhere(summary, id)
            });
            assert_eq!(is_suspect(summary), has_race, "{accesses:?}");
            (races, cleared) = (races + u32::from(has_race), cleared + u32::from(!has_race));
        }
        assert!(races > 0 && cleared > 0);
    }
}
