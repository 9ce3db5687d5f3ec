//! The [`Backend`], and the cache of each kernel's compiled variants.

use std::{
    num::NonZero,
    sync::{Arc, Mutex, PoisonError},
};

use rayon::{ThreadPool, ThreadPoolBuilder};
use refkern_ir::{FunctionId, Verified};
use refkern_runtime::{
    DeviceInfo, DeviceKind, Error, ErrorKind, Program, Report, Result,
    backend::{Backend, Executable, Grid, Launch},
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
            Error::new(ErrorKind::Limit, format!("could not start {threads} threads: {error}"))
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
        let widened = self.kernel(program, kernel)?.widen(grid, None, &mut None)?;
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
        let (options, helpers) = (self.options, self.helpers.clone());
        Ok(Kernel {
            needs: Needs::of(&module, id),
            module,
            id,
            options,
            helpers,
            variants: Mutex::default(),
        })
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
    module: Verified,
    id: FunctionId,
    needs: Needs,
    options: CpuOptions,
    helpers: Option<Arc<Helpers>>,
    variants: Mutex<Variants>,
}

#[derive(Default)]
struct Variants {
    /// What the kernel's fast and checked code ask for, once they have been looked at.
    best_widths: [Option<u32>; 2],
    /// The most recently used comes last.
    compiled: Vec<Arc<Compiled>>,
}

impl Kernel {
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

    fn compiled(&self, launch: &Launch<'_>) -> Result<Arc<Compiled>> {
        let grid = &launch.grid;
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        let Variants { best_widths, compiled } = &mut *variants;
        let best_width = &mut best_widths[usize::from(launch.checked)];
        let wanted = best_width.map(|width| self.variant(grid, width));
        let fits = |known: &Arc<Compiled>| Some(known.variant) == wanted && known.suits(launch);
        let found = match compiled.iter().position(fits) {
            Some(position) => compiled.remove(position),
            None => {
                let widened = self.widen(grid, launch.checked.then_some(launch), best_width)?;
                Arc::new(widened.compile(self.options.quick_compile, false)?)
            }
        };
        if compiled.len() == CACHED_VARIANTS {
            compiled.remove(0);
        }
        compiled.push(found.clone());
        Ok(found)
    }
}

impl Executable for Kernel {
    fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        self.compiled(launch).map(drop)
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let compiled = self.compiled(launch)?;
        let helpers = self.helpers.as_ref().filter(|own| own.process == std::process::id());
        exec::run(&self.module, self.id, &compiled, launch, helpers.map(|own| &own.pool))
    }
}
