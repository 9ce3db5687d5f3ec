//! From a case's source to a kernel on a device.

use std::{fs, io, path::Path};

use refkern_frontend::{
    Compiled, Diagnostics, Question, Settings,
    spirv::{Constants, demangle},
};
use refkern_ir::Module;
use refkern_runtime::{self as runtime, Device, DeviceInfo, ErrorKind, Kernel, Program};

use crate::{Case, Error, Result, Source, compile_spirv, read::read_text, spirv::names_a_module};

/// Compiles OpenCL C 1.2. `name` is the source's path, which messages show and relative includes
/// start from; `options` are those of `clBuildProgram`.
pub fn compile(name: &str, source: &str, options: &str) -> Result<Program, Diagnostics> {
    Ok(from_opencl(runtime::Source::new(name, source, options), &Settings::default())?.0)
}

/// As [`compile`], but the source sees only those of refkern's extensions that `device` has too.
pub fn compile_for(
    device: &DeviceInfo,
    name: &str,
    source: &str,
    options: &str,
) -> Result<Program, Diagnostics> {
    Ok(from_opencl(runtime::Source::new(name, source, options), &settings_for(device))?.0)
}

/// Compiles a file of IR text if its name ends in `.rk`, of SPIR-V if in `.spv`, and otherwise of
/// OpenCL C.
pub fn compile_file(path: impl AsRef<Path>, options: &str) -> Result<Program> {
    let path = path.as_ref();
    if names_a_module(path) {
        let bytes = fs::read(path).map_err(|cause| Error::in_file(path, cause))?;
        return Ok(compile_spirv(&path.to_string_lossy(), &bytes, &Constants::default(), options)?);
    }
    let text = read_text(path).map_err(|cause| Error::in_file(path, cause))?;
    let source = runtime::Source::new(&path.to_string_lossy(), &text, options);
    Ok(from_either(source, &Settings::default())?.0)
}

/// The settings under which a source sees only those of refkern's extensions that `device` has too.
pub fn settings_for(device: &DeviceInfo) -> Settings {
    let mut settings = Settings::default();
    // A device of OpenCL 1.2 lists no features.
    let images = device.images.as_ref().map(|_| "__opencl_c_images".to_owned());
    let features: Vec<String> = device.features.iter().cloned().chain(images).collect();
    settings.restrict(&device.extensions, &features);
    settings.language_versions.clone_from(&device.language_versions);
    settings
}

fn from_opencl(
    mut source: runtime::Source,
    settings: &Settings,
) -> Result<(Program, Diagnostics), Diagnostics> {
    let compiled =
        refkern_frontend::compile_with(&source.name, &source.text, &source.options, settings)?;
    source.may_ask_compiler = !compiled.questions.is_empty();
    Ok((Program::from_source(compiled.module, source), compiled.warnings))
}

fn from_either(
    source: runtime::Source,
    settings: &Settings,
) -> Result<(Program, Diagnostics), Diagnostics> {
    if is_ir_text(&source) {
        let module = refkern_frontend::parse_ir(&source.name, &source.text)?;
        return Ok((module.into(), Diagnostics::default()));
    }
    from_opencl(source, settings)
}

fn is_ir_text(source: &runtime::Source) -> bool {
    has_extension(Path::new(&source.name), "rk")
}

pub(crate) fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(wanted))
}

impl Case {
    /// Compiles the case's program.
    pub fn compile(&self) -> Result<Program> {
        Ok(self.compile_with_warnings()?.0)
    }

    /// Compiles the case's program, and also says what was doubtful in it.
    pub fn compile_with_warnings(&self) -> Result<(Program, Diagnostics)> {
        self.compile_in(&Settings::default())
    }

    /// As [`compile_with_warnings`](Self::compile_with_warnings), but the source sees only those
    /// of refkern's extensions that `device` has too.
    pub fn compile_for(&self, device: &DeviceInfo) -> Result<(Program, Diagnostics)> {
        self.compile_in(&settings_for(device))
    }

