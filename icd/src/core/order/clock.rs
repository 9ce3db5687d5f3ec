//! Vector clocks: which commands a command is sure to follow, on any device.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

/// Beyond this many chains, the oldest counts as waited for, which can only hide a conflict.
const MAX_CHAINS: usize = 64;

/// Commands that follow one another.
struct Chain {
    id: u64,
    /// How many of them the host knows to have ended.
    awaited: AtomicU64,
}

/// A command's place in its chain.
#[derive(Clone)]
pub struct Tick {
    chain: Arc<Chain>,
    count: u64,
}

impl Tick {
    /// The first of a new chain.
    pub fn first() -> Tick {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Tick {
            chain: Arc::new(Chain { id: NEXT.fetch_add(1, Relaxed), awaited: 0.into() }),
            count: 1,
        }
    }

    pub fn next(&self) -> Tick {
        Tick { chain: Arc::clone(&self.chain), count: self.count + 1 }
    }

    /// Whether the host knows that the command has ended, so that all later ones follow it.
    pub fn is_awaited(&self) -> bool {
        self.chain.awaited.load(Relaxed) >= self.count
    }

    fn note_awaited(&self) {
        self.chain.awaited.fetch_max(self.count, Relaxed);
    }
}

/// The latest tick of each chain, less those that are awaited.
#[derive(Clone, Default)]
pub struct Clock(BTreeMap<u64, Tick>);

impl Clock {
    pub fn add(&mut self, tick: &Tick) {
        self.0.retain(|_, known| !known.is_awaited());
        self.insert(tick);
    }

    pub fn merge(&mut self, other: &Clock) {
        self.0.retain(|_, known| !known.is_awaited());
        other.0.values().for_each(|tick| self.insert(tick));
    }

    fn insert(&mut self, tick: &Tick) {
        if !self.follows(tick) {
            self.0.insert(tick.chain.id, tick.clone());
        }
        if self.0.len() > MAX_CHAINS {
            self.0.pop_first().inspect(|(_, oldest)| oldest.note_awaited());
        }
    }

    pub fn follows(&self, tick: &Tick) -> bool {
        tick.is_awaited() || self.0.get(&tick.chain.id).is_some_and(|own| own.count >= tick.count)
    }

    /// Records that the host has learned of the end of all these commands.
    pub fn note_awaited(&self) {
        self.0.values().for_each(Tick::note_awaited);
    }
}
