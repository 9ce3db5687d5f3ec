//! One thread's side of a replay: it follows the suspected granules, and decides their races.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use refkern_ir::{MemoryScope, Ordering};
use rustc_hash::FxHashMap;

use super::{
    clocks::{Actor, Clocks, Location},
    history::{Likeness, Past, Present, Rival, Standing, Word},
    numbering::Numbering,
    pairs::{Pairs, Race, RacedReads},
    releases::Releases,
    summary::{self, marks},
    suspicions::{Memory, Suspicions},
};
use crate::{
    exec::{bytes::Checked, check::Copies},
    lanes::{Role, SharedSpace, SiteId, Tables},
};

/// What one replay is to do, and what its threads share.
#[derive(Default)]
pub struct Replay {
    /// Whether it follows anything in each space.
    pub follows: [bool; 2],
    /// It follows every granule that is filtered, suspect or not.
    pub follows_all: bool,
    pub has_clocks: bool,
    /// The words of global memory that the history has room for.
    pub room: usize,
    /// When that is full, it drops the words that have lain still the longest. Otherwise it takes on
    /// no more.
    pub evicts: bool,
    /// The reads that count as initialised.
    pub excused: RacedReads,
    pub shared: Mutex<Shared>,
}

/// A thread holds this while it makes and follows an access, so that the history and the clocks see
/// accesses in the order that memory did.
#[derive(Default)]
pub struct Shared {
    words: FxHashMap<(usize, u64), Word>,
    /// The words that are next to be evicted, unless they are touched first.
    older: FxHashMap<(usize, u64), Word>,
    locations: FxHashMap<(usize, u64), Location>,
    releases: Releases,
    /// Whether a granule has had to wait for the next replay.
    pub is_full: bool,
}

impl Shared {
    fn word(&mut self, key: (usize, u64)) -> (&mut Word, &Releases) {
        let word =
            self.words.entry(key).or_insert_with(|| self.older.remove(&key).unwrap_or_default());
        (word, &self.releases)
    }

    fn make_room(&mut self, replay: &Replay, suspicions: &Suspicions) {
        if !replay.evicts {
            self.is_full |= self.words.len() >= replay.room;
        } else if self.words.len() >= replay.room / 8 {
            for ((index, word), _) in self.older.drain() {
                let memory = Memory::Global(index);
                let granules = suspicions
                    .granule_log(memory)
                    .map(|log| summary::granules(&(4 * word..4 * word + 4), log));
                for granule in granules.into_iter().flatten() {
                    if suspicions
                        .marks(memory, granule)
                        .is_some_and(|own| own & marks::FOLLOWED != 0)
                    {
                        suspicions.mark(memory, granule, marks::EVICTED);
                    }
                }
            }
            std::mem::swap(&mut self.words, &mut self.older);
        }
    }
}

impl Replay {
    /// Whether every watched access to this space must go through the runtime.
    pub fn sees(&self, space: SharedSpace) -> bool {
        self.has_clocks || self.follows[space as usize]
    }

    /// `None` if the threads share nothing.
    pub fn hold(&self) -> Option<MutexGuard<'_, Shared>> {
        self.sees(SharedSpace::Global)
            .then(|| self.shared.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Whether any of these bytes may have to be followed.
    #[inline]
    pub fn may_follow(
        &self,
        suspicions: &Suspicions,
        memory: Memory,
        bytes: &Range<u64>,
        is_full: bool,
    ) -> bool {
        suspicions.granule_log(memory).is_some_and(|granule_log| {
            summary::granules(bytes, granule_log)
                .any(|granule| self.wants(suspicions.marks(memory, granule), is_full))
        })
    }

    #[inline]
    fn wants(&self, marks: Option<u8>, is_full: bool) -> bool {
        match marks {
            Some(own) if own & marks::FOLLOWED != 0 => true,
            Some(own) => {
                !is_full && own & marks::DONE == 0 && (self.follows_all || own & marks::FRESH == 0)
            }
            None => !is_full && self.follows_all,
        }
    }

    pub fn excuses(
        &self,
        suspicions: &Suspicions,
        site: SiteId,
        memory: Memory,
        local_epoch: (u64, u64),
        bytes: &Range<u64>,
    ) -> bool {
        let is_raced =
            |granule| suspicions.marks(memory, granule).is_some_and(|own| own & marks::RACED != 0);
        self.excused.sites.contains(&site)
            && (memory != Memory::Local || self.excused.local_epochs.contains(&local_epoch))
            && suspicions
                .granule_log(memory)
                .is_some_and(|log| summary::granules(bytes, log).any(is_raced))
    }
}

/// An access that has just been made.
pub struct Access<'a> {
    pub site: SiteId,
    pub role: Role,
    pub bytes: &'a Checked,
    pub memory: Memory,
    /// Where the bytes start in the memory, and in the object's window.
    pub at: u64,
    pub offset: i64,
    pub id: u64,
    pub rank: [u64; 3],
    pub local_epoch: (u64, u64),
    /// Present for an atomic, with the order that it turned out to have.
    pub ordering: Option<Ordering>,
    /// It writes, and does not read.
    pub is_store: bool,
}

