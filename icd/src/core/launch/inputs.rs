//! A copy of what a launch's arguments held before it ran.

use std::{io, ops::Range};

use opencl_sys::CL_MEM_READ_ONLY;
use refkern_ir::GlobalId;
use refkern_runtime::backend::LaunchArg;

use super::{Launch, Pointer};
use crate::core::{memory::Area, program::ParamKind};

/// How much of a sub-buffer's parent is kept on each side, for the accesses that leave the
/// sub-buffer. The whole parent may be a program's only, and huge, allocation.
const MARGIN: u64 = 1 << 20;
/// The alignment of the buffers of a case.
const ALIGNMENT: u64 = 128;

#[derive(Default)]
pub(super) struct Inputs {
    /// In order of address. They do not overlap, and each pointer argument points into one.
    pub excerpts: Vec<Excerpt>,
    /// One for each argument, and then one for each pointer inside a value.
    pub args: Vec<LaunchArg<ExcerptPointer>>,
    /// The variables that no longer have their initial values.
    pub variables: Vec<ChangedVariable>,
}

#[derive(PartialEq)]
pub(super) struct ChangedVariable {
    pub id: GlobalId,
    pub bytes: Vec<u8>,
    pub initial: Vec<u8>,
}

/// A run of memory that holds one argument's bytes, or those of several that overlap.
pub(super) struct Excerpt {
    pub addresses: Range<u64>,
    /// The first argument that points into it.
    pub owner: usize,
    /// `None` if nobody has written any of it.
    pub bytes: Option<Vec<u8>>,
    pub unwritten: Vec<Range<usize>>,
}

/// `offset` and `bounds` are bytes of the excerpt.
#[derive(Default)]
pub(super) struct ExcerptPointer {
    pub excerpt: usize,
    pub offset: usize,
    pub bounds: Range<usize>,
    pub is_read_only: bool,
    /// The position of the value that holds it, and its first byte there.
    pub inside: Option<(usize, u64)>,
}

/// A pointer argument, and the addresses to keep for it.
struct Member<'a> {
    position: usize,
    pointer: &'a Pointer,
    address: u64,
    inside: Option<(usize, u64)>,
    kept: Range<u64>,
}

impl<'a> Member<'a> {
    fn new(position: usize, pointer: &'a Pointer) -> Member<'a> {
        let (own, whole) = (&pointer.area.addresses, &pointer.area.storage.addresses);
        let kept =
            own.start.saturating_sub(MARGIN).max(whole.start)..(own.end + MARGIN).min(whole.end);
        Member { position, pointer, address: pointer.address, inside: None, kept }
    }
}

impl Inputs {
    /// `room` is the most bytes that may be copied.
    pub fn copy(launch: &Launch, mut room: usize) -> io::Result<Inputs> {
        let (mut args, mut members) = (Vec::new(), Vec::new());
        for (position, arg) in launch.args.iter().enumerate() {
            args.push(arg.map(|pointer| {
                members.push(Member::new(position, pointer));
                // Until its excerpt is known.
                ExcerptPointer::default()
            }));
        }
        let resident = launch.variables.as_ref();
        let is_resident = |pointer: &&Pointer| {
            resident.is_some_and(|area| area.overlaps(&pointer.area.addresses))
        };
        for holder in 0..launch.args.len() {
            let LaunchArg::Value(bytes) = &mut args[holder] else { continue };
            let first = members.len();
            for (byte, word) in (0..).step_by(8).zip(bytes.as_chunks_mut().0) {
                let address = u64::from_le_bytes(*word);
                let holds = |Pointer { area, .. }: &&Pointer| {
                    (area.addresses.start..=area.addresses.end).contains(&address)
                };
                if let Some(pointer) = launch.pointers().filter(|p| !is_resident(p)).find(holds) {
                    let inside = Some((holder, byte));
                    members.push(Member { address, inside, ..Member::new(0, pointer) });
                    *word = [0; 8];
                }
            }
            for member in &mut members[first..] {
                member.position = args.len();
                args.push(LaunchArg::Null);
            }
        }
        members.sort_by_key(|member| member.kept.start);

        let (mut excerpts, mut rest) = (Vec::new(), &members[..]);
        while !rest.is_empty() {
            let group;
            (group, rest) = rest.split_at(count_overlapping(rest));
            let excerpt = Excerpt::copy(launch, group, room)?;
            room -= excerpt.bytes.as_ref().map_or(0, Vec::len);
            for Member { position, pointer, address, inside, .. } in group {
                let to = ExcerptPointer {
                    excerpt: excerpts.len(),
                    offset: (address - excerpt.addresses.start) as usize,
                    bounds: within(&pointer.area.addresses, excerpt.addresses.start),
                    is_read_only: pointer.flags & CL_MEM_READ_ONLY != 0,
                    inside: *inside,
                };
                args[*position] = match args[*position] {
                    LaunchArg::Image(_, layout) => LaunchArg::Image(to, layout),
                    _ => LaunchArg::Pointer(to),
                };
            }
            excerpts.push(excerpt);
        }
        let variables = resident.map_or(Ok(Vec::new()), |area| changed_variables(launch, area))?;
        Ok(Inputs { excerpts, args, variables })
    }

