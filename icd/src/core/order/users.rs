//! The commands that use an allocation, for a call that must wait for them.

use std::{mem, sync::Mutex};

use refkern_runtime::{Event, task};

use super::Clock;
use crate::core::{error::Result, lock};

#[derive(Default)]
pub struct Users(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// The runtime's, which keep none of the program's objects alive.
    events: Vec<Event>,
    clock: Clock,
}

impl Users {
    /// Adds a command, given its event and its clock.
    pub fn add(&self, event: &Event, its_clock: &Clock) {
        let Known { events, clock } = &mut *lock(&self.0);
        if events.len() == events.capacity() {
            events.retain(|known| known.timing().is_none());
        }
        events.push(event.clone());
        clock.merge(its_clock);
    }

    /// Waits for them all to end, which the host then knows.
    pub fn wait(&self) -> Result {
        let Known { events, clock } = mem::take(&mut *lock(&self.0));
        events.iter().try_for_each(task::wait)?;
        clock.note_awaited();
        Ok(())
    }
}

/// The launches with indirect access, which may use any USM that was allocated before them.
#[derive(Default)]
pub struct IndirectUsers(Mutex<Launches>);

#[derive(Default)]
struct Launches {
    count: u64,
    /// Each with its number.
    unended: Vec<(u64, Event, Clock)>,
    ended: Clock,
}

impl Launches {
    fn note_ends(&mut self) {
        let ended = self.unended.extract_if(.., |(_, event, _)| event.timing().is_some());
        ended.for_each(|(.., clock)| self.ended.merge(&clock));
    }
}

impl IndirectUsers {
    /// How many there have been.
    pub fn count(&self) -> u64 {
        lock(&self.0).count
    }

    pub fn add(&self, event: &Event, clock: &Clock) {
        let launches = &mut *lock(&self.0);
        if launches.unended.len() == launches.unended.capacity() {
            launches.note_ends();
        }
        launches.unended.push((launches.count, event.clone(), clock.clone()));
        launches.count += 1;
    }

    /// Waits for all but the first `count` to end, which the host then knows.
    pub fn wait_from(&self, count: u64) -> Result {
        let own =
            |(number, event, _): &(u64, Event, Clock)| (*number >= count).then(|| event.clone());
        let events = Vec::from_iter(lock(&self.0).unended.iter().filter_map(own));
        events.iter().try_for_each(task::wait)?;
        let launches = &mut *lock(&self.0);
        launches.note_ends();
        mem::take(&mut launches.ended).note_awaited();
        Ok(())
    }
}
