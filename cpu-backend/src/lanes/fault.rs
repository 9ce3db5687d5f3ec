//! What checked mode's code tests for by itself, leaving only the report to the runtime.

use refkern_ir::{Op, Scalar, Space, Type};
use smallvec::SmallVec;

use super::ids::{ObjectId, SiteId};

/// What an access is for.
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

#[derive(Clone, Debug)]
pub enum Fault {
    Overflow(Op, Scalar),
    DivideByZero(Op, Scalar),
    /// It poisons a value, and is only noted until that has an effect.
    Deferred(Deferred),
    /// A poisoned value has an effect; the operand is its [`cause`].
    Poisoned(Use),
    Undefined(Use, Origins),
    Pointer {
        fault: PointerFault,
        bytes: u64,
        purpose: Purpose,
    },
    ZeroStride,
    /// A generic pointer is cast to this space; the operand is its object's.
    WrongSpace(Space),
    PrivateAtomic,
    SubGroup(SubGroupFault),
    Image(ImageFault),
}

/// A `position` is the image's among the arguments.
#[derive(Clone, Copy, Debug)]
pub enum ImageFault {
    /// The operands are the coordinates.
    Outside { position: usize, is_real: bool, writes: bool },
    /// The format does not suit colours of this scalar.
    Mismatch { position: usize, colour: Scalar, writes: bool },
    /// With the message.
    Invalid(&'static str),
}

/// What is a fault only if its result has an effect.
#[derive(Clone, Debug)]
pub enum Deferred {
    /// A float is out of range for an integer.
    Conversion(Scalar, Scalar),
    /// Of arithmetic that an optimiser may have speculated.
    Overflow(Op, Scalar),
    /// A built-in leaves its result undefined, for this reason.
    Argument(Box<str>),
}

#[derive(Clone, Copy, Debug)]
pub enum SubGroupFault {
    /// Some work-items are not active; the operand has a bit for each one's id.
    Absent,
    /// The operands are the work-item's own bits, and those of the first active one.
    NotUniform(Scalar),
    /// The operands are the id to broadcast from, and the sub-group's size.
    NoSuchId,
    LargeCluster(u32),
}

impl Fault {
    /// Whether the runtime must see every faulty lane, where otherwise it counts all but the first.
    pub fn differs_by_lane(&self) -> bool {
        matches!(
            self,
            Fault::Deferred(_) | Fault::Poisoned(_) | Fault::SubGroup(SubGroupFault::Absent)
        )
    }
}

/// What is wrong with an access that may well lie in its object.
#[derive(Clone, Copy, Debug)]
pub enum PointerFault {
    Wrapped,
    /// Its variable is an earlier iteration's.
    Stale,
    /// The operands are the offset in the array member, and the member's size.
    LeftMember,
}

/// What a store to global memory may hold of bits that nobody wrote. It may never hold any that
/// were computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Publication {
    /// None.
    Scalar,
    /// Some, but a value of this type must also hold something that was written. The zeros that
    /// widen an unwritten number do not count.
    Whole(Type),
    /// Any.
    Raw,
}

/// Why a value's undefined bits are so, as a number. Where two causes meet, the greater stays.
/// Those between these two stand for [deferred faults](super::Tables::deferred).
pub mod cause {
    /// Nobody wrote them, and they have only been copied since.
    pub const UNWRITTEN: u64 = 0;
    /// They were computed from bits that nobody wrote.
    pub const COMPUTED: u64 = i32::MAX as u64;
}

/// The causes that something may have.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Causes {
    pub unwritten: bool,
    pub computed: bool,
    pub poisoned: bool,
}

impl Causes {
    pub fn any(self) -> bool {
        self != Causes::default()
    }

    pub fn or(self, other: Causes) -> Causes {
        Causes {
            unwritten: self.unwritten || other.unwritten,
            computed: self.computed || other.computed,
            poisoned: self.poisoned || other.poisoned,
        }
    }

    /// Those of what is computed from it.
    pub fn after_computing(self) -> Causes {
        Causes { unwritten: false, computed: self.computed || self.unwritten, ..self }
    }

    /// The cause, if only one is possible.
    pub fn only(self) -> Option<u64> {
        match self {
            Causes { poisoned: true, .. } | Causes { unwritten: true, computed: true, .. } => None,
            Causes { computed: true, .. } => Some(cause::COMPUTED),
            _ => Some(cause::UNWRITTEN),
        }
    }
}

/// A use that no undefined bit may reach.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    Branch,
    Address,
    Output,
    Print,
    /// An argument of a barrier, a wait or an asynchronous copy.
    Synchronisation,
    /// An id or a uniform operand of a collective.
    Collective,
    /// These two are faults only for a poisoned value.
    Divisor,
    LocalAtomic,
}

/// Where undefined bits enter the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Variable(ObjectId),
    Load(SiteId),
}

pub type Origins = SmallVec<[Origin; 2]>;
