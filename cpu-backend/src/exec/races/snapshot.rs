//! The memory that a replay must find as the launch first found it.
//!
//! Copying a large buffer would cost a small launch more than all its work. So such a launch starts
//! with its global journal closed, and the runtime saves each chunk before its first write. Once
//! that has cost as much as a copy of everything, the copy is made and the journal opens.

use std::{
    collections::hash_map::Entry,
    ops::Range,
    sync::{
        Mutex, PoisonError,
        atomic::{
            AtomicBool, AtomicU8,
            Ordering::{Acquire, Relaxed, Release},
        },
    },
};

use refkern_runtime::{
    Result,
    backend::{Launch, LaunchMemory},
};
use rustc_hash::FxHashMap;

use crate::{compiled::Compiled, exec::pages::Pages};

const CHUNK: usize = 4096;
/// From this size on, it pays to ask the proof which part of a memory may be written.
const SPANS_FROM: usize = 1 << 20;
/// The bytes that are copied in the time of one access through the runtime.
const BYTES_FOR_A_CALL: usize = 512;
/// A launch with a work-item for every so many bytes is taken to write most of them.
const BYTES_FOR_AN_ITEM: u64 = 32;

pub struct Snapshot<'a> {
    /// The launch's memories, where they must be saved, and the bytes that it may write.
    memories: Vec<Option<(&'a LaunchMemory<'a>, Range<usize>)>>,
    is_whole: AtomicBool,
    saved: Mutex<Saved>,
}

struct Saved {
    /// By memory and start.
    chunks: FxHashMap<(usize, usize), Copy<Box<[u8]>>>,
    /// Those bytes of each memory, as they were after those chunks had been saved.
    whole: Vec<(usize, Copy<Pages>)>,
    /// What may still be spent before all is copied, in bytes.
    budget: usize,
}

struct Copy<Bytes> {
    bytes: Bytes,
    /// Absent if it was clean.
    shadow: Option<Bytes>,
}

impl<Bytes> Copy<Bytes> {
    fn of(
        memory: &LaunchMemory<'_>,
        range: Range<usize>,
        save: impl Fn(&[AtomicU8]) -> Result<Bytes>,
    ) -> Result<Self> {
        let shadow = if memory.shadow.is_clean() {
            None
        } else {
            Some(save(&memory.shadow.bytes()?[range.clone()])?)
        };
        Ok(Copy { bytes: save(&memory.bytes[range])?, shadow })
    }

    fn restore(
        &self,
        memory: &LaunchMemory<'_>,
        range: Range<usize>,
        restore: impl Fn(&Bytes, &[AtomicU8]),
    ) -> Result<()> {
        restore(&self.bytes, &memory.bytes[range.clone()]);
        match &self.shadow {
            Some(shadow) => restore(shadow, &memory.shadow.bytes()?[range]),
            None if memory.shadow.is_clean() => {}
            None => memory.shadow.bytes()?[range].iter().for_each(|byte| byte.store(0, Relaxed)),
        }
        Ok(())
    }
}

