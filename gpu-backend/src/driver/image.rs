//! Images and samplers. The driver's own last for one launch: the texels stay in their buffer.

use std::ptr::{null, null_mut};

use ocl::ffi::{self, cl_context, cl_device_id};
use refkern_ir::{Addressing, Filter, ImageFormat, ImageKind, ImageLayout, Sampler};
use refkern_runtime::{Error, ErrorKind, ImageLimits, Result, backend::LaunchArg};

use super::{
    Session,
    api::{Owned, call, create},
    discover::ask,
};
use crate::protocol::{Access, Dispatch, Pointer, Region};

/// The driver's image for the arguments that have one memory and one layout.
pub(super) struct Image {
    pub object: Owned,
    /// What an `image1d_buffer` is made from.
    _buffer: Option<Owned>,
    pub positions: Vec<usize>,
    /// From the first texel to the last.
    region: Region,
    layout: ImageLayout,
    /// The texels that it started with, if the kernel may write it.
    before: Option<Vec<u8>>,
}

/// The sizes of a device's images, if it has any. It takes a context to learn the [`formats`].
pub(super) fn limits(device: cl_device_id) -> Option<ImageLimits> {
    let number = |what| ask(device, what).map_or(0, |answer| answer.number());
    let size = |what| u32::try_from(number(what)).unwrap_or(u32::MAX);
    let mut limits = ImageLimits::default();
    limits.max_2d_size =
        [ffi::CL_DEVICE_IMAGE2D_MAX_WIDTH, ffi::CL_DEVICE_IMAGE2D_MAX_HEIGHT].map(size);
    limits.max_3d_size = [
        ffi::CL_DEVICE_IMAGE3D_MAX_WIDTH,
        ffi::CL_DEVICE_IMAGE3D_MAX_HEIGHT,
        ffi::CL_DEVICE_IMAGE3D_MAX_DEPTH,
    ]
    .map(size);
    limits.max_layers = size(ffi::CL_DEVICE_IMAGE_MAX_ARRAY_SIZE);
    limits.max_buffer_texels = size(ffi::CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
    limits.formats.clear();
    (number(ffi::CL_DEVICE_IMAGE_SUPPORT) != 0).then_some(limits)
}

/// Those that a kernel can read or write, in some kind of image.
pub(super) fn formats(context: &Owned) -> Vec<ImageFormat> {
    let uses = ImageKind::ALL.into_iter().flat_map(|kind| {
        [ffi::CL_MEM_READ_ONLY, ffi::CL_MEM_WRITE_ONLY].map(|flags| (kind, flags))
    });
    let listed = Vec::from_iter(uses.flat_map(|(kind, flags)| listed(context.raw(), kind, flags)));
    ImageFormat::all().filter(|&format| listed.contains(&codes(format))).collect()
}

/// A format as a `cl_image_format` has it.
fn codes(format: ImageFormat) -> [u32; 2] {
    [format.order.code(), format.ty.code()]
}

/// Empty if the driver does not know the question.
fn listed(context: cl_context, kind: ImageKind, flags: u64) -> Vec<[u32; 2]> {
    // SAFETY: the context is alive, and each call below gives room for as many formats as it says.
    let get = |room, formats, count| unsafe {
        call!(clGetSupportedImageFormats(context, flags, object_type(kind), room, formats, count))
    };
    let mut count = 0;
    if get(0, null_mut(), &raw mut count).is_err() || count == 0 {
        return Vec::new();
    }
    let mut formats = vec![[0; 2]; count as usize];
    get(count, formats.as_mut_ptr().cast(), null_mut()).map_or(Vec::new(), |()| formats)
}

fn object_type(kind: ImageKind) -> u32 {
    match kind {
        ImageKind::OneD => ffi::CL_MEM_OBJECT_IMAGE1D,
        ImageKind::OneDBuffer => ffi::CL_MEM_OBJECT_IMAGE1D_BUFFER,
        ImageKind::OneDArray => ffi::CL_MEM_OBJECT_IMAGE1D_ARRAY,
        ImageKind::TwoD => ffi::CL_MEM_OBJECT_IMAGE2D,
        ImageKind::TwoDArray => ffi::CL_MEM_OBJECT_IMAGE2D_ARRAY,
        ImageKind::ThreeD => ffi::CL_MEM_OBJECT_IMAGE3D,
    }
}

/// Where each row of texels lies, from the first texel on.
fn rows(layout: ImageLayout) -> impl Iterator<Item = std::ops::Range<usize>> {
    let [width, height, depth] = layout.size;
    let starts = (0..depth).flat_map(move |z| (0..height).map(move |y| layout.offset([0, y, z])));
    starts.map(move |at| at as usize..at as usize + width as usize * layout.format.texel_bytes())
}

fn zeros(len: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let lacking =
        |_| Error::new(ErrorKind::OutOfMemory, format!("cannot copy {len} bytes of texels"));
    bytes.try_reserve_exact(len).map_err(lacking)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

impl Session {
    /// Makes the launch's images, with their texels.
    pub(super) fn images(&self, dispatch: &Dispatch) -> Result<Vec<Image>> {
        let mut images: Vec<Image> = Vec::new();
        for &(position, _) in &dispatch.images {
            let arg = &dispatch.args[position];
            let LaunchArg::Image(to, layout) = *arg else { continue };
            if images.iter().any(|image| image.positions.contains(&position)) {
                continue;
            }
            let same = dispatch.images.iter().filter(|&&(other, _)| dispatch.args[other] == *arg);
            let image = self.image(to, layout, &Vec::from_iter(same.copied()));
            let named = |e: Error| Error::new(e.kind(), format!("argument {position}: {e}"));
            images.push(image.map_err(named)?);
        }
        Ok(images)
    }

    fn image(&self, to: Pointer, layout: ImageLayout, uses: &[(usize, Access)]) -> Result<Image> {
        uses.iter().try_for_each(|&(_, access)| self.check_format(layout, access))?;
        let writes = uses.iter().any(|(_, access)| access.writes);
        let flags = match (uses.iter().any(|(_, access)| access.reads), writes) {
            (_, false) => ffi::CL_MEM_READ_ONLY,
            (false, true) => ffi::CL_MEM_WRITE_ONLY,
            (true, true) => ffi::CL_MEM_READ_WRITE,
        };
        let (Pointer { memory, offset }, width) = (to, layout.bytes() as usize);
        let region = Region { memory, offset, pitch: width, width, height: 1 };
        let (mut texels, mut len) = (self.bytes_of(region)?, 0);
        for row in rows(layout) {
            texels.copy_within(row.clone(), len);
            len += row.len();
        }
        texels.truncate(len);

        let (context, size) = (self.context.raw(), layout.size.map(|size| size as usize));
        let buffer = (layout.kind == ImageKind::OneDBuffer).then(|| {
            // SAFETY: the context is alive, and there is no host pointer.
            unsafe { create!(clCreateBuffer(context, flags, len, null_mut()), clReleaseMemObject) }
        });
        let (buffer, dimensions) = (buffer.transpose()?, layout.kind.dimensions());
        let description = ffi::cl_image_desc {
            image_type: object_type(layout.kind),
            image_width: size[0],
            image_height: if dimensions > 1 { size[1] } else { 0 },
            image_depth: if dimensions > 2 { size[2] } else { 0 },
            image_array_size: if layout.kind.is_array() { size[dimensions] } else { 0 },
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: buffer.as_ref().map_or(null_mut(), Owned::raw),
        };
        let [image_channel_order, image_channel_data_type] = codes(layout.format);
        let format = ffi::cl_image_format { image_channel_order, image_channel_data_type };
        // SAFETY: the format and the description outlive the call, and there is no host pointer.
        let object = unsafe {
            create!(
                clCreateImage(context, flags, &format, &description, null_mut()),
                clReleaseMemObject
            )
        }?;
        // SAFETY: `texels` has the whole image, with no gaps, until the queue is finished.
        self.finish(unsafe {
            call!(clEnqueueWriteImage(
                self.queue.raw(),
                object.raw(),
                0,
                [0; 3].as_ptr(),
                size.as_ptr(),
                0,
                0,
                texels.as_ptr().cast(),
                0,
                null(),
                null_mut()
            ))
        })?;
        let positions = uses.iter().map(|&(position, _)| position).collect();
        let before = writes.then_some(texels);
        Ok(Image { object, _buffer: buffer, positions, region, layout, before })
    }

    fn check_format(&self, layout: ImageLayout, access: Access) -> Result<()> {
        let (flags, verb) = match (access.reads, access.writes) {
            (_, false) => (ffi::CL_MEM_READ_ONLY, "read"),
            (false, true) => (ffi::CL_MEM_WRITE_ONLY, "write"),
            (true, true) => (ffi::CL_MEM_KERNEL_READ_AND_WRITE, "both read and write"),
        };
        let (name, ImageLayout { kind, format, .. }) = (&self.device.info.name, layout);
        if listed(self.context.raw(), kind, flags).contains(&codes(format)) {
            return Ok(());
        }
        let message = format!("kernels on {name} cannot {verb} an {} of {format}", kind.name());
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    fn bytes_of(&self, region: Region) -> Result<Vec<u8>> {
        let mut bytes = zeros(region.bytes())?;
        self.read(&self.rows(region)?, &mut bytes).map(|()| bytes)
    }

    /// Puts the bytes that the kernel changed in the image's buffer. It may have changed the
    /// others there through another argument.
    pub(super) fn copy_back(&self, image: &Image) -> Result<()> {
        let Some(before) = &image.before else { return Ok(()) };
        let (mut after, size) = (zeros(before.len())?, image.layout.size.map(|size| size as usize));
        // SAFETY: `after` has room for the whole image until the queue is finished.
        self.finish(unsafe {
            call!(clEnqueueReadImage(
                self.queue.raw(),
                image.object.raw(),
                0,
                [0; 3].as_ptr(),
                size.as_ptr(),
                0,
                0,
                after.as_mut_ptr().cast(),
                0,
                null(),
                null_mut()
            ))
        })?;
        let (mut bytes, mut pairs) = (self.bytes_of(image.region)?, before.iter().zip(after));
        for row in rows(image.layout) {
            for (byte, (&old, new)) in bytes[row].iter_mut().zip(&mut pairs) {
                *byte = if new == old { *byte } else { new };
            }
        }
        self.write(&self.rows(image.region)?, &bytes)
    }

    pub(super) fn sampler(&self, sampler: Sampler) -> Result<Owned> {
        let addressing = match sampler.addressing {
            Addressing::None => ffi::CL_ADDRESS_NONE,
            Addressing::ClampToEdge => ffi::CL_ADDRESS_CLAMP_TO_EDGE,
            Addressing::Clamp => ffi::CL_ADDRESS_CLAMP,
            Addressing::Repeat => ffi::CL_ADDRESS_REPEAT,
            Addressing::MirroredRepeat => ffi::CL_ADDRESS_MIRRORED_REPEAT,
        };
        let filter = match sampler.filter {
            Filter::Nearest => ffi::CL_FILTER_NEAREST,
            Filter::Linear => ffi::CL_FILTER_LINEAR,
        };
        let (context, normalized) = (self.context.raw(), sampler.normalized.into());
        // SAFETY: the context is alive.
        unsafe {
            create!(clCreateSampler(context, normalized, addressing, filter), clReleaseSampler)
        }
    }
}
