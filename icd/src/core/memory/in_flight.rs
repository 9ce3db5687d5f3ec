//! Non-blocking commands on memory that the host can reach, until it learns that they have ended.
//!
//! Such a command has ended when its call returns, which would hide a missing wait. So in checked
//! mode its bytes are held back until the host has waited, and the host's memory is watched
//! meanwhile. Each such source or destination is a *flight*. Nothing is delivered at exit.
//!
//! A later command that uses the same memory takes the flights there on *loan*: their bytes are put
//! in place while it runs, and what it changes is not laid to the host. Afterwards the bytes are
//! held back again, with its changes.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use super::{Rows, flight::Flight, raw::Scratch, spans::Spans};
use crate::core::{lock, order::Turn};

/// The most commands in flight, and the most bytes held back, but for the latest command's.
const MAX_FLIGHTS: usize = 4096;
const MAX_HELD_BYTES: usize = 1 << 30;

static FLIGHTS: Mutex<Flights> = Mutex::new(Flights {
    all: BTreeMap::new(),
    sources: Spans::new(),
    destinations: Spans::new(),
    next_id: 0,
    held_bytes: 0,
    loans: 0,
});
/// Spares waits and commands the lock. It is cleared only when all bytes have been delivered.
static IS_ANY: AtomicBool = AtomicBool::new(false);

struct Flights {
    /// By their ids, so oldest first.
    all: BTreeMap<u64, Flight>,
    sources: Spans,
    destinations: Spans,
    next_id: u64,
    held_bytes: usize,
    /// How many [`Loan`]s there are with any flight.
    loans: usize,
}

type Ids = BTreeSet<u64>;

/// The flights that a running command has on loan, until this is dropped.
#[derive(Default)]
#[must_use]
pub struct Loan(Ids);

/// Watches the source of a non-blocking command.
///
/// # Safety
/// The rows must be valid now.
pub unsafe fn watch(turn: &Turn<'_>, rows: Rows) {
    let flights = &mut *lock(&FLIGHTS);
    flights.make_room();
    let is_watched = !flights.is_any_lent(&rows);
    // SAFETY: the caller vouches for them.
    flights.push(unsafe { Flight::new(turn, rows, None, is_watched) });
}

/// Room for the bytes of a command. `None` if there is none, and they must be written at once.
pub fn room(turn: &Turn<'_>, len: usize) -> Option<Scratch> {
    let room = Scratch::zeroed(len).ok();
    if room.is_none() {
        turn.platform.reporter.unchecked(format!(
            "the bytes of {} arrived before the host waited: there was no memory to hold them back",
            turn.call
        ));
    }
    room
}

/// Holds `bytes` back from the destination of a non-blocking command.
///
/// # Safety
/// The rows must be valid now, and may be written until the host learns that the command has ended.
pub unsafe fn hold_back(turn: &Turn<'_>, rows: Rows, bytes: Scratch) {
    let flights = &mut *lock(&FLIGHTS);
    flights.make_room();
    let is_first = flights.overlapping(&flights.destinations, &rows).next().is_none();
    let is_watched = is_first && !flights.is_any_lent(&rows);
    // SAFETY: the caller vouches for them.
    flights.push(unsafe { Flight::new(turn, rows, Some(bytes), is_watched) });
}

/// A command is about to read these bytes, or to write them.
pub fn borrow(rows: &Rows, writes: bool) -> Loan {
    if !IS_ANY.load(SeqCst) {
        return Loan::default();
    }
    let flights = &mut *lock(&FLIGHTS);
    loop {
        let mut ids = flights.with_older(flights.disturbed_by(rows, writes));
        ids.append(&mut flights.sources_under(&ids));
        let spent = flights.take_spent(&mut ids);
        if spent.is_empty() {
            let lent = flights.lend(ids);
            flights.loans += usize::from(!lent.is_empty());
            return Loan(lent);
        }
        flights.end(spent);
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if !self.0.is_empty() {
            let flights = &mut *lock(&FLIGHTS);
            flights.take_back(&self.0);
            flights.loans -= 1;
        }
    }
}

/// Ends the flights in bytes that are about to be read, or to be written or freed, where no
/// command can take them on loan.
pub fn end_before_use(rows: &Rows, writes: bool) {
    if IS_ANY.load(SeqCst) {
        let flights = &mut *lock(&FLIGHTS);
        flights.end(flights.disturbed_by(rows, writes));
    }
}

/// Ends the flights of the commands that the host now knows to have ended.
pub fn end_awaited() {
    if IS_ANY.load(SeqCst) {
        let flights = &mut *lock(&FLIGHTS);
        let awaited = flights.all.iter().filter(|(_, flight)| flight.tick.is_awaited());
        flights.end(awaited.map(|(&id, _)| id).collect());
    }
}

