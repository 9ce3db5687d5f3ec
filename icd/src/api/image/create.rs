//! Making images.

use refkern_ir::{ChannelOrder, ImageFormat, ImageKind, ImageLayout};

use super::{formats, has_2d_from_buffer, kind_of, limits};
use crate::{
    api::{
        buffer::{BUFFER_FLAGS, check_flags, check_host_pointer, host_area, inherited},
        prelude::*,
    },
    core::{
        error::Error,
        memory::{Area, Image, Mem, Origin, Storage},
    },
};

pub unsafe extern "C" fn plain(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    desc: *const cl_image_desc,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable, and `format` and `desc` are null or readable.
    let (code, format, desc) = unsafe { (Out::new(code), element(format, 0), element(desc, 0)) };
    create("clCreateImage", code, || {
        // SAFETY: `host` is null or has the texels, for as long as the flags say.
        unsafe { new_image(context, Vec::new(), flags, format, desc, host) }
    })
}

pub unsafe extern "C" fn with_properties(
    context: cl_context,
    given: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    desc: *const cl_image_desc,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable, and `format` and `desc` are null or readable.
    let (code, format, desc) = unsafe { (Out::new(code), element(format, 0), element(desc, 0)) };
    create("clCreateImageWithProperties", code, || {
        // SAFETY: `given` is null or ends with zero.
        let properties = unsafe { properties(given) };
        // SAFETY: `host` is null or has the texels, for as long as the flags say.
        unsafe { new_image(context, properties, flags, format, desc, host) }
    })
}

pub unsafe extern "C" fn in_2d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable, and `format` is null or readable.
    let (code, format) = unsafe { (Out::new(code), element(format, 0)) };
    let desc = descriptor(CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    create("clCreateImage2D", code, || {
        // SAFETY: `host` is null or has the texels, for as long as the flags say.
        unsafe { new_image(context, Vec::new(), flags, format, Some(desc), host) }
            .map_err(without_descriptor)
    })
}

pub unsafe extern "C" fn in_3d(
    context: cl_context,
    flags: cl_mem_flags,
    format: *const cl_image_format,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: *mut c_void,
    code: *mut cl_int,
) -> cl_mem {
    // SAFETY: `code` is null or writable, and `format` is null or readable.
    let (code, format) = unsafe { (Out::new(code), element(format, 0)) };
    let desc = descriptor(CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    create("clCreateImage3D", code, || {
        limits(Context::lookup(context)?.platform)?;
        ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "the depth is {depth}, and must be more than 1");
        // SAFETY: `host` is null or has the texels, for as long as the flags say.
        unsafe { new_image(context, Vec::new(), flags, format, Some(desc), host) }
            .map_err(without_descriptor)
    })
}

fn descriptor(
    image_type: cl_mem_object_type,
    [image_width, image_height, image_depth]: [usize; 3],
    [image_row_pitch, image_slice_pitch]: [usize; 2],
) -> cl_image_desc {
    cl_image_desc {
        image_type,
        image_width,
        image_height,
        image_depth,
        image_array_size: 0,
        image_row_pitch,
        image_slice_pitch,
        num_mip_levels: 0,
        num_samples: 0,
        buffer: ptr::null_mut(),
    }
}

/// The functions of OpenCL 1.1 count a wrong pitch as a wrong size.
fn without_descriptor(why: Error) -> Error {
    match why.code {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", why.reason),
        _ => why,
    }
}

