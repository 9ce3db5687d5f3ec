//! The interpreter of sets: it runs a launch as every conforming device might, all at once.
//!
//! Where a plain interpreter holds one number, this one holds a *set*: every value that a device
//! may have there. An exact op on single values gives a single value, and an inexact op widens its
//! result by the error that OpenCL permits. A device's result is wrong only if it lies outside the
//! set that ends up in its buffer.
//!
//! `code` flattens the kernel, `value` has the sets and `ops` computes with them. A `pass` hands
//! work-groups to threads, and `group` takes their work-items in turn. `item` runs one of those
//! over each `path` that it may take, and reaches `memory` through `access` and `shared`.
//! `operands` finds where the order of operands matters.
//!
//! A pass rests on assumptions: which buffers are written, and which `hazards` there are. Passes
//! are repeated until one finds its own assumptions true.

mod access;
mod cause;
mod certain;
mod code;
mod group;
mod hazards;
mod item;
mod memory;
mod operands;
mod ops;
mod pass;
mod path;
mod shared;
mod value;

use std::sync::{Mutex, PoisonError};

use refkern_ir::Span;
use refkern_runtime::{Error, ErrorKind, Result, backend::Watchdog};
use rustc_hash::FxHashSet;

pub(crate) use self::{
    cause::Cause,
    memory::{Buffer, Initial, Page, Slot},
    value::{Format, Range, Set},
};
use self::{
    code::{Code, Site},
    memory::{Actor, Tallies},
    pass::{Known, Pass},
};
use crate::{FloatRules, JudgeOptions, JudgedLaunch};

/// More passes than this, each of which finds new hazards, leave the launch undecided.
const MOST_PASSES: usize = 12;
const OUT_OF_MEMORY: (Cause, Site) = (Cause::OutOfMemory, Site::MAX);

/// What a launch may leave behind.
pub(crate) struct Results<'a> {
    /// Each of the launch's buffers, unless nothing is known of any.
    pub buffers: Option<Vec<Buffer<'a>>>,
    /// The gravest first.
    pub doubts: Vec<(Cause, Span)>,
    /// Where each step is in the source.
    pub spans: Vec<Span>,
}

pub(crate) fn explore<'a>(
    launch: &JudgedLaunch<'a>,
    rules: &FloatRules,
    options: &JudgeOptions<'_>,
) -> Result<Results<'a>> {
    let code = code::lower(launch, rules);
    let changed = launch.buffers.iter().map(|buffer| buffer.initial != Some(buffer.reference));
    let mut search = Search {
        launch,
        code: &code,
        rules,
        options,
        watchdog: Watchdog::start(options.time_limit)?,
        is_written: changed.collect(),
        doubts: FxHashSet::default(),
    };
    let buffers = match search.run() {
        Ok(buffers) => Some(buffers),
        Err(OUT_OF_MEMORY) => return Err(out_of_memory()),
        Err(doubt) => {
            search.doubts.insert(doubt);
            None
        }
    };
    let mut doubts: Vec<_> = search.doubts.into_iter().collect();
    doubts.sort();
    let span = |site: Site| code.spans.get(site as usize).copied().unwrap_or(Span::NONE);
    let doubts = doubts.into_iter().map(|(cause, site)| (cause, span(site))).collect();
    Ok(Results { buffers, doubts, spans: code.spans })
}

pub(crate) fn out_of_memory() -> Error {
    Error::new(ErrorKind::OutOfMemory, Cause::OutOfMemory.message())
}

struct Search<'s, 'a> {
    launch: &'s JudgedLaunch<'a>,
    code: &'s Code,
    rules: &'s FloatRules,
    options: &'s JudgeOptions<'s>,
    watchdog: Watchdog,
    is_written: Vec<bool>,
    /// Those of the last pass.
    doubts: FxHashSet<(Cause, Site)>,
}

impl<'a> Search<'_, 'a> {
    fn run(&mut self) -> Result<Vec<Buffer<'a>>, (Cause, Site)> {
        let grid = self.launch.grid;
        if grid.item_count() >= Actor::MOST_GROUPS || grid.group_size() >= Actor::MOST_ITEMS {
            return Err((Cause::TooLarge, Site::MAX));
        }
        // While atomics are counted they return anything, so the count holds for every order.
        match self.settle(None)? {
            (buffers, Some(tallies)) => {
                drop(buffers);
                Ok(self.settle(Some(&tallies))?.0)
            }
            (buffers, None) => Ok(buffers),
        }
    }

    fn settle(
        &mut self,
        counted: Option<&Tallies>,
    ) -> Result<(Vec<Buffer<'a>>, Option<Tallies>), (Cause, Site)> {
        let is_lost = vec![false; self.is_written.len()];
        let mut known = Known { is_written: self.is_written.clone(), is_lost, ..Known::default() };
        for _ in 0..MOST_PASSES + self.is_written.len() {
            let buffer =
                |(id, buffer)| Buffer::new(buffer, known.is_written[id], known.is_lost[id]);
            let buffers: Result<_, _> =
                self.launch.buffers.iter().enumerate().map(buffer).collect();
            let pass = Pass {
                code: self.code,
                grid: self.launch.grid,
                rules: self.rules,
                known: &known,
                buffers: buffers.map_err(|_| OUT_OF_MEMORY)?,
                counted,
                counting: (self.code.observes_atomics && counted.is_none()).then(Mutex::default),
                watchdog: &self.watchdog,
                is_stopped: false.into(),
                stops: Mutex::default(),
            };
            let notes = pass.run(self.options);
            let Pass { buffers, counting, stops, .. } = pass;
            let stops = stops.into_inner().unwrap_or_else(PoisonError::into_inner);
            self.doubts = notes.doubts;
            stops.given_up.map_or(Ok(()), Err)?;

            stops.written.iter().for_each(|&id| self.is_written[id as usize] = true);
            let is_lost = known.is_lost.iter().zip(&buffers);
            let is_lost: Vec<bool> =
                is_lost.map(|(was, now)| *was || (now.is_lost() && now.is_read())).collect();
            let has_new_hazards = known.hazards.absorb(notes.hazards).map_err(|_| OUT_OF_MEMORY)?;
            if !has_new_hazards && is_lost == known.is_lost && self.is_written == known.is_written {
                let tallies =
                    counting.map(|all| all.into_inner().unwrap_or_else(PoisonError::into_inner));
                return Ok((buffers, tallies));
            }
            (known.is_written, known.is_lost) = (self.is_written.clone(), is_lost);
        }
        Err((Cause::Unsettled, Site::MAX))
    }
}
