//! Allocations, views, pointer queries and guards.

use std::{
    ptr::NonNull,
    sync::{Arc, Mutex},
};

use refkern_ir::FunctionId;
use refkern_runtime::{
    ErrorKind::{Access, Argument, Limit, Overrun},
    MemoryKind::{Host, Shared},
    backend::{Backend, Executable, HostMemory, HostSpan, Memory},
    *,
};

use crate::{assert_refused, backends::*};

#[test]
fn pointer_queries_know_interior_addresses_while_the_allocation_lives() -> Result<()> {
    let device = idle();
    for kind in MemoryKind::ALL {
        let buffer = device.alloc::<u32>(kind, 32)?;
        let (base, tail) = (buffer.address().unwrap(), buffer.slice(31..)?);
        assert_eq!((base % 128, tail.address()), (0, Some(base + 124)));
        drop(buffer);
        let info = device.pointer_info(base + 127).unwrap();
        assert_eq!((info.kind, info.base, info.size), (kind, base, 128));
        assert_eq!((device.pointer_info(base - 1), device.pointer_info(base + 128)), (None, None));
        assert_eq!(idle().pointer_info(base), None);
        drop(tail);
        assert_eq!(device.pointer_info(base), None);
    }
    Ok(())
}

#[test]
fn a_command_keeps_its_allocation_until_it_ends() -> Result<()> {
    let ((device, kernel), gate) = (counter(1), UserEvent::new());
    let buffer = device.alloc::<u8>(Shared, 1)?;
    let address = buffer.address().unwrap();
    let launch = device.queue().after([gate.event()]).launch(&kernel, 1, args![buffer])?;
    assert!(device.pointer_info(address).is_some());
    gate.complete();
    launch.wait()?;
    assert_eq!(device.pointer_info(address), None);
    Ok(())
}

#[test]
fn guards_reach_slices_and_casts_on_any_backend() -> Result<()> {
    for device in [idle(), remote()] {
        let words = device.alloc_from(Host, &[1u32, 2, 3, 4])?;
        words.slice(1..=2)?.cast::<u16>()?.write()?[3] = 1;
        assert_eq!(*words.read()?, [1, 2, 0x10003, 4]);
        assert_eq!(words.slice(2..)?.to_vec()?, [0x10003, 4]);
        assert!(words.slice(4..)?.write()?.is_empty());
        assert!(device.alloc::<u64>(Shared, 0)?.read()?.is_empty());
    }
    Ok(())
}

#[test]
fn wrong_views_and_accesses_are_refused() -> Result<()> {
    let device = idle();
    let bytes = device.alloc::<u8>(Shared, 9)?;
    assert_refused(bytes.slice(4..10), Overrun, "4..10 is not inside a buffer of 9");
    assert_refused(bytes.slice(..=usize::MAX), Overrun, "not inside");
    assert_refused(bytes.cast::<u32>(), Argument, "not a whole number of `u32`s");
    assert_refused(bytes.cast::<()>(), Argument, "not a whole number");
    assert_refused(bytes.slice(1..)?.cast::<u32>(), Argument, "not aligned");
    assert_refused(bytes.read_only().slice(1..)?.write(), Access, "read-only");
    assert_refused(device.alloc::<u64>(Shared, usize::MAX), Limit, "limit of 68719476736 bytes");
    let hidden = device.alloc_from(MemoryKind::Device, &[5u8])?;
    assert_refused(hidden.read(), Access, "device allocation");
    assert_refused(hidden.write(), Access, "device allocation");
    assert_eq!(hidden.to_vec()?, [5]);
    Ok(())
}

#[test]
fn wrapped_memory_is_used_in_place() -> Result<()> {
    let ((device, kernel), mut own) = (counter(1), [41u8, 0]);
    // SAFETY: `own` is left alone until the launch has ended and the buffer is gone.
    let buffer = unsafe { device.wrap(NonNull::from(&mut own).cast::<u8>(), 2) }?;
    device.queue().launch(&kernel, 1, args![buffer])?.wait()?;
    assert_eq!(own, [42, 0]);
    Ok(())
}

type Log = Arc<Mutex<Vec<&'static str>>>;

/// Memory that must be mapped, as coarse-grained SVM, and that fails to unmap after a write.
struct Mapped(HostMemory, Log);

struct Mapping(DeviceInfo, Log);

impl Memory for Mapped {
    fn address(&self) -> Option<u64> {
        self.0.address()
    }

    fn map(&self, for_writing: bool) -> Result<Option<HostSpan>> {
        self.1.lock().unwrap().push(if for_writing { "write" } else { "read" });
        let bytes = self.0.bytes();
        // SAFETY: the bytes live as long as `self`, and nothing else touches them.
        Ok(Some(unsafe { HostSpan::new(NonNull::from(bytes).cast(), bytes.len()) }))
    }

    fn unmap(&self) -> Result<()> {
        let mut log = self.1.lock().unwrap();
        let fails = log.last() == Some(&"write");
        log.push("unmap");
        if fails { Err(Error::new(ErrorKind::Device, "unmap failed")) } else { Ok(()) }
    }
}

impl Backend for Mapping {
    fn info(&self) -> &DeviceInfo {
        &self.0
    }

    fn compile(&self, _: &Program, _: FunctionId) -> Result<Box<dyn Executable>> {
        Err(Error::new(ErrorKind::Unsupported, "this device only holds memory"))
    }

    fn allocate(&self, _: MemoryKind, bytes: usize) -> Result<Box<dyn Memory>> {
        Ok(Box::new(Mapped(HostMemory::zeroed(bytes)?, Arc::clone(&self.1))))
    }
}

#[test]
fn read_guards_share_a_mapping_and_a_failed_unmap_is_reported() -> Result<()> {
    let log = Log::default();
    let device = Device::new(Mapping(DeviceInfo::new("mapping", DeviceKind::Gpu), log.clone()));
    let buffer = device.alloc::<u16>(Shared, 3)?;
    buffer.slice(1..)?.write()?[0] = 7;
    assert_refused(buffer.read(), ErrorKind::Device, "unmap failed");
    let (first, second) = (buffer.read()?, buffer.slice(1..)?.read()?);
    assert_eq!(*first, [0, 7, 0]);
    drop(first);
    assert_eq!(*log.lock().unwrap(), ["write", "unmap", "read"]);
    drop(second);
    assert_eq!(*log.lock().unwrap(), ["write", "unmap", "read", "unmap"]);
    Ok(())
}
