//! Turns a case's launch and buffers into the inputs of [`judge`](crate::judge()).

use std::ops::Deref;

use crate::{BufferPointer, JudgedBuffer};
use refkern_case::{Arg, Buffer, Case, Contents, Loaded, bytes_of};
use refkern_runtime::{ReadGuard, backend::LaunchArg};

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

/// The case's arguments at these positions, for a launch whose buffers are those of `owners`.
pub(super) fn launch_args(
    case: &Case,
    positions: impl Iterator<Item = usize>,
    owners: &Owners<'_>,
) -> Vec<LaunchArg<BufferPointer>> {
    positions.map(|position| launch_arg(case, position, owners)).collect()
}

/// Where the `buffer` at this position starts, among `owners`.
pub(super) fn pointer_to(
    case: &Case,
    position: usize,
    buffer: &Buffer,
    owners: &Owners<'_>,
) -> BufferPointer {
    let owner = owner_of(case, position).map_or(position, |(owner, _)| owner);
    BufferPointer {
        buffer: owners.partition_point(|&(other, _)| other < owner),
        offset: buffer.pointer_offset() as usize,
    }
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
            let pointer = pointer_to(case, position, buffer, owners);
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
