//! What an entry point requires of its launches, and what the host can ask about it.

use refkern_ir::{FunctionId, Kernel, Module, Scalar, Space, Type, Types};
use spirv::{
    Decoration, ExecutionMode, FunctionParameterAttribute as Attribute, Op, SourceLanguage,
};

use super::{
    binary::Id,
    error::{Result, refuse},
    index::{EntryPoint, Index},
    unit::Unit,
};
use crate::{KernelInfo, ParamInfo, option_flags};

pub struct Interface {
    pub kernel: Kernel,
    /// The function that holds the kernel's code.
    pub body: Id,
    attributes: Vec<String>,
}

pub fn of(unit: &Unit, entry: &EntryPoint) -> Result<Interface> {
    let body = forwarded(unit, entry.function).unwrap_or(entry.function);
    let mut interface = Interface { kernel: Kernel::default(), body, attributes: Vec::new() };
    interface.kernel.allows_non_uniform_groups = allows_non_uniform_groups(unit);
    for &at in unit.index.modes.get(&entry.function).into_iter().flatten() {
        let instruction = unit.index.binary.instruction(at);
        let number = |position: usize| -> Result<u32> {
            let word = instruction.word(2 + position)?;
            match instruction.is(Op::ExecutionModeId) {
                true => Ok(unit.known(word).ok_or("an operand is no constant")? as u32),
                false => Ok(word),
            }
        };
        let mode = instruction.word(1).map(ExecutionMode::from_u32);
        let taken = mode.and_then(|mode| mode.map_or(Ok(()), |mode| interface.take(mode, number)));
        taken.map_err(|error| error.at(instruction, unit.span(instruction)))?;
    }
    Ok(interface)
}

/// SYCL has uniform groups, as OpenCL C 1.x has.
fn allows_non_uniform_groups(unit: &Unit) -> bool {
    let flags = option_flags(&unit.recipe.options);
    let has = |wanted: &str| flags.iter().any(|flag| flag.starts_with(wanted));
    let is_uniform = unit.is_opencl_c_1() || unit.is_sycl();
    !has("-cl-uniform-work-group-size") && (!is_uniform || has("-cl-std=CL2") || has("-cl-std=CL3"))
}

/// The function to which an entry point only passes its arguments, as LLVM's translator has it.
fn forwarded(unit: &Unit, entry: Id) -> Option<Id> {
    let mut rest = unit.index.function(entry).skip(1).peekable();
    let params: Vec<Id> =
        std::iter::from_fn(|| rest.next_if(|next| next.is(Op::FunctionParameter)))
            .filter_map(|param| param.word(1).ok())
            .collect();
    let (_label, call, last) = (rest.next()?, rest.next()?, rest.next()?);
    let callee = call.word(2).ok().filter(|_| call.is(Op::FunctionCall) && last.is(Op::Return))?;
    let own = unit.index.function(callee).skip(1).take_while(|next| next.is(Op::FunctionParameter));
    let is_by_value = |id: Id| unit.index.has_attribute(id, Attribute::ByVal);
    let is_alike = own
        .map(|param| param.word(1).is_ok_and(is_by_value))
        .eq(params.iter().map(|&id| is_by_value(id)));
    let has_body = unit.index.function(callee).any(|next| next.is(Op::Label));
    (call.rest(3) == params && is_alike && has_body).then_some(callee)
}

impl Unit<'_> {
    pub fn is_opencl_c(&self) -> bool {
        self.index.language.0 == SourceLanguage::OpenCL_C as u32
    }

    /// DPC++ gives this language.
    pub fn is_sycl(&self) -> bool {
        self.index.language.0 == SourceLanguage::OpenCL_CPP as u32
    }

    pub fn is_opencl_c_1(&self) -> bool {
        self.is_opencl_c() && self.index.language.1 < 200_000
    }
}

/// Whether a device may fuse float operations in some kernel.
pub fn contracts(index: &Index) -> bool {
    let is_off = |&at: &usize| {
        index.binary.instruction(at).rest(1) == [ExecutionMode::ContractionOff as u32]
    };
    let forbids = |entry: &EntryPoint| {
        index.modes.get(&entry.function).is_some_and(|all| all.iter().any(is_off))
    };
    index.entry_points.is_empty() || !index.entry_points.iter().all(forbids)
}

