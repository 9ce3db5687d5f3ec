//! One call of OpenCL's that copies or fills, with every parameter but the bytes.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A valid call, whose sides do not overlap.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TransferCall {
    /// `clEnqueueFillBuffer` or `clEnqueueSVMMemFill`.
    #[allow(missing_docs)]
    Fill { is_svm: bool, offset: usize, size: usize, pattern: Vec<u8> },
    /// `clEnqueueCopyBuffer` or `clEnqueueSVMMemcpy`.
    #[allow(missing_docs)]
    Copy { is_svm: bool, is_one_buffer: bool, from: usize, to: usize, size: usize },
    /// A command whose name ends in `Rect`.
    #[allow(missing_docs)]
    Rectangle { way: Way, from: Corner, to: Corner, region: [usize; 3] },
}

/// Between which memories a rectangle goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Way {
    ToHost,
    FromHost,
    BetweenBuffers,
    WithinBuffer,
}

/// Where a rectangle lies. As in OpenCL, a pitch of 0 leaves no gaps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct Corner {
    pub origin: [usize; 3],
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// The bytes that a call left otherwise than it must.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[allow(missing_docs)]
pub struct WrongBytes {
    pub count: usize,
    /// The offset of the first of them.
    pub first: usize,
    pub got: u8,
    pub expected: u8,
}

impl TransferCall {
    /// How many bytes it writes.
    pub fn size(&self) -> usize {
        match self {
            TransferCall::Fill { size, .. } | TransferCall::Copy { size, .. } => *size,
            TransferCall::Rectangle { region, .. } => region.iter().product(),
        }
    }
}

impl fmt::Display for TransferCall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let within = |is_one| if is_one { ", within one buffer" } else { "" };
        match self {
            TransferCall::Fill { offset, size, pattern, .. } => {
                write!(f, "{size} bytes at offset {offset}, with the pattern {pattern:02x?}")
            }
            TransferCall::Copy { is_one_buffer, from, to, size, .. } => {
                write!(
                    f,
                    "{size} bytes from offset {from} to offset {to}{}",
                    within(*is_one_buffer)
                )
            }
            TransferCall::Rectangle { way, from, to, region } => {
                write!(
                    f,
                    "the region {region:?} from {from} to {to}{}",
                    within(*way == Way::WithinBuffer)
                )
            }
        }
    }
}

impl fmt::Display for Corner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} with pitches of {} and {}", self.origin, self.row_pitch, self.slice_pitch)
    }
}
