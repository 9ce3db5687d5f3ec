//! Device memory: SVM where the device has it, and otherwise `cl_mem`.

use std::{
    ffi::c_void,
    ptr::{self, null, null_mut},
    sync::Arc,
};

use ocl::ffi;
use refkern_runtime::{Error, ErrorKind, Result};

use super::{
    Session,
    api::{Owned, call, create},
};

/// SVM's default alignment: the size of the largest vector.
const SVM_GRAIN: usize = 128;

/// One allocation.
pub(super) struct Buffer {
    pub storage: Storage,
    pub len: usize,
}

pub(super) enum Storage {
    Svm(Svm),
    Object(Owned),
}

pub(super) struct Svm {
    start: *mut c_void,
    context: Arc<Owned>,
}

// SAFETY: the memory belongs to no thread, and is reached only through the driver.
unsafe impl Send for Svm {}

impl Svm {
    pub fn at(&self, offset: usize) -> *mut c_void {
        self.start.wrapping_byte_add(offset)
    }
}

impl Drop for Svm {
    fn drop(&mut self) {
        // SAFETY: it came from this context, and every request waits for its own commands.
        unsafe { ffi::clSVMFree(self.context.raw(), self.start) }
    }
}

impl Buffer {
    pub fn address(&self) -> Option<u64> {
        match &self.storage {
            Storage::Svm(svm) => Some(svm.start.expose_provenance() as u64),
            Storage::Object(_) => None,
        }
    }
}

/// The commands below only enqueue. Their callers keep every range inside its buffer, and
/// [`finish`](Session::finish) before the host's bytes go away.
impl Session {
    pub(super) fn allocate_object(&self, len: usize) -> Result<Buffer> {
        let (context, flags) = (self.context.raw(), ffi::CL_MEM_READ_WRITE);
        // SAFETY: the context is alive, and there is no host pointer.
        let object = unsafe {
            create!(clCreateBuffer(context, flags, len, null_mut()), clReleaseMemObject)
        }?;
        Ok(Buffer { storage: Storage::Object(object), len })
    }

    pub(super) fn allocate(&self, len: usize) -> Result<Buffer> {
        if !self.device.info.has_addresses {
            return self.allocate_object(len);
        }
        let (context, flags) = (self.context.raw(), ffi::CL_MEM_READ_WRITE);
        // NVIDIA's driver refused 25 bytes.
        let rounded = len.next_multiple_of(SVM_GRAIN);
        // SAFETY: the context is alive, and its device has SVM.
        let start = unsafe { ffi::clSVMAlloc(context, flags, rounded, 0) };
        if start.is_null() {
            let message = format!("{} cannot allocate {len} bytes", self.device.info.name);
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        }
        Ok(Buffer { storage: Storage::Svm(Svm { start, context: self.context.clone() }), len })
    }

    pub(super) fn enqueue_write(&self, to: &Buffer, at: usize, bytes: &[u8]) -> Result<()> {
        let (queue, from, len) = (self.queue.raw(), bytes.as_ptr().cast(), bytes.len());
        // SAFETY: see the note on this `impl`.
        unsafe {
            match &to.storage {
                Storage::Svm(to) => self.enqueue_svm_copy(to.at(at), from, len),
                Storage::Object(to) => {
                    call!(clEnqueueWriteBuffer(
                        queue,
                        to.raw(),
                        0,
                        at,
                        len,
                        from,
                        0,
                        null(),
                        null_mut()
                    ))
                }
            }
        }
    }

    pub(super) fn enqueue_read(&self, from: &Buffer, at: usize, bytes: &mut [u8]) -> Result<()> {
        let (queue, to, len) = (self.queue.raw(), bytes.as_mut_ptr().cast(), bytes.len());
        // SAFETY: see the note on this `impl`.
        unsafe {
            match &from.storage {
                Storage::Svm(from) => self.enqueue_svm_copy(to, from.at(at), len),
                Storage::Object(from) => {
                    call!(clEnqueueReadBuffer(
                        queue,
                        from.raw(),
                        0,
                        at,
                        len,
                        to,
                        0,
                        null(),
                        null_mut()
                    ))
                }
            }
        }
    }

