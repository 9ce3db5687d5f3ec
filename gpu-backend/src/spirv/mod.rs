//! IR as SPIR-V for the OpenCL environment, shaped as LLVM's translator shapes it.
//!
//! `binary` collects the words, `types` and `globals` declare what the code refers to, and `body`
//! writes each function. Arrays and structs are never values: each lies in a private variable, and
//! a pointer to that stands for it.

mod binary;
mod body;
mod globals;
mod needs;
mod types;

use std::collections::HashMap;

use refkern_ir::{Collective, Expr, FunctionId, GlobalId, Module, Op, VariableId, Verified};
use refkern_runtime::DeviceInfo;
use spirv::{Capability, ExecutionMode, ExecutionModel, Op as Code};

use self::{
    binary::{Binary, Id, Section, text},
    types::Layout,
};

/// What to write.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SpirvOptions {
    /// Only this kernel and what it calls; by default, every kernel.
    pub kernel: Option<FunctionId>,
    /// The device that is to take the module. What it lacks is refused.
    pub device: Option<DeviceInfo>,
}

/// The IR has no form in SPIR-V, or none that the device takes.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct SpirvError(String);

type Result<T> = std::result::Result<T, SpirvError>;

/// Writes a module's kernels as SPIR-V, little-endian. Each entry point has its kernel's name.
pub fn emit_spirv(module: &Verified, options: &SpirvOptions) -> Result<Vec<u8>> {
    let kernels = module.kernels().map(|(id, _)| id);
    let kernels = Vec::from_iter(kernels.filter(|&id| options.kernel.is_none_or(|own| own == id)));
    if kernels.is_empty() {
        return Err(SpirvError("the program has no kernel".into()));
    }
    for &kernel in &kernels {
        options.device.iter().try_for_each(|device| needs::check(module, kernel, device))?;
    }
    let module =
        &module.expanded_where(&lacks_instruction).map_err(|why| SpirvError(why.to_string()))?;
    let reached = || kernels.iter().flat_map(|&id| module.reachable(id));
    let mut writer = Writer {
        module,
        binary: Binary::default(),
        has_half: reached().any(|id| module.functions[id].computes_with_half()),
        has_no_wrap: options.device.as_ref().is_none_or(needs::has_no_wrap),
        has_generic_events: options.device.as_ref().is_some_and(needs::has_generic_pointers),
        is_modern: kernels.iter().any(|&id| needs::is_modern(module, id)),
        layouts: HashMap::new(),
        globals: HashMap::new(),
        locals: HashMap::new(),
        built_ins: Vec::new(),
        helpers: HashMap::new(),
        unwritten: Vec::new(),
    };
    let mut entries = Vec::new();
    for &kernel in &kernels {
        let id = writer.binary.id();
        body::write(&mut writer, kernel, id, true)?;
        entries.push((kernel, id));
    }
    while let Some((function, id)) = writer.unwritten.pop() {
        body::write(&mut writer, function, id, false)?;
    }
    entries.into_iter().for_each(|(kernel, id)| writer.entry_point(kernel, id));
    let version = writer.binary.version();
    options.device.iter().try_for_each(|device| needs::check_version(version, device))?;
    writer.binary.finish(if writer.is_modern { 300_000 } else { 102_000 })
}

fn lacks_instruction(expr: &Expr) -> bool {
    use Op::*;
    match *expr {
        Expr::Op(Any | All | BitReverse | BitfieldInsert | DotBytes | DotMixedBytes, _) => true,
        Expr::Op(BitfieldExtractSigned | BitfieldExtractUnsigned, _) => true,
        Expr::Collective { op, .. } => !matches!(op, Collective::Elect),
        _ => false,
    }
}

struct Writer<'a> {
    module: &'a Module,
    binary: Binary,
    /// Whether halves are floats. If not, they are their bits, which needs no `cl_khr_fp16`.
    has_half: bool,
    /// Whether signed arithmetic may be marked as free of overflow.
    has_no_wrap: bool,
    /// Whether a wait takes its events by a generic pointer.
    has_generic_events: bool,
    /// Whether it uses anything of OpenCL C 2.0's.
    is_modern: bool,
    layouts: HashMap<refkern_ir::StructId, Layout>,
    /// `None` while its initial value is being written.
    globals: HashMap<GlobalId, Option<Id>>,
    locals: HashMap<(FunctionId, VariableId), Id>,
    built_ins: Vec<(spirv::BuiltIn, Id)>,
    /// An entry point cannot be called, so a kernel that is called is here too.
    helpers: HashMap<FunctionId, Id>,
    unwritten: Vec<(FunctionId, Id)>,
}

impl Writer<'_> {
    fn helper(&mut self, function: FunctionId) -> Id {
        *self.helpers.entry(function).or_insert_with(|| {
            let id = self.binary.id();
            self.unwritten.push((function, id));
            id
        })
    }

    fn entry_point(&mut self, kernel: FunctionId, id: Id) {
        let (module, function) = (self.module, &self.module.functions[kernel]);
        let mut words = vec![ExecutionModel::Kernel as u32, id];
        words.extend(text(function.name.as_bytes()));
        words.extend(self.built_ins.iter().map(|own| own.1));
        self.binary.add(Section::EntryPoints, Code::EntryPoint, &words);
        let attributes = function.kernel.clone().unwrap_or_default();
        if attributes.required_sub_group_size.is_some() {
            self.binary.require(Capability::SubgroupDispatch);
        }
        let mut mode = |mode: ExecutionMode, operands: &[u32]| {
            self.binary.add(
                Section::Modes,
                Code::ExecutionMode,
                &[&[id, mode as u32], operands].concat(),
            );
        };
        if module.reachable(kernel).into_iter().any(|own| !module.functions[own].contracts) {
            mode(ExecutionMode::ContractionOff, &[]);
        }
        attributes.required_local_size.iter().for_each(|size| mode(ExecutionMode::LocalSize, size));
        if let Some(size) = attributes.required_sub_group_size {
            mode(ExecutionMode::SubgroupSize, &[size]);
        }
    }
}
