//! What is judged: a launch as plain data, with two sets of results.

use refkern_ir::{FunctionId, Scalar, Verified};
use refkern_runtime::backend::Grid;

/// A launch that a checked run found free of faults, and what became of its buffers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial<'a> {
    /// The program, as the front end gave it.
    pub module: &'a Verified,
    /// The kernel.
    pub kernel: FunctionId,
    /// The work-items.
    pub grid: Grid,
    /// One for each of the kernel's parameters.
    pub args: Vec<TrialArg>,
    /// The buffers that the arguments point into.
    pub buffers: Vec<TrialBuffer<'a>>,
}

impl<'a> Trial<'a> {
    /// A trial with no arguments yet.
    pub fn new(module: &'a Verified, kernel: FunctionId, grid: Grid) -> Trial<'a> {
        Trial { module, kernel, grid, args: Vec::new(), buffers: Vec::new() }
    }
}

/// One argument of a [`Trial`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TrialArg {
    /// The memory image of a number, a vector or a struct.
    Value(Vec<u8>),
    /// This many bytes of local memory.
    Local(usize),
    /// A null pointer.
    Null,
    /// A pointer into one of the buffers.
    Pointer {
        /// An index into [`Trial::buffers`].
        buffer: usize,
        /// Bytes from the buffer's start.
        offset: usize,
    },
}

/// One buffer, before and after the launch. All its images have one size.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct TrialBuffer<'a> {
    /// The type that elements are counted in.
    pub scalar: Scalar,
    /// What it held before, unless the host never wrote it.
    pub initial: Option<&'a [u8]>,
    /// What the reference left in it.
    pub reference: &'a [u8],
    /// What the device left in it, if that is to be judged.
    pub actual: Option<&'a [u8]>,
}

impl<'a> TrialBuffer<'a> {
    /// The fields, in order.
    pub fn new(
        scalar: Scalar,
        initial: Option<&'a [u8]>,
        reference: &'a [u8],
        actual: Option<&'a [u8]>,
    ) -> TrialBuffer<'a> {
        TrialBuffer { scalar, initial, reference, actual }
    }
}