    pub(super) fn enqueue_copy(
        &self,
        (to, to_at): (&Buffer, usize),
        (from, from_at): (&Buffer, usize),
        len: usize,
    ) -> Result<()> {
        // SAFETY: see the note on this `impl`.
        unsafe {
            match (&to.storage, &from.storage) {
                (Storage::Svm(to), Storage::Svm(from)) => {
                    self.enqueue_svm_copy(to.at(to_at), from.at(from_at), len)
                }
                (Storage::Object(to), Storage::Object(from)) => {
                    let (queue, to, from) = (self.queue.raw(), to.raw(), from.raw());
                    call!(clEnqueueCopyBuffer(
                        queue,
                        from,
                        to,
                        from_at,
                        to_at,
                        len,
                        0,
                        null(),
                        null_mut()
                    ))
                }
                _ => Err(Error::new(ErrorKind::Argument, "the buffers are of two devices")),
            }
        }
    }

    /// # Safety
    /// Both sides must have `len` bytes until the queue is finished.
    unsafe fn enqueue_svm_copy(
        &self,
        to: *mut c_void,
        from: *const c_void,
        len: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            call!(clEnqueueSVMMemcpy(self.queue.raw(), 0, to, from, len, 0, null(), null_mut()))
        }
    }

    /// The pattern's size is a power of two up to 128, and divides `at` and `len`.
    pub(super) fn enqueue_fill(
        &self,
        to: &Buffer,
        at: usize,
        len: usize,
        pattern: &[u8],
    ) -> Result<()> {
        let (queue, size, pattern) = (self.queue.raw(), pattern.len(), pattern.as_ptr().cast());
        // SAFETY: see the note on this `impl`.
        unsafe {
            match &to.storage {
                Storage::Svm(to) => {
                    call!(clEnqueueSVMMemFill(
                        queue,
                        to.at(at),
                        pattern,
                        size,
                        len,
                        0,
                        null(),
                        null_mut()
                    ))
                }
                Storage::Object(to) => {
                    let to = to.raw();
                    call!(clEnqueueFillBuffer(
                        queue,
                        to,
                        pattern,
                        size,
                        at,
                        len,
                        0,
                        null(),
                        null_mut()
                    ))
                }
            }
        }
    }

    /// Hands SVM to the host; other memory is never mapped.
    pub(super) fn map(&self, buffer: &Buffer, for_writing: bool) -> Result<()> {
        let Storage::Svm(svm) = &buffer.storage else { return Ok(()) };
        let flags = ffi::CL_MAP_READ | if for_writing { ffi::CL_MAP_WRITE } else { 0 };
        let (queue, len) = (self.queue.raw(), buffer.len);
        // SAFETY: the range is the whole allocation.
        unsafe { call!(clEnqueueSVMMap(queue, 1, flags, svm.start, len, 0, null(), null_mut())) }
    }

    pub(super) fn unmap(&self, buffer: &Buffer) -> Result<()> {
        let Storage::Svm(svm) = &buffer.storage else { return Ok(()) };
        // SAFETY: the runtime unmaps only what it mapped.
        self.finish(unsafe {
            call!(clEnqueueSVMUnmap(self.queue.raw(), svm.start, 0, null(), null_mut()))
        })
    }

    /// The rest of a `cl_mem`, from `origin` on.
    pub(super) fn sub_buffer(&self, whole: &Owned, origin: usize, len: usize) -> Result<Owned> {
        let region = ffi::cl_buffer_region { origin, size: len.saturating_sub(origin) };
        let (kind, region) = (ffi::CL_BUFFER_CREATE_TYPE_REGION, ptr::from_ref(&region).cast());
        // SAFETY: the region outlives the call, and the driver checks it.
        let part = unsafe {
            create!(
                clCreateSubBuffer(whole.raw(), ffi::CL_MEM_READ_WRITE, kind, region),
                clReleaseMemObject
            )
        };
        part.map_err(|error| {
            let message = format!(
                "without SVM, the original source cannot take a pointer {origin} bytes into a \
                 buffer, though emitted code can: {error}"
            );
            Error::new(ErrorKind::Unsupported, message)
        })
    }
}
