//! Reading, writing and copying boxes.

use refkern_gpu_backend::{Corner, TransferCall, Way};

use super::{
    prelude::*,
    svm::side_at,
    transfer::{check_host_access, side, submit, submit_copy},
};
use crate::core::memory::{HostBytes, Layout, Mem, Placed, Side, Transfer};

pub unsafe fn triple(name: &str, values: *const usize) -> Result<[usize; 3]> {
    // SAFETY: the caller vouches for three values.
    unsafe { list(name, values, 3) }.map(|values| [values[0], values[1], values[2]])
}

pub unsafe fn checked_region(region: *const usize) -> Result<[usize; 3]> {
    // SAFETY: the caller vouches for three sizes.
    let region = unsafe { triple("region", region) }?;
    ensure!(!region.contains(&0), CL_INVALID_VALUE, "the region {region:?} has a size of 0");
    Ok(region)
}

unsafe fn place(
    origin: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    region @ [width, height, _]: [usize; 3],
) -> Result<(Placed, Corner)> {
    // SAFETY: the caller vouches for three coordinates.
    let origin = unsafe { triple("an origin", origin) }?;
    let corner = Corner { origin, row_pitch, slice_pitch };
    let row_pitch = if row_pitch == 0 { width } else { row_pitch };
    ensure!(
        row_pitch >= width,
        CL_INVALID_VALUE,
        "the row pitch {row_pitch} is less than the width {width}"
    );
    let least = row_pitch.saturating_mul(height);
    let slice_pitch = if slice_pitch == 0 { least } else { slice_pitch };
    ensure!(
        slice_pitch >= least && slice_pitch.is_multiple_of(row_pitch),
        CL_INVALID_VALUE,
        "the slice pitch {slice_pitch} must be a multiple of the row pitch {row_pitch}, and at least {least}"
    );
    Ok((Placed::new(origin, Layout { row_pitch, slice_pitch }, region), corner))
}

fn judged(command: Enqueue, way: Way, [from, to]: [Corner; 2], region: [usize; 3]) -> Enqueue {
    command.judged_as(Some(TransferCall::Rectangle { way, from, to, region }))
}

pub fn in_memory(mem: &Arc<Mem>, placed: Placed) -> Result<(Side, Layout)> {
    Ok((side(Arc::clone(mem), placed.offset, placed.span)?, placed.layout))
}

pub unsafe fn in_host(
    context: &Context,
    host: *const c_void,
    placed: Placed,
) -> Result<(Side, Layout)> {
    // SAFETY: the bytes are not used. This only refuses an origin that wraps around.
    unsafe { HostBytes::new(host, placed.offset) }?;
    // SAFETY: the caller vouches for the box, until the host has waited for the command.
    let side = unsafe { side_at(context, host.wrapping_byte_add(placed.offset), placed.span) }?;
    Ok((side, placed.layout))
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    buffer_origin: *const usize,
    host_origin: *const usize,
    region: *const usize,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueReadBufferRect", queue, events, |command| {
        let mem = command.buffer(buffer)?;
        // SAFETY: `region` has three sizes.
        let region = unsafe { checked_region(region) }?;
        // SAFETY: `buffer_origin` has three coordinates.
        let (from, from_corner) =
            unsafe { place(buffer_origin, buffer_row_pitch, buffer_slice_pitch, region) }?;
        // SAFETY: `host_origin` has three coordinates.
        let (to, to_corner) =
            unsafe { place(host_origin, host_row_pitch, host_slice_pitch, region) }?;
        // SAFETY: the box at `host` is writable until the host has waited for the command.
        let to = unsafe { in_host(command.context(), host, to) }?;
        let transfer = Transfer { to, from: in_memory(&mem, from)?, region };
        check_host_access(&mem, true, false)?;
        let command = judged(command, Way::ToHost, [from_corner, to_corner], region);
        submit(command.blocking(blocking), CL_COMMAND_READ_BUFFER_RECT, transfer)
    })
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    buffer: cl_mem,
    blocking: cl_bool,
    buffer_origin: *const usize,
    host_origin: *const usize,
    region: *const usize,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    host: *const c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueWriteBufferRect", queue, events, |command| {
        let mem = command.buffer(buffer)?;
        // SAFETY: `region` has three sizes.
        let region = unsafe { checked_region(region) }?;
        // SAFETY: `buffer_origin` has three coordinates.
        let (to, to_corner) =
            unsafe { place(buffer_origin, buffer_row_pitch, buffer_slice_pitch, region) }?;
        // SAFETY: `host_origin` has three coordinates.
        let (from, from_corner) =
            unsafe { place(host_origin, host_row_pitch, host_slice_pitch, region) }?;
        let to = in_memory(&mem, to)?;
        // SAFETY: the box at `host` is readable until the host has waited for the command.
        let from = unsafe { in_host(command.context(), host, from) }?;
        let transfer = Transfer { to, from, region };
        check_host_access(&mem, false, true)?;
        let command = judged(command, Way::FromHost, [from_corner, to_corner], region);
        submit(command.blocking(blocking), CL_COMMAND_WRITE_BUFFER_RECT, transfer)
    })
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    from_origin: *const usize,
    to_origin: *const usize,
    region: *const usize,
    from_row_pitch: usize,
    from_slice_pitch: usize,
    to_row_pitch: usize,
    to_slice_pitch: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueCopyBufferRect", queue, events, |command| {
        let (from_mem, to_mem) = (command.buffer(source)?, command.buffer(target)?);
        // SAFETY: `region` has three sizes.
        let region = unsafe { checked_region(region) }?;
        // SAFETY: `from_origin` has three coordinates.
        let (from, from_corner) =
            unsafe { place(from_origin, from_row_pitch, from_slice_pitch, region) }?;
        // SAFETY: `to_origin` has three coordinates.
        let (to, to_corner) = unsafe { place(to_origin, to_row_pitch, to_slice_pitch, region) }?;
        let (a, b) = (from.layout, to.layout);
        ensure!(
            source != target || a.row_pitch == b.row_pitch || a.slice_pitch == b.slice_pitch,
            CL_INVALID_VALUE,
            "a copy within one buffer has both different row pitches and different slice pitches"
        );
        let transfer =
            Transfer { to: in_memory(&to_mem, to)?, from: in_memory(&from_mem, from)?, region };
        let way = if source == target { Way::WithinBuffer } else { Way::BetweenBuffers };
        let command = judged(command, way, [from_corner, to_corner], region);
        submit_copy(command, CL_COMMAND_COPY_BUFFER_RECT, transfer)
    })
}
