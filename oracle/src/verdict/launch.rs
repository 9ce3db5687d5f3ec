//! What is judged: a launch as plain data, with two sets of results.

use std::ops::Range;

use refkern_ir::{ChannelType, FunctionId, SUB_GROUP_SIZES, Scalar, Space, Type, Use, Verified};
use refkern_runtime::{
    Error, ErrorKind, Result,
    backend::{Grid, LaunchArg},
};

use crate::{padding::padding, sets::Dealing};

/// A launch that a checked run found free of faults, and what became of its buffers.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JudgedLaunch<'a> {
    /// The program, as the front end gave it.
    pub module: &'a Verified,
    /// The kernel.
    pub kernel: FunctionId,
    /// The work-items.
    pub grid: Grid,
    /// One for each of the kernel's parameters.
    pub args: Vec<LaunchArg<BufferPointer>>,
    /// The buffers that the arguments point into.
    pub buffers: Vec<JudgedBuffer<'a>>,
    pub(crate) dealing: Dealing,
}

impl<'a> JudgedLaunch<'a> {
    /// A launch with no arguments yet.
    pub fn new(module: &'a Verified, kernel: FunctionId, grid: Grid) -> JudgedLaunch<'a> {
        let dealing = Dealing::ByLocalId;
        JudgedLaunch { module, kernel, grid, args: Vec::new(), buffers: Vec::new(), dealing }
    }

    pub(super) fn validate(&self) -> Result<()> {
        let refuse = |why: String| Err(Error::new(ErrorKind::Argument, why));
        let Some(kernel) = self.module.functions.get(self.kernel).filter(|f| f.kernel.is_some())
        else {
            return refuse(format!("{} is not a kernel", self.kernel));
        };
        let Grid { global, local, offset, sub_group_size, .. } = self.grid;
        if !SUB_GROUP_SIZES.contains(&sub_group_size) {
            return refuse(format!("there are no sub-groups of {sub_group_size}"));
        }
        let may_be_ragged = kernel.kernel.as_ref().is_some_and(|own| own.allows_non_uniform_groups);
        let is_whole = |d: usize| {
            global[d] > 0
                && local[d] > 0
                && (may_be_ragged || global[d] % local[d] == 0)
                && global[d].checked_add(offset[d]).is_some()
        };
        if !(0..3).all(is_whole) || global.into_iter().try_fold(1, u64::checked_mul).is_none() {
            return refuse(format!("{global:?} work-items do not make groups of {local:?}"));
        }
        if kernel.params.len() != self.args.len() {
            let (name, wanted, given) = (&kernel.name, kernel.params.len(), self.args.len());
            return refuse(format!("kernel `{name}` takes {wanted} arguments, not {given}"));
        }
        for (position, (param, arg)) in kernel.params.iter().zip(&self.args).enumerate() {
            let fits = match (kernel.type_of(param.value), arg) {
                (Type::Pointer(Space::Local, _), arg) => matches!(arg, LaunchArg::Local(_)),
                (Type::Pointer(..), LaunchArg::Pointer(to)) => to.buffer < self.buffers.len(),
                (Type::Pointer(..), arg) => *arg == LaunchArg::Null,
                (Type::Image(ty), LaunchArg::Image(to, layout)) => {
                    let len = self.buffers.get(to.buffer).map_or(0, |own| own.reference.len());
                    ty.kind == layout.kind
                        && layout.check().is_ok()
                        && layout.bytes() <= len.saturating_sub(to.offset) as u64
                }
                (Type::Sampler, arg) => matches!(arg, LaunchArg::Sampler(_)),
                (Type::Image(_), _) => false,
                (ty, LaunchArg::Value(bytes)) => bytes.len() as u64 == self.module.types.size(ty),
                _ => false,
            };
            if !fits {
                return refuse(format!("argument {position} does not suit its parameter"));
            }
        }
        for (index, buffer) in self.buffers.iter().enumerate() {
            let (size, scalar) = (buffer.reference.len(), buffer.scalar);
            let mut others = buffer.initial.into_iter().chain(buffer.actual);
            if others.any(|raw| raw.len() != size) || !size.is_multiple_of(scalar.size() as usize) {
                return refuse(format!(
                    "the versions of buffer {index} are not one whole number of {scalar} elements"
                ));
            }
        }
        Ok(())
    }

    /// Whether an argument leads to this buffer.
    pub(crate) fn takes(&self, buffer: usize) -> bool {
        self.uses(buffer).next().is_some()
    }

    pub(crate) fn may_write(&self, buffer: usize) -> bool {
        self.uses(buffer).any(|used| used.writes)
    }

    /// Whether every conforming device makes the reference's accesses, if the kernel has no fault.
    pub(crate) fn has_fixed_accesses(&self) -> bool {
        let usage = self.module.usage(self.kernel);
        let steers = |buffer| self.uses(buffer).any(|used| used.steers);
        let is_steered_by_stores = usage.of_reached().writes && usage.of_reached().steers
            || (0..self.buffers.len()).any(|buffer| self.may_write(buffer) && steers(buffer));
        !(usage.is_steered_by_open_values() || is_steered_by_stores)
    }

    fn uses(&self, buffer: usize) -> impl Iterator<Item = Use> {
        let args = self.args.iter().enumerate();
        args.filter(move |(_, arg)| arg.pointer().is_some_and(|to| to.buffer == buffer))
            .map(|(position, _)| self.module.usage(self.kernel).of_param(position))
    }

    /// The type of a buffer's channels, if it is an image.
    pub(super) fn channel(&self, buffer: usize) -> Option<ChannelType> {
        self.args.iter().find_map(|arg| match arg {
            LaunchArg::Image(to, layout) if to.buffer == buffer => Some(layout.format.ty),
            _ => None,
        })
    }

    /// The size and the padding of the type that a parameter takes a buffer to hold, if it has any.
    pub(super) fn layout(&self, buffer: usize) -> Option<(usize, Vec<Range<u32>>)> {
        let (kernel, types) = (&self.module.functions[self.kernel], &self.module.types);
        kernel.params.iter().zip(&self.args).find_map(|(param, arg)| {
            let (_, ty) = types.pointee(kernel.type_of(param.value))?;
            let size = types.size(ty) as usize;
            let is_whole = arg
                .pointer()
                .is_some_and(|to| to.buffer == buffer && to.offset.is_multiple_of(size));
            is_whole.then(|| (size, padding(types, ty))).filter(|(_, gaps)| !gaps.is_empty())
        })
    }
}

/// A pointer argument of a [`JudgedLaunch`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferPointer {
    /// An index into [`JudgedLaunch::buffers`].
    pub buffer: usize,
    /// Bytes from the buffer's start.
    pub offset: usize,
}

/// One buffer, before and after the launch. All its versions have one size.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct JudgedBuffer<'a> {
    /// The type that elements are counted in.
    pub scalar: Scalar,
    /// What it held before, unless the host never wrote it.
    pub initial: Option<&'a [u8]>,
    /// What the reference left in it.
    pub reference: &'a [u8],
    /// What the device left in it, if that is to be judged.
    pub actual: Option<&'a [u8]>,
}

impl<'a> JudgedBuffer<'a> {
    /// The fields, in order.
    pub fn new(
        scalar: Scalar,
        initial: Option<&'a [u8]>,
        reference: &'a [u8],
        actual: Option<&'a [u8]>,
    ) -> JudgedBuffer<'a> {
        JudgedBuffer { scalar, initial, reference, actual }
    }
}
