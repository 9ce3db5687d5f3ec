//! Where a group's fences and atomics lie among its accesses.
//!
//! One thing comes before another if one actor did both in that order, or a barrier lies between.

use rustc_hash::FxHashMap;

use super::history::Actor;

/// For each actor, the time of the last event of some sort that came before what it does now.
#[derive(Default)]
struct Latest {
    before_barrier: Option<u64>,
    since_barrier: FxHashMap<Actor, u64>,
}

impl Latest {
    fn seen_by(&self, actor: Actor) -> Option<u64> {
        self.since_barrier.get(&actor).copied().or(self.before_barrier)
    }

    fn barrier(&mut self) {
        let since = self.since_barrier.drain().map(|(_, time)| time).max();
        self.before_barrier = since.or(self.before_barrier);
    }
}

#[derive(Default)]
pub(super) struct HandOffs {
    fences: Latest,
    atomics: Latest,
    /// The time of the last barrier.
    barrier: u64,
    /// Everyone's accesses up to this time are released.
    released: u64,
    /// And each actor's own, up to these.
    released_by: FxHashMap<Actor, u64>,
}

impl HandOffs {
    pub fn barrier(&mut self, time: u64, fences: bool) {
        self.fences.barrier();
        self.atomics.barrier();
        self.barrier = time;
        if fences {
            self.fences.before_barrier = Some(time);
        }
    }

    pub fn fence(&mut self, actor: Actor, time: u64) {
        self.fences.since_barrier.insert(actor, time);
    }

    pub fn atomic(&mut self, actor: Actor, time: u64) {
        self.atomics.since_barrier.insert(actor, time);
        if let Some(fence) = self.fences.seen_by(actor) {
            self.released = self.released.max(fence.min(self.barrier));
            self.released_by.insert(actor, fence);
        }
    }

    /// Whether an atomic comes before what the actor does now.
    pub fn is_acquired(&self, actor: Actor) -> bool {
        self.atomics.seen_by(actor).is_some()
    }

    /// Whether a fence and then an atomic came after what the actor did then.
    pub fn is_released(&self, actor: Actor, time: u64) -> bool {
        time <= self.released || self.released_by.get(&actor).is_some_and(|&fence| time <= fence)
    }
}
