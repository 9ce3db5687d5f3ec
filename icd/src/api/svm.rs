//! Shared virtual memory, and the commands that USM has too.

use refkern_runtime::FindingKind;

use refkern_gpu_backend::TransferCall;

use super::{
    buffer::{KERNEL_ACCESS, check_flags, check_size},
    language::has_svm_atomics,
    map::{mapping, submit_map, take_mapping},
    prelude::*,
    transfer::{pattern, submit_copy, submit_migration},
};
use crate::core::{
    memory::{
        ALIGNMENT, Area, Command, Footprint, HostBytes, Rows, Shared, SharedKind, Side, Transfer,
        is_past_an_allocation, was_freed,
    },
    order::Turn,
};

type FreeFunction = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub fn address(pointer: *const c_void) -> u64 {
    pointer.expose_provenance() as u64
}

pub fn check_alignment(alignment: cl_uint) -> Result {
    let is_met = alignment == 0 || alignment.is_power_of_two() && alignment as usize <= ALIGNMENT;
    ensure!(
        is_met,
        CL_INVALID_VALUE,
        "the alignment {alignment} is no power of two up to {ALIGNMENT}"
    );
    Ok(())
}

pub fn must_not_be_freed(context: &Context, pointer: *const c_void) -> Result {
    if was_freed(address(pointer)) {
        let topic = "the host gives a command a pointer to freed memory".to_owned();
        context.platform.reporter.mistake(FindingKind::UseAfterFree, None, topic, "");
        refuse!(CL_INVALID_VALUE, "{pointer:?} is in an allocation that was freed");
    }
    Ok(())
}

pub fn allocation(context: &Context, pointer: *const c_void) -> Result<Arc<Shared>> {
    let found = context.shared.find(address(pointer));
    if found.is_none() {
        must_not_be_freed(context, pointer)?;
    }
    found.ok_or_else(|| {
        error!(CL_INVALID_VALUE, "{pointer:?} is in no live allocation of the context")
    })
}

/// The bytes at `pointer`, which must all lie in `shared`.
pub fn bytes_in(shared: &Shared, pointer: *const c_void, size: usize) -> Result<Area> {
    shared.part_at(address(pointer), size).ok_or_else(|| {
        let (offset, whole) = (address(pointer) - shared.area.addresses.start, shared.area.len());
        error!(
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} overrun an allocation of {whole} bytes"
        )
    })
}

/// The bytes that a program names by a pointer, which may be SVM or USM wherever it may be the
/// host's.
pub unsafe fn side_at(context: &Context, pointer: *const c_void, size: usize) -> Result<Side> {
    if let Some(shared) = context.shared.find(address(pointer)) {
        return bytes_in(&shared, pointer, size).map(Side::Shared);
    }
    must_not_be_freed(context, pointer)?;
    ensure!(
        !is_past_an_allocation(address(pointer)),
        CL_INVALID_VALUE,
        "{pointer:?} is past the end of an allocation"
    );
    // SAFETY: the caller vouches for the bytes, until the host has waited for the command.
    unsafe { HostBytes::new(pointer, size) }.map(Side::Host)
}

pub unsafe fn submit_memcpy(
    command: Enqueue,
    command_type: cl_command_type,
    to: *mut c_void,
    from: *const c_void,
    size: usize,
) -> Result {
    let context = command.context();
    // SAFETY: the caller vouches for `size` bytes at each, until the host has waited.
    let (to, from) = unsafe { (side_at(context, to, size)?, side_at(context, from, size)?) };
    // Plain reads and writes are how every launch's data reaches the judged device.
    let call = match (&from, &to) {
        (Side::Shared(from), Side::Shared(to)) if size > 0 => {
            let is_one_buffer = std::sync::Arc::ptr_eq(&from.storage, &to.storage);
            Some(TransferCall::Copy {
                is_svm: true,
                is_one_buffer,
                from: from.offset(),
                to: to.offset(),
                size,
            })
        }
        _ => None,
    };
    let command = command.using(to.storage()).using(from.storage()).judged_as(call);
    submit_copy(command, command_type, Transfer::row(to, from, size))
}

/// `pattern` has been checked against `to` and `size`.
pub fn submit_fill(
    command: Enqueue,
    command_type: cl_command_type,
    to: *mut c_void,
    pattern: Vec<u8>,
    size: usize,
) -> Result {
    let to = bytes_in(&*allocation(command.context(), to)?, to, size)?;
    let call =
        TransferCall::Fill { is_svm: true, offset: to.offset(), size, pattern: pattern.clone() };
    let (command, to) = (command.judged_as((size > 0).then_some(call)), Side::Shared(to));
    command.using(to.storage()).submit(command_type, move |turn| to.fill(turn, &pattern))
}

/// `clSVMFree` has no status, so a wrong pointer can only be a finding.
fn check_freed(context: &Context, address: u64, is_freed: bool) {
    if address != 0 && !is_freed && context.platform.settings.checked {
        let topic = "the host frees a pointer that is not the start of live SVM".to_owned();
        context.platform.reporter.mistake(FindingKind::HostMisuse, None, topic, "");
    }
}

/// Freeing conflicts with other commands as a write of every byte would.
fn free_in_turn(context: &Context, turn: &Turn<'_>, address: u64) {
    let svm = context.shared.starting_at(address).filter(|shared| shared.is_svm());
    if let Some(shared) = svm.as_ref().filter(|_| turn.is_checked()) {
        let whole = Footprint::of_rows(&Rows::one(&shared.area.addresses), true);
        shared.area.storage.history.check(turn, &Command::Call(turn.call), whole);
    }
    check_freed(context, address, svm.is_some() && context.shared.free(address));
}

