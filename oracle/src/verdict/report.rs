//! What the oracle says of a device's results.

use std::{fmt, ops::AddAssign};

use refkern_ir::{Location, Scalar};
use refkern_runtime::WorkItem;

/// The judgement of every element.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Verdict {
    /// One for each buffer that was judged, in order.
    pub buffers: Vec<BufferVerdict>,
    /// Why sets grew wide or unbounded, the gravest first. There is one at least if any element is
    /// undecided.
    pub doubts: Vec<Doubt>,
    /// A place where the kernel may have a fault on a conforming device, though the reference has none.
    pub(crate) possible_fault: Option<Doubt>,
    /// The time limit left out some work-groups, whose faults could explain any violation.
    pub(crate) is_partial: bool,
}

impl Verdict {
    /// The counts of all buffers together.
    pub fn elements(&self) -> Counts {
        let mut total = Counts::default();
        self.buffers.iter().for_each(|buffer| total += buffer.elements);
        total
    }
}

/// How many elements fared in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counts {
    /// They have the reference's bits.
    pub exact: u64,
    /// They lie in a set that is narrow enough to tell something, or may be anything by the
    /// specification, as padding may. Or it has no bound for them, and they lie in their usual set.
    pub allowed: u64,
    /// They lie outside their set.
    pub violating: u64,
    /// They lie in a set that is too wide to tell anything.
    pub undecided: u64,
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.exact += other.exact;
        self.allowed += other.allowed;
        self.violating += other.violating;
        self.undecided += other.undecided;
    }
}

/// The judgement of one buffer.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct BufferVerdict {
    /// An index into the launch's buffers.
    pub buffer: usize,
    /// Its elements.
    pub elements: Counts,
    /// How many of the elements that the kernel may write have a set narrow enough to decide,
    /// whatever the device gave, and how many it may write; if the sets were computed.
    pub decided: Option<(u64, u64)>,
    /// The first few violations, and then the furthest if it is not among them.
    pub violations: Vec<Element>,
    /// Every violating element, in order.
    pub marks: Vec<Mark>,
    /// Of the allowed elements, the one with the widest range.
    pub widest: Option<Element>,
    /// How many of those are allowed only by their *usual* set, which holds what usual devices give
    /// where the specification has no bound.
    pub usual: u64,
    /// How many of the undecided elements lie outside their usual set.
    pub unusual: u64,
    /// The furthest of those from the reference, with that set as what is `permitted`.
    pub most_unusual: Option<Element>,
}

/// One number that the device left in a buffer, beside what it might have been.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Element {
    /// Which of the buffer's elements it starts in.
    pub index: u64,
    /// The type that the kernel stored there, which need not be the buffer's.
    pub scalar: Scalar,
    /// The device's bits.
    pub actual: u64,
    /// The reference's bits.
    pub reference: u64,
    /// What a conforming device may give.
    pub permitted: Permitted,
    /// The steps from the reference to the device's value, in ulps for floats; `None` if just one
    /// is NaN.
    pub distance: Option<u64>,
    /// The work-item that stored it last, unless none did.
    pub work_item: Option<WorkItem>,
    /// Where it did.
    pub location: Option<Location>,
}

/// A set of numbers of one type.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Permitted {
    /// Their type.
    pub scalar: Scalar,
    /// The bits of the least and of the greatest, where -0 is less than +0; `None` if only NaN is
    /// permitted.
    pub range: Option<(u64, u64)>,
    /// Whether NaN is permitted.
    pub nan: bool,
    /// The steps from the least to the greatest.
    pub steps: u64,
}

impl fmt::Display for Permitted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let number = |bits: u64| match self.scalar {
            Scalar::F16 => format!("{:?}", half::f16::from_bits(bits as u16)),
            Scalar::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Scalar::F64 => format!("{:?}", f64::from_bits(bits)),
            signed if signed.is_signed() => signed.sign_extend(bits).to_string(),
            _ => bits.to_string(),
        };
        let or_nan = if self.nan { " or NaN" } else { "" };
        match self.range {
            None => write!(f, "NaN"),
            Some((low, high)) if low == high => write!(f, "{}{or_nan}", number(low)),
            Some((low, high)) => write!(f, "{} to {}{or_nan}", number(low), number(high)),
        }
    }
}

/// Where one violation lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mark {
    /// The element's place in its buffer.
    pub index: u64,
    /// The global linear id of the work-item that stored it last, unless none did.
    pub work_item: Option<u64>,
}

/// A place where the oracle lost track of what a device may compute.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Doubt {
    /// What could not be bounded, and why.
    pub message: String,
    /// The operation's place in the source.
    pub location: Option<Location>,
    /// The name to give [`state_bound`](crate::diff::DiffOptions::state_bound), if a bound would
    /// help.
    pub bound: Option<&'static str>,
}

impl Doubt {
    /// A doubt that no stated bound would remove.
    pub fn new(message: impl Into<String>, location: Option<Location>) -> Doubt {
        Doubt { message: message.into(), location, bound: None }
    }
}
