//! Happens-before, for the work-items that one thread is running. `docs/races.md` has the rules.
//!
//! Barriers need no clock: they give a team one time for each space, before which all its accesses
//! are ordered. Only a work-item that meets a fence or an atomic gets a clock of its own.
//!
//! Each end of a synchronisation, a release or an acquire, is turned into a few [`Channel`]s. Two
//! ends synchronise exactly where they have a channel in common. A location keeps one list of
//! [releases](super::releases) for each channel.

use refkern_ir::{FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, MemoryOrder, MemoryScope, Ordering};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{
    history::{Past, Standing},
    numbering::Numbering,
    releases::{ListId, Prefixes, Release, Releases},
};
use crate::lanes::{SharedSpace, Tables};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Relation {
    /// The specification's.
    Strict,
    /// The one in which hand-offs are ordered.
    Lenient,
}

/// Why a synchronisation in one space orders the other too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Bridge {
    SeqCst,
    Fences,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Channel {
    relation: Relation,
    /// Where the atomic lies.
    via: SharedSpace,
    scope: MemoryScope,
    bridge: Option<Bridge>,
}

impl Channel {
    /// The space that it orders.
    fn orders(self) -> SharedSpace {
        if self.bridge.is_some() { self.via.other() } else { self.via }
    }
}

/// An atomic or a fence, as one end of a synchronisation.
#[derive(Clone, Copy)]
struct End {
    ordering: Ordering,
    flags: u32,
    is_fence: bool,
}

/// The scopes that can cover two work-items.
const SCOPES: [MemoryScope; 3] =
    [MemoryScope::SubGroup, MemoryScope::WorkGroup, MemoryScope::Device];

/// The release sequences that end in a location's value, for each [domain](Numbering::domain).
pub type Location = FxHashMap<(MemoryScope, u64), SmallVec<[(Channel, ListId); 2]>>;

/// What has been acquired in each relation, for each space.
type Acquired = [[Prefixes; 2]; 2];

#[derive(Default)]
struct Clock {
    acquired: Acquired,
    /// What the latest release fences give to later atomic writes.
    fenced: Vec<(Channel, Release)>,
    /// What atomic reads have seen, for a later acquire fence.
    seen: Vec<(Channel, Prefixes)>,
    /// When the work-item last passed a sub-group barrier that fenced each space.
    sub_group_barriers: [u64; 2],
    /// Likewise for images.
    sub_group_image_barrier: u64,
}

pub struct Clocks {
    numbering: Numbering,
    relations: &'static [Relation],
    /// Whether each space has accesses to order.
    is_filtered: [bool; 2],
    /// Steps with each access. What happens now comes after all earlier times.
    pub now: u64,
    /// When the team last passed a barrier that fenced each space.
    barriers: [u64; 2],
    /// Likewise for images.
    image_barrier: u64,
    /// What barriers have given the whole team.
    team: Clock,
    items: FxHashMap<u64, Clock>,
}

/// The work-item that acts, and the time up to which its team's copies have been waited for.
#[derive(Clone, Copy)]
pub struct Actor {
    pub id: u64,
    pub copies: u64,
}

fn entry<T: Default>(all: &mut Vec<(Channel, T)>, channel: Channel) -> &mut T {
    let position = all.iter().position(|own| own.0 == channel).unwrap_or_else(|| {
        all.push((channel, T::default()));
        all.len() - 1
    });
    &mut all[position].1
}

impl Clock {
    fn of(&mut self, channel: Channel) -> &mut Prefixes {
        &mut self.acquired[channel.relation as usize][channel.orders() as usize]
    }

    fn acquire_seen(&mut self, channels: &[Channel], releases: &mut Releases) {
        let seen: Vec<_> =
            self.seen.extract_if(.., |(channel, _)| channels.contains(channel)).collect();
        seen.into_iter().for_each(|(channel, prefixes)| releases.join(self.of(channel), &prefixes));
    }
}

