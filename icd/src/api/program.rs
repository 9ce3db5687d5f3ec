//! Making and describing programs.

use super::{device, edge::counted, prelude::*};
use crate::core::program::{Binary, Build, Executable, Origin, Program};

counted!(Program, "clRetainProgram", "clReleaseProgram");

/// That of the first device that has one.
pub fn executable(program: &Program) -> Result<Arc<Executable>> {
    let built = program.builds().into_iter().find_map(|build| build.executable);
    built.ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built"))
}

pub unsafe extern "C" fn create_with_source(
    context: cl_context,
    count: cl_uint,
    strings: *mut *const c_char,
    lengths: *const usize,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateProgramWithSource", code, || {
        let (context, mut source) = (Context::lookup(context)?, Vec::new());
        // SAFETY: `strings` has `count` strings.
        let strings = unsafe { list("strings", strings, count as usize) }?;
        for (index, &string) in strings.iter().enumerate() {
            ensure!(!string.is_null(), CL_INVALID_VALUE, "string {index} is null");
            // SAFETY: `lengths` is null or has one for each string.
            let bytes = match unsafe { element(lengths, index) }.unwrap_or(0) {
                // SAFETY: a string with no length ends with NUL.
                0 => unsafe { std::ffi::CStr::from_ptr(string) }.to_bytes(),
                // SAFETY: any other has that many bytes.
                length => unsafe { list("a string", string.cast(), length) }?,
            };
            // Programs often count the terminator in a length.
            source.extend(bytes.iter().take_while(|&&byte| byte != 0));
        }
        let source = refkern_ir::decode_source(&source).into_owned();
        Ok(Program::new(context, Origin::Source(source)).publish())
    })
}

pub unsafe extern "C" fn create_with_binary(
    context: cl_context,
    count: cl_uint,
    devices: *const cl_device_id,
    lengths: *const usize,
    binaries: *mut *const u8,
    statuses: *mut cl_int,
    code: *mut cl_int,
) -> cl_program {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateProgramWithBinary", code, || {
        let (context, count) = (Context::lookup(context)?, count as usize);
        // SAFETY: `devices` has `count` devices.
        let named = unsafe { list("device_list", devices, count) }?;
        let devices = named.iter().map(|&raw| context.device(raw)).collect::<Result<Vec<_>>>()?;
        // SAFETY: there is a binary and a length for each device.
        let (binaries, lengths) =
            unsafe { (list("binaries", binaries, count)?, list("lengths", lengths, count)?) };
        // SAFETY: each binary has as many bytes as its length says.
        let decode = |(&bytes, &len)| Binary::decode(unsafe { list("a binary", bytes, len) }?);
        let decoded: Vec<Result<Binary>> = binaries.iter().zip(lengths).map(decode).collect();
        for (index, binary) in decoded.iter().enumerate().filter(|_| !statuses.is_null()) {
            // SAFETY: `statuses` has room for one for each device.
            let status = unsafe { Out::new(statuses.add(index)) };
            status.set(binary.as_ref().map_or_else(|why| why.code, |_| CL_SUCCESS));
        }
        let mut own: Vec<(Device, Option<Binary>)> = Vec::new();
        for (device, binary) in devices.into_iter().zip(decoded) {
            own.retain(|(earlier, _)| *earlier != device);
            own.push((device, Some(binary?)));
        }
        Ok(Program::on(context, Origin::Binary, own).publish())
    })
}

pub unsafe extern "C" fn get_info(
    program: cl_program,
    name: cl_program_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetProgramInfo", reply, || {
        let program = Program::lookup(program)?;
        let binaries = || -> Result<Vec<Vec<u8>>> {
            let encode = |build: Build| build.binary.map_or(Ok(Vec::new()), |own| own.encode());
            program.builds().into_iter().map(encode).collect()
        };
        Ok(match name {
            CL_PROGRAM_REFERENCE_COUNT => Answer::uint(program.references()),
            CL_PROGRAM_CONTEXT => Answer::pointer(program.context.raw()),
            CL_PROGRAM_NUM_DEVICES => Answer::uint(program.devices.len() as u32),
            CL_PROGRAM_DEVICES => device::handles(&program.devices),
            CL_PROGRAM_SOURCE => Answer::text(program.source().unwrap_or("")),
            CL_PROGRAM_IL => match &program.origin {
                Origin::Il(_, bytes) => Answer::list(bytes),
                Origin::Source(_) | Origin::Binary | Origin::Link => Answer::nothing(),
            },
            CL_PROGRAM_BINARY_SIZES => {
                Answer::list(&Vec::from_iter(binaries()?.iter().map(Vec::len)))
            }
            // The value is a list of places to copy to, which stays as it is.
            CL_PROGRAM_BINARIES => {
                let count = program.devices.len();
                let list =
                    if room >= count * size_of::<*mut u8>() { value } else { ptr::null_mut() };
                // SAFETY: `list` is null or has a pointer for each device, which the program has set.
                let place =
                    |index| unsafe { element(list.cast::<*mut u8>(), index) }.unwrap_or_default();
                let places = Vec::from_iter((0..count).map(place));
                for (&to, bytes) in places.iter().zip(binaries()?).filter(|(to, _)| !to.is_null()) {
                    // SAFETY: the place has as many bytes as CL_PROGRAM_BINARY_SIZES says.
                    unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), to, bytes.len()) };
                }
                Answer::list(&Vec::from_iter(places.iter().map(|to| to.expose_provenance())))
            }
            CL_PROGRAM_NUM_KERNELS => Answer::size(executable(&program)?.entries.len()),
            CL_PROGRAM_KERNEL_NAMES => {
                let built = executable(&program)?;
                let names: Vec<&str> =
                    built.entries.iter().map(|entry| &*entry.info.name).collect();
                Answer::text(&names.join(";"))
            }
            CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
                executable(&program).map(|_| Answer::truth(false))?
            }
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn get_build_info(
    program: cl_program,
    device: cl_device_id,
    name: cl_program_build_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetProgramBuildInfo", reply, || {
        let build = Program::lookup(program)?.build_for(&Device::lookup(device)?)?;
        Ok(match name {
            CL_PROGRAM_BUILD_STATUS => Answer::of(build.status),
            CL_PROGRAM_BUILD_OPTIONS => Answer::text(&build.options),
            CL_PROGRAM_BUILD_LOG => Answer::text(&build.log),
            CL_PROGRAM_BINARY_TYPE => Answer::uint(match build.binary.as_deref() {
                None => CL_PROGRAM_BINARY_TYPE_NONE,
                Some(Binary::Object(_)) => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
                Some(Binary::Library(_)) => CL_PROGRAM_BINARY_TYPE_LIBRARY,
                Some(Binary::Executable(_)) => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            }),
            CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
                Answer::size(build.executable.map_or(0, |built| built.variables.bytes() as usize))
            }
            _ => return Err(unknown(name)),
        })
    })
}
