//! The [`Backend`], and the cache of each kernel's compiled variants.

use std::{
    num::NonZero,
    sync::{Arc, Mutex, PoisonError},
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use refkern_ir::{FunctionId, Verified};
use refkern_runtime::{
    DeviceInfo, DeviceKind, Error, ErrorKind, FindingKind, Program, Report, Result,
    backend::{
        Backend, Compilation, Executable, Findings, Grid, IeeeMode, Launch, LaunchOutline,
        compile_limit,
    },
};

use crate::{
    exec,
    pipeline::{Compiled, Widened},
    variant::{Needs, Variant, WIDTHS},
    width,
};

const MAX_THREADS: usize = 1024;
/// Variants kept for one kernel; the one used longest ago makes room.
const CACHED_VARIANTS: usize = 16;

/// Settings of the CPU device. None changes what a correct kernel computes.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct CpuOptions {
    /// Threads for one launch; by default one for each core.
    pub threads: Option<usize>,
    /// Work-items in lock step: 4, 8, 16 or 32. By default it is chosen for each kernel.
    pub gang_width: Option<u32>,
    /// Compiles several times sooner, to code that is several times slower: for tiny launches.
    pub quick_compile: bool,
}

/// The SIMD JIT.
pub struct CpuBackend {
    info: DeviceInfo,
    options: CpuOptions,
    /// The threads that help the one which runs a launch.
    helpers: Option<Arc<Helpers>>,
}

struct Helpers {
    pool: ThreadPool,
    /// A forked child has the pool but not its threads, and so works alone.
    process: u32,
}

impl CpuBackend {
    /// Starts the device and its threads.
    pub fn new(options: CpuOptions) -> Result<CpuBackend> {
        let cores =
            || std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        let threads = options.threads.unwrap_or_else(cores);
        if !(1..=MAX_THREADS).contains(&threads) {
            let message =
                format!("the thread count is {threads}; it must be from 1 to {MAX_THREADS}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        if let Some(width) = options.gang_width.filter(|width| !WIDTHS.contains(width)) {
            let message = format!("the gang width is {width}; it must be one of {WIDTHS:?}");
            return Err(Error::new(ErrorKind::Limit, message));
        }
        let pool = || {
            ThreadPoolBuilder::new()
                .num_threads(threads - 1)
                .thread_name(|i| format!("refkern-cpu-{i}"))
                .build()
                .map(|pool| Helpers { pool, process: std::process::id() })
        };
        let helpers = (threads > 1).then(pool).transpose().map_err(|error| {
            Error::new(ErrorKind::OutOfMemory, format!("cannot start {threads} threads: {error}"))
        })?;
        let mut info = DeviceInfo::new("cpu", DeviceKind::Cpu);
        info.compute_units = threads as u32;
        Ok(CpuBackend { info, options, helpers: helpers.map(Arc::new) })
    }

    /// The assembly that a launch on this grid would run.
    pub fn disassemble(
        &self,
        program: &Program,
        kernel: FunctionId,
        grid: &Grid,
    ) -> Result<String> {
        let widened = self.kernel(program, kernel)?.recipe.widen(grid, None, &mut None)?;
        let compiled = widened.compile(self.options.quick_compile, true)?;
        let assembly = compiled.code.assembly.as_deref().unwrap_or("");
        Ok(format!("; gangs of {} work-items\n{assembly}", compiled.variant.width))
    }

    fn kernel(&self, program: &Program, id: FunctionId) -> Result<Kernel> {
        if program.module().kernels().all(|(kernel, _)| kernel != id) {
            return Err(Error::new(
                ErrorKind::NoKernel,
                format!("{id} is no kernel of the program"),
            ));
        }
        let module = program
            .module()
            .expanded()
            .map_err(|error| Error::new(ErrorKind::Limit, error.to_string()))?;
        let recipe = Recipe { needs: Needs::of(&module, id), module, id, options: self.options };
        Ok(Kernel { recipe, helpers: self.helpers.clone(), variants: Mutex::default() })
    }
}

impl Backend for CpuBackend {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        Ok(Box::new(self.kernel(program, kernel)?))
    }
}

struct Kernel {
    recipe: Recipe,
    helpers: Option<Arc<Helpers>>,
    variants: Mutex<Variants>,
}

/// All that a variant is compiled from, but for the launch.
#[derive(Clone)]
struct Recipe {
    module: Verified,
    id: FunctionId,
    needs: Needs,
    options: CpuOptions,
}

/// A variant that has just been compiled.
struct Fresh {
    compiled: Compiled,
    checked: bool,
    best_width: Option<u32>,
}

