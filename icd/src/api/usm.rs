//! `cl_intel_unified_shared_memory`.

use super::{
    buffer::check_size,
    edge::pairs,
    prelude::*,
    svm::{address, allocation, bytes_in, check_alignment, submit_fill, submit_memcpy},
    transfer::{pattern, submit_migration},
};
use crate::core::memory::{SharedKind, Side};

fn allocate(
    context: cl_context,
    kind: SharedKind,
    device: cl_device_id,
    properties: &[cl_mem_properties_intel],
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    const PLACEMENT: cl_mem_alloc_flags_intel =
        CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    let context = Context::lookup(context)?;
    let is_named = kind == SharedKind::Device || !device.is_null();
    let device = is_named.then(|| context.device(device)).transpose()?;
    let flags = match pairs(properties).as_deref() {
        Some([]) => 0,
        Some(&[(CL_MEM_ALLOC_FLAGS_INTEL, flags)]) => flags,
        _ => refuse!(CL_INVALID_PROPERTY, "the only property is CL_MEM_ALLOC_FLAGS_INTEL, once"),
    };
    let allowed =
        CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if kind == SharedKind::Shared { PLACEMENT } else { 0 };
    let is_valid = flags & !allowed == 0 && flags & PLACEMENT != PLACEMENT;
    ensure!(is_valid, CL_INVALID_PROPERTY, "{flags:#x} are not flags for this kind of allocation");
    check_alignment(alignment)?;
    check_size(context.platform, size)?;
    Ok(context.shared.allocate(context.platform, kind, flags, device, size)?.pointer())
}

pub unsafe extern "C" fn allocate_host(
    context: cl_context,
    given: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clHostMemAllocINTEL", code, || {
        // SAFETY: `given` is null or ends with zero.
        let properties = unsafe { properties(given) };
        allocate(context, SharedKind::Host, ptr::null_mut(), &properties, size, alignment)
    })
}

pub unsafe extern "C" fn allocate_device(
    context: cl_context,
    device: cl_device_id,
    given: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clDeviceMemAllocINTEL", code, || {
        // SAFETY: `given` is null or ends with zero.
        let properties = unsafe { properties(given) };
        allocate(context, SharedKind::Device, device, &properties, size, alignment)
    })
}

pub unsafe extern "C" fn allocate_shared(
    context: cl_context,
    device: cl_device_id,
    given: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: *mut cl_int,
) -> *mut c_void {
    // SAFETY: `code` is null or writable.
    let code = unsafe { Out::new(code) };
    create("clSharedMemAllocINTEL", code, || {
        // SAFETY: `given` is null or ends with zero.
        let properties = unsafe { properties(given) };
        allocate(context, SharedKind::Shared, device, &properties, size, alignment)
    })
}

fn release(call: &'static str, context: cl_context, pointer: *mut c_void, waits: bool) -> Result {
    let context = Context::lookup(context)?;
    if pointer.is_null() {
        return Ok(());
    }
    let dead = || error!(CL_INVALID_VALUE, "{pointer:?} is not the start of a live allocation");
    let usm = context.shared.starting_at(address(pointer)).ok_or_else(dead)?;
    ensure!(!usm.is_svm(), CL_INVALID_VALUE, "{pointer:?} is SVM, which clSVMFree frees");
    if waits {
        context.shared.indirect_users.wait_from(usm.launches_before)?;
        usm.area.storage.users.wait()?;
    }
    context.shared.free_now(context.platform, call, &usm).then_some(()).ok_or_else(dead)
}

pub extern "C" fn free(context: cl_context, pointer: *mut c_void) -> cl_int {
    let call = "clMemFreeINTEL";
    status(call, || release(call, context, pointer, false))
}

pub extern "C" fn blocking_free(context: cl_context, pointer: *mut c_void) -> cl_int {
    let call = "clMemBlockingFreeINTEL";
    status(call, || release(call, context, pointer, true))
}

pub unsafe extern "C" fn get_info(
    context: cl_context,
    pointer: *const c_void,
    name: cl_mem_info_intel,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetMemAllocInfoINTEL", reply, || {
        let (null, at) = (ptr::null_mut(), address(pointer));
        let found = Context::lookup(context)?.shared.find(at);
        let found = found.filter(|found| !found.is_svm() && found.area.addresses.contains(&at));
        Ok(match name {
            CL_MEM_ALLOC_TYPE_INTEL => Answer::uint(match found.map(|found| found.kind) {
                Some(SharedKind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(SharedKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(SharedKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                _ => CL_MEM_TYPE_UNKNOWN_INTEL,
            }),
            CL_MEM_ALLOC_BASE_PTR_INTEL => {
                Answer::pointer(found.map_or(null, |f| f.area.pointer()))
            }
            CL_MEM_ALLOC_SIZE_INTEL => Answer::size(found.map_or(0, |found| found.area.len())),
            CL_MEM_ALLOC_DEVICE_INTEL => Answer::pointer(
                found.and_then(|found| Some(found.device.as_ref()?.raw())).unwrap_or(null),
            ),
            _ if CL_MEM_ALLOC_FLAGS_INTEL == u64::from(name) => {
                Answer::ulong(found.map_or(0, |f| f.flags))
            }
            _ => return Err(unknown(name)),
        })
    })
}

pub unsafe extern "C" fn memcpy(
    queue: cl_command_queue,
    blocking: cl_bool,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMemcpyINTEL", queue, events, |command| {
        let command = command.blocking(blocking);
        // SAFETY: `to` and `from` have `size` bytes until the host has waited for the command.
        unsafe { submit_memcpy(command, CL_COMMAND_MEMCPY_INTEL, to, from, size) }
    })
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    to: *mut c_void,
    bytes: *const c_void,
    len: usize,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMemFillINTEL", queue, events, |command| {
        // SAFETY: `bytes` has `len` bytes.
        let pattern = unsafe { pattern(bytes, len, to.addr(), size) }?;
        submit_fill(command, CL_COMMAND_MEMFILL_INTEL, to, pattern, size)
    })
}

pub unsafe extern "C" fn memset(
    queue: cl_command_queue,
    to: *mut c_void,
    value: cl_int,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMemsetINTEL", queue, events, |command| {
        submit_fill(command, CL_COMMAND_MEMFILL_INTEL, to, vec![value as u8], size)
    })
}

pub unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    pointer: *const c_void,
    size: usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMigrateMemINTEL", queue, events, |command| {
        let area = bytes_in(&*allocation(command.context(), pointer)?, pointer, size)?;
        submit_migration(command, CL_COMMAND_MIGRATEMEM_INTEL, flags, vec![Side::Shared(area)])
    })
}

pub unsafe extern "C" fn advise(
    queue: cl_command_queue,
    pointer: *const c_void,
    size: usize,
    advice: cl_mem_advice_intel,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMemAdviseINTEL", queue, events, |command| {
        bytes_in(&*allocation(command.context(), pointer)?, pointer, size)?;
        ensure!(advice == 0, CL_INVALID_VALUE, "the device knows no advice {advice:#x}");
        command.submit_idle(CL_COMMAND_MEMADVISE_INTEL)
    })
}
