//! What checked mode's code tests for by itself, leaving only the report to the runtime.

use refkern_ir::{Op, Scalar};
use smallvec::SmallVec;

use super::{ObjectId, SiteId};

#[derive(Clone, Debug)]
pub enum Fault {
    Overflow(Op, Scalar),
    DivideByZero(Op, Scalar),
    Conversion(Scalar, Scalar),
    Undefined(Use, Origins),
}

/// A use that no undefined bit may reach.
#[derive(Clone, Copy, Debug)]
pub enum Use {
    Branch,
    Address,
    Output,
}

/// Where undefined bits enter the registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Origin {
    Variable(ObjectId),
    Load(SiteId),
}

pub type Origins = SmallVec<[Origin; 2]>;
