//! What an effect can do.

use std::ops::Range;

use refkern_ir::{AtomicOp, Collective, MemoryScope, Ordering, Scalar, Space, Type};

use super::{
    fault::{Fault, Publication, Purpose, Use},
    pure::Cell,
};

/// One scalar of a load or a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Part {
    pub offset: u32,
    pub cell: Cell,
}

/// The parts, with each run of narrow ones that fills four bytes as one word. Gives their positions.
pub fn words_of(parts: &[Part]) -> impl Iterator<Item = (Part, Range<usize>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let Part { offset, cell } = *parts.get(next)?;
        let (size, start) = (cell.size() as usize, next);
        let continues = |(part, at): (&Part, u32)| *part == Part { offset: at, cell };
        let fills =
            |run: &&[Part]| size < 4 && run.iter().zip((offset..).step_by(size)).all(continues);
        let count = parts.get(start..start + 4 / size).filter(fills).map_or(1, <[Part]>::len);
        next += count;
        Some((Part { offset, cell: if count > 1 { Cell::I32 } else { cell } }, start..next))
    })
}

/// What an effect does, with its arguments. Accesses take a pointer and then their values. A
/// `space` is that of the pointer's type; [`Tables::space`](super::Tables::space) asks its object.
#[derive(Debug)]
pub enum Action {
    Load {
        parts: Vec<Part>,
        space: Space,
        align: u32,
        /// Present if it is an atomic load.
        ordering: Option<Ordering>,
    },
    /// Its `publication` holds only if it goes to global memory.
    Store {
        parts: Vec<Part>,
        align: u32,
        space: Space,
        publication: Publication,
    },
    /// Takes the operand, and then the value to compare.
    Atomic {
        op: AtomicOp,
        part: Part,
        /// What the cell's bits stand for.
        scalar: Scalar,
        space: Space,
        ordering: Ordering,
        /// It is an exchange that stands for an atomic store, and so counts as no read.
        is_store: bool,
    },
    /// Zeroes the private object that it is given.
    Clear {
        defined: bool,
    },
    /// Takes the target pointer and the source pointer.
    Copy {
        bytes: u64,
        align: u32,
        space: Space,
        publication: Publication,
    },
    /// Takes two pointers as `Copy` does, the count, and the strides in bytes of both sides.
    /// In checked mode every work-item does so, adds its event, and gets the copy's.
    AsyncCopy {
        bytes: u64,
        space: Space,
    },
    Printf {
        format: Box<[u8]>,
        types: Vec<Type>,
    },
    /// Has its flags where they are a constant.
    Barrier {
        flags: Option<u64>,
    },
    /// Takes its flags, and only tells the checker what it orders.
    SubGroupBarrier(MemoryScope),
    /// Takes the mask of the lanes that hold a work-item, and gives that of the active ones.
    Active,
    /// Takes the lane, and gives its work-item's [marks](refkern_runtime::backend::Marks) for private
    /// and for local memory.
    Marks,
    /// Takes the [exchange](super::ObjectKind::Exchange) that holds a work-group's operands, and for
    /// a broadcast the one that holds its ids. Puts the results in the operands' place.
    Exchange {
        op: Collective,
        scalar: Scalar,
    },
    /// Takes its flags.
    Fence(Ordering),
    /// The back edge of a loop, where a launch can be interrupted.
    Repeat,
    /// Reports the fault where its first argument holds; the rest are the faulty operands.
    Check(Fault),
    /// Its arguments must be defined; as output, they are a vector of which only some must be.
    /// Becomes a `Check`, or nothing, once shadows are added.
    Require(Use),
    /// Where its first argument holds, takes a pointer and the causes of what was just stored
    /// there.
    StoreCauses {
        parts: Vec<Part>,
    },
    /// Where its first argument holds, takes a pointer and gives the causes of what was just
    /// loaded.
    LoadCauses {
        parts: Vec<Part>,
    },
    Trap {
        message: Box<str>,
    },
    /// Takes the flags of the barrier that the group has just passed.
    Order(MemoryScope),
    /// Takes each work-item's own flags for that barrier.
    CompareFlags,
    /// Takes a pointer to events and their count: the group has waited for them.
    Await,
    /// Tells the checker of image fences what has happened.
    Texels(TexelEvent),
    /// Tells the probe with this index in the tables; its kind says what it takes.
    Probe(usize),
}

#[derive(Clone, Copy, Debug)]
pub enum TexelEvent {
    /// These two take the texel's address, and its image's object.
    Read,
    Write,
    /// These take their flags.
    Fence,
    SubGroupBarrier,
    Barrier,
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

    /// Its rule for undefined bits where it writes to global memory, if it writes at all.
    pub fn publication(&self) -> Option<Publication> {
        match *self {
            Action::Store { publication, .. } | Action::Copy { publication, .. } => {
                Some(publication)
            }
            Action::Atomic { .. } => Some(Publication::Scalar),
            Action::AsyncCopy { .. } => Some(Publication::Raw),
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
