//! What the race filter has seen of a launch, shared by its threads.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use refkern_runtime::{Result, Touch, backend::Launch};

use super::filter::SharedSummaries;
use crate::compiled::Compiled;

pub struct Suspicions {
    /// For each memory whose accesses are filtered.
    pub summaries: Vec<Option<SharedSummaries>>,
    pub in_global: AtomicBool,
    pub in_local: AtomicBool,
}

impl Suspicions {
    pub fn new(compiled: &Compiled, launch: &Launch<'_>) -> Result<Suspicions> {
        let summaries =
            launch.memories.iter().zip(&compiled.tables.memories).map(|(memory, usage)| {
                (usage.is_filtered && (memory.writable || memory.is_traced))
                    .then(|| SharedSummaries::new(memory.len, usage.granule_log()))
                    .transpose()
            });
        Ok(Suspicions {
            summaries: summaries.collect::<Result<_>>()?,
            in_global: false.into(),
            in_local: false.into(),
        })
    }

    pub fn touches(&self, launch: &Launch<'_>) -> Vec<Touch> {
        let traced =
            launch.memories.iter().zip(&self.summaries).filter(|(memory, _)| memory.is_traced);
        traced
            .flat_map(|(memory, summaries)| {
                summaries.iter().flat_map(|summaries| summaries.touches(memory.address))
            })
            .collect()
    }

    pub fn any(&self) -> bool {
        self.in_global.load(Relaxed) || self.in_local.load(Relaxed)
    }
}
