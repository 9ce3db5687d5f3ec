//! A page in few bytes, for the many that no work-item is using.
//!
//! Each slot is eight words. Neighbours are mostly stored by one step, from work-items that follow
//! one another, so only what differs from that pattern is kept, and of that only the bytes that are
//! not zero.

use std::collections::TryReserveError;

use refkern_ir::Scalar;

use super::{
    history::History,
    page::{Page, Slot},
};
use crate::sets::value::Set;

type Words = [u64; 8];

/// The first two words are a set's ends, which follow no pattern.
const ENDS: usize = 2;
/// A slot takes a byte for which words it has, and each word one for which bytes it has.
const MOST_BYTES: usize = Page::BYTES * (1 + 8 * 9);

#[derive(Default)]
pub(super) struct Packed(Box<[u8]>);

/// The last slot's words, and how they differed from those before.
#[derive(Default)]
struct Pattern {
    last: Option<Words>,
    stride: Words,
}

impl Pattern {
    fn next(&self) -> Words {
        let last = self.last.unwrap_or_default();
        std::array::from_fn(|at| last[at].wrapping_add(self.stride[at]))
    }

    fn learn(&mut self, words: Words) {
        if let Some(last) = self.last.replace(words) {
            (ENDS..8).for_each(|at| self.stride[at] = words[at].wrapping_sub(last[at]));
        }
    }
}

impl Packed {
    pub fn of(page: &Page) -> Result<Packed, TryReserveError> {
        let (mut bytes, mut len, mut pattern) = ([0; MOST_BYTES], 0, Pattern::default());
        for slot in page.slots() {
            let (words, expected, has_words) = (words_of(slot), pattern.next(), len);
            len += 1;
            for at in (0..8).filter(|&at| words[at] != expected[at]) {
                let (difference, has_bytes) = ((words[at] ^ expected[at]).to_le_bytes(), len);
                bytes[has_words] |= 1 << at;
                len += 1;
                for (place, byte) in difference.into_iter().enumerate().filter(|own| own.1 != 0) {
                    bytes[has_bytes] |= 1 << place;
                    bytes[len] = byte;
                    len += 1;
                }
            }
            pattern.learn(words);
        }
        Packed::copy_of(&bytes[..len])
    }

    pub fn try_clone(&self) -> Result<Packed, TryReserveError> {
        Packed::copy_of(&self.0)
    }

    fn copy_of(bytes: &[u8]) -> Result<Packed, TryReserveError> {
        let mut own = Vec::new();
        own.try_reserve_exact(bytes.len())?;
        own.extend_from_slice(bytes);
        Ok(Packed(own.into()))
    }

    pub fn unpack_into(&self, page: &mut Page) {
        let (mut bytes, mut pattern) = (self.0.iter().copied(), Pattern::default());
        page.clear();
        while let Some(has_words) = bytes.next() {
            let mut words = pattern.next();
            for at in set_bits(has_words) {
                for (place, byte) in set_bits(bytes.next().unwrap_or(0)).zip(&mut bytes) {
                    words[at] ^= u64::from(byte) << (8 * place);
                }
            }
            pattern.learn(words);
            page.push(slot_of(words));
        }
    }
}

fn set_bits(mask: u8) -> impl Iterator<Item = usize> {
    (0..8).filter(move |bit| mask >> bit & 1 != 0)
}

fn words_of(slot: &Slot) -> Words {
    let (form, first, second) = match slot.set.shared() {
        Set::Unwritten => (0, 0, 0),
        Set::Bits { size, start, span } => (word([1, size]), start, span),
        Set::Floats { size, nan, unrounded, low, high } => {
            (word([2, size, nan.into(), unrounded]), low, high ^ low)
        }
        Set::Pointer { stride, object, start, span } => {
            (3 | u64::from(stride) << 16 | u64::from(object) << 32, start as u64, span)
        }
        Set::Any | Set::Symbol { .. } | Set::Sum { .. } => (4, 0, 0),
    };
    let ([writers, readers, rounds], [ever, lately, has_atomics]) = slot.history.to_numbers();
    let scalar = slot.scalar.map_or(0, |scalar| scalar as u8 + 1);
    let has_store = slot.store.is_some().into();
    let shape = word([slot.offset, slot.size, scalar, has_store, ever, lately, has_atomics]);
    let store = slot.store.map_or(0, |(site, item)| u64::from(site) << 32 | u64::from(item));
    [first, second, form, shape, store, writers, readers, rounds]
}

fn slot_of([first, second, form, shape, store, writers, readers, rounds]: Words) -> Slot {
    let set = match form.to_le_bytes() {
        [0, ..] => Set::Unwritten,
        [1, size, ..] => Set::Bits { size, start: first, span: second },
        [2, size, nan, unrounded, ..] => {
            Set::Floats { size, nan: nan != 0, unrounded, low: first, high: second ^ first }
        }
        [3, ..] => {
            let (stride, object) = ((form >> 16) as u16, (form >> 32) as u32);
            Set::Pointer { stride, object, start: first as i64, span: second }
        }
        _ => Set::Any,
    };
    let [offset, size, scalar, has_store, ever, lately, has_atomics, _] = shape.to_le_bytes();
    Slot {
        set,
        history: History::from_numbers([writers, readers, rounds], [ever, lately, has_atomics]),
        store: (has_store != 0).then_some(((store >> 32) as u32, store as u32)),
        scalar: scalar.checked_sub(1).map(|index| Scalar::ALL[usize::from(index)]),
        offset,
        size,
    }
}

fn word<const N: usize>(bytes: [u8; N]) -> u64 {
    crate::little_endian(&bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sets::{
        memory::{Access, Actor, Initial},
        value::{Bits, Format, Pointer, Range},
    };

    #[test]
    fn a_page_comes_back_as_it_was() {
        let sets = [
            Set::Any,
            Set::Unwritten,
            Bits::between(4, -3, 9).into(),
            Set::floats(Format::Single, Range { nan: true, ..Range::new(-1.5, 2.0) }),
            Set::fusable(Format::Single, Range::point(1.0), Range::point(1.0 + 1e-9)),
            Pointer { object: 70_000, start: -8, span: 1 << 40, stride: 12 }.into(),
        ];
        let mut page = Page::default();
        for (index, access) in (0u8..).zip(Access::ALL) {
            let slot = page.claim(4 * index + index / 4, 4, Initial::Unwritten);
            let [item, round] = [u16::from(index) * 999, u16::from(index % 3)];
            let actor = Actor { group: 1 << index, interval: 7, item, sub_group: 2, round };
            slot.history.write(actor, access);
            slot.history.read(Actor { group: 5, ..actor });
            slot.set = sets[usize::from(index) % sets.len()];
            slot.scalar = Scalar::ALL.get(usize::from(index)).copied();
            slot.store = (index % 5 != 0).then_some((index.into(), u32::MAX >> index));
        }
        let mut unpacked = Page::default();
        Packed::of(&page).unwrap().unpack_into(&mut unpacked);
        assert_eq!(unpacked, page);
    }
}
