//! Happens-before, as the OpenCL API specification's "Memory Ordering Rules" define it.
//!
//! Each work-item has a clock for local memory and one for global memory. A release leaves copies
//! of them with the location that it writes, and an acquire that reads there joins those to its
//! own. A barrier joins the clocks of a whole group, or of a sub-group.

use std::{mem::take, ops::Range};

use refkern_ir::{MemoryOrder, MemoryScope, Ordering};
use rustc_hash::FxHashMap;

use super::{
    clock::{Actor, Clock, Event},
    release::{End, Offers, Region, Sequences},
};

/// Release sequences are kept for each word of the narrowest atomic's size.
const WORD_BYTES: u64 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Rules {
    /// The specification's.
    Strict,
    /// Those that hand-offs rely on: OpenCL C 1.x's fences reach the device, its atomics acquire,
    /// and every barrier shares its work-items' acquires and release fences.
    Lenient,
}

/// Both memories' relations, as far as the running group has got. Each pair is by [`Region`].
pub(super) struct Order {
    rules: Rules,
    sub_group_size: u32,
    group: u64,
    /// What all of the group's work-items, and its next copy, come after.
    shared: Knowledge,
    /// What each work-item has besides. There are none if the kernel has no atomic write and no
    /// sub-group barrier, since only whole groups are ordered then.
    items: Vec<Knowledge>,
    /// By word.
    sequences: [FxHashMap<u64, Sequences>; 2],
    has_released: bool,
}

#[derive(Clone, Default)]
struct Knowledge {
    /// What happens before the next access to each memory.
    clocks: [Clock; 2],
    /// What the release fences so far offer through a later atomic write to each memory.
    fenced: [Offers; 2],
    /// What the atomic reads so far of each memory offer to a later acquire fence.
    read: [Offers; 2],
}

impl Order {
    pub fn new(rules: Rules, items: usize, sub_group_size: u32) -> Order {
        Order {
            rules,
            sub_group_size,
            group: 0,
            shared: Knowledge::default(),
            items: vec![Knowledge::default(); items],
            sequences: Default::default(),
            has_released: false,
        }
    }

    /// Whether the event happens before what the actor does next in this memory.
    pub fn precedes(&self, event: Event, actor: Actor, region: Region) -> bool {
        let own = match actor {
            Actor::Item(item) => self.items.get(item as usize),
            Actor::Copy(_) => None,
        };
        (event.group, event.actor) == (self.group, actor)
            || self.precedes_group(event, region)
            || own.is_some_and(|own| own.clocks[region as usize].covers(event))
    }

    /// Whether the event happens before all that the group does next in this memory.
    pub fn precedes_group(&self, event: Event, region: Region) -> bool {
        self.shared.clocks[region as usize].covers(event)
    }

    /// An atomic load, or the first half of a read-modify-write.
    pub fn atomic_read(&mut self, item: u32, region: Region, bytes: Range<u64>, how: Ordering) {
        let end = self.end(item, how, None);
        for word in words(bytes) {
            let Some(sequences) = self.sequences[region as usize].get_mut(&word) else { continue };
            let (offers, own) =
                (&sequences.enter(self.group).offers, &mut self.items[item as usize]);
            own.read[region as usize].join(offers);
            if how.order.acquires() || end.has_every_scope {
                acquire(&mut own.clocks, offers, end, region);
            }
        }
    }

    /// A plain or an atomic store; not a read-modify-write.
    pub fn store(&mut self, actor: Actor, region: Region, bytes: Range<u64>) {
        let all = &mut self.sequences[region as usize];
        if all.is_empty() {
            return;
        }
        for word in words(bytes) {
            if let Some(sequences) = all.get_mut(&word) {
                sequences.enter(self.group).store(actor);
            }
        }
    }

    /// An atomic store, or the second half of a read-modify-write.
    pub fn atomic_write(
        &mut self,
        item: u32,
        region: Region,
        bytes: Range<u64>,
        how: Ordering,
        now: u64,
    ) {
        let mut offers = self.items[item as usize].fenced[region as usize].clone();
        offers.join(&self.shared.fenced[region as usize]);
        if how.order.releases() {
            offers.join(&self.release(item, self.end(item, how, None), region, now));
        }
        if offers.is_empty() {
            return;
        }
        self.has_released |= region == Region::Global;
        for word in words(bytes) {
            let sequences = self.sequences[region as usize].entry(word).or_default();
            sequences.enter(self.group).begin(item, &offers);
        }
    }

    pub fn fence(&mut self, item: u32, flags: u32, how: Ordering, now: u64) {
        if self.items.is_empty() {
            return;
        }
        let end = self.end(item, how, Some(flags));
        if how.order.acquires() {
            self.acquire_fence(item, end);
        }
        if how.order.releases() {
            self.release_fence(item, end, now);
        }
    }

