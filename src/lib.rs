//! Says what an OpenCL C kernel must compute, at native speed, on any CPU.
//!
//! ```
//! use refkern::{MemoryKind, args};
//!
//! let source = "kernel void twice(global int *p) { p[get_global_id(0)] *= 2; }";
//! let device = refkern::open_device("cpu")?;
//! let kernel = device.kernel(&refkern::compile("twice.cl", source, "")?, "twice")?;
//! let numbers = device.alloc_from(MemoryKind::Shared, &[1, 2, 3])?;
//!
//! let report = device.queue().launch(&kernel, 3, args![&numbers])?.wait()?;
//! assert!(report.findings.is_empty());
//! assert_eq!(*numbers.read()?, [2, 4, 6]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! Devices, memory and queues are at the top of this crate, and each other part is a module of it.
//!
//! | feature, on by default | adds |
//! | --- | --- |
//! | `opencl` | OpenCL devices, and IR written as OpenCL C |
//! | `fuzz` | The generator, the reducer and campaigns |
//! | `npy` | NumPy's files, as a case's buffers and as results |
//! | `command` | The `refkern` command and the OpenCL platform, with all of the above |
#![forbid(unsafe_code)]

use std::sync::Arc;

pub use refkern_case::{compile, compile_for, compile_spirv};
pub use refkern_ir::{
    Addressing, ChannelOrder, ChannelType, Filter, ImageFormat, ImageKind, ImageLayout, Sampler,
};
pub use refkern_runtime::{
    Allow, Arg, Buffer, Device, DeviceInfo, DeviceKind, Error, ErrorKind, Event, Finding,
    FindingKind, FloatSupport, Grid, Image, ImageLimits, Input, Instance, Interrupt, Kernel,
    LaunchOptions, MemoryKind, NdRange, Output, Pod, PointerInfo, Program, Queue, ReadGuard,
    Report, Result, Source, SpirvSource, Status, Timing, Touch, UserEvent, WorkItem, WriteGuard,
    args, backend::SlowNotice,
};

/// Audits a device's math built-ins against their permitted error and their exact cases.
///
/// To audit a driver's own compiler and library, open its device with
/// [`KernelCode::Original`](opencl::KernelCode).
pub mod audit {
    pub use refkern_oracle::audit::{Audit, Builtin, Call, Coverage, Number, Outcome, Violation};
}

/// What a backend of your own implements, with every type that its signatures name.
///
/// A backend is synchronous, and the runtime validates each request first. Calls come from any
/// thread, several at once where they do not conflict over memory. A backend that uses threads
/// needs a pool of its own: every thread of a shared one may be waiting for the launch.
pub mod backend {
    pub use refkern_runtime::backend::{
        Backend, Copy2d, CopySource, CopyTarget, Details, DeviceInfo, DeviceKind, Error, ErrorKind,
        Executable, Fill2d, Finding, FindingKind, Findings, FloatSupport, Grid, HostMemory,
        HostSpan, KernelLimits, Launch, LaunchArg, LaunchMemory, Memory, MemoryKind, PointerArg,
        Program, Report, Result, Rows, Shadow, WorkItem,
    };
}

/// Case files: one launch as data.
///
/// [`Case::read`](case::Case::read) reads one, and [`Case::load`](case::Case::load) puts its
/// buffers on a device.
pub mod case {
    pub use refkern_case::{
        Action, Arg, Buffer, Case, Contents, Difference, Elements, Error, FileLine, IndexSpread,
        Launched, Loaded, Mismatch, Number, Order, Result, Rows, Sizes, Source, SpecConstant, Step,
        Tolerance, Variable,
    };
}

/// The JIT, which is the device `cpu`.
pub mod cpu {
    pub use refkern_cpu_backend::{CpuBackend, CpuOptions};
}

/// Says whether what a device computed for a case is wrong, or only different.
///
/// Start with a [`Judge`](diff::Judge).
pub mod diff {
    pub use refkern_oracle::{
        BufferVerdict, Counts, Doubt, Element, Mark, Permitted, Verdict,
        diff::{
            Conclusion, DiffOptions, Error, Failure, Judge, Judgement, Outcome, Progress, Result,
            Spread,
        },
    };
}

/// OpenCL C, SPIR-V and IR text to IR.
pub mod frontend {
    pub use refkern_frontend::{
        Answer, Answers, Choice, Compiled, Diagnostic, Diagnostics, KernelInfo, Object, ParamInfo,
        Question, Settings, Severity, compile, compile_object, compile_with, link, link_library,
        parse_ir, questions,
    };

    /// SPIR-V modules, and their specialisation constants.
    pub mod spirv {
        pub use refkern_frontend::spirv::{
            Constants, SpecConstant, Spirv, compile, compile_object, demangle, is_module,
        };
    }
}

/// Differential fuzzing of kernel compilers.
#[cfg(feature = "fuzz")]
pub mod fuzz {
    pub use refkern_fuzz::{
        Disagreement, Features, Recipe, SelfCheck, UnknownFeature, cases, generate,
        generate_sequence, variants,
    };