impl Clocks {
    pub fn new(numbering: Numbering, tables: &Tables) -> Clocks {
        let relations: &[Relation] =
            match (tables.synchronisation.orders, tables.synchronisation.hands_off) {
                (true, true) => &[Relation::Strict, Relation::Lenient],
                (true, false) => &[Relation::Strict],
                (false, true) => &[Relation::Lenient],
                (false, false) => &[],
            };
        let is_filtered =
            [tables.local.is_filtered, tables.memories.iter().any(|usage| usage.is_filtered)];
        Clocks {
            numbering,
            relations,
            is_filtered,
            now: 0,
            barriers: [0; 2],
            image_barrier: 0,
            team: Clock::default(),
            items: FxHashMap::default(),
        }
    }

    /// Ends a group, or a batch of gangs.
    pub fn end_call(&mut self) {
        (self.team, self.items) = Default::default();
    }

    fn channels(&self, end: End, acquires: bool) -> SmallVec<[Channel; 8]> {
        let (Ordering { order, scope, is_implicit, .. }, mut channels) =
            (end.ordering, SmallVec::new());
        for &relation in self.relations {
            let is_stronger = relation == Relation::Lenient && is_implicit;
            let is_active = if acquires {
                order.acquires() || is_stronger && !end.is_fence
            } else {
                order.releases()
            };
            for via in
                SharedSpace::ALL.into_iter().filter(|via| is_active && via.is_named_by(end.flags))
            {
                let has_scope = |&own: &MemoryScope| {
                    own == via.limit(scope)
                        || is_stronger && own == via.limit(own) && own != MemoryScope::SubGroup
                };
                let bridges = [
                    (None, true),
                    (Some(Bridge::SeqCst), order == MemoryOrder::SeqCst),
                    (Some(Bridge::Fences), end.is_fence && via.other().is_named_by(end.flags)),
                ];
                for scope in SCOPES.into_iter().filter(has_scope) {
                    let own = bridges.iter().filter(|own| own.1).map(|&(bridge, _)| Channel {
                        relation,
                        via,
                        scope,
                        bridge,
                    });
                    channels
                        .extend(own.filter(|channel| self.is_filtered[channel.orders() as usize]));
                }
            }
        }
        channels
    }

    /// All that comes before what the work-item does next.
    fn release(&mut self, actor: Actor, channel: Channel, releases: &mut Releases) -> Release {
        let mut acquired = self.team.of(channel).clone();
        let (space, mut sub_group, mut peers) = (channel.orders() as usize, 0, 0..0);
        if let Some(own) = self.items.get_mut(&actor.id) {
            releases.join(&mut acquired, own.of(channel));
            (sub_group, peers) =
                (own.sub_group_barriers[space], self.numbering.sub_group(actor.id));
        }
        let (Actor { id, copies }, team) = (actor, self.barriers[space]);
        Release { id, own: self.now, team, sub_group, peers, copies, acquired }
    }

    fn of_atomic(via: SharedSpace, ordering: Ordering) -> End {
        End { ordering, flags: [FENCE_LOCAL, FENCE_GLOBAL][via as usize], is_fence: false }
    }

    pub fn read(
        &mut self,
        id: u64,
        via: SharedSpace,
        ordering: Ordering,
        location: &Location,
        releases: &mut Releases,
    ) {
        let acquiring = self.channels(Self::of_atomic(via, ordering), true);
        let scopes = SCOPES.map(|scope| self.numbering.domain(scope, id));
        for &(channel, list) in scopes.iter().filter_map(|scope| location.get(scope)).flatten() {
            let (clock, prefix) = (self.items.entry(id).or_default(), releases.prefix(list));
            let prefixes = if acquiring.contains(&channel) {
                clock.of(channel)
            } else {
                entry(&mut clock.seen, channel)
            };
            releases.join(prefixes, &[prefix]);
        }
    }

    /// A store, which ends all the release sequences but the work-item's own.
    pub fn overwrite(&self, id: u64, location: &mut Location, releases: &mut Releases) {
        let (mut old, team) = (std::mem::take(location), self.numbering.team(id));
        for scope in SCOPES.map(|scope| self.numbering.domain(scope, id)) {
            for (channel, list) in old.remove(&scope).into_iter().flatten() {
                if let Some(own) = releases.latest_of(list, team, id) {
                    let list = releases.new_list();
                    releases.push(list, team, own, self.now);
                    location.entry(scope).or_default().push((channel, list));
                }
            }
        }
    }

