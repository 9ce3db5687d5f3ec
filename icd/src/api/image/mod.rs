//! Images: their making, their descriptions, and the commands on them.

pub mod commands;
pub mod create;
pub mod formats;
pub mod info;

use refkern_ir::ImageKind;
use refkern_runtime::ImageLimits;

use super::prelude::*;

/// A profile may take images away.
pub fn limits(platform: &Platform) -> Result<&ImageLimits> {
    let limits = platform.device.info().images.as_ref();
    limits.ok_or_else(|| error!(CL_INVALID_OPERATION, "the device has no images or samplers"))
}

pub fn object_type(kind: ImageKind) -> cl_mem_object_type {
    match kind {
        ImageKind::OneD => CL_MEM_OBJECT_IMAGE1D,
        ImageKind::OneDBuffer => CL_MEM_OBJECT_IMAGE1D_BUFFER,
        ImageKind::OneDArray => CL_MEM_OBJECT_IMAGE1D_ARRAY,
        ImageKind::TwoD => CL_MEM_OBJECT_IMAGE2D,
        ImageKind::TwoDArray => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        ImageKind::ThreeD => CL_MEM_OBJECT_IMAGE3D,
    }
}

fn kind_of(wanted: cl_mem_object_type) -> Option<ImageKind> {
    ImageKind::ALL.into_iter().find(|&kind| object_type(kind) == wanted)
}

fn has_2d_from_buffer(platform: &Platform) -> bool {
    platform.device.info().has_extension("cl_khr_image2d_from_buffer")
}
