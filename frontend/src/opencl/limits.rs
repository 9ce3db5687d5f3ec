//! What the front end refuses to exceed. The IR's own limits apply as well.

/// Bytes in one source file.
pub const FILE_BYTES: usize = 64 << 20;
/// Depth of `#include`.
pub const INCLUDE_DEPTH: usize = 200;
/// `#include` directives carried out.
pub const INCLUDES: usize = 20_000;
/// Depth of macro calls within the arguments of macro calls.
pub const MACRO_NESTING: usize = 256;
/// Tokens made by macros and by including a file again. Each byte that is pasted, quoted or in a
/// string counts as one.
pub const EXPANDED_TOKENS: usize = 4_000_000;
/// Depth of brackets, prefix operators, declarators and statements.
pub const NESTING: usize = 1024;
/// Operators on one path through an expression, as in `a + b + c`.
pub const OPERATOR_CHAIN: usize = 100_000;
/// Operands, operators and conversions in all functions together. Macros can make far more in a
/// moment, and the IR's limit on statements would refuse them only after seconds of work.
pub const OPERATIONS: usize = 1_500_000;
/// Elements that initialisers skip, repeat or copy from other constants, and bytes in formats
/// and `__func__`.
pub const IMPLIED_ELEMENTS: usize = 1 << 21;
/// Errors reported before giving up.
pub const ERRORS: usize = 20;
/// Warnings reported; later ones are dropped.
pub const WARNINGS: usize = 100;
/// `overloadable` functions of one name.
pub const OVERLOADS: usize = 1024;
