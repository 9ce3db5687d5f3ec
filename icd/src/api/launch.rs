//! Setting a kernel's arguments, and launching it.

use std::sync::Weak;

use refkern_ir::{ChannelOrder, ImageAccess, ImageType};
use refkern_runtime::{DeviceInfo, backend::LaunchArg};

use super::{kernel::param, prelude::*, svm};
use crate::core::{
    kernel::{Kernel, Target},
    launch::{Launch, Sizes},
    memory::{Mem, SharedKind, SharedMemory, was_freed},
    program::{Entry, ParamKind},
    sampler::Sampler,
};

/// Sets an argument to what `choose` makes of its parameter, and names it in a refusal.
fn set(
    kernel: cl_kernel,
    index: cl_uint,
    choose: impl FnOnce(&Kernel, ParamKind) -> Result<LaunchArg<Target>>,
) -> Result {
    let kernel = Kernel::lookup(kernel)?;
    let param = param(&kernel, index)?;
    let chosen = choose(&kernel, kernel.entry.params[index as usize]);
    let value = chosen.map_err(|mut why| {
        let (ty, name, kernel) = (&param.type_name, &param.name, &kernel.entry.name);
        why.reason =
            format!("argument {index} (`{ty} {name}`) of kernel `{kernel}`: {}", why.reason);
        why
    })?;
    lock(&kernel.arguments).values[index as usize] = Some(value);
    Ok(())
}

pub unsafe extern "C" fn set_arg(
    kernel: cl_kernel,
    index: cl_uint,
    size: usize,
    value: *const c_void,
) -> cl_int {
    let handle = |ty: &str| {
        let fits = size == size_of::<*mut c_void>();
        ensure!(fits, CL_INVALID_ARG_SIZE, "arg_size is {size}, not that of a {ty}");
        // SAFETY: `value` is null or has `size` bytes, those of one handle.
        Ok(unsafe { element(value.cast::<*mut c_void>(), 0) }.unwrap_or(ptr::null_mut()))
    };
    let choose = |kernel: &Kernel, kind| match kind {
        ParamKind::Local => {
            ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "local memory takes a null arg_value");
            ensure!(size > 0, CL_INVALID_ARG_SIZE, "local memory needs a size");
            Ok(LaunchArg::Local(size))
        }
        ParamKind::Value(_, wanted) => {
            ensure!(!value.is_null(), CL_INVALID_ARG_VALUE, "arg_value is null");
            ensure!(size == wanted, CL_INVALID_ARG_SIZE, "arg_size is {size}, not {wanted}");
            // SAFETY: `value` has `size` bytes.
            Ok(LaunchArg::Value(unsafe { list("arg_value", value.cast(), size) }?.to_vec()))
        }
        ParamKind::Pointer(_) => {
            let raw = handle("cl_mem")?;
            if raw.is_null() {
                return Ok(LaunchArg::Null);
            }
            let mem = memory_for(kernel, raw)?;
            mem.must_be_buffer()?;
            Ok(LaunchArg::Pointer(Target::Buffer(Arc::downgrade(&mem))))
        }
        ParamKind::Image(ty) => image_arg(ty, &memory_for(kernel, handle("cl_mem")?)?),
        ParamKind::Sampler => {
            let sampler = Sampler::lookup(handle("cl_sampler")?)?;
            let is_ours = Arc::ptr_eq(&kernel.program.context, &sampler.context);
            ensure!(is_ours, CL_INVALID_SAMPLER, "the sampler is of another context");
            lock(&kernel.arguments).samplers.insert(index as usize, Arc::downgrade(&sampler));
            Ok(LaunchArg::Sampler(sampler.state))
        }
    };
    status("clSetKernelArg", || set(kernel, index, choose))
}

fn memory_for(kernel: &Kernel, raw: cl_mem) -> Result<Arc<Mem>> {
    let mem = Mem::lookup(raw)?;
    let is_ours = Arc::ptr_eq(&kernel.program.context, &mem.context);
    ensure!(is_ours, CL_INVALID_MEM_OBJECT, "the memory object is of another context");
    Ok(mem)
}

