//! The device that is judged, and what it may fairly be asked to compile.

use anyhow::Result;
use refkern::{
    Device, ErrorKind, Kernel, Program,
    case::{self, Case},
    frontend::{Settings, compile_with},
    opencl::KernelCode,
};

use crate::{
    options::{LaunchFlags, isolated},
    output::driver_failure,
};

pub struct Subject<'a> {
    name: &'a str,
    flags: &'a LaunchFlags,
    code: KernelCode,
    device: Device,
}

impl<'a> Subject<'a> {
    pub fn open(name: &'a str, flags: &'a LaunchFlags, code: KernelCode) -> Result<Subject<'a>> {
        Ok(Subject { name, flags, code, device: flags.open(name, isolated(code)?)? })
    }

    /// The case's program as this device reads it, since a source may ask what extensions it has.
    pub fn reread(&self, program: Program) -> Result<Program> {
        let Some(source) = program.source().filter(|_| self.code == KernelCode::Original) else {
            return Ok(program);
        };
        let mut settings = Settings::default();
        settings.extensions.retain(|name| self.device.info().has_extension(name));
        let (name, text, options) = (&source.name, &source.text, &source.options);
        let compiled = compile_with(name, text, options, &settings).map_err(case::Error::from)?;
        Ok(Program::with_source(compiled.module, name, text, options))
    }

    pub fn build(&self, case: &Case, program: &Program) -> Result<Kernel> {
        let build = |subject: &Subject<'_>| anyhow::Ok(case.build(program, &subject.device)?);
        if self.code == KernelCode::Pinned {
            return build(self);
        }
        let build_pinned = || build(&Subject::open(self.name, self.flags, KernelCode::Pinned)?);
        if program.source().is_none() {
            return build_pinned();
        }
        build(self).map_err(|error| {
            // A driver is right to refuse what needs an extension that it lacks, and refkern
            // checks its own emitted code for that.
            let is_refusal = driver_failure(&error).is_some_and(|e| e.kind() == ErrorKind::Build);
            let pinned = is_refusal.then(build_pinned).and_then(Result::err);
            pinned.filter(|other| driver_failure(other).is_none()).unwrap_or(error)
        })
    }
}
