//! Programs in SPIR-V: what the device takes, making them, and their specialisation constants.

use std::{ffi::CString, sync::LazyLock};

use refkern_frontend::spirv::{self, Spirv};

use super::{build::summary, prelude::*, query::version};
use crate::core::program::{Origin, Program};

/// What messages call a module.
const MODULE_NAME: &str = "<module>";

/// The names of `cl_khr_spirv_queries`.
const CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS: cl_device_info = 0x12B9;
const CL_DEVICE_SPIRV_EXTENSIONS: cl_device_info = 0x12BA;
const CL_DEVICE_SPIRV_CAPABILITIES: cl_device_info = 0x12BB;

pub fn answer(_: &Platform, name: cl_device_info) -> Option<Answer> {
    static INSTRUCTION_SETS: LazyLock<Vec<CString>> =
        LazyLock::new(|| owned(spirv::INSTRUCTION_SETS));
    static EXTENSIONS: LazyLock<Vec<CString>> = LazyLock::new(|| owned(spirv::EXTENSIONS));
    let versions = spirv::VERSIONS.iter();
    Some(match name {
        CL_DEVICE_IL_VERSION => {
            let names = versions.map(|(major, minor)| format!("SPIR-V_{major}.{minor}"));
            Answer::text(&Vec::from_iter(names).join(" "))
        }
        CL_DEVICE_ILS_WITH_VERSION => Answer::versions(
            versions.map(|&(major, minor)| ("SPIR-V", version(major.into(), minor.into()))),
        ),
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS => pointers(&INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS => pointers(&EXTENSIONS),
        CL_DEVICE_SPIRV_CAPABILITIES => Answer::list(spirv::CAPABILITIES),
        _ => return None,
    })
}

fn owned(names: &[&str]) -> Vec<CString> {
    names.iter().filter_map(|&name| CString::new(name).ok()).collect()
}

fn pointers(names: &'static [CString]) -> Answer {
    Answer::list(&Vec::from_iter(names.iter().map(|name| name.as_ptr().expose_provenance())))
}

pub unsafe extern "C" fn create_program(
    context: cl_context,
    il: *const c_void,
    length: usize,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateProgramWithIL", code, || {
        let context = Context::lookup(context)?;
        // SAFETY: `il` has `length` bytes.
        let bytes: &[u8] = unsafe { list("il", il.cast(), length) }?;
        let module = Spirv::read(MODULE_NAME, bytes)
            .map_err(|errors| error!(CL_INVALID_VALUE, "{}", summary(&errors)))?;
        Ok(Program::new(context, Origin::Il(module, bytes.into())).publish())
    })
}

pub unsafe extern "C" fn set_constant(
    program: cl_program,
    id: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    status("clSetProgramSpecializationConstant", || {
        let program = Program::lookup(program)?;
        let Origin::Il(module, _) = &program.origin else {
            refuse!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
        };
        let Some(constant) = module.constants().into_iter().find(|known| known.id == id) else {
            refuse!(CL_INVALID_SPEC_ID, "the module has no specialisation constant {id}");
        };
        let wanted = constant.size;
        ensure!(size == wanted, CL_INVALID_VALUE, "spec_size is {size}, not {wanted}");
        // SAFETY: `value` has `size` bytes.
        program.specialise(id, unsafe { list("spec_value", value.cast(), size) }?);
        Ok(())
    })
}
