//! A launch as a case file that needs nothing of the program's.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use refkern_case::{
    Arg, Buffer, Case, Contents, Elements, Number, Source, bytes_of, elements_of, replace_file,
    write_npy,
};
use refkern_gpu_backend::{EmitOptions, emit_source, emitted_name};
use refkern_ir::{Scalar, Type};
use refkern_runtime::backend::LaunchArg;

use super::{
    Launch,
    inputs::{Excerpt, ExcerptPointer, Inputs},
};
use crate::{core::program::ParamKind, file_limit};

/// Longer lists go into `.npy` files beside the case.
const INLINE_ELEMENTS: usize = 1024;
/// The size of the header of such a file.
const NPY_HEADER_BYTES: u64 = 128;

/// Writes the case and its arrays, or else leaves none of them.
pub(super) fn write_case(launch: &Launch, inputs: &Inputs, path: &Path) -> io::Result<()> {
    let mut writer = Writer { inputs, path, arrays: Vec::new() };
    let written = writer.write(launch);
    if written.is_err() {
        writer.arrays.iter().for_each(|array| _ = fs::remove_file(array));
    }
    written
}

struct Writer<'a> {
    inputs: &'a Inputs,
    path: &'a Path,
    /// The files that have been written beside the case.
    arrays: Vec<PathBuf>,
}

impl Writer<'_> {
    fn write(&mut self, launch: &Launch) -> io::Result<()> {
        let (entry, sizes) = (&launch.entry, &launch.sizes);
        let (text, options, name) = match entry.program.source() {
            Some(source) => (source.text.clone(), source.options.clone(), entry.info.name.clone()),
            // It has headers or several objects, and a case has one source.
            None => {
                let mut options = EmitOptions::for_refkern();
                options.kernel = Some(entry.id);
                let source =
                    emit_source(entry.program.module(), &options).map_err(io::Error::other)?;
                let name = emitted_name(entry.program.module(), entry.id);
                (source.text, source.options, name.map_err(io::Error::other)?)
            }
        };
        let wide = |sizes: &Vec<usize>| sizes.iter().map(|&size| size as u64).collect::<Vec<_>>();
        let mut case = Case::new(self.path, Source::Inline(text), wide(&sizes.global));
        (case.local, case.offset) =
            (sizes.local.as_ref().map(wide), sizes.offset.as_ref().map(wide));
        (case.kernel, case.options) = (Some(name), options);
        let program = std::env::args_os().next().unwrap_or_default();
        case.about = Some(format!("A launch of {} by {}.", entry.info.name, program.display()));
        for (position, param) in entry.params.iter().enumerate() {
            let ty = match *param {
                ParamKind::Value(ty, _) | ParamKind::Pointer(ty) => ty,
                ParamKind::Local => Type::U8,
            };
            case.args.push(self.arg(position, ty)?);
        }
        let text = case.to_string();
        file_limit::check(text.len() as u64)?;
        replace_file(self.path, |draft| fs::write(draft, text))
    }

    fn arg(&mut self, position: usize, ty: Type) -> io::Result<Arg> {
        Ok(match &self.inputs.args[position] {
            LaunchArg::Null => Arg::Null,
            LaunchArg::Local(bytes) => Arg::Local(*bytes as u64),
            LaunchArg::Value(bytes) => {
                let scalar = fitting(ty, &[bytes.len()]);
                let values = elements_of(scalar, bytes);
                Arg::Value(if has_nan(scalar, &values) { bits_of(scalar) } else { scalar }, values)
            }
            LaunchArg::Pointer(ExcerptPointer { excerpt, offset, bounds, is_read_only }) => {
                let excerpt = &self.inputs.excerpts[*excerpt];
                let len = (excerpt.addresses.end - excerpt.addresses.start) as usize;
                let scalar = fitting(ty, &[len, *offset, bounds.start, bounds.end]);
                let count = |bytes: usize| bytes as u64 / u64::from(scalar.size());
                let mut buffer = if excerpt.owner == position {
                    let mut whole = self.buffer(excerpt, scalar, count(len))?;
                    whole.start = count(*offset);
                    whole
                } else {
                    let alias = Contents::Alias { target: excerpt.owner, offset: count(*offset) };
                    Buffer::new(scalar, count(bounds.end - offset), alias)
                };
                if *bounds != (0..len) {
                    buffer.bounds = Some(count(bounds.start)..count(bounds.end));
                }
                buffer.read_only = *is_read_only;
                Arg::Buffer(buffer)
            }
        })
    }

    fn buffer(&mut self, excerpt: &Excerpt, scalar: Scalar, len: u64) -> io::Result<Buffer> {
        let Some(bytes) = &excerpt.bytes else {
            return Ok(Buffer::new(scalar, len, Contents::Unwritten));
        };
        let name = format!("arg{}", excerpt.owner);
        let mut buffer =
            Buffer::new(scalar, len, Contents::Elements(self.elements(&name, scalar, bytes)?));
        if !excerpt.unwritten.is_empty() {
            let ends = excerpt.unwritten.iter().flat_map(|run| [run.start as u64, run.end as u64]);
            let (name, ends) = (name + ".unwritten", bytes_of(Scalar::U64, ends));
            buffer.unwritten = Some(self.elements(&name, Scalar::U64, &ends)?);
        }
        Ok(buffer)
    }

    fn elements(&mut self, name: &str, scalar: Scalar, bytes: &[u8]) -> io::Result<Elements> {
        if bytes.len() <= INLINE_ELEMENTS * scalar.size() as usize {
            let list = elements_of(scalar, bytes);
            if !has_nan(scalar, &list) {
                return Ok(Elements::List(list));
            }
        }
        let file = self.path.with_extension(format!("{name}.npy"));
        file_limit::check(NPY_HEADER_BYTES + bytes.len() as u64)?;
        replace_file(&file, |draft| write_npy(File::create(draft)?, scalar, bytes))?;
        let name = file.file_name().unwrap_or_default().into();
        self.arrays.push(file);
        Ok(Elements::File(name))
    }
}

/// The kernel's own type where these sizes are multiples of its size, as the verdict then speaks
/// of its elements.
fn fitting(ty: Type, sizes: &[usize]) -> Scalar {
    let fits =
        |scalar: &Scalar| sizes.iter().all(|size| size.is_multiple_of(scalar.size() as usize));
    ty.scalar().into_iter().chain([Scalar::U32]).find(fits).unwrap_or(Scalar::U8)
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