    pub fn barrier(&mut self, flags: u32, scope: MemoryScope, now: u64) {
        let mut how = Ordering::new(MemoryOrder::AcqRel, scope);
        how.is_implicit = scope == MemoryScope::WorkGroup;
        let items = 0..self.items.len() as u32;
        // Within the group, the barrier itself orders all that its entry fences would.
        let reaches_device = scope >= MemoryScope::Device || self.has_every_scope(how);
        if reaches_device && Region::Global.is_named_by(flags) {
            items
                .clone()
                .for_each(|item| self.release_fence(item, self.end(item, how, Some(flags)), now));
        }
        for region in Region::BOTH {
            let (index, is_named) = (region as usize, region.is_named_by(flags));
            for own in &mut self.items {
                if is_named || self.rules == Rules::Lenient {
                    self.shared.clocks[index].join(&take(&mut own.clocks[index]));
                }
                if self.rules == Rules::Lenient {
                    self.shared.fenced[index].join(&take(&mut own.fenced[index]));
                }
            }
            if is_named {
                self.shared.clocks[index].cover_every_item(self.group, now);
            }
        }
        items.for_each(|item| self.acquire_fence(item, self.end(item, how, Some(flags))));
    }

    /// These work-items have met, each with its own flags.
    pub fn sub_group_barrier(&mut self, met: &[(u32, u32)], scope: MemoryScope, now: u64) {
        let how = Ordering::new(MemoryOrder::AcqRel, scope);
        // Within the sub-group, the barrier itself orders all that its entry fences would.
        if scope > MemoryScope::SubGroup {
            for &(item, flags) in met {
                self.release_fence(item, self.end(item, how, Some(flags)), now);
            }
        }
        for region in Region::BOTH {
            let ordered = met.iter().filter(|&&(_, flags)| region.is_named_by(flags));
            let mut joined = Clock::default();
            for &(item, _) in ordered.clone() {
                joined.join(&self.items[item as usize].clocks[region as usize]);
            }
            ordered.clone().for_each(|&(item, _)| joined.cover_item(self.group, item, now));
            for &(item, _) in ordered {
                self.items[item as usize].clocks[region as usize] = joined.clone();
            }
        }
        for &(item, flags) in met {
            self.acquire_fence(item, self.end(item, how, Some(flags)));
        }
    }

    /// The group has waited for some copies.
    pub fn wait(&mut self, now: u64) {
        self.shared.clocks.iter_mut().for_each(|clock| clock.cover_awaited_copies(self.group, now));
    }

    /// Moves on to the next group. Gives whether this one has offered anything to later ones.
    pub fn end_group(&mut self) -> bool {
        self.group += 1;
        self.shared = Knowledge::default();
        self.items.fill_with(Knowledge::default);
        self.sequences[Region::Local as usize].clear();
        take(&mut self.has_released)
    }

    fn has_every_scope(&self, ordering: Ordering) -> bool {
        ordering.is_implicit && self.rules == Rules::Lenient
    }

    fn end(&self, item: u32, ordering: Ordering, flags: Option<u32>) -> End {
        let (group, sub_group) = (self.group, item / self.sub_group_size);
        End { ordering, flags, has_every_scope: self.has_every_scope(ordering), group, sub_group }
    }

    /// What a release by this work-item offers through an atomic in `region`.
    fn release(&self, item: u32, end: End, region: Region, now: u64) -> Offers {
        let mut offers = Offers::default();
        for (channel, ordered) in end.channels(region) {
            let mut clock = self.items[item as usize].clocks[ordered as usize].clone();
            clock.join(&self.shared.clocks[ordered as usize]);
            clock.cover_item(self.group, item, now);
            offers.add(channel, &clock);
        }
        offers
    }

    fn release_fence(&mut self, item: u32, end: End, now: u64) {
        for region in Region::BOTH {
            let offers = self.release(item, end, region, now);
            self.items[item as usize].fenced[region as usize].join(&offers);
        }
    }

    fn acquire_fence(&mut self, item: u32, end: End) {
        let own = &mut self.items[item as usize];
        for region in Region::BOTH {
            acquire(&mut own.clocks, &own.read[region as usize], end, region);
        }
    }
}

/// Takes what was offered to `end` through an atomic in `region`.
fn acquire(clocks: &mut [Clock; 2], offers: &Offers, end: End, region: Region) {
    if offers.is_empty() {
        return;
    }
    for (channel, ordered) in end.channels(region) {
        if let Some(clock) = offers.on(channel) {
            clocks[ordered as usize].join(clock);
        }
    }
}

fn words(bytes: Range<u64>) -> Range<u64> {
    bytes.start / WORD_BYTES..bytes.end.div_ceil(WORD_BYTES)
}
