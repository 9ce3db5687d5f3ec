//! Devices: where kernels, memory and queues come from.

use std::{fmt, ptr::NonNull, sync::Arc};

use bytemuck::Pod;

use crate::{
    Buffer, DeviceInfo, Instance, Kernel, MemoryKind, Program, Queue, Result,
    backend::{Backend, Copy2d, CopySource, CopyTarget, HostSpan},
    error::refuse,
    memory::{AddressMap, Allocation},
};

/// A backend, ready for use. Clones are the same device, and all that it makes keeps it alive.
#[derive(Clone)]
pub struct Device(Arc<Shared>);

struct Shared {
    backend: Arc<dyn Backend>,
    addresses: AddressMap,
}

/// What a device knows of an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct PointerInfo {
    /// The kind of the allocation that holds it.
    pub kind: MemoryKind,
    /// The address of the allocation's first byte.
    pub base: u64,
    /// The allocation's size in bytes.
    pub size: usize,
}

impl Device {
    /// The device that this backend drives.
    pub fn new(backend: impl Backend) -> Device {
        Device::from_arc(Arc::new(backend))
    }

    /// The same, for a backend that the caller keeps using or knows only as `dyn Backend`.
    pub fn from_arc(backend: Arc<dyn Backend>) -> Device {
        Device(Arc::new(Shared { backend, addresses: AddressMap::default() }))
    }

    /// The device's identity and limits.
    pub fn info(&self) -> &DeviceInfo {
        self.0.backend.info()
    }

    /// Compiles the program's kernel of this name.
    pub fn kernel(&self, program: &Program, name: &str) -> Result<Kernel> {
        self.instance(program).kernel(name)
    }

    /// The program on this device: what all the kernels that it compiles from the program share.
    pub fn instance(&self, program: &Program) -> Instance {
        Instance::new(self, program)
    }

    /// A queue whose commands run one after another.
    pub fn queue(&self) -> Queue {
        Queue::new(self, true)
    }

    /// A queue whose commands are ordered only by the events that they are given.
    pub fn out_of_order_queue(&self) -> Queue {
        Queue::new(self, false)
    }

    /// Allocates `len` elements that nobody has written, and that read as zero.
    pub fn alloc<T: Pod>(&self, kind: MemoryKind, len: usize) -> Result<Buffer<T>> {
        let bytes = self.checked_size::<T>(len)?;
        let memory = self.backend().allocate(kind, bytes.max(1))?;
        Ok(Buffer::whole(Allocation::on(self, kind, memory, bytes, true)?, len))
    }

    /// Allocates a copy of `data`.
    pub fn alloc_from<T: Pod>(&self, kind: MemoryKind, data: &[T]) -> Result<Buffer<T>> {
        let buffer = self.alloc(kind, data.len())?;
        let bytes: &[u8] = bytemuck::cast_slice(data);
        if !bytes.is_empty() {
            let to = CopyTarget::Memory(buffer.view.allocation.memory());
            self.backend().copy(Copy2d::row(to, 0, CopySource::Host(bytes), 0, bytes.len()))?;
            buffer.view.allocation.shadow.define_all();
        }
        Ok(buffer)
    }

    /// Makes the caller's own memory a host allocation, with no copy.
    ///
    /// # Safety
    /// The `len` elements at `start` must be initialised and writable, and stay so until every
    /// buffer and guard made from them is dropped and every command on them has ended. They must
    /// not be touched from outside while a command or a guard is using them, nor wrapped twice.
    pub unsafe fn wrap<T: Pod>(&self, start: NonNull<T>, len: usize) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the bytes.
        unsafe { self.wrap_as(start, len, false) }
    }

    /// As [`wrap`](Self::wrap), for memory that only commands and guards will write. It counts as
    /// unwritten until they do, as a new allocation does.
    ///
    /// # Safety
    /// As for [`wrap`](Self::wrap).
    pub unsafe fn wrap_unwritten<T: Pod>(
        &self,
        start: NonNull<T>,
        len: usize,
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the bytes.
        unsafe { self.wrap_as(start, len, true) }
    }

    /// Makes the caller's own bytes a stand-in for the memory at `address`: kernels see them there,
    /// and [`pointer_info`](Self::pointer_info) does not know them. It is for the engines that
    /// compute in host memory, and the bytes may be those of other wrapped buffers.
    ///
    /// # Safety
    /// As for [`wrap`](Self::wrap), and no guard of another buffer may hold the bytes meanwhile.
    /// `start` and `address` must be equal modulo 128, so that what is aligned for a kernel is
    /// aligned.
    pub unsafe fn stand_in(&self, start: NonNull<u8>, len: usize, address: u64) -> Buffer<u8> {
        // SAFETY: the caller vouches for the bytes.
        let span = unsafe { HostSpan::new(start, len) };
        Buffer::whole(Allocation::stand_in(self, span, address), len)
    }

    unsafe fn wrap_as<T: Pod>(
        &self,
        start: NonNull<T>,
        len: usize,
        is_tracked: bool,
    ) -> Result<Buffer<T>> {
        let bytes = self.checked_size::<T>(len)?;
        if bytes == 0 {
            return self.alloc(MemoryKind::Host, len);
        }
        // SAFETY: the caller vouches for the bytes.
        let memory = self.backend().wrap(unsafe { HostSpan::new(start.cast(), bytes) })?;
        Ok(Buffer::whole(Allocation::on(self, MemoryKind::Host, memory, bytes, is_tracked)?, len))
    }

    /// Describes the live allocation of this device's that holds `address`, if one does.
    pub fn pointer_info(&self, address: u64) -> Option<PointerInfo> {
        let (allocation, offset) = self.0.addresses.find(address)?;
        let (kind, base) = (allocation.kind()?, address - offset as u64);
        Some(PointerInfo { kind, base, size: allocation.len })
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.0.backend
    }

    pub(crate) fn addresses(&self) -> &AddressMap {
        &self.0.addresses
    }

    fn checked_size<T>(&self, len: usize) -> Result<usize> {
        let bytes = len as u128 * size_of::<T>() as u128;
        let DeviceInfo { name, max_allocation_bytes: limit, .. } = self.info();
        if bytes > (*limit).into() {
            refuse!(Limit, "a buffer of {bytes} bytes is past {name}'s limit of {limit} bytes");
        }
        Ok(bytes as usize)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Device) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Device {}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Device").field(&self.info().name).finish()
    }
}
