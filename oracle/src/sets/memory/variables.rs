//! What program-scope variables hold when a launch starts.

use std::collections::TryReserveError;

use refkern_ir::Scalar;

use super::Buffer;
use crate::sets::value::{ObjectId, Set};

/// The contents of a module's globals, in order. Those of a constant are empty.
#[derive(Clone, Default)]
pub(crate) struct Variables {
    /// The object that their pointers take the first global for.
    pub first: ObjectId,
    pub contents: Vec<Contents>,
}

#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub bytes: Vec<u8>,
    /// What stands in place of some of those.
    pub values: Vec<Placed>,
    pub is_lost: bool,
}

/// A set of `size` bytes, at its offset in an object.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Placed {
    pub offset: u64,
    pub size: u8,
    pub scalar: Option<Scalar>,
    pub set: Set,
}

impl Variables {
    /// Memory for the global at this index, in a launch whose first global is the object `first`.
    pub fn buffer<'a>(
        &self,
        index: usize,
        first: ObjectId,
        is_lost: bool,
    ) -> Result<Buffer<'a>, TryReserveError> {
        let contents = &self.contents[index];
        let (bytes, len) = (contents.bytes.clone().into(), contents.bytes.len());
        let mut buffer = Buffer::new(Some(bytes), is_lost || contents.is_lost);
        buffer.add_pages(len)?;
        for &value in &contents.values {
            let globals = self.first..self.first + self.contents.len() as ObjectId;
            let set = match value.set.pointer() {
                Some(mut pointer) if globals.contains(&pointer.object) => {
                    pointer.object = pointer.object - self.first + first;
                    pointer.into()
                }
                // The other objects were an earlier launch's.
                Some(_) => Set::Any,
                None => value.set,
            };
            buffer.put(Placed { set, ..value }, None);
        }
        Ok(buffer)
    }

    /// Takes what a launch left in `buffers`, which start at the object `first`.
    pub fn keep(&mut self, buffers: &[Buffer<'_>], first: ObjectId) {
        self.first = first;
        for (contents, buffer) in self.contents.iter_mut().zip(buffers) {
            (contents.values, contents.is_lost) = (buffer.values(), buffer.is_lost());
        }
    }
}
