//! Vector clocks: the accesses that happen before some point.
//!
//! One counter times all of a launch's events, so a clock holds, for each work-item, the time up
//! to which it covers that work-item's accesses.

use std::{collections::BTreeMap, rc::Rc};

/// Who makes an access, within a group.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Actor {
    /// A work-item, by its local linear id.
    Item(u32),
    /// An asynchronous copy, by its number.
    Copy(u32),
}

/// Who made an access, and when.
#[derive(Clone, Copy)]
pub(super) struct Event {
    pub group: u64,
    pub actor: Actor,
    pub time: u64,
}

/// By group id. Clocks share the parts that they have in common.
#[derive(Clone, Default)]
pub(super) struct Clock(BTreeMap<u64, Rc<GroupClock>>);

#[derive(Clone, Default)]
struct GroupClock {
    /// The time for every work-item, which a barrier sets.
    everyone: u64,
    /// The work-items that have a later time.
    items: BTreeMap<u32, u64>,
    /// The copies that were waited for by this time are covered.
    copies: u64,
}

impl Clock {
    /// Whether the event happens before this point. A copy's time must be that of its wait.
    pub fn covers(&self, event: Event) -> bool {
        self.0.get(&event.group).is_some_and(|group| match event.actor {
            Actor::Item(item) => event.time <= group.time_of(item),
            Actor::Copy(_) => event.time <= group.copies,
        })
    }

    pub fn cover_item(&mut self, group: u64, item: u32, now: u64) {
        self.group_mut(group).items.insert(item, now);
    }

    pub fn cover_every_item(&mut self, group: u64, now: u64) {
        let group = self.group_mut(group);
        group.everyone = now;
        group.items.clear();
    }

    pub fn cover_awaited_copies(&mut self, group: u64, now: u64) {
        self.group_mut(group).copies = now;
    }

    /// Covers all that `other` does, too.
    pub fn join(&mut self, other: &Clock) {
        for (&id, theirs) in &other.0 {
            let ours = self.0.entry(id).or_insert_with(|| Rc::clone(theirs));
            if Rc::ptr_eq(ours, theirs) || ours.includes(theirs) {
                continue;
            }
            if theirs.includes(ours) {
                *ours = Rc::clone(theirs);
            } else {
                Rc::make_mut(ours).join(theirs);
            }
        }
    }

    fn group_mut(&mut self, group: u64) -> &mut GroupClock {
        Rc::make_mut(self.0.entry(group).or_default())
    }
}

impl GroupClock {
    fn time_of(&self, item: u32) -> u64 {
        self.items.get(&item).map_or(self.everyone, |&time| time.max(self.everyone))
    }

    fn includes(&self, other: &GroupClock) -> bool {
        other.everyone <= self.everyone
            && other.copies <= self.copies
            && other.items.iter().all(|(&item, &time)| time <= self.time_of(item))
    }

    fn join(&mut self, other: &GroupClock) {
        self.everyone = self.everyone.max(other.everyone);
        self.copies = self.copies.max(other.copies);
        for (&item, &time) in &other.items {
            if time > self.time_of(item) {
                self.items.insert(item, time);
            }
        }
    }
}
