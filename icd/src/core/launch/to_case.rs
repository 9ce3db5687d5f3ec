//! A launch as a case file that needs nothing of the program's.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io,
    ops::Range,
    path::Path,
};

use refkern_case::{Arg, Buffer, Case, Contents, Elements, Number, Source, write_npy};
use refkern_gpu_backend::{EmitOptions, emit, emitted_name};
use refkern_ir::{Scalar, Type};

use super::{Bound, Launch};
use crate::core::program::ParamKind;

/// Longer buffers go into `.npy` files beside the case.
const INLINE_ELEMENTS: usize = 1024;

/// What each argument held before the launch.
pub(super) struct Inputs(Vec<Input>);

enum Input {
    Value(Vec<u8>),
    Local(usize),
    Unwritten(usize),
    Data(Vec<u8>),
    /// Bytes of another argument.
    Alias(usize, Range<usize>),
}

impl Inputs {
    /// `room` is the most bytes that may be copied.
    pub fn copy(launch: &Launch, mut room: usize) -> io::Result<Inputs> {
        let extent = |arg: &Bound| match arg {
            Bound::Pointer(pointer) => pointer.address..pointer.area.addresses.end,
            _ => 0..0,
        };
        let mut inputs = Vec::new();
        for (position, arg) in launch.args.iter().enumerate() {
            let refusal = |why| Err(io::Error::other(format!("argument {position} {why}")));
            let own = extent(arg);
            let len = (own.end - own.start) as usize;
            let meeting = launch.args.iter().map(extent).enumerate();
            let meeting =
                meeting.filter(|(_, other)| other.start < own.end && own.start < other.end);
            let widest = meeting.min_by_key(|(_, other)| Reverse(other.end - other.start));
            inputs.push(match (arg, widest) {
                (Bound::Bytes(bytes), _) => Input::Value(bytes.clone()),
                (Bound::Local(bytes), _) => Input::Local(*bytes),
                (Bound::Null, _) | (_, None) => {
                    return refusal("points to nothing, which a case cannot say");
                }
                (Bound::Pointer(pointer), _) if pointer.address != pointer.area.addresses.start => {
                    return refusal("points past its allocation's start, which a case cannot say");
                }
                (_, Some((_, whole))) if own.start < whole.start || whole.end < own.end => {
                    return refusal("overlaps another in part, which a case cannot say");
                }
                (_, Some((target, whole))) if target != position => {
                    let start = (own.start - whole.start) as usize;
                    Input::Alias(target, start..start + len)
                }
                (Bound::Pointer(pointer), _) if pointer.area.storage.bytes.is_unwritten() => {
                    Input::Unwritten(len)
                }
                _ if len > room => return refusal("would pass the limit on saved bytes"),
                (Bound::Pointer(pointer), _) => {
                    room -= len;
                    let whole =
                        pointer.area.buffer().map_err(|why| io::Error::other(why.reason))?;
                    let rest = whole.slice(whole.len() - len..).and_then(|rest| rest.to_vec());
                    Input::Data(rest.map_err(io::Error::other)?)
                }
            });
        }
        Ok(Inputs(inputs))
    }

    pub fn len(&self) -> usize {
        self.0.iter().map(|input| if let Input::Data(data) = input { data.len() } else { 0 }).sum()
    }

    pub fn write_case(&self, launch: &Launch, path: &Path) -> io::Result<()> {
        let (entry, sizes) = (&launch.entry, &launch.sizes);
        let (text, options, name) = match entry.program.source() {
            Some(source) => (source.text.clone(), source.options.clone(), entry.info.name.clone()),
            // It has headers or several objects, and a case has one source.
            None => {
                let mut options = EmitOptions::default();
                options.kernel = Some(entry.id);
                let text = emit(entry.program.module(), &options).map_err(io::Error::other)?;
                let name = emitted_name(entry.program.module(), entry.id);
                (text, String::new(), name.map_err(io::Error::other)?)
            }
        };
        let wide = |sizes: &Vec<usize>| sizes.iter().map(|&size| size as u64).collect::<Vec<_>>();
        let mut case = Case::new(path, Source::Inline(text), wide(&sizes.global));
        (case.local, case.offset) =
            (sizes.local.as_ref().map(wide), sizes.offset.as_ref().map(wide));
        (case.kernel, case.options) = (Some(name), options);
        let program = std::env::args_os().next().unwrap_or_default();
        case.about = Some(format!("A launch of {} by {}.", entry.info.name, program.display()));
        for (position, (input, param)) in self.0.iter().zip(&entry.params).enumerate() {
            let ty = match *param {
                ParamKind::Value(ty, _) | ParamKind::Pointer(ty) => ty,
                ParamKind::Local => Type::U8,
            };
            let file = path.with_extension(format!("arg{position}.npy"));
            case.args.push(input.to_arg(ty, &file)?);
        }
        fs::write(path, case.to_string())
    }
}

impl Input {
    fn to_arg(&self, ty: Type, file: &Path) -> io::Result<Arg> {
        // The kernel's own type where these sizes are multiples of its size, as the verdict then
        // speaks of its elements.
        let fitting = |sizes: usize| {
            let choices = ty.scalar().into_iter().chain([Scalar::U32]);
            choices
                .into_iter()
                .find(|scalar| sizes.is_multiple_of(scalar.size() as usize))
                .unwrap_or(Scalar::U8)
        };
        let buffer = |scalar: Scalar, bytes: usize, contents| {
            Arg::Buffer(Buffer::new(scalar, bytes as u64 / u64::from(scalar.size()), contents))
        };
        Ok(match self {
            Input::Local(bytes) => Arg::Local(*bytes as u64),
            Input::Value(image) => {
                let scalar = fitting(image.len());
                let values = elements(scalar, image);
                Arg::Value(if has_nan(scalar, &values) { bits_of(scalar) } else { scalar }, values)
            }
            Input::Unwritten(len) => buffer(fitting(*len), *len, Contents::Unwritten),
            Input::Alias(target, bytes) => {
                let scalar = fitting(bytes.start | bytes.end);
                let offset = bytes.start as u64 / u64::from(scalar.size());
                buffer(scalar, bytes.len(), Contents::Alias { target: *target, offset })
            }
            Input::Data(image) => {
                let scalar = fitting(image.len());
                let is_short = image.len() <= INLINE_ELEMENTS * scalar.size() as usize;
                let list = is_short.then(|| elements(scalar, image));
                let contents = match list.filter(|list| !has_nan(scalar, list)) {
                    Some(list) => Elements::List(list),
                    None => {
                        write_npy(File::create(file)?, scalar, image)?;
                        Elements::File(file.file_name().unwrap_or_default().into())
                    }
                };
                buffer(scalar, image.len(), Contents::Elements(contents))
            }
        })
    }
}

fn elements(scalar: Scalar, image: &[u8]) -> Vec<u64> {
    let bits = |bytes: &[u8]| bytes.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
    image.chunks(scalar.size() as usize).map(bits).collect()
}

/// TOML cannot spell a NaN's payload.
fn has_nan(scalar: Scalar, elements: &[u64]) -> bool {
    let is_nan =
        |&bits: &u64| matches!(Number::from_bits(scalar, bits), Number::Float(x) if x.is_nan());
    elements.iter().any(is_nan)
}

fn bits_of(scalar: Scalar) -> Scalar {
    Scalar::int(scalar.size(), false).unwrap_or(scalar)
}
