//! The host's access to allocations.

use std::{
    any::type_name,
    fmt,
    ops::{Deref, DerefMut},
    ptr::NonNull,
};

use bytemuck::Pod;

use super::{Region, View};
use crate::{
    MemoryKind, Result,
    backend::{Copy2d, CopySource, CopyTarget, HostMemory},
    error::refuse,
    scheduler::HostLock,
};

/// A buffer's elements, which nothing changes while this lives.
pub struct ReadGuard<T> {
    elements: NonNull<[T]>,
    _access: Access,
}

/// A buffer's elements, which nothing else touches while this lives.
pub struct WriteGuard<T>(ReadGuard<T>);

impl<T: Pod> ReadGuard<T> {
    pub(super) fn new(view: &View, len: usize) -> Result<ReadGuard<T>> {
        ReadGuard::open(view, len, false)
    }

    fn open(view: &View, len: usize, writes: bool) -> Result<ReadGuard<T>> {
        if view.allocation.kind() == Some(MemoryKind::Device) {
            refuse!(Access, "the host cannot access a device allocation in place; copy it instead");
        }
        let (access, start) = Access::open(view, writes)?;
        if !start.cast::<T>().is_aligned() {
            refuse!(Access, "the memory is not aligned for `{}`", type_name::<T>());
        }
        let elements = NonNull::slice_from_raw_parts(start.cast(), len);
        Ok(ReadGuard { elements, _access: access })
    }
}

impl<T: Pod> WriteGuard<T> {
    pub(super) fn new(view: &View, len: usize) -> Result<WriteGuard<T>> {
        if !view.is_writable {
            refuse!(Access, "the buffer is read-only");
        }
        let guard = ReadGuard::open(view, len, true)?;
        view.allocation.shadow.define(Region::row(view.bytes.clone()))?;
        Ok(WriteGuard(guard))
    }
}

impl<T> Deref for ReadGuard<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: the elements are aligned `Pod`s, which `_access` keeps alive and locked.
        unsafe { self.elements.as_ref() }
    }
}

impl<T> Deref for WriteGuard<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for WriteGuard<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for reading, and this guard's lock is exclusive.
        unsafe { self.0.elements.as_mut() }
    }
}

impl<T: fmt::Debug> fmt::Debug for ReadGuard<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl<T: fmt::Debug> fmt::Debug for WriteGuard<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A view's bytes, locked and brought to the host.
struct Access {
    view: View,
    route: Route,
    _lock: HostLock,
}

enum Route {
    /// The memory is the host's own.
    Direct,
    Mapped,
    /// The host works on a copy.
    Staged {
        copy: HostMemory,
        writes: bool,
    },
}

impl Access {
    fn open(view: &View, writes: bool) -> Result<(Access, NonNull<u8>)> {
        let lock = take_lock(view, writes)?;
        let (route, base, offset) = if let Some(span) = view.allocation.host_span() {
            (Route::Direct, span.start, view.bytes.start)
        } else if let Some(base) = view.allocation.map(writes)? {
            (Route::Mapped, base, view.bytes.start)
        } else {
            let mut copy = HostMemory::zeroed(view.bytes.len())?;
            download(view, copy.bytes_mut())?;
            let base = copy.span().start;
            (Route::Staged { copy, writes }, base, 0)
        };
        // SAFETY: a view lies inside its allocation, all of which the span or the mapping covers.
        let start = unsafe { base.add(offset) };
        Ok((Access { view: view.clone(), route, _lock: lock }, start))
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        let result = match &mut self.route {
            Route::Direct | Route::Staged { writes: false, .. } => Ok(()),
            Route::Mapped => self.view.allocation.unmap(),
            Route::Staged { copy, .. } => upload(copy.bytes_mut(), &self.view),
        };
        if let Err(error) = result {
            self.view.allocation.lock.failure.defer(error);
        }
    }
}

/// Copies a view's bytes out, once the commands that write them are done.
pub(super) fn copy_out(view: &View, to: &mut [u8]) -> Result<()> {
    let _lock = take_lock(view, false)?;
    download(view, to)
}

pub(super) fn take_lock(view: &View, writes: bool) -> Result<HostLock> {
    let lock = HostLock::take(view.allocation.claim(writes))?;
    view.allocation.lock.failure.deliver()?;
    Ok(lock)
}

fn download(View { allocation, bytes, .. }: &View, to: &mut [u8]) -> Result<()> {
    let from = CopySource::Memory(allocation.memory());
    let copy = Copy2d::row(CopyTarget::Host(to), 0, from, bytes.start, bytes.len());
    match allocation.device() {
        _ if bytes.is_empty() => Ok(()),
        Some(device) => device.backend().copy(copy),
        None => copy.run_on_host(),
    }
}

fn upload(from: &[u8], View { allocation, bytes, .. }: &View) -> Result<()> {
    let to = CopyTarget::Memory(allocation.memory());
    let copy = Copy2d::row(to, bytes.start, CopySource::Host(from), 0, bytes.len());
    allocation.device().filter(|_| !bytes.is_empty()).map_or(Ok(()), |d| d.backend().copy(copy))
}
