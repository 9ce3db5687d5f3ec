//! A launch as a case file that needs nothing of the program's.

use std::{
    fs::{self, File},
    io,
    iter::successors,
    path::{Path, PathBuf},
};

use refkern_case::{
    Arg, Buffer, Case, Contents, Elements, Number, Source, SpecConstant, Variable, bytes_of,
    elements_of, replace_file, write_npy,
};
use refkern_gpu_backend::{EmitOptions, emit_source, emitted_name};
use refkern_ir::{Scalar, Type};
use refkern_runtime::backend::LaunchArg;

use super::{
    Launch,
    inputs::{ChangedVariable, Excerpt, ExcerptPointer, Inputs},
};
use crate::{
    core::{
        platform::Platform,
        program::{Entry, ParamKind},
    },
    file_limit,
};

/// Longer lists go into `.npy` files beside the case.
const INLINE_ELEMENTS: usize = 1024;
/// The size of the header of such a file.
const NPY_HEADER_BYTES: u64 = 128;

/// Writes the case and its files, or else leaves none of them.
pub(super) fn write_case(
    launch: &Launch,
    platform: &Platform,
    inputs: &Inputs,
    path: &Path,
) -> io::Result<()> {
    let mut writer = Writer { inputs, path, files: Vec::new() };
    let written = writer.write(launch, platform);
    if written.is_err() {
        writer.files.iter().for_each(|file| _ = fs::remove_file(file));
    }
    written
}

/// Writes a case that is good only for building the kernel.
pub(super) fn write_program(entry: &Entry, platform: &Platform, path: &Path) -> io::Result<()> {
    let mut writer = Writer { inputs: &Inputs::default(), path, files: Vec::new() };
    let mut case = writer.program(entry, platform)?;
    case.global = vec![1];
    writer.finish(&case)
}

struct Writer<'a> {
    inputs: &'a Inputs,
    path: &'a Path,
    /// The files that have been written beside the case.
    files: Vec<PathBuf>,
}

