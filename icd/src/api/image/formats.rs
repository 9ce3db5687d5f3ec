//! The formats that images may have.

use refkern_ir::{ChannelOrder, ImageFormat, ImageKind};

use super::kind_of;
use crate::api::{
    buffer::{BUFFER_FLAGS, check_flags},
    prelude::*,
};

/// Those that the device has for images of this kind, to use in some way.
fn supported(platform: &Platform, kind: ImageKind) -> impl Iterator<Item = ImageFormat> {
    let all = platform.device.info().images.iter().flat_map(|limits| &limits.formats);
    all.copied().filter(move |format| format.order != ChannelOrder::Depth || kind.dimensions() == 2)
}

pub fn encode(format: ImageFormat) -> [cl_uint; 2] {
    [format.order.code(), format.ty.code()]
}

/// Refuses what is no format of OpenCL's, whichever the device has.
pub fn check_valid(format: Option<cl_image_format>) -> Result<[cl_uint; 2]> {
    let Some(cl_image_format { image_channel_order: order, image_channel_data_type: ty }) = format
    else {
        refuse!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "image_format is null");
    };
    #[allow(non_upper_case_globals, reason = "the name is the header's")]
    let is_rgb = matches!(order, CL_RGB | CL_RGBx);
    let is_valid = match ty {
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010 => is_rgb,
        CL_UNORM_INT_101010_2 => order == CL_RGBA,
        // A texel's size must be a power of two.
        CL_SNORM_INT8..=CL_FLOAT => (CL_R..=CL_ABGR).contains(&order) && order != CL_RGB,
        _ => false,
    };
    ensure!(
        is_valid,
        CL_INVALID_IMAGE_FORMAT_DESCRIPTOR,
        "the channel order {order:#x} and the channel type {ty:#x} make no format"
    );
    Ok([order, ty])
}

pub fn decode(platform: &Platform, kind: ImageKind, codes: [cl_uint; 2]) -> Result<ImageFormat> {
    supported(platform, kind).find(|&format| encode(format) == codes).ok_or_else(|| {
        let (name, [order, ty]) = (kind.name(), codes);
        error!(
            CL_IMAGE_FORMAT_NOT_SUPPORTED,
            "the device has no {name} of the channel order {order:#x} and the channel type {ty:#x}"
        )
    })
}

pub unsafe extern "C" fn get_supported(
    context: cl_context,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    room: cl_uint,
    formats: *mut cl_image_format,
    count: *mut cl_uint,
) -> cl_int {
    status("clGetSupportedImageFormats", || {
        let platform = Context::lookup(context)?.platform;
        check_flags(flags, BUFFER_FLAGS | CL_MEM_KERNEL_READ_AND_WRITE)?;
        let Some(kind) = kind_of(image_type) else {
            refuse!(CL_INVALID_VALUE, "{image_type:#x} is no type of image");
        };
        let is_wanted = !formats.is_null();
        ensure!(!is_wanted || room > 0, CL_INVALID_VALUE, "num_entries is 0, and there is a list");
        let info = platform.device.info();
        let may_write = |format: &ImageFormat| {
            (kind != ImageKind::ThreeD || info.has_extension("cl_khr_3d_image_writes"))
                && (!format.order.is_srgb(0) || info.has_extension("cl_khr_srgb_image_writes"))
        };
        let is_usable = |format: &ImageFormat| match flags & CL_MEM_KERNEL_READ_AND_WRITE {
            0 => flags & CL_MEM_READ_ONLY != 0 || may_write(format),
            _ => info.has_feature("__opencl_c_read_write_images") && may_write(format),
        };
        let all = Vec::from_iter(supported(platform, kind).filter(is_usable).map(encode));
        let listed = all.iter().take(if is_wanted { room as usize } else { 0 });
        for (index, &[image_channel_order, image_channel_data_type]) in listed.enumerate() {
            // SAFETY: `formats` has `room` elements.
            let place = unsafe { Out::new(formats.add(index)) };
            place.set(cl_image_format { image_channel_order, image_channel_data_type });
        }
        // SAFETY: `count` is null or writable.
        unsafe { Out::new(count) }.set(all.len() as cl_uint);
        Ok(())
    })
}