unsafe fn new_image(
    context: cl_context,
    properties: Vec<cl_mem_properties>,
    flags: cl_mem_flags,
    format: Option<cl_image_format>,
    desc: Option<cl_image_desc>,
    host: *mut c_void,
) -> Result<cl_mem> {
    let context = Context::lookup(context)?;
    let platform = context.platform;
    limits(platform)?;
    ensure!(properties.len() <= 1, CL_INVALID_PROPERTY, "an image takes no property");
    check_flags(flags, BUFFER_FLAGS)?;
    let format = formats::check_valid(format)?;
    let Some(desc) = desc else { refuse!(CL_INVALID_IMAGE_DESCRIPTOR, "image_desc is null") };
    let Some(kind) = kind_of(desc.image_type) else {
        refuse!(CL_INVALID_IMAGE_DESCRIPTOR, "{:#x} is no type of image", desc.image_type);
    };
    ensure!(
        (desc.num_mip_levels, desc.num_samples) == (0, 0),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "num_mip_levels and num_samples must be 0"
    );
    let parent = parent(&context, kind, desc.buffer)?;
    let given = flags;
    let flags = match &parent {
        Some(parent) => inherited(given, parent.flags)?,
        None if given == 0 => CL_MEM_READ_WRITE,
        None => given,
    };
    check_host_pointer(&context, given, host)?;
    let packed = packed(platform, kind, formats::decode(platform, kind, format)?, &desc)?;
    let pitches = [desc.image_row_pitch, desc.image_slice_pitch];
    let (image, area) = match &parent {
        Some(parent) => match parent.image() {
            Some(viewed) => (view_of(viewed, packed, pitches)?, parent.area.clone()),
            None => over_buffer(parent, packed, pitches)?,
        },
        None => {
            ensure!(
                !host.is_null() || pitches == [0, 0],
                CL_INVALID_IMAGE_DESCRIPTOR,
                "the pitches must be 0 without a host_ptr"
            );
            let image = with_pitches(packed, pitches)?;
            // SAFETY: the caller vouches for the texels.
            (image, unsafe { new_area(&context, flags, &image, host) }?)
        }
    };
    Ok(Mem::new(context, area, flags, Origin::Image { image, properties, parent }).publish())
}

/// The memory object whose bytes the image will share.
fn parent(context: &Context, kind: ImageKind, raw: cl_mem) -> Result<Option<Arc<Mem>>> {
    if raw.is_null() && kind != ImageKind::OneDBuffer {
        return Ok(None);
    }
    let parent = Mem::lookup(raw)
        .map_err(|why| error!(CL_INVALID_IMAGE_DESCRIPTOR, "mem_object: {}", why.reason))?;
    let is_ours = ptr::eq(context, &*parent.context);
    ensure!(is_ours, CL_INVALID_IMAGE_DESCRIPTOR, "mem_object is of another context");
    match (kind, parent.image().map(|image| image.layout.kind)) {
        (ImageKind::TwoD, None) if !has_2d_from_buffer(context.platform) => {
            refuse!(CL_INVALID_OPERATION, "the device makes no 2D image from a buffer")
        }
        (ImageKind::OneDBuffer | ImageKind::TwoD, None)
        | (ImageKind::TwoD, Some(ImageKind::TwoD)) => Ok(Some(parent)),
        _ => refuse!(
            CL_INVALID_IMAGE_DESCRIPTOR,
            "an {} cannot be made from {}",
            kind.name(),
            parent.sort()
        ),
    }
}

/// The layout that the descriptor's sizes give. Those that the kind lacks are ignored.
fn packed(
    platform: &Platform,
    kind: ImageKind,
    format: ImageFormat,
    desc: &cl_image_desc,
) -> Result<ImageLayout> {
    let mut size = [desc.image_width, desc.image_height, desc.image_depth];
    if kind.is_array() {
        size[kind.dimensions()] = desc.image_array_size;
    }
    let (size, most) = (&size[..kind.axes()], &limits(platform)?.max_size(kind)[..kind.axes()]);
    ensure!(
        size.iter().zip(most).all(|(size, &most)| (1..=most as usize).contains(size)),
        CL_INVALID_IMAGE_SIZE,
        "the sizes of an {} are from 1 to {most:?}, not {size:?}",
        kind.name()
    );
    let size = Vec::from_iter(size.iter().map(|&size| size as u32));
    ImageLayout::new(kind, format, &size).map_err(|why| error!(CL_INVALID_IMAGE_SIZE, "{why}"))
}

