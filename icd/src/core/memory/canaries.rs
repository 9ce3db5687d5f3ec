//! Seeing what the host writes directly to device USM, so that it counts as initialised.
//!
//! Between commands, the bytes that nobody has written hold *canaries*: numbers made from their
//! addresses. Before a command, they are lifted: those that are intact become zeros again, and the
//! others count as written. A search for bytes that are not zero would miss the zeros that the host
//! writes.

use std::{
    collections::BTreeMap,
    mem,
    ops::Range,
    sync::{Arc, Mutex},
};

use super::{
    Storage,
    raw::{self, len_of},
};
use crate::core::{error::Result, lock, platform::Platform};

/// Canaries are laid in whole words, and judged in aligned pairs of them where there are pairs.
const WORD: u64 = 4;
const PAIR: u64 = 8;
/// Laying this many bytes takes less time than a checked launch does, so it is always done.
const SMALL_BYTES: usize = 64 << 10;
/// The most bytes that are laid in one allocation, apart from those.
const BUDGET_BYTES: usize = 1 << 30;

pub(super) struct Canaries(Mutex<State>);

#[derive(Default)]
struct State {
    /// The first address and the end of each run of canaries.
    laid: BTreeMap<u64, u64>,
    /// Where they are to be laid again, once no command uses the memory.
    lifted: Vec<Range<u64>>,
    users: usize,
    spent_bytes: usize,
}

/// While this lives, no canaries are laid in an allocation.
#[derive(Default)]
#[must_use]
pub struct Lifted(Option<(Arc<Storage>, &'static Platform)>);

/// As a `float`, or half of a `double`, it is finite: a library may multiply it by zero.
fn canary(address: u64) -> [u8; WORD as usize] {
    let mixed = (address.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 32) as u32;
    (mixed & !(1 << 30) | 1).to_le_bytes()
}

/// # Safety
/// The run must be whole words of a live allocation, which no command is using.
unsafe fn words<'a>(run: &Range<u64>) -> impl Iterator<Item = (u64, &'a mut [u8; WORD as usize])> {
    // SAFETY: the caller vouches for them.
    (run.start..).step_by(WORD as usize).zip(unsafe { raw::bytes_mut(run) }.as_chunks_mut().0)
}

/// Adds `next` to runs that rise.
fn extend(runs: &mut Vec<Range<u64>>, next: Range<u64>) {
    match runs.last_mut() {
        Some(last) if last.end == next.start => last.end = next.end,
        _ => runs.push(next),
    }
}

impl Canaries {
    /// For memory that is new.
    pub fn laid_in(storage: &Storage, platform: &Platform) -> Result<Canaries> {
        let mut state = State { lifted: vec![storage.addresses.clone()], ..State::default() };
        state.lay(storage, platform)?;
        Ok(Canaries(Mutex::new(state)))
    }
}

impl State {
    /// Lays canaries in the lifted words that are still unwritten and zero.
    fn lay(&mut self, storage: &Storage, platform: &Platform) -> Result {
        let mut unwritten = Vec::new();
        for run in mem::take(&mut self.lifted) {
            let parts = storage.part(&run)?.unwritten_bytes()?.into_iter();
            unwritten
                .extend(parts.map(|at| run.start + at.start as u64..run.start + at.end as u64));
        }
        let bytes = unwritten.iter().map(len_of).sum();
        self.spent_bytes += if bytes > SMALL_BYTES { bytes } else { 0 };
        if self.spent_bytes > BUDGET_BYTES && bytes > SMALL_BYTES {
            platform.reporter.unchecked(
                "much unwritten device USM counts as initialised, since the host may write a CPU's \
                 device USM unseen; as a GPU, the device checks all of it"
                    .to_owned(),
            );
            return unwritten.iter().try_for_each(|run| storage.define(run));
        }
        let mut laid = Vec::new();
        for run in unwritten {
            let run = run.start.next_multiple_of(WORD)..run.end / WORD * WORD;
            if run.is_empty() {
                continue;
            }
            // SAFETY: they are the storage's, and no command has it.
            for (address, word) in unsafe { words(&run) }.filter(|(_, word)| **word == [0; 4]) {
                *word = canary(address);
                extend(&mut laid, address..address + WORD);
            }
        }
        self.laid.extend(laid.into_iter().map(|run| (run.start, run.end)));
        Ok(())
    }

    /// Takes the parts of the runs that lie in `span` off the list.
    fn take(&mut self, span: Range<u64>) -> Vec<Range<u64>> {
        if span.is_empty() {
            return Vec::new();
        }
        for cut in [span.start, span.end] {
            if let Some((_, end)) =
                self.laid.range_mut(..cut).next_back().filter(|run| *run.1 > cut)
            {
                let rest = mem::replace(end, cut);
                self.laid.insert(cut, rest);
            }
        }
        self.laid.extract_if(span, |_, _| true).map(|(start, end)| start..end).collect()
    }

    /// Makes the run's intact canaries zeros, and gives the parts that the host has written.
    fn lift(&mut self, run: Range<u64>) -> Vec<Range<u64>> {
        let (mut written, mut start) = (Vec::new(), run.start);
        while start < run.end {
            let pair = start..(start / PAIR * PAIR + PAIR).min(run.end);
            start = pair.end;
            // SAFETY: they are the storage's, and a command lifts all that it uses.
            let words = || unsafe { words(&pair) };
            if words().all(|(address, word)| *word == canary(address)) {
                words().for_each(|(_, word)| *word = [0; 4]);
            } else {
                extend(&mut written, pair);
            }
        }
        self.lifted.push(run);
        written
    }
}

impl Storage {
    /// A command is about to use these bytes. If `is_defined`, it writes them all with values that
    /// are initialised.
    pub fn lift_canaries(
        self: &Arc<Storage>,
        platform: &'static Platform,
        span: &Range<u64>,
        is_defined: bool,
    ) -> Result<Lifted> {
        let Some(Canaries(state)) = &self.canaries else { return Ok(Lifted::default()) };
        // Made first, so that it is dropped after the lock.
        let lifted = Lifted(Some((Arc::clone(self), platform)));
        let state = &mut *lock(state);
        state.users += 1;
        if is_defined {
            state.take(span.start.next_multiple_of(PAIR)..span.end / PAIR * PAIR);
        }
        for run in state.take(span.start / PAIR * PAIR..span.end.next_multiple_of(PAIR)) {
            state.lift(run).iter().try_for_each(|written| self.define(written))?;
        }
        Ok(lifted)
    }

    /// Whether any of its bytes has a canary, or is to get one again.
    pub fn has_canaries(&self) -> bool {
        self.canaries.as_ref().is_some_and(|Canaries(state)| {
            let state = lock(state);
            !state.laid.is_empty() || !state.lifted.is_empty()
        })
    }

    fn part(&self, addresses: &Range<u64>) -> Result<refkern_runtime::Buffer<u8>> {
        let offset = (addresses.start - self.addresses.start) as usize;
        Ok(self.bytes.slice(offset..offset + len_of(addresses))?)
    }

    fn define(&self, addresses: &Range<u64>) -> Result {
        Ok(self.part(addresses)?.write().map(drop)?)
    }
}

impl Drop for Lifted {
    fn drop(&mut self) {
        let Some((storage, platform)) = &self.0 else { return };
        let Some(Canaries(state)) = &storage.canaries else { return };
        let state = &mut *lock(state);
        state.users -= 1;
        if state.users == 0
            && let Err(why) = state.lay(storage, platform)
        {
            platform.reporter.trouble(format!("device USM cannot be watched: {}", why.reason));
        }
    }
}
