//! The numbers by which the lane IR's parts refer to one another.

use cranelift_entity::entity_impl;
use refkern_ir::GlobalId;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Val(u32);
entity_impl!(Val, "v");

/// A mutable scalar, which only exists until the next simplification.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Label(u32);
entity_impl!(Label, "label");

impl Label {
    /// Attempts share one label, as none lies in another and no break leads to one.
    pub const ATTEMPT: Label = Label(u32::MAX - 1);
}

pub type Vals = SmallVec<[Val; 4]>;

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ObjectId(u32);
entity_impl!(ObjectId, "object");

/// Sites are numbered in the order of the inlined source.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct SiteId(u32);
entity_impl!(SiteId, "site");

impl ObjectId {
    /// The empty object of null and of addresses that lie in nothing.
    pub const NULL: ObjectId = ObjectId(0);

    /// The module's globals come next, in order.
    pub fn of_global(global: GlobalId) -> ObjectId {
        ObjectId(1 + global.as_u32())
    }
}
