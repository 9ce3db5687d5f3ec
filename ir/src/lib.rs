//! The typed, structured kernel IR. Front ends and backends meet only here.
//!
//! A [`Module`] holds types, globals and functions. A function's body is a tree of
//! [`Stmt`]s: `if`, `loop` and labelled blocks, left by a multi-level `break`. A [`Value`] is
//! defined once and is visible from there to the end of its block; what changes lives in a
//! [`Variable`] or in memory. Each item's documentation states its rules, and [`Module::verify`]
//! checks them. Backends accept only a [`Verified`] module, which also knows what each function
//! may do: its [`Effects`], and a kernel's [`Usage`] of its arguments.
//!
//! The enums are exhaustive on purpose. A new statement, expression, type or address space then
//! stops every engine's build until that engine gives it a meaning.
//!
//! Where OpenCL leaves freedom, the IR has one meaning: floats round to nearest even, keep
//! subnormals and never contract; memory that nobody wrote reads as zero; bytes are little-endian
//! and pointers have 64 bits. Only the sign and payload of a NaN, addresses, and the order of
//! atomics and of racing accesses may vary.
#![forbid(unsafe_code)]

mod builder;
mod collective;
mod effects;
mod expand;
mod expr;
mod extensions;
mod image;
mod layout;
pub mod limits;
pub mod link;
mod module;
mod op;
mod ordering;
mod print;
mod resident;
mod scalar;
mod source;
mod source_bytes;
mod source_variable;
mod stmt;
pub mod structure;
mod types;
mod usage;
mod verify;

pub use builder::{Builder, Literal};
pub use collective::{Among, Collective, Combine, Fold, SUB_GROUP_SIZES};
pub use effects::Effects;
pub use expr::{Access, AtomicOp, Conversion, Expr, Rounding, Values};
pub use extensions::{EXTENSIONS, FEATURES};
pub use image::{
    Addressing, ChannelOrder, ChannelType, Component, Filter, ImageAccess, ImageFormat, ImageKind,
    ImageLayout, ImageQuery, ImageType, Sampler, colour_suffix,
};
pub use module::{
    Constant, FastMath, Function, FunctionId, Global, GlobalId, Kernel, Label, Module, Param,
    Value, ValueInfo, Variable, VariableId,
};
pub use op::{Accuracy, Class, Form, Op, OpInfo, Shape};
pub use ordering::{MemoryOrder, MemoryScope, Ordering};
pub use resident::ResidentLayout;
pub use scalar::Scalar;
pub use source::{FileId, Location, Place, SourceFile, SourceKind, Sources, Span};
pub use source_bytes::{decode_source, encode_source, is_stand_in};
pub use source_variable::{SourceType, SourceVariable};
pub use stmt::{Block, FENCE_GLOBAL, FENCE_IMAGE, FENCE_LOCAL, OperandMark, Stmt, StmtKind};
pub use types::{Field, Space, Struct, StructId, Type, TypeId, Types};
pub use usage::{Usage, Use};
pub use verify::{Verified, VerifyError};

/// Runs one level of a recursive walk, moving to a fresh stack when the thread's runs low.
#[doc(hidden)]
pub fn with_stack<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(256 << 10, 4 << 20, level)
}
