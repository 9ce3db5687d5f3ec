//! Running a launch on copies of its memory, so that it can be watched and leave no trace.

use std::{ptr, sync::atomic::AtomicU8};

use super::{HostMemory, Launch, LaunchMemory, Shadow};
use crate::{Result, memory::Definedness};

/// A copy is aligned as its address is, up to the alignment of the widest type.
const ALIGNMENT: u64 = 128;

impl Launch<'_> {
    /// Gives `act` the same launch, at the same addresses, with a copy of each writable memory.
    /// It is for the engines that compute in host memory.
    pub fn on_scratch<T>(&self, act: impl FnOnce(&Launch<'_>) -> T) -> Result<T> {
        let mut copies = Vec::new();
        for memory in self.memories.iter().filter(|memory| memory.writable) {
            let skipped = (memory.address % ALIGNMENT) as usize;
            let bytes = HostMemory::zeroed(skipped + memory.bytes.len())?;
            copy(memory.bytes, &bytes.bytes()[skipped..]);
            let record = Definedness::new(memory.len, true);
            if self.checked && !memory.shadow.is_clean() {
                copy(memory.shadow.bytes()?, record.bytes()?.bytes());
            } else {
                record.define_all();
            }
            copies.push((bytes, skipped, record));
        }
        let shadows = Vec::from_iter(copies.iter().map(|(.., record)| Shadow::new(record)));
        let mut stand_ins = copies.iter().zip(&shadows);
        let memories = Vec::from_iter(self.memories.iter().map(|memory| {
            match if memory.writable { stand_ins.next() } else { None } {
                Some(((bytes, skipped, _), shadow)) => {
                    LaunchMemory { bytes: &bytes.bytes()[*skipped..], shadow, ..*memory }
                }
                None => *memory,
            }
        }));
        Ok(act(&Launch { memories: &memories, slow_notice: None, ..*self }))
    }
}

fn copy(from: &[AtomicU8], to: &[AtomicU8]) {
    let (len, target) = (from.len().min(to.len()), to.as_ptr().cast_mut());
    // SAFETY: both have `len` bytes. `to` is new, and the runtime holds `from` locked.
    unsafe { ptr::copy_nonoverlapping(from.as_ptr(), target, len) }
}
