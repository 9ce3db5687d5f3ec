//! The granules that the filter suspects, and how far the replays have got with them.

use std::{
    ops::Range,
    sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed},
};

use refkern_runtime::{Result, Touch, backend::Launch};

use super::{
    summaries::Summaries,
    summary::{self, marks},
};
use crate::{
    compiled::Compiled,
    exec::objects::{Home, Placed},
    lanes::SharedSpace,
};

/// In local memory's marks: the granule is suspect.
const SUSPECT: u8 = 0x80;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Memory {
    Local,
    /// One of the launch's.
    Global(usize),
}

impl Memory {
    /// The memory that holds an object, if work-items share it, and where its offset 0 lies there.
    #[inline]
    pub fn of(object: &Placed) -> Option<(Memory, i64)> {
        match (object.home, object.allocation) {
            (Home::Local(start), _) => Some((Memory::Local, start as i64)),
            (_, allocation) => {
                allocation.map(|(index, start)| (Memory::Global(index), start as i64))
            }
        }
    }

    pub fn space(self) -> SharedSpace {
        if self == Memory::Local { SharedSpace::Local } else { SharedSpace::Global }
    }
}

pub struct Suspicions {
    /// For each memory whose accesses are filtered.
    pub global: Vec<Option<Summaries>>,
    /// Where those memories lie, in order, with their indices.
    pub addresses: Vec<(Range<u64>, usize)>,
    /// The marks of local memory's granules, for all groups together. Empty if it is not filtered.
    pub local: Box<[AtomicU8]>,
    pub local_granule_log: u32,
    /// Whether any granule has come under suspicion in this run.
    has_fresh: AtomicBool,
}

impl Suspicions {
    pub fn new(compiled: &Compiled, launch: &Launch<'_>, local_bytes: usize) -> Result<Suspicions> {
        let (mut global, mut addresses) = (Vec::new(), Vec::new());
        for (index, (memory, usage)) in
            launch.memories.iter().zip(compiled.tables.usages()).enumerate()
        {
            let is_filtered =
                usage.is_filtered && (memory.writable || memory.is_traced) && memory.len > 0;
            global.push(
                is_filtered.then(|| Summaries::new(memory.len, usage.granule_log())).transpose()?,
            );
            let start = memory.host_pointer().addr() as u64;
            addresses.extend(is_filtered.then_some((start..start + memory.len as u64, index)));
        }
        addresses.sort_unstable_by_key(|(range, _)| range.start);
        let usage = compiled.tables.local;
        let granules = if usage.is_filtered { local_bytes >> usage.granule_log() } else { 0 };
        let local = (0..granules).map(|_| AtomicU8::new(0)).collect();
        Ok(Suspicions {
            global,
            addresses,
            local,
            local_granule_log: usage.granule_log(),
            has_fresh: false.into(),
        })
    }

    /// `None` if the memory is not filtered.
    #[inline]
    pub fn granule_log(&self, memory: Memory) -> Option<u32> {
        match memory {
            Memory::Local if self.local.is_empty() => None,
            Memory::Local => Some(self.local_granule_log),
            Memory::Global(index) => self.global[index].as_ref().map(|own| own.granule_log),
        }
    }

    /// A granule's marks, if it is suspect.
    #[inline]
    pub fn marks(&self, memory: Memory, granule: usize) -> Option<u8> {
        match memory {
            Memory::Local => {
                Some(self.local[granule].load(Relaxed)).filter(|own| own & SUSPECT != 0)
            }
            Memory::Global(index) => summary::suspicion(self.global[index].as_ref()?.get(granule)),
        }
    }

    /// Makes a granule suspect, and adds to its marks.
    pub fn mark(&self, memory: Memory, granule: usize, added: u8) {
        match memory {
            Memory::Local => drop(self.local[granule].fetch_or(SUSPECT | added, Relaxed)),
            Memory::Global(index) => {
                let add =
                    |old| summary::with_marks(old, summary::suspicion(old).unwrap_or(0) | added);
                self.global[index].iter().for_each(|own| _ = own.update(granule, add));
            }
        }
    }

    /// Leaves a granule of global memory to the next replay after all.
    pub fn postpone(&self, index: usize, granule: usize) {
        let kept = |old| summary::suspicion(old).unwrap_or(0) & marks::RACED;
        if let Some(own) = &self.global[index] {
            own.update(granule, |old| summary::with_marks(old, kept(old) | marks::FRESH));
            self.note_fresh();
        }
    }

    #[cold]
    pub fn suspect(&self, memory: Memory, granules: Range<usize>) {
        for granule in granules.filter(|&granule| self.marks(memory, granule).is_none()) {
            self.mark(memory, granule, marks::FRESH);
            self.note_fresh();
        }
    }

    /// Writes only on a change, so that threads do not fight over the flag.
    pub fn note_fresh(&self) {
        if !self.has_fresh() {
            self.has_fresh.store(true, Relaxed);
        }
    }

    pub fn has_fresh(&self) -> bool {
        self.has_fresh.load(Relaxed)
    }

    /// Prepares for a replay, which is to follow the granules that have not been yet, or with
    /// `reopens` all. Gives the bytes that wait to be followed in each space.
    pub fn restart(&self, reopens: bool) -> [u64; 2] {
        let mut waiting = [0; 2];
        let mut next = |old: u8, space: SharedSpace, granule_log: u32| {
            let is_done = old & (marks::FOLLOWED | marks::DONE) != 0 && !reopens;
            waiting[space as usize] += u64::from(!is_done) << granule_log;
            old & (marks::RACED | SUSPECT) | if is_done { marks::DONE } else { 0 }
        };
        for own in self.local.iter().filter(|own| own.load(Relaxed) != 0) {
            own.store(next(own.load(Relaxed), SharedSpace::Local, self.local_granule_log), Relaxed);
        }
        for own in self.global.iter().flatten() {
            own.restart(|old| next(old, SharedSpace::Global, own.granule_log));
        }
        self.has_fresh.store(false, Relaxed);
        waiting
    }

    pub fn touches(&self, launch: &Launch<'_>) -> Vec<Touch> {
        let traced =
            launch.memories.iter().zip(&self.global).filter(|(memory, _)| memory.is_traced);
        traced
            .flat_map(|(memory, own)| own.iter().flat_map(|own| own.touches(memory.address)))
            .collect()
    }
}
