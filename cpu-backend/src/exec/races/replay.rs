//! What one replay follows, and the history of global memory that its threads share.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError},
};

use rustc_hash::FxHashMap;

use super::{
    clocks::Location,
    history::Word,
    pairs::RacedReads,
    releases::Releases,
    summary::{self, marks},
    suspicions::{Memory, Suspicions},
};
use crate::lanes::{SharedSpace, SiteId};

/// What one replay is to do, and what its threads share.
#[derive(Default)]
pub struct Replay {
    /// Whether it follows anything in each space.
    pub follows: [bool; 2],
    /// It follows every granule that is filtered, suspect or not.
    pub follows_all: bool,
    pub has_clocks: bool,
    /// The words of global memory that the history has room for.
    pub room: usize,
    /// When that is full, it drops the words that have lain still the longest. Otherwise it takes
    /// on no more.
    pub evicts: bool,
    /// The reads that count as initialised.
    pub excused: RacedReads,
    pub shared: Mutex<Shared>,
}

/// A thread holds this while it makes and follows an access, so that the history and the clocks see
/// accesses in the order that memory did.
#[derive(Default)]
pub struct Shared {
    words: FxHashMap<(usize, u64), Word>,
    /// The words that are next to be evicted, unless they are touched first.
    older: FxHashMap<(usize, u64), Word>,
    pub(super) locations: FxHashMap<(usize, u64), Location>,
    pub(super) releases: Releases,
    /// Whether a granule has had to wait for the next replay.
    pub is_full: bool,
}

impl Shared {
    pub(super) fn word(&mut self, key: (usize, u64)) -> (&mut Word, &Releases) {
        let word =
            self.words.entry(key).or_insert_with(|| self.older.remove(&key).unwrap_or_default());
        (word, &self.releases)
    }

    pub(super) fn make_room(&mut self, replay: &Replay, suspicions: &Suspicions) {
        if !replay.evicts {
            self.is_full |= self.words.len() >= replay.room;
        } else if self.words.len() >= replay.room / 8 {
            for ((index, word), _) in self.older.drain() {
                let memory = Memory::Global(index);
                let granules = suspicions
                    .granule_log(memory)
                    .map(|log| summary::granules(&(4 * word..4 * word + 4), log));
                for granule in granules.into_iter().flatten() {
                    if suspicions
                        .marks(memory, granule)
                        .is_some_and(|own| own & marks::FOLLOWED != 0)
                    {
                        suspicions.mark(memory, granule, marks::EVICTED);
                    }
                }
            }
            std::mem::swap(&mut self.words, &mut self.older);
        }
    }
}

impl Replay {
    /// Whether every watched access to this space must go through the runtime.
    pub fn sees(&self, space: SharedSpace) -> bool {
        self.has_clocks || self.follows[space as usize]
    }

    /// `None` if the threads share nothing.
    pub fn hold(&self) -> Option<MutexGuard<'_, Shared>> {
        self.sees(SharedSpace::Global)
            .then(|| self.shared.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Whether any of these bytes may have to be followed.
    #[inline]
    pub fn may_follow(
        &self,
        suspicions: &Suspicions,
        memory: Memory,
        bytes: &Range<u64>,
        is_full: bool,
    ) -> bool {
        suspicions.granule_log(memory).is_some_and(|granule_log| {
            summary::granules(bytes, granule_log)
                .any(|granule| self.wants(suspicions.marks(memory, granule), is_full))
        })
    }

    #[inline]
    pub(super) fn wants(&self, marks: Option<u8>, is_full: bool) -> bool {
        match marks {
            Some(own) if own & marks::FOLLOWED != 0 => true,
            Some(own) => {
                !is_full && own & marks::DONE == 0 && (self.follows_all || own & marks::FRESH == 0)
            }
            None => !is_full && self.follows_all,
        }
    }

    pub fn excuses(
        &self,
        suspicions: &Suspicions,
        site: SiteId,
        memory: Memory,
        local_epoch: (u64, u64),
        bytes: &Range<u64>,
    ) -> bool {
        let is_raced =
            |granule| suspicions.marks(memory, granule).is_some_and(|own| own & marks::RACED != 0);
        self.excused.sites.contains(&site)
            && (memory != Memory::Local || self.excused.local_epochs.contains(&local_epoch))
            && suspicions
                .granule_log(memory)
                .is_some_and(|log| summary::granules(bytes, log).any(is_raced))
    }
}
