//! The commands that use an allocation, for a call that must wait for them.

use std::{
    mem,
    sync::{Arc, Mutex, Weak},
};

use super::{Clock, Event};
use crate::core::lock;

#[derive(Default)]
pub struct Users(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Weak, since an event holds its context. Its queue holds it until it ends.
    events: Vec<Weak<Event>>,
    clock: Clock,
}

impl Users {
    pub fn add(&self, event: &Arc<Event>) {
        let Known { events, clock } = &mut *lock(&self.0);
        if events.len() == events.capacity() {
            events.retain(|known| known.strong_count() > 0);
        }
        events.push(Arc::downgrade(event));
        clock.merge(&event.clock);
    }

    /// Waits for them all to end, which the host then knows.
    pub fn wait(&self) {
        let Known { events, clock } = mem::take(&mut *lock(&self.0));
        events.iter().filter_map(Weak::upgrade).for_each(|event| _ = event.wait());
        clock.note_awaited();
    }
}