pub struct Follower<'a> {
    replay: &'a Replay,
    suspicions: &'a Suspicions,
    tables: &'a Tables,
    numbering: Numbering,
    clocks: Clocks,
    local_words: FxHashMap<u64, Word>,
    local_locations: FxHashMap<u64, Location>,
    /// The group's last barrier, wait or copy, and its time.
    meeting: (Option<SiteId>, u64),
    /// The races within the group since then, which a divergence may yet explain.
    round: Pairs,
    pub pairs: Pairs,
    rivals: Vec<Rival>,
}

/// One access, for its words' histories.
struct Judge<'a> {
    tables: &'a Tables,
    numbering: Numbering,
    clocks: &'a Clocks,
    releases: Option<&'a Releases>,
    copies: &'a Copies,
    pairs: [&'a Pairs; 2],
    access: &'a Access<'a>,
    now: Past,
}

impl Present for Judge<'_> {
    #[inline]
    fn standing(&self, past: &Past) -> Standing {
        let is_own = past.copy == self.now.copy && past.id == self.now.id;
        if is_own || self.team(past) == self.team(&self.now) && !self.is_under_way(past) {
            return Standing::Ordered;
        }
        let space = self.access.memory.space();
        self.releases
            .map_or(Standing::Unordered, |all| self.clocks.standing(space, past, &self.now, all))
    }

    #[inline]
    fn team(&self, past: &Past) -> u64 {
        self.numbering.team(past.id)
    }

    #[inline]
    fn is_under_way(&self, past: &Past) -> bool {
        self.team(past) == self.team(&self.now)
            && match past.copy {
                Some(number) => self.copies.is_pending(number),
                None => !self.clocks.is_before_barrier(self.access.memory.space(), past),
            }
    }

    fn is_inclusive(&self, site: SiteId, past: Option<&Past>) -> bool {
        let scopes = [self.tables.sites[site].action.ordering(), self.access.ordering];
        match scopes.map(|ordering| ordering.map(|ordering| ordering.scope)) {
            _ if self.access.memory == Memory::Local => true,
            [Some(MemoryScope::Device), Some(MemoryScope::Device)] => true,
            [Some(MemoryScope::WorkGroup), Some(MemoryScope::WorkGroup)] => {
                past.is_some_and(|past| {
                    self.numbering.group(past.id) == self.numbering.group(self.now.id)
                })
            }
            _ => false,
        }
    }

    #[inline]
    fn is_settled(&self, site: SiteId) -> bool {
        self.pairs.iter().any(|pairs| pairs.is_settled(site))
    }

    fn has_raced(&self, site: SiteId) -> bool {
        self.pairs.iter().any(|pairs| pairs.has_raced(site))
    }

    fn has_enough_pairs(&self) -> bool {
        self.pairs.iter().any(|pairs| pairs.is_full())
    }

    fn has_clocks(&self) -> bool {
        self.releases.is_some()
    }
}