/// # Safety
/// `to` must have room for the bytes. Another thread may write only bytes whose copy is not used.
unsafe fn copy(bytes: &[AtomicU8], to: *mut u8) {
    // SAFETY: the caller vouches for it.
    unsafe { to.copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
}

/// # Safety
/// `from` must hold as many bytes, and no thread of the launch may be running.
unsafe fn put_back(from: *const u8, bytes: &[AtomicU8]) {
    // SAFETY: the caller vouches for it; the launch holds the memory for writing.
    unsafe { from.copy_to_nonoverlapping(bytes.as_ptr().cast_mut().cast(), bytes.len()) };
}

/// Bytes of a memory that hold all that the launch may write there.
fn written_bytes(
    compiled: &Compiled,
    launch: &Launch<'_>,
    memory: &LaunchMemory<'_>,
) -> Range<usize> {
    let Some(reach) = (memory.len >= SPANS_FROM).then(|| compiled.reach(launch)).flatten() else {
        return 0..memory.len;
    };
    let all = memory.address..memory.address + memory.len as u64;
    let mut own = reach.into_iter().filter(|touch| {
        touch.writes && !touch.addresses.is_empty() && all.contains(&touch.addresses.start)
    });
    own.next().map_or(0..0, |touch| {
        (touch.addresses.start - all.start) as usize..(touch.addresses.end - all.start) as usize
    })
}

fn chunk_at(memory: &LaunchMemory<'_>, start: usize) -> Range<usize> {
    start..memory.len.min(start + CHUNK)
}

impl<'a> Snapshot<'a> {
    pub fn take(compiled: &Compiled, launch: &Launch<'a>) -> Result<Snapshot<'a>> {
        let is_needed = compiled.tables.needs_snapshot() && launch.is_repeatable;
        let used = launch.memories.iter().zip(compiled.tables.usages()).filter(|_| is_needed);
        let memories: Vec<_> = used
            .map(|(memory, usage)| {
                let is_written = usage.writes && memory.writable;
                is_written
                    .then(|| (memory, written_bytes(compiled, launch, memory)))
                    .filter(|own| !own.1.is_empty())
            })
            .collect();
        let budget = memories.iter().flatten().map(|(_, range)| range.len()).sum();
        let saved = Saved { chunks: FxHashMap::default(), whole: Vec::new(), budget };
        let snapshot =
            Snapshot { memories, is_whole: (budget == 0).into(), saved: Mutex::new(saved) };
        snapshot.spend(
            launch.grid.item_count().saturating_mul(BYTES_FOR_AN_ITEM) as usize + CHUNK,
            None,
        )?;
        Ok(snapshot)
    }

    #[inline]
    pub fn is_whole(&self) -> bool {
        self.is_whole.load(Acquire)
    }

    /// Counts an access through the runtime, and saves the bytes of a memory that it will write.
    #[inline]
    pub fn before_access(&self, written: Option<(usize, Range<usize>)>) -> Result<()> {
        if self.is_whole() { Ok(()) } else { self.spend(BYTES_FOR_A_CALL, written) }
    }

    fn spend(&self, mut cost: usize, written: Option<(usize, Range<usize>)>) -> Result<()> {
        let mut saved = self.saved.lock().unwrap_or_else(PoisonError::into_inner);
        if self.is_whole() {
            return Ok(());
        }
        if let Some((index, range)) = written
            && let Some((memory, _)) = self.memories[index]
        {
            for start in (range.start / CHUNK * CHUNK..range.end).step_by(CHUNK) {
                if let Entry::Vacant(unsaved) = saved.chunks.entry((index, start)) {
                    let chunk = Copy::of(memory, chunk_at(memory, start), |bytes| {
                        let mut own = vec![0; bytes.len()].into_boxed_slice();
                        // SAFETY: it has the room, and nobody writes a chunk before it is saved.
                        unsafe { copy(bytes, own.as_mut_ptr()) };
                        Ok(own)
                    })?;
                    unsaved.insert(chunk);
                    cost += CHUNK;
                }
            }
        }
        saved.budget = saved.budget.saturating_sub(cost);
        if saved.budget > 0 {
            return Ok(());
        }
        for (index, own) in self.memories.iter().enumerate() {
            let Some((memory, range)) = own.clone() else { continue };
            let whole = Copy::of(memory, range, |bytes| {
                let own = Pages::zeroed(bytes.len())?;
                // SAFETY: it has the room, and others write only chunks that have been saved.
                unsafe { copy(bytes, own.start()) };
                Ok(own)
            })?;
            saved.whole.push((index, whole));
        }
        self.is_whole.store(true, Release);
        Ok(())
    }

    /// No thread of the launch may be running.
    pub fn restore(&mut self) -> Result<()> {
        let saved = self.saved.get_mut().unwrap_or_else(PoisonError::into_inner);
        for (index, whole) in &saved.whole {
            let Some((memory, range)) = self.memories[*index].clone() else { continue };
            // SAFETY: it was copied from these bytes, and the launch's threads borrow `self`.
            whole.restore(memory, range, |own, bytes| unsafe { put_back(own.start(), bytes) })?;
        }
        for (&(index, start), chunk) in &saved.chunks {
            let Some((memory, _)) = self.memories[index] else { continue };
            // SAFETY: as above.
            chunk.restore(memory, chunk_at(memory, start), |own, bytes| unsafe {
                put_back(own.as_ptr(), bytes)
            })?;
        }
        Ok(())
    }
}
