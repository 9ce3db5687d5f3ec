//! Asking for a launch to be counted.

use std::{fmt, num::NonZeroU64, sync::Arc};

use super::{Model, Stats};

/// What to count, and whom to tell.
#[derive(Clone)]
#[non_exhaustive]
pub struct Counting {
    /// The GPU to assume.
    pub model: Model,
    /// Count only this many work-groups, spread evenly over the launch.
    pub sample: Option<NonZeroU64>,
    /// Told, from any thread, how many work-groups are counted and how many are to be.
    pub progress: Option<Arc<dyn Fn(u64, u64) + Send + Sync>>,
    /// Gets each launch's counts.
    pub listener: Arc<dyn Fn(Stats) + Send + Sync>,
}

impl Counting {
    /// Counts every work-group.
    pub fn new(model: Model, listener: impl Fn(Stats) + Send + Sync + 'static) -> Counting {
        Counting { model, sample: None, progress: None, listener: Arc::new(listener) }
    }

    /// How many of a launch's work-groups are counted.
    pub fn counted(&self, groups: u64) -> u64 {
        self.sample.map_or(groups, |sample| sample.get().min(groups))
    }

    /// Whether a work-group is counted. A sample has one from each of its equal parts of the
    /// launch, at a scattered place, so that it does not follow one column.
    pub fn includes(&self, group: u64, groups: u64) -> bool {
        let parts = u128::from(self.counted(groups));
        if parts == groups.into() {
            return true;
        }
        let part = u128::from(group) * parts / u128::from(groups);
        let [start, end] = [part, part + 1].map(|part| (part * u128::from(groups)).div_ceil(parts));
        let fraction = (part as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        u128::from(group) == start + (((end - start) * u128::from(fraction)) >> 64)
    }
}

impl fmt::Debug for Counting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Counting { model, sample, .. } = self;
        f.debug_struct("Counting").field("model", model).field("sample", sample).finish()
    }
}
