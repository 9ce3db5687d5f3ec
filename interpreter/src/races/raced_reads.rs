//! A read that races may come before its write, so what it finds is no second fault.
//!
//! The write may also come later than the use of the value. So a launch that has both faults runs
//! again, from the same memory, knowing which reads race.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use refkern_ir::Span;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::{run::Run, value::Parcel};

/// A group, and its count of barriers that fenced local memory.
pub(crate) type LocalEpoch = (u64, u64);

/// The places that read in a data race, and the bytes of those races.
#[derive(Default)]
pub(crate) struct RacedReads {
    spans: FxHashSet<Span>,
    addresses: FxHashSet<u64>,
    /// Local memory is new to each group, so its races excuse only their own epoch.
    local_epochs: FxHashSet<Option<LocalEpoch>>,
}

impl RacedReads {
    pub fn is_empty(&self) -> bool {
        self.spans.is_empty()
    }

    /// `epoch` is present for local memory.
    pub fn add(&mut self, span: Span, address: u64, epoch: Option<LocalEpoch>) {
        self.local_epochs.insert(epoch);
        self.spans.insert(span);
        self.addresses.insert(address);
    }

    /// Defines the raced bytes of what `span` has read from `address`.
    pub fn excuse(&self, span: Span, address: u64, epoch: Option<LocalEpoch>, parcel: &mut Parcel) {
        if !self.spans.contains(&span) || !self.local_epochs.contains(&epoch) {
            return;
        }
        let is_raced = |offset: usize| self.addresses.contains(&(address + offset as u64));
        for (offset, shadow) in parcel.shadow.iter_mut().enumerate() {
            if is_raced(offset) {
                *shadow = 0;
            }
        }
        parcel.causes.retain(|&(offset, _)| !is_raced(offset));
    }
}

/// What a launch has overwritten: the bytes and their shadow, by memory and by page.
#[derive(Default)]
pub(crate) struct Journal(FxHashMap<(usize, usize), [Vec<u8>; 2]>);

impl Journal {
    const PAGE_BYTES: usize = 256;

    /// Keeps `size` bytes from `start` in one of the launch's memories, before they are written.
    pub fn save(&mut self, run: &Run, memory: usize, start: usize, size: usize) {
        for page in start / Self::PAGE_BYTES..(start + size).div_ceil(Self::PAGE_BYTES) {
            self.0.entry((memory, page)).or_insert_with(|| {
                Self::page(run, memory, page)
                    .map(|cells| cells.iter().map(|cell| cell.load(Relaxed)).collect())
            });
        }
    }

    pub fn undo(&self, run: &Run) {
        for (&(memory, page), saved) in &self.0 {
            for (cells, bytes) in Self::page(run, memory, page).into_iter().zip(saved) {
                cells.iter().zip(bytes).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
            }
        }
    }

    fn page<'a>(run: &Run<'a>, memory: usize, page: usize) -> [&'a [AtomicU8]; 2] {
        let both = [run.launch.memories[memory].bytes, run.shadows[memory].unwrap_or_default()];
        both.map(|cells| cells.chunks(Self::PAGE_BYTES).nth(page).unwrap_or_default())
    }
}
