//! What checked mode's code tests for by itself, leaving only the report to the runtime.

use refkern_ir::{Op, Scalar, Type};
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
    /// A float is out of range. That is only noted, until the result has an effect.
    Conversion(Scalar, Scalar),
    /// The result of such a conversion has an effect; the operand is its [`cause`].
    Converted(Use),
    Undefined(Use, Origins),
    Pointer {
        fault: PointerFault,
        bytes: u64,
        purpose: Purpose,
    },
    ZeroStride,
}

impl Fault {
    /// Whether the runtime must see every faulty lane, where otherwise it counts all but the first.
    pub fn differs_by_lane(&self) -> bool {
        matches!(self, Fault::Conversion(..) | Fault::Converted(_))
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
/// Those between these two stand for [conversions](super::Tables::conversions) out of range.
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
    pub converted: bool,
}

impl Causes {
    pub fn any(self) -> bool {
        self != Causes::default()
    }

    pub fn or(self, other: Causes) -> Causes {
        Causes {
            unwritten: self.unwritten || other.unwritten,
            computed: self.computed || other.computed,
            converted: self.converted || other.converted,
        }
    }

    /// Those of what is computed from it.
    pub fn after_computing(self) -> Causes {
        Causes { unwritten: false, computed: self.computed || self.unwritten, ..self }
    }

    /// The cause, if only one is possible.
    pub fn only(self) -> Option<u64> {
        match self {
            Causes { converted: true, .. } | Causes { unwritten: true, computed: true, .. } => None,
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
    /// These two are faults only for the result of a conversion.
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
