//! A summary, in one word, of the accesses that a granule has had.
//!
//! An *epoch* is the stretch between two barriers that fence the memory. Accesses can race only if
//! their roles conflict, and if they come from two work-items of one epoch or from two teams. So a
//! summary is in one of these states, and in each it has the roles seen so far:
//!
//! | state | the word holds | the next access is suspect if |
//! | --- | --- | --- |
//! | Untouched | Zero | Never |
//! | One work-item in this epoch | Its number, the epoch and the roles `NOW` | It is another's, and conflicts with `NOW` |
//! | Several in this epoch | The same, and `MANY_ITEMS` | It conflicts with `NOW` |
//! | Several teams | `MANY_TEAMS` | It conflicts with the roles `EVER` seen |
//! | Suspect | `SUSPECT`, and [`marks`] in place of a number | |
//!
//! A new epoch of the same team forgets `NOW`. The last two states are never left.
//!
//! Where it cannot tell, it suspects: different bytes of one granule count as the same, and so do
//! epochs that agree in their low bits.

use std::ops::Range;

use crate::{exec::deal::lanes, lanes::Role};

// A summary, from its lowest bit. Roles take one bit each.
const NOW: u64 = 0b1111;
const EVER_SHIFT: u32 = 4;
const EVER: u64 = NOW << EVER_SHIFT;
const MANY_ITEMS: u64 = 1 << 8;
const MANY_TEAMS: u64 = 1 << 9;
const SUSPECT: u64 = 1 << 10;
/// No part of the summary: whoever shares it between threads may use this bit.
pub const SPARE: u64 = 1 << 11;
const EPOCH_SHIFT: u32 = 12;
/// How many epochs a summary tells apart.
pub const EPOCHS: u64 = 1 << (ID_SHIFT - EPOCH_SHIFT);
const EPOCH: u64 = (EPOCHS - 1) << EPOCH_SHIFT;
/// The rest is a work-item's number, which a launch's limits keep below 2^41.
const ID_SHIFT: u32 = 23;

/// How far the replays have got with a suspect granule. With no mark, it waits to be followed.
pub mod marks {
    /// It came under suspicion in this run, which has missed its earlier accesses.
    pub const FRESH: u8 = 1;
    pub const FOLLOWED: u8 = 2;
    pub const DONE: u8 = 4;
    /// A read of it has had a data race.
    pub const RACED: u8 = 8;
    /// Its history has been dropped, in the hope that it has had its last access.
    pub const EVICTED: u8 = 16;
}

/// Its marks, if it is suspect.
#[inline]
pub fn suspicion(summary: u64) -> Option<u8> {
    if summary & SUSPECT != 0 { Some((summary >> ID_SHIFT) as u8) } else { None }
}

#[inline]
pub fn with_marks(summary: u64, marks: u8) -> u64 {
    summary & EVER | SUSPECT | u64::from(marks) << ID_SHIFT
}

#[inline]
pub fn suspected(summary: u64) -> u64 {
    with_marks(summary, suspicion(summary).unwrap_or(marks::FRESH))
}

/// Whether the granule was written, or else whether it was read. An atomic update does both.
pub fn was_touched(summary: u64, writes: bool) -> bool {
    let plain = if writes {
        1 << Role::Write as u32
    } else {
        1 << Role::Read as u32 | 1 << Role::AtomicRead as u32
    };
    summary >> EVER_SHIFT & (plain | 1 << Role::AtomicWrite as u32) != 0
}

#[inline]
pub fn granules(bytes: &Range<u64>, granule_log: u32) -> Range<usize> {
    (bytes.start >> granule_log) as usize..((bytes.end - 1) >> granule_log) as usize + 1
}

/// Lets a closure take an attribute, which only an argument can.
fn inlined<F>(closure: F) -> F {
    closure
}

/// One gang's access to one memory.
#[derive(Clone, Copy)]
pub struct Accesses<'a> {
    pub role: Role,
    pub bytes: u64,
    pub mask: u64,
    /// The number of the work-item in lane 0.
    pub first_id: u64,
    /// Where the lanes' places are counted from, as an offset in the memory.
    pub start: i64,
    pub places: Places<'a>,
}

