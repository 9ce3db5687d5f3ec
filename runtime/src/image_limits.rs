//! The images that a device can have.

use refkern_ir::{ImageFormat, ImageKind, ImageLayout};
use serde::{Deserialize, Serialize};

use crate::{DeviceInfo, Result, error::refuse};

/// A device's formats, and its largest images.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImageLimits {
    /// The greatest width and height, in one dimension or two.
    pub max_2d_size: [u32; 2],
    /// The greatest width, height and depth, in three.
    pub max_3d_size: [u32; 3],
    /// The most layers of an array.
    pub max_layers: u32,
    /// The most texels of an `image1d_buffer`.
    pub max_buffer_texels: u32,
    /// The formats that kernels can use in some way.
    pub formats: Vec<ImageFormat>,
}

/// Those of refkern's own engines.
impl Default for ImageLimits {
    fn default() -> ImageLimits {
        ImageLimits {
            max_2d_size: [16384; 2],
            max_3d_size: [2048; 3],
            max_layers: 2048,
            max_buffer_texels: 1 << 27,
            formats: ImageFormat::all().collect(),
        }
    }
}

impl ImageLimits {
    /// The greatest size along each axis of an image of this kind.
    pub fn max_size(&self, kind: ImageKind) -> [u32; 3] {
        let ([width, height], layers) = (self.max_2d_size, self.max_layers);
        match kind {
            ImageKind::OneD => [width, 1, 1],
            ImageKind::OneDBuffer => [self.max_buffer_texels, 1, 1],
            ImageKind::OneDArray => [width, layers, 1],
            ImageKind::TwoD => [width, height, 1],
            ImageKind::TwoDArray => [width, height, layers],
            ImageKind::ThreeD => self.max_3d_size,
        }
    }

    /// What both allow.
    pub(crate) fn within(mut self, other: &ImageLimits) -> ImageLimits {
        self.max_2d_size = std::array::from_fn(|d| self.max_2d_size[d].min(other.max_2d_size[d]));
        self.max_3d_size = std::array::from_fn(|d| self.max_3d_size[d].min(other.max_3d_size[d]));
        self.max_layers = self.max_layers.min(other.max_layers);
        self.max_buffer_texels = self.max_buffer_texels.min(other.max_buffer_texels);
        self.formats.retain(|format| other.formats.contains(format));
        self
    }
}

impl DeviceInfo {
    /// Fails if the device cannot have this image.
    pub fn check_image(&self, layout: &ImageLayout) -> Result<()> {
        let (name, ImageLayout { kind, format, size, .. }) = (&self.name, *layout);
        let Some(limits) = &self.images else { refuse!(Unsupported, "{name} has no images") };
        if !limits.formats.contains(&format) {
            refuse!(Unsupported, "{name} has no images of {format}");
        }
        let (size, most) = (&size[..kind.axes()], &limits.max_size(kind)[..kind.axes()]);
        if size.iter().zip(most).any(|(size, most)| size > most) {
            refuse!(Limit, "an {} of {size:?} is past {name}'s limit of {most:?}", kind.name());
        }
        Ok(())
    }
}
