//! Races, from a history of the accesses to each byte. Groups come here one after another.
//!
//! An access is compared at once with those of its group that nothing has ordered yet. When a
//! group ends, its accesses to global memory are compared with those of the groups before it.

mod hand_off;
mod history;

use std::collections::BTreeMap;

use refkern_ir::{FENCE_GLOBAL, FENCE_LOCAL, Space, Span};
use refkern_runtime::backend::{Details, FindingKind, Findings, Grid};

pub(super) use self::history::Actor;
use self::{
    hand_off::HandOffs,
    history::{Access, History},
};
use super::{memory::Purpose, objects::Objects};

/// One access, as memory tells of it.
pub(super) struct Touch<'a> {
    pub actor: Actor,
    pub span: Span,
    pub purpose: Purpose,
    /// Global or local.
    pub space: Space,
    pub address: u64,
    /// What was read or written.
    pub bytes: &'a [u8],
}

#[derive(Default)]
struct Spaces {
    local: History,
    global: History,
}

impl Spaces {
    fn of(&mut self, space: Space) -> &mut History {
        if space == Space::Local { &mut self.local } else { &mut self.global }
    }
}

/// The races of some accesses: for each of those, one for each kind and other place.
type Found = BTreeMap<(u64, Span, FindingKind, bool), (u64, Access, Access)>;

pub(super) struct Races<'a> {
    grid: Grid,
    objects: &'a Objects,
    /// The accesses of finished groups to global memory.
    finished: History,
    group: Group,
}

#[derive(Default)]
struct Group {
    id: u64,
    clock: u64,
    /// The work-items' accesses since the last barrier that fenced each space.
    unordered: Spaces,
    /// The accesses of each copy that has not been waited for.
    copies: BTreeMap<u32, Spaces>,
    /// The accesses to global memory that only other groups can race with now.
    ordered: History,
    hand_offs: HandOffs,
}

impl<'a> Races<'a> {
    pub fn new(grid: Grid, objects: &'a Objects) -> Self {
        Races { grid, objects, finished: History::default(), group: Group::default() }
    }

    /// How many bytes have a history.
    pub fn bytes(&self) -> usize {
        let Group { unordered, ordered, copies, .. } = &self.group;
        let under_way = copies.values().chain([unordered]).map(|spaces| spaces.global.bytes());
        self.finished.bytes() + ordered.bytes() + under_way.sum::<usize>()
    }

    pub fn access(&mut self, touch: Touch, findings: &mut Findings) {
        let Touch { actor, span, purpose, space, address, bytes } = touch;
        let group = &mut self.group;
        group.clock += 1;
        let (time, acquired) = (group.clock, group.hand_offs.is_acquired(actor));
        let mut found = Found::new();
        for (address, &byte) in (address..).zip(bytes) {
            let value = if purpose == Purpose::Write { byte } else { 0 };
            let access = Access {
                span,
                purpose,
                value,
                group: group.id,
                actor,
                time,
                acquired,
                released: false,
            };
            for spaces in group.copies.values_mut().chain([&mut group.unordered]) {
                for other in spaces.of(space).at(address).iter().filter(|a| a.actor != actor) {
                    compare(address, &access, other, &mut found);
                }
            }
            let spaces = match actor {
                Actor::Item(_) => &mut group.unordered,
                Actor::Copy(number) => group.copies.entry(number).or_default(),
            };
            spaces.of(space).add(address, access);
        }
        if purpose == Purpose::Atomic && space == Space::Global {
            group.hand_offs.atomic(actor, time);
        }
        self.report(found, findings);
    }

    pub fn fence(&mut self, actor: Actor, flags: u32) {
        if flags & FENCE_GLOBAL != 0 {
            self.group.hand_offs.fence(actor, self.group.clock);
        }
    }

    pub fn barrier(&mut self, flags: u32) {
        let group = &mut self.group;
        group.hand_offs.barrier(group.clock, flags & FENCE_GLOBAL != 0);
        if flags & FENCE_LOCAL != 0 {
            group.unordered.local = History::default();
        }
        if flags & FENCE_GLOBAL != 0 {
            group.unordered.global.take().for_each(|(at, access)| group.ordered.add(at, access));
        }
    }

    /// The copy with this number has been waited for.
    pub fn end_copy(&mut self, number: u32) {
        let mut accesses = self.group.copies.remove(&number).unwrap_or_default().global;
        accesses.take().for_each(|(at, access)| self.group.ordered.add(at, access));
    }

    /// Moves on to the group with the next id.
    pub fn end_group(&mut self, findings: &mut Findings) {
        let next = Group { id: self.group.id + 1, ..Group::default() };
        let Group { unordered, copies, mut ordered, hand_offs, .. } =
            std::mem::replace(&mut self.group, next);
        let rest = copies.into_values().chain([unordered]).flat_map(|mut s| s.global.take());
        let mut accesses: Vec<(u64, Access)> = ordered.take().chain(rest).collect();
        let mut found = Found::new();
        for (address, access) in &mut accesses {
            access.released = hand_offs.is_released(access.actor, access.time);
            for other in self.finished.at(*address) {
                compare(*address, access, other, &mut found);
            }
        }
        accesses.into_iter().for_each(|(at, access)| self.finished.add_finished(at, access));
        self.report(found, findings);
    }

    fn report(&self, found: Found, findings: &mut Findings) {
        let work_item = |access: &Access| match access.actor {
            Actor::Item(local) => self.grid.work_item(access.group, local.into()),
            Actor::Copy(_) => self.grid.work_item(access.group, 0),
        };
        let what = |access: &Access| match access.actor {
            Actor::Item(_) => access.purpose.name().to_owned(),
            Actor::Copy(_) => format!("asynchronous copy's {}", access.purpose.name()),
        };
        for ((_, _, kind, hand_off), (address, access, other)) in found {
            findings.add_detailed(kind, &[access.span, other.span], work_item(&access), || {
                let (this, that, place) =
                    (what(&access), what(&other), self.objects.place(address));
                let message = format!("nothing orders this {this} of {place} and another's {that}");
                Details::new(message, Vec::new()).racing(work_item(&other), hand_off)
            });
        }
    }
}

/// Notes the race, if there is one, of two accesses to a byte that nothing orders.
fn compare(address: u64, access: &Access, other: &Access, found: &mut Found) {
    let kind = match (access.purpose, other.purpose) {
        (Purpose::Read, Purpose::Read) | (Purpose::Atomic, Purpose::Atomic) => return,
        // Where another of their bytes differs, that is a data race, which is told instead.
        (Purpose::Write, Purpose::Write) if access.value == other.value => {
            FindingKind::SameValueRace
        }
        _ => FindingKind::DataRace,
    };
    let hand_off = access.released && other.acquired || other.released && access.acquired;
    let race = (address, *access, *other);
    let known = found.entry((access.time, other.span, kind, hand_off)).or_insert(race);
    if address < known.0 {
        *known = race;
    }
}