impl Interface {
    fn take(&mut self, mode: ExecutionMode, number: impl Fn(usize) -> Result<u32>) -> Result<()> {
        use ExecutionMode::*;
        let sizes = || Ok::<_, super::error::Error>([number(0)?, number(1)?, number(2)?]);
        let listed = |name: &str, [x, y, z]: [u32; 3]| format!("{name}({x},{y},{z})");
        self.attributes.push(match mode {
            LocalSize | LocalSizeId => {
                listed("reqd_work_group_size", *self.kernel.required_local_size.insert(sizes()?))
            }
            LocalSizeHint | LocalSizeHintId => listed("work_group_size_hint", sizes()?),
            SubgroupSize => {
                let size = self.kernel.required_sub_group_size.insert(number(0)?);
                format!("intel_reqd_sub_group_size({size})")
            }
            VecTypeHint => {
                use Scalar::*;
                let hint = number(0)?;
                let Some(&scalar) = [I8, I16, I32, I64, F16, F32, F64].get(hint as usize & 0xffff)
                else {
                    return Ok(());
                };
                let ty = Type::with_components(scalar, ((hint >> 16) as u8).max(1));
                format!("vec_type_hint({})", type_name(&Types::default(), ty))
            }
            Initializer | Finalizer | SubgroupsPerWorkgroup | SubgroupsPerWorkgroupId => {
                refuse!("the execution mode {mode:?} is not supported")
            }
            _ => return Ok(()),
        });
        Ok(())
    }

    /// The declaration of the kernel that became this function.
    pub fn describe(&self, unit: &Unit, name: &str, module: &Module, id: FunctionId) -> KernelInfo {
        let (index, function) = (unit.index, &module.functions[id]);
        let note = |kind: &str, position: usize| {
            index.argument_notes.get(&format!("{kind}.{name}"))?.split(',').nth(position)
        };
        let declared = index.function(self.body).skip(1).filter_map(|param| param.word(1).ok());
        let params =
            function.params.iter().zip(declared).enumerate().map(|(position, (param, own))| {
                let ty = function.type_of(param.value);
                let space = module.types.pointee(ty).map_or(Space::Private, |(space, _)| space);
                let qualifiers = note("kernel_arg_type_qual", position).unwrap_or("");
                let is_pointer = space != Space::Private;
                ParamInfo {
                    name: function.values[param.value].name.as_deref().unwrap_or("").into(),
                    type_name: note("kernel_arg_type", position)
                        .map_or_else(|| type_name(&module.types, ty), Into::into),
                    space: if matches!(ty, Type::Image(_)) { Space::Global } else { space },
                    is_const: is_pointer
                        && (qualifiers.contains("const") || space == Space::Constant),
                    is_restrict: is_pointer
                        && (qualifiers.contains("restrict") || param.is_restrict),
                    is_volatile: is_pointer
                        && (qualifiers.contains("volatile")
                            || index.has(own, Decoration::Volatile)),
                }
            });
        KernelInfo {
            name: name.into(),
            params: params.collect(),
            attributes: self.attributes.join(" "),
        }
    }
}

/// SPIR-V's integers have no sign, so they are all named as the signed ones.
fn type_name(types: &Types, ty: Type) -> String {
    let scalar_name =
        |scalar: Scalar| if scalar.is_int() { scalar.signed() } else { scalar }.opencl_name();
    match ty {
        Type::Scalar(scalar) => scalar_name(scalar).into(),
        Type::Vector(scalar, components) => format!("{}{components}", scalar_name(scalar)),
        Type::Pointer(_, target) => format!("{}*", type_name(types, types[target])),
        Type::Array(element, length) => format!("{}[{length}]", type_name(types, types[element])),
        Type::Struct(id) => format!("struct {}", types[id].name),
        Type::Event => "event_t".into(),
        Type::Image(image) => format!("{}_t", image.name()),
        Type::Sampler => "sampler_t".into(),
    }
}
