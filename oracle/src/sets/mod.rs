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
//! `images` reads and writes texels there.
//! `operands` finds where the order of operands matters, and `collective` what work-items exchange.
//! Where a kernel releases and acquires, `schedules` first tries each order of its atomics.
//! `retries` follows loops of compare-exchanges, and `commands` carries sets between launches.
//!
//! A pass rests on assumptions: which buffers are written, and which `hazards` there are. Passes
//! are repeated until one finds its own assumptions true.

mod access;
mod atomics;
mod cause;
mod certain;
mod code;
mod collective;
mod commands;
mod group;
mod hazards;
mod images;
mod indexer;
mod item;
mod memory;
mod operands;
mod ops;
mod pass;
mod path;
mod retries;
mod schedules;
mod shared;
mod value;

use std::{
    collections::TryReserveError,
    ops::Range as Ids,
    sync::{Mutex, PoisonError},
};

use refkern_ir::{AtomicOp, Space, Span};
use refkern_runtime::{
    Error, ErrorKind, Result,
    backend::{LaunchArg, Watchdog},
};
use rustc_hash::FxHashSet;

pub(crate) use self::{
    cause::Cause,
    commands::{Command, Results, Rows, explore},
    indexer::Dealing,
    memory::{Buffer, Initial, Page, Slot},
    value::{Format, Range, Set},
};
use self::{
    code::{Code, Site, Step},
    memory::{Actor, Tallies, Variables},
    pass::{Known, Pass},
    value::ObjectId,
};
use crate::{FloatRules, JudgeOptions, JudgedLaunch};

/// More passes than this, each of which finds new hazards, leave the launch undecided.
const MOST_PASSES: usize = 12;
const TIME_LIMIT: (Cause, Site) = (Cause::TimeLimit, Site::MAX);
const OUT_OF_MEMORY: (Cause, Site) = (Cause::OutOfMemory, Site::MAX);

/// What one launch may leave behind.
struct Ending<'a> {
    /// The buffers that it takes, each with its index, unless nothing is known of any buffer.
    changed: Option<Vec<(usize, Buffer<'a>)>>,
    doubts: Vec<(Cause, Span)>,
    /// Where each step is in the source.
    spans: Vec<Span>,
}

/// `variables` holds what earlier launches left, unless it is empty, and then what this one does.
fn search<'a>(
    launch: &JudgedLaunch<'a>,
    (rules, options, watchdog): (&FloatRules, &JudgeOptions<'_>, &Watchdog),
    before: &[Buffer<'a>],
    variables: &mut Variables,
) -> Result<Ending<'a>> {
    let Ok(code) = code::lower(launch, rules) else {
        let doubts = vec![(Cause::TooLarge, Span::NONE)];
        return Ok(Ending { changed: None, doubts, spans: Vec::new() });
    };
    if variables.contents.is_empty() {
        variables.clone_from(&code.variables);
    }
    // The reference's results give a good guess.
    let is_written = launch
        .buffers
        .iter()
        .enumerate()
        .map(|(id, buffer)| launch.may_write(id) && buffer.initial != Some(buffer.reference));
    let mut search = Search {
        launch,
        code: &code,
        variables,
        rules,
        options,
        watchdog,
        before,
        is_written: is_written.chain(variables.contents.iter().map(|_| true)).collect(),
        doubts: FxHashSet::default(),
    };
    let (outcome, mut doubts) = (search.run(), search.doubts);
    let first = launch.buffers.len();
    let changed = match outcome {
        Ok(buffers) if buffers.iter().any(Buffer::lacks_memory) => return Err(out_of_memory()),
        Ok(mut buffers) => {
            variables.keep(&buffers.split_off(first), first as ObjectId);
            Some(buffers.into_iter().enumerate().filter(|&(id, _)| launch.takes(id)).collect())
        }
        Err(OUT_OF_MEMORY) => return Err(out_of_memory()),
        Err(doubt) => {
            doubts.insert(doubt);
            None
        }
    };
    let span = |site: Site| code.spans.get(site as usize).copied().unwrap_or(Span::NONE);
    let doubts = doubts.into_iter().map(|(cause, site)| (cause, span(site))).collect();
    Ok(Ending { changed, doubts, spans: code.spans })
}

pub(crate) fn out_of_memory() -> Error {
    Error::new(ErrorKind::OutOfMemory, Cause::OutOfMemory.message())
}

/// How a pass allows for the order of atomics.
#[derive(Clone, Copy)]
enum Method<'t> {
    /// It takes all orders at once, with what an earlier pass counted if one did.
    Together(Option<&'t Tallies>),
    /// It tries each in turn.
    Schedules { joins_tickets: bool },
}

