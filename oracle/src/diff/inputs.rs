//! Turns a case's launch and buffers into the inputs of [`judge`](crate::judge()).

use std::ops::Deref;

use crate::{BufferPointer, JudgedBuffer, JudgedLaunch};
use refkern_case::{Arg, Buffer, Case, Contents, Loaded, bytes_of};
use refkern_runtime::{Grid, Kernel, ReadGuard, backend::LaunchArg};

/// The bytes of each of [`own_buffers`].
pub(super) type RawBuffers = Vec<ReadGuard<u8>>;

/// Buffers that are no aliases, with their positions, in the order of those.
pub(super) type Owners<'a> = [(usize, &'a Buffer)];

/// The buffers to judge, with their positions. An alias is judged as part of its target.
pub(super) fn own_buffers(case: &Case) -> impl Iterator<Item = (usize, &Buffer)> {
    case.buffers().filter(|(_, buffer)| !buffer.is_alias())
}

/// The buffer that the argument at `position` points into, with its position.
pub(super) fn owner_of(case: &Case, position: usize) -> Option<(usize, &Buffer)> {
    let buffer_at = |position: usize| match case.args.get(position) {
        Some(Arg::Buffer(buffer)) => Some((position, buffer)),
        _ => None,
    };
    match buffer_at(position)? {
        (_, Buffer { contents: Contents::Alias { target, .. }, .. }) => buffer_at(*target),
        own => Some(own),
    }
}

pub(super) fn read_all(case: &Case, loaded: &Loaded<'_>) -> refkern_case::Result<RawBuffers> {
    own_buffers(case).map(|(position, _)| loaded.read(position)).collect()
}

/// A launch of `kernel` on the case's arguments at these positions. Its buffers, which it does not
/// have yet, are to be those of `owners`.
pub(super) fn launch<'a>(
    case: &Case,
    kernel: &'a Kernel,
    grid: Grid,
    args: impl Iterator<Item = usize>,
    owners: &Owners<'_>,
) -> JudgedLaunch<'a> {
    let module = kernel.program().module();
    let id = module.kernel(kernel.name()).expect("a kernel is in its own program");
    let mut launch = JudgedLaunch::new(module, id, grid);
    launch.args = args.map(|position| launch_arg(case, position, owners)).collect();
    launch
}

pub(super) fn buffers<'a>(
    owners: &Owners<'_>,
    before: &'a [impl Deref<Target = [u8]>],
    after: &'a RawBuffers,
    actual: &[Option<&'a [u8]>],
) -> Vec<JudgedBuffer<'a>> {
    let convert = |(index, (_, buffer)): (usize, &(usize, &Buffer))| {
        let initial = (buffer.contents != Contents::Unwritten).then(|| &before[index][..]);
        JudgedBuffer::new(buffer.scalar, initial, &after[index], actual[index])
    };
    owners.iter().enumerate().map(convert).collect()
}

fn launch_arg(case: &Case, position: usize, owners: &Owners<'_>) -> LaunchArg<BufferPointer> {
    match &case.args[position] {
        Arg::Buffer(buffer) => {
            let owner = owner_of(case, position).map_or(position, |(owner, _)| owner);
            let pointer = BufferPointer {
                buffer: owners.partition_point(|&(other, _)| other < owner),
                offset: buffer.pointer_offset() as usize,
            };
            buffer.image.map_or(LaunchArg::Pointer(pointer), |own| LaunchArg::Image(pointer, own))
        }
        Arg::Sampler(sampler) => LaunchArg::Sampler(*sampler),
        Arg::Local(bytes) => LaunchArg::Local(*bytes as usize),
        Arg::Value(scalar, elements) => {
            LaunchArg::Value(bytes_of(*scalar, elements.iter().copied()))
        }
        Arg::Null => LaunchArg::Null,
    }
}
