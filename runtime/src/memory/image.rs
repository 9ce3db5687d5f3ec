//! Images: buffers that kernels see as texels.

use bytemuck::Pod;
use refkern_ir::{ImageFormat, ImageKind, ImageLayout};

use super::Buffer;
use crate::{Device, Error, ErrorKind, MemoryKind, Result, error::refuse};

/// A buffer with an image's layout. The host reads, writes, copies and fills it as that
/// [`buffer`](Self::buffer).
#[derive(Clone, Debug)]
pub struct Image {
    buffer: Buffer<u8>,
    layout: ImageLayout,
}

impl Image {
    /// An image whose first texel is the buffer's first element.
    pub fn over<T: Pod>(buffer: &Buffer<T>, layout: ImageLayout) -> Result<Image> {
        layout.check().map_err(refusal)?;
        let buffer = buffer.cast::<u8>()?;
        let (has, needs) = (buffer.len(), layout.bytes());
        if (has as u64) < needs {
            refuse!(Overrun, "the image needs {needs} bytes, and its buffer has {has}");
        }
        Ok(Image { buffer, layout })
    }

    /// The bytes that hold its texels.
    pub fn buffer(&self) -> &Buffer<u8> {
        &self.buffer
    }

    /// Its kind, its format and its size.
    pub fn layout(&self) -> ImageLayout {
        self.layout
    }
}

impl Device {
    /// An image in shared memory that nobody has written. `size` has the width, then the height and
    /// the depth if the kind has those, and last the layers of an array.
    pub fn image(&self, kind: ImageKind, format: ImageFormat, size: &[u32]) -> Result<Image> {
        let layout = self.image_layout(kind, format, size)?;
        Image::over(&self.alloc::<u8>(MemoryKind::Shared, layout.bytes() as usize)?, layout)
    }

    /// As [`image`](Self::image), with a copy of `texels`, which has them all with no gaps.
    pub fn image_from<T: Pod>(
        &self,
        kind: ImageKind,
        format: ImageFormat,
        size: &[u32],
        texels: &[T],
    ) -> Result<Image> {
        let layout = self.image_layout(kind, format, size)?;
        let (given, needs) = (size_of_val(texels), layout.bytes());
        if given as u64 != needs {
            refuse!(Argument, "an image of {size:?} {format} has {needs} bytes, not {given}");
        }
        Image::over(&self.alloc_from(MemoryKind::Shared, texels)?, layout)
    }

    fn image_layout(
        &self,
        kind: ImageKind,
        format: ImageFormat,
        size: &[u32],
    ) -> Result<ImageLayout> {
        let layout = ImageLayout::new(kind, format, size).map_err(refusal)?;
        self.info().check_image(&layout).map(|()| layout)
    }
}

fn refusal(why: String) -> Error {
    Error::new(ErrorKind::Argument, why)
}
