//! Non-blocking commands on memory that the host can reach, until it learns that they have ended.
//!
//! A command here has ended when its call returns, which would hide a missing wait. So in checked
//! mode its bytes are held back until the host has waited, and the host's memory is watched
//! meanwhile. A later command that uses the same memory has the bytes delivered first.
//! Nothing is delivered at exit.

use std::{
    collections::VecDeque,
    hash::Hasher,
    ops::Range,
    sync::{
        Mutex,
        atomic::{AtomicBool, Ordering::SeqCst},
    },
};

use refkern_runtime::FindingKind;
use rustc_hash::FxHasher;

use super::{
    Rows,
    raw::{self, Scratch, len_of, meet},
};
use crate::core::{
    lock,
    order::{Tick, Turn},
    platform::Platform,
};

/// The most commands in flight, and the most bytes held back, but for the latest command's.
const MAX_FLIGHTS: usize = 4096;
const MAX_HELD_BYTES: usize = 1 << 30;

static FLIGHTS: Mutex<Flights> = Mutex::new(Flights { all: VecDeque::new(), held_bytes: 0 });
/// Spares waits and commands the lock. It is cleared only when all bytes have been delivered.
static IS_ANY: AtomicBool = AtomicBool::new(false);

struct Flights {
    /// Oldest first.
    all: VecDeque<Flight>,
    held_bytes: usize,
}

struct Flight {
    platform: &'static Platform,
    tick: Tick,
    call: &'static str,
    rows: Rows,
    span: Range<u64>,
    /// A hash of what the rows must still hold, unless an earlier flight will change them.
    hash: Option<u64>,
    /// The rows' new bytes, packed; `None` where the command read the rows.
    held: Option<Scratch>,
}

/// Watches the source of a non-blocking command.
///
/// # Safety
/// The rows must be valid now.
pub unsafe fn watch(turn: &Turn<'_>, rows: Rows) {
    // SAFETY: the caller vouches for them.
    let flight = Flight::new(turn, rows, Some(unsafe { hash(&rows) }), None);
    lock(&FLIGHTS).push(flight);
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
    let (flights, span) = (&mut *lock(&FLIGHTS), rows.span());
    flights.end(|flight| flight.held.is_none() && flight.overlaps(&rows, &span));
    let will_change = flights.all.iter().any(|flight| flight.overlaps(&rows, &span));
    // SAFETY: the caller vouches for them.
    let hash = if will_change { None } else { Some(unsafe { hash(&rows) }) };
    flights.push(Flight::new(turn, rows, hash, Some(bytes)));
}

/// A command is about to read these bytes, or they are about to be written or freed.
pub fn before_use(rows: &Rows, writes: bool) {
    if IS_ANY.load(SeqCst) {
        let span = rows.span();
        lock(&FLIGHTS)
            .end(|flight| (writes || flight.held.is_some()) && flight.overlaps(rows, &span));
    }
}

/// Ends the flights of the commands that the host now knows to have ended.
pub fn end_awaited() {
    if IS_ANY.load(SeqCst) {
        lock(&FLIGHTS).end(|flight| flight.tick.is_awaited());
    }
}

impl Flights {
    fn push(&mut self, flight: Flight) {
        while self.all.len() >= MAX_FLIGHTS || self.held_bytes > MAX_HELD_BYTES {
            let Some(oldest) = self.all.pop_front() else { break };
            oldest.platform.reporter.unchecked(format!(
                "a missing wait for {} may go unseen: too many commands have not been waited for",
                oldest.call
            ));
            self.held_bytes -= oldest.held_bytes();
            oldest.end();
        }
        self.held_bytes += flight.held_bytes();
        self.all.push_back(flight);
        IS_ANY.store(true, SeqCst);
    }

    /// Ends the flights that are due, and first the older ones whose bytes those would replace.
    fn end(&mut self, is_due: impl Fn(&Flight) -> bool) {
        let mut due: Vec<usize> = Vec::new();
        let mut due_bytes: Vec<&Flight> = Vec::new();
        for (index, flight) in self.all.iter().enumerate().rev() {
            let is_replaced = |later: &&Flight| flight.overlaps(&later.rows, &later.span);
            if is_due(flight) || flight.held.is_some() && due_bytes.iter().any(is_replaced) {
                due.push(index);
                // Only one without a hash was held back behind another.
                due_bytes.extend(Some(flight).filter(|flight| flight.hash.is_none()));
            }
        }
        for (ended, index) in due.into_iter().rev().enumerate() {
            if let Some(flight) = self.all.remove(index - ended) {
                self.held_bytes -= flight.held_bytes();
                flight.end();
            }
        }
        IS_ANY.store(!self.all.is_empty(), SeqCst);
    }
}

impl Flight {
    fn new(turn: &Turn<'_>, rows: Rows, hash: Option<u64>, held: Option<Scratch>) -> Flight {
        let (platform, tick, call) = (turn.platform, turn.tick.clone(), turn.call);
        Flight { platform, tick, call, rows, span: rows.span(), hash, held }
    }

    fn held_bytes(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.bytes().len())
    }

    /// `span` is that of `rows`.
    fn overlaps(&self, rows: &Rows, span: &Range<u64>) -> bool {
        meet(&self.span, span) && self.rows.overlap(rows)
    }

    /// Delivers the bytes, unless the host has misused the memory: it may be another's by now.
    fn end(self) {
        if !raw::is_readable(self.rows.runs()) {
            return self.report("frees");
        }
        // SAFETY: the rows are readable.
        if self.hash.is_some_and(|before| before != unsafe { hash(&self.rows) }) {
            return self.report("changes");
        }
        let Some(mut rest) = self.held.as_ref().map(Scratch::bytes) else { return };
        for run in self.rows.runs() {
            let row;
            (row, rest) = rest.split_at(len_of(&run));
            // SAFETY: whoever held the bytes back vouched for the rows until now.
            unsafe { raw::bytes_mut(&run) }.copy_from_slice(row);
        }
    }

    fn report(&self, verb: &str) {
        let (call, side) = (self.call, if self.held.is_some() { "destination" } else { "source" });
        let topic = format!(
            "the host {verb} the {side} of a non-blocking {call} before it has waited for that"
        );
        let place = format!(" ({} bytes at {:#x})", self.rows.bytes(), self.rows.start);
        self.platform.reporter.mistake(FindingKind::HostMisuse, None, topic, &place);
    }
}

/// # Safety
/// The rows must be readable.
unsafe fn hash(rows: &Rows) -> u64 {
    let mut hasher = FxHasher::default();
    // SAFETY: the caller vouches for them.
    rows.runs().for_each(|run| hasher.write(unsafe { raw::bytes(&run) }));
    hasher.finish()
}
