//! What the backend asks of a driver, as plain data, so that it can cross to another process.

use std::time::Duration;

use refkern_runtime::{
    DeviceInfo, Error, ErrorKind, Grid, Result,
    backend::{KernelLimits, LaunchArg},
};
use serde::{Deserialize, Serialize};

use crate::{TransferCall, WrongBytes};

/// Names an allocation or a kernel. The backend picks it, and never uses one twice.
pub(crate) type Id = u64;

/// An OpenCL driver, in this process or in a worker.
pub(crate) trait Driver: Send {
    /// Carries out a request. `Write` takes its rows from `input` and `Read` puts them in
    /// `output`, with no gaps between them.
    fn call(&mut self, request: &Request, input: &[u8], output: &mut [u8]) -> Result<Reply>;
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum Request {
    List,
    Open {
        device: String,
        use_svm: bool,
    },
    Build {
        kernel: Id,
        build: Build,
    },
    SubGroupSize {
        kernel: Id,
        grid: Grid,
    },
    Allocate {
        memory: Id,
        bytes: usize,
    },
    /// Frees an allocation or a kernel.
    Release(Id),
    Write(Region),
    Read(Region),
    Copy {
        to: Region,
        from: Region,
    },
    Fill {
        to: Region,
        pattern: Vec<u8>,
    },
    Map {
        memory: Id,
        for_writing: bool,
    },
    Unmap(Id),
    Launch(Dispatch),
    TryTransfer(TransferCall),
}

impl Request {
    /// The kernel that must be built before this request is made.
    pub fn kernel(&self) -> Option<Id> {
        match *self {
            Request::Launch(Dispatch { kernel, .. }) | Request::SubGroupSize { kernel, .. } => {
                Some(kernel)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Build {
    /// Builds in a row that give the same name here share one built program.
    pub program: Option<Id>,
    /// The allocation that stands for the source's program-scope variables. Builds that give the
    /// same one share a built program, which lives as long as the allocation.
    pub instance: Option<Id>,
    pub source: String,
    /// A module to build in place of the source, unless it is empty.
    pub spirv: Vec<u8>,
    pub options: String,
    pub entry: String,
}

/// `height` rows of `width` bytes in an allocation.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Region {
    pub memory: Id,
    pub offset: usize,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

impl Region {
    pub fn bytes(&self) -> usize {
        self.width * self.height
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Dispatch {
    pub kernel: Id,
    pub grid: Grid,
    /// Whether the driver chooses the local size, in place of the grid's.
    pub omit_local: bool,
    pub args: Vec<LaunchArg<Pointer>>,
    /// The position of each image among those, and what the kernel may do with it.
    pub images: Vec<(usize, Access)>,
    /// Allocations that the kernel reaches only through stored pointers.
    pub indirect: Vec<Id>,
    pub time_limit: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Access {
    pub reads: bool,
    pub writes: bool,
}

/// A pointer argument, as the worker knows its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Pointer {
    pub memory: Id,
    pub offset: usize,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Reply {
    Done,
    Devices(Vec<DeviceInfo>),
    Opened(Box<DeviceInfo>),
    Built(KernelLimits),
    SubGroupSize(Option<u32>),
    Allocated { address: Option<u64> },
    Ran { device_time: Option<Duration>, output: Vec<u8> },
    TimedOut(Duration),
    Tried(Option<WrongBytes>),
}

impl Reply {
    /// The error for a reply that does not fit its request.
    pub fn unexpected(self) -> Error {
        Error::new(ErrorKind::Device, format!("the OpenCL driver gave the wrong reply: {self:?}"))
    }
}
