//! What a launch has to say: its faults and its printed output.

use std::{fmt, ops::Range, str::FromStr, time::Duration};

use refkern_ir::Location;
use serde::{Deserialize, Serialize};

use crate::{Error, error::refuse};

/// The outcome of a launch, beyond what it left in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Report {
    /// The kernel's faults, one for each kind and place.
    pub findings: Vec<Finding>,
    /// What `printf` wrote.
    pub output: Vec<u8>,
    /// How long the kernel ran by the device's own clock, where it has one.
    pub device_time: Option<Duration>,
    /// What the kernel read and wrote, where it was [traced](crate::LaunchOptions::trace).
    pub touches: Vec<Touch>,
}

/// A run of bytes that a kernel is sure to have read, or written. Of a scattered pattern, a report
/// may have only the first runs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Touch {
    /// Where they are.
    pub addresses: Range<u64>,
    /// Whether they were written. An atomic both reads and writes.
    pub writes: bool,
}

impl Report {
    /// A report of these findings and this output.
    pub fn new(findings: Vec<Finding>, output: Vec<u8>) -> Report {
        Report { findings, output, ..Report::default() }
    }
}

/// One fault of a kernel, however often it happened.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Finding {
    /// The sort of fault.
    pub kind: FindingKind,
    /// What happened to `work_item`.
    pub message: String,
    /// The places involved, the main one first. Code with no source text has none.
    pub locations: Vec<Location>,
    /// The lowest work-item that it happened to, where that is known.
    pub work_item: Option<WorkItem>,
    /// The calls that led to the main place, innermost first.
    pub calls: Vec<Location>,
    /// Every call through which any work-item came to the fault, in source order. A race has none.
    pub callers: Vec<Location>,
    /// Who made a race's other access, where that is known.
    pub other: Option<WorkItem>,
    /// Whether this race is a hand-off between groups through a fence and an atomic, which many
    /// devices honour but OpenCL 1.2 does not promise.
    pub hand_off: bool,
    /// How often it happened.
    pub count: u64,
}

impl Finding {
    /// A fault that happened once, with no place or work-item yet.
    pub fn new(kind: FindingKind, message: impl Into<String>) -> Finding {
        Finding {
            kind,
            message: message.into(),
            locations: Vec::new(),
            work_item: None,
            calls: Vec::new(),
            callers: Vec::new(),
            other: None,
            hand_off: false,
            count: 1,
        }
    }

    /// The lines involved, in order and once each.
    pub fn lines(&self) -> Vec<u32> {
        let mut lines: Vec<u32> = self.locations.iter().map(|location| location.line).collect();
        lines.sort_unstable();
        lines.dedup();
        lines
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = self.locations.first() {
            write!(f, "{location}: ")?;
        }
        write!(f, "{}: {}", self.kind, self.message)?;
        if let Some(work_item) = self.work_item {
            write!(f, "; {work_item}")?;
        }
        for call in &self.calls {
            write!(f, "; called at {call}")?;
        }
        if let Some(other) = self.other {
            write!(f, "; the other access is by {other}")?;
        }
        if self.count > 1 {
            write!(f, "; {} times", self.count)?;
        }
        Ok(())
    }
}

/// A work-item's place in its launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorkItem {
    /// The global id, offset included.
    pub global: [u64; 3],
    /// The id within the group.
    pub local: [u64; 3],
    /// The group's id.
    pub group: [u64; 3],
}

impl fmt::Display for WorkItem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let WorkItem { global, local, group } = self;
        write!(f, "work-item {global:?}, which is {local:?} in group {group:?}")
    }
}

macro_rules! finding_kinds {
    ($($(#[$doc:meta])* $kind:ident $name:literal;)*) => {
        /// A sort of fault.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum FindingKind {
            $($(#[$doc])* #[serde(rename = $name)] $kind,)*
        }

        impl FindingKind {
            /// Every kind.
            pub const ALL: &[FindingKind] = &[$(FindingKind::$kind),*];

            /// The name in reports and on the command line.
            pub fn name(self) -> &'static str {
                match self {
                    $(FindingKind::$kind => $name,)*
                }
            }
        }
    };
}

finding_kinds! {
    /// An access outside the object that its pointer came from.
    OutOfBounds "out-of-bounds";
    /// An access to an object whose life has ended.
    UseAfterFree "use-after-free";
    /// An access at an address that its type does not allow.
    Misaligned "misaligned";
    /// A write to constant or read-only memory.
    ConstWrite "const-write";
    /// Two accesses, one a write, that nothing orders.
    DataRace "data-race";
    /// Two writes of the same value that nothing orders.
    SameValueRace "same-value-race";
    /// A value that nobody wrote had an effect.
    Uninitialized "uninitialized";
    /// A group's work-items did not meet at the same barrier.
    BarrierDivergence "barrier-divergence";
    /// An asynchronous copy that nobody waited for.
    UnawaitedCopy "unawaited-copy";
    /// Signed arithmetic whose result does not fit.
    SignedOverflow "signed-overflow";
    /// Integer division by zero.
    DivideByZero "divide-by-zero";
    /// A float converted to an integer that cannot hold it.
    InvalidConversion "invalid-conversion";
    /// An argument for which a built-in function has no defined behaviour.
    InvalidArgument "invalid-argument";
    /// A work-item reached a trap, or a place that it was promised never to reach.
    Trap "trap";
    /// A mistake of the host program's.
    HostMisuse "host-misuse";
    /// The launch passed its time limit.
    Timeout "timeout";
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

impl FromStr for FindingKind {
    type Err = Error;

    fn from_str(name: &str) -> Result<FindingKind, Error> {
        let Some(&kind) = Self::ALL.iter().find(|kind| kind.name() == name) else {
            let names: Vec<&str> = Self::ALL.iter().map(|kind| kind.name()).collect();
            refuse!(Argument, "`{name}` is no kind of finding; they are {}", names.join(", "));
        };
        Ok(kind)
    }
}
