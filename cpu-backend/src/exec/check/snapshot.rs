//! The memory that a replay must find as the launch first found it.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use refkern_runtime::{
    Result,
    backend::{Launch, LaunchMemory},
};

use crate::{compiled::Compiled, exec::pages::Pages};

pub struct Snapshot<'a>(Vec<Saved<'a>>);

struct Saved<'a> {
    memory: &'a LaunchMemory<'a>,
    bytes: Pages,
    shadow: Option<Pages>,
}

fn save(bytes: &[AtomicU8]) -> Result<Pages> {
    let copy = Pages::zeroed(bytes.len())?;
    // SAFETY: the pages are as long as `bytes`, and no thread of the launch is running.
    unsafe { copy.start().copy_from_nonoverlapping(bytes.as_ptr().cast(), bytes.len()) };
    Ok(copy)
}

/// `copy` must have been saved from `bytes`.
fn restore(copy: &Pages, bytes: &[AtomicU8]) {
    // SAFETY: as in `save`; the launch holds the memory for writing.
    unsafe { copy.start().copy_to_nonoverlapping(bytes.as_ptr().cast_mut().cast(), bytes.len()) };
}

impl<'a> Snapshot<'a> {
    /// A kernel that reads nothing that it writes makes the same writes again. Any other may take
    /// another course, as where an atomic picks a winner.
    pub fn take(compiled: &Compiled, launch: &Launch<'a>) -> Result<Snapshot<'a>> {
        let sees_itself = compiled.tables.memories.iter().any(|usage| usage.reads && usage.writes);
        let must_restore = sees_itself && compiled.tables.filters_anything();
        let used = launch.memories.iter().zip(&compiled.tables.memories);
        let saved = used
            .filter(|(memory, usage)| {
                must_restore && usage.writes && memory.writable && memory.len > 0
            })
            .map(|(memory, _)| {
                let shadow = (!memory.shadow.is_clean())
                    .then(|| save(memory.shadow.bytes()?))
                    .transpose()?;
                Ok(Saved { memory, bytes: save(memory.bytes)?, shadow })
            });
        saved.collect::<Result<_>>().map(Snapshot)
    }

    pub fn restore(self) -> Result<()> {
        for Saved { memory, bytes, shadow } in self.0 {
            restore(&bytes, memory.bytes);
            match shadow {
                Some(shadow) => restore(&shadow, memory.shadow.bytes()?),
                None if memory.shadow.is_clean() => {}
                None => memory.shadow.bytes()?.iter().for_each(|byte| byte.store(0, Relaxed)),
            }
        }
        Ok(())
    }
}
