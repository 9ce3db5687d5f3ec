//! One side of a non-blocking command, in memory that the host can reach: a source that is watched,
//! or a destination whose bytes are held back.

use std::hash::Hasher;

use refkern_runtime::FindingKind;
use rustc_hash::FxHasher;

use super::{
    Rows,
    raw::{self, Scratch, len_of},
};
use crate::core::{
    order::{Tick, Turn},
    platform::Platform,
};

/// A loan goes over all of a flight's bytes. So a flight is lent at most this often, and less often
/// if the loans would come to more than this many bytes, but at least once.
const MAX_LOANS: usize = 16;
const MAX_LENT_BYTES: usize = 16 << 20;

pub struct Flight {
    platform: &'static Platform,
    pub tick: Tick,
    call: &'static str,
    pub rows: Rows,
    /// A hash of what the rows must still hold, unless another flight was changing them.
    hash: Option<u64>,
    /// The rows' new bytes, packed; `None` for a source. During a loan it has the old bytes.
    held: Option<Scratch>,
    /// How many commands have it on loan now, and how many more may.
    loans: usize,
    loans_left: usize,
}

impl Flight {
    /// # Safety
    /// The rows must be valid now. With `held`, they may be written until the flight ends.
    pub unsafe fn new(
        turn: &Turn<'_>,
        rows: Rows,
        held: Option<Scratch>,
        is_watched: bool,
    ) -> Flight {
        let (platform, tick, call) = (turn.platform, turn.tick.clone(), turn.call);
        // SAFETY: the caller vouches for them.
        let hash = if is_watched { Some(unsafe { hash(&rows) }) } else { None };
        let loans_left = (MAX_LENT_BYTES / rows.bytes().max(1)).clamp(1, MAX_LOANS);
        Flight { platform, tick, call, rows, hash, held, loans: 0, loans_left }
    }

    pub fn is_destination(&self) -> bool {
        self.held.is_some()
    }

    pub fn is_watched(&self) -> bool {
        self.hash.is_some()
    }

    pub fn is_lent(&self) -> bool {
        self.loans > 0
    }

    pub fn can_be_lent(&self) -> bool {
        self.loans_left > 0
    }

    pub fn held_bytes(&self) -> usize {
        self.held.as_ref().map_or(0, |held| held.bytes().len())
    }

    /// Gives `false`, with a finding, if the host has misused the memory. It may then be another's.
    pub fn check(&self) -> bool {
        if self.is_lent() {
            return true;
        }
        let is_readable = raw::is_readable(self.rows.runs());
        // SAFETY: the rows are read only if they are readable.
        if is_readable && self.hash.is_none_or(|before| before == unsafe { hash(&self.rows) }) {
            return true;
        }
        let misuse = if is_readable { "changes" } else { "frees" };
        let (call, side) = (self.call, if self.held.is_some() { "destination" } else { "source" });
        let topic = format!(
            "the host {misuse} the {side} of a non-blocking {call} before it has waited for that"
        );
        let place = format!(" ({} bytes at {:#x})", self.rows.bytes(), self.rows.start);
        self.platform.reporter.mistake(FindingKind::HostMisuse, None, topic, &place);
        false
    }

    /// Puts the held bytes in place, and stops watching. [`check`](Self::check) has just passed.
    pub fn lend(&mut self) {
        if !self.is_lent() {
            self.swap();
        }
        (self.loans, self.loans_left) = (self.loans + 1, self.loans_left.saturating_sub(1));
    }

    /// Ends a loan. Gives `false` if the host has unmapped the memory meanwhile.
    pub fn take_back(&mut self) -> bool {
        self.loans -= 1;
        if !self.is_lent() {
            if !raw::is_readable(self.rows.runs()) {
                return false;
            }
            self.swap();
        }
        true
    }

    /// Watches what the rows hold now. [`take_back`](Self::take_back) has just passed.
    pub fn watch_again(&mut self) {
        if self.is_watched() && !self.is_lent() {
            // SAFETY: the rows have just been found readable.
            self.hash = Some(unsafe { hash(&self.rows) });
        }
    }

    /// Leaves the held bytes in place for good. [`check`](Self::check) has just passed.
    pub fn deliver(mut self) {
        self.lend();
    }

    /// Says that it ends before the host has waited.
    pub fn report_early_end(&self, why: &str) {
        let message = format!("a missing wait for {} may go unseen: {why}", self.call);
        self.platform.reporter.unchecked(message);
    }

    fn swap(&mut self) {
        let Some(mut rest) = self.held.as_mut().map(Scratch::bytes_mut) else { return };
        for run in self.rows.runs() {
            let row;
            (row, rest) = rest.split_at_mut(len_of(&run));
            // SAFETY: the flight's maker vouched for the rows until it ends.
            unsafe { raw::bytes_mut(&run) }.swap_with_slice(row);
        }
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
