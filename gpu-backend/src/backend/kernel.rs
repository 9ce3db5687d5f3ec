//! Choosing a kernel's source and options, and turning launches into requests.

use std::{
    path::Path,
    sync::{Arc, OnceLock},
};

use refkern_ir::{FunctionId, Space, Type};
use refkern_runtime::{
    Source,
    backend::{
        DeviceInfo, Error, ErrorKind, Executable, Finding, FindingKind, Grid, KernelLimits, Launch,
        LaunchArg, Program, Report, Result,
    },
};

use super::{KernelCode, Link, OpenClBackend, Resource, memory::id_of};
use crate::{
    EmitOptions,
    emit::{Pointers, translate},
    emitted_name,
    protocol::{Build, Dispatch, Id, Pointer, Reply, Request},
};

pub(super) struct DeviceKernel {
    recipe: Recipe,
    built: Built,
    /// The form that takes offsets, once a device without addresses got an interior pointer.
    with_offsets: OnceLock<Result<Built>>,
}

/// All that it takes to build a kernel.
struct Recipe {
    link: Arc<Link>,
    info: Arc<DeviceInfo>,
    code: KernelCode,
    program: Program,
    kernel: FunctionId,
}

struct Built {
    resource: Resource,
    limits: KernelLimits,
}

impl DeviceKernel {
    pub fn compile(backend: &OpenClBackend, program: &Program, kernel: FunctionId) -> Result<Self> {
        let (link, info) = (Arc::clone(&backend.link), Arc::clone(&backend.info));
        let recipe = Recipe { link, info, code: backend.code, program: program.clone(), kernel };
        Ok(DeviceKernel {
            built: recipe.build(Pointers::Whole)?,
            recipe,
            with_offsets: OnceLock::new(),
        })
    }

    /// The kernel to launch. Where it takes offsets, they move from the pointers to new arguments.
    fn choose(&self, args: &mut Vec<LaunchArg<Pointer>>) -> Result<Id> {
        let Recipe { info, code, program, kernel, .. } = &self.recipe;
        let is_interior = |arg: &LaunchArg<Pointer>| arg.pointer().is_some_and(|to| to.offset > 0);
        if info.has_addresses || *code == KernelCode::Original || !args.iter().any(is_interior) {
            return Ok(self.built.resource.id);
        }
        let built = self.with_offsets.get_or_init(|| self.recipe.build(Pointers::WithOffsets));
        let function = &program.module().functions[*kernel];
        for (index, param) in function.params.iter().enumerate() {
            if let Type::Pointer(Space::Global | Space::Constant, _) = function.type_of(param.value)
            {
                let offset =
                    args[index].pointer_mut().map_or(0, |to| std::mem::take(&mut to.offset));
                args.push(LaunchArg::Value((offset as u64).to_le_bytes().to_vec()));
            }
        }
        built.as_ref().map(|built| built.resource.id).map_err(Error::clone)
    }
}

impl Executable for DeviceKernel {
    fn limits(&self) -> KernelLimits {
        self.built.limits
    }

    fn sub_group_size(&self, grid: &Grid) -> Result<Option<u32>> {
        let Recipe { link, code, program, kernel, .. } = &self.recipe;
        if *code != KernelCode::Original || !program.module().effects(*kernel).observes_sub_groups {
            return Ok(None);
        }
        match link.call(&Request::SubGroupSize { kernel: self.built.resource.id, grid: *grid })? {
            Reply::SubGroupSize(size) => Ok(size),
            other => Err(other.unexpected()),
        }
    }

    fn run(&self, launch: &Launch<'_>) -> Result<Report> {
        let memories = launch.memories.iter().map(|memory| id_of(memory.memory));
        let mut memories = memories.collect::<Result<Vec<_>>>()?;
        let mut direct = 0;
        let args = launch.args.iter().map(|arg| {
            arg.map(|pointer| {
                direct = direct.max(pointer.memory + 1);
                Pointer { memory: memories[pointer.memory], offset: pointer.offset }
            })
        });
        let mut args = args.collect();
        let (kernel, indirect) = (self.choose(&mut args)?, memories.split_off(direct));
        let (grid, time_limit) = (launch.grid, launch.time_limit);
        let omit_local = launch.is_local_free && self.recipe.code == KernelCode::Original;
        let request =
            Request::Launch(Dispatch { kernel, grid, omit_local, args, indirect, time_limit });
        let mut report = Report::default();
        match self.recipe.link.call(&request)? {
            Reply::Ran { device_time, output } => {
                (report.device_time, report.output) = (device_time, output);
            }
            Reply::TimedOut(limit) => {
                let name = &self.recipe.info.name;
                let message = format!("the launch on {name} was stopped after {limit:?}");
                report.findings.push(Finding::new(FindingKind::Timeout, message));
            }
            other => return Err(other.unexpected()),
        }
        Ok(report)
    }
}

impl Recipe {
    fn build(&self, pointers: Pointers) -> Result<Built> {
        let build = match self.code {
            KernelCode::Original => self.original()?,
            code => self.emitted(code == KernelCode::Pinned, pointers)?,
        };
        let resource = Resource::new(&self.link);
        match self.link.call(&Request::Build { kernel: resource.id, build })? {
            Reply::Built(limits) => Ok(Built { resource, limits }),
            other => Err(other.unexpected()),
        }
    }

    fn emitted(&self, pinned: bool, pointers: Pointers) -> Result<Build> {
        let (module, info) = (self.program.module(), &self.info);
        let options = EmitOptions { pinned, kernel: Some(self.kernel) };
        let translation = translate(module, &options, pointers).map_err(unsupported)?;
        let entry = emitted_name(module, self.kernel).map_err(unsupported)?;
        if let Some(lacking) = translation.extensions.iter().find(|e| !info.has_extension(e)) {
            return Err(unsupported(format!(
                "`{entry}` needs {lacking}, which {} lacks",
                info.name
            )));
        }
        // Warnings about code that the user did not write would only be noise.
        let mut options = "-cl-std=CL1.2 -w".to_owned();
        if pinned && info.single.exact_divide_sqrt {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        Ok(Build { source: translation.text, options, entry, ..Build::default() })
    }

    fn original(&self) -> Result<Build> {
        let source = self.program.source();
        let source = source.ok_or_else(|| unsupported("the program has no OpenCL C source"))?;
        let entry = self.program.module().functions[self.kernel].name.clone();
        let options = format!("{} {}", own_folder_option(source)?, source.options);
        let program = Some(self.link.name_of(&self.program));
        Ok(Build {
            program,
            instance: None,
            source: source.text.clone(),
            options: options.trim().to_owned(),
            entry,
        })
    }
}

/// A driver gets only text, so it must be told where the source's own includes are.
fn own_folder_option(source: &Source) -> Result<String> {
    if !source.text.contains("include") {
        return Ok(String::new());
    }
    match Path::new(&source.name).parent().and_then(Path::to_str).unwrap_or_default() {
        "" => Ok("-I .".to_owned()),
        folder if folder.contains('"') || folder.ends_with('\\') || folder.contains("\\ ") => {
            Err(unsupported(format!("no build option can name the folder `{folder}`")))
        }
        // Not every driver knows quotes.
        folder if folder.contains(char::is_whitespace) => Ok(format!("-I \"{folder}\"")),
        folder => Ok(format!("-I {folder}")),
    }
}

fn unsupported(why: impl ToString) -> Error {
    Error::new(ErrorKind::Unsupported, why.to_string())
}
