//! A kernel as one flat list of steps on single components, with its calls inlined.
//!
//! Steps keep the order of the source, so a jump goes backward only at the end of a loop. Of two
//! paths, the one at the lower step therefore cannot be waited for in vain.

mod choices;
mod expr;
mod globals;
mod images;
mod lower;
mod meetings;
mod neighbours;
mod operands;
mod storage;
mod survey;

use std::ops::Range;

use refkern_ir::{
    Among, AtomicOp, Collective, Conversion, FunctionId, ImageQuery, Op, Ordering, Scalar, Space,
    Span, Value,
};
use rustc_hash::FxHashMap;

pub(super) use self::{
    images::{Image, Transfer},
    lower::lower,
};
use super::{
    Cause,
    memory::Variables,
    value::{Format, ObjectId, Set},
};

/// An index into a path's registers.
pub(super) type Reg = u32;
/// An index into [`Code::steps`].
pub(crate) type Site = u32;
/// A collective of the IR. It has a step for each call that leads to it.
pub(crate) type Origin = (FunctionId, Value);

#[derive(Default)]
pub(crate) struct Code {
    pub steps: Vec<Step>,
    pub spans: Vec<Span>,
    /// At each step, the registers from this one on hold nothing that is needed.
    pub heights: Vec<Reg>,
    /// What the registers hold at the start. The first of them never change.
    pub registers: Vec<Set>,
    pub constant_count: usize,
    /// The launch's buffers come first, and then the module's globals.
    pub objects: Vec<Object>,
    pub images: Vec<Image>,
    pub private_count: usize,
    pub local_count: usize,
    /// What the program-scope variables start with.
    pub variables: Variables,
    pub has_meetings: bool,
    pub has_sub_group_barriers: bool,
    /// The register that tells which branches a work-item has taken since its sub-group last met.
    pub trail: Option<Reg>,
    /// Whether an atomic or a fence acquires, and whether a fence does.
    pub acquires: bool,
    pub has_acquire_fences: bool,
    /// The atomics whose result may end a loop.
    pub waits: Vec<Site>,
    /// The compare-exchanges that are the only atomic of a loop in which nobody meets, each with the
    /// loop's last step.
    pub retry_loops: FxHashMap<Site, Site>,
    /// Whether anything uses what an atomic returns.
    pub observes_atomics: bool,
}

/// Something that pointers point into.
pub(crate) struct Object {
    pub size: u64,
    /// What its address is surely a multiple of.
    pub align: u64,
    pub home: Home,
    /// It holds an aggregate value, and so no pointer of the kernel's leads to it.
    pub is_temporary: bool,
    /// A barrier orders it by the flag of images.
    pub is_read_write_image: bool,
}

impl Object {
    pub fn space(&self) -> Space {
        match self.home {
            Home::Buffer => Space::Global,
            Home::Private(_) => Space::Private,
            Home::Local(_) => Space::Local,
            Home::Constant(_) => Space::Constant,
        }
    }
}

pub(crate) enum Home {
    Buffer,
    /// One of each work-item's objects.
    Private(usize),
    /// One of each group's objects.
    Local(usize),
    Constant(super::memory::Constant),
}

