//! Bytes of an object, as the runtime reads and writes them for one lane.

use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64, Ordering::Relaxed};

/// Bytes that have been checked to lie in their object.
#[derive(Clone, Copy)]
pub struct Checked {
    pub object: usize,
    /// The object's offset 0, for this lane.
    pub base: *mut u8,
    pub offset: i64,
    pub len: u64,
    /// The size of this lane's cells and the distance between them, where lanes take turns.
    pub interleave: Option<(i64, i64)>,
    /// They have been reported as not the pointer's own, so what they hold is no second fault.
    pub is_stray: bool,
}

impl Checked {
    pub fn place(&self, at: u64) -> *mut u8 {
        assert!(at < self.len);
        let offset = self.offset + at as i64;
        let spread = |(cell, step): (i64, i64)| offset / cell * step + offset % cell;
        self.base.wrapping_offset(self.interleave.map_or(offset, spread) as isize)
    }

    fn byte(&self, at: u64) -> &AtomicU8 {
        // SAFETY: the byte lies in an object that the launch holds.
        unsafe { AtomicU8::from_ptr(self.place(at)) }
    }

    /// An aligned word, which other threads must see whole.
    pub fn word<Atomic>(&self, at: u64) -> Option<&Atomic> {
        let (place, size) = (self.place(at).cast::<Atomic>(), size_of::<Atomic>() as u64);
        let is_whole = self.interleave.is_none() && at + size <= self.len && place.is_aligned();
        // SAFETY: as in `byte`; `Atomic` is an atomic integer, for which any bytes are valid.
        is_whole.then(|| unsafe { &*place })
    }

    pub fn read(&self, at: u64, size: u64) -> u64 {
        match size {
            4 if let Some(word) = self.word::<AtomicU32>(at) => word.load(Relaxed).into(),
            8 if let Some(word) = self.word::<AtomicU64>(at) => word.load(Relaxed),
            _ => (0..size).map(|i| u64::from(self.byte(at + i).load(Relaxed)) << (8 * i)).sum(),
        }
    }

    pub fn write(&self, at: u64, size: u64, bits: u64) {
        match size {
            4 if let Some(word) = self.word::<AtomicU32>(at) => word.store(bits as u32, Relaxed),
            8 if let Some(word) = self.word::<AtomicU64>(at) => word.store(bits, Relaxed),
            _ => (0..size).for_each(|i| self.byte(at + i).store((bits >> (8 * i)) as u8, Relaxed)),
        }
    }
}
