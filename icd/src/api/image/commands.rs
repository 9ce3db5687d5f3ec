//! Reading, writing, copying, filling and mapping boxes of texels.

use refkern_ir::{ChannelOrder, ImageKind};
use refkern_math::write_texel;

use super::limits;
use crate::{
    api::{
        map::map_memory,
        prelude::*,
        rect::{checked_region, in_host, in_memory, triple},
        transfer::{check_host_access, part, submit, submit_copy},
    },
    core::memory::{Image, Layout, Mem, Placed, Rows, Side, Transfer},
};

/// A box of an image.
struct Texels {
    mem: Arc<Mem>,
    image: Image,
    placed: Placed,
    /// Bytes in a row, rows in a slice, and slices.
    region: [usize; 3],
}

fn lookup(command: &Enqueue, image: cl_mem) -> Result<Arc<Mem>> {
    limits(command.context().platform)?;
    let mem = command.memory(image)?;
    mem.as_image()?;
    Ok(mem)
}

impl Texels {
    unsafe fn new(mem: Arc<Mem>, origin: *const usize, region: *const usize) -> Result<Texels> {
        // SAFETY: the caller vouches for three values at each.
        let (origin, region) = unsafe { (triple("an origin", origin)?, checked_region(region)?) };
        let image = *mem.as_image()?;
        let placed = image.place(origin, region)?;
        Ok(Texels { mem, image, placed, region: image.in_bytes(region) })
    }

    fn side(&self) -> Result<(Side, Layout)> {
        in_memory(&self.mem, self.placed)
    }

    /// A box like it at `host`. A pitch of 0 leaves no gap.
    unsafe fn in_host(
        &self,
        host: *const c_void,
        row_pitch: usize,
        slice_pitch: usize,
    ) -> Result<(Side, Layout)> {
        let pitch = |name: &str, given: usize, least: usize| {
            let is_valid = given == 0 || given >= least;
            ensure!(is_valid, CL_INVALID_VALUE, "the {name} pitch {given} is less than {least}");
            Ok(given.max(least))
        };
        let (kind, [width, height, _]) = (self.image.layout.kind, self.region);
        ensure!(
            slice_pitch == 0 || Image::has_slices(kind),
            CL_INVALID_VALUE,
            "the slice pitch must be 0 for an {}",
            kind.name()
        );
        let row_pitch = pitch("row", row_pitch, width)?;
        let layout = if kind == ImageKind::OneDArray {
            let layer = pitch("slice", slice_pitch, row_pitch)?;
            Layout { row_pitch: layer, slice_pitch: layer.saturating_mul(height) }
        } else {
            let least = row_pitch.saturating_mul(height);
            Layout { row_pitch, slice_pitch: pitch("slice", slice_pitch, least)? }
        };
        // SAFETY: the caller vouches for the box, until the host has waited for the command.
        unsafe { in_host(&self.mem.context, host, Placed::new([0; 3], layout, self.region)) }
    }

    /// A box like it in a buffer, with no gaps.
    fn in_buffer(&self, buffer: &Arc<Mem>, offset: usize) -> Result<(Side, Layout)> {
        let is_parent = self.mem.parent().is_some_and(|parent| Arc::ptr_eq(parent, buffer));
        ensure!(
            !is_parent || self.image.layout.kind != ImageKind::OneDBuffer,
            CL_INVALID_MEM_OBJECT,
            "the image was made from this buffer"
        );
        let layout = Rows::packed(0, self.region).layout;
        in_memory(buffer, Placed::new([offset, 0, 0], layout, self.region))
    }
}

pub unsafe extern "C" fn read(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueReadImage", queue, events, |command| {
        // SAFETY: `origin` and `region` have three values each.
        let from = unsafe { Texels::new(lookup(&command, image)?, origin, region) }?;
        // SAFETY: the box at `host` is writable until the host has waited for the command.
        let to = unsafe { from.in_host(host, row_pitch, slice_pitch) }?;
        check_host_access(&from.mem, true, false)?;
        let transfer = Transfer { to, from: from.side()?, region: from.region };
        submit(command.blocking(blocking), CL_COMMAND_READ_IMAGE, transfer)
    })
}

pub unsafe extern "C" fn write(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    origin: *const usize,
    region: *const usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *const c_void,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueWriteImage", queue, events, |command| {
        // SAFETY: `origin` and `region` have three values each.
        let to = unsafe { Texels::new(lookup(&command, image)?, origin, region) }?;
        // SAFETY: the box at `host` is readable until the host has waited for the command.
        let from = unsafe { to.in_host(host, row_pitch, slice_pitch) }?;
        check_host_access(&to.mem, false, true)?;
        let transfer = Transfer { to: to.side()?, from, region: to.region };
        submit(command.blocking(blocking), CL_COMMAND_WRITE_IMAGE, transfer)
    })
}

