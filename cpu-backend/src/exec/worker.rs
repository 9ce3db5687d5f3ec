//! One thread's part of a launch. It allocates once, and then only calls the compiled kernel.

use refkern_runtime::{Result, backend::IeeeMode};

use super::{
    aligned::Aligned,
    check::{Checker, StoredCauses},
    deal::Gangs,
    divergence,
    log::Log,
    run::Run,
    turn::{State, work_item},
};
use crate::{
    abi::{Context, ObjectEntry, journal::Cursor},
    bindings::context_bytes,
    variant::Variant,
};

/// Gangs for one call where they are not a work-group's: few enough to stay in the cache.
const BATCH: u64 = 128;
/// Stack for the runtime and the math library, beyond the kernel's own frame.
const STACK_MARGIN: usize = 256 << 10;

pub(super) fn work(run: &Run<'_>) -> Result<Log> {
    let stack = run.compiled.code.stack_bytes + STACK_MARGIN;
    let Some(first) = run.claim() else { return Ok(Log::default()) };
    stacker::maybe_grow(stack, 2 * stack, || {
        let _mode = IeeeMode::enter();
        let mut worker = Worker::new(run)?;
        let mut units = first;
        while worker.run(units)
            && let Some(more) = run.claim()
        {
            units = more;
        }
        if let Some(checker) = worker.checker {
            checker.tallies.finish(&run.compiled.tables, &run.launch.grid, &mut worker.log);
            worker.log.races = checker.follower.map(|follower| follower.pairs).unwrap_or_default();
        }
        Ok(worker.log)
    })
}

struct Worker<'a> {
    run: &'a Run<'a>,
    /// A [`Context`], and then the by-value arguments.
    context: Aligned,
    /// Local memory, its shadow in checked mode, and then the frames.
    memory: Aligned,
    entries: Vec<ObjectEntry>,
    gangs: Gangs,
    /// The size of the group that the gangs hold, if they hold one.
    dealt: [u64; 3],
    log: Log,
    checker: Option<Checker<'a>>,
}

impl<'a> Worker<'a> {
    fn new(run: &'a Run<'a>) -> Result<Worker<'a>> {
        let compiled = run.compiled;
        let mut context = Aligned::zeroed(compiled.tables.context_bytes as usize)?;
        for (arg, place) in run.launch.args.iter().zip(&compiled.tables.argument_places) {
            let room = context.bytes()[place.clone()].iter_mut();
            room.zip(context_bytes(arg).iter()).for_each(|(to, from)| *to = *from);
        }
        let gangs = Gangs::new(compiled.variant, &compiled.tables);
        let mut memory = Aligned::zeroed(run.frames_offset() + compiled.frames_bytes())?;
        let local_address = memory.bytes().as_ptr().addr() as u64;
        Ok(Worker {
            run,
            context,
            memory,
            entries: Vec::new(),
            gangs,
            dealt: [0; 3],
            log: Log::default(),
            checker: run.suspicions.map(|suspicions| Checker::new(run, suspicions, local_address)),
        })
    }

    /// Gives whether the launch still has time.
    fn run(&mut self, mut units: std::ops::Range<u64>) -> bool {
        let (run, grid) = (self.run, &self.run.launch.grid);
        let (variant, groups) = (run.compiled.variant, grid.groups());
        let local_memory = self.memory.bytes().as_mut_ptr();
        self.entries.clear();
        self.entries.extend(run.objects.placed.iter().map(|object| object.entry(local_memory)));
        let mut group = if variant.grouped { grid.work_item(units.start, 0).group } else { [0; 3] };
        while !units.is_empty() {
            let end =
                if variant.grouped { units.start + 1 } else { units.end.min(units.start + BATCH) };
            if !variant.grouped {
                self.gangs.deal(Variant::extent(false, grid), units.start..end);
            } else if let size = grid.local_size_of(group)
                && size != self.dealt
            {
                self.gangs.deal(size, 0..variant.gangs_in(size));
                self.dealt = size;
            }
            run.answer(Some(run.kernel));
            if run.watchdog.expired() {
                let first = self.gangs.records().next().expect("a unit has a gang");
                self.log.interrupted = Some((None, work_item(run, group, first, 0)));
            } else if run.begins(units.start) {
                self.log.tallies.start_group(units.start);
                if let Some(checker) = self.checker.as_mut().filter(|_| variant.grouped) {
                    checker.filter.start_group(units.start, self.dealt);
                }
                self.call(group, groups, local_memory);
            }
            if self.log.interrupted.is_some() {
                return false;
            }
            units.start = end;
            for dim in 0..3 {
                group[dim] = if group[dim] + 1 < groups[dim] { group[dim] + 1 } else { 0 };
                if group[dim] != 0 {
                    break;
                }
            }
        }
        true
    }

    /// Runs the gangs that have been dealt.
    fn call(&mut self, group: [u64; 3], groups: [u64; 3], local_memory: *mut u8) {
        let (run, grid) = (self.run, &self.run.launch.grid);
        let closed = Cursor { next: std::ptr::null_mut(), end: std::ptr::null_mut() };
        let journals =
            self.checker.as_mut().map_or([closed; 2], |checker| checker.lend_journals(run));
        let mut state = State {
            run,
            log: &mut self.log,
            checker: self.checker.as_mut(),
            local_memory,
            group,
            stranded: Vec::new(),
            trapped: Vec::new(),
            causes: StoredCauses::default(),
            unfenced: Default::default(),
        };
        let gangs = self.gangs.words.as_mut_ptr_range();
        let context = self.context.bytes().as_mut_ptr().cast::<Context>();
        // SAFETY: `context` has the room and the alignment, and `local_memory` starts `memory`.
        // The code was compiled for this variant. It reaches only the context, the gangs, the
        // frames, the journals, and what `entries` and the services bound; all of which outlive the
        // call.
        let (diverged, journals) = unsafe {
            let local_bytes = run.objects.local_bytes;
            local_memory.write_bytes(0, local_bytes);
            local_memory.add(local_bytes).write_bytes(u8::MAX, run.frames_offset() - local_bytes);
            context.write(Context {
                services: (&raw mut state).cast(),
                interrupt: run.watchdog.attention(),
                objects: self.entries.as_ptr(),
                gangs: gangs.start.cast(),
                gangs_end: gangs.end.cast(),
                frames: local_memory.add(run.frames_offset()),
                resume: 0,
                first_to_stop: gangs.start.cast(),
                first_frame: local_memory.add(run.frames_offset()),
                has_stopped: 0,
                has_given_way: 0,
                diverged: 0,
                has_causes: 0,
                dims: grid.dims.into(),
                global: grid.global,
                offset: grid.offset,
                groups,
                group,
                journals,
                must_stop: 0,
            });
            (run.compiled.code.entry)(context);
            ((*context).diverged != 0, (*context).journals)
        };
        let is_divergent = diverged && state.log.interrupted.is_none();
        let missed =
            if is_divergent { divergence::report(&mut state, &self.gangs) } else { Vec::new() };
        let has_trapped = !state.trapped.is_empty();
        if let Some(checker) = &mut self.checker {
            checker.filter.take_back(journals, &checker.copies);
            checker.filter.end_call(&checker.copies);
            checker.follower.iter_mut().for_each(|follower| follower.end_call(&missed));
            let is_complete = !diverged && !has_trapped && self.log.interrupted.is_none();
            checker.copies.end_group(&run.compiled.tables, &mut self.log, is_complete);
        }
    }
}
