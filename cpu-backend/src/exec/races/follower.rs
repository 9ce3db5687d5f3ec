//! One thread's side of a replay: it follows the suspected granules, and decides their races.

use std::ops::Range;

use refkern_ir::{MemoryScope, Ordering};
use rustc_hash::FxHashMap;

use super::{
    access::{Access, Comparison},
    clocks::{Actor, Clocks, Location},
    history::{Likeness, Past, Rival, Word},
    numbering::Numbering,
    pairs::{Pairs, Race},
    releases::Releases,
    replay::{Replay, Shared},
    summary::{self, marks},
    suspicions::{Memory, Suspicions},
};
use crate::{
    exec::check::Copies,
    lanes::{Role, SharedSpace, SiteId, Tables},
};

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
            let comparison = Comparison {
                tables: self.tables,
                numbering: self.numbering,
                clocks: &self.clocks,
                releases: releases.filter(|_| self.replay.has_clocks),
                copies,
                pairs: [&self.pairs, &self.round],
                access,
                now,
            };
            word.add(Likeness { site, role, bytes: followed }, now, &comparison, &mut self.rivals);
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
                is_local: memory == Memory::Local,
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

    /// `id` is any work-item of the sub-group.
    pub fn sub_group_barrier(
        &mut self,
        id: u64,
        flags: u32,
        scope: MemoryScope,
        copies: &Copies,
        shared: &mut Shared,
    ) {
        self.clocks.sub_group_barrier(self.actor(id, copies), flags, scope, &mut shared.releases);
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

    /// Ends a group, or a batch of gangs. `missed` has the barriers at which only a part of the
    /// group waits.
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
