//! The order that a queue gives its commands.
//!
//! Each command follows its queue's *gate*: in an in-order queue the command before it, and
//! otherwise the last barrier. A marker or a barrier with no wait list follows all that came before.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use super::{FailureSlot, Id, Ticket};
use crate::sync::lock;

/// What a command means for the order of an out-of-order queue.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It follows the last barrier and its own wait list.
    Ordinary,
    /// With an empty wait list, it follows every earlier command.
    Marker,
    /// As a marker, and every later command follows it.
    Barrier,
}

/// What a queue does with a failure once the command has ended.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Failures {
    /// It fails the commands that follow, until the user has been told.
    Kept,
    /// Only the command's event has it.
    Forgotten,
}

/// What a queue remembers of its commands.
pub(crate) struct Line {
    pub is_in_order: bool,
    pub(super) failures: Failures,
    pub failure: FailureSlot,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    gate: Option<Arc<Ticket>>,
    /// Empty in an in-order queue, whose gate is the last to end.
    unfinished: BTreeMap<Id, Arc<Ticket>>,
}

impl Line {
    pub fn new(is_in_order: bool, failures: Failures) -> Line {
        Line { is_in_order, failures, failure: FailureSlot::default(), state: Mutex::default() }
    }

    /// Whether a command with this many events in its wait list follows every earlier one.
    pub fn follows_all(&self, role: Role, wait_list_len: usize) -> bool {
        self.is_in_order || role != Role::Ordinary && wait_list_len == 0
    }

    /// Commands that have not finished, and after whose end none of those so far is left.
    pub fn unfinished(&self) -> Vec<Arc<Ticket>> {
        let state = lock(&self.state);
        if self.is_in_order {
            return state.gate.iter().filter(|last| !last.has_ended()).cloned().collect();
        }
        state.unfinished.values().cloned().collect()
    }

    /// Adds a command, and calls `follow` with each that the queue puts before it.
    pub(super) fn join(
        &self,
        ticket: &Arc<Ticket>,
        role: Role,
        wait_list_len: usize,
        mut follow: impl FnMut(&Ticket),
    ) {
        let state = &mut *lock(&self.state);
        if let Some(gate) = &state.gate {
            follow(gate);
        }
        if self.is_in_order || role == Role::Barrier {
            state.gate = Some(Arc::clone(ticket));
        }
        if !self.is_in_order {
            if self.follows_all(role, wait_list_len) {
                state.unfinished.values().for_each(|earlier| follow(earlier));
            }
            state.unfinished.insert(ticket.id, Arc::clone(ticket));
        }
    }

    /// A command has ended.
    pub(super) fn leave(&self, id: Id) {
        if !self.is_in_order {
            lock(&self.state).unfinished.remove(&id);
        }
    }
}
