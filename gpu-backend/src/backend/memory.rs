//! Allocations, and copies between them and the host.

use std::{
    ptr::{self, NonNull},
    sync::Arc,
};

use refkern_runtime::backend::{
    Copy2d, CopySource, CopyTarget, Error, ErrorKind, HostSpan, Memory, Result, Rows,
};

use super::{Link, Resource};
use crate::protocol::{Id, Region, Reply, Request};

pub(super) struct DeviceMemory {
    resource: Resource,
    address: Option<u64>,
    len: usize,
}

impl DeviceMemory {
    pub fn allocate(link: &Arc<Link>, len: usize) -> Result<DeviceMemory> {
        let resource = Resource::new(link);
        match link.call(&Request::Allocate { memory: resource.id, bytes: len })? {
            Reply::Allocated { address } => Ok(DeviceMemory { resource, address, len }),
            other => Err(other.unexpected()),
        }
    }
}

impl Memory for DeviceMemory {
    fn address(&self) -> Option<u64> {
        self.address
    }

    fn map(&self, for_writing: bool) -> Result<Option<HostSpan>> {
        let Resource { link, id } = &self.resource;
        let address = self.address.filter(|_| link.is_in_process).unwrap_or(0);
        let Some(start) = NonNull::new(ptr::with_exposed_provenance_mut(address as usize)) else {
            return Ok(None);
        };
        link.call(&Request::Map { memory: *id, for_writing })?;
        // SAFETY: mapped SVM is the host's at the same address, and was zeroed when allocated.
        Ok(Some(unsafe { HostSpan::new(start, self.len) }))
    }

    fn unmap(&self) -> Result<()> {
        self.resource.link.call(&Request::Unmap(self.resource.id)).map(drop)
    }
}

pub(super) fn id_of(memory: &dyn Memory) -> Result<Id> {
    Ok(memory.downcast::<DeviceMemory>()?.resource.id)
}

pub(super) fn region<P>(
    memory: &dyn Memory,
    rows: &Rows<P>,
    width: usize,
    height: usize,
) -> Result<Region> {
    Ok(Region { memory: id_of(memory)?, offset: rows.offset, pitch: rows.pitch, width, height })
}

pub(super) fn copy(link: &Link, copy: Copy2d<'_>) -> Result<()> {
    let Copy2d { mut to, from, width, height, .. } = copy;
    let reply = match (&mut to.place, from.place) {
        (&mut CopyTarget::Memory(target), CopySource::Memory(source)) => {
            let to = region(target, &to, width, height)?;
            link.call(&Request::Copy { to, from: region(source, &from, width, height)? })
        }
        (&mut CopyTarget::Memory(target), CopySource::Host(bytes)) => {
            let (request, bytes) = (region(target, &to, width, height)?, &bytes[from.offset..]);
            let write = |packed: &[u8]| link.transfer(&Request::Write(request), packed, &mut []);
            if from.pitch == width {
                write(&bytes[..request.bytes()])
            } else {
                let rows = bytes.chunks(from.pitch).take(height).map(|row| &row[..width]);
                write(&rows.collect::<Vec<_>>().concat())
            }
        }
        (CopyTarget::Host(bytes), CopySource::Memory(source)) => {
            let (request, bytes) = (region(source, &from, width, height)?, &mut bytes[to.offset..]);
            let read = |packed: &mut [u8]| link.transfer(&Request::Read(request), &[], packed);
            if to.pitch == width {
                read(&mut bytes[..request.bytes()])
            } else {
                let mut packed = vec![0; request.bytes()];
                read(&mut packed).inspect(|_| {
                    let rows = bytes.chunks_mut(to.pitch).zip(packed.chunks(width));
                    rows.for_each(|(row, contents)| row[..width].copy_from_slice(contents));
                })
            }
        }
        (CopyTarget::Host(_), CopySource::Host(_)) => {
            Err(Error::new(ErrorKind::Argument, "neither side of the copy is the device's"))
        }
    };
    reply.map(drop)
}
