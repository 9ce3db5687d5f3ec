//! What happens before a work-item's next access.

use std::{collections::BTreeMap, rc::Rc};

use super::timeline::Place;

/// For each work-item, the last of its epochs that is known to be over.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Clock(Rc<BTreeMap<u32, u32>>);

impl Clock {
    pub fn covers(&self, item: u32, epoch: u32) -> bool {
        self.0.get(&item).is_some_and(|&known| known >= epoch)
    }

    pub fn absorb(&mut self, other: &Clock) {
        if self.0.is_empty() {
            self.0 = other.0.clone();
        } else if !Rc::ptr_eq(&self.0, &other.0) {
            other.0.iter().for_each(|(&item, &epoch)| self.raise(item, epoch));
        }
    }

    pub fn raise(&mut self, item: u32, epoch: u32) {
        if !self.covers(item, epoch) {
            Rc::make_mut(&mut self.0).insert(item, epoch);
        }
    }
}

/// What one work-item knows. Local and global memory are ordered apart, so each has its clocks.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct View {
    pub known: [Clock; 2],
    /// What its last release fence lets its atomic writes pass on.
    pub released: [Clock; 2],
    /// What its atomic reads have seen, for its next acquire fence to take.
    pub seen: [Clock; 2],
    /// Which of its group's meetings was its last.
    pub meeting: u32,
    epoch: u32,
    /// Whether others may know of this epoch, and the atomic location that told them, if one did.
    told: Option<Option<Place>>,
}

impl View {
    /// The epoch of an access, which may be an atomic at this place. One that only tries the same
    /// atomic again stays in its epoch, so that a loop which waits comes back to its state.
    pub fn epoch(&mut self, atomic: Option<Place>) -> u32 {
        if self.told.take_if(|through| atomic.is_none() || *through != atomic).is_some() {
            self.epoch += 1;
        }
        self.epoch
    }

    /// Notes that others may learn of this epoch, and gives it.
    pub fn tell(&mut self, through: Option<Place>) -> u32 {
        self.told = Some(through);
        self.epoch
    }

    /// All that `item`, whose view this is, knows and has done in a space.
    pub fn release(&mut self, item: u32, space: usize, through: Option<Place>) -> Clock {
        let mut clock = self.known[space].clone();
        clock.raise(item, self.tell(through));
        clock
    }
}
