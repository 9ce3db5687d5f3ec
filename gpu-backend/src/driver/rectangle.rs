//! The driver's own commands for several rows of a `cl_mem`. They only enqueue.

use std::ptr::{null, null_mut};

use ocl::ffi::cl_mem;
use refkern_runtime::Result;

use super::{Session, api::call, buffer::Storage, transfer::Rows};

/// Rows that are inside their buffer, as those commands take them.
pub(super) struct Rectangle {
    object: cl_mem,
    origin: [usize; 3],
    region: [usize; 3],
    pitch: usize,
}

const START: [usize; 3] = [0; 3];

impl Rectangle {
    pub fn of(&Rows { buffer, offset, pitch, width, height }: &Rows) -> Option<Rectangle> {
        let Storage::Object(object) = &buffer.storage else { return None };
        (height > 1 && pitch >= width).then(|| Rectangle {
            object: object.raw(),
            origin: [offset % pitch, offset / pitch, 0],
            region: [width, height, 1],
            pitch,
        })
    }
}

impl Session {
    pub(super) fn enqueue_write_rectangle(&self, to: &Rectangle, packed: &[u8]) -> Result<()> {
        let (queue, from) = (self.queue.raw(), packed.as_ptr().cast());
        let [origin, start, region] = [&to.origin, &START, &to.region].map(|three| three.as_ptr());
        // SAFETY: `packed` has all the rows, and the caller finishes before it goes away.
        unsafe {
            call!(clEnqueueWriteBufferRect(
                queue,
                to.object,
                0,
                origin,
                start,
                region,
                to.pitch,
                0,
                0,
                0,
                from,
                0,
                null(),
                null_mut()
            ))
        }
    }

    pub(super) fn enqueue_read_rectangle(&self, from: &Rectangle, packed: &mut [u8]) -> Result<()> {
        let (queue, to) = (self.queue.raw(), packed.as_mut_ptr().cast());
        let [origin, start, region] =
            [&from.origin, &START, &from.region].map(|three| three.as_ptr());
        // SAFETY: as for a write.
        unsafe {
            call!(clEnqueueReadBufferRect(
                queue,
                from.object,
                0,
                origin,
                start,
                region,
                from.pitch,
                0,
                0,
                0,
                to,
                0,
                null(),
                null_mut()
            ))
        }
    }

    /// The two have one region, and lie in different buffers.
    pub(super) fn enqueue_copy_rectangle(&self, to: &Rectangle, from: &Rectangle) -> Result<()> {
        let [source, target, region] =
            [&from.origin, &to.origin, &to.region].map(|three| three.as_ptr());
        // SAFETY: the buffers are alive, and each list has three sizes.
        unsafe {
            call!(clEnqueueCopyBufferRect(
                self.queue.raw(),
                from.object,
                to.object,
                source,
                target,
                region,
                from.pitch,
                0,
                to.pitch,
                0,
                0,
                null(),
                null_mut()
            ))
        }
    }
}
