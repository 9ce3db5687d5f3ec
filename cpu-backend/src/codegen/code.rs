//! Machine code: having Cranelift make it, and owning it.

use std::fmt::Display;

use cranelift_codegen::{
    CodegenError,
    cursor::{Cursor, FuncCursor},
    ir::{Function, InstBuilder, Type, types},
    isa::CallConv,
};
use cranelift_jit::{JITBuilder, JITModule};
use cranelift_module::{FuncId, Module, ModuleError, default_libcall_names};
use refkern_runtime::{Error, ErrorKind, Result};

use super::{
    gangs::{Generated, generate},
    isa,
    service::signature,
};
use crate::{
    abi::{Entry, Service, ServiceFn},
    lanes::{Func, SiteId, Tables},
    variant::Variant,
};

/// From this many values on, the optimising register allocator takes too long to be worth it.
const QUICK_ALLOCATION_FROM: usize = 60_000;

/// What machine code is made from.
pub struct Source<'a> {
    pub func: &'a Func,
    pub tables: &'a Tables,
    pub variant: &'a Variant,

    pub serve: ServiceFn,
    /// Whether compile time matters more than the code's speed.
    pub quick: bool,
    pub keep_assembly: bool,
}

/// A compiled kernel. Dropping it frees the code.
pub struct Code {
    pub entry: Entry,
    pub services: Vec<Service>,
    /// The barriers, by their numbers less one.
    pub barriers: Vec<SiteId>,
    pub frame_bytes: usize,
    pub stack_bytes: usize,
    pub assembly: Option<String>,
    _memory: Memory,
}

struct Memory(Option<JITModule>);

// SAFETY: nothing reaches the module through a shared reference; it is only held to be freed.
unsafe impl Sync for Memory {}

impl Drop for Memory {
    fn drop(&mut self) {
        if let Some(module) = self.0.take() {
            // SAFETY: whoever calls `entry` borrows the `Code` for as long as the call lasts.
            unsafe { module.free_memory() };
        }
    }
}

pub(super) fn failure(cause: impl Display) -> Error {
    Error::new(ErrorKind::Internal, format!("the JIT could not compile the kernel: {cause}"))
}

fn module_failure(cause: ModuleError) -> Error {
    use CodegenError::{CodeTooLarge, ImplLimitExceeded};
    match cause {
        ModuleError::Allocation { .. } => {
            Error::new(ErrorKind::OutOfMemory, "the host has no memory for the kernel's code")
        }
        ModuleError::Compilation(CodeTooLarge | ImplLimitExceeded) => {
            Error::new(ErrorKind::Limit, "the kernel is too large for the JIT")
        }
        ModuleError::Backend(why) => {
            Error::new(ErrorKind::Unsupported, format!("the host refuses the JIT's code: {why:#}"))
        }
        other => failure(format_args!("{other:?}")),
    }
}

pub fn compile(source: &Source<'_>) -> Result<Code> {
    let isa = isa::host(source.quick || source.func.values.0.len() >= QUICK_ALLOCATION_FROM)?;
    let (native, has_blend) = (isa.default_call_conv(), isa.has_blendv_lowering(types::I32X4));
    let mut memory = Memory(None);
    let (mut builder, name_of) =
        (JITBuilder::with_isa(isa, default_libcall_names()), default_libcall_names());
    builder.symbols(isa::routines().map(|(routine, address)| (name_of(routine), address)));
    let module = memory.0.insert(JITModule::new(builder));
    let mut context = module.make_context();

    write_trampoline(&mut context.func, native, source.serve);
    let trampoline = define(module, &mut context)?;
    context.clear();

    context.func.signature = signature(native, &[types::I64]);
    context.set_disasm(source.keep_assembly);
    let trampoline = module.declare_func_in_func(trampoline, &mut context.func);
    // The system may map the two any distance apart, so the call takes a whole address.
    context.func.dfg.ext_funcs[trampoline].colocated = false;
    let Generated { services, barriers, frame_bytes } =
        generate(&mut context.func, source, trampoline, has_blend);
    let kernel = define(module, &mut context)?;
    module.finalize_definitions().map_err(module_failure)?;

    let compiled = context.take_compiled_code().ok_or_else(|| failure("no code"))?;
    let stack_bytes =
        compiled.buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize);
    // SAFETY: the function was defined with the native convention and one pointer parameter.
    let entry =
        unsafe { std::mem::transmute::<*const u8, Entry>(module.get_finalized_function(kernel)) };
    Ok(Code {
        entry,
        services,
        barriers,
        frame_bytes,
        stack_bytes,
        assembly: compiled.vcode,
        _memory: memory,
    })
}

fn define(module: &mut JITModule, context: &mut cranelift_codegen::Context) -> Result<FuncId> {
    let id = module.declare_anonymous_function(&context.func.signature).map_err(failure)?;
    module.define_function(id, context).map_err(module_failure)?;
    Ok(id)
}

/// A call that may clobber registers makes the hot path around it keep its values on the stack,
/// even from a cold block. This one saves them all itself.
fn write_trampoline(func: &mut Function, native: CallConv, serve: ServiceFn) {
    const PARAMS: [Type; 6] =
        [types::I64, types::I32, types::I64, types::I64, types::I64, types::I64];
    func.signature = signature(CallConv::PreserveAll, &PARAMS);
    let (entry, callee_signature) =
        (func.dfg.make_block(), func.import_signature(signature(native, &PARAMS)));
    let args = PARAMS.map(|ty| func.dfg.append_block_param(entry, ty));
    let mut cursor = FuncCursor::new(func);
    cursor.insert_block(entry);
    let callee = cursor.ins().iconst(types::I64, serve as usize as i64);
    cursor.ins().call_indirect(callee_signature, callee, &args);
    cursor.ins().return_(&[]);
}