fn image_arg(ty: ImageType, mem: &Arc<Mem>) -> Result<LaunchArg<Target>> {
    let layout = mem.as_image()?.layout;
    ensure!(layout.kind == ty.kind, CL_INVALID_MEM_OBJECT, "it is given {}", mem.sort());
    ensure!(
        !ty.is_depth || layout.format.order == ChannelOrder::Depth,
        CL_INVALID_MEM_OBJECT,
        "it is given an image of {}, which holds no depths",
        layout.format
    );
    match ty.access {
        ImageAccess::ReadOnly if mem.has_any(CL_MEM_WRITE_ONLY) => {
            refuse!(CL_INVALID_ARG_VALUE, "it is read_only, and the image CL_MEM_WRITE_ONLY")
        }
        ImageAccess::WriteOnly if mem.has_any(CL_MEM_READ_ONLY) => {
            refuse!(CL_INVALID_ARG_VALUE, "it is write_only, and the image CL_MEM_READ_ONLY")
        }
        _ => Ok(LaunchArg::Image(Target::Buffer(Arc::downgrade(mem)), layout)),
    }
}

fn set_pointer(
    kernel: cl_kernel,
    index: cl_uint,
    address: u64,
    among: fn(&Context) -> &SharedMemory,
) -> Result {
    set(kernel, index, |kernel, kind| {
        let is_pointer = matches!(kind, ParamKind::Pointer(_));
        ensure!(is_pointer, CL_INVALID_ARG_VALUE, "it is no global or constant pointer");
        Ok(LaunchArg::Pointer(match among(&kernel.program.context).find(address) {
            Some(shared) => Target::Shared(Arc::downgrade(&shared), address),
            None if address == 0 => return Ok(LaunchArg::Null),
            None if was_freed(address) => Target::Shared(Weak::new(), address),
            None => Target::Stray,
        }))
    })
}

pub extern "C" fn set_svm_arg(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int {
    status("clSetKernelArgSVMPointer", || {
        set_pointer(kernel, index, svm::address(pointer), |context| &context.shared)
    })
}

pub extern "C" fn set_usm_arg(kernel: cl_kernel, index: cl_uint, pointer: *const c_void) -> cl_int {
    status("clSetKernelArgMemPointerINTEL", || {
        set_pointer(kernel, index, svm::address(pointer), |context| &context.shared)
    })
}

pub extern "C" fn set_address_arg(
    kernel: cl_kernel,
    index: cl_uint,
    address: cl_mem_device_address_ext,
) -> cl_int {
    status("clSetKernelArgDevicePointerEXT", || {
        set_pointer(kernel, index, address, |context| &context.addressed)
    })
}

pub unsafe extern "C" fn set_exec_info(
    kernel: cl_kernel,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const c_void,
) -> cl_int {
    status("clSetKernelExecInfo", || {
        let kernel = Kernel::lookup(kernel)?;
        let is_on = || {
            ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "{size} bytes are no cl_bool");
            // SAFETY: `value` has `size` bytes, those of one `cl_bool`.
            Ok(unsafe { list("param_value", value.cast::<cl_bool>(), 1) }?[0] != CL_FALSE)
        };
        let allocations = |among: &SharedMemory| -> Result<Vec<_>> {
            let (count, rest) = (size / size_of::<u64>(), size % size_of::<u64>());
            ensure!(rest == 0, CL_INVALID_VALUE, "{size} bytes are no list of pointers");
            if count == 0 {
                return Ok(Vec::new());
            }
            // SAFETY: `value` has `size` bytes, those of `count` addresses.
            let addresses = unsafe { list("param_value", value.cast::<u64>(), count) }?;
            let find = |&address| match among.find(address) {
                Some(found) => Ok(Arc::downgrade(&found)),
                None => refuse!(CL_INVALID_VALUE, "{address:#x} is in no live allocation"),
            };
            addresses.iter().filter(|&&address| address != 0).map(find).collect()
        };
        let Context { shared, addressed, .. } = &*kernel.program.context;
        let arguments = &mut *lock(&kernel.arguments);
        let mut reach = |kind| -> Result {
            let wanted = is_on()?.then_some(kind);
            arguments.indirect_kinds.retain(|&other| other != kind);
            arguments.indirect_kinds.extend(wanted);
            Ok(())
        };
        match name {
            CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => reach(SharedKind::Host)?,
            CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => reach(SharedKind::Device)?,
            CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => reach(SharedKind::Shared)?,
            CL_KERNEL_EXEC_INFO_SVM_PTRS => arguments.listed_svm = allocations(shared)?,
            CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => arguments.listed_usm = allocations(shared)?,
            CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
                arguments.listed_buffers = allocations(addressed)?
            }
            CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
                ensure!(
                    !is_on()?,
                    CL_INVALID_OPERATION,
                    "the device has no fine-grained system SVM"
                );
            }
            _ => refuse!(CL_INVALID_VALUE, "{name:#x} is nothing that a kernel can be told"),
        }
        Ok(())
    })
}

