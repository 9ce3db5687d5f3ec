//! What a kernel's code refers to by number: its objects, and the sites of its effects.

use std::{ops::Range, sync::Arc};

use cranelift_entity::{PrimaryMap, entity_impl};
use refkern_ir::{AtomicOp, GlobalId, Space, Span, Type};

use super::{Causes, Cell, Effect, Fault, Publication, Use, Values};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

/// Sites are numbered in the order of the inlined source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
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
    pub checked: bool,
    /// A work-group is sure to meet at every barrier, so that the code need not check it.
    pub always_meets: bool,
    /// The bytes that a gang's private objects take. In checked mode their shadows follow them.
    pub private_bytes: u64,
    /// In checked mode, what the kernel does with each of the launch's memories.
    pub memories: Vec<Usage>,
    pub local: Usage,
    /// The causes of undefined bits, beyond their being unwritten, that private and local memory
    /// must remember.
    pub stored_causes: Causes,
    /// The conversions that may be out of range, in the order of their spans. Each one's
    /// [`cause`](super::cause) is its position here, from 1.
    pub conversions: Vec<SiteId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    Read,
    Write,
    Atomic,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        ["read", "write", "atomic update"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub reads: bool,
    pub writes: bool,
    /// Whether any access to it goes through the race filter.
    pub is_filtered: bool,
    /// The sizes of the accesses, or-ed together.
    sizes: u64,
}

impl Usage {
    pub fn new(is_filtered: bool) -> Usage {
        Usage { is_filtered, ..Usage::default() }
    }

    pub fn add(&mut self, bytes: u64, purpose: Purpose) {
        self.reads |= purpose != Purpose::Write;
        self.writes |= purpose != Purpose::Read;
        self.sizes |= bytes;
    }

    /// The logarithm of a unit, of at most 16 bytes, that no access is likely to split.
    pub fn granule_log(&self) -> u32 {
        self.sizes.trailing_zeros().min(4)
    }
}

impl Tables {
    /// Whether this is an access whose values have shadows.
    pub fn is_shadowed_access(&self, values: &Values, effect: &Effect) -> bool {
        self.checked
            && !self.sites[effect.site].action.parts().is_empty()
            && values.object(effect.args[0]).is_none_or(|id| self.objects[id].is_shadowed)
    }

    /// The bytes of a gang's frame that private objects and their shadows take.
    pub fn frame_start(&self) -> u64 {
        self.private_bytes << u32::from(self.checked)
    }

    pub fn filters_anything(&self) -> bool {
        self.memories.iter().chain([&self.local]).any(|usage| usage.is_filtered)
    }

    /// A new site for another action at the place of this one.
    pub fn site_beside(&mut self, site: SiteId, action: Action) -> SiteId {
        let Site { span, ref calls, .. } = self.sites[site];
        let calls = calls.clone();
        self.sites.push(Site { span, calls, action, is_filtered: false, is_silent: false })
    }

    /// A new site that reads or writes the shadow of an access.
    pub fn shadow_site(&mut self, access: SiteId, purpose: Purpose) -> SiteId {
        let parts = self.sites[access].action.parts().iter();
        let parts = parts.map(|&part| Part { cell: part.cell.int(), ..part }).collect();
        let action = match purpose {
            Purpose::Write => Action::Store { parts, align: 1, publishes: None },
            _ => Action::Load { parts, space: Space::Private, align: 1 },
        };
        self.site_beside(access, action)
    }
}