impl Writer<'_> {
    /// A case of the kernel, with no work-items yet.
    fn program(&mut self, entry: &Entry, platform: &Platform) -> io::Result<Case> {
        let (module, mut name) = (entry.program.module(), entry.info.name.clone());
        // Emitted code has other names for its variables, and cannot say that it is speculative.
        // A judged device gets code that is emitted for itself.
        let needs_ir = platform.judge.is_some()
            || module.resident_layout().size > 0
            || module.functions.values().any(|function| function.is_speculative);
        let mut constants = Vec::new();
        let (source, options) = match entry.program.source() {
            None if let Some((spirv, values, options)) = entry.object.lone_spirv() => {
                constants.extend(values.iter().map(|(id, bytes)| constant(id, bytes)));
                (Source::File(self.file("spv", &spirv.bytes())?), options.to_owned())
            }
            Some(source) => (Source::Inline(source.text.clone()), source.options.clone()),
            // It has headers or several objects, and a case has one source.
            None if needs_ir => {
                (Source::File(self.file("rk", module.to_string().as_bytes())?), String::new())
            }
            None => {
                let mut options = EmitOptions::for_refkern();
                options.kernel = Some(entry.id);
                name = emitted_name(module, entry.id).map_err(io::Error::other)?;
                let source = emit_source(module, &options).map_err(io::Error::other)?;
                (Source::Inline(source.text), source.options)
            }
        };
        let mut case = Case::new(self.path, source, []);
        (case.kernel, case.options, case.constants) = (Some(name), options, constants);
        Ok(case)
    }

    fn write(&mut self, launch: &Launch, platform: &Platform) -> io::Result<()> {
        let (entry, sizes) = (&launch.entry, &launch.sizes);
        let (mut case, module) = (self.program(entry, platform)?, entry.program.module());
        let wide = |sizes: &Vec<usize>| sizes.iter().map(|&size| size as u64).collect::<Vec<_>>();
        case.sub_group_size =
            module.effects(entry.id).observes_sub_groups.then(|| entry.sub_group_size(platform));
        (case.global, case.local, case.offset) =
            (wide(&sizes.global), sizes.local.as_ref().map(wide), sizes.offset.as_ref().map(wide));
        let program = std::env::args_os().next().unwrap_or_default();
        case.about = Some(format!("A launch of {} by {}.", entry.name, program.display()));
        for position in 0..self.inputs.args.len() {
            let ty = match entry.params.get(position) {
                Some(&(ParamKind::Value(ty, _) | ParamKind::Pointer(ty))) => ty,
                _ => Type::U32,
            };
            case.args.push(self.arg(position, ty)?);
        }
        for (position, changed) in self.inputs.variables.iter().enumerate() {
            case.variables.push(self.variable(entry, position, changed)?);
        }
        self.finish(&case)
    }

    fn finish(&self, case: &Case) -> io::Result<()> {
        let text = case.to_string();
        file_limit::check(text.len() as u64)?;
        replace_file(self.path, |draft| fs::write(draft, text))
    }

    fn variable(
        &mut self,
        entry: &Entry,
        position: usize,
        ChangedVariable { id, bytes, .. }: &ChangedVariable,
    ) -> io::Result<Variable> {
        let module = entry.program.module();
        let global = &module.globals[*id];
        let innermost = successors(Some(global.ty), |&ty| module.types.element(ty)).last();
        let scalar = fitting(innermost.unwrap_or(global.ty), &[bytes.len()]);
        let elements = self.elements(&format!("variable{position}"), scalar, bytes)?;
        let len = bytes.len() as u64 / u64::from(scalar.size());
        let mut variable =
            Variable::new(&global.name, Buffer::new(scalar, len, Contents::Elements(elements)));
        let namesakes = entry.variables.all().filter(|(_, other, _)| other.name == global.name);
        let namesakes = Vec::from_iter(namesakes.map(|(other, ..)| other));
        variable.occurrence =
            namesakes.iter().position(|other| other == id).filter(|_| namesakes.len() > 1);
        Ok(variable)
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
            LaunchArg::Pointer(to) => Arg::Buffer(self.pointer(position, to, ty)?),
            LaunchArg::Image(to, layout) => {
                let mut buffer = self.pointer(position, to, layout.format.ty.scalar().into())?;
                buffer.image = Some(*layout);
                Arg::Buffer(buffer)
            }
            LaunchArg::Sampler(sampler) => Arg::Sampler(*sampler),
        })
    }

    fn pointer(&mut self, position: usize, to: &ExcerptPointer, ty: Type) -> io::Result<Buffer> {
        let ExcerptPointer { excerpt, offset, bounds, is_read_only, inside } = to;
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
        (buffer.read_only, buffer.inside) = (*is_read_only, *inside);
        Ok(buffer)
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
        let len = NPY_HEADER_BYTES + bytes.len() as u64;
        let write = |draft: &Path| write_npy(File::create(draft)?, scalar, bytes);
        self.beside(&format!("{name}.npy"), len, write).map(Elements::File)
    }

    fn file(&mut self, ending: &str, bytes: &[u8]) -> io::Result<PathBuf> {
        self.beside(ending, bytes.len() as u64, |draft| fs::write(draft, bytes))
    }

    /// Writes a file of `len` bytes beside the case, and gives its name.
    fn beside(
        &mut self,
        ending: &str,
        len: u64,
        write: impl FnOnce(&Path) -> io::Result<()>,
    ) -> io::Result<PathBuf> {
        let file = self.path.with_extension(ending);
        file_limit::check(len)?;
        replace_file(&file, write)?;
        let name = file.file_name().unwrap_or_default().into();
        self.files.push(file);
        Ok(name)
    }
}

fn constant(id: u32, bytes: &[u8]) -> SpecConstant {
    let scalar = Scalar::int(bytes.len() as u32, false).unwrap_or(Scalar::U8);
    SpecConstant::new(id, scalar, elements_of(scalar, bytes).first().copied().unwrap_or(0))
}

/// The kernel's own type where these sizes are multiples of its size, as the verdict then speaks
/// of its elements.
fn fitting(ty: Type, sizes: &[usize]) -> Scalar {
    let fits =
        |scalar: &Scalar| sizes.iter().all(|size| size.is_multiple_of(scalar.size() as usize));
    ty.scalar()
        .filter(|&scalar| scalar != Scalar::Bool)
        .into_iter()
        .chain([Scalar::U32])
        .find(fits)
        .unwrap_or(Scalar::U8)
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
