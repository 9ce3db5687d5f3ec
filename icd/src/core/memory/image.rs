//! Where an image's texels lie in its memory object.

use refkern_ir::{ImageKind, ImageLayout};

use super::{Layout, Placed};
use crate::core::error::{Result, ensure};

/// An image as the API describes it.
#[derive(Clone, Copy)]
pub struct Image {
    /// The pitch along an axis that it lacks spans those before.
    pub layout: ImageLayout,
    /// For a 1D array this is no pitch of the layout's, since its layers are slices.
    pub row_pitch: usize,
}

impl Image {
    /// Whether the API gives an image of this kind a slice pitch.
    pub fn has_slices(kind: ImageKind) -> bool {
        kind.is_array() || kind == ImageKind::ThreeD
    }

    /// It is 0 without slices.
    pub fn slice_pitch(&self) -> usize {
        let ImageLayout { kind, pitches, .. } = self.layout;
        if Image::has_slices(kind) { pitches[kind.axes() - 2] as usize } else { 0 }
    }

    /// With the gap after the last texel.
    pub fn bytes(&self) -> usize {
        self.layout.pitches[1] as usize * self.layout.size[2] as usize
    }

    pub fn size(&self) -> [usize; 3] {
        self.layout.size.map(|size| size as usize)
    }

    /// An origin or a region, with its texels along the first axis turned into bytes.
    pub fn in_bytes(&self, [x, y, z]: [usize; 3]) -> [usize; 3] {
        [x.saturating_mul(self.layout.format.texel_bytes()), y, z]
    }

    pub fn strides(&self) -> Layout {
        let [row_pitch, slice_pitch] = self.layout.pitches.map(|pitch| pitch as usize);
        Layout { row_pitch, slice_pitch }
    }

    /// A box of texels, none of whose sizes is 0.
    pub fn place(&self, origin: [usize; 3], region: [usize; 3]) -> Result<Placed> {
        let size = self.size();
        ensure!(
            (0..3).all(|axis| origin[axis].saturating_add(region[axis]) <= size[axis]),
            CL_INVALID_VALUE,
            "the region {region:?} at {origin:?} leaves an {} of {size:?}",
            self.layout.kind.name()
        );
        Ok(Placed::new(self.in_bytes(origin), self.strides(), self.in_bytes(region)))
    }
}