/// Something that a pointer can point into. A pointer is an object and an offset.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: String,
    pub kind: ObjectKind,
    /// `None` where the launch decides.
    pub size: Option<u64>,
    /// The sites that lie within a private variable's lifetime.
    pub lifetime: Range<u32>,
    /// It may hold undefined bits.
    pub is_shadowed: bool,
    /// The object that holds the tags of the pointers in this one.
    pub tags: Option<ObjectId>,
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
    /// The calls that led here, innermost first.
    pub calls: Arc<[Span]>,
    pub action: Action,
    /// Its accesses go through the race filter.
    pub is_filtered: bool,
    /// It goes with another access, which reports any fault.
    pub is_silent: bool,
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
        align: u32,
    },
    /// It `publishes` if it goes to global memory.
    Store {
        parts: Vec<Part>,
        align: u32,
        publishes: Option<Publication>,
    },
    /// Takes the operand, and then the value to compare.
    Atomic {
        op: AtomicOp,
        part: Part,
        signed: bool,
        publishes: bool,
    },
    /// Zeroes the private object that it is given.
    Clear {
        defined: bool,
    },
    /// Takes the target pointer and the source pointer.
    Copy {
        bytes: u64,
        align: u32,
        publishes: Option<Publication>,
    },
    /// Takes two pointers as `Copy` does, the count, and the strides in bytes of both sides.
    /// In checked mode every work-item does so, adds its event, and gets the copy's.
    AsyncCopy {
        bytes: u64,
        publishes: bool,
    },
    Printf {
        format: Box<[u8]>,
        types: Vec<Type>,
    },
    /// Has its flags where they are a constant.
    Barrier {
        flags: Option<u64>,
    },
    Fence,
    /// The back edge of a loop, where a launch can be interrupted.
    Repeat,
    /// Reports the fault where its first argument holds; the rest are the faulty operands.
    Check(Fault),
    /// Its arguments must be defined. Becomes a `Check`, or nothing, once shadows are added.
    Require(Use),
    /// Where its first argument holds, takes a pointer and the causes of what was just stored there.
    StoreCauses {
        parts: Vec<Part>,
    },
    /// Where its first argument holds, takes a pointer and gives the causes of what was just loaded.
    LoadCauses {
        parts: Vec<Part>,
    },
    Trap {
        message: Box<str>,
    },
    /// Takes the flags of the barrier that the group has just passed.
    Order,
    /// Takes each work-item's own flags for that barrier.
    CompareFlags,
    /// Takes a pointer to events and their count: the group has waited for them.
    Await,
}

impl Action {
    /// The scalars that an access touches; none for other actions.
    pub fn parts(&self) -> &[Part] {
        match self {
            Action::Load { parts, .. } | Action::Store { parts, .. } => parts,
            Action::Atomic { part, .. } => std::slice::from_ref(part),
            _ => &[],
        }
    }

    pub fn purpose(&self) -> Option<Purpose> {
        match self {
            Action::Load { .. } => Some(Purpose::Read),
            Action::Store { .. } => Some(Purpose::Write),
            Action::Atomic { .. } => Some(Purpose::Atomic),
            _ => None,
        }
    }

    /// The alignment that an access is held to.
    pub fn align(&self) -> u64 {
        match *self {
            Action::Load { align, .. }
            | Action::Store { align, .. }
            | Action::Copy { align, .. } => align.into(),
            Action::Atomic { .. } => self.extent(),
            _ => 1,
        }
    }

    /// Its rule for undefined bits, if it writes to global memory.
    pub fn publishes(&self) -> Option<Publication> {
        match *self {
            Action::Store { publishes, .. } | Action::Copy { publishes, .. } => publishes,
            Action::Atomic { publishes: true, .. } => Some(Publication::Scalar),
            Action::AsyncCopy { publishes: true, .. } => Some(Publication::Raw),
            _ => None,
        }
    }

    /// Whether it does nothing, and its results are zero, unless its first argument holds.
    pub fn is_conditional(&self) -> bool {
        matches!(self, Action::Check(_) | Action::StoreCauses { .. } | Action::LoadCauses { .. })
    }

    /// The bytes from an access's pointer to the end of its last part.
    pub fn extent(&self) -> u64 {
        self.parts().last().map_or(0, |part| u64::from(part.offset + part.cell.size()))
    }
}
