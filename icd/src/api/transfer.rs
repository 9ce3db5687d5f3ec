//! Reading, writing, copying, filling and migrating buffers.

use refkern_gpu_backend::TransferCall;

use super::{prelude::*, svm::side_at};
use crate::core::memory::{ALIGNMENT, Area, Mem, Side, Transfer};

pub fn part(mem: &Mem, offset: usize, size: usize) -> Result<Area> {
    mem.area.part(offset, size).ok_or_else(|| {
        let whole = mem.area.len();
        error!(
            CL_INVALID_VALUE,
            "{size} bytes at offset {offset} overrun a buffer of {whole} bytes"
        )
    })
}

pub fn side(mem: Arc<Mem>, offset: usize, size: usize) -> Result<Side> {
    Ok(Side::Buffer(part(&mem, offset, size)?, mem))
}

pub fn check_host_access(mem: &Mem, reads: bool, writes: bool) -> Result {
    let is_denied = |wants: bool, by| wants && mem.has_any(by | CL_MEM_HOST_NO_ACCESS);
    ensure!(
        !is_denied(reads, CL_MEM_HOST_WRITE_ONLY),
        CL_INVALID_OPERATION,
        "the memory object's flags forbid the host to read it"
    );
    ensure!(
        !is_denied(writes, CL_MEM_HOST_READ_ONLY),
        CL_INVALID_OPERATION,
        "the memory object's flags forbid the host to write it"
    );
    Ok(())
}

pub fn submit(command: Enqueue, command_type: cl_command_type, transfer: Transfer) -> Result {
    command.submit(command_type, move |turn| transfer.run(turn))
}

/// As [`submit`], for a command whose sides must not meet.
pub fn submit_copy(command: Enqueue, command_type: cl_command_type, transfer: Transfer) -> Result {
    ensure!(!transfer.sides_overlap(), CL_MEM_COPY_OVERLAP, "source and destination overlap");
    submit(command, command_type, transfer)
}

/// A fill's pattern, whose size must divide the destination's `start` and `size`.
pub unsafe fn pattern(
    bytes: *const c_void,
    len: usize,
    start: usize,
    size: usize,
) -> Result<Vec<u8>> {
    let is_valid = len.is_power_of_two() && len <= ALIGNMENT;
    ensure!(
        is_valid,
        CL_INVALID_VALUE,
        "pattern_size is {len}, not a power of two up to {ALIGNMENT}"
    );
    ensure!(
        (start | size).is_multiple_of(len),
        CL_INVALID_VALUE,
        "the start {start:#x} and the size {size} are not both multiples of pattern_size, {len}"
    );
    // SAFETY: the caller vouches for `len` bytes.
    Ok(unsafe { list("pattern", bytes.cast(), len) }?.to_vec())
}

/// Host and device share their memory, so nothing moves; but the contents may be given up.
pub fn submit_migration(
    command: Enqueue,
    command_type: cl_command_type,
    flags: cl_mem_migration_flags,
    sides: Vec<Side>,
) -> Result {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "{flags:#x} are not a migration's flags");
    if flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0 {
        return command.submit_idle(command_type);
    }
    let shared = sides.iter().filter(|side| matches!(side, Side::Shared(_)));
    let command = command.using(shared.filter_map(Side::storage));
    command.submit(command_type, move |turn| sides.iter().try_for_each(|side| side.give_up(turn)))
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueReadBuffer", queue, events, |command| {
        let mem = command.buffer(buffer)?;
        let from = side(Arc::clone(&mem), offset, size)?;
        // SAFETY: `host` has `size` writable bytes until the host has waited for the command.
        let to = unsafe { side_at(command.context(), host, size) }?;
        check_host_access(&mem, true, false)?;
        submit(command.blocking(blocking), CL_COMMAND_READ_BUFFER, Transfer::row(to, from, size))
    })
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    host: *const c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueWriteBuffer", queue, events, |command| {
        let mem = command.buffer(buffer)?;
        let to = side(Arc::clone(&mem), offset, size)?;
        // SAFETY: `host` has `size` bytes until the host has waited for the command.
        let from = unsafe { side_at(command.context(), host, size) }?;
        check_host_access(&mem, false, true)?;
        submit(command.blocking(blocking), CL_COMMAND_WRITE_BUFFER, Transfer::row(to, from, size))
    })
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    from: cl_mem,
    to: cl_mem,
    from_offset: usize,
    to_offset: usize,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueCopyBuffer", queue, events, |command| {
        let (is_svm, is_one_buffer) = (false, from == to);
        let call =
            TransferCall::Copy { is_svm, is_one_buffer, from: from_offset, to: to_offset, size };
        let command = command.judged_as((size > 0).then_some(call));
        let (from, to) = (command.buffer(from)?, command.buffer(to)?);
        let transfer =
            Transfer::row(side(to, to_offset, size)?, side(from, from_offset, size)?, size);
        submit_copy(command, CL_COMMAND_COPY_BUFFER, transfer)
    })
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    buffer: cl_mem,
    bytes: *const c_void,
    len: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueFillBuffer", queue, events, |command| {
        let to = side(command.buffer(buffer)?, offset, size)?;
        // SAFETY: `bytes` has `len` bytes.
        let pattern = unsafe { pattern(bytes, len, offset, size) }?;
        let call = TransferCall::Fill { is_svm: false, offset, size, pattern: pattern.clone() };
        let command = command.judged_as((size > 0).then_some(call));
        command.submit(CL_COMMAND_FILL_BUFFER, move |turn| to.fill(turn, &pattern))
    })
}

pub unsafe extern "C" fn migrate(
    queue: cl_command_queue,
    buffer_count: cl_uint,
    buffers: *const cl_mem,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueMigrateMemObjects", queue, events, |command| {
        let whole = |&buffer| command.memory(buffer).map(|mem| Side::Buffer(mem.area.clone(), mem));
        // SAFETY: `buffers` has `buffer_count` handles.
        let buffers = unsafe { list("mem_objects", buffers, buffer_count as usize) }?;
        let sides = buffers.iter().map(whole).collect::<Result<_>>()?;
        submit_migration(command, CL_COMMAND_MIGRATE_MEM_OBJECTS, flags, sides)
    })
}
