//! Vector clocks: which commands a command is sure to follow, on any device.

use std::{
    collections::BTreeMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use crate::core::{memory::in_flight, platform::Platform};

/// Beyond this many chains, the oldest counts as waited for, which can only hide a mistake.
const MAX_CHAINS: usize = 1024;

/// Commands that follow one another.
struct Chain {
    id: u64,
    length: AtomicU64,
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
        let chain = Chain { id: NEXT.fetch_add(1, Relaxed), length: 1.into(), awaited: 0.into() };
        Tick { chain: Arc::new(chain), count: 1 }
    }

    /// Takes the place after this one, unless another command has.
    pub fn next(&self) -> Option<Tick> {
        self.chain.length.compare_exchange(self.count, self.count + 1, Relaxed, Relaxed).ok()?;
        Some(Tick { chain: Arc::clone(&self.chain), count: self.count + 1 })
    }

    /// Its chain's id.
    pub fn chain(&self) -> u64 {
        self.chain.id
    }

    /// Whether the host knows that the command has ended, so that all later ones follow it.
    pub fn is_awaited(&self) -> bool {
        self.chain.awaited.load(Relaxed) >= self.count
    }

    fn note_awaited(&self) {
        self.chain.awaited.fetch_max(self.count, Relaxed);
    }
}

/// The latest tick of each chain. Those that are awaited may be left out.
#[derive(Clone, Default)]
pub struct Clock {
    ticks: BTreeMap<u64, Tick>,
    /// How many were left when the awaited ones were last taken out.
    left: usize,
}

impl Clock {
    pub fn add(&mut self, tick: &Tick) {
        if self.follows(tick) {
            return;
        }
        self.ticks.insert(tick.chain.id, tick.clone());
        if self.ticks.len() > (2 * self.left + 1).min(MAX_CHAINS) {
            self.ticks.retain(|_, known| !known.is_awaited());
            self.left = self.ticks.len();
        }
        if self.ticks.len() > MAX_CHAINS {
            self.ticks.pop_first().inspect(|(_, oldest)| oldest.note_awaited());
            if let Ok(platform) = Platform::get() {
                platform.reporter.unchecked(format!(
                    "more than {MAX_CHAINS} commands are unordered, so the oldest count as waited for"
                ));
            }
        }
    }

    pub fn merge(&mut self, other: &Clock) {
        other.ticks.values().for_each(|tick| self.add(tick));
    }

    /// A tick for a command that follows all of these. It goes on with one of their chains if it
    /// can, so that commands which wait for one another make few chains on any queue.
    pub fn next_tick(&self) -> Tick {
        self.ticks.values().find_map(Tick::next).unwrap_or_else(Tick::first)
    }

    pub fn follows(&self, tick: &Tick) -> bool {
        let own = self.ticks.get(&tick.chain.id);
        tick.is_awaited() || own.is_some_and(|own| own.count >= tick.count)
    }

    pub fn is_awaited(&self) -> bool {
        self.ticks.values().all(Tick::is_awaited)
    }

    /// Records that the host has learnt of the end of all these commands.
    pub fn note_awaited(&self) {
        self.ticks.values().for_each(Tick::note_awaited);
        in_flight::end_awaited();
    }

    /// The same for all but the command whose clock this is: the host has learnt that it started.
    pub fn note_awaited_before(&self, own: &Tick) {
        for tick in self.ticks.values() {
            let count = if tick.chain.id == own.chain.id { own.count - 1 } else { tick.count };
            tick.chain.awaited.fetch_max(count, Relaxed);
        }
        in_flight::end_awaited();
    }
}
