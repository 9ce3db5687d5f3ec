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
