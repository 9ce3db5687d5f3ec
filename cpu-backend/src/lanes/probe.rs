//! The places where counted code tells the runtime what a gang does.

use refkern_ir::{FileId, Span};
use refkern_runtime::stats::{AccessKind, Counts};

#[derive(Debug)]
pub struct Probe {
    /// The user's code that it is counted for, with that code's file and line.
    pub place: Option<(Span, FileId, u32)>,
    /// Sets this instance of the line apart from all others in the kernel.
    pub line_number: usize,
    pub kind: ProbeKind,
}

#[derive(Debug)]
pub enum ProbeKind {
    /// Straight code of one line, with its counts for one work-item. Takes whether the work-item
    /// has already begun the line.
    Straight(Counts),
    /// Takes the condition.
    Branch,
    /// Takes a pointer.
    Access { kind: AccessKind, bytes: u64 },
    /// One side of an asynchronous copy. Takes a pointer, a count of elements and their stride.
    Copy { kind: AccessKind, bytes: u64 },
}
