//! Typed views of allocations.

use std::{
    any::type_name,
    fmt,
    marker::PhantomData,
    ops::{Bound, Range, RangeBounds},
    sync::Arc,
};

use bytemuck::Pod;

use super::{Allocation, ReadGuard, Region, WriteGuard, guard};
use crate::{Device, MemoryKind, Result, error::refuse};

/// A run of `T`s in an allocation: a pointer with a length. Clones and slices share the
/// allocation, which is freed when the last of them, and the last command on it, is gone.
#[derive(Clone)]
pub struct Buffer<T> {
    pub(crate) view: View,
    len: usize,
    element: PhantomData<fn() -> T>,
}

/// A buffer without its type.
#[derive(Clone)]
pub(crate) struct View {
    pub allocation: Arc<Allocation>,
    /// The buffer's own bytes.
    pub bytes: Range<usize>,
    /// The bytes that a kernel may reach from it.
    pub window: Range<usize>,
    pub is_writable: bool,
    pub reports_stores: bool,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn whole(allocation: Arc<Allocation>, len: usize) -> Buffer<T> {
        let bytes = 0..allocation.len;
        let view = View {
            allocation,
            window: bytes.clone(),
            bytes,
            is_writable: true,
            reports_stores: false,
        };
        Buffer { view, len, element: PhantomData }
    }

    /// Plain host memory, taken over with no copy. It belongs to no device: any queue can copy
    /// and fill it without blocking, but no kernel can take it.
    pub fn plain(data: Vec<T>) -> Buffer<T>
    where
        T: Send + Sync,
    {
        let len = data.len();
        Buffer::whole(Allocation::plain(data), len)
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The kind of allocation; `None` for plain memory.
    pub fn kind(&self) -> Option<MemoryKind> {
        self.view.allocation.kind()
    }

    /// The device that allocated it; `None` for plain memory.
    pub fn device(&self) -> Option<&Device> {
        self.view.allocation.device()
    }

    /// Where kernels see the first element, on a device that has addresses. A launch can follow it
    /// only into memory that it is given; see
    /// [`LaunchOptions::reach`](crate::LaunchOptions::reach).
    pub fn address(&self) -> Option<u64> {
        Some(self.view.allocation.address? + self.view.bytes.start as u64)
    }

    /// Whether the checks are sure that nothing in its allocation has been written yet.
    pub fn is_unwritten(&self) -> bool {
        self.view.allocation.shadow.is_unwritten()
    }

    /// Makes the elements count as unwritten to the checks. They keep their values. Memory that was
    /// [wrapped](Device::wrap) forgets this once a launch has used it, and a device whose memory is
    /// not the host's does not follow what is written. It waits as [`write`](Self::write) does.
    pub fn mark_unwritten(&self) -> Result<()> {
        let View { allocation, bytes, is_writable, .. } = &self.view;
        if !is_writable {
            refuse!(Access, "the buffer is read-only");
        }
        let _lock = guard::take_lock(&self.view, true)?;
        if allocation.host_memory().is_none() || allocation.device().is_none() {
            return Ok(());
        }
        allocation.shadow.undefine(Region::row(bytes.clone()))
    }

    /// The runs of bytes that the checks count as unwritten, in whole or in part. They rise, and
    /// are counted from the first element. It waits as [`read`](Self::read) does.
    pub fn unwritten_bytes(&self) -> Result<Vec<Range<usize>>> {
        let _lock = guard::take_lock(&self.view, false)?;
        self.view.allocation.shadow.undefined_runs(self.view.bytes.clone())
    }

    /// Some of the elements. Copies, fills and guards stay inside them, but to a kernel this is
    /// a pointer into the allocation, which may step outside as in C.
    pub fn slice(&self, range: impl RangeBounds<usize>) -> Result<Buffer<T>> {
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&before) => before as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => self.len as u128,
        };
        if start > end || end > self.len as u128 {
            refuse!(Overrun, "{start}..{end} is not inside a buffer of {} elements", self.len);
        }
        let byte = |index: u128| self.view.bytes.start + index as usize * size_of::<T>();
        let view = View { bytes: byte(start)..byte(end), ..self.view.clone() };
        Ok(Buffer { view, len: (end - start) as usize, element: PhantomData })
    }

    /// A slice that kernels must stay inside too. An access elsewhere in the allocation is an
    /// `out-of-bounds` finding, and is carried out.
    pub fn sub_buffer(&self, range: impl RangeBounds<usize>) -> Result<Buffer<T>> {
        let mut part = self.slice(range)?;
        part.view.window = part.view.bytes.clone();
        Ok(part)
    }

    /// The same elements, for reading only. Commands that only read an allocation can run
    /// together, and beside the host's read guards.
    pub fn read_only(&self) -> Buffer<T> {
        Buffer { view: View { is_writable: false, ..self.view.clone() }, ..*self }
    }

    /// The same elements, which kernels must not write, as with `CL_MEM_READ_ONLY`. In a checked
    /// launch a store is a `const-write` finding, and is carried out.
    pub fn reporting_stores(&self) -> Buffer<T> {
        Buffer { view: View { reports_stores: true, ..self.view.clone() }, ..*self }
    }

    /// The same bytes as elements of another type.
    pub fn cast<U: Pod>(&self) -> Result<Buffer<U>> {
        let (start, bytes, name) = (self.view.bytes.start, self.view.bytes.len(), type_name::<U>());
        if bytes.checked_rem(size_of::<U>()) != Some(0) {
            refuse!(Argument, "{bytes} bytes are not a whole number of `{name}`s");
        }
        if !start.is_multiple_of(align_of::<U>()) {
            refuse!(Argument, "byte {start} of an allocation is not aligned for `{name}`");
        }
        Ok(Buffer { view: self.view.clone(), len: bytes / size_of::<U>(), element: PhantomData })
    }

    /// The elements, in place, for the host to read. Not for a device allocation.
    ///
    /// It first waits for the commands already submitted that may write the allocation; inside a
    /// host task, only for those that are running. If one failed and nobody has been told yet,
    /// this gives its error. Until the guard is dropped, no command writes the allocation.
    pub fn read(&self) -> Result<ReadGuard<T>> {
        ReadGuard::new(&self.view, self.len)
    }

    /// The elements, in place, for the host to change. As [`read`](Self::read), but it waits
    /// for, and holds off, the commands that only read as well. To the checks, all of the
    /// elements have now been written; take a [`slice`](Self::slice) first to write only some.
    pub fn write(&self) -> Result<WriteGuard<T>> {
        WriteGuard::new(&self.view, self.len)
    }

    /// A copy of the elements, from any kind of memory. It waits as [`read`](Self::read) does.
    pub fn to_vec(&self) -> Result<Vec<T>> {
        let Ok(mut copy) = bytemuck::try_zeroed_vec(self.len) else {
            refuse!(OutOfMemory, "the host cannot allocate {} bytes", self.view.bytes.len());
        };
        guard::copy_out(&self.view, bytemuck::cast_slice_mut(&mut copy))?;
        Ok(copy)
    }
}

impl fmt::Debug for View {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let View { allocation, bytes, .. } = self;
        write!(f, "bytes {bytes:?} of allocation {} ({:?})", allocation.lock.id, allocation.kind())
    }
}

impl<T> fmt::Debug for Buffer<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Buffer<{}>({:?})", type_name::<T>(), self.view)
    }
}
