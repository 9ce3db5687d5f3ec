//! The interpreter of sets: it runs a launch as every conforming device might, all at once.
//!
//! `code` flattens the kernel, `value` has the sets and `ops` computes with them. A `pass` hands
//! work-groups to threads, and `group` takes their work-items in turn. `item` runs one of those
//! over each `path` that it may take, and reaches `memory` through `access` and `shared`.
//!
//! A pass rests on assumptions: which buffers are written, and which accesses race. Passes are
//! repeated until one finds its own assumptions true.

mod access;
mod cause;
mod certain;
mod code;
mod group;
mod item;
mod memory;
mod ops;
mod pass;
mod path;
mod shared;
mod value;

use std::sync::{Mutex, PoisonError};

use refkern_ir::Span;
use refkern_runtime::{Result, backend::Watchdog};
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
use crate::{JudgeOptions, Latitude, Trial};

/// More passes than this, each of which finds new races, leave the launch undecided.
const MOST_PASSES: usize = 8;

/// What a launch may leave behind.
pub(crate) struct Results<'a> {
    /// Each of the trial's buffers, unless nothing is known of any.
    pub buffers: Option<Vec<Buffer<'a>>>,
    /// The gravest first.
    pub doubts: Vec<(Cause, Span)>,
    /// The place of each step in the source.
    pub spans: Vec<Span>,
}

pub(crate) fn explore<'a>(
    trial: &Trial<'a>,
    latitude: &Latitude,
    options: &JudgeOptions<'_>,
) -> Result<Results<'a>> {
    let code = code::lower(trial, latitude);
    let changed = trial.buffers.iter().map(|buffer| buffer.initial != Some(buffer.reference));
    let mut search = Search {
        trial,
        code: &code,
        latitude,
        options,
        watchdog: Watchdog::start(options.time_limit)?,
        is_written: changed.collect(),
        doubts: FxHashSet::default(),
    };
    let buffers = search.run().map_err(|doubt| search.doubts.insert(doubt)).ok();
    let mut doubts: Vec<_> = search.doubts.into_iter().collect();
    doubts.sort();
    let span = |site: Site| code.spans.get(site as usize).copied().unwrap_or(Span::NONE);
    let doubts = doubts.into_iter().map(|(cause, site)| (cause, span(site))).collect();
    Ok(Results { buffers, doubts, spans: code.spans })
}

struct Search<'s, 'a> {
    trial: &'s Trial<'a>,
    code: &'s Code,
    latitude: &'s Latitude,
    options: &'s JudgeOptions<'s>,
    watchdog: Watchdog,
    is_written: Vec<bool>,
    /// Those of the last pass.
    doubts: FxHashSet<(Cause, Site)>,
}

impl<'a> Search<'_, 'a> {
    fn run(&mut self) -> Result<Vec<Buffer<'a>>, (Cause, Site)> {
        let grid = self.trial.grid;
        if grid.item_count() >= Actor::MOST_GROUPS || grid.group_size() >= Actor::MOST_ITEMS {
            return Err((Cause::TooLarge, Site::MAX));
        }
        // While atomics are counted they return anything, so the count holds for every order.
        match self.settle(None)? {
            (_, Some(tallies)) => Ok(self.settle(Some(&tallies))?.0),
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
            let pass = Pass {
                code: self.code,
                grid: self.trial.grid,
                latitude: self.latitude,
                known: &known,
                buffers: self.trial.buffers.iter().enumerate().map(buffer).collect(),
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
            let learned = Known {
                is_written: self.is_written.clone(),
                is_lost: is_lost
                    .map(|(was, now)| *was || (now.is_lost() && now.is_read()))
                    .collect(),
                races: &known.races | &notes.races,
            };
            if learned == known {
                let tallies =
                    counting.map(|all| all.into_inner().unwrap_or_else(PoisonError::into_inner));
                return Ok((buffers, tallies));
            }
            known = learned;
        }
        Err((Cause::Unsettled, Site::MAX))
    }
}
