//! The accesses that generated code has noted, until the filter reads them.

use crate::{
    abi::{
        Gang,
        journal::{Cursor, Entry, MAX_ENTRIES_IN_ATTEMPT},
    },
    variant::MAX_WIDTH,
};

const ENTRY_WORDS: usize = size_of::<Entry>() / 8;
/// Enough for most epochs of a work-group.
const ROOM_WORDS: usize = 1 << 14;
/// What one attempt may add beyond the room.
const SLACK_WORDS: usize = MAX_ENTRIES_IN_ATTEMPT * (ENTRY_WORDS + MAX_WIDTH / 2);

pub struct Journal {
    /// Only its capacity is used.
    memory: Vec<u64>,
    start: *mut u64,
    pub cursor: Cursor,
}

impl Journal {
    /// Code that filters nothing writes nothing, and needs no memory.
    pub fn new(is_written: bool) -> Journal {
        let mut memory = Vec::with_capacity(if is_written { ROOM_WORDS + SLACK_WORDS } else { 0 });
        let start = memory.as_mut_ptr();
        Journal { memory, start, cursor: Cursor { next: start, end: std::ptr::null_mut() } }
    }

    pub fn set_open(&mut self, is_open: bool) {
        self.cursor.end =
            if is_open { self.start.wrapping_add(ROOM_WORDS) } else { std::ptr::null_mut() };
    }

    pub fn is_full(&self) -> bool {
        self.cursor.next >= self.start.wrapping_add(ROOM_WORDS)
    }

    pub fn words(&self) -> &[u64] {
        let len = (self.cursor.next.addr() - self.start.addr()) / 8;
        assert!(len <= self.memory.capacity());
        // SAFETY: generated code has written all the words before the cursor, and is not running.
        unsafe { std::slice::from_raw_parts(self.start, len) }
    }

    /// The journal must not be full. The entry's gang is the worker's.
    pub fn push(&mut self, entry: Entry, indices: &[u32]) {
        let words = ENTRY_WORDS + indices.len() / 2;
        assert!(self.words().len() + words <= self.memory.capacity());
        // SAFETY: there is room, and generated code is not running.
        unsafe {
            self.cursor.next.cast::<Entry>().write(entry);
            self.cursor
                .next
                .add(ENTRY_WORDS)
                .cast::<u32>()
                .copy_from_nonoverlapping(indices.as_ptr(), indices.len());
            self.cursor.next = self.cursor.next.add(words);
        }
    }

    pub fn clear(&mut self) {
        self.cursor.next = self.start;
    }

    /// Each entry, with its gang's coordinates and its indices. Gangs must not have been dealt anew
    /// since the journal was cleared.
    pub fn entries(&self, width: usize) -> impl Iterator<Item = (Entry, [u64; 3], &[u32])> {
        let mut words = self.words();
        std::iter::from_fn(move || {
            let header = words.split_off(..ENTRY_WORDS)?;
            // SAFETY: generated code has written an entry here, whose gang is still the worker's.
            let (entry, gang): (Entry, Gang) = unsafe {
                let entry = header.as_ptr().cast::<Entry>().read();
                (entry, entry.gang.read())
            };
            let indices = words.split_off(..if entry.scale == 0 { 0 } else { width / 2 })?;
            Some((entry, gang.id, bytemuck::cast_slice(indices)))
        })
    }
}
