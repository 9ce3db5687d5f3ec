//! From a case's source to a kernel on a device.

use std::{io, path::Path};

use refkern_runtime::{Device, ErrorKind, Kernel, Program};

use crate::{Case, Error, Result, Source, read::read_text};

/// Compiles a file of IR text if its name ends in `.rk`, and otherwise of OpenCL C.
pub fn compile_file(path: impl AsRef<Path>, options: &str) -> Result<Program> {
    let path = path.as_ref();
    compile_or(path, options, |cause| Error::in_file(path, cause))
}

fn compile_or(path: &Path, options: &str, unread: impl Fn(io::Error) -> Error) -> Result<Program> {
    let (name, text) = (path.to_string_lossy(), read_text(path).map_err(unread)?);
    if path.extension().is_some_and(|extension| extension == "rk") {
        return Ok(refkern_frontend::parse_ir(&name, &text)?.into());
    }
    Ok(compile(&name, &text, options)?)
}

/// Compiles OpenCL C 1.2. `name` is the source's path, which messages show and relative includes
/// start from; `options` are those of `clBuildProgram`.
pub fn compile(
    name: &str,
    source: &str,
    options: &str,
) -> Result<Program, refkern_frontend::Diagnostics> {
    let module = refkern_frontend::compile(name, source, options)?;
    Ok(Program::with_source(module, name, source, options))
}

impl Case {
    /// Compiles the case's program.
    pub fn compile(&self) -> Result<Program> {
        match &self.source {
            Source::Inline(text) => {
                // The name says that lines count from the source, and keeps the case's folder.
                Ok(compile(&format!("{} (source)", self.path.display()), text, &self.options)?)
            }
            Source::File(file) => {
                let path = self.resolve(file);
                compile_or(&path, &self.options, |cause| {
                    let place = self.place_of(&["file"]);
                    place.error(format_args!("`file` names {}: {cause}", path.display()))
                })
            }
        }
    }

    /// The name of the kernel of `program` that the case launches.
    pub fn kernel_name<'a>(&'a self, program: &'a Program) -> Result<&'a str> {
        let names: Vec<&str> = program.kernel_names().collect();
        let cause = match (self.kernel.as_deref(), &names[..]) {
            (Some(name), _) if names.contains(&name) => return Ok(name),
            (None, &[only]) => return Ok(only),
            (_, []) => "the program has no kernel".to_owned(),
            (None, _) => format!("`kernel` must name one of {}", names.join(", ")),
            (Some(name), _) => {
                format!("`kernel` is {name:?}, but the program has {}", names.join(", "))
            }
        };
        let cause = refkern_runtime::Error::new(ErrorKind::NoKernel, cause);
        Err(self.place_of(&["kernel", "file", "source"]).refusal(cause))
    }

    /// Compiles the case's kernel of `program` for `device`.
    pub fn build(&self, program: &Program, device: &Device) -> Result<Kernel> {
        let kernel = device.kernel(program, self.kernel_name(program)?);
        kernel.map_err(|cause| self.place_of(&[]).refusal(cause))
    }
}
