//! Choosing the build that suits a launch, and turning the launch into requests.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
};

use refkern_ir::FunctionId;
use refkern_runtime::backend::{
    Error, ErrorKind, Executable, Finding, FindingKind, Grid, KernelLimits, Launch, LaunchArg,
    Program, Report, Result,
};

use super::{
    OpenClBackend,
    memory::id_of,
    parts,
    recipe::{Built, Recipe, Variant},
};
use crate::{
    emit::{Hidden, Pointers},
    protocol::{Access, Dispatch, Id, Pointer, Reply, Request},
};

pub(super) struct DeviceKernel {
    recipe: Recipe,
    /// What most launches need, which is built at once.
    usual: (Variant, Arc<Built>),
    /// Those that were built for other launches.
    others: Mutex<HashMap<Variant, Result<Arc<Built>>>>,
}

impl DeviceKernel {
    pub fn compile(backend: &OpenClBackend, program: &Program, kernel: FunctionId) -> Result<Self> {
        let (recipe, mut variant) = (Recipe::new(backend, program, kernel), Variant::default());
        recipe.check_images()?;
        let is_emitted = recipe.code.is_emitted_source();
        if is_emitted && recipe.observes_sub_groups() && !recipe.info.sub_group_sizes.is_empty() {
            variant.sub_group_size = Some(recipe.info.sub_group_size);
        }
        let usual = (variant, Arc::new(recipe.build(variant)?));
        Ok(DeviceKernel { recipe, usual, others: Mutex::default() })
    }

    fn built_for(&self, launch: &Launch<'_>) -> Result<(Variant, Arc<Built>)> {
        let variant = self.variant(launch)?;
        if variant == self.usual.0 {
            return Ok(self.usual.clone());
        }
        let mut others = self.others.lock().unwrap_or_else(PoisonError::into_inner);
        // The driver keeps an instance's variables for as long as its allocation lives.
        others.retain(|other, _| other.instance == variant.instance);
        let built =
            others.entry(variant).or_insert_with(|| self.recipe.build(variant).map(Arc::new));
        Ok((variant, built.clone()?))
    }

    fn variant(&self, launch: &Launch<'_>) -> Result<Variant> {
        let (Recipe { info, code, .. }, grid) = (&self.recipe, &launch.grid);
        let mut variant = self.usual.0;
        if !code.is_emitted_source() {
            variant.instance = resident(launch)?;
            return Ok(variant);
        }
        let is_interior = |arg: &LaunchArg| matches!(arg, LaunchArg::Pointer(to) if to.offset > 0);
        if !info.has_addresses && launch.args.iter().any(is_interior) {
            variant.form.pointers = Pointers::WithOffsets;
        }
        variant.form.is_part = !grid.is_uniform() && !self.recipe.has_non_uniform_groups();
        if self.recipe.observes_sub_groups() {
            let required = self.recipe.required_sub_group_size();
            let usual = self.size_by_driver(grid)?.or(required).unwrap_or(info.sub_group_size);
            if grid.sub_group_size != usual || variant.form.is_part {
                variant.sub_group_size = Some(grid.sub_group_size);
            }
        }
        Ok(variant)
    }

    /// The sub-group size of the usual build, if the driver chooses it.
    fn size_by_driver(&self, grid: &Grid) -> Result<Option<u32>> {
        let (_, built) = &self.usual;
        if !built.has_free_sub_group_size {
            return Ok(None);
        }
        let request = Request::SubGroupSize { kernel: built.resource.id, grid: *grid };
        match self.recipe.link.call(&request)? {
            Reply::SubGroupSize(size) => Ok(size),
            other => Err(other.unexpected()),
        }
    }

    /// Runs one grid, and adds what came of it to the report. Returns whether it ran to its end.
    fn dispatch(&self, dispatch: Dispatch, report: &mut Report) -> Result<bool> {
        match self.recipe.link.call(&Request::Launch(dispatch))? {
            Reply::Ran { device_time, output } => {
                let before = report.device_time.unwrap_or_default();
                report.device_time = device_time.map(|time| before + time);
                report.output.extend(output);
                Ok(true)
            }
            Reply::TimedOut(limit) => {
                let name = &self.recipe.info.name;
                let message = format!("the launch on {name} was stopped after {limit:?}");
                report.findings.push(Finding::new(FindingKind::Timeout, message));
                Ok(false)
            }
            other => Err(other.unexpected()),
        }
    }
}

