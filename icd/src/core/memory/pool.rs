//! The addresses of SVM and USM, which never go back to the system.
//!
//! A copy takes any pointer that it does not know for the host's own memory. Were freed SVM on the
//! heap, a stale pointer could not be told from a new `malloc`'s, and would wreck the heap.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    ptr::{self, NonNull},
    sync::Mutex,
};

use super::ALIGNMENT;
use crate::core::{
    error::{Result, refuse},
    lock,
};

/// Of each size, this many freed blocks are held back from reuse, or this many bytes of addresses.
const HELD_BLOCKS: usize = 256;
const HELD_BYTES: usize = 64 << 20;
/// Smaller blocks are cut from mappings of this size.
const MAPPING_BYTES: usize = 1 << 20;
/// A multiple of any page size. Blocks from this size on give their pages back when freed.
const PAGED_BYTES: usize = 64 << 10;

static POOL: Mutex<Pool> =
    Mutex::new(Pool { shelves: BTreeMap::new(), freed: BTreeMap::new(), spare: BTreeMap::new() });

struct Pool {
    /// By the size of their blocks, a power of two.
    shelves: BTreeMap<usize, Shelf>,
    /// The starts and sizes of the blocks that the program has freed.
    freed: BTreeMap<usize, usize>,
    /// By the start of each block, the addresses at its end that were not asked for.
    spare: BTreeMap<usize, Range<usize>>,
}

#[derive(Default)]
struct Shelf {
    unused: Range<usize>,
    /// Oldest first.
    returned: VecDeque<usize>,
}

/// Zeroed memory, which stays mapped when this is dropped.
pub struct Block {
    start: usize,
    size: usize,
}

impl Block {
    /// It has room past `len` bytes, so that the address just after them is nobody else's.
    pub fn new(len: usize) -> Result<Block> {
        let size = len.checked_add(ALIGNMENT).and_then(usize::checked_next_power_of_two);
        let Some(block) = size.and_then(|size| lock(&POOL).take(size)) else {
            refuse!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the host cannot allocate {len} bytes");
        };
        lock(&POOL).spare.insert(block.start, block.start + len..block.start + block.size);
        Ok(block)
    }

    pub fn start(&self) -> NonNull<u8> {
        NonNull::new(ptr::with_exposed_provenance_mut(self.start)).unwrap_or(NonNull::dangling())
    }

    /// The program has freed it, though commands may hold it for a while yet.
    pub fn note_freed(&self) {
        lock(&POOL).freed.insert(self.start, self.size);
    }

    fn clear(&self) {
        let start = self.start().as_ptr();
        // SAFETY: the block is mapped and has no other user, and a large one is whole pages.
        unsafe {
            if self.size < PAGED_BYTES || map(start, self.size, libc::MAP_FIXED).is_none() {
                start.write_bytes(0, self.size);
            }
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.note_freed();
        if self.size >= PAGED_BYTES {
            self.clear();
        }
        lock(&POOL).shelves.entry(self.size).or_default().returned.push_back(self.start);
    }
}

impl Pool {
    fn take(&mut self, size: usize) -> Option<Block> {
        let shelf = self.shelves.entry(size).or_default();
        if shelf.returned.len() <= (HELD_BYTES / size).clamp(1, HELD_BLOCKS)
            && let Some(start) = shelf.take_unused(size)
        {
            return Some(Block { start, size });
        }
        let block = Block { start: shelf.returned.pop_front()?, size };
        self.freed.remove(&block.start);
        // The program may have written through a stale pointer since the free.
        block.clear();
        Some(block)
    }
}

impl Shelf {
    fn take_unused(&mut self, size: usize) -> Option<usize> {
        if self.unused.is_empty() {
            let len = size.max(MAPPING_BYTES);
            // SAFETY: the system chooses the place.
            let start = unsafe { map(ptr::null_mut(), len, 0) }?;
            self.unused = start..start + len;
        }
        self.unused.start += size;
        Some(self.unused.start - size)
    }
}

/// Whether the address is in SVM or USM, of any context, that was freed and not given out again.
pub fn was_freed(address: u64) -> bool {
    let (pool, address) = (lock(&POOL), address as usize);
    pool.freed.range(..=address).next_back().is_some_and(|(start, size)| address - start < *size)
}

pub fn is_past_an_allocation(address: u64) -> bool {
    let (pool, address) = (lock(&POOL), address as usize);
    pool.spare.range(..=address).next_back().is_some_and(|(_, spare)| spare.contains(&address))
}

/// Zero pages, which cost nothing until they are touched.
///
/// # Safety
/// With `MAP_FIXED`, nobody may need what was there.
unsafe fn map(at: *mut u8, len: usize, flags: libc::c_int) -> Option<usize> {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the caller vouches for the place.
    let start =
        unsafe { libc::mmap(at.cast(), len, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
    (start != libc::MAP_FAILED).then(|| start.expose_provenance())
}
