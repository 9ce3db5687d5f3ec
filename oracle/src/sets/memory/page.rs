//! 64 bytes of memory, as the values that were stored there.

use std::collections::TryReserveError;

use refkern_ir::Scalar;

use super::history::History;
use crate::sets::{code::Site, value::Set};

/// Up to eight bytes that hold one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Slot {
    pub set: Set,
    pub history: History,
    /// The step and the work-item, by its global linear id, that stored it last.
    pub store: Option<(Site, u32)>,
    /// The type that it was stored as, unless it has since been cut.
    pub scalar: Option<Scalar>,
    /// In the page.
    pub offset: u8,
    pub size: u8,
}

impl Slot {
    fn end(&self) -> u8 {
        self.offset + self.size
    }

    /// Those of its bytes that lie from `start` to `end`.
    pub fn cut(&self, start: u8, end: u8) -> Slot {
        let (offset, end) = (start.max(self.offset), end.min(self.end()));
        let set = self.set.part(self.size, offset - self.offset, end - offset);
        let scalar = self.scalar.filter(|_| end - offset == self.size);
        Slot { set, scalar, offset, size: end - offset, ..*self }
    }
}

/// What the bytes of a page hold where it has no slot.
#[derive(Clone, Copy)]
pub(crate) enum Initial<'a> {
    Unwritten,
    Any,
    Bytes(&'a [u8]),
}

impl<'a> Initial<'a> {
    pub const ZEROS: Initial<'static> = Initial::Bytes(&[0; Page::BYTES]);

