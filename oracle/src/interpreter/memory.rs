//! Loads, stores and atomics, each checked against its pointer's object.

use std::{
    ops::Range,
    sync::{Mutex, MutexGuard, PoisonError, atomic::Ordering::Relaxed},
};

use refkern_ir::{Span, Type};
use refkern_runtime::backend::{FindingKind, Findings, WorkItem};
use smallvec::smallvec;

use super::{
    objects::{Object, Store},
    run::Run,
    value::{Bytes, Datum, Pointer},
};

/// Allocations are shared byte by byte. These locks make an atomic one step, and keep a racing
/// load from seeing half of an aligned store, which no device would show it.
pub(super) struct Locks([Mutex<()>; 251]);

impl Locks {
    /// The size of the widest vector.
    const BYTES_EACH: u64 = 128;

    pub fn new() -> Locks {
        Locks([const { Mutex::new(()) }; _])
    }

    fn hold(&self, object: &Object, address: u64) -> Option<MutexGuard<'_, ()>> {
        let lock = &self.0[(address / Self::BYTES_EACH) as usize % self.0.len()];
        let is_shared = matches!(object.store, Store::Allocation(_));
        is_shared.then(|| lock.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Read,
    Write,
    Atomic,
}

/// Memory as one statement of one work-item sees it.
pub(super) struct Memory<'m> {
    pub run: &'m Run<'m>,
    pub work_item: WorkItem,
    pub span: Span,
    pub private: &'m mut [u8],
    pub local: &'m mut [u8],
    pub findings: &'m mut Findings,
}

impl<'m> Memory<'m> {
    pub fn load(&mut self, pointer: Pointer, ty: Type) -> Datum {
        let bytes = self.read(pointer, self.run.module.types.access_size(ty) as usize);
        self.run.objects.decode(ty, &bytes)
    }

    /// Zeros after a fault.
    pub fn read(&mut self, pointer: Pointer, size: usize) -> Bytes {
        let Some((object, range)) = self.check(pointer, size, Purpose::Read) else {
            return smallvec![0; size];
        };
        let _held = self.run.locks.hold(object, pointer.address);
        self.fetch(object.store, range)
    }

    /// Does nothing after a fault.
    pub fn write(&mut self, pointer: Pointer, bytes: &[u8]) {
        if let Some((object, range)) = self.check(pointer, bytes.len(), Purpose::Write) {
            let _held = self.run.locks.hold(object, pointer.address);
            self.put(object.store, range, bytes);
        }
    }

    /// Gives the old value.
    pub fn atomic(
        &mut self,
        pointer: Pointer,
        ty: Type,
        update: impl Fn(&Datum) -> Datum,
    ) -> Datum {
        let types = &self.run.module.types;
        let Some((object, range)) = self.check(pointer, types.size(ty) as usize, Purpose::Atomic)
        else {
            return Datum::zero(types, ty);
        };
        let _held = self.run.locks.hold(object, pointer.address);
        let old = self.run.objects.decode(ty, &self.fetch(object.store, range.clone()));
        self.put(object.store, range, &update(&old).encode(ty));
        old
    }

    /// The object, and the accessed bytes of its store; or else a finding.
    fn check(
        &mut self,
        pointer: Pointer,
        size: usize,
        purpose: Purpose,
    ) -> Option<(&'m Object, Range<usize>)> {
        let objects = &self.run.objects;
        let mut report = |kind, fault: &dyn Fn() -> String| {
            let access = ["read", "write", "atomic update"][purpose as usize];
            let message = || format!("{size}-byte {access} {}", fault());
            self.findings.add(kind, &[self.span], self.work_item, message);
            None
        };
        let Some(object) = pointer.object.map(|id| &objects[id]) else {
            let what =
                if pointer.is_near_null() { "a null pointer" } else { "a pointer to no object" };
            return report(FindingKind::OutOfBounds, &|| format!("through {what}"));
        };
        let Object { name, size: room, .. } = object;
        let offset = pointer.address.wrapping_sub(object.address) as usize;
        let place = || format!("at byte {} of {name}", offset as isize);
        if offset.checked_add(size).is_none_or(|end| end > *room) {
            report(FindingKind::OutOfBounds, &|| format!("{}, which has {room} bytes", place()))
        } else if purpose == Purpose::Atomic && !pointer.address.is_multiple_of(size as u64) {
            report(FindingKind::Misaligned, &|| format!("{}, not aligned to {size} bytes", place()))
        } else if purpose != Purpose::Read && !object.writable {
            report(FindingKind::ConstWrite, &|| format!("{}, which is read-only", place()))
        } else {
            Some((object, object.start + offset..object.start + offset + size))
        }
    }

    fn fetch(&self, store: Store, range: Range<usize>) -> Bytes {
        match store {
            Store::Private => Bytes::from_slice(&self.private[range]),
            Store::Local => Bytes::from_slice(&self.local[range]),
            Store::Constants => Bytes::from_slice(&self.run.objects.constants[range]),
            Store::Allocation(index) => self.run.launch.memories[index].bytes[range]
                .iter()
                .map(|b| b.load(Relaxed))
                .collect(),
        }
    }

    fn put(&mut self, store: Store, range: Range<usize>, bytes: &[u8]) {
        match store {
            Store::Private => self.private[range].copy_from_slice(bytes),
            Store::Local => self.local[range].copy_from_slice(bytes),
            Store::Constants => unreachable!("constants are not writable"),
            Store::Allocation(index) => {
                let cells = &self.run.launch.memories[index].bytes[range];
                cells.iter().zip(bytes).for_each(|(cell, &byte)| cell.store(byte, Relaxed));
            }
        }
    }
}
