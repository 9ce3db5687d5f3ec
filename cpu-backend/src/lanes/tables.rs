//! What a kernel's code refers to by number: its objects, and the sites of its effects.

use std::{ops::Range, sync::Arc};

use cranelift_entity::PrimaryMap;
use refkern_ir::{GlobalId, Space, Span};
use rustc_hash::FxHashMap;

use super::{
    action::{Action, Part},
    fault::{Causes, Publication, Purpose},
    func::{Effect, Values},
    ids::{ObjectId, SiteId, Val},
    probe::{Probe, ProbeKind},
    pure::Ty,
    role::{Role, SharedSpace},
};
use crate::images::Forms;

#[derive(Debug, Default)]
pub struct Tables {
    pub objects: PrimaryMap<ObjectId, Object>,
    pub sites: PrimaryMap<SiteId, Site>,
    /// Where each argument lies in the context; empty for pointers and large values.
    pub argument_places: Vec<Range<usize>>,
    /// The object of each word there that may be a captured pointer, by the word's offset.
    pub captured: FxHashMap<u32, ObjectId>,
    pub context_bytes: u32,
    pub forms: Forms,
    pub slot_count: usize,
    pub checked: bool,
    /// Whether private and local addresses have their owners' marks.
    pub marks_addresses: bool,
    /// The lanes of a gang.
    pub width: u32,
    /// Whether work-items of a sub-group meet, so that their lanes must run together.
    pub has_shuffles: bool,
    /// For each lane, the lane that it takes; those of a second operand follow the first's.
    pub permutations: Vec<Box<[u8]>>,
    /// A work-group is sure to meet at every barrier, so that the code need not check it.
    pub always_meets: bool,
    /// A work-item may wait in a loop for another.
    pub may_wait: bool,
    /// It may wait for one of its own gang, so each lane runs as a gang of its own. With shuffles,
    /// each sub-group does, and its lanes [take turns](crate::lower::take_turns).
    pub runs_alone: bool,
    /// It may wait for another sub-group, so a gang lets the others run while it does.
    pub gives_way: bool,
    /// The sites of each loop.
    pub loops: Vec<Range<u32>>,
    pub synchronisation: Synchronisation,
    /// The bytes that a gang's private objects take. In checked mode their shadows follow them.
    pub private_bytes: u64,
    /// In checked mode, what the kernel does with each of the launch's named memories, and then with
    /// all the others.
    pub memories: Vec<Usage>,
    pub local: Usage,
    /// The causes of undefined bits, beyond their being unwritten, that private and local memory
    /// must remember.
    pub stored_causes: Causes,
    /// The sites of deferred faults, in the order of their spans. Each one's
    /// [`cause`](super::cause) is its position here, from 1.
    pub deferred: Vec<SiteId>,
    pub probes: Vec<Probe>,
}

/// What may order a kernel's accesses, beyond its barriers.
#[derive(Clone, Copy, Debug, Default)]
pub struct Synchronisation {
    /// A release and an acquire.
    pub orders: bool,
    /// What makes a hand-off.
    pub hands_off: bool,
    /// It has atomics whose scope leaves out some of those who share their memory.
    pub is_narrow: bool,
    pub has_sub_group_barriers: bool,
}

impl Synchronisation {
    pub fn needs_clocks(self) -> bool {
        self.orders || self.hands_off || self.is_narrow || self.has_sub_group_barriers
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

    pub fn add(&mut self, bytes: u64, role: Role, is_atomic: bool) {
        self.reads |= !role.writes() || is_atomic;
        self.writes |= role.writes();
        self.sizes |= bytes;
    }

    /// The logarithm of a unit, of at most 16 bytes, that no access is likely to split.
    pub fn granule_log(&self) -> u32 {
        self.sizes.trailing_zeros().min(4)
    }
}

impl Tables {
    /// The address space of an access, or of a copy's target; `None` for any other effect. It is
    /// `Generic` only where it takes running the code to tell.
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
        Some(of_object.unwrap_or(space))
    }

    /// Whether an effect is a probe of an access to an object that statistics do not count.
    pub fn is_needless_probe(&self, site: SiteId, values: &Values, args: &[Val]) -> bool {
        let Action::Probe(index) = self.sites[site].action else { return false };
        let space = |id: ObjectId| self.objects[id].kind.space();
        matches!(self.probes[index].kind, ProbeKind::Access { .. })
            && values
                .object(args[0])
                .is_some_and(|id| !matches!(space(id), Some(Space::Global | Space::Local)))
    }

    /// The integer that has a bit for each lane.
    pub fn mask_type(&self) -> Ty {
        if self.width > 32 { Ty::I64 } else { Ty::I32 }
    }

    /// What [`Routine::SpaceOf`](super::Routine::SpaceOf) gives. The objects beyond the kernel's own
    /// are the launch's allocations.
    pub fn space_of(&self, object: u64) -> Space {
        let object = self.objects.get(ObjectId::from_u32(object.min((u32::MAX - 1).into()) as u32));
        match object.map(|object| object.kind.space()) {
            Some(Some(Space::Constant)) | None => Space::Global,
            Some(own) => own.unwrap_or(Space::Generic),
        }
    }