    #[inline]
    pub fn of_page(bytes: Option<&'a [u8]>, page: usize) -> Initial<'a> {
        bytes.map_or(Initial::Unwritten, |bytes| Initial::Bytes(&bytes[page * Page::BYTES..]))
    }

    #[inline]
    fn slot(self, offset: u8, size: u8) -> Slot {
        let set = match self {
            Initial::Unwritten => Set::Unwritten,
            Initial::Any => Set::Any,
            Initial::Bytes(bytes) => Set::of_bytes(&bytes[offset.into()..][..size.into()]),
        };
        Slot { set, history: History::NONE, store: None, scalar: None, offset, size }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Page {
    /// A bit for each byte at which a slot starts.
    starts: u64,
    /// In order, and apart.
    slots: Vec<Slot>,
}

impl Page {
    pub const BYTES: usize = 64;
    pub const EMPTY: &Page = &Page { starts: 0, slots: Vec::new() };

    pub fn slots(&self) -> &[Slot] {
        &self.slots
    }

    pub fn slots_mut(&mut self) -> &mut [Slot] {
        &mut self.slots
    }

    pub fn clear(&mut self) {
        self.starts = 0;
        self.slots.clear();
    }

    /// Adds a slot that lies after all the others.
    pub fn push(&mut self, slot: Slot) {
        self.starts |= 1 << slot.offset;
        self.slots.push(slot);
    }

    #[inline]
    fn count_before(&self, offset: u8) -> usize {
        (self.starts & !u64::MAX.unbounded_shl(offset.into())).count_ones() as usize
    }

    #[inline]
    fn find(&self, offset: u8, size: u8) -> Option<usize> {
        let index = self.count_before(offset);
        self.slots
            .get(index)
            .filter(|slot| slot.offset == offset && slot.size == size)
            .map(|_| index)
    }

    /// The places in `slots` of those that reach into these bytes.
    fn overlapping(&self, offset: u8, size: u8) -> std::ops::Range<usize> {
        let first = self.count_before(offset);
        let reaches_in = first > 0 && self.slots[first - 1].end() > offset;
        first - usize::from(reaches_in)..self.count_before(offset + size)
    }

    /// Whole slots that cover these bytes, with new ones for the gaps.
    pub fn covering(
        &self,
        offset: u8,
        size: u8,
        initial: Initial<'_>,
    ) -> impl Iterator<Item = Slot> {
        let mut slots = self.slots[self.overlapping(offset, size)].iter().peekable();
        let (mut at, end) = (offset, offset + size);
        std::iter::from_fn(move || {
            let gap_end = slots.peek().map_or(end, |slot| slot.offset);
            let slot = if at < gap_end { initial.slot(at, gap_end - at) } else { *slots.next()? };
            at = slot.end();
            Some(slot)
        })
    }

    #[inline]
    pub fn read(&self, offset: u8, size: u8, initial: Initial<'_>) -> Set {
        if let Some(index) = self.find(offset, size) {
            return self.slots[index].set;
        }
        let parts =
            self.covering(offset, size, initial).map(|slot| slot.cut(offset, offset + size));
        Set::concatenate(parts.map(|part| (part.set, part.size)))
    }

    /// Allocates what a new slot for these bytes would need.
    #[inline]
    pub fn make_room(&mut self, offset: u8, size: u8) -> Result<(), TryReserveError> {
        if self.slots.len() < self.slots.capacity() || self.find(offset, size).is_some() {
            return Ok(());
        }
        self.slots.try_reserve(1)
    }

    /// The slots that these bytes lie in, which exist from now on.
    #[inline]
    pub fn cover(&mut self, offset: u8, size: u8, initial: Initial<'_>) -> &mut [Slot] {
        if let Some(index) = self.find(offset, size) {
            return &mut self.slots[index..=index];
        }
        let slots: smallvec::SmallVec<[Slot; 2]> = self.covering(offset, size, initial).collect();
        let address = self.replace(self.overlapping(offset, size), &slots);
        &mut self.slots[address]
    }

    /// One slot of exactly these bytes, which holds what they do.
    #[inline]
    pub fn claim(&mut self, offset: u8, size: u8, initial: Initial<'_>) -> &mut Slot {
        let index = self.find(offset, size).unwrap_or_else(|| self.carve(offset, size, initial));
        &mut self.slots[index]
    }

    fn carve(&mut self, offset: u8, size: u8, initial: Initial<'_>) -> usize {
        let (address, end) = (self.overlapping(offset, size), offset + size);
        let old = &self.slots[address.clone()];
        let (Some(first), Some(last)) = (old.first(), old.last()) else {
            return self.replace(address, &[initial.slot(offset, size)]).start;
        };
        let history = old.iter().fold(History::NONE, |all, slot| all.and(slot.history));
        let set = self.read(offset, size, initial);
        let slot = Slot { set, history, scalar: None, offset, size, store: first.store };
        let before = (first.offset < offset).then(|| first.cut(0, offset));
        let after = (last.end() > end).then(|| last.cut(end, last.end()));
        let slots: smallvec::SmallVec<[Slot; 3]> =
            before.into_iter().chain([slot]).chain(after).collect();
        self.replace(address, &slots).start + usize::from(before.is_some())
    }

    /// Gives the new slots' places.
    fn replace(
        &mut self,
        address: std::ops::Range<usize>,
        slots: &[Slot],
    ) -> std::ops::Range<usize> {
        self.slots[address.clone()].iter().for_each(|slot| self.starts &= !(1 << slot.offset));
        slots.iter().for_each(|slot| self.starts |= 1 << slot.offset);
        match slots {
            [only] if address.is_empty() => self.slots.insert(address.start, *only),
            _ => drop(self.slots.splice(address.clone(), slots.iter().copied())),
        }
        address.start..address.start + slots.len()
    }
}

/// A page's number, an offset in it and a size.
type Part = (usize, u8, u8);

/// The one or two parts of an access that each lie in a page.
#[inline]
pub(crate) fn in_pages(at: u64, size: u8) -> (Part, Option<Part>) {
    let (page, offset) = (at as usize / Page::BYTES, (at % Page::BYTES as u64) as u8);
    let first = size.min(Page::BYTES as u8 - offset);
    ((page, offset, first), (first < size).then_some((page + 1, 0, size - first)))
}