    /// The case's OpenCL C, unless its program is IR text or SPIR-V.
    pub fn opencl_source(&self) -> Result<Option<runtime::Source>> {
        if self.spirv_file().is_some() {
            return Ok(None);
        }
        Ok(Some(self.read_source()?).filter(|source| !is_ir_text(source)))
    }

    /// Compiles any source within the case's [`compile_limit`](Self::compile_limit).
    pub fn compile_source(
        &self,
        source: &runtime::Source,
        settings: &Settings,
    ) -> Result<Compiled> {
        let (runtime::Source { name, text, options, .. }, settings) =
            (source.clone(), settings.clone());
        self.in_time(move |_| {
            Ok(refkern_frontend::compile_with(&name, &text, &options, &settings)?)
        })
    }

    /// What any source asks of its compiler, found within the same limit.
    pub fn questions_of(
        &self,
        source: &runtime::Source,
        settings: &Settings,
    ) -> Result<Vec<Question>> {
        let (runtime::Source { name, text, options, .. }, settings) =
            (source.clone(), settings.clone());
        self.in_time(move |_| Ok(refkern_frontend::questions(&name, &text, &options, &settings)))
    }

    fn compile_in(&self, settings: &Settings) -> Result<(Program, Diagnostics)> {
        let settings = settings.clone();
        self.in_time(move |case| match case.spirv_file() {
            Some(file) => case.compile_module(file, &settings),
            None => Ok(from_either(case.read_source()?, &settings)?),
        })
    }

    pub(crate) fn unreadable(&self, path: &Path, cause: io::Error) -> Error {
        self.place_of(&["file"]).error(format_args!("`file` names {}: {cause}", path.display()))
    }

    fn read_source(&self) -> Result<runtime::Source> {
        if !self.constants.is_empty() {
            return Err(self.place_of_constant(0).error("only a `.spv` file has constants to set"));
        }
        Ok(match &self.source {
            Source::Inline(text) => {
                // The name says that lines count from the source, and keeps the case's folder.
                let name = format!("{} (source)", self.path.display());
                runtime::Source::new(&name, text, &self.options)
            }
            Source::File(file) => {
                let path = self.resolve(file);
                let text = read_text(&path).map_err(|cause| self.unreadable(&path, cause))?;
                runtime::Source::new(&path.to_string_lossy(), &text, &self.options)
            }
        })
    }

    /// The name of the kernel of `program` that the case launches.
    pub fn kernel_name<'a>(&'a self, program: &'a Program) -> Result<&'a str> {
        let names: Vec<&str> = program.kernel_names().collect();
        let cause = match (self.kernel.as_deref(), &names[..]) {
            (Some(name), _) if names.contains(&name) => return Ok(name),
            (Some(name), _) if let Some(own) = names.iter().find(|own| demangle(own) == name) => {
                return Ok(own);
            }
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

    /// Whether a device can run the case from its source as it was written. If not, it needs
    /// emitted code.
    pub fn can_run_as_written(&self) -> bool {
        let is_ir = matches!(&self.source, Source::File(file) if has_extension(file, "rk"));
        !is_ir && self.spirv_file().is_none() && !self.changes_its_program()
    }

    fn changes_its_program(&self) -> bool {
        !self.variables.is_empty() || self.inner_pointers().next().is_some()
    }

    /// Compiles the case's kernel of `program` for `device`. Where the case has variables, or
    /// pointers inside values, the kernel belongs to a copy of the program's IR that has those.
    pub fn build(&self, program: &Program, device: &Device) -> Result<Kernel> {
        let name = self.kernel_name(program)?;
        let kernel = if self.changes_its_program() {
            let mut module = Module::clone(program.module());
            self.set_variables(&mut module)?;
            self.pass_inner_pointers(&mut module, name)?;
            let module = module.verify().map_err(|cause| self.place_of(&[]).error(cause))?;
            device.kernel(&module.into(), name)
        } else {
            device.kernel(program, name)
        };
        kernel.map_err(|cause| self.place_of(&[]).refusal(cause))
    }
}