impl Executable for DeviceKernel {
    fn limits(&self) -> KernelLimits {
        self.usual.1.limits
    }

    fn sub_group_size(&self, grid: &Grid) -> Result<Option<u32>> {
        if !self.recipe.code.is_emitted_source() {
            return self.size_by_driver(grid);
        }
        // Emitted code can have any of the IR's sizes, so the driver's is only a default.
        if grid.sub_group_size != self.recipe.info.sub_group_size {
            return Ok(None);
        }
        Ok(self.size_by_driver(grid)?.filter(|size| refkern_ir::SUB_GROUP_SIZES.contains(size)))
    }

    fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        self.built_for(launch).map(drop)
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let (variant, built) = self.built_for(launch)?;
        let memories = launch.memories.iter().map(|memory| id_of(memory.memory));
        let mut indirect = memories.collect::<Result<Vec<_>>>()?;
        let args = launch.args.iter().map(|arg| {
            arg.map(|pointer| Pointer { memory: indirect[pointer.memory], offset: pointer.offset })
        });
        let mut args: Vec<_> = args.collect();
        for hidden in &built.hidden {
            args.extend(hidden_args(*hidden, launch)?);
        }
        // The variables are an argument where the kernel needs their buffer.
        let resident = resident(launch)?;
        let is_passed =
            |id: Id| args.iter().filter_map(LaunchArg::pointer).any(|to| to.memory == id);
        indirect.retain(|&id| {
            !is_passed(id) && (Some(id) != resident || self.recipe.info.has_addresses)
        });
        if variant.form.pointers == Pointers::WithOffsets {
            move_offsets(&mut args);
        }
        // A driver's sub-groups may depend on the local size.
        let omit_local = launch.is_local_free
            && !self.recipe.code.is_emitted_source()
            && !built.has_free_sub_group_size;
        let (kernel, time_limit, mut report) =
            (built.resource.id, launch.time_limit, Report::default());
        let grids =
            if variant.form.is_part { parts::split(&launch.grid) } else { vec![launch.grid] };
        let images = Vec::from_iter(self.recipe.images().map(|(position, image)| {
            (position, Access { reads: image.access.reads(), writes: image.access.writes() })
        }));
        for grid in grids {
            let (args, images, indirect) = (args.clone(), images.clone(), indirect.clone());
            let dispatch =
                Dispatch { kernel, grid, omit_local, args, images, indirect, time_limit };
            if !self.dispatch(dispatch, &mut report)? {
                break;
            }
        }
        Ok(report)
    }
}

/// The allocation that holds the launch's program-scope variables.
fn resident(launch: &Launch<'_>) -> Result<Option<Id>> {
    launch.resident.map(|index| id_of(launch.memories[index].memory)).transpose()
}

fn hidden_args(hidden: Hidden, launch: &Launch<'_>) -> Result<Vec<LaunchArg<Pointer>>> {
    Ok(match hidden {
        Hidden::Slots => {
            vec![LaunchArg::Local(size_of::<u64>() * launch.grid.group_size() as usize)]
        }
        Hidden::Variables => {
            let none =
                || Error::new(ErrorKind::Argument, "the launch has no program-scope variables");
            vec![LaunchArg::Pointer(Pointer {
                memory: resident(launch)?.ok_or_else(none)?,
                offset: 0,
            })]
        }
        Hidden::Whole => parts::whole_args(&launch.grid).into(),
    })
}

/// Moves each pointer's offset to an argument of its own, after all the others.
fn move_offsets(args: &mut Vec<LaunchArg<Pointer>>) {
    let offsets = args.iter_mut().filter_map(|arg| match arg {
        LaunchArg::Pointer(pointer) => Some(std::mem::take(&mut pointer.offset) as u64),
        LaunchArg::Null => Some(0),
        LaunchArg::Value(_) | LaunchArg::Local(_) => None,
        LaunchArg::Image(..) | LaunchArg::Sampler(_) => None,
    });
    let offsets =
        Vec::from_iter(offsets.map(|offset| LaunchArg::Value(offset.to_le_bytes().into())));
    args.extend(offsets);
}
