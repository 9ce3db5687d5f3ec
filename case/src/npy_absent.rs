//! Takes the place of `npy.rs` without the `npy` feature. A case that names an array is refused.

use std::{io, path::Path};

use refkern_ir::Scalar;

use crate::Buffer;

/// No array is ever opened.
pub(crate) enum Array {}

impl Array {
    pub(crate) fn open(path: &Path) -> io::Result<Array> {
        let path = path.display();
        Err(io::Error::other(format!("{path}: refkern was built without its `npy` feature")))
    }

    pub(crate) fn len_of(&self, _: Scalar) -> io::Result<u64> {
        match *self {}
    }

    pub(crate) fn visit(self, _: &Buffer, _: impl FnMut(usize, u64)) -> io::Result<()> {
        match self {}
    }
}