pub extern "C" fn allocate(
    context: cl_context,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> *mut c_void {
    create("clSVMAlloc", Out::UNWANTED, || {
        let context = Context::lookup(context)?;
        check_flags(flags, KERNEL_ACCESS | CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS)?;
        check_size(context.platform, size)?;
        check_alignment(alignment)?;
        let is_fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        let kind = match (is_fine, flags & CL_MEM_SVM_ATOMICS != 0) {
            (false, false) => SharedKind::CoarseSvm,
            (true, false) => SharedKind::FineSvm,
            (false, true) => refuse!(CL_INVALID_VALUE, "only fine-grained SVM can have atomics"),
            (true, true) if has_svm_atomics(context.platform.device.info()) => {
                SharedKind::AtomicSvm
            }
            (true, true) => refuse!(CL_INVALID_VALUE, "the device has no SVM atomics"),
        };
        Ok(context.shared.allocate(context.platform, kind, flags, None, size)?.pointer())
    })
}

pub extern "C" fn free(context: cl_context, pointer: *mut c_void) {
    let call = "clSVMFree";
    status(call, || {
        let (context, address) = (Context::lookup(context)?, address(pointer));
        let svm = context.shared.starting_at(address).filter(|shared| shared.is_svm());
        let is_freed = svm.is_some_and(|svm| context.shared.free_now(context.platform, call, &svm));
        check_freed(&context, address, is_freed);
        Ok(())
    });
}

pub unsafe extern "C" fn enqueue_free(
    queue: cl_command_queue,
    pointer_count: cl_uint,
    pointers: *mut *mut c_void,
    function: Option<FreeFunction>,
    user_data: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueSVMFree", queue, events, |command| {
        // SAFETY: `pointers` has `pointer_count` pointers.
        let pointers = unsafe { optional_list("svm_pointers", pointers, pointer_count) }?;
        let pointers: Vec<UserData> = pointers.iter().copied().map(UserData::new).collect();
        let (queue, user_data) = (UserData::new(queue), UserData::new(user_data));
        let command = if function.is_some() { command.calling_back() } else { command };
        let context = Arc::clone(&command.queue.context);
        command.submit(CL_COMMAND_SVM_FREE, move |turn| {
            let mut pointers: Vec<_> = pointers.into_iter().map(UserData::get).collect();
            match function {
                Some(free) => {
                    turn.clock.note_awaited_before(turn.tick);
                    let list = pointers.as_mut_ptr();
                    // SAFETY: the function takes these on any thread, and the list is that long.
                    unsafe { free(queue.get(), pointer_count, list, user_data.get()) }
                }
                None => pointers.iter().for_each(|&at| free_in_turn(&context, turn, address(at))),
            }
            Ok(())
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
    enqueue("clEnqueueSVMMemcpy", queue, events, |command| {
        // SAFETY: `to` and `from` have `size` bytes until the host has waited for the command.
        unsafe { submit_memcpy(command.blocking(blocking), CL_COMMAND_SVM_MEMCPY, to, from, size) }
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
    enqueue("clEnqueueSVMMemFill", queue, events, |command| {
        // SAFETY: `bytes` has `len` bytes.
        let pattern = unsafe { pattern(bytes, len, to.addr(), size) }?;
        submit_fill(command, CL_COMMAND_SVM_MEMFILL, to, pattern, size)
    })
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: *mut c_void,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueSVMMap", queue, events, |command| {
        let (shared, command) =
            (allocation(command.context(), pointer)?, command.blocking(blocking));
        let area = bytes_in(&shared, pointer, size)?;
        let rows = Rows::one(&area.addresses);
        let mapping = mapping(area, rows, flags)?;
        match shared.kind {
            SharedKind::CoarseSvm => {
                submit_map(command, CL_COMMAND_SVM_MAP, &shared.mappings, mapping, None, None)
            }
            _ => command.submit_idle(CL_COMMAND_SVM_MAP),
        }
    })
}

pub unsafe extern "C" fn unmap(
    queue: cl_command_queue,
    pointer: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueSVMUnmap", queue, events, |command| {
        let shared = allocation(command.context(), pointer)?;
        if shared.kind != SharedKind::CoarseSvm {
            return command.submit_idle(CL_COMMAND_SVM_UNMAP);
        }
        let mapping = take_mapping(&command, &shared.mappings, pointer)?;
        command.submit(CL_COMMAND_SVM_UNMAP, move |turn| mapping.close(turn))
    })
}

pub unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    pointer_count: cl_uint,
    pointers: *mut *const c_void,
    sizes: *const usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueSVMMigrateMem", queue, events, |command| {
        let mut sides = Vec::new();
        // SAFETY: `pointers` has `pointer_count` pointers.
        let pointers = unsafe { list("svm_pointers", pointers, pointer_count as usize) }?;
        for (index, &pointer) in pointers.iter().enumerate() {
            // SAFETY: `sizes` is null or has one for each pointer.
            let size = unsafe { element(sizes, index) }.unwrap_or(0);
            let shared = allocation(command.context(), pointer)?;
            // With no size, the whole of the allocation that holds the pointer is meant.
            let area =
                if size == 0 { shared.area.clone() } else { bytes_in(&shared, pointer, size)? };
            sides.push(Side::Shared(area));
        }
        submit_migration(command, CL_COMMAND_SVM_MIGRATE_MEM, flags, sides)
    })
}
