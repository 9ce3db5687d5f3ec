//! The contents of a private or a local object.

use super::page::{Initial, Page};
use crate::sets::value::Set;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Region {
    /// As many as have been touched.
    pages: Vec<Page>,
    /// Whether bytes with no slot are zero, and not unwritten.
    is_zeroed: bool,
    /// A store went to too many places to follow, so that any byte may hold anything.
    pub is_lost: bool,
}

impl Region {
    pub fn reset(&mut self, to_zero: bool) {
        self.pages.iter_mut().for_each(Page::clear);
        (self.is_zeroed, self.is_lost) = (to_zero, false);
    }

    #[inline]
    fn initial(&self) -> Initial<'static> {
        if self.is_zeroed { Initial::ZEROS } else { Initial::Unwritten }
    }

    #[inline]
    pub fn page(&self, index: usize) -> (&Page, Initial<'static>) {
        (self.pages.get(index).unwrap_or(Page::EMPTY), self.initial())
    }

    #[inline]
    pub fn page_mut(&mut self, index: usize) -> (&mut Page, Initial<'static>) {
        if self.pages.len() <= index {
            self.pages.resize_with(index + 1, Page::default);
        }
        let initial = self.initial();
        (&mut self.pages[index], initial)
    }

    pub fn holds(&self, set: Set) -> bool {
        self.pages.iter().flat_map(Page::slots).any(|slot| slot.set == set)
    }

    pub fn sets_mut(&mut self) -> impl Iterator<Item = &mut Set> {
        self.pages.iter_mut().flat_map(Page::slots_mut).map(|slot| &mut slot.set)
    }

    /// Makes it hold what `other` does as well, and says whether it grew. With `widens`, it can
    /// grow only a few more times.
    pub fn absorb(&mut self, other: &Region, widens: bool) -> bool {
        if self.is_lost || other.is_lost || (self.is_zeroed && !other.is_zeroed) {
            return !std::mem::replace(&mut self.is_lost, true);
        }
        let mut grew = false;
        for index in 0..self.pages.len().max(other.pages.len()) {
            let ((theirs, their_initial), (own, initial)) =
                (other.page(index), self.page_mut(index));
            for slot in theirs.slots() {
                own.cover(slot.offset, slot.size, initial);
            }
            for slot in own.slots_mut() {
                let joined =
                    slot.set.join(theirs.read(slot.offset, slot.size, their_initial), slot.scalar);
                let set: Set = if widens { slot.set.widen(joined) } else { joined };
                grew |= std::mem::replace(&mut slot.set, set) != set;
            }
        }
        grew
    }
}
