//! One allocation.

use std::{
    ptr::NonNull,
    sync::{Arc, Mutex},
};

use bytemuck::Pod;

use super::Definedness;
use crate::{
    Device, MemoryKind, Result,
    backend::{HostMemory, HostSpan, Memory},
    error::refuse,
    scheduler::{Claim, Lock},
    sync::lock,
};

/// Memory that lives as long as any buffer, guard or command refers to it.
pub(crate) struct Allocation {
    // Declared first, so that it is dropped before its home.
    memory: Box<dyn Memory>,
    pub len: usize,
    /// Where kernels see it.
    pub address: Option<u64>,
    pub lock: Arc<Lock>,
    pub shadow: Definedness,
    /// The span that the backend mapped, and how many guards use it.
    mapping: Mutex<Option<(HostSpan, usize)>>,
    home: Home,
}

enum Home {
    Device(Device, MemoryKind),
    StandIn(Device),
    Plain { _vec: Box<dyn Send + Sync> },
}

impl Allocation {
    /// Unless it `is_tracked` it may be written unseen, so all its bits count as defined.
    pub fn on(
        device: &Device,
        kind: MemoryKind,
        memory: Box<dyn Memory>,
        len: usize,
        is_tracked: bool,
    ) -> Result<Arc<Allocation>> {
        let address = memory.address();
        let home = Home::Device(device.clone(), kind);
        let allocation = Allocation::new(memory, len, address, home, is_tracked);
        if allocation.host_span().is_some_and(|span| span.len < len) {
            refuse!(Device, "the backend allocated fewer than the {len} bytes that were asked for");
        }
        if let Some(address) = address {
            device.addresses().insert(address, &allocation);
        }
        Ok(allocation)
    }

    /// Host memory that kernels see at `address`. The device does not list it, so it may stand in
    /// for allocations that are listed there.
    pub fn stand_in(device: &Device, span: HostSpan, address: u64) -> Arc<Allocation> {
        let (len, home) = (span.len, Home::StandIn(device.clone()));
        Allocation::new(Box::new(HostMemory::wrapping(span)), len, Some(address), home, false)
    }

    pub fn plain<T: Pod + Send + Sync>(mut vec: Vec<T>) -> Arc<Allocation> {
        let len = size_of_val(vec.as_slice());
        let start = NonNull::new(vec.as_mut_ptr()).unwrap_or(NonNull::dangling()).cast();
        // SAFETY: a `Pod`'s bytes are initialised, and the vector is kept, untouched, in `home`.
        let memory = HostMemory::wrapping(unsafe { HostSpan::new(start, len) });
        Allocation::new(Box::new(memory), len, None, Home::Plain { _vec: Box::new(vec) }, false)
    }

    fn new(
        memory: Box<dyn Memory>,
        len: usize,
        address: Option<u64>,
        home: Home,
        is_tracked: bool,
    ) -> Arc<Self> {
        let (lock, mapping) = (Lock::new(), Mutex::default());
        // Only engines in host memory follow definedness.
        let is_on_host = (&*memory as &dyn std::any::Any).is::<HostMemory>();
        let shadow = Definedness::new(len, is_tracked && is_on_host);
        Arc::new(Allocation { memory, len, address, lock, shadow, mapping, home })
    }

    pub fn memory(&self) -> &dyn Memory {
        &*self.memory
    }

    /// The memory, where it is the host's own.
    pub fn host_memory(&self) -> Option<&HostMemory> {
        (self.memory() as &dyn std::any::Any).downcast_ref()
    }

    pub fn host_span(&self) -> Option<&HostSpan> {
        self.host_memory().map(HostMemory::span)
    }

    pub fn device(&self) -> Option<&Device> {
        match &self.home {
            Home::Device(device, _) | Home::StandIn(device) => Some(device),
            Home::Plain { .. } => None,
        }
    }

    pub fn kind(&self) -> Option<MemoryKind> {
        match self.home {
            Home::Device(_, kind) => Some(kind),
            Home::StandIn(_) => Some(MemoryKind::Host),
            Home::Plain { .. } => None,
        }
    }

    pub fn claim(&self, writes: bool) -> Claim {
        Claim { lock: Arc::clone(&self.lock), writes }
    }

    /// The first byte, if the backend can map it. The caller holds the lock, so guards that
    /// share a mapping all read.
    pub fn map(&self, for_writing: bool) -> Result<Option<NonNull<u8>>> {
        let mut mapping = lock(&self.mapping);
        if mapping.is_none() {
            let span = self.memory.map(for_writing)?;
            if span.as_ref().is_some_and(|span| span.len < self.len) {
                self.memory.unmap()?;
                refuse!(Device, "the backend mapped only a part of the allocation");
            }
            *mapping = span.map(|span| (span, 0));
        }
        let Some((span, users)) = mapping.as_mut() else { return Ok(None) };
        *users += 1;
        Ok(Some(span.start))
    }

    pub fn unmap(&self) -> Result<()> {
        let mut mapping = lock(&self.mapping);
        let last = mapping.take_if(|(_, users)| {
            *users -= 1;
            *users == 0
        });
        last.map_or(Ok(()), |_| self.memory.unmap())
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let (Home::Device(device, _), Some(address)) = (&self.home, self.address) {
            device.addresses().free(address);
        }
    }
}