    pub fn write(
        &mut self,
        actor: Actor,
        via: SharedSpace,
        ordering: Ordering,
        location: &mut Location,
        releases: &mut Releases,
    ) {
        let fenced = self
            .team
            .fenced
            .iter()
            .chain(self.items.get(&actor.id).into_iter().flat_map(|own| &own.fenced));
        let mut released: Vec<_> = fenced.filter(|own| own.0.via == via).cloned().collect();
        for channel in self.channels(Self::of_atomic(via, ordering), false) {
            released.push((channel, self.release(actor, channel, releases)));
        }
        for (channel, release) in released {
            let lists = location.entry(self.numbering.domain(channel.scope, actor.id)).or_default();
            let list =
                lists.iter().find(|own| own.0 == channel).map(|own| own.1).unwrap_or_else(|| {
                    lists.push((channel, releases.new_list()));
                    lists[lists.len() - 1].1
                });
            releases.push(
                list,
                self.numbering.team(actor.id),
                Release { id: actor.id, ..release },
                self.now,
            );
        }
    }

    pub fn fence(&mut self, actor: Actor, flags: u32, ordering: Ordering, releases: &mut Releases) {
        let end = End { ordering, flags, is_fence: true };
        let acquiring = self.channels(end, true);
        if let Some(own) = self.items.get_mut(&actor.id) {
            own.acquire_seen(&acquiring, releases);
        }
        for channel in self.channels(end, false) {
            let release = self.release(actor, channel, releases);
            *entry(&mut self.items.entry(actor.id).or_default().fenced, channel) = release;
        }
    }

    /// A barrier of a kernel that needs no clocks.
    pub fn pass_barrier(&mut self, flags: u32) {
        if flags & FENCE_IMAGE != 0 {
            self.image_barrier = self.now;
        }
        for space in SharedSpace::ALL.into_iter().filter(|space| space.is_named_by(flags)) {
            self.barriers[space as usize] = self.now;
        }
    }

    /// `first` is the group's first work-item.
    pub fn barrier(
        &mut self,
        first: Actor,
        flags: u32,
        scope: MemoryScope,
        releases: &mut Releases,
    ) {
        let mut ordering = Ordering::new(MemoryOrder::AcqRel, scope);
        ordering.is_implicit = scope == MemoryScope::WorkGroup;
        // Within the group, the barrier itself orders more than its fences do.
        let mut channels = self.channels(End { ordering, flags, is_fence: true }, false);
        channels.retain(|channel| channel.scope == MemoryScope::Device);
        let of =
            |relation| channels.iter().copied().filter(move |channel| channel.relation == relation);

        // Each work-item's entry fence releases only what came before it in that work-item.
        for channel in of(Relation::Strict) {
            for id in Vec::from_iter(self.items.keys().copied()) {
                let release = self.release(Actor { id, ..first }, channel, releases);
                *entry(&mut self.items.entry(id).or_default().fenced, channel) = release;
            }
            let nobody = Actor { id: u64::MAX, ..first };
            *entry(&mut self.team.fenced, channel) = self.release(nobody, channel, releases);
        }
        self.share(self.numbering.team(first.id), flags, releases);
        self.pass_barrier(flags);
        for channel in of(Relation::Lenient) {
            *entry(&mut self.team.fenced, channel) = self.release(first, channel, releases);
        }
        self.items.values_mut().for_each(|own| own.acquire_seen(&channels, releases));
    }