#[derive(Clone, Copy)]
pub enum Places<'a> {
    Stride(i64),
    Each(&'a [i64]),
    /// And their scale.
    Indices(&'a [u32], i64),
}

impl Accesses<'_> {
    #[inline]
    pub fn range(&self, lane: usize) -> Range<u64> {
        let own = match self.places {
            Places::Stride(stride) => stride.wrapping_mul(lane as i64),
            Places::Each(places) => places[lane],
            Places::Indices(indices, scale) => i64::from(indices[lane]) * scale,
        };
        let start = self.start.wrapping_add(own) as u64;
        start..start + self.bytes
    }

    /// The granules of the active lanes and the first lane's work-item, if each lane has the next
    /// one.
    #[inline]
    pub fn as_row(&self, granule_log: u32) -> Option<(Range<usize>, u64)> {
        let (low, count) = (self.mask.trailing_zeros(), self.mask.count_ones());
        let start = self.range(low as usize).start;
        let is_row = matches!(self.places, Places::Stride(stride) if stride == 1 << granule_log)
            && self.bytes == 1 << granule_log
            && start & (self.bytes - 1) == 0
            && low + count + self.mask.leading_zeros() == u64::BITS;
        let first = (start >> granule_log) as usize;
        if is_row {
            Some((first..first + count as usize, self.first_id + u64::from(low)))
        } else {
            None
        }
    }

    /// Calls `each` with every granule that is touched, and the work-item that does so.
    #[inline(always)]
    pub fn for_each_granule(&self, granule_log: u32, mut each: impl FnMut(usize, u64)) {
        let Accesses { start, mask, bytes, first_id, .. } = *self;
        let mut visit = inlined(
            #[inline(always)]
            |lane: usize, place: i64| {
                let first = start.wrapping_add(place) as u64;
                let (granule, id) = ((first >> granule_log) as usize, first_id + lane as u64);
                each(granule, id);
                for more in granule..((first + bytes - 1) >> granule_log) as usize {
                    each(more + 1, id);
                }
            },
        );
        match self.places {
            // Two work-items tell a summary as much as more would.
            Places::Stride(0) => {
                for lane in [mask.trailing_zeros(), mask.ilog2()] {
                    visit(lane as usize, 0);
                }
            }
            Places::Stride(stride) => {
                for lane in lanes(mask) {
                    visit(lane, stride.wrapping_mul(lane as i64));
                }
            }
            Places::Each(places) => {
                for lane in lanes(mask) {
                    visit(lane, places[lane]);
                }
            }
            Places::Indices(indices, scale) => {
                for lane in lanes(mask) {
                    visit(lane, i64::from(indices[lane]) * scale);
                }
            }
        }
    }
}

/// What the accesses of one gang have in common.
#[derive(Clone, Copy)]
pub struct Visit {
    role: u64,
    conflicts: u64,
    epoch: u64,
    team_shift: u32,
}

impl Visit {
    #[inline]
    pub fn new(role: Role, epoch: u64, own_bits: u32) -> Visit {
        let bit = |other: Role| u64::from(role.conflicts(other)) << other as u32;
        let conflicts =
            bit(Role::Read) | bit(Role::Write) | bit(Role::AtomicRead) | bit(Role::AtomicWrite);
        Visit {
            role: 1 << role as u32,
            conflicts,
            epoch: (epoch << EPOCH_SHIFT) & EPOCH,
            team_shift: ID_SHIFT + own_bits,
        }
    }

    /// Whether another's access in this epoch may conflict with the summary's.
    #[inline]
    pub fn meets(self, summary: u64) -> bool {
        summary & EPOCH == self.epoch && summary & self.conflicts != 0
    }

    /// The summary after an access, where all before it came from the same team, and whether the
    /// access is suspect. It has no branch, since what comes next is often hard to foresee.
    #[inline]
    pub fn within_team(self, summary: u64, id: u64) -> (u64, bool) {
        let own = id << ID_SHIFT | self.epoch;
        let is_first = (summary & EPOCH != self.epoch) | (summary & NOW == 0);
        let is_other = (summary ^ own) & (!0 << ID_SHIFT | MANY_ITEMS) != 0;
        let joined = summary | (u64::from(is_other) * MANY_ITEMS);
        let next = std::hint::select_unpredictable(is_first, own | summary & EVER, joined);
        (next | self.role, is_other & self.meets(summary))
    }

    /// The summary after an access. An asynchronous copy's belongs to no work-item, and a wait
    /// orders it before all that its team does later.
    #[inline]
    pub fn anywhere(self, summary: u64, id: u64, is_copy: bool) -> u64 {
        let (next, is_suspect) = if summary == 0 {
            (id << ID_SHIFT | self.epoch | if is_copy { 0 } else { self.role }, false)
        } else if summary & SUSPECT != 0 {
            (summary, false)
        } else if summary & MANY_TEAMS != 0 || (summary ^ id << ID_SHIFT) >> self.team_shift != 0 {
            (summary | MANY_TEAMS, summary >> EVER_SHIFT & self.conflicts != 0)
        } else if is_copy {
            (summary, self.meets(summary))
        } else {
            self.within_team(summary, id)
        };
        (if is_suspect { suspected(next) } else { next }) | self.role << EVER_SHIFT
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every sequence of four accesses by two teams of two, against the definition of a race.
    #[test]
    fn suspects_every_race_in_any_order() {
        let (mut races, mut cleared) = (0, 0);
        for code in 0..32usize.pow(4) {
            let mut epochs = [0, 0];
            let accesses = [0, 1, 2, 3].map(|i| {
                let choice = code / 32usize.pow(i) % 32;
                let id = choice as u64 % 4;
                epochs[id as usize / 2] += choice as u64 / 16;
                (id, Role::ALL[choice / 4 % 4], epochs[id as usize / 2])
            });
            let race = |a: &(u64, Role, u64), b: &(u64, Role, u64)| {
                a.0 != b.0 && a.1.conflicts(b.1) && (a.0 / 2 != b.0 / 2 || a.2 == b.2)
            };
            let has_race = accesses.iter().any(|a| accesses.iter().any(|b| race(a, b)));
            let summary = accesses.iter().fold(0, |summary, &(id, role, epoch)| {
                Visit::new(role, epoch, 1).anywhere(summary, id, false)
            });
            // An atomic read can make a granule several work-items' while its other roles stay
            // one's own.
            let may_be_vain =
                !has_race && accesses.iter().any(|access| access.1 == Role::AtomicRead);
            assert!(may_be_vain || suspicion(summary).is_some() == has_race, "{accesses:?}");
            (races, cleared) = (races + u32::from(has_race), cleared + u32::from(!has_race));
        }
        assert!(races > 0 && cleared > 0);
    }
}
