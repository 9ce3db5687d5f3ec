//! Mapping and unmapping.

use super::{
    prelude::*,
    transfer::{check_host_access, part},
};
use crate::core::memory::{Area, Claim, Mapping, Mem, OpenMappings, Rows};

/// What `flags` ask for. No flags at all promise nothing, so the host may write.
pub fn mapping(area: Area, rows: Rows, flags: cl_map_flags) -> Result<Mapping> {
    let is_valid = flags <= CL_MAP_READ | CL_MAP_WRITE || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(is_valid, CL_INVALID_VALUE, "{flags:#x} are not a mapping's flags");
    ensure!(area.len() > 0, CL_INVALID_VALUE, "the size to map is 0");
    let discards = flags == CL_MAP_WRITE_INVALIDATE_REGION;
    Ok(Mapping { area, rows, writes: flags != CL_MAP_READ, discards })
}

/// Submits a map command, and lists it among those that are `open`. SVM has no `owner`.
pub fn submit_map(
    command: Enqueue,
    command_type: cl_command_type,
    open: &OpenMappings,
    mapping: Mapping,
    claim: Option<Claim>,
    owner: Option<Arc<Mem>>,
) -> Result {
    let listed = mapping.clone();
    command.submit(command_type, move |turn| {
        owner.iter().for_each(|owner| owner.note_use(turn));
        mapping.open(turn)
    })?;
    lock(open).push((listed, claim));
    Ok(())
}

/// Maps `rows` of a buffer or an image, which span `area`.
pub fn map_memory(
    command: Enqueue,
    command_type: cl_command_type,
    mem: Arc<Mem>,
    area: Area,
    rows: Rows,
    flags: cl_map_flags,
) -> Result<*mut c_void> {
    let (mapping, writes) = (mapping(area, rows, flags)?, flags & !CL_MAP_READ != 0);
    check_host_access(&mem, flags & CL_MAP_READ != 0, writes)?;
    let pointer = mapping.area.pointer();
    let claim = writes.then(|| Claim::new(&mapping.area.storage, rows)).transpose()?;
    submit_map(command, command_type, &mem.mappings, mapping, claim, Some(Arc::clone(&mem)))?;
    Ok(pointer)
}

/// Takes the latest mapping that gave `pointer` off the list, unless the command will be refused.
pub fn take_mapping(
    command: &Enqueue,
    open: &OpenMappings,
    pointer: *mut c_void,
) -> Result<Mapping> {
    command.wait_list()?;
    let mut open = lock(open);
    let Some(index) = open.iter().rposition(|(mapping, _)| mapping.area.pointer() == pointer)
    else {
        refuse!(CL_INVALID_VALUE, "{pointer:?} is not a pointer at which this memory is mapped");
    };
    Ok(open.remove(index).0)
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
    code: *mut cl_int,
) -> *mut c_void {
    let call = "clEnqueueMapBuffer";
    // SAFETY: `after` has `count` events, and `event` and `code` are null or writable.
    let (events, code) = unsafe { (Events::new(count, after, event), Out::new(code)) };
    create(call, code, || {
        let command = Enqueue::new(call, queue, events)?.blocking(blocking);
        let mem = command.buffer(buffer)?;
        let area = part(&mem, offset, size)?;
        let rows = Rows::one(&area.addresses);
        map_memory(command, CL_COMMAND_MAP_BUFFER, mem, area, rows, flags)
    })
}

pub unsafe extern "C" fn unmap(
    queue: cl_command_queue,
    buffer: cl_mem,
    pointer: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueUnmapMemObject", queue, events, |command| {
        let mem = command.memory(buffer)?;
        let mapping = take_mapping(&command, &mem.mappings, pointer)?;
        command.submit(CL_COMMAND_UNMAP_MEM_OBJECT, move |turn| {
            mem.note_use(turn);
            mapping.close(turn)
        })
    })
}
