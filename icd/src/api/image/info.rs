//! What an image says of itself, and what the device says of its images.

use refkern_ir::{ImageLayout, ImageQuery};

use super::{formats, has_2d_from_buffer};
use crate::{api::prelude::*, core::memory::Mem};

/// The engines have no such limits. A kernel with this many of each still fits
/// `CL_DEVICE_MAX_PARAMETER_SIZE`.
const IMAGE_ARGUMENTS: u32 = 128;
const SAMPLERS: u32 = 32;

pub unsafe extern "C" fn get(
    image: cl_mem,
    name: cl_image_info,
    room: usize,
    value: *mut c_void,
    size: *mut usize,
) -> cl_int {
    // SAFETY: `value` is null or has `room` bytes, and `size` is null or writable.
    let reply = unsafe { Query::new(room, value, size) };
    query("clGetImageInfo", reply, || {
        let mem = Mem::lookup(image)?;
        let image = mem.as_image()?;
        let ImageLayout { kind, format, .. } = image.layout;
        let size = |of: ImageQuery| Answer::size(of.axis(kind).map_or(0, |at| image.size()[at]));
        Ok(match name {
            CL_IMAGE_FORMAT => Answer::list(&formats::encode(format)),
            CL_IMAGE_ELEMENT_SIZE => Answer::size(format.texel_bytes()),
            CL_IMAGE_ROW_PITCH => Answer::size(image.row_pitch),
            CL_IMAGE_SLICE_PITCH => Answer::size(image.slice_pitch()),
            CL_IMAGE_WIDTH => size(ImageQuery::Width),
            CL_IMAGE_HEIGHT => size(ImageQuery::Height),
            CL_IMAGE_DEPTH => size(ImageQuery::Depth),
            CL_IMAGE_ARRAY_SIZE => size(ImageQuery::Layers),
            CL_IMAGE_BUFFER => {
                let mut ancestors = std::iter::successors(mem.parent(), |mem| mem.parent());
                let buffer = ancestors.find(|mem| mem.image().is_none());
                Answer::pointer(buffer.map_or(ptr::null_mut(), |buffer| buffer.raw()))
            }
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Answer::uint(0),
            _ => return Err(unknown(name)),
        })
    })
}

/// A device without images says 0 to everything.
pub fn device_answer(platform: &Platform, name: cl_device_info) -> Option<Answer> {
    let info = platform.device.info();
    let limits = info.images.as_ref();
    let count =
        |is_offered, count| Answer::uint(if is_offered && limits.is_some() { count } else { 0 });
    let size = |size: Option<u32>| Answer::size(size.unwrap_or(0) as usize);
    Some(match name {
        CL_DEVICE_IMAGE_SUPPORT => Answer::truth(limits.is_some()),
        CL_DEVICE_MAX_READ_IMAGE_ARGS | CL_DEVICE_MAX_WRITE_IMAGE_ARGS => {
            count(true, IMAGE_ARGUMENTS)
        }
        CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
            count(info.has_feature("__opencl_c_read_write_images"), IMAGE_ARGUMENTS)
        }
        CL_DEVICE_MAX_SAMPLERS => count(true, SAMPLERS),
        // Both count texels.
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
            count(has_2d_from_buffer(platform), 1)
        }
        CL_DEVICE_IMAGE2D_MAX_WIDTH => size(limits.map(|most| most.max_2d_size[0])),
        CL_DEVICE_IMAGE2D_MAX_HEIGHT => size(limits.map(|most| most.max_2d_size[1])),
        CL_DEVICE_IMAGE3D_MAX_WIDTH => size(limits.map(|most| most.max_3d_size[0])),
        CL_DEVICE_IMAGE3D_MAX_HEIGHT => size(limits.map(|most| most.max_3d_size[1])),
        CL_DEVICE_IMAGE3D_MAX_DEPTH => size(limits.map(|most| most.max_3d_size[2])),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => size(limits.map(|most| most.max_layers)),
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => size(limits.map(|most| most.max_buffer_texels)),
        _ => return None,
    })
}