pub(crate) enum Step {
    Copy {
        to: Reg,
        from: Reg,
    },
    Integer {
        op: Op,
        scalar: Scalar,
        to: Reg,
        args: [Reg; 3],
    },
    Float {
        op: Op,
        format: Format,
        fuses: bool,
        to: Reg,
        args: [Reg; 3],
    },
    /// A comparison or a classification, whose result has the type `truth`.
    Test {
        test: Test,
        truth: Scalar,
        to: Reg,
    },
    Convert {
        from: Scalar,
        into: Scalar,
        how: Conversion,
        /// It is that of a `vload_half` or a `vstore_half`.
        is_half_access: bool,
        to: Reg,
        value: Reg,
    },
    /// Adds the zeros that a float may become on its way: always if it `is_chosen`, and otherwise
    /// if a comparison may flush.
    Flush {
        format: Format,
        to: Reg,
        value: Reg,
        is_chosen: bool,
    },
    /// The same for a float within an aggregate value.
    FlushStored {
        address: Address,
        format: Format,
    },
    Choose {
        scalar: Scalar,
        to: Reg,
        condition: Reg,
        yes: Reg,
        no: Reg,
    },
    /// One component of a shuffle.
    Pick {
        scalar: Scalar,
        to: Reg,
        mask: Reg,
        components: Box<[Reg]>,
    },
    /// The result's components follow one another from `to` on.
    Geometric {
        op: Op,
        format: Format,
        to: Reg,
        count: u8,
        x: Box<[Reg]>,
        y: Box<[Reg]>,
    },
    /// The `size` bytes from byte `from` on, of a value of `whole` bytes.
    Part {
        to: Reg,
        value: Reg,
        whole: u8,
        from: u8,
        size: u8,
    },
    /// One value of parts that have `size` bytes each.
    Concatenate {
        to: Reg,
        size: u8,
        parts: Box<[Reg]>,
    },
    /// Narrows a generic pointer.
    Cast {
        to: Reg,
        pointer: Reg,
        space: Space,
        or_null: bool,
    },
    Poison {
        scalar: Scalar,
        to: Reg,
        value: Reg,
        when: Reg,
    },
    /// A value of which no more is known than `set`.
    Open {
        to: Reg,
        set: Set,
        cause: Cause,
    },
    /// Makes a 1 any integer but 0, which is all that a vote promises.
    Vote {
        size: u8,
        to: Reg,
        value: Reg,
    },
    Indexer {
        op: Op,
        scalar: Scalar,
        to: Reg,
        dimension: Reg,
    },
    Offset {
        to: Reg,
        pointer: Reg,
        index: Reg,
        scalar: Scalar,
        size: u64,
    },
    Distance {
        to: Reg,
        x: Reg,
        y: Reg,
        size: u64,
    },
    Load {
        to: Reg,
        address: Address,
        scalar: Scalar,
    },
    Store {
        address: Address,
        value: Reg,
        scalar: Scalar,
    },
    /// Copies an aggregate, but for its padding, which may become anything.
    CopyBytes {
        to: Address,
        from: Address,
        size: u32,
        padding: Box<[Range<u32>]>,
    },
    /// Lets some bytes hold anything. With no `cause`, they are padding.
    Spoil {
        address: Address,
        bytes: Box<[Range<u32>]>,
        cause: Option<Cause>,
    },
    /// Makes a private object unwritten, or all zeros.
    Reset {
        object: ObjectId,
        to_zero: bool,
    },
    /// `to` is absent where nothing uses the old value.
    Atomic {
        op: AtomicOp,
        scalar: Scalar,
        to: Option<Reg>,
        address: Address,
        args: [Reg; 2],
        ordering: Ordering,
        /// For a weak compare-exchange, the register that says whether it does not fail without cause.
        granted: Option<Reg>,
    },
    AtomicLoad {
        to: Reg,
        address: Address,
        scalar: Scalar,
        ordering: Ordering,
    },
    Fence {
        flags: Reg,
        ordering: Ordering,
    },
    AsyncCopy {
        to: Address,
        from: Address,
        count: Reg,
        stride: Reg,
        size: u32,
    },
    ReadImage(Box<Transfer>),
    WriteImage(Box<Transfer>),
    QueryImage {
        to: Reg,
        image: Reg,
        query: ImageQuery,
    },
    Branch(Branch),
    Jump(Site),
    /// Comes before a loop's first step.
    EnterLoop,
    /// A loop's last step.
    Repeat(Site),
    Barrier {
        flags: Reg,
        is_for_sub_group: bool,
    },
    Exchange(Box<Exchange>),
    /// Waits for the rest of the sub-group to end this iteration of a loop, or to leave it.
    EndIteration,
    /// Starts one side of a branch.
    Turn {
        trail: Reg,
    },
    /// Starts unsequenced operands, which end at the step `last`.
    FirstOperand {
        last: Site,
    },
    NextOperand,
    EndOperands,
    /// Leaves the whole launch undecided.
    GiveUp(Cause),
    End,
}

/// A primitive collective.
pub(crate) struct Exchange {
    pub op: Collective,
    pub among: Among,
    /// The type of `x`.
    pub scalar: Scalar,
    pub to: Reg,
    pub x: Reg,
    /// The id to read from, where it takes one.
    pub source: Reg,
    pub origin: Origin,
}

/// Goes on if the condition is `expected`, and jumps if not.
#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub condition: Reg,
    pub expected: bool,
    pub otherwise: Site,
    /// A variable that was just set to the condition, as `&&` and `||` do.
    pub copy: Option<Reg>,
    /// The comparison of integers that gave the condition.
    pub test: Option<Test>,
}

#[derive(Clone, Copy)]
pub(crate) struct Test {
    pub op: Op,
    pub scalar: Scalar,
    pub x: Reg,
    pub y: Reg,
}

/// Some bytes past where a pointer points.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub pointer: Reg,
    pub offset: u32,
    pub space: Space,
}
