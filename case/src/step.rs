//! The steps of a sequence, as data.

/// One command of a sequence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Step {
    /// What it does.
    pub action: Action,
    /// The position of its queue in [`Case::queues`](crate::Case::queues).
    pub queue: usize,
    /// The positions of earlier steps whose events it waits for.
    pub after: Vec<usize>,
}

impl Step {
    /// A step on the first queue that waits for no event.
    pub fn new(action: Action) -> Step {
        Step { action, queue: 0, after: Vec::new() }
    }
}

/// How a queue orders its steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    /// Each waits for the one before.
    InOrder,
    /// Only by events.
    OutOfOrder,
}

impl Order {
    pub(crate) const NAMES: [(Order, &str); 2] =
        [(Order::InOrder, "in-order"), (Order::OutOfOrder, "out-of-order")];
}

/// What a step does. Widths count elements.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant describes its fields")]
pub enum Action {
    /// Launches the case's kernel on the arguments at these positions. Without a `range`, it has
    /// the case's own.
    Launch { args: Vec<usize>, range: Option<Sizes> },
    /// Copies `height` rows between buffers of one type.
    Copy { from: Rows, to: Rows, width: u64, height: u64 },
    /// Gives every element of `height` rows these bits.
    Fill { to: Rows, bits: u64, width: u64, height: u64 },
}

/// The work-items of one launch.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sizes {
    /// One to three global sizes.
    pub global: Vec<u64>,
    /// As many local sizes, or `None` for the runtime's choice.
    pub local: Option<Vec<u64>>,
    /// As many global offsets, or `None` for zeros.
    pub offset: Option<Vec<u64>>,
}

/// One side of a copy or a fill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rows {
    /// The buffer's position among the arguments.
    pub buffer: usize,
    /// The first row's first element.
    pub offset: u64,
    /// The elements from one row's start to the next one's.
    pub pitch: u64,
}