    /// Tries many seeds on a device, and keeps the failures in a folder, reduced and grouped.
    pub mod campaign {
        pub use refkern_fuzz::campaign::{
            Campaign, Error, Failure, FailureKind, Known, Shard, Summary, Tally, serve_engines,
        };
    }

    /// Shrinks a failing case.
    pub mod reduce {
        pub use refkern_fuzz::reduce::{
            Progress, ReduceError, ReduceOptions, Reduced, Symptom, reduce, reduce_on,
        };
    }
}

/// The plain interpreter, which is the device `interpreter`.
pub mod interpreter {
    pub use refkern_interpreter::Interpreter;
}

/// The typed, structured kernel IR, and its [`Builder`](ir::Builder).
pub mod ir {
    pub use refkern_ir::{
        Access, Accuracy, Among, AtomicOp, Block, Builder, Class, Collective, Combine, Component,
        Constant, Conversion, Effects, Expr, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, FastMath,
        Field, FileId, Fold, Form, Function, FunctionId, Global, GlobalId, ImageAccess, ImageQuery,
        ImageType, Kernel, Label, Literal, Location, MemoryOrder, MemoryScope, Module, Op, OpInfo,
        OperandMark, Ordering, Param, Place, ResidentLayout, Rounding, SUB_GROUP_SIZES, Scalar,
        Shape, SourceFile, SourceKind, SourceType, SourceVariable, Sources, Space, Span, Stmt,
        StmtKind, Struct, StructId, Type, TypeId, Types, Usage, Use, Value, ValueInfo, Values,
        Variable, VariableId, Verified, VerifyError, decode_source,
    };
}

/// Correctly rounded built-ins and conversions, on the bits of a [`Scalar`](ir::Scalar).
pub mod math {
    pub use refkern_math::{convert, evaluate, read_channel, ulp_error, write_channel};
}

/// OpenCL devices, and IR written as OpenCL C.
///
/// Without the `opencl` feature this has only [`KernelCode`](opencl::KernelCode), which a judge's
/// options name.
pub mod opencl {
    #[cfg(feature = "opencl")]
    pub use refkern_gpu_backend::{
        EmitError, EmitOptions, OpenClBackend, OpenClOptions, SpirvError, SpirvOptions,
        WorkerCommand, devices, emit, emit_source, emit_spirv, emitted_name, serve,
    };
    pub use refkern_runtime::backend::KernelCode;
}

/// A device's limits and extensions in a file, for machines that lack the device.
pub mod profile {
    pub use refkern_runtime::profile::{named, names, read, save};
}

/// What each line of a kernel does; see [`LaunchOptions::counting`].
pub mod stats {
    pub use refkern_runtime::stats::{
        Access, AccessKind, AccessSite, Cost, Counting, Counts, Line, Model, Pattern, Stats,
    };
}

/// How [`open_device_with`] sets up each sort of device.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DeviceOptions {
    /// For the JIT.
    pub cpu: cpu::CpuOptions,
    /// For an OpenCL device.
    #[cfg(feature = "opencl")]
    pub opencl: opencl::OpenClOptions,
    /// Another device, or its [`profile`], whose limits and extensions to keep to as well. Use
    /// [`compile_for`] so that the source sees the same extensions.
    pub like: Option<DeviceInfo>,
}

/// Opens `cpu` (the JIT), `interpreter`, `gpu` (the first GPU), `opencl` (the first OpenCL device
/// of any kind), or the first OpenCL device with `name` in its own or its platform's name.
pub fn open_device(name: &str) -> Result<Device> {
    open_device_with(name, &DeviceOptions::default())
}

/// As [`open_device`], with options.
pub fn open_device_with(name: &str, options: &DeviceOptions) -> Result<Device> {
    let backend = open_backend(name, options)?;
    Ok(match &options.like {
        Some(model) => Device::like(backend, model),
        None => Device::from_arc(backend),
    })
}

fn open_backend(name: &str, options: &DeviceOptions) -> Result<Arc<dyn backend::Backend>> {
    // Otherwise `CPU` would select a driver with that word in its name.
    Ok(match name.to_ascii_lowercase().as_str() {
        "cpu" => Arc::new(cpu::CpuBackend::new(options.cpu)?),
        "interpreter" => Arc::new(interpreter::Interpreter::new()),
        #[cfg(feature = "opencl")]
        _ => Arc::new(opencl::OpenClBackend::open(name, &options.opencl)?),
        #[cfg(not(feature = "opencl"))]
        _ => {
            let why = format!(
                "no device fits `{name}`: refkern was built without its `opencl` feature, so \
                 there are only `cpu` and `interpreter`"
            );
            return Err(Error::new(ErrorKind::NoDevice, why));
        }
    })
}

#[cfg(doctest)]
#[doc = include_str!("../docs/library.md")]
struct LibraryGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/images.md")]
struct ImagesGuide;

#[cfg(doctest)]
#[doc = include_str!("../docs/oracle.md")]
struct OracleGuide;
