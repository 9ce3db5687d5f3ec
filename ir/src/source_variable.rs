//! What debug information says of a variable, where the IR's own name and type say less.

use std::{ops::RangeInclusive, sync::Arc};

use crate::Scalar;

/// A variable as its author declared it.
#[derive(Clone, Debug)]
pub struct SourceVariable {
    /// Its name.
    pub name: String,
    /// Its type.
    pub ty: Arc<SourceType>,
    /// From its declaration to the last code of its block.
    pub lines: RangeInclusive<u32>,
    /// Whether the IR has only a pointer to it, as for a struct that is passed by value.
    pub is_pointed_to: bool,
}

/// A type with the signs and the members' names that SPIR-V's own types lack.
#[derive(Debug)]
pub enum SourceType {
    /// A number or a truth value.
    Scalar(Scalar),
    /// A pointer.
    Pointer(Arc<SourceType>),
    /// A C++ reference.
    Reference(Arc<SourceType>),
    /// An array or a vector, of this many elements.
    Array(Arc<SourceType>, u32),
    /// A struct, a class or a union.
    Struct {
        /// Its bytes.
        size: u64,
        /// Each one's name, byte offset and type. A base class has no name.
        members: Vec<(String, u64, Arc<SourceType>)>,
    },
    /// `void`, or what the module does not describe.
    Unknown,
}

impl SourceType {
    /// C's `sizeof`.
    pub fn size(&self) -> u64 {
        match self {
            SourceType::Scalar(scalar) => scalar.size().into(),
            SourceType::Pointer(_) | SourceType::Reference(_) => 8,
            SourceType::Array(element, len) => element.size().saturating_mul((*len).into()),
            SourceType::Struct { size, .. } => *size,
            SourceType::Unknown => 0,
        }
    }
}
