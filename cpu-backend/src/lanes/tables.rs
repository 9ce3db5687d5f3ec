//! What a kernel's code refers to by number: its objects, and the sites of its effects.

use std::{ops::Range, sync::Arc};

use cranelift_entity::PrimaryMap;
use refkern_ir::{GlobalId, Space, Span};

use super::{
    action::{Action, Part},
    fault::{Causes, Publication, Purpose},
    func::{Effect, Values},
    ids::{ObjectId, SiteId},
};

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
    /// The address space of an access, or of a copy's target; `None` for any other effect.
    pub fn space(&self, values: &Values, effect: &Effect) -> Option<Space> {
        use Action::{AsyncCopy, Atomic, Copy, Load, Store};
        let (Load { space, .. }
        | Store { space, .. }
        | Atomic { space, .. }
        | Copy { space, .. }
        | AsyncCopy { space, .. }) = self.sites[effect.site].action
        else {
            return None;
        };
        let of_object = values.object(effect.args[0]).and_then(|id| self.objects[id].kind.space());
        // Where only running the code tells the object, the type must leave no doubt.
        Some(of_object.unwrap_or(match space {
            Space::Private | Space::Local | Space::Global | Space::Constant => space,
        }))
    }

    /// An effect's rule for undefined bits, if it writes to global memory.
    pub fn publishes(&self, values: &Values, effect: &Effect) -> Option<Publication> {
        let is_global = self.space(values, effect)?.may_be(Space::Global);
        self.sites[effect.site].action.publication().filter(|_| is_global)
    }

    /// Whether this is an access whose values have shadows.
    pub fn is_shadowed_access(&self, values: &Values, effect: &Effect) -> bool {
        self.checked
            && !self.sites[effect.site].action.parts().is_empty()
            && values.object(effect.args[0]).is_none_or(|id| self.objects[id].is_shadowed)
    }

    /// Whether it is in private or local memory, where undefined bits may have any cause.
    pub fn keeps_causes(&self, values: &Values, effect: &Effect) -> bool {
        matches!(self.space(values, effect), Some(Space::Private | Space::Local))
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
            Purpose::Write => Action::Store {
                parts,
                align: 1,
                space: Space::Private,
                publication: Publication::Raw,
            },
            _ => Action::Load { parts, space: Space::Private, align: 1, ordering: None },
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Null,
    /// What the pointer argument at this position points into.
    Argument(usize, Space),
    /// The bytes of a large by-value argument.
    ByValue(usize),
    Constant(GlobalId),
    Local,
    /// Lies at `offset` in the gang's frame, where the lanes take turns every `turn_bytes`.
    Private {
        offset: u64,
        turn_bytes: u64,
    },
    /// A private object that lives in registers, or is not used at all.
    Unplaced,
}

impl ObjectKind {
    fn space(self) -> Option<Space> {
        match self {
            ObjectKind::Null => None,
            ObjectKind::Argument(_, space) => Some(space),
            ObjectKind::ByValue(_) | ObjectKind::Constant(_) => Some(Space::Constant),
            ObjectKind::Local => Some(Space::Local),
            ObjectKind::Private { .. } | ObjectKind::Unplaced => Some(Space::Private),
        }
    }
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
