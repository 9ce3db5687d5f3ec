//! What a kernel's code refers to by number: its objects, and the sites of its effects.

use std::ops::Range;

use cranelift_entity::{PrimaryMap, entity_impl};
use refkern_ir::{AtomicOp, GlobalId, Space, Span, Type};

use super::Cell;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SiteId(u32);
entity_impl!(SiteId, "site");

#[derive(Debug, Default)]
pub struct Tables {
    pub objects: PrimaryMap<ObjectId, Object>,
    pub sites: PrimaryMap<SiteId, Site>,
    /// Where each argument lies in the context; empty for those that are objects.
    pub argument_places: Vec<Range<usize>>,
    pub context_bytes: u32,
    pub slot_count: usize,
}

/// Something that a pointer can point into. A pointer is an object and an offset.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub kind: ObjectKind,
    /// `None` where the launch decides.
    pub size: Option<u64>,
}

impl ObjectId {
    /// The empty object of null and of addresses that lie in nothing.
    pub const NULL: ObjectId = ObjectId(0);

    /// The module's globals come next, in order.
    pub fn of_global(global: GlobalId) -> ObjectId {
        ObjectId(1 + global.as_u32())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Null,
    /// What the pointer argument at this position points into.
    Argument(usize, Space),
    /// The bytes of a large by-value argument.
    ByValue(usize),
    Constant(GlobalId),
    Local,
    /// Lies at `offset` in the gang's frame, where the lanes take turns every `granule` bytes.
    Private {
        offset: u64,
        granule: u64,
    },
    /// A private object that lives in registers, or is not used at all.
    Unplaced,
}

#[derive(Debug)]
pub struct Site {
    pub span: Span,
    pub action: Action,
}

/// One scalar of a load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: u32,
    pub cell: Cell,
}

/// What an effect does, with its arguments. Accesses take a pointer and then their values.
#[derive(Debug)]
pub enum Action {
    Load {
        parts: Vec<Part>,
        space: Space,
    },
    Store {
        parts: Vec<Part>,
    },
    /// Takes the operand, and then the value to compare.
    Atomic {
        op: AtomicOp,
        part: Part,
        signed: bool,
    },
    /// Zeroes the private object that it is given.
    Clear,
    /// Takes the target pointer and the source pointer.
    Copy {
        bytes: u64,
    },
    /// Takes two pointers as `Copy` does, the count, and the strides in bytes of both sides.
    AsyncCopy {
        bytes: u64,
    },
    Printf {
        format: Box<[u8]>,
        types: Vec<Type>,
    },
    Barrier,
    Fence,
    /// The back edge of a loop, where a launch can be interrupted.
    Repeat,
}

impl Action {
    /// The scalars that an access touches; none for other actions.
    pub fn parts(&self) -> &[Part] {
        match self {
            Action::Load { parts, .. } | Action::Store { parts } => parts,
            Action::Atomic { part, .. } => std::slice::from_ref(part),
            _ => &[],
        }
    }

    /// The bytes from an access's pointer to the end of its last part.
    pub fn extent(&self) -> u64 {
        self.parts().last().map_or(0, |part| u64::from(part.offset + part.cell.size()))
    }
}
