//! Working memory that is aligned for any vector.

use bytemuck::{Pod, Zeroable};
use refkern_runtime::{Error, ErrorKind, Result};

pub struct Aligned(Box<[Line]>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(128))]
struct Line([u8; 128]);

impl Aligned {
    pub fn zeroed(bytes: usize) -> Result<Aligned> {
        bytemuck::try_zeroed_slice_box(bytes.div_ceil(128)).map(Aligned).map_err(|()| {
            Error::new(
                ErrorKind::OutOfMemory,
                format!("no room for the launch's {bytes} bytes of working memory"),
            )
        })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}