struct Search<'s, 'a> {
    launch: &'s JudgedLaunch<'a>,
    code: &'s Code,
    variables: &'s Variables,
    rules: &'s FloatRules,
    options: &'s JudgeOptions<'s>,
    watchdog: &'s Watchdog,
    /// What the launch's buffers hold at its start.
    before: &'s [Buffer<'a>],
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
        // A schedule knows no fence of images.
        if self.code.acquires && !self.code.objects.iter().any(|one| one.is_read_write_image) {
            let is_ticket = |step: &Step| {
                matches!(step, Step::Atomic { op: AtomicOp::Add | AtomicOp::Sub, to: Some(_), .. })
            };
            let has_tickets = self.code.steps.iter().any(is_ticket);
            for joins_tickets in has_tickets.then_some(true).into_iter().chain([false]) {
                if let Ok((buffers, _)) = self.settle(Method::Schedules { joins_tickets }) {
                    return Ok(buffers);
                }
            }
        }
        // While atomics are counted they return anything, so the count holds for every order.
        match self.settle(Method::Together(None))? {
            (buffers, Some(tallies)) => {
                drop(buffers);
                Ok(self.settle(Method::Together(Some(&tallies)))?.0)
            }
            (buffers, None) => Ok(buffers),
        }
    }

    fn buffers(&self, known: &Known) -> Result<Vec<Buffer<'a>>, TryReserveError> {
        let first = self.launch.buffers.len();
        let buffer = |id: usize| match self.launch.buffers.get(id) {
            Some(_) if !self.launch.takes(id) => Ok(Buffer::default()),
            Some(own) => {
                let mut buffer = self.before[id].try_clone()?;
                if known.is_written[id] {
                    buffer.add_pages(own.reference.len())?;
                }
                if known.is_lost[id] {
                    buffer.lose();
                }
                Ok(buffer)
            }
            None => self.variables.buffer(id - first, first as ObjectId, known.is_lost[id]),
        };
        (0..known.is_written.len()).map(buffer).collect()
    }

    /// The `read_write` images that are buffers too, so that no one flag of a barrier orders them.
    fn doubly_fenced(&self) -> impl Iterator<Item = ObjectId> {
        self.launch.args.iter().filter_map(|arg| match arg {
            LaunchArg::Pointer(to) if self.code.objects[to.buffer].is_read_write_image => {
                Some(to.buffer as ObjectId)
            }
            _ => None,
        })
    }

    /// Whether no work-group can see or change what another does, short of a fault.
    fn has_separate_groups(&self) -> bool {
        !self.code.steps.iter().any(
            |step| matches!(step, Step::Atomic { address, .. } if address.space != Space::Local),
        )
    }

    /// Forgets all that the other work-groups may have written, or may yet.
    fn keep_finished(&mut self, buffers: &mut [Buffer<'_>], mut finished: Vec<Ids<u64>>) {
        let grid = self.launch.grid;
        finished.retain(|ids| !ids.is_empty());
        finished.sort_by_key(|ids| ids.start);
        let is_finished = |item: u32| {
            let ([x, y, z], counts) = (grid.work_item_at(item.into()).group, grid.groups());
            let group = (z * counts[1] + y) * counts[0] + x;
            let run = finished.get(finished.partition_point(|ids| ids.end <= group));
            run.is_some_and(|ids| ids.contains(&group))
        };
        for (id, buffer) in buffers.iter_mut().enumerate() {
            if id >= self.launch.buffers.len() {
                buffer.lose();
            } else if self.launch.may_write(id) {
                buffer.keep_stores_of(is_finished);
            }
        }
        self.doubts.insert(TIME_LIMIT);
    }

    fn settle(
        &mut self,
        method: Method<'_>,
    ) -> Result<(Vec<Buffer<'a>>, Option<Tallies>), (Cause, Site)> {
        let is_lost = vec![false; self.is_written.len()];
        let mut known = Known { is_written: self.is_written.clone(), is_lost, ..Known::default() };
        known.hazards.unfenced.extend(self.doubly_fenced());
        for _ in 0..MOST_PASSES + self.is_written.len() {
            let is_counting =
                self.code.observes_atomics && matches!(method, Method::Together(None));
            let pass = Pass {
                code: self.code,
                grid: self.launch.grid,
                dealing: self.launch.dealing,
                rules: self.rules,
                known: &known,
                buffers: self.buffers(&known).map_err(|_| OUT_OF_MEMORY)?,
                sums: Mutex::default(),
                counted: if let Method::Together(counted) = method { counted } else { None },
                counting: is_counting.then(Mutex::default),
                watchdog: self.watchdog,
                is_stopped: false.into(),
                stops: Mutex::default(),
            };
            let notes = match method {
                Method::Together(_) => pass.run(self.options),
                Method::Schedules { joins_tickets } => schedules::run(&pass, joins_tickets),
            };
            let Pass { mut buffers, counting, stops, .. } = pass;
            let stops = stops.into_inner().unwrap_or_else(PoisonError::into_inner);
            self.doubts = notes.doubts;
            let is_cut_short = stops.given_up == Some(TIME_LIMIT) && self.has_separate_groups();
            if !is_cut_short {
                stops.given_up.map_or(Ok(()), Err)?;
            }

            stops.written.iter().for_each(|&id| self.is_written[id as usize] = true);
            let is_lost = known.is_lost.iter().zip(&buffers);
            let is_lost: Vec<bool> =
                is_lost.map(|(was, now)| *was || (now.is_lost() && now.is_read())).collect();
            let has_new_hazards = known.hazards.absorb(notes.hazards).map_err(|_| OUT_OF_MEMORY)?;
            let is_settled =
                !has_new_hazards && is_lost == known.is_lost && self.is_written == known.is_written;
            if is_cut_short {
                if !is_settled || is_counting {
                    return Err(TIME_LIMIT);
                }
                self.keep_finished(&mut buffers, notes.finished);
                return Ok((buffers, None));
            }
            if is_settled {
                let tallies =
                    counting.map(|all| all.into_inner().unwrap_or_else(PoisonError::into_inner));
                return Ok((buffers, tallies));
            }
            (known.is_written, known.is_lost) = (self.is_written.clone(), is_lost);
        }
        Err((Cause::Unsettled, Site::MAX))
    }
}
