//! The races that a replay has found: one witness and a count for each pair of sites.

use refkern_ir::Space;
use refkern_runtime::{
    FindingKind,
    backend::{Details, Findings, RaceDiagnosis, RacingAccess},
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{history::Rival, numbering::Numbering};
use crate::{
    compiled::Compiled,
    lanes::{Role, SiteId},
};

/// From this many pairs on, only a site's first race of each sort is added. A thousand stores to
/// one place would otherwise make half a million findings.
const MAX_PAIRS: usize = 256;

/// The later access of a race, and its rival.
#[derive(Clone, Copy)]
pub struct Race {
    pub site: SiteId,
    pub role: Role,
    pub id: u64,
    /// The work-item's place in the launch, with the slowest dimension first.
    pub rank: [u64; 3],
    pub is_copy: bool,
    pub is_local: bool,
    pub object: usize,
    /// From the start of the object's window.
    pub offset: i64,
    pub bytes: u64,
    pub rival: Rival,
    /// Whether the rival too came after the team's last meeting.
    pub is_in_one_round: bool,
}

impl Race {
    fn sites(&self) -> [SiteId; 2] {
        let other = self.rival.like.site;
        [self.site.min(other), self.site.max(other)]
    }

    /// A bit for its sort.
    fn sort(&self) -> u8 {
        1 << (u8::from(self.rival.is_same_value) + 2 * u8::from(self.rival.is_hand_off))
    }
}

/// [`Race::sort`] of a data race that is no hand-off.
const DATA_RACE: u8 = 1;

#[derive(Default)]
pub struct Pairs {
    found: FxHashMap<([SiteId; 2], u8, bool), (Race, u64)>,
    /// The sorts of race that each site has had.
    sorts: Vec<u8>,
    pub raced_reads: RacedReads,
}

/// Where reads have had a data race. Their granules are marked too.
#[derive(Clone, Default)]
pub struct RacedReads {
    pub sites: FxHashSet<SiteId>,
    /// For local memory, which each group has anew: the group, and its count of barriers.
    pub local_epochs: FxHashSet<(u64, u64)>,
}

impl Pairs {
    pub fn is_empty(&self) -> bool {
        self.found.is_empty()
    }

    pub fn is_full(&self) -> bool {
        self.found.len() >= MAX_PAIRS
    }

    pub fn has_only_hand_offs(&self) -> bool {
        self.found.values().all(|(race, _)| race.rival.is_hand_off)
    }

    fn sorts(&self, site: SiteId) -> u8 {
        self.sorts.get(site.as_u32() as usize).copied().unwrap_or(0)
    }

    #[inline]
    pub fn is_settled(&self, site: SiteId) -> bool {
        self.is_full() && self.sorts(site) & DATA_RACE != 0
    }

    pub fn has_raced(&self, site: SiteId) -> bool {
        self.sorts(site) != 0
    }

    pub fn add(&mut self, race: Race, count: u64) {
        let (sites, sort) = (race.sites(), race.sort());
        if let Some(known) = self.found.get_mut(&(sites, sort, race.is_in_one_round)) {
            known.1 += count;
            if race.rank < known.0.rank {
                known.0 = race;
            }
            return;
        }
        if self.is_full() && sites.iter().all(|&site| self.sorts(site) & sort != 0) {
            return;
        }
        self.found.insert((sites, sort, race.is_in_one_round), (race, count));
        self.sorts.resize(self.sorts.len().max(sites[1].as_u32() as usize + 1), 0);
        sites.iter().for_each(|site| self.sorts[site.as_u32() as usize] |= sort);
    }

    /// Moves in the other's races that `keep` chooses.
    pub fn take_from(&mut self, other: &mut Pairs, keep: impl Fn(&Race) -> bool) {
        let mut races: Vec<_> =
            other.found.drain().map(|(_, own)| own).filter(|own| keep(&own.0)).collect();
        races.sort_unstable_by_key(|(race, _)| (race.sites(), race.sort(), race.is_in_one_round));
        races
            .into_iter()
            .for_each(|(race, count)| self.add(Race { is_in_one_round: false, ..race }, count));
        other.sorts.clear();
        self.raced_reads.sites.extend(other.raced_reads.sites.drain());
        self.raced_reads.local_epochs.extend(other.raced_reads.local_epochs.drain());
    }

    /// Adds what a later replay has found. That may have seen some of the same races again, so the
    /// greater count stands.
    pub fn add_replay(&mut self, mut later: Pairs) {
        for (key, (_, count)) in &mut later.found {
            *count = count.saturating_sub(self.found.get(key).map_or(0, |known| known.1));
        }
        self.take_from(&mut later, |_| true);
    }

    pub fn report(
        &self,
        compiled: &Compiled,
        numbering: Numbering,
        diagnosis: &RaceDiagnosis<'_>,
        describe: impl Fn(usize) -> String,
        findings: &mut Findings,
    ) {
        let mut races: Vec<_> = self.found.values().collect();
        races.sort_unstable_by_key(|(race, _)| (race.sites(), race.sort()));
        let sites = &compiled.tables.sites;
        for (position, &(race, count)) in races.iter().copied().enumerate() {
            let Race { site, role, bytes, offset, rival, .. } = race;
            let (item, other) = (numbering.work_item(race.id), numbering.work_item(rival.past.id));
            let details = || {
                let maker = match rival.past.copy {
                    Some(_) => "an asynchronous copy",
                    None if other.group != item.group => "a work-item of another group",
                    None if race.is_copy => "a work-item, with no barrier between",
                    None => "another work-item, with no barrier on that memory between",
                };
                let value = if rival.is_same_value { " of the same value" } else { "" };
                let (own, theirs, name) =
                    (role.name(), rival.like.role.name(), describe(race.object));
                let mut message = format!(
                    "{bytes}-byte {own} at byte {offset} of {name} races with the {theirs}{value} by {maker}"
                );
                if !race.is_copy && rival.past.copy.is_none() {
                    let access = |site: SiteId, role: Role, work_item| RacingAccess {
                        span: sites[site].span,
                        writes: role.writes(),
                        ordering: sites[site].action.ordering().filter(|_| role.is_atomic()),
                        work_item,
                    };
                    let theirs = access(rival.like.site, rival.like.role, other);
                    let space = if race.is_local { Space::Local } else { Space::Global };
                    message += &diagnosis.explain(space, [access(site, role, item), theirs]);
                }
                if self.is_full() && position + 1 == races.len() {
                    message += &format!(
                        "; after {MAX_PAIRS} pairs of places, not every further pair is told"
                    );
                }
                Details::new(message, sites[site].calls.to_vec()).racing(other, rival.is_hand_off)
            };
            let kind = if rival.is_same_value {
                FindingKind::SameValueRace
            } else {
                FindingKind::DataRace
            };
            findings.add_many_detailed(
                kind,
                &[sites[site].span, sites[rival.like.site].span],
                item,
                count,
                details,
            );
        }
    }
}
