//! Shrinking the arguments.

use refkern_case::{Arg, Buffer, Contents, Elements, Number, bytes_of, elements_of};
use refkern_ir::{Addressing, Filter, ImageLayout, Sampler};

use super::{Edit, launch::below};
use crate::reduce::draft::Draft;

/// Longer lists are zeroed in runs, and not element by element.
const MOST_RUNS: usize = 32;

fn set<'a>(
    position: usize,
    what: impl std::hash::Hash,
    new: impl Fn() -> Arg + Sync + 'a,
) -> Edit<'a> {
    Edit::new(("argument", position, what), move |draft| draft.case.args[position] = new())
}

fn list_of(arg: &Arg) -> Option<&Vec<u64>> {
    match arg {
        Arg::Buffer(Buffer { contents: Contents::Elements(Elements::List(list)), .. })
        | Arg::Value(_, list) => Some(list),
        _ => None,
    }
}

fn refilled(old: &Buffer, len: u64, contents: Contents) -> Arg {
    let mut new = Buffer::new(old.scalar, len, contents);
    (new.memory, new.start, new.image) = (old.memory, old.start.min(len), old.image);
    Arg::Buffer(new)
}

/// The corner of an image that has this size, with no gaps.
fn cropped(old: &Buffer, whole: ImageLayout, size: [u32; 3]) -> Option<Arg> {
    let layout = ImageLayout::new(whole.kind, whole.format, &size[..whole.kind.axes()]).ok()?;
    let len = layout.bytes().div_ceil(old.scalar.size().into());
    let mut new = Buffer::new(old.scalar, len, old.contents.clone());
    (new.memory, new.image) = (old.memory, Some(layout));
    if let Contents::Elements(Elements::List(list)) = &mut new.contents {
        let (bytes, mut kept) = (bytes_of(old.scalar, list.iter().copied()), Vec::new());
        for (y, z) in (0..size[2]).flat_map(|z| (0..size[1]).map(move |y| (y, z))) {
            let start = (old.pointer_offset() + whole.offset([0, y, z])) as usize;
            kept.extend(bytes.get(start..start + layout.pitches[0] as usize)?);
        }
        kept.resize((len * u64::from(old.scalar.size())) as usize, 0);
        *list = elements_of(old.scalar, &kept);
    }
    Some(Arg::Buffer(new))
}

/// The shortest come first: one that is too short is out of bounds, and costs the device nothing.
pub fn shorter(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    let lengths = |size: u64| (1..size.min(32)).chain(below(size).filter(|&len| len >= 32));
    for (position, arg) in draft.case.args.iter().enumerate() {
        match arg {
            Arg::Buffer(buffer) if let Some(layout) = buffer.image => {
                let sizes = (0..3).flat_map(|axis| {
                    lengths(layout.size[axis].into()).map(move |less| {
                        let mut size = layout.size;
                        size[axis] = less as u32;
                        size
                    })
                });
                edits.extend(sizes.map(|size| {
                    Edit::fallible(("argument", position, size), move |draft| {
                        draft.case.args[position] = cropped(buffer, layout, size)?;
                        Some(())
                    })
                }));
            }
            Arg::Buffer(buffer) => edits.extend(lengths(buffer.len).map(|len| {
                set(position, len, move || {
                    let contents = match list_of(arg) {
                        Some(list) => {
                            Contents::Elements(Elements::List(list[..len as usize].to_vec()))
                        }
                        None => buffer.contents.clone(),
                    };
                    refilled(buffer, len, contents)
                })
            })),
            Arg::Local(bytes) => edits
                .extend(below(*bytes).map(|less| set(position, less, move || Arg::Local(less)))),
            _ => {}
        }
    }
    edits
}

pub fn plainer(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (position, arg) in draft.case.args.iter().enumerate() {
        let one = |scalar| Number::Integer(1).to_bits(scalar).unwrap_or(1);
        let forms: Vec<Arg> = match arg {
            Arg::Buffer(buffer) => {
                let ends = list_of(arg).into_iter().flat_map(|list| [list.first(), list.last()]);
                let fills = [0, one(buffer.scalar)].into_iter().chain(ends.flatten().copied());
                let contents = fills.map(Contents::Fill).chain([Contents::Iota]);
                contents.map(|new| refilled(buffer, buffer.len, new)).collect()
            }
            Arg::Value(scalar, list) => {
                [0, one(*scalar)].map(|bits| Arg::Value(*scalar, vec![bits; list.len()])).into()
            }
            &Arg::Sampler(own) => [
                Sampler { filter: Filter::Nearest, ..own },
                Sampler { addressing: Addressing::ClampToEdge, ..own },
                Sampler { normalized: false, ..own },
            ]
            .map(Arg::Sampler)
            .into(),
            _ => Vec::new(),
        };
        edits.extend(
            forms.into_iter().map(|new| set(position, format!("{new:?}"), move || new.clone())),
        );
    }
    edits
}

pub fn zeroed(draft: &Draft) -> Vec<Edit<'_>> {
    let mut edits = Vec::new();
    for (position, list) in draft.case.args.iter().map(list_of).enumerate() {
        let others: Vec<_> =
            list.iter().flat_map(|list| (0..list.len()).filter(|&i| list[i] != 0)).collect();
        for run in others.chunks(others.len().div_ceil(MOST_RUNS).max(1)) {
            let run = run[0]..=run[run.len() - 1];
            edits.push(Edit::new(("zero", position, run.clone()), move |draft| {
                if let Arg::Buffer(Buffer {
                    contents: Contents::Elements(Elements::List(list)),
                    ..
                })
                | Arg::Value(_, list) = &mut draft.case.args[position]
                {
                    list[run.clone()].fill(0);
                }
            }));
        }
    }
    edits
}
