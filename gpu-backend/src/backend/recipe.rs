//! Choosing a kernel's source and options, and building it.

use std::{path::Path, sync::Arc};

use refkern_ir::{FunctionId, ImageAccess, ImageType, Type};
use refkern_runtime::{
    Source,
    backend::{DeviceInfo, Error, ErrorKind, KernelLimits, Program, Result},
};

use super::{KernelCode, Link, OpenClBackend, Resource};
use crate::{
    EmitOptions, SpirvOptions,
    emit::{Form, Hidden, READ_WRITE_IMAGES, has_non_uniform_groups, translate},
    emit_spirv, emitted_name,
    protocol::{Build, Id, Reply, Request},
};

/// All that it takes to build a kernel.
pub(super) struct Recipe {
    pub link: Arc<Link>,
    pub info: Arc<DeviceInfo>,
    pub code: KernelCode,
    keeps_to_1_2: bool,
    pub program: Program,
    pub kernel: FunctionId,
}

/// What sets one build of a kernel apart from another.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(super) struct Variant {
    /// For emitted code, as is the size.
    pub form: Form,
    pub sub_group_size: Option<u32>,
    /// For a whole program: the allocation that stands for its program-scope variables.
    pub instance: Option<Id>,
}

pub(super) struct Built {
    pub resource: Resource,
    pub limits: KernelLimits,
    pub hidden: Vec<Hidden>,
    /// Whether the driver chooses the size of sub-groups that the kernel can see.
    pub has_free_sub_group_size: bool,
}

impl Recipe {
    pub fn new(backend: &OpenClBackend, program: &Program, kernel: FunctionId) -> Recipe {
        let (link, info) = (Arc::clone(&backend.link), Arc::clone(&backend.info));
        let OpenClBackend { code, keeps_to_1_2, .. } = *backend;
        Recipe { link, info, code, keeps_to_1_2, program: program.clone(), kernel }
    }

    pub fn observes_sub_groups(&self) -> bool {
        self.program.module().effects(self.kernel).observes_sub_groups
    }

    pub fn required_sub_group_size(&self) -> Option<u32> {
        self.program.module().functions[self.kernel].kernel.as_ref()?.required_sub_group_size
    }

    /// The kernel's image parameters, with their positions.
    pub fn images(&self) -> impl Iterator<Item = (usize, ImageType)> {
        let kernel = &self.program.module().functions[self.kernel];
        let types = kernel.params.iter().map(|param| kernel.type_of(param.value)).enumerate();
        types.filter_map(
            |(at, ty)| if let Type::Image(image) = ty { Some((at, image)) } else { None },
        )
    }

    /// Refuses a type of image that the device lacks, which is no fault of its compiler's.
    pub fn check_images(&self) -> Result<()> {
        let lacking = self.images().find_map(|(_, image)| match image.access {
            _ if self.info.images.is_none() => Some("images"),
            ImageAccess::ReadWrite if !self.info.has_feature(READ_WRITE_IMAGES) => {
                Some("`read_write` images")
            }
            _ => None,
        });
        let (name, device) = (&self.program.module().functions[self.kernel].name, &self.info.name);
        let refusal = |what| unsupported(format!("`{name}` needs {what}, which {device} lacks"));
        lacking.map(refusal).map_or(Ok(()), Err)
    }

    /// Whether emitted code can be launched with them.
    pub fn has_non_uniform_groups(&self) -> bool {
        has_non_uniform_groups(&self.target())
    }

    /// The device, as the emitter is to see it.
    fn target(&self) -> DeviceInfo {
        let mut device = DeviceInfo::clone(&self.info);
        if self.keeps_to_1_2 {
            device.features.clear();
        }
        device
    }

    pub fn build(&self, variant: Variant) -> Result<Built> {
        let (build, hidden, has_free_sub_group_size) = match self.code {
            KernelCode::Original => {
                (self.original(variant.instance)?, Vec::new(), self.observes_sub_groups())
            }
            KernelCode::Spirv => {
                (self.spirv(variant.instance)?, Vec::new(), self.observes_sub_groups())
            }
            KernelCode::Pinned | KernelCode::Unpinned => self.emitted(variant)?,
        };
        let resource = Resource::new(&self.link);
        match self.link.call(&Request::Build { kernel: resource.id, build })? {
            Reply::Built(limits) => Ok(Built { resource, limits, hidden, has_free_sub_group_size }),
            other => Err(other.unexpected()),
        }
    }

    fn emitted(&self, variant: Variant) -> Result<(Build, Vec<Hidden>, bool)> {
        let (module, info) = (self.program.module(), &self.info);
        let device = self.target();
        let (pinned, sub_group_size) = (self.code == KernelCode::Pinned, variant.sub_group_size);
        let options =
            EmitOptions { pinned, kernel: Some(self.kernel), device: Some(device), sub_group_size };
        let form = Form { has_host: true, ..variant.form };
        let translation = translate(module, &options, form).map_err(unsupported)?;
        let entry = emitted_name(module, self.kernel).map_err(unsupported)?;
        if let Some(lacking) = translation.extensions.iter().find(|e| !info.has_extension(e)) {
            return Err(unsupported(format!(
                "`{entry}` needs {lacking}, which {} lacks",
                info.name
            )));
        }
        // Warnings about code that the user did not write would only be noise.
        let mut options = format!("-cl-std={} -w", translation.standard.unwrap_or("CL1.2"));
        if pinned && info.single.exact_divide_sqrt {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        let build = Build { source: translation.text, options, entry, ..Build::default() };
        Ok((build, translation.hidden, translation.has_free_sub_group_size))
    }

    fn original(&self, instance: Option<Id>) -> Result<Build> {
        let source = self.program.source();
        let source = source.ok_or_else(|| unsupported("the program has no OpenCL C source"))?;
        let entry = self.program.module().functions[self.kernel].name.clone();
        let options = format!("{} {}", own_folder_option(source)?, source.options);
        let program = instance.is_none().then(|| self.link.name_of(&self.program));
        let (source, options) = (source.text.clone(), options.trim().to_owned());
        Ok(Build { program, instance, source, options, entry, ..Build::default() })
    }

    fn spirv(&self, instance: Option<Id>) -> Result<Build> {
        let module = self.program.module();
        let kernel = &module.functions[self.kernel];
        let build = Build { entry: kernel.name.clone(), instance, ..Build::default() };
        if let Some(own) = self.program.spirv() {
            self.info.check_spirv_version(own.version)?;
            return Ok(Build { spirv: own.bytes.clone(), options: own.options.clone(), ..build });
        }
        // An instance's kernels share its variables, so they are built as one program.
        let only = Some(self.kernel).filter(|_| module.resident_layout().size == 0);
        let options = SpirvOptions { kernel: only, device: Some(DeviceInfo::clone(&self.info)) };
        let spirv = emit_spirv(module, &options).map_err(unsupported)?;
        // Drivers take non-uniform groups from this option, and not from the module.
        let may_be_ragged = kernel.kernel.as_ref().is_some_and(|own| own.allows_non_uniform_groups);
        let newest = self.info.language_versions.iter().max().filter(|_| may_be_ragged);
        let options = newest.map(|version| format!("-cl-std=CL{version}")).unwrap_or_default();
        Ok(Build { spirv, options, ..build })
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