impl Flights {
    fn make_room(&mut self) {
        while self.all.len() >= MAX_FLIGHTS || self.held_bytes > MAX_HELD_BYTES {
            let Some((&id, oldest)) = self.all.first_key_value() else { break };
            oldest.report_early_end("too many commands have not been waited for");
            self.end(Ids::from([id]));
        }
    }

    fn push(&mut self, flight: Flight) {
        let id = self.next_id;
        self.next_id += 1;
        self.held_bytes += flight.held_bytes();
        self.spans_of(&flight).insert(&flight.rows.span(), id);
        self.all.insert(id, flight);
        IS_ANY.store(true, SeqCst);
    }

    fn remove(&mut self, id: u64) -> Option<Flight> {
        let flight = self.all.remove(&id)?;
        self.held_bytes -= flight.held_bytes();
        self.spans_of(&flight).remove(&flight.rows.span(), id);
        Some(flight)
    }

    fn spans_of(&mut self, flight: &Flight) -> &mut Spans {
        if flight.is_destination() { &mut self.destinations } else { &mut self.sources }
    }

    fn overlapping(&self, among: &Spans, rows: &Rows) -> impl Iterator<Item = u64> {
        among.meeting(rows.span()).filter(move |id| self.all[id].rows.overlap(rows))
    }

    /// The flights that reading these bytes would need, or that writing them would change.
    fn disturbed_by(&self, rows: &Rows, writes: bool) -> Ids {
        let mut ids: Ids = self.overlapping(&self.destinations, rows).collect();
        if writes {
            ids.extend(self.overlapping(&self.sources, rows));
        }
        ids
    }

    fn is_any_lent(&self, rows: &Rows) -> bool {
        self.loans > 0 && self.disturbed_by(rows, true).iter().any(|id| self.all[id].is_lent())
    }

    /// Adds the older destinations whose bytes these would replace, since those must come first.
    fn with_older(&self, mut ids: Ids) -> Ids {
        let oldest = self.all.first_key_value().map_or(0, |(&id, _)| id);
        let (mut below, mut done) = (u64::MAX, None);
        while let Some(&id) = ids.range(..below).next_back().filter(|&&id| id > oldest) {
            let flight = &self.all[&id];
            // A destination is watched only if it had none before it.
            let may_have_older = flight.is_destination() && !flight.is_watched();
            if may_have_older && done.replace(flight.rows) != Some(flight.rows) {
                let others = self.overlapping(&self.destinations, &flight.rows);
                ids.extend(others.filter(|&other| other < id));
            }
            below = id;
        }
        ids
    }

    /// The other flights whose source changes when the bytes of these are put in place.
    fn sources_under(&self, ids: &Ids) -> Ids {
        let (mut sources, mut done) = (Ids::new(), None);
        for flight in ids.iter().map(|id| &self.all[id]).filter(|flight| flight.is_destination()) {
            if done.replace(flight.rows) != Some(flight.rows) {
                let under = self.overlapping(&self.sources, &flight.rows);
                sources.extend(under.filter(|id| !ids.contains(id)));
            }
        }
        sources
    }

    /// Takes out those that have been lent too often, which the caller must end.
    fn take_spent(&self, ids: &mut Ids) -> Ids {
        let spent: Ids = ids.extract_if(.., |id| !self.all[id].can_be_lent()).collect();
        for id in &spent {
            self.all[id].report_early_end("many later commands use the same memory");
        }
        spent
    }

    /// Drops those whose memory the host has misused. All are checked before any bytes move.
    fn keep_intact(&mut self, ids: &mut Ids) {
        ids.retain(|&id| {
            let is_intact = self.all[&id].check();
            if !is_intact {
                self.remove(id);
            }
            is_intact
        });
    }

    /// Gives those that it has lent.
    fn lend(&mut self, mut ids: Ids) -> Ids {
        self.keep_intact(&mut ids);
        for &id in &ids {
            self.all.entry(id).and_modify(Flight::lend);
        }
        ids
    }

    /// Some of them may have ended since they were lent.
    fn take_back(&mut self, ids: &Ids) {
        for id in ids.iter().rev() {
            if self.all.get_mut(id).is_some_and(|flight| !flight.take_back()) {
                self.remove(*id).inspect(|unmapped| _ = unmapped.check());
            }
        }
        for &id in ids {
            self.all.entry(id).and_modify(Flight::watch_again);
        }
    }

    /// Ends these flights, and delivers their bytes.
    fn end(&mut self, ids: Ids) {
        let mut due = self.with_older(ids);
        let mut sources = self.sources_under(&due);
        due.append(&mut self.take_spent(&mut sources));
        self.keep_intact(&mut due);
        let sources = self.lend(sources);
        due.into_iter().filter_map(|id| self.remove(id)).for_each(Flight::deliver);
        self.take_back(&sources);
        IS_ANY.store(!self.all.is_empty(), SeqCst);
    }
}
