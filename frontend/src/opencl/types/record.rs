//! Structs and unions.

use cranelift_entity::entity_impl;
use rustc_hash::FxHashMap;

use super::Type;
use crate::opencl::lex::Symbol;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RecordId(u32);
entity_impl!(RecordId);

#[derive(Default)]
pub struct Record {
    /// The tag, or else the first typedef's name.
    pub name: String,
    pub is_union: bool,
    pub members: Vec<Member>,
    /// The member that has each name, or the anonymous member that holds it.
    pub indices: FxHashMap<Symbol, u32>,
    /// Absent until the closing brace.
    pub layout: Option<Layout>,
    /// The definition has begun.
    pub is_defined: bool,
    pub has_const_member: bool,
    /// Something within it that a kernel's parameter may not hold.
    pub unpassable: Option<&'static str>,
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: u32,
    pub align: u32,
    pub depth: u32,
}

#[derive(Clone, Copy)]
pub struct Member {
    /// Empty for an anonymous struct or union.
    pub name: Symbol,
    /// Only the last member's may be incomplete, as a flexible array.
    pub ty: Type,
    pub offset: u32,
    /// Its index in the IR, which leaves out the members that take no room.
    pub field: u32,
}
