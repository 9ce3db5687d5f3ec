//! One launch, as a backend receives it.

use std::{
    convert::Infallible,
    ops::Range,
    sync::atomic::{AtomicU8, Ordering::Relaxed},
    time::Duration,
};

use refkern_ir::Verified;
use refkern_ir::{ImageLayout, Sampler};
use serde::{Deserialize, Serialize};

use super::{Grid, Memory, Shadow};
use crate::memory::AddressMap;

/// A validated launch. The runtime holds its memories alive and locked until `run` returns.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Launch<'a> {
    /// The work-items; there is at least one.
    pub grid: Grid,
    /// Whether the runtime chose the grid's local size, so that any valid one would do.
    pub is_local_free: bool,
    /// When to stop the kernel with a `timeout` finding.
    pub time_limit: Option<Duration>,
    /// Whom to tell where the kernel is, if it runs for long.
    pub slow_notice: Option<&'a super::SlowNotice>,
    /// What may stop it before its time limit.
    pub interrupt: Option<&'a super::Interrupt>,
    /// Whom to give its statistics, if the backend can count.
    pub counting: Option<&'a crate::stats::Counting>,
    /// Whether every check is wanted, or only those that keep the host safe.
    pub checked: bool,
    /// Whether a check may put the memories back and run the kernel again. It may not if the host
    /// uses some of them meanwhile.
    pub is_repeatable: bool,
    /// The most threads that should run it; at least one.
    pub compute_units: u32,
    /// Every allocation that the kernel may reach, once each: its arguments' in order of first
    /// use, and then those that it reaches through stored pointers.
    pub memories: &'a [LaunchMemory<'a>],
    /// One for each of the kernel's parameters, of the kind and size that it takes.
    pub args: &'a [LaunchArg],
    /// Which of `memories` holds the module's [resident globals](refkern_ir::ResidentLayout), if it
    /// has any. It is writable, and has their values.
    pub resident: Option<usize>,
    pub(crate) addresses: &'a AddressMap,
}

impl Launch<'_> {
    /// Whether `address` lay in one of the last 1,024 allocations that the device freed, and lies
    /// in no live one.
    pub fn was_freed(&self, address: u64) -> bool {
        self.addresses.was_freed(address)
    }

    /// What messages call one of the `memories` that a stored pointer has led to. It goes by the
    /// name of a program-scope variable that starts with its address, as a SYCL `device_global` does.
    #[doc(hidden)]
    pub fn name_of_reached(&self, module: &Verified, memory: usize) -> String {
        let address = self.memories[memory].address.to_le_bytes();
        let holds_address = |id| {
            let place = module.resident_layout().place(id)?;
            let all = self.memories[self.resident?].bytes;
            let own = all.get(place.start as usize..place.end as usize)?.get(..address.len())?;
            Some(own.iter().map(|byte| byte.load(Relaxed)).eq(address))
        };
        match module.globals.iter().find(|&(id, _)| holds_address(id) == Some(true)) {
            Some((_, global)) => {
                format!("the allocation that the variable `{}` points to", global.name)
            }
            None => "the allocation that a stored pointer led to".to_owned(),
        }
    }
}

/// A trace has at most this many runs of bytes read in one memory, and as many written.
#[doc(hidden)]
pub const MAX_TRACED_RUNS: usize = 1 << 18;

/// An allocation that a launch may reach.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LaunchMemory<'a> {
    /// What the backend allocated; see [`downcast`](trait.Memory.html#method.downcast).
    pub memory: &'a dyn Memory,
    /// Where the kernel sees byte 0, or 0 on a device without addresses.
    pub address: u64,
    /// The size in bytes, which may be 0.
    pub len: usize,
    /// Whether the kernel may write here. If not, others may be reading: a store must be
    /// dropped, however its pointer was come by, and reported as `const-write`.
    pub writable: bool,
    /// Whether a store through a pointer that was found by its address is to be reported as
    /// `const-write`, and then carried out.
    pub reports_stores: bool,
    /// Whether the report should have the [`Touch`](crate::Touch)es here, if the backend can tell.
    pub is_traced: bool,
    /// The contents, where `memory` is a [`HostMemory`](super::HostMemory); otherwise empty.
    pub bytes: &'a [AtomicU8],
    /// Which of its bits nobody wrote.
    pub shadow: &'a Shadow<'a>,
}

impl LaunchMemory<'_> {
    /// The start of `bytes`, for machine code to read and write through.
    pub fn host_pointer(&self) -> *mut u8 {
        self.bytes.as_ptr().cast::<u8>().cast_mut()
    }
}

/// One argument of a launch.
///
/// This is the one list of the sorts of argument. The layers that pass a launch on differ only in
/// how they name the memory that a pointer leads to, which is `P`; a backend gets [`PointerArg`]s.
/// The list is exhaustive, so that a new sort fails to compile wherever it must be handled.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchArg<P = PointerArg> {
    /// The bytes of a number, a vector or a struct: exactly `sizeof` bytes.
    Value(Vec<u8>),
    /// This many bytes of local memory for each group, at least one.
    Local(usize),
    /// A null global or constant pointer.
    Null,
    /// A global or constant pointer.
    Pointer(P),
    /// An image, whose first texel the pointer leads to. All the others lie in its window.
    Image(P, ImageLayout),
    /// A sampler.
    Sampler(Sampler),
}

impl<P> LaunchArg<P> {
    /// The pointer, if the argument is one that is not null, or is an image.
    pub fn pointer(&self) -> Option<&P> {
        if let LaunchArg::Pointer(to) | LaunchArg::Image(to, _) = self { Some(to) } else { None }
    }

    /// As [`pointer`](Self::pointer), for changing it.
    pub fn pointer_mut(&mut self) -> Option<&mut P> {
        if let LaunchArg::Pointer(to) | LaunchArg::Image(to, _) = self { Some(to) } else { None }
    }

    /// The same argument, with its pointer named in another way.
    pub fn map<'a, Q>(&'a self, convert: impl FnOnce(&'a P) -> Q) -> LaunchArg<Q> {
        let Ok(arg) = self.try_map(|pointer| Ok::<Q, Infallible>(convert(pointer)));
        arg
    }

    /// As [`map`](Self::map), where that may fail.
    pub fn try_map<'a, Q, E>(
        &'a self,
        convert: impl FnOnce(&'a P) -> Result<Q, E>,
    ) -> Result<LaunchArg<Q>, E> {
        Ok(match self {
            LaunchArg::Value(bytes) => LaunchArg::Value(bytes.clone()),
            LaunchArg::Local(bytes) => LaunchArg::Local(*bytes),
            LaunchArg::Null => LaunchArg::Null,
            LaunchArg::Pointer(pointer) => LaunchArg::Pointer(convert(pointer)?),
            LaunchArg::Image(pointer, layout) => LaunchArg::Image(convert(pointer)?, *layout),
            LaunchArg::Sampler(sampler) => LaunchArg::Sampler(*sampler),
        })
    }
}

/// A pointer into one of a launch's memories.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerArg {
    /// An index into [`Launch::memories`].
    pub memory: usize,
    /// Bytes from the start of the allocation; inside `window`, or at its end.
    pub offset: usize,
    /// The bytes of the allocation that the pointer may reach: all, unless it is a sub-buffer.
    pub window: Range<usize>,
    /// Whether the kernel may write through it. Never for a `constant` parameter, or a
    /// `read_only` image.
    pub writable: bool,
    /// Whether a store through it is to be reported as `const-write`, and then carried out.
    pub reports_stores: bool,
}