/// A pitch of 0 leaves no gap.
fn with_pitches(mut layout: ImageLayout, [row_pitch, slice_pitch]: [usize; 2]) -> Result<Image> {
    let pitch = |name: &str, given: usize, unit: usize, count: u32| {
        let least = unit.saturating_mul(count as usize);
        ensure!(
            given == 0 || given >= least && given.is_multiple_of(unit),
            CL_INVALID_IMAGE_DESCRIPTOR,
            "the {name} pitch {given} must be a multiple of {unit}, and at least {least}"
        );
        Ok(given.max(least))
    };
    let (kind, [width, height, depth]) = (layout.kind, layout.size);
    let row_pitch = pitch("row", row_pitch, layout.format.texel_bytes(), width)?;
    let pitches = if kind == ImageKind::OneDArray {
        let layer = pitch("slice", slice_pitch, row_pitch, 1)?;
        [layer, layer.saturating_mul(height as usize)]
    } else {
        let given = if Image::has_slices(kind) { slice_pitch } else { 0 };
        [row_pitch, pitch("slice", given, row_pitch, height)?]
    };
    let fits = pitches[1].checked_mul(depth as usize).is_some_and(|bytes| bytes >> 62 == 0);
    ensure!(fits, CL_INVALID_IMAGE_SIZE, "the pitches make the image larger than any memory");
    layout.pitches = pitches.map(|pitch| pitch as u64);
    Ok(Image { layout, row_pitch })
}

/// The same texels in another channel order.
fn view_of(viewed: &Image, packed: ImageLayout, pitches: [usize; 2]) -> Result<Image> {
    use ChannelOrder::*;
    let (own, its) = (packed.format, viewed.layout.format);
    let is_compatible = matches!(
        (own.order, its.order),
        (Srgba, Rgba) | (Rgba, Srgba) | (Sbgra, Bgra) | (Bgra, Sbgra) | (Depth, R)
    );
    ensure!(
        (is_compatible || own.order == its.order) && own.ty == its.ty,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "an image of {its} cannot be seen as {own}"
    );
    ensure!(
        packed.size == viewed.layout.size && [[0, 0], [viewed.row_pitch, 0]].contains(&pitches),
        CL_INVALID_IMAGE_DESCRIPTOR,
        "the sizes and the pitches must be those of mem_object"
    );
    let mut view = *viewed;
    view.layout.format = own;
    Ok(view)
}

fn over_buffer(buffer: &Mem, packed: ImageLayout, pitches: [usize; 2]) -> Result<(Image, Area)> {
    let (is_2d, texel) = (packed.kind == ImageKind::TwoD, packed.format.texel_bytes());
    ensure!(
        !is_2d || (pitches[0] | buffer.area.addresses.start as usize).is_multiple_of(texel),
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the row pitch and the buffer's address must be multiples of a texel's {texel} bytes"
    );
    let image = with_pitches(packed, pitches)?;
    let (needs, has) = (image.bytes(), buffer.area.len());
    let Some(area) = buffer.area.part(0, needs) else {
        refuse!(CL_INVALID_IMAGE_SIZE, "the image needs {needs} bytes, and the buffer has {has}");
    };
    Ok((image, area))
}

/// An image keeps the pitches that it is given, so a map has those that `clGetImageInfo` must give.
unsafe fn new_area(
    context: &Context,
    flags: cl_mem_flags,
    image: &Image,
    host: *mut c_void,
) -> Result<Area> {
    let (bytes, limit) = (image.bytes(), context.platform.max_allocation_bytes());
    ensure!(
        bytes as u64 <= limit,
        CL_MEM_OBJECT_ALLOCATION_FAILURE,
        "the image has {bytes} bytes, and an allocation at most {limit}"
    );
    // A tile of a larger picture may end with the host's memory, so the last gap is left alone.
    let span = image.layout.bytes() as usize;
    if flags & CL_MEM_USE_HOST_PTR != 0 {
        // SAFETY: with this flag the program keeps the texels for as long as the image lives.
        return unsafe { host_area(context, host, span) }.map_err(|why| match why.code {
            CL_INVALID_BUFFER_SIZE => error!(CL_INVALID_IMAGE_SIZE, "{}", why.reason),
            _ => why,
        });
    }
    let area = Storage::tracked(context.platform, bytes)?;
    if !host.is_null() {
        // SAFETY: the caller vouches for the texels, and the gaps between them.
        let texels = unsafe { list("host_ptr", host.cast(), span) }?;
        area.buffer()?.slice(..span)?.write()?.copy_from_slice(texels);
    }
    Ok(area)
}