    pub fn len(&self) -> usize {
        let buffers = self.excerpts.iter().filter_map(|excerpt| excerpt.bytes.as_ref());
        buffers.chain(self.variables.iter().map(|variable| &variable.bytes)).map(Vec::len).sum()
    }

    /// Whether a value, a buffer or a changed part of a variable holds the address of memory that
    /// the launch knows by address.
    pub fn hold_pointers(&self, launch: &Launch) -> bool {
        let Some(is_address) = launch.address_test() else { return false };
        let values = self.args.iter().filter_map(|arg| match arg {
            LaunchArg::Value(bytes) => Some(bytes),
            _ => None,
        });
        let mut all =
            values.chain(self.excerpts.iter().filter_map(|excerpt| excerpt.bytes.as_ref()));
        let has_new_pointer = |ChangedVariable { bytes, initial, .. }: &ChangedVariable| {
            let mut pairs = bytes.as_chunks().0.iter().zip(initial.as_chunks().0);
            pairs.any(|(now, first)| now != first && (is_address(now) || is_address(first)))
        };
        all.any(|bytes| bytes.as_chunks().0.iter().any(&is_address))
            || self.variables.iter().any(has_new_pointer)
    }
}

impl Launch {
    /// Tells whether a word points to memory that the launch knows by address, if it knows any.
    pub(super) fn address_test(&self) -> Option<impl Fn(&[u8; 8]) -> bool + use<>> {
        let mut targets: Vec<_> = self.shared_memory().map(|own| own.addresses.clone()).collect();
        targets.extend(self.reached.iter().map(|pointer| pointer.area.addresses.clone()));
        targets.sort_by_key(|target| target.start);
        (!targets.is_empty()).then_some(move |word: &[u8; 8]| {
            let address = u64::from_le_bytes(*word);
            let before = &targets[..targets.partition_point(|target| target.start <= address)];
            before.last().is_some_and(|target| address <= target.end)
        })
    }
}

fn changed_variables(launch: &Launch, resident: &Area) -> io::Result<Vec<ChangedVariable>> {
    let (module, mut initial) = (launch.entry.program.module(), vec![0; resident.len()]);
    module.resident_layout().initialise(module, resident.addresses.start, &mut initial);
    let now = resident.storage.bytes.read().map_err(io::Error::other)?;
    let changed = launch.entry.variables.all().filter_map(|(id, _, place)| {
        let [bytes, initial] = [&*now, &initial].map(|all| &all[within(&place, 0)]);
        (bytes != initial).then(|| ChangedVariable {
            id,
            bytes: bytes.into(),
            initial: initial.into(),
        })
    });
    Ok(changed.collect())
}

/// How many of these, which are sorted, overlap the first or one that does.
fn count_overlapping(members: &[Member<'_>]) -> usize {
    let mut end = members[0].kept.end;
    for (count, member) in members.iter().enumerate().skip(1) {
        if member.kept.start >= end {
            return count;
        }
        end = end.max(member.kept.end);
    }
    members.len()
}

fn within(addresses: &Range<u64>, base: u64) -> Range<usize> {
    (addresses.start - base) as usize..(addresses.end - base) as usize
}

impl Excerpt {
    fn copy(launch: &Launch, group: &[Member<'_>], room: usize) -> io::Result<Excerpt> {
        let owner = group.iter().map(|member| member.position).min().unwrap_or(0);
        let end = group.iter().map(|member| member.kept.end).max().unwrap_or(0);
        let mut start = group[0].kept.start;
        // A host pointer may be misaligned, and must then be so in the case too.
        let types = &launch.entry.program.module().types;
        let is_misaligned = |member: &Member<'_>| match launch.entry.params.get(member.position) {
            Some(&ParamKind::Pointer(ty)) => !start.is_multiple_of(types.align(ty).max(1).into()),
            _ => false,
        };
        if group.iter().any(is_misaligned) {
            start -= start % ALIGNMENT;
        }
        let mut excerpt =
            Excerpt { addresses: start..end, owner, bytes: None, unwritten: Vec::new() };
        if group.iter().all(|member| member.pointer.area.storage.bytes.is_unwritten()) {
            return Ok(excerpt);
        }
        let len = (end - start) as usize;
        if len > room {
            return Err(io::Error::other(format!(
                "argument {owner} would pass the limit on saved bytes"
            )));
        }
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(len)?;
        bytes.resize((group[0].kept.start - start) as usize, 0);
        for Member { pointer, kept, .. } in group {
            let (storage, copied) = (&pointer.area.storage, bytes.len());
            let missing = (start + copied as u64).min(kept.end)..kept.end;
            let part = storage.bytes.slice(within(&missing, storage.addresses.start));
            let part = part.map_err(io::Error::other)?;
            bytes.extend_from_slice(&part.read().map_err(io::Error::other)?);
            let unwritten = part.unwritten_bytes().map_err(io::Error::other)?.into_iter();
            excerpt.unwritten.extend(unwritten.map(|run| copied + run.start..copied + run.end));
        }
        excerpt.bytes = Some(bytes);
        Ok(excerpt)
    }
}
