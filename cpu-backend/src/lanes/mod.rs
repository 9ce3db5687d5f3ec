//! The lane IR: one kernel, inlined and scalarised, in structured SSA form.
//!
//! It describes a single work-item until [`widen`](crate::passes::gang::widen) makes it describe a
//! gang, where each value is either one scalar for all lanes or *wide*. A value is visible to the
//! end of its region; whatever leaves a construct does so as one of its results.

mod action;
mod build;
mod fault;
mod fold;
mod func;
mod half;
mod ids;
mod print;
mod probe;
mod pure;
mod range;
mod role;
mod shared;
mod tables;
mod verify;

pub use action::{Action, Part, TexelEvent, words_of};
pub use build::Build;
pub use fault::{
    Causes, Deferred, Fault, ImageFault, Origin, Origins, PointerFault, Publication, Purpose,
    SubGroupFault, Use, cause,
};
pub use func::{
    Construct, ConstructKind, Direct, Effect, Exit, Flow, Func, Inst, Region, ValData, Values,
};
pub use ids::{Label, ObjectId, SiteId, Slot, Val, Vals};
pub use print::print;
pub use probe::{Probe, ProbeKind};
pub use pure::{Cell, Node, ObjectField, Packed, Pure, Routine, Ty};
pub use role::{Role, SharedSpace};
pub use tables::{Object, ObjectKind, Site, Synchronisation, Tables, Usage};
pub use verify::{Dialect, verify};