#[derive(Default)]
struct Variants {
    /// What the kernel's fast and checked code ask for, once they have been looked at.
    best_widths: [Option<u32>; 2],
    /// The most recently used comes last.
    compiled: Vec<Arc<Compiled>>,
    /// One that outlasted a launch's time limit. No other is started beside it.
    overdue: Option<Compilation<Result<Fresh>>>,
}

impl Variants {
    fn add(&mut self, fresh: Fresh) -> Arc<Compiled> {
        self.best_widths[usize::from(fresh.checked)] = fresh.best_width;
        if self.compiled.len() == CACHED_VARIANTS {
            self.compiled.remove(0);
        }
        let compiled = Arc::new(fresh.compiled);
        self.compiled.push(compiled.clone());
        compiled
    }
}

impl Recipe {
    fn variant(&self, grid: &Grid, best_width: u32) -> Variant {
        let useful = || best_width.min(Variant::widest_useful(self.needs, grid));
        Variant::new(self.needs, grid, self.options.gang_width.unwrap_or_else(useful))
    }

    fn widen(
        &self,
        grid: &Grid,
        checked: Option<&Launch<'_>>,
        best_width: &mut Option<u32>,
    ) -> Result<Widened> {
        let widen = |variant| Widened::new(&self.module, self.id, variant, checked);
        let trial = widen(self.variant(grid, best_width.unwrap_or(width::TRIAL)))?;
        let chosen = self.variant(grid, *best_width.get_or_insert_with(|| width::best(&trial)));
        if chosen == trial.variant { Ok(trial) } else { widen(chosen) }
    }

    fn compile(&self, launch: &Launch<'_>, mut best_width: Option<u32>) -> Result<Fresh> {
        let checked = launch.checked;
        let widened = self.widen(&launch.grid, checked.then_some(launch), &mut best_width)?;
        let compiled = widened.compile(self.options.quick_compile, false)?;
        Ok(Fresh { compiled, checked, best_width })
    }
}

impl Kernel {
    /// The code for a launch, unless compiling it takes longer than the launch's time limit.
    fn compiled(&self, launch: &Launch<'_>) -> Result<Option<Arc<Compiled>>> {
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            let best_width = variants.best_widths[usize::from(launch.checked)];
            let wanted = best_width.map(|width| self.recipe.variant(&launch.grid, width));
            let fits = |known: &Arc<Compiled>| Some(known.variant) == wanted && known.suits(launch);
            if let Some(position) = variants.compiled.iter().position(fits) {
                variants.compiled[position..].rotate_left(1);
                return Ok(variants.compiled.last().cloned());
            }
            let is_for_this_launch = variants.overdue.is_none();
            let compilation = match variants.overdue.take() {
                Some(overdue) => overdue,
                None if launch.time_limit.is_none() => {
                    return Ok(Some(variants.add(self.recipe.compile(launch, best_width)?)));
                }
                None => {
                    let (recipe, outline) = (self.recipe.clone(), LaunchOutline::of(launch));
                    Compilation::start(move || {
                        let _mode = IeeeMode::enter();
                        recipe.compile(&outline.launch(), best_width)
                    })?
                }
            };
            match compilation.wait(launch.time_limit) {
                Ok(fresh) if is_for_this_launch => return Ok(Some(variants.add(fresh?))),
                Ok(Ok(fresh)) => _ = variants.add(fresh),
                // The error is an earlier launch's, which has been reported as a time-out.
                Ok(Err(_)) => {}
                Err(overdue) => {
                    variants.overdue = Some(overdue);
                    return Ok(None);
                }
            }
        }
    }

    fn still_compiling(&self, launch: &Launch<'_>) -> Report {
        let Recipe { module, id, .. } = &self.recipe;
        let (limit, first) = (launch.time_limit.unwrap_or_default(), launch.grid.work_item_at(0));
        let mut findings = Findings::new();
        findings.add(FindingKind::Timeout, &[module.functions[*id].span], first, || {
            let limit = compile_limit(limit);
            format!("the kernel was still being compiled at the time limit of {limit:?}")
        });
        Report::new(findings.finish(&module.sources), Vec::new())
    }
}

impl Executable for Kernel {
    fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        self.compiled(launch).map(drop)
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let Some(compiled) = self.compiled(launch)? else {
            return Ok(self.still_compiling(launch));
        };
        let Recipe { module, id, .. } = &self.recipe;
        let helpers = self.helpers.as_ref().filter(|own| own.process == std::process::id());
        exec::run(module, *id, &compiled, launch, helpers.map(|own| &own.pool))
    }
}
