//! The [`Backend`], and the cache of each kernel's compiled variants.

use std::sync::{Arc, Mutex, PoisonError};

use rayon::{ThreadPool, ThreadPoolBuilder};
use refkern_ir::FunctionId;
use refkern_runtime::{
    DeviceInfo, DeviceKind, Error, ErrorKind, FindingKind, Program, Report, Result, Touch,
    backend::{
        Backend, Compilation, Executable, Findings, IeeeMode, Launch, LaunchOutline, compile_limit,
    },
};

use crate::{bindings::arranged, compiled::Compiled, exec, options::CpuOptions, recipe::Recipe};

/// Variants kept for one kernel; the one used longest ago makes room.
const CACHED_VARIANTS: usize = 256;

/// A kernel with fewer statements compiles too quickly to need a time limit, and so a thread.
const COMPILES_AT_ONCE: u64 = 500;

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
        options.check()?;
        let threads = options.thread_count();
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
}

impl Backend for CpuBackend {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        let (recipe, helpers) = (Recipe::new(program, kernel, self.options)?, self.helpers.clone());
        Ok(Box::new(Kernel::new(recipe, helpers)))
    }
}

struct Kernel {
    recipe: Recipe,
    helpers: Option<Arc<Helpers>>,
    variants: Mutex<Variants>,
    /// The same kernel with probes, once a launch has been counted.
    probed: Mutex<Option<Arc<Kernel>>>,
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

impl Fresh {
    fn compile(recipe: &Recipe, launch: &Launch<'_>, mut best_width: Option<u32>) -> Result<Fresh> {
        let checked = launch.checked;
        let (widened, _) = recipe.widen(
            &launch.grid,
            &recipe.forms(launch),
            checked.then_some(launch),
            &mut best_width,
            None,
        )?;
        let compiled = widened.compile(recipe.options.quick_compile, false)?;
        Ok(Fresh { compiled, checked, best_width })
    }
}

impl Kernel {
    fn new(recipe: Recipe, helpers: Option<Arc<Helpers>>) -> Kernel {
        Kernel { recipe, helpers, variants: Mutex::default(), probed: Mutex::default() }
    }

    /// Runs the kernel with probes, unchecked and on copies of its memory.
    fn count(&self, launch: &Launch<'_>, warp: u32) -> Result<()> {
        let probed = {
            let mut known = self.probed.lock().unwrap_or_else(PoisonError::into_inner);
            known.take_if(|kernel| kernel.recipe.warp != Some(warp));
            Arc::clone(known.get_or_insert_with(|| {
                let mut recipe = self.recipe.clone();
                recipe.warp = Some(warp);
                Arc::new(Kernel::new(recipe, self.helpers.clone()))
            }))
        };
        let mut unchecked = *launch;
        unchecked.checked = false;
        unchecked.on_scratch(|launch| probed.run(launch))?.map(drop)
    }

    /// The code for a launch, unless compiling it takes longer than the launch's time limit.
    fn compiled(&self, launch: &Launch<'_>) -> Result<Option<Arc<Compiled>>> {
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let forms = self.recipe.forms(launch);
        loop {
            let best_width = variants.best_widths[usize::from(launch.checked)];
            let wanted = best_width.map(|width| self.recipe.variant(&launch.grid, width));
            let fits = |known: &Arc<Compiled>| {
                Some(known.variant) == wanted && known.tables.forms == forms && known.suits(launch)
            };
            if let Some(position) = variants.compiled.iter().position(fits) {
                variants.compiled[position..].rotate_left(1);
                return Ok(variants.compiled.last().cloned());
            }
            let is_for_this_launch = variants.overdue.is_none();
            let compilation = match variants.overdue.take() {
                Some(overdue) => overdue,
                None if launch.time_limit.is_none()
                    || self.recipe.statements < COMPILES_AT_ONCE =>
                {
                    return Ok(Some(variants.add(Fresh::compile(
                        &self.recipe,
                        launch,
                        best_width,
                    )?)));
                }
                None => {
                    let (recipe, outline) = (self.recipe.clone(), LaunchOutline::of(launch));
                    Compilation::start(move || {
                        let _mode = IeeeMode::enter();
                        Fresh::compile(&recipe, &outline.launch(), best_width)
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
        arranged(launch, |launch| self.compiled(launch).map(drop))
    }

    fn reach(&self, launch: &Launch<'_>) -> Result<Option<Vec<Touch>>> {
        arranged(launch, |launch| {
            Ok(self.compiled(launch)?.and_then(|compiled| compiled.reach(launch)))
        })
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        if let Some(counting) = launch.counting
            && launch.is_repeatable
            && self.recipe.warp.is_none()
        {
            self.count(launch, counting.model.warp)?;
        }
        arranged(launch, |launch| {
            let Some(compiled) = self.compiled(launch)? else {
                return Ok(self.still_compiling(launch));
            };
            let Recipe { module, id, .. } = &self.recipe;
            let helpers = self.helpers.as_ref().filter(|own| own.process == std::process::id());
            exec::run(module, *id, &compiled, launch, helpers.map(|own| &own.pool))
        })
    }
}
