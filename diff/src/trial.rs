//! A case's launch as the oracle takes it.

use refkern_case::{Arg, Buffer, Case, Contents, Loaded, bytes_of};
use refkern_oracle::{Trial, TrialArg, TrialBuffer};
use refkern_runtime::{Grid, Kernel, ReadGuard};

/// The bytes of each of [`own_buffers`].
pub(crate) type Images = Vec<ReadGuard<u8>>;

/// The buffers to judge, with their positions. An alias is judged as part of its target.
pub(crate) fn own_buffers(case: &Case) -> impl Iterator<Item = (usize, &Buffer)> {
    case.buffers().filter(|(_, buffer)| !buffer.is_alias())
}

pub(crate) fn read_all(case: &Case, loaded: &Loaded<'_>) -> refkern_case::Result<Images> {
    own_buffers(case).map(|(position, _)| loaded.read(position)).collect()
}

/// A launch of `kernel` on the case's arguments at these positions, with no buffers yet.
pub(crate) fn launch<'a>(
    case: &Case,
    kernel: &'a Kernel,
    grid: Grid,
    args: impl Iterator<Item = usize>,
) -> Trial<'a> {
    let module = kernel.program().module();
    let id = module.kernel(kernel.name()).expect("a kernel is in its own program");
    let mut trial = Trial::new(module, id, grid);
    trial.args = args.map(|position| trial_arg(case, position)).collect();
    trial
}

pub(crate) fn buffers<'a>(
    case: &Case,
    [before, after]: [&'a Images; 2],
    actual: &[Option<&'a [u8]>],
) -> Vec<TrialBuffer<'a>> {
    let convert = |(index, (_, buffer)): (usize, (usize, &Buffer))| {
        let initial = (buffer.contents != Contents::Unwritten).then(|| &before[index][..]);
        TrialBuffer::new(buffer.scalar, initial, &after[index], actual[index])
    };
    own_buffers(case).enumerate().map(convert).collect()
}

fn trial_arg(case: &Case, position: usize) -> TrialArg {
    let pointer = |target: usize, offset: u64| TrialArg::Pointer {
        buffer: own_buffers(case).take_while(|&(position, _)| position < target).count(),
        offset: offset as usize,
    };
    match &case.args[position] {
        Arg::Buffer(Buffer { contents: Contents::Alias { target, offset }, scalar, .. }) => {
            pointer(*target, offset * u64::from(scalar.size()))
        }
        Arg::Buffer(_) => pointer(position, 0),
        Arg::Local(bytes) => TrialArg::Local(*bytes as usize),
        Arg::Value(scalar, elements) => {
            TrialArg::Value(bytes_of(*scalar, elements.iter().copied()))
        }
        _ => TrialArg::Null,
    }
}
