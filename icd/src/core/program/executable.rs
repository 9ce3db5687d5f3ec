//! A built program's kernels.

use std::{
    hash::BuildHasher,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, AtomicUsize},
    },
};

use refkern_frontend::{Compiled, KernelInfo, Object, spirv::demangle};
use refkern_ir::{FunctionId, ImageType, Space, Type, Usage};
use refkern_runtime as runtime;
use rustc_hash::FxBuildHasher;

use super::{PointerSource, Variables};
use crate::core::{error::Result, platform::Platform};

pub struct Executable {
    pub entries: Vec<Arc<Entry>>,
    pub variables: Arc<Variables>,
}

/// One kernel function, which all its kernel objects share.
pub struct Entry {
    pub info: KernelInfo,
    /// Its name as reports give it, demangled.
    pub name: Arc<str>,
    pub program: runtime::Program,
    pub variables: Arc<Variables>,
    pub id: FunctionId,
    pub params: Vec<ParamKind>,
    pub required_local_size: Option<[usize; 3]>,
    pub required_sub_group_size: Option<u32>,
    pub allows_non_uniform_groups: bool,
    /// The sizes of its variables, with those of the functions that it calls.
    pub local_bytes: u64,
    pub private_bytes: u64,
    /// All that its program was made from.
    pub object: Arc<Object>,
    /// The most work-items with which it is known to end quickly.
    pub quick_items: AtomicUsize,
    /// The largest work-group that the judged device takes for it, once that has been asked.
    pub judged_group_size: OnceLock<Option<u64>>,
    /// Whether a record of statistics has had its source.
    pub has_told_source: AtomicBool,
    fingerprint: OnceLock<u64>,
    pointer_source: OnceLock<PointerSource>,
    compiled: OnceLock<runtime::Result<runtime::Kernel>>,
}

#[derive(Clone, Copy)]
pub enum ParamKind {
    /// A number, a vector or a struct, of this type and size.
    Value(Type, usize),
    Local,
    /// A global or constant pointer to this type.
    Pointer(Type),
    Image(ImageType),
    Sampler,
}

impl Executable {
    pub(super) fn new(compiled: &Compiled, source_name: &str) -> Executable {
        let module = &compiled.module;
        let program = match compiled.object.lone_source() {
            Some((text, options)) => {
                runtime::Program::with_source(module.clone(), source_name, text, options)
            }
            None => runtime::Program::new(module.clone()),
        };
        let object = Arc::new(compiled.object.clone());
        let kind = |ty: Type| match module.types.pointee(ty) {
            None if ty == Type::Sampler => ParamKind::Sampler,
            None if let Type::Image(image) = ty => ParamKind::Image(image),
            None => ParamKind::Value(ty, module.types.size(ty) as usize),
            Some((Space::Local, _)) => ParamKind::Local,
            Some((_, pointee)) => ParamKind::Pointer(pointee),
        };
        let variables = Arc::new(Variables::new(program.clone(), compiled.variables.clone()));
        let entries = module.kernels().zip(&compiled.kernels).map(|((id, function), info)| {
            let attributes = function.kernel.clone().unwrap_or_default();
            let required = attributes.required_local_size;
            Arc::new(Entry {
                info: info.clone(),
                name: demangle(&info.name).into(),
                program: program.clone(),
                variables: Arc::clone(&variables),
                id,
                params: function.params.iter().map(|p| kind(function.type_of(p.value))).collect(),
                required_local_size: required.map(|sizes| sizes.map(|size| size as usize)),
                required_sub_group_size: attributes.required_sub_group_size,
                allows_non_uniform_groups: attributes.allows_non_uniform_groups,
                local_bytes: module.variable_bytes(id, Space::Local),
                private_bytes: module.variable_bytes(id, Space::Private),
                object: Arc::clone(&object),
                quick_items: AtomicUsize::new(0),
                judged_group_size: OnceLock::new(),
                has_told_source: AtomicBool::new(false),
                fingerprint: OnceLock::new(),
                pointer_source: OnceLock::new(),
                compiled: OnceLock::new(),
            })
        });
        Executable { entries: entries.collect(), variables }
    }

    pub fn entry(&self, name: &str) -> Option<&Arc<Entry>> {
        self.entries.iter().find(|entry| entry.info.name == name)
    }
}

impl Entry {
    pub fn takes_the_arguments_of(&self, other: &Entry) -> bool {
        self.signature().eq(other.signature())
    }

    /// Each parameter's type, its space, and the size of a value.
    fn signature(&self) -> impl Iterator<Item = (&str, Space, usize)> {
        self.info.params.iter().zip(&self.params).map(|(param, kind)| {
            let size = if let ParamKind::Value(_, size) = kind { *size } else { 0 };
            (&*param.type_name, param.space, size)
        })
    }

    pub fn usage(&self) -> &Usage {
        self.program.module().usage(self.id)
    }

    /// A hash of its name and of its object.
    pub fn fingerprint(&self) -> u64 {
        let all = || (serde_json::to_vec(&*self.object).ok(), &self.info.name);
        *self.fingerprint.get_or_init(|| FxBuildHasher.hash_one(all()))
    }

    pub fn pointer_source(&self) -> PointerSource {
        *self.pointer_source.get_or_init(|| PointerSource::of(self.program.module(), self.id))
    }

    pub fn sub_group_size(&self, platform: &Platform) -> u32 {
        self.required_sub_group_size.unwrap_or(platform.sub_group_size())
    }

    /// The kernel on the device, compiled on first use: libraries build many that they never run.
    /// `variables` are the program's, if it has any.
    pub fn compiled(
        &self,
        platform: &Platform,
        variables: Option<&runtime::Buffer<u8>>,
    ) -> Result<runtime::Kernel> {
        let compile = || platform.device.kernel(&self.program, &self.info.name);
        let kernel = self.compiled.get_or_init(compile).clone()?;
        let Some(variables) = variables else { return Ok(kernel) };
        Ok(kernel.in_instance(&kernel.instance().on(variables)?)?)
    }
}
