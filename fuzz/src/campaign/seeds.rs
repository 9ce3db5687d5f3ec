//! Which seeds are a run's to try.

use std::{num::NonZeroU64, str::FromStr};

/// One of several equal parts of the seeds: those that leave `index` when divided by `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u64,
    count: NonZeroU64,
}

impl Shard {
    /// Shard `count` is shard 0, so shards may be numbered from 0 or from 1. `None` past that.
    pub fn new(index: u64, count: u64) -> Option<Shard> {
        let count = NonZeroU64::new(count).filter(|count| index <= count.get())?;
        Some(Shard { index: index % count, count })
    }

    pub(super) fn holds(self, seed: u64) -> bool {
        seed % self.count == self.index
    }
}

impl Default for Shard {
    fn default() -> Shard {
        Shard { index: 0, count: NonZeroU64::MIN }
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Shard, Self::Err> {
        let shard =
            |(index, count): (&str, &str)| Shard::new(index.parse().ok()?, count.parse().ok()?);
        text.split_once('/').and_then(shard).ok_or("a shard is I/N, such as 3/8, with I at most N")
    }
}

/// A shard's seeds in a range, in order. The bounds are wide so that no sum overflows.
#[derive(Clone, Debug)]
pub(super) struct Seeds {
    next: u128,
    end: u128,
    step: u128,
}

impl Seeds {
    pub fn new(first: u64, count: Option<u64>, shard: Shard) -> Seeds {
        let (first, step) = (u128::from(first), u128::from(shard.count.get()));
        let end = count.map_or(u128::MAX, |count| first + u128::from(count)).min(1 << 64);
        Seeds { next: first + (u128::from(shard.index) + step - first % step) % step, end, step }
    }

    pub fn left(&self) -> u64 {
        self.end.saturating_sub(self.next).div_ceil(self.step).try_into().unwrap_or(u64::MAX)
    }

    pub fn holds(&self, seed: u64) -> bool {
        let seed = u128::from(seed);
        (self.next..self.end).contains(&seed) && (seed - self.next).is_multiple_of(self.step)
    }
}

impl Iterator for Seeds {
    type Item = u64;

    fn next(&mut self) -> Option<u64> {
        let seed = (self.next < self.end).then_some(self.next as u64)?;
        self.next += self.step;
        Some(seed)
    }
}