    /// Whether the object with this index is an image.
    pub fn is_image(&self, object: usize) -> bool {
        let kind = self.objects.values().nth(object).map(|object| object.kind);
        matches!(kind, Some(ObjectKind::Argument(position, _)) if self.forms.at(position).is_some())
    }

    /// An effect's rule for undefined bits, if it may write to global memory.
    pub fn publishes(&self, values: &Values, effect: &Effect) -> Option<Publication> {
        let is_global = self.space(values, effect)?.may_be(Space::Global);
        self.sites[effect.site].action.publication().filter(|_| is_global)
    }

    /// Whether this is an access whose values have shadows.
    pub fn is_shadowed_access(&self, values: &Values, effect: &Effect) -> bool {
        self.checked
            && !self.sites[effect.site].action.parts().is_empty()
            && match values.object(effect.args[0]) {
                Some(id) => self.objects[id].is_shadowed,
                None => self.sites[effect.site].is_shadowed.unwrap_or(true),
            }
    }

    /// Whether it may be in private or local memory, where undefined bits may have any cause.
    pub fn keeps_causes(&self, values: &Values, effect: &Effect) -> bool {
        matches!(self.space(values, effect), Some(Space::Private | Space::Local | Space::Generic))
    }

    /// The bytes of a gang's frame that private objects and their shadows take.
    pub fn frame_start(&self) -> u64 {
        self.private_bytes << u32::from(self.checked)
    }

    /// What the kernel does with each of a launch's memories, without end.
    pub fn usages(&self) -> impl Iterator<Item = &Usage> {
        self.memories.iter().chain(self.memories.last().into_iter().cycle())
    }

    pub fn filters_anything(&self) -> bool {
        self.memories.iter().chain([&self.local]).any(|usage| usage.is_filtered)
    }

    /// Whether a replay needs memory put back. A kernel that reads nothing that it writes makes the
    /// same writes again.
    pub fn needs_snapshot(&self) -> bool {
        self.filters_anything() && self.memories.iter().any(|usage| usage.reads && usage.writes)
    }

    /// A new site for another action at the place of this one.
    pub fn site_beside(&mut self, site: SiteId, action: Action) -> SiteId {
        let Site { span, ref calls, .. } = self.sites[site];
        let calls = calls.clone();
        self.sites.push(Site::new(span, calls, action))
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
    /// The bytes of a small constant that holds no address.
    pub contents: Option<Box<[u8]>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ObjectKind {
    Null,
    /// What the pointer argument at this position points into.
    Argument(usize, Space),
    /// What the word at this offset of a by-value argument points into, if it is an address.
    Captured(usize, u32),
    /// The bytes of a large by-value argument.
    ByValue(usize),
    Constant(GlobalId),
    /// A global that lies at this offset of the memory that holds the program's variables.
    Resident(GlobalId, Space, u64),
    Local,
    /// Local memory that no kernel can name, through which work-group collectives pass.
    Exchange,
    /// No object: the origin of a value from a work-item that is not active.
    Absent,
    /// Lies at `offset` in the gang's frame, where the lanes take turns every `turn_bytes`.
    Private {
        offset: u64,
        turn_bytes: u64,
    },
    /// A private object that lives in registers, or is not used at all.
    Unplaced,
}

impl ObjectKind {
    pub fn space(self) -> Option<Space> {
        match self {
            ObjectKind::Null | ObjectKind::Absent => None,
            ObjectKind::Argument(_, space) | ObjectKind::Resident(_, space, _) => Some(space),
            ObjectKind::Captured(..) => Some(Space::Global),
            ObjectKind::ByValue(_) | ObjectKind::Constant(_) => Some(Space::Constant),
            ObjectKind::Local | ObjectKind::Exchange => Some(Space::Local),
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
    /// The runtime may need to see it: for the filter, for a replay's clocks, or to save what it
    /// overwrites.
    pub is_watched: bool,
    /// The memory of all the objects that it may reach, if those are known and lie in one.
    pub space: Option<SharedSpace>,
    /// Whether those objects have shadows, if they agree.
    pub is_shadowed: Option<bool>,
    /// It goes with another access, which reports any fault.
    pub is_silent: bool,
}

impl Site {
    pub fn is_seen_by_follower(&self) -> bool {
        self.is_watched
            || matches!(
                self.action,
                Action::Fence(_) | Action::Order(_) | Action::SubGroupBarrier(_)
            )
    }

    pub fn new(span: Span, calls: Arc<[Span]>, action: Action) -> Site {
        let (is_filtered, is_watched, is_silent) = (false, false, false);
        Site {
            span,
            calls,
            action,
            is_filtered,
            is_watched,
            space: None,
            is_shadowed: None,
            is_silent,
        }
    }
}
