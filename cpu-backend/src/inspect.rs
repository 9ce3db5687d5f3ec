//! Shows what the JIT makes of a kernel.

use std::fmt::Write;

use refkern_ir::FunctionId;
use refkern_runtime::{
    DeviceInfo, DeviceKind, Program, Report, Result,
    backend::{Backend, Executable, Grid, Launch},
};

use crate::{bindings::arranged, images::Forms, options::CpuOptions, passes::Pass, recipe::Recipe};

/// What to show.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Listing {
    /// The lane IR after each run of a pass.
    LaneIr(Pass),
    /// The machine code.
    Assembly,
}

/// A backend that compiles each launch as the JIT would, and runs nothing. The launch's printed
/// output is the listing. Checked code depends on a launch's arguments, so only this shows it.
pub struct Inspector {
    info: DeviceInfo,
    options: CpuOptions,
    listing: Listing,
}

impl Inspector {
    /// An inspector of the JIT that has these options.
    pub fn new(options: CpuOptions, listing: Listing) -> Result<Inspector> {
        options.check()?;
        Ok(Inspector { info: DeviceInfo::new("cpu", DeviceKind::Cpu), options, listing })
    }

    /// The listing for a launch in fast mode. That depends on no argument but images and samplers,
    /// which are taken to be of floats and the default one.
    pub fn list(&self, program: &Program, kernel: FunctionId, grid: &Grid) -> Result<String> {
        self.kernel(program, kernel)?.list(
            grid,
            &Forms::assumed(&program.module().functions[kernel]),
            None,
        )
    }

    fn kernel(&self, program: &Program, kernel: FunctionId) -> Result<Inspected> {
        Ok(Inspected { recipe: Recipe::new(program, kernel, self.options)?, listing: self.listing })
    }
}

impl Backend for Inspector {
    fn info(&self) -> &DeviceInfo {
        &self.info
    }

    fn compile(&self, program: &Program, kernel: FunctionId) -> Result<Box<dyn Executable>> {
        Ok(Box::new(self.kernel(program, kernel)?))
    }
}

struct Inspected {
    recipe: Recipe,
    listing: Listing,
}

impl Inspected {
    fn list(&self, grid: &Grid, forms: &Forms, checked: Option<&Launch<'_>>) -> Result<String> {
        let listed = if let Listing::LaneIr(pass) = self.listing { Some(pass) } else { None };
        let (widened, runs) = self.recipe.widen(grid, forms, checked, &mut None, listed)?;
        let mut text = format!("; gangs of {} work-items\n", widened.variant.width);
        let Some(pass) = listed.map(Pass::name) else {
            let compiled = widened.compile(self.recipe.options.quick_compile, true)?;
            return Ok(text + compiled.code.assembly.as_deref().unwrap_or(""));
        };
        if runs.is_empty() {
            _ = writeln!(text, "; `{pass}` has nothing to do for this launch");
        }
        for (number, run) in (1..).zip(&runs) {
            _ = write!(text, "; after `{pass}`, run {number} of {}\n{run}", runs.len());
        }
        Ok(text)
    }
}

impl Executable for Inspected {
    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let text = arranged(launch, |launch| {
            self.list(&launch.grid, &self.recipe.forms(launch), launch.checked.then_some(launch))
        })?;
        Ok(Report::new(Vec::new(), text.into_bytes()))
    }
}