fn check_sizes(
    Sizes { global, local, offset }: &Sizes,
    entry: &Entry,
    device: &DeviceInfo,
) -> Result {
    let product =
        |sizes: &[usize]| sizes.iter().fold(1, |all: u64, &n| all.saturating_mul(n as u64));
    let limit = device.max_work_items;
    ensure!(
        product(global) <= limit,
        CL_INVALID_GLOBAL_WORK_SIZE,
        "{global:?} is more than {limit} work-items"
    );
    let overflows =
        global.iter().zip(offset.iter().flatten()).any(|(a, b)| a.checked_add(*b).is_none());
    ensure!(!overflows, CL_INVALID_GLOBAL_OFFSET, "the offset plus the global size overflows");
    let required = entry.required_local_size;
    let padded = |sizes: &[usize]| std::array::from_fn(|d| sizes.get(d).copied().unwrap_or(1));
    let Some(local): Option<[usize; 3]> = local.as_deref().map(padded).or(required) else {
        return Ok(());
    };
    if let Some(required) = required.filter(|&required| required != local) {
        let name = &entry.name;
        refuse!(
            CL_INVALID_WORK_GROUP_SIZE,
            "kernel `{name}` requires the local size {required:?}, not {local:?}"
        );
    }
    let limits = device.max_local_size;
    let fits = local.iter().zip(limits).all(|(&size, limit)| size as u64 <= limit);
    ensure!(
        fits,
        CL_INVALID_WORK_ITEM_SIZE,
        "the local size {local:?} is past the limits {limits:?}"
    );
    let (count, limit) = (product(&local), device.max_group_size);
    ensure!(
        (1..=limit).contains(&count),
        CL_INVALID_WORK_GROUP_SIZE,
        "a group has {count} work-items; it must have 1 to {limit}"
    );
    let divides = padded(global).iter().zip(local).all(|(size, part)| size.is_multiple_of(part));
    let shown = &local[..global.len()];
    let why = match (entry.allows_non_uniform_groups, device.has_non_uniform_groups) {
        (true, true) => return Ok(()),
        (true, false) => ", and the device has no non-uniform groups",
        (false, _) => "",
    };
    ensure!(
        divides,
        CL_INVALID_WORK_GROUP_SIZE,
        "the local size {shown:?} does not divide the global size {global:?}{why}"
    );
    Ok(())
}

fn submit(
    command: Enqueue,
    command_type: cl_command_type,
    kernel: &Kernel,
    sizes: Sizes,
) -> Result {
    command.context().must_be(&kernel.program.context, "the kernel")?;
    let entry = kernel.entry_on(&command.queue.device)?;
    check_sizes(&sizes, entry, command.context().platform.device.info())?;
    let launch = Launch::new(kernel, &command.queue.device, sizes)?;
    let command = command.using(launch.shared_memory()).reaching_any_usm(launch.is_indirect());
    let call_site = Arc::clone(&launch.call_site);
    let command = if launch.is_beside_the_host() {
        call_site.keep_for_later();
        command.beside_the_host()
    } else if launch.may_take_long(command.context().platform) {
        call_site.keep_for_later();
        command.long()
    } else {
        command
    };
    command.submit(command_type, move |turn| launch.run(turn))?;
    call_site.keep_for_later();
    Ok(())
}

pub unsafe extern "C" fn nd_range(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dims: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueNDRangeKernel", queue, events, |command| {
        let kernel = Kernel::lookup(kernel)?;
        ensure!(
            (1..=3).contains(&dims),
            CL_INVALID_WORK_DIMENSION,
            "work_dim is {dims}, not 1, 2 or 3"
        );
        let read = |sizes: *const usize| {
            // SAFETY: each of the three lists is null or has `dims` sizes.
            (0..dims as usize).map(|d| unsafe { element(sizes, d) }).collect::<Option<Vec<_>>>()
        };
        // With no global size there are no work-items, and the command is a marker.
        let global = read(global).unwrap_or_else(|| vec![0; dims as usize]);
        let sizes = Sizes { global, local: read(local), offset: read(offset) };
        submit(command, CL_COMMAND_NDRANGE_KERNEL, &kernel, sizes)
    })
}

pub unsafe extern "C" fn task(
    queue: cl_command_queue,
    kernel: cl_kernel,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueTask", queue, events, |command| {
        let sizes = Sizes { global: vec![1], local: Some(vec![1]), offset: None };
        submit(command, CL_COMMAND_TASK, &*Kernel::lookup(kernel)?, sizes)
    })
}
