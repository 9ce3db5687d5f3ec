//! Why the oracle loses track of a value.

use refkern_ir::Op;

use crate::float_rules::may_err;

/// A reason for a set to be wide, or to hold everything.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Cause {
    // These leave the whole launch undecided.
    OutOfMemory,
    TimeLimit,
    TooLarge,
    Trap,
    Meeting,
    Unsettled,
    Cast,
    // These lose a value or an object.
    StrayStore,
    Order,
    Initialiser,
    Union,
    Unbounded(Op),
    Relaxed(Op),
    Sampling,
    OutsideDomain(Op),
    NotFinite,
    Division,
    Overflow,
    Conversion,
    StrayLoad,
    Race,
    AtomicOrder,
    Dealing,
    Active,
    Inactive,
    NotUniform,
    Poison,
    AddressSeen,
    Loop,
    Irregular(Op),
    // These only widen.
    Address,
    Branch,
    // This changes no set.
    Waiting,
    // The verdict finds this one, in the sets that it is given.
    TooWide,
}

impl Cause {
    pub fn message(self) -> String {
        match self {
            Cause::Unbounded(op) => {
                return format!("the specification sets no bound on the error of `{}`", op.name());
            }
            Cause::Relaxed(op) => {
                return format!("relaxed math sets no bound on the error of `{}` here", op.name());
            }
            Cause::OutsideDomain(op) => {
                return format!("`{}` may get operands for which its result is open", op.name());
            }
            Cause::Irregular(op) => {
                return format!("the operands of `{}` are too uncertain to bound it", op.name());
            }
            Cause::OutOfMemory => "there is not enough memory for the permitted sets",
            Cause::Sampling => {
                "the specification sets no bound on linear filtering, or on normalised coordinates"
            }
            Cause::Trap => "a conforming device may reach this trap",
            Cause::Order => "a compiler may evaluate these operands in any order",
            Cause::Initialiser => {
                "a compiler may round this initialiser otherwise, as by fusing it"
            }
            Cause::Union => "setting this member leaves the union's other bytes unspecified",
            Cause::TooWide => "the set of values that may be stored here is too wide to decide",
            Cause::TimeLimit => "the time limit ran out before the sets were known",
            Cause::TooLarge => "the launch is too large to follow",
            Cause::Meeting => "whether or how work-items meet here is undecided",
            Cause::Cast => "this generic pointer may lead into another address space",
            Cause::Dealing => "this depends on how the device forms its sub-groups",
            Cause::Active => {
                "OpenCL does not say which work-items are active here, since they have parted"
            }
            Cause::Inactive => "this may read from a work-item that is not active",
            Cause::NotUniform => "an operand here must be uniform, and may not be",
            Cause::Poison => "this built-in may get operands for which its result is undefined",
            Cause::Waiting => "this may wait for another work-item, which a device need not run",
            Cause::Unsettled => "each pass over the kernel found more accesses that may race",
            Cause::StrayStore => "this store may be out of bounds on a conforming device",
            Cause::StrayLoad => "this load may be out of bounds on a conforming device",
            Cause::NotFinite => {
                "a NaN or an infinity may occur, and the build options or the device rule them out"
            }
            Cause::Division => "this division may be by zero, or overflow",
            Cause::Overflow => "this signed arithmetic may overflow on a conforming device",
            Cause::Conversion => "this conversion may be out of range",
            Cause::Race => "this access may race with another work-item's",
            Cause::AtomicOrder => "this depends on the order of atomics",
            Cause::AddressSeen => "this depends on where an object lies",
            Cause::Loop => "how often this loop runs is undecided",
            Cause::Address => "this address differs between conforming devices",
            Cause::Branch => "conforming devices may take either side of this branch",
        }
        .to_owned()
    }

    /// Whether it makes the kernel undefined on some conforming devices.
    pub fn is_fault(self) -> bool {
        use Cause::*;
        matches!(self, Trap | Meeting | Cast | StrayStore | StrayLoad)
    }

    /// Whether the [usual](crate::FloatRules::is_usual) bounds would remove it.
    pub fn has_usual_bound(self) -> bool {
        use Cause::*;
        matches!(self, Sampling | Unbounded(_) | Relaxed(_) | OutsideDomain(_) | NotFinite)
    }

    /// The name under which a stated bound would remove it.
    pub fn bound(self) -> Option<&'static str> {
        match self {
            Cause::Relaxed(Op::Add | Op::Sub | Op::Mul | Op::Fma) => Some("arithmetic"),
            Cause::Unbounded(op) | Cause::Relaxed(op) if may_err(op) => Some(op.name()),
            _ => None,
        }
    }
}
