//! Where an image's texels lie.

use serde::{Deserialize, Serialize};

use super::{ChannelOrder, ImageFormat, ImageKind, ImageQuery};

/// An image, but for its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ImageLayout {
    /// Its dimensions.
    pub kind: ImageKind,
    /// Its texels.
    pub format: ImageFormat,
    /// The texels along each [axis](ImageKind::axes), and 1 for those that it lacks.
    pub size: [u32; 3],
    /// The bytes from one texel to the next along the second axis, and along the third.
    pub pitches: [u64; 2],
}

impl ImageLayout {
    /// No axis is longer, so that a `float` can address every texel but those of a buffer.
    const MAX_SIZE: u32 = 1 << 24;

    /// An image with no gaps, and with a size for each of its axes.
    pub fn new(kind: ImageKind, format: ImageFormat, size: &[u32]) -> Result<ImageLayout, String> {
        let (name, axes) = (kind.name(), kind.axes());
        if size.len() != axes {
            let s = if axes == 1 { "" } else { "s" };
            return Err(format!("an {name} has {axes} size{s}, not {}", size.len()));
        }
        let size = std::array::from_fn(|axis| size.get(axis).copied().unwrap_or(1));
        let row = u64::from(size[0]) * format.texel_bytes() as u64;
        let layout =
            ImageLayout { kind, format, size, pitches: [row, row.saturating_mul(size[1].into())] };
        layout.check().map(|()| layout)
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        let ImageLayout { kind, format, size, pitches } = *self;
        let (own, absent) = size.split_at(kind.axes());
        let most = if kind == ImageKind::OneDBuffer { i32::MAX as u32 } else { Self::MAX_SIZE };
        if !format.exists() {
            return Err(format!("OpenCL has no format {format}"));
        }
        if format.order == ChannelOrder::Depth && kind.dimensions() != 2 {
            return Err(format!("an {} cannot hold depths", kind.name()));
        }
        if own.iter().any(|size| !(1..=most).contains(size)) || absent.iter().any(|&one| one != 1) {
            return Err(format!("an image's sizes are from 1 to {most}, not {own:?}"));
        }
        let mut least = u128::from(size[0]) * format.texel_bytes() as u128;
        for axis in 1..kind.axes() {
            let pitch = pitches[axis - 1];
            if u128::from(pitch) < least {
                return Err(format!("a pitch of {pitch} bytes is less than the {least} it spans"));
            }
            least = u128::from(pitch) * u128::from(size[axis]);
        }
        if least >> 62 == 0 {
            Ok(())
        } else {
            Err(format!("an image of {least} bytes is too large"))
        }
    }

    /// The bytes from the first texel to this one.
    pub fn offset(&self, [x, y, z]: [u32; 3]) -> u64 {
        u64::from(x) * self.format.texel_bytes() as u64
            + u64::from(y) * self.pitches[0]
            + u64::from(z) * self.pitches[1]
    }

    /// The texel that holds the byte at this offset, or that comes before the gap that does.
    pub fn texel_at(&self, mut offset: u64) -> [u32; 3] {
        let steps = [self.format.texel_bytes() as u64, self.pitches[0], self.pitches[1]];
        let mut texel = [0; 3];
        for axis in (0..self.kind.axes()).rev() {
            texel[axis] = (offset / steps[axis]).min(u64::from(self.size[axis]) - 1) as u32;
            offset -= u64::from(texel[axis]) * steps[axis];
        }
        texel
    }

    /// The bytes from the start of the first texel to the end of the last.
    pub fn bytes(&self) -> u64 {
        self.offset(self.size.map(|size| size - 1)) + self.format.texel_bytes() as u64
    }

    /// What a kernel is told.
    pub fn answer(&self, query: ImageQuery) -> u32 {
        match query {
            ImageQuery::ChannelOrder => self.format.order.code(),
            ImageQuery::ChannelType => self.format.ty.code(),
            _ => query.axis(self.kind).map_or(1, |axis| self.size[axis]),
        }
    }
}
