//! Finding, among many ranges of addresses, those that meet another.
//!
//! Ranges are sorted by their starts, apart for each power of two of their lengths. So a range that
//! meets a given one starts at most that far before it.

use std::{
    collections::{BTreeMap, btree_map::Entry},
    ops::Range,
};

/// Ranges, each with a number. For each longest length, it maps a start and a number to the end.
#[derive(Default)]
pub struct Spans(BTreeMap<u64, BTreeMap<(u64, u64), u64>>);

impl Spans {
    pub const fn new() -> Spans {
        Spans(BTreeMap::new())
    }

    pub fn insert(&mut self, span: &Range<u64>, id: u64) {
        self.0.entry(class_of(span)).or_default().insert((span.start, id), span.end);
    }

    pub fn remove(&mut self, span: &Range<u64>, id: u64) {
        if let Entry::Occupied(mut class) = self.0.entry(class_of(span)) {
            class.get_mut().remove(&(span.start, id));
            if class.get().is_empty() {
                class.remove();
            }
        }
    }

    /// The numbers of those that meet `span`, in no order.
    pub fn meeting(&self, Range { start, end }: Range<u64>) -> impl Iterator<Item = u64> {
        let near = self.0.iter().flat_map(move |(&longest, class)| {
            class.range((start.saturating_sub(longest), 0)..(end, 0))
        });
        near.filter(move |&(_, &its_end)| its_end > start).map(|(&(_, id), _)| id)
    }
}

fn class_of(span: &Range<u64>) -> u64 {
    (span.end - span.start).next_power_of_two()
}
