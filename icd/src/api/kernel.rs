//! Making and describing kernels.

use refkern_frontend::ParamInfo;
use refkern_ir::{ImageAccess, Space};

use super::{edge::counted, prelude::*, program::executable};
use crate::core::{
    kernel::Kernel,
    launch::max_group_size,
    program::{Entry, ParamKind, Program},
};

counted!(Kernel, "clRetainKernel", "clReleaseKernel");

pub fn param(kernel: &Kernel, index: cl_uint) -> Result<&ParamInfo> {
    let info = &kernel.entry.info;
    info.params.get(index as usize).ok_or_else(|| {
        let (name, count) = (&info.name, info.params.len());
        error!(CL_INVALID_ARG_INDEX, "kernel `{name}` has no argument {index}; it takes {count}")
    })
}

/// What a query for `device` describes. Null stands for the program's only device.
pub fn entry_for(kernel: &Kernel, device: cl_device_id) -> Result<&Entry> {
    if device.is_null() && kernel.program.devices.len() == 1 {
        return Ok(&kernel.entry);
    }
    let device = Device::lookup(device)?;
    kernel.program.place_of(&device)?;
    Ok(kernel.entry_on(&device).unwrap_or(&kernel.entry))
}

pub unsafe extern "C" fn create_one(
    program: cl_program,
    name: *const c_char,
    code: *mut cl_int,
) -> cl_kernel {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCreateKernel", code, || {
        let program = Program::lookup(program)?;
        ensure!(!name.is_null(), CL_INVALID_VALUE, "kernel_name is null");
        executable(&program)?;
        // SAFETY: `name` ends with NUL.
        Ok(Kernel::new(&program, &unsafe { text(name) })?.publish())
    })
}

pub unsafe extern "C" fn create_all(
    program: cl_program,
    room: cl_uint,
    kernels: *mut cl_kernel,
    count: *mut cl_uint,
) -> cl_int {
    status("clCreateKernelsInProgram", || {
        let program = Program::lookup(program)?;
        let built = executable(&program)?;
        // Those that differ between devices are left out.
        let make = |entry: &Arc<Entry>| Kernel::new(&program, &entry.info.name).ok();
        let made = Vec::from_iter(built.entries.iter().filter_map(make));
        let needed = made.len() as cl_uint;
        if !kernels.is_null() {
            ensure!(
                room >= needed,
                CL_INVALID_VALUE,
                "num_kernels is {room}, and there are {needed}"
            );
            for (index, kernel) in made.into_iter().enumerate() {
                // SAFETY: `kernels` has `room` elements, which are enough.
                unsafe { Out::new(kernels.add(index)) }.set(kernel.publish());
            }
        }
        // SAFETY: `count` is null or writable.
        unsafe { Out::new(count) }.set(needed);
        Ok(())
    })
}

pub unsafe extern "C" fn duplicate(kernel: cl_kernel, code: *mut cl_int) -> cl_kernel {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clCloneKernel", code, || Ok(Kernel::lookup(kernel)?.duplicate()?.publish()))
}

pub unsafe extern "C" fn get_info(
    kernel: cl_kernel,
    name: cl_kernel_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetKernelInfo", reply, || {
        let kernel = Kernel::lookup(kernel)?;
        let info = &kernel.entry.info;
        Ok(match name {
            CL_KERNEL_FUNCTION_NAME => Answer::text(&info.name),
            CL_KERNEL_NUM_ARGS => Answer::uint(info.params.len() as u32),
            CL_KERNEL_REFERENCE_COUNT => Answer::uint(kernel.references()),
            CL_KERNEL_CONTEXT => Answer::pointer(kernel.program.context.raw()),
            CL_KERNEL_PROGRAM => Answer::pointer(kernel.program.raw()),
            CL_KERNEL_ATTRIBUTES => Answer::text(&info.attributes),
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn get_arg_info(
    kernel: cl_kernel,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetKernelArgInfo", reply, || {
        let kernel = Kernel::lookup(kernel)?;
        let param = param(&kernel, index)?;
        let built = kernel.program.builds().into_iter().find(|build| build.executable.is_some());
        let options = built.map(|build| build.options).unwrap_or_default();
        ensure!(
            kernel.program.source().is_none() || options.contains("-cl-kernel-arg-info"),
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE,
            "the program was built without -cl-kernel-arg-info"
        );
        let access = match kernel.entry.params[index as usize] {
            ParamKind::Image(image) => Some(image.access),
            _ => None,
        };
        Ok(match name {
            CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::uint(match param.space {
                _ if access.is_some() => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                Space::Global => CL_KERNEL_ARG_ADDRESS_GLOBAL,
                Space::Local => CL_KERNEL_ARG_ADDRESS_LOCAL,
                Space::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
                _ => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            }),
            CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::uint(match access {
                Some(ImageAccess::ReadOnly) => CL_KERNEL_ARG_ACCESS_READ_ONLY,
                Some(ImageAccess::WriteOnly) => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
                Some(ImageAccess::ReadWrite) => CL_KERNEL_ARG_ACCESS_READ_WRITE,
                None => CL_KERNEL_ARG_ACCESS_NONE,
            }),
            CL_KERNEL_ARG_TYPE_NAME => Answer::text(&param.type_name),
            CL_KERNEL_ARG_TYPE_QUALIFIER => Answer::ulong(u64::from(
                u32::from(param.is_const) * CL_KERNEL_ARG_TYPE_CONST
                    + u32::from(param.is_restrict) * CL_KERNEL_ARG_TYPE_RESTRICT
                    + u32::from(param.is_volatile) * CL_KERNEL_ARG_TYPE_VOLATILE,
            )),
            CL_KERNEL_ARG_NAME => Answer::text(&param.name),
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn get_work_group_info(
    kernel: cl_kernel,
    device: cl_device_id,
    name: cl_kernel_work_group_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetKernelWorkGroupInfo", reply, || {
        let kernel = Kernel::lookup(kernel)?;
        let (platform, entry) = (kernel.program.context.platform, entry_for(&kernel, device)?);
        let (info, required) = (platform.device.info(), entry.required_local_size);
        Ok(match name {
            CL_KERNEL_WORK_GROUP_SIZE => Answer::size(max_group_size(entry, platform) as usize),
            CL_KERNEL_COMPILE_WORK_GROUP_SIZE => Answer::list(&required.unwrap_or_default()),
            CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
                Answer::size(info.preferred_group_multiple as usize)
            }
            CL_KERNEL_LOCAL_MEM_SIZE => Answer::ulong(kernel.local_bytes(entry)),
            CL_KERNEL_PRIVATE_MEM_SIZE => Answer::ulong(entry.private_bytes),
            // Registers are spilt to the stack, which is no memory of the device's.
            CL_KERNEL_SPILL_MEM_SIZE_INTEL => Answer::ulong(0),
            _ => return Err(unknown(name)),
        })
    })
}