impl<'a> Follower<'a> {
    pub fn new(
        replay: &'a Replay,
        suspicions: &'a Suspicions,
        tables: &'a Tables,
        numbering: Numbering,
    ) -> Follower<'a> {
        Follower {
            replay,
            suspicions,
            tables,
            numbering,
            clocks: Clocks::new(numbering, tables),
            local_words: FxHashMap::default(),
            local_locations: FxHashMap::default(),
            meeting: (None, 0),
            round: Pairs::default(),
            pairs: Pairs::default(),
            rivals: Vec::new(),
        }
    }

    /// The time of the next access.
    pub fn now(&self) -> u64 {
        self.clocks.now
    }

    fn actor(&self, id: u64, copies: &Copies) -> Actor {
        Actor { id, copies: copies.first_pending().unwrap_or(self.now()) }
    }

    /// `shared` is what [`Replay::hold`] gave.
    pub fn access(
        &mut self,
        access: &Access<'_>,
        copies: &Copies,
        mut shared: Option<&mut Shared>,
    ) {
        let (space, id) = (access.memory.space(), access.id);
        if let Some(ordering) = access.ordering.filter(|_| !access.is_store) {
            self.at_location(
                access,
                access.at,
                shared.as_deref_mut(),
                |clocks, location, releases| {
                    clocks.read(id, space, ordering, location, releases);
                },
            );
        }
        let is_followed = self.tables.sites[access.site].is_filtered
            && self.follow(access, copies, shared.as_deref_mut());
        if access.is_store && self.replay.has_clocks && (is_followed || access.ordering.is_some()) {
            for at in (access.at / 4 * 4..access.at + access.bytes.len).step_by(4) {
                self.at_location(
                    access,
                    at,
                    shared.as_deref_mut(),
                    |clocks, location, releases| {
                        clocks.overwrite(id, location, releases);
                    },
                );
            }
        }
        if let Some(ordering) = access.ordering.filter(|_| access.role.writes()) {
            let actor = self.actor(id, copies);
            self.at_location(access, access.at, shared, |clocks, location, releases| {
                clocks.write(actor, space, ordering, location, releases);
            });
        }
    }

    /// Does nothing in a replay without clocks. Only a location that holds a release is kept.
    fn at_location(
        &mut self,
        access: &Access<'_>,
        at: u64,
        shared: Option<&mut Shared>,
        act: impl FnOnce(&mut Clocks, &mut Location, &mut Releases),
    ) {
        let Some(shared) = shared.filter(|_| self.replay.has_clocks) else { return };
        let known = match access.memory {
            Memory::Local => self.local_locations.get_mut(&at),
            Memory::Global(index) => shared.locations.get_mut(&(index, at)),
        };
        let mut new = Location::default();
        act(&mut self.clocks, known.unwrap_or(&mut new), &mut shared.releases);
        match access.memory {
            _ if new.is_empty() => {}
            Memory::Local => drop(self.local_locations.insert(at, new)),
            Memory::Global(index) => drop(shared.locations.insert((index, at), new)),
        }
    }

    /// The bytes of a word that are followed, as a bit for each. A granule is taken on at its first
    /// access, if there is room.
    fn followed_bytes(
        &self,
        memory: Memory,
        bytes: Range<u64>,
        granule_log: u32,
        is_full: bool,
    ) -> u8 {
        let mut followed = 0;
        for granule in summary::granules(&bytes, granule_log) {
            let marks = self.suspicions.marks(memory, granule);
            if !self.replay.wants(marks, is_full) {
                continue;
            }
            if let (Memory::Global(index), Some(marks::EVICTED)) =
                (memory, marks.map(|own| own & marks::EVICTED))
            {
                self.suspicions.postpone(index, granule);
                continue;
            }
            if marks.is_none_or(|own| own & marks::FOLLOWED == 0) {
                self.suspicions.mark(memory, granule, marks::FOLLOWED);
            }
            let [start, end] = [granule, granule + 1]
                .map(|at| ((at as u64) << granule_log).clamp(bytes.start, bytes.end));
            followed |= ((1 << (end - start)) - 1) << (start % 4);
        }
        followed
    }

    /// Gives whether any of the bytes is followed.
    fn follow(
        &mut self,
        access: &Access<'_>,
        copies: &Copies,
        mut shared: Option<&mut Shared>,
    ) -> bool {
        let Access { site, role, bytes, memory, at, id, .. } = *access;
        let Some(granule_log) = self.suspicions.granule_log(memory) else { return false };
        let time = self.clocks.now;
        self.clocks.now += 1;
        let mut is_followed = false;
        shared.iter_mut().for_each(|shared| shared.make_room(self.replay, self.suspicions));
        for index in at / 4..(at + bytes.len).div_ceil(4) {
            let (from, to) = (at.max(4 * index), (at + bytes.len).min(4 * index + 4));
            let is_full =
                memory != Memory::Local && shared.as_ref().is_none_or(|shared| shared.is_full);
            let followed = self.followed_bytes(memory, from..to, granule_log, is_full);
            if followed == 0 {
                continue;
            }
            let (word, releases) = match (memory, shared.as_deref_mut()) {
                (Memory::Global(memory), Some(shared)) => {
                    let (word, releases) = shared.word((memory, index));
                    (word, Some(releases))
                }
                (_, shared) => (
                    self.local_words.entry(index).or_default(),
                    shared.map(|shared| &shared.releases),
                ),
            };
            let value = if role == Role::Write {
                (bytes.read(from - at, to - from) as u32) << (8 * (from % 4))
            } else {
                0
            };
            let now = Past { id, time, value, copy: copies.current() };
            let judge = Judge {
                tables: self.tables,
                numbering: self.numbering,
                clocks: &self.clocks,
                releases: releases.filter(|_| self.replay.has_clocks),
                copies,
                pairs: [&self.pairs, &self.round],
                access,
                now,
            };
            word.add(Likeness { site, role, bytes: followed }, now, &judge, &mut self.rivals);
            is_followed = true;
        }
        self.tell_rivals(access, copies.current().is_some(), granule_log);
        is_followed
    }

    fn tell_rivals(&mut self, access: &Access<'_>, is_copy: bool, granule_log: u32) {
        let Access { site, role, bytes, memory, at, offset, id, rank, .. } = *access;
        for rival in self.rivals.drain(..) {
            let is_own_team = self.numbering.team(rival.past.id) == self.numbering.team(id);
            let may_diverge = is_own_team && !self.tables.always_meets;
            let is_in_one_round = may_diverge && rival.past.time >= self.meeting.1;
            let race = Race {
                site,
                role,
                id,
                rank,
                is_copy,
                object: bytes.object,
                offset,
                bytes: bytes.len,
                rival,
                is_in_one_round,
            };
            if may_diverge { &mut self.round } else { &mut self.pairs }.add(race, 1);
            let reads = [(site, role), (rival.like.site, rival.like.role)]
                .into_iter()
                .filter(|own| own.1 != Role::Write);
            for (reader, _) in reads.filter(|_| !rival.is_hand_off) {
                self.pairs.raced_reads.sites.insert(reader);
                if memory == Memory::Local {
                    self.pairs.raced_reads.local_epochs.insert(access.local_epoch);
                }
                for granule in summary::granules(&(at..at + bytes.len), granule_log) {
                    if self
                        .suspicions
                        .marks(memory, granule)
                        .is_some_and(|own| own & marks::RACED == 0)
                    {
                        self.suspicions.mark(memory, granule, marks::RACED);
                    }
                }
            }
        }
    }

    pub fn fence(
        &mut self,
        id: u64,
        flags: u32,
        ordering: Ordering,
        copies: &Copies,
        shared: &mut Shared,
    ) {
        self.clocks.fence(self.actor(id, copies), flags, ordering, &mut shared.releases);
    }

    /// `first` is the group's first work-item.
    pub fn barrier(
        &mut self,
        first: u64,
        flags: u32,
        scope: MemoryScope,
        copies: &Copies,
        shared: Option<&mut Shared>,
    ) {
        match shared.filter(|_| self.replay.has_clocks) {
            Some(shared) => {
                self.clocks.barrier(self.actor(first, copies), flags, scope, &mut shared.releases)
            }
            None => self.clocks.pass_barrier(flags),
        }
        if SharedSpace::Local.is_named_by(flags) && !copies.any_pending() {
            self.local_words.clear();
        }
    }

    /// The whole group has met here, so no divergence explains its races so far.
    pub fn meet(&mut self, site: SiteId) {
        if !self.round.is_empty() {
            self.pairs.take_from(&mut self.round, |_| true);
        }
        self.meeting = (Some(site), self.now());
    }

    /// Ends a group, or a batch of gangs. `missed` has the barriers at which only a part of the group
    /// waits.
    pub fn end_call(&mut self, missed: &[SiteId]) {
        let (last, loops) = (self.meeting.0, &self.tables.loops);
        let is_early =
            |site: SiteId| missed.iter().all(|&barrier| lies_between(loops, last, site, barrier));
        self.pairs.take_from(&mut self.round, |race| {
            is_early(race.site) && (!race.is_in_one_round || is_early(race.rival.like.site))
        });
        self.meeting = (None, self.now());
        self.local_words.clear();
        self.local_locations.clear();
        self.clocks.end_call();
    }
}

/// Whether a site lies on the way from one meeting, or the kernel's start, to the next.
fn lies_between(loops: &[Range<u32>], from: Option<SiteId>, site: SiteId, to: SiteId) -> bool {
    let Some(from) = from.filter(|&from| from >= to) else { return from < Some(site) && site < to };
    let around =
        loops.iter().filter(|own| own.contains(&from.as_u32()) && own.contains(&to.as_u32()));
    around.min_by_key(|own| own.len()).is_some_and(|own| own.contains(&site.as_u32()))
        && (site > from || site < to)
}
