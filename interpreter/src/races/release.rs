//! What a release offers, and which acquires may take it.
//!
//! A release and an acquire are the two *ends* of a synchronisation through one atomic location.
//! Each end has some *channels*, by its scope, its order and its flags. A release offers a clock
//! on each of its channels, and an acquire takes what is offered on each of its own.

use std::collections::BTreeMap;

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL, MemoryOrder, MemoryScope, Ordering, Space};

use super::clock::{Actor, Clock};

/// A memory that work-items share. As a number it indexes what each memory has one of.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Region {
    Local,
    Global,
}

impl Region {
    pub const BOTH: [Region; 2] = [Region::Local, Region::Global];

    pub fn is_named_by(self, flags: u32) -> bool {
        flags & [FENCE_LOCAL, FENCE_GLOBAL][self as usize] != 0
    }

    /// The scope that an atomic or a fence has on this memory.
    pub fn narrow(self, scope: MemoryScope) -> MemoryScope {
        scope.min(if self == Region::Local { MemoryScope::WorkGroup } else { MemoryScope::Device })
    }

    pub fn space(self) -> Space {
        if self == Region::Local { Space::Local } else { Space::Global }
    }

    fn other(self) -> Region {
        if self == Region::Local { Region::Global } else { Region::Local }
    }
}

/// An atomic or a fence, as it releases or acquires.
#[derive(Clone, Copy)]
pub(super) struct End {
    pub ordering: Ordering,
    /// A fence's flags; none for an atomic.
    pub flags: Option<u32>,
    /// It counts as having both work-group and device scope.
    pub has_every_scope: bool,
    /// Those of the work-item that it belongs to.
    pub group: u64,
    pub sub_group: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Channel {
    reach: Reach,
    /// Why the channel orders the memory that the atomic does not lie in, if it does.
    bridge: Option<Bridge>,
}

/// The work-items that a scope covers.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    SubGroup(u64, u32),
    Group(u64),
    Device,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Bridge {
    SeqCst,
    FenceOnBothMemories,
}

impl End {
    /// Its channels through an atomic in `region`, each with the memory that it orders.
    pub fn channels(self, region: Region) -> Vec<(Channel, Region)> {
        if self.flags.is_some_and(|flags| !region.is_named_by(flags)) {
            return Vec::new();
        }
        let mut bridges = vec![(None, region)];
        if self.ordering.order == MemoryOrder::SeqCst {
            bridges.push((Some(Bridge::SeqCst), region.other()));
        }
        if self.flags.is_some_and(|flags| region.other().is_named_by(flags)) {
            bridges.push((Some(Bridge::FenceOnBothMemories), region.other()));
        }
        let mut channels = Vec::new();
        let (own, both) = ([self.ordering.scope], [MemoryScope::WorkGroup, MemoryScope::Device]);
        for &scope in if self.has_every_scope { &both[..] } else { &own } {
            let reach = match region.narrow(scope) {
                MemoryScope::WorkItem => continue,
                MemoryScope::SubGroup => Reach::SubGroup(self.group, self.sub_group),
                MemoryScope::WorkGroup => Reach::Group(self.group),
                MemoryScope::Device | MemoryScope::AllDevices => Reach::Device,
            };
            let channel = |&(bridge, orders)| (Channel { reach, bridge }, orders);
            channels.extend(bridges.iter().map(channel));
        }
        channels
    }
}

/// What some releases offer, on each channel.
#[derive(Clone, Default)]
pub(super) struct Offers(BTreeMap<Channel, Clock>);

impl Offers {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn on(&self, channel: Channel) -> Option<&Clock> {
        self.0.get(&channel)
    }

    pub fn add(&mut self, channel: Channel, clock: &Clock) {
        self.0.entry(channel).or_default().join(clock);
    }

    pub fn join(&mut self, other: &Offers) {
        other.0.iter().for_each(|(&channel, clock)| self.add(channel, clock));
    }
}

/// The release sequences that the last write to a location belongs to.
#[derive(Default)]
pub(super) struct Sequences {
    /// What all of them offer.
    pub offers: Offers,
    /// The last group to have come here.
    group: u64,
    /// What those offer that each of its work-items began.
    by_item: BTreeMap<u32, Offers>,
}

impl Sequences {
    /// Forgets what only a group before this one could use.
    pub fn enter(&mut self, group: u64) -> &mut Sequences {
        if self.group != group {
            self.group = group;
            self.by_item.clear();
            self.offers.0.retain(|channel, _| channel.reach == Reach::Device);
        }
        self
    }

    pub fn begin(&mut self, item: u32, offers: &Offers) {
        self.offers.join(offers);
        self.by_item.entry(item).or_default().join(offers);
    }

    /// A store ends every sequence but those that its own work-item began.
    pub fn store(&mut self, actor: Actor) {
        self.by_item.retain(|&item, _| Actor::Item(item) == actor);
        self.offers = self.by_item.values().next().cloned().unwrap_or_default();
    }
}
