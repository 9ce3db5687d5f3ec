//! Programs that are SPIR-V modules.

use std::{fs, path::Path};

use refkern_frontend::{
    Diagnostics, Settings,
    spirv::{self, Constants, Spirv},
};
use refkern_runtime::{Device, DeviceInfo, Kernel, Program};

use crate::{Case, Result, Source, SpecConstant, bytes_of, compile::has_extension};

/// Compiles a SPIR-V module, with these values for its specialisation constants. `name` is for
/// messages, and `options` are those of `clBuildProgram`.
pub fn compile_spirv(
    name: &str,
    module: &[u8],
    constants: &Constants,
    options: &str,
) -> Result<Program, Diagnostics> {
    Ok(program(&Spirv::read(name, module)?, constants, options, &Settings::default())?.0)
}

fn program(
    module: &Spirv,
    constants: &Constants,
    options: &str,
    settings: &Settings,
) -> Result<(Program, Diagnostics), Diagnostics> {
    let (compiled, bytes) =
        (spirv::compile(module, constants, options, settings)?, module.specialised(constants));
    Ok((Program::from_spirv(compiled.module, bytes, module.version(), options), compiled.warnings))
}

pub(crate) fn names_a_module(path: &Path) -> bool {
    has_extension(path, "spv")
}

impl Case {
    /// The file of the case's program, if that is SPIR-V.
    pub fn spirv_file(&self) -> Option<&Path> {
        match &self.source {
            Source::File(file) if names_a_module(file) => Some(file),
            _ => None,
        }
    }

    pub(crate) fn compile_module(
        &self,
        file: &Path,
        settings: &Settings,
    ) -> Result<(Program, Diagnostics)> {
        let path = self.resolve(file);
        let bytes = fs::read(&path).map_err(|cause| self.unreadable(&path, cause))?;
        let module = Spirv::read(&path.to_string_lossy(), &bytes)?;
        Ok(program(&module, &self.constants_for(&module)?, &self.options, settings)?)
    }

    /// Whether the case's program is SPIR-V that a device can be given as it is.
    pub fn can_run_as_module(&self, program: &Program, device: &DeviceInfo) -> bool {
        // The host cannot reach the variables of a driver's own program.
        program.spirv().is_some_and(|own| device.check_spirv_version(own.version).is_ok())
            && program.module().resident_layout().size == 0
            && (device.has_addresses || self.inner_pointers().next().is_none())
    }

    /// As [`build`](Self::build), where the case [can run as a module](Self::can_run_as_module). The
    /// program stays as it is, so [`load`](Self::load) puts addresses in the values that hold pointers.
    pub fn build_module(&self, program: &Program, device: &Device) -> Result<Kernel> {
        self.check_inner_pointers()?;
        let kernel = device.kernel(program, self.kernel_name(program)?);
        kernel.map_err(|cause| self.place_of(&[]).refusal(cause))
    }

    fn constants_for(&self, module: &Spirv) -> Result<Constants> {
        let (known, mut values) = (module.constants(), Constants::default());
        for (position, &SpecConstant { id, scalar, bits }) in self.constants.iter().enumerate() {
            let bytes = bytes_of(scalar, [bits]);
            let cause = match known.iter().find(|constant| constant.id == id) {
                None => {
                    let ids = Vec::from_iter(known.iter().map(|constant| constant.id));
                    format!("the module has no constant with the id {id}; its ids are {ids:?}")
                }
                Some(_) if values.iter().any(|(earlier, _)| earlier == id) => {
                    format!("the id {id} has been given already")
                }
                Some(constant) if constant.size != bytes.len() => {
                    format!(
                        "the module's constant has {} bytes, not {}",
                        constant.size,
                        bytes.len()
                    )
                }
                Some(_) => {
                    values.set(id, &bytes);
                    continue;
                }
            };
            return Err(self
                .place_of_constant(position)
                .error(format_args!("constant {position}: {cause}")));
        }
        Ok(values)
    }
}