    /// `actor` is any work-item of the sub-group.
    pub fn sub_group_barrier(
        &mut self,
        actor: Actor,
        flags: u32,
        scope: MemoryScope,
        releases: &mut Releases,
    ) {
        let peers = self.numbering.sub_group(actor.id);
        let fence_all = |clocks: &mut Clocks, order, releases: &mut Releases| {
            // Within the sub-group, the barrier itself orders more than its fences do.
            for id in peers.clone().filter(|_| scope > MemoryScope::SubGroup) {
                clocks.fence(Actor { id, ..actor }, flags, Ordering::new(order, scope), releases);
            }
        };
        fence_all(self, MemoryOrder::Release, releases);
        for space in SharedSpace::ALL.into_iter().filter(|space| space.is_named_by(flags)) {
            let (space, mut shared) = (space as usize, [Prefixes::new(), Prefixes::new()]);
            for own in peers.clone().filter_map(|id| self.items.get(&id)) {
                for (all, own) in shared.iter_mut().zip(&own.acquired) {
                    releases.join(all, &own[space]);
                }
            }
            for id in peers.clone() {
                let own = self.items.entry(id).or_default();
                own.sub_group_barriers[space] = self.now;
                for (own, all) in own.acquired.iter_mut().zip(&shared) {
                    own[space].clone_from(all);
                }
            }
        }
        for id in peers.clone().filter(|_| flags & FENCE_IMAGE != 0) {
            self.items.entry(id).or_default().sub_group_image_barrier = self.now;
        }
        fence_all(self, MemoryOrder::Acquire, releases);
    }

    /// Passes on to the team what its work-items have acquired, and for hand-offs their fences too.
    fn share(&mut self, team: u64, flags: u32, releases: &mut Releases) {
        let mut fences: Vec<(Channel, Vec<Release>)> = Vec::new();
        for own in self.items.values_mut() {
            for &relation in self.relations {
                let is_shared =
                    |space: &SharedSpace| relation == Relation::Lenient || space.is_named_by(flags);
                for space in SharedSpace::ALL.into_iter().filter(is_shared) {
                    let prefixes =
                        std::mem::take(&mut own.acquired[relation as usize][space as usize]);
                    releases.join(
                        &mut self.team.acquired[relation as usize][space as usize],
                        &prefixes,
                    );
                }
            }
            for (channel, release) in
                own.fenced.extract_if(.., |own| own.0.relation == Relation::Lenient)
            {
                entry(&mut fences, channel).push(release);
            }
        }
        for (channel, own) in fences {
            let (list, fenced) = (releases.new_list(), entry(&mut self.team.fenced, channel));
            own.into_iter().for_each(|release| releases.push(list, team, release, self.now));
            let prefix = releases.prefix(list);
            releases.join(&mut fenced.acquired, &[prefix]);
        }
    }

    /// Whether a barrier lies between a work-item's access and now.
    #[inline]
    pub fn is_before_barrier(&self, space: SharedSpace, past: &Past) -> bool {
        past.time < self.barriers[space as usize]
    }

    pub fn is_before_image_barrier(&self, past: &Past) -> bool {
        past.time < self.image_barrier
    }

    /// How a texel's access that no work-group barrier orders stands to the present one. No atomic
    /// orders images.
    pub fn texel_standing(&self, past: &Past, now: &Past) -> Standing {
        let own = self.items.get(&now.id);
        let is_ordered = own.is_some_and(|own| past.time < own.sub_group_image_barrier)
            && self.numbering.sub_group(now.id).contains(&past.id);
        if is_ordered { Standing::Ordered } else { Standing::Unordered }
    }

    /// How an access that no work-group barrier orders stands to the present one, as far as a search
    /// of so many `steps` shows.
    pub fn standing(
        &self,
        space: SharedSpace,
        past: &Past,
        now: &Past,
        releases: &Releases,
        steps: usize,
    ) -> Standing {
        let own = self.items.get(&now.id).filter(|_| now.copy.is_none());
        if own.is_some_and(|own| past.time < own.sub_group_barriers[space as usize])
            && past.copy.is_none()
            && self.numbering.sub_group(now.id).contains(&past.id)
        {
            return Standing::Ordered;
        }
        let is_covered = |relation: &&Relation| {
            let prefixes = [Some(&self.team), own].map(|clock| {
                clock.map_or(&[][..], |clock| &clock.acquired[**relation as usize][space as usize])
            });
            releases.cover(prefixes, self.numbering.team(past.id), past, steps)
        };
        match self.relations.iter().find(is_covered) {
            Some(Relation::Strict) => Standing::Ordered,
            // Within a group, OpenCL C 1.x can order accesses properly.
            Some(Relation::Lenient)
                if self.numbering.group(past.id) != self.numbering.group(now.id) =>
            {
                Standing::HandOff
            }
            _ => Standing::Unordered,
        }
    }
}
