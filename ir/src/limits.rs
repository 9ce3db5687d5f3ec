//! What a verified module never exceeds. Each limit is far above real use.
//!
//! Those that count inlined calls hold only for a kernel that has passed
//! [`Verified::check_size`](crate::Verified::check_size).

/// Depth of nested `if`, `loop` and `block` statements in one function.
pub const NESTING: usize = 512;
/// Depth of nested statements and calls, once every call is inlined.
pub const INLINED_NESTING: usize = 2048;
/// Statements in one kernel, once every call is inlined.
pub const INLINED_STATEMENTS: u64 = 1_000_000;
/// Depth of arrays, structs and pointers within one type.
pub const TYPE_NESTING: u32 = 256;
/// Bytes in one type.
pub const TYPE_BYTES: u64 = 1 << 28;
/// The largest alignment, in bytes.
pub const ALIGNMENT: u32 = 1 << 16;
/// Bytes of private variables for one work-item, once every call is inlined.
pub const PRIVATE_BYTES: u64 = 4 << 20;
/// Bytes of constants and program-scope variables in one module.
pub const CONSTANT_BYTES: u64 = 1 << 28;
