//! Loads, stores and atomics, each checked against its pointer's object.

use std::{
    ops::Range,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
};

use refkern_ir::{AtomicOp, Space, Span, Type};
use refkern_runtime::backend::{Details, FindingKind, Findings, WorkItem};
use smallvec::smallvec;

use super::{
    item::Scope,
    objects::{Object, Store},
    races::{Actor, Races, Touch},
    run::Run,
    value::{Bytes, Image, Pointer, Shadowed},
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

/// A work-item's private memory, or a group's local memory.
pub(super) struct Arena {
    bytes: Vec<u8>,
    /// Present in a checked launch.
    shadow: Option<Vec<u8>>,
}

impl Arena {
    pub fn new(size: usize, checked: bool) -> Arena {
        Arena { bytes: vec![0; size], shadow: checked.then(|| vec![!0; size]) }
    }

    fn fetch(&self, range: Range<usize>) -> (Bytes, Option<Bytes>) {
        (self.bytes[range.clone()].into(), self.shadow.as_ref().map(|all| all[range].into()))
    }

    fn put(&mut self, range: Range<usize>, image: &Image) {
        self.bytes[range.clone()].copy_from_slice(&image.bytes);
        if let Some(shadow) = &mut self.shadow {
            shadow[range].copy_from_slice(&image.shadow);
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Read,
    Write,
    Atomic,
}

impl Purpose {
    pub fn name(self) -> &'static str {
        ["read", "write", "atomic update"][self as usize]
    }
}

/// Memory as one statement of one work-item sees it.
pub(super) struct Memory<'m, 'r> {
    pub run: &'m Run<'m>,
    pub work_item: WorkItem,
    pub actor: Actor,
    pub span: Span,
    pub scopes: &'m [Scope<'m>],
    pub private: &'m mut Arena,
    pub local: &'m mut Arena,
    pub races: Option<&'m mut Races<'r>>,
    pub findings: &'m mut Findings,
}

impl<'m> Memory<'m, '_> {
    pub fn load(&mut self, pointer: Pointer, ty: Type, align: u32) -> Shadowed {
        let image = self.read(pointer, self.run.module.types.access_size(ty) as usize, align);
        self.run.objects.decode(ty, &image)
    }

    /// Defined zeros after a fault.
    pub fn read(&mut self, pointer: Pointer, size: usize, align: u32) -> Image {
        let Some((object, range)) = self.check(pointer, size, align, Purpose::Read) else {
            return Image::zeros(size, true);
        };
        let _held = self.run.locks.hold(object, pointer.address);
        let image = self.fetch(object.store, range);
        self.record(object, pointer, &image, Purpose::Read);
        image
    }

    /// Does nothing after a fault.
    pub fn write(&mut self, pointer: Pointer, image: &Image, align: u32) {
        let size = image.bytes.len();
        if let Some((object, range)) = self.check(pointer, size, align, Purpose::Write) {
            let _held = self.run.locks.hold(object, pointer.address);
            self.put(object.store, range, image);
            self.record(object, pointer, image, Purpose::Write);
        }
    }

    /// Gives the old value.
    pub fn atomic(
        &mut self,
        op: AtomicOp,
        pointer: Pointer,
        ty: Type,
        operand: &Shadowed,
        compare: Option<&Shadowed>,
    ) -> Shadowed {
        let types = &self.run.module.types;
        let size = types.size(ty) as u32;
        let Some((object, range)) = self.check(pointer, size as usize, size, Purpose::Atomic)
        else {
            return Shadowed::zero(types, ty, true);
        };
        let _held = self.run.locks.hold(object, pointer.address);
        let mut old = self.run.objects.decode(ty, &self.fetch(object.store, range.clone()));
        let mut new = old.updated(op, ty, operand, compare).encode(ty);
        // An exchange only hands the old value on, as a load would.
        let used = (op != AtomicOp::Exchange).then_some(&old);
        let is_defined = used.into_iter().chain([operand]).chain(compare).all(Shadowed::is_defined);
        if object.store != Store::Local && !is_defined {
            self.report(FindingKind::Uninitialized, || {
                "this atomic on global memory uses a value that nobody wrote".to_owned()
            });
            old = old.datum.into();
            new.shadow.fill(0);
        }
        self.put(object.store, range, &new);
        self.record(object, pointer, &new, Purpose::Atomic);
        old
    }

    /// Adds a finding at the statement.
    pub fn report(&mut self, kind: FindingKind, message: impl FnOnce() -> String) {
        self.findings.add_detailed(kind, &[self.span], self.work_item, || {
            let calls = self.scopes.iter().rev().filter_map(Scope::call).collect();
            Details::new(message(), calls)
        });
    }

    /// The object and the accessed bytes of its store, unless a fault stops the access.
    fn check(
        &mut self,
        pointer: Pointer,
        size: usize,
        align: u32,
        purpose: Purpose,
    ) -> Option<(&'m Object, Range<usize>)> {
        let (run, scopes) = (self.run, self.scopes);
        let mut report = |kind, fault: &dyn Fn() -> String| {
            self.report(kind, || format!("{size}-byte {} {}", purpose.name(), fault()));
            None
        };
        let Some(id) = pointer.object else {
            let (kind, what) = if pointer.is_near_null() {
                (FindingKind::OutOfBounds, "a null pointer")
            } else if run.launch.checked && run.launch.was_freed(pointer.address) {
                (FindingKind::UseAfterFree, "a pointer to an allocation that was freed")
            } else {
                (FindingKind::OutOfBounds, "a pointer to no object")
            };
            return report(kind, &|| format!("through {what}"));
        };
        let object @ Object { name, size: room, .. } = &run.objects[id];
        let offset = pointer.address.wrapping_sub(object.address) as usize;
        let place = || format!("at byte {} of {name}", offset as isize);
        if offset.checked_add(size).is_none_or(|end| end > *room) {
            let fault = || format!("{}, which has {room} bytes", place());
            return report(FindingKind::OutOfBounds, &fault);
        }
        let can_end = run.launch.checked && object.store == Store::Private;
        if can_end && !scopes.iter().any(|scope| scope.declares(id)) {
            return report(FindingKind::UseAfterFree, &|| {
                format!("{}, whose life is over", place())
            });
        }
        if !pointer.address.is_multiple_of(align.into()) {
            report(FindingKind::Misaligned, &|| {
                format!("{}, not aligned to {align} bytes", place())
            });
            if purpose == Purpose::Atomic {
                return None;
            }
        }
        if purpose != Purpose::Read && !object.writable {
            return report(FindingKind::ConstWrite, &|| format!("{}, which is read-only", place()));
        }
        Some((object, object.start + offset..object.start + offset + size))
    }

    /// Tells the race checker of an access to memory that others may write.
    fn record(&mut self, object: &Object, pointer: Pointer, image: &Image, purpose: Purpose) {
        let Some(races) = &mut self.races else { return };
        let space = match object.store {
            Store::Local => Space::Local,
            Store::Allocation(index) if self.run.launch.memories[index].writable => Space::Global,
            _ => return,
        };
        let (actor, span, address) = (self.actor, self.span, pointer.address);
        races.access(
            Touch { actor, span, purpose, space, address, bytes: &image.bytes },
            self.findings,
        );
        self.run.limit_history(races);
    }

    fn fetch(&self, store: Store, range: Range<usize>) -> Image {
        let load = |all: &[AtomicU8]| all[range.clone()].iter().map(|b| b.load(Relaxed)).collect();
        let (bytes, shadow) = match store {
            Store::Private => self.private.fetch(range),
            Store::Local => self.local.fetch(range),
            Store::Constants => (self.run.objects.constants[range].into(), None),
            Store::Allocation(index) => {
                (load(self.run.launch.memories[index].bytes), self.run.shadows[index].map(load))
            }
        };
        Image { shadow: shadow.unwrap_or_else(|| smallvec![0; bytes.len()]), bytes }
    }

    fn put(&mut self, store: Store, range: Range<usize>, image: &Image) {
        let put = |all: &[AtomicU8], bytes: &[u8]| {
            all[range.clone()]
                .iter()
                .zip(bytes)
                .for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        };
        match store {
            Store::Private => self.private.put(range, image),
            Store::Local => self.local.put(range, image),
            Store::Constants => unreachable!("constants are not writable"),
            Store::Allocation(index) => {
                put(self.run.launch.memories[index].bytes, &image.bytes);
                if let Some(shadow) = self.run.shadows[index] {
                    put(shadow, &image.shadow);
                }
            }
        }
    }
}