pub unsafe extern "C" fn copy(
    queue: cl_command_queue,
    source: cl_mem,
    target: cl_mem,
    from_origin: *const usize,
    to_origin: *const usize,
    region: *const usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueCopyImage", queue, events, |command| {
        let (from, to) = (lookup(&command, source)?, lookup(&command, target)?);
        let (had, wanted) = (from.as_image()?.layout.format, to.as_image()?.layout.format);
        ensure!(had == wanted, CL_IMAGE_FORMAT_MISMATCH, "{had} cannot be copied to {wanted}");
        // SAFETY: the origins and `region` have three values each.
        let (from, to) = unsafe {
            (Texels::new(from, from_origin, region)?, Texels::new(to, to_origin, region)?)
        };
        let transfer = Transfer { to: to.side()?, from: from.side()?, region: to.region };
        submit_copy(command, CL_COMMAND_COPY_IMAGE, transfer)
    })
}

pub unsafe extern "C" fn copy_to_buffer(
    queue: cl_command_queue,
    image: cl_mem,
    buffer: cl_mem,
    origin: *const usize,
    region: *const usize,
    offset: usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueCopyImageToBuffer", queue, events, |command| {
        let (image, buffer) = (lookup(&command, image)?, command.buffer(buffer)?);
        // SAFETY: `origin` and `region` have three values each.
        let from = unsafe { Texels::new(image, origin, region) }?;
        let to = from.in_buffer(&buffer, offset)?;
        let transfer = Transfer { to, from: from.side()?, region: from.region };
        submit_copy(command, CL_COMMAND_COPY_IMAGE_TO_BUFFER, transfer)
    })
}

pub unsafe extern "C" fn copy_from_buffer(
    queue: cl_command_queue,
    buffer: cl_mem,
    image: cl_mem,
    offset: usize,
    origin: *const usize,
    region: *const usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueCopyBufferToImage", queue, events, |command| {
        let (image, buffer) = (lookup(&command, image)?, command.buffer(buffer)?);
        // SAFETY: `origin` and `region` have three values each.
        let to = unsafe { Texels::new(image, origin, region) }?;
        let from = to.in_buffer(&buffer, offset)?;
        let transfer = Transfer { to: to.side()?, from, region: to.region };
        submit_copy(command, CL_COMMAND_COPY_BUFFER_TO_IMAGE, transfer)
    })
}

pub unsafe extern "C" fn fill(
    queue: cl_command_queue,
    image: cl_mem,
    colour: *const c_void,
    origin: *const usize,
    region: *const usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
) -> cl_int {
    // SAFETY: `after` has `count` events, and `event` is null or writable.
    let events = unsafe { Events::new(count, after, event) };
    enqueue("clEnqueueFillImage", queue, events, |command| {
        // SAFETY: `origin` and `region` have three values each.
        let to = unsafe { Texels::new(lookup(&command, image)?, origin, region) }?;
        let format = to.image.layout.format;
        // SAFETY: `colour` is null, or has one component for a depth and otherwise four.
        let colour = unsafe {
            match format.order {
                ChannelOrder::Depth => element(colour.cast(), 0).map(|depth: u32| [depth; 4]),
                _ => element(colour.cast(), 0),
            }
        };
        let Some(colour) = colour else { refuse!(CL_INVALID_VALUE, "fill_color is null") };
        let texel = {
            // The program may have changed how its thread rounds.
            let _mode = refkern_runtime::backend::IeeeMode::enter();
            write_texel(format, colour)
        };
        let ((side, layout), region) = (to.side()?, to.region);
        command
            .submit(CL_COMMAND_FILL_IMAGE, move |turn| side.fill_box(turn, layout, region, &texel))
    })
}

pub unsafe extern "C" fn map(
    queue: cl_command_queue,
    image: cl_mem,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: *const usize,
    region: *const usize,
    row_pitch: *mut usize,
    slice_pitch: *mut usize,
    count: cl_uint,
    after: *const cl_event,
    event: *mut cl_event,
    code: *mut cl_int,
) -> *mut c_void {
    let call = "clEnqueueMapImage";
    // SAFETY: `after` has `count` events, and `event` and `code` are null or writable.
    let (events, code) = unsafe { (Events::new(count, after, event), Out::new(code)) };
    // SAFETY: each is null or writable.
    let (row_pitch, slice_pitch) = unsafe { (Out::new(row_pitch), Out::new(slice_pitch)) };
    create(call, code, || {
        let command = Enqueue::new(call, queue, events)?.blocking(blocking);
        // SAFETY: `origin` and `region` have three values each.
        let Texels { mem, image, placed, region } =
            unsafe { Texels::new(lookup(&command, image)?, origin, region) }?;
        ensure!(row_pitch.is_wanted(), CL_INVALID_VALUE, "image_row_pitch is null");
        ensure!(
            slice_pitch.is_wanted() || !Image::has_slices(image.layout.kind),
            CL_INVALID_VALUE,
            "image_slice_pitch is null"
        );
        let area = part(&mem, placed.offset, placed.span)?;
        let rows = Rows { start: area.addresses.start, layout: placed.layout, region };
        let pointer = map_memory(command, CL_COMMAND_MAP_IMAGE, mem, area, rows, flags)?;
        row_pitch.set(image.row_pitch);
        slice_pitch.set(image.slice_pitch());
        Ok(pointer)
    })
}
