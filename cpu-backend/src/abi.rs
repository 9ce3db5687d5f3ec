//! The data that generated code and the runtime around it share.

use std::{ffi::c_void, sync::atomic::AtomicBool};

use bytemuck::{Pod, Zeroable};

use crate::lanes::{Routine, SiteId, Ty};

/// A compiled kernel: runs the context's gangs, which are one work-group if it has barriers.
pub type Entry = unsafe extern "C" fn(context: *mut Context);

/// Generated code's one way into the runtime. `operands` is what the [`Service`] describes.
pub type ServiceFn = unsafe extern "C" fn(
    context: *mut Context,
    service: u32,
    mask: u64,
    operands: *mut u8,
    gang: *const Gang,
    frame: *mut u8,
);

/// One worker's view of a launch. The by-value arguments follow it in memory.
#[repr(C)]
pub struct Context {
    pub services: *mut c_void,
    pub interrupt: *const AtomicBool,
    pub objects: *const ObjectEntry,
    pub gangs: *mut Gang,
    pub gangs_end: *mut Gang,
    /// The first gang's frame. Gangs share one, unless they must outlive a barrier.
    pub frames: *mut u8,
    /// Where the gangs of this round go on: 0 for the start, otherwise after that barrier.
    pub resume: u32,
    /// The gang that the others must stop as, and its frame. Unless gangs give way, it is the first.
    pub first_to_stop: *mut Gang,
    pub first_frame: *mut u8,
    /// Where gangs give way: whether any has stopped in this round, and given way in this pass.
    pub has_stopped: u32,
    pub has_given_way: u32,
    /// Set once the work-items of the group are known not to meet.
    pub diverged: u32,
    /// Set while the runtime holds a cause for any undefined byte of private or local memory.
    pub has_causes: u32,
    pub dims: u64,
    pub global: [u64; 3],
    pub offset: [u64; 3],
    pub groups: [u64; 3],
    pub group: [u64; 3],
    /// One for each [`SharedSpace`](crate::lanes::SharedSpace).
    pub journals: [journal::Cursor; 2],
    /// Set by the runtime when a back edge has called it, and the launch must stop.
    pub must_stop: u32,
}

/// Where generated code notes its filtered accesses, for the runtime to read later.
pub mod journal {
    use super::Gang;

    /// An attempt makes sure of room once, for all its accesses.
    pub const MAX_ENTRIES_IN_ATTEMPT: usize = 48;

    /// The role of an entry that is no access: its lanes have met at a sub-group barrier.
    pub const SUB_GROUP_BARRIER: u16 = u16::MAX;

    /// An attempt with a watched access runs only while `next` is below `end`. So a null `end`
    /// *closes* the journal, and sends every such access through the runtime.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Cursor {
        pub next: *mut u64,
        pub end: *mut u64,
    }

    /// One gang's access: lane i is at `address + i * stride`. Or, if the scale is not 0, it is at
    /// `address + index[i] * scale`, and the 32-bit indices follow.
    #[repr(C)]
    #[derive(Clone, Copy)]
    pub struct Entry {
        pub bytes: u16,
        /// A [`Role`](crate::lanes::Role), or [`SUB_GROUP_BARRIER`].
        pub role: u16,
        pub scale: u32,
        pub mask: u64,
        pub gang: *const Gang,
        pub address: u64,
        pub stride: i64,
    }
}

/// The hidden local memory through which a work-group's collectives pass.
pub mod exchange {
    /// Each work-item has a slot from here on. A result that all share lies at offset 0.
    pub const FIRST_SLOT: u64 = 16;
}

/// An object, as pointers into it see it. Offsets that these do not cover are the runtime's.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct ObjectEntry {
    pub base: *mut u8,
    pub readable: u64,
    pub writable: u64,
    pub address: u64,
    /// In checked mode, from the bytes to their shadow, if they have one.
    pub shadow_distance: usize,
}

/// The work-items that run in lock step. A packed gang is followed by its lanes' own
/// coordinates: one `u32` a lane, a dimension at a time.
#[repr(C)]
#[derive(Clone, Copy, Pod, Zeroable)]
pub struct Gang {
    /// The lanes that hold a work-item.
    pub mask: u64,
    /// The barrier at which the gang waits, from 1; 0 if it has ended.
    pub stop: u32,
    /// Where it goes on in a later pass, if gangs give way.
    pub resume: u32,
    /// The first lane's coordinates: in its group if the variant is grouped, else in the launch.
    pub id: [u64; 3],
}

/// One call from generated code to the runtime.
#[derive(Debug)]
pub struct Service {
    pub task: Task,
    pub args: Vec<Operand>,
    pub results: Vec<Operand>,
}

#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// The site's action. For a barrier, only these lanes of the gang have come to it; for a
    /// back edge, the watchdog's flag is set.
    Effect(SiteId),
    Routine(Routine),
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Const(Ty, u64),
    /// At this offset of the operand area: one scalar, or one for each lane.
    Spilled {
        offset: u32,
        ty: Ty,
        wide: bool,
    },
}

/// The arguments that stand for an access's pointer once it is widened. Lane i's offset is
/// `UNIFORM + i * STRIDE + SCALE * extend(INDEX[i] + i * INDEX_STRIDE)`, where the inner sum
/// wraps at the index's own width and is extended by its sign if `SIGNED`.
pub mod pointer {
    pub const OBJECT: usize = 0;
    pub const UNIFORM: usize = 1;
    pub const STRIDE: usize = 2;
    pub const SCALE: usize = 3;
    pub const INDEX: usize = 4;
    pub const INDEX_STRIDE: usize = 5;
    pub const SIGNED: usize = 6;
    /// The position of the access's first value.
    pub const LEN: usize = 7;
}
