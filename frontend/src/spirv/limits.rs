//! What a module may not exceed, beyond the IR's own limits. Each is far above real use.

/// Bytes in one module.
pub const MODULE_BYTES: usize = 256 << 20;
/// The bound on ids, which is SPIR-V's own.
pub const IDS: u32 = 4_194_303;
/// Depth of calls, of constants within constants, and of inlined calls in debug information.
pub const DEPTH: usize = 256;
/// Instructions, values and parts of constants, in all that a program's kernels use.
pub const WORK: usize = 8_000_000;
/// Bytes of a source file whose text findings show.
pub const SOURCE_BYTES: u64 = 16 << 20;
