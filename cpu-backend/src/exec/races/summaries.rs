//! The summaries of one allocation, which a launch's threads share.

use std::{
    ops::Range,
    sync::atomic::{
        AtomicBool, AtomicU64,
        Ordering::{Acquire, Relaxed, Release},
    },
};

use refkern_runtime::{Result, Touch, backend::MAX_TRACED_RUNS};

use super::summary::{self, Accesses, Places, Visit, marks};
use crate::exec::{deal::lanes, pages::Pages};

/// The summaries of one cache line share a lock, which is this bit of the first.
const LOCK: u64 = summary::SPARE;
const LINE: usize = 8;
/// Summaries are known to be untouched in blocks of this many, so that a launch that touches little
/// of a large buffer costs little.
const BLOCK: usize = 4096;

pub struct Summaries {
    pages: Pages,
    pub granule_log: u32,
    is_touched: Box<[AtomicBool]>,
}

/// A locked line.
struct Held<'a>(&'a [AtomicU64]);

impl Held<'_> {
    #[inline]
    fn update(&self, position: usize, next: impl FnOnce(u64) -> u64) -> u64 {
        let old = self.0[position].load(Relaxed);
        let new = next(old & !LOCK);
        self.0[position].store(new | old & LOCK, Relaxed);
        new
    }
}

impl Drop for Held<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0[0].store(self.0[0].load(Relaxed) & !LOCK, Release);
    }
}

fn is_fresh(summary: u64) -> bool {
    summary::suspicion(summary).is_some_and(|own| own & marks::FRESH != 0)
}

impl Summaries {
    pub fn new(bytes: usize, granule_log: u32) -> Result<Summaries> {
        let count = bytes.div_ceil(1 << granule_log).max(1).next_multiple_of(LINE);
        let is_touched = (0..count.div_ceil(BLOCK)).map(|_| AtomicBool::new(false)).collect();
        Ok(Summaries { pages: Pages::zeroed(count * 8)?, granule_log, is_touched })
    }

    /// A granule's summary, which is about to be updated.
    #[inline]
    fn peek(&self, granule: usize) -> u64 {
        let word = &self.pages.words()[granule];
        if !self.is_touched[granule / BLOCK].load(Relaxed) {
            // A new page that is read before it is written faults twice.
            word.fetch_add(0, Relaxed);
            self.is_touched[granule / BLOCK].store(true, Relaxed);
        }
        word.load(Relaxed) & !LOCK
    }

    #[inline]
    fn lock(&self, line: usize) -> Held<'_> {
        let words = &self.pages.words()[line * LINE..][..LINE];
        while words[0].fetch_or(LOCK, Acquire) & LOCK != 0 {
            std::thread::yield_now();
        }
        Held(words)
    }

    #[inline]
    pub fn get(&self, granule: usize) -> u64 {
        self.pages.words()[granule].load(Relaxed) & !LOCK
    }

    pub fn update(&self, granule: usize, next: impl FnOnce(u64) -> u64) -> u64 {
        self.peek(granule);
        self.lock(granule / LINE).update(granule % LINE, next)
    }

    /// Gives whether any granule has come under suspicion.
    #[inline]
    pub fn visit(&self, visit: Visit, accesses: &Accesses<'_>, is_copy: bool) -> bool {
        let next = |summary, id| visit.anywhere(summary, id, is_copy);
        if let Some((row, first_id)) = accesses.as_row(self.granule_log) {
            return self.visit_run(row, first_id, 1, next);
        }
        if accesses.bytes > 1 << self.granule_log {
            let mut is_suspect = false;
            for lane in lanes(accesses.mask) {
                let run = summary::granules(&accesses.range(lane), self.granule_log);
                is_suspect |= self.visit_run(run, accesses.first_id + lane as u64, 0, next);
            }
            return is_suspect;
        }
        if !matches!(accesses.places, Places::Stride(_)) {
            // The lanes' cache misses overlap here. Behind a lock each would wait for the last.
            let first = |lane| self.peek((accesses.range(lane).start >> self.granule_log) as usize);
            std::hint::black_box(lanes(accesses.mask).fold(0, |all, lane| all | first(lane)));
        }
        let (mut held, mut line, mut is_suspect) = (None, usize::MAX, false);
        accesses.for_each_granule(
            self.granule_log,
            #[inline(always)]
            |granule, id| {
                if granule / LINE != line {
                    // An access that changes nothing needs no lock: it counts as made at this load.
                    let seen = self.peek(granule);
                    if next(seen, id) == seen {
                        return;
                    }
                    (held, line) = (None, granule / LINE);
                }
                let held = held.get_or_insert_with(|| self.lock(line));
                is_suspect |= is_fresh(held.update(granule % LINE, |summary| next(summary, id)));
            },
        );
        is_suspect
    }

    /// Visits neighbouring granules, by work-items whose numbers lie `step` apart.
    #[inline]
    fn visit_run(
        &self,
        mut run: Range<usize>,
        mut id: u64,
        step: u64,
        next: impl Fn(u64, u64) -> u64,
    ) -> bool {
        let mut is_suspect = false;
        while !run.is_empty() {
            let seen = self.peek(run.start);
            if next(seen, id) == seen {
                (run.start, id) = (run.start + 1, id + step);
                continue;
            }
            let line = run.start / LINE;
            let (held, end) = (self.lock(line), run.end.min((line + 1) * LINE));
            for granule in run.start..end {
                is_suspect |= is_fresh(held.update(granule % LINE, |summary| next(summary, id)));
                id += step;
            }
            run.start = end;
        }
        is_suspect
    }

    /// Each block that may have been touched, and its first granule.
    fn blocks(&self) -> impl Iterator<Item = (usize, &[AtomicU64])> {
        let blocks = (0..).step_by(BLOCK).zip(self.pages.words().chunks(BLOCK));
        blocks.zip(&self.is_touched).filter(|(_, own)| own.load(Relaxed)).map(|(block, _)| block)
    }

    /// Forgets all accesses, and gives each suspect granule new marks. No thread may be running.
    pub fn restart(&self, mut next: impl FnMut(u8) -> u8) {
        for word in self.blocks().flat_map(|(_, words)| words) {
            let marks = summary::suspicion(word.load(Relaxed)).map(&mut next);
            word.store(marks.map_or(0, |marks| summary::with_marks(0, marks)), Relaxed);
        }
    }

    /// The first runs of bytes that were read, and of those written, in memory at `address`.
    pub fn touches(&self, address: u64) -> Vec<Touch> {
        let mut touches: Vec<Touch> = Vec::new();
        for writes in [false, true] {
            let first = touches.len();
            let granules = self.blocks().flat_map(|(start, words)| (start as u64..).zip(words));
            for (granule, _) in
                granules.filter(|(_, word)| summary::was_touched(word.load(Relaxed), writes))
            {
                let [start, end] =
                    [granule, granule + 1].map(|at| address + (at << self.granule_log));
                match &mut touches[first..] {
                    [.., last] if last.addresses.end == start => last.addresses.end = end,
                    own if own.len() == MAX_TRACED_RUNS => break,
                    _ => touches.push(Touch { addresses: start..end, writes }),
                }
            }
        }
        touches
    }
}
