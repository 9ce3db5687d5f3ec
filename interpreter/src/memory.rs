//! Loads, stores and atomics, each checked against its pointer's object.

use std::{
    ops::Range,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
};

use refkern_ir::{AtomicOp, Ordering, Span, Type};
use refkern_runtime::backend::{FindingKind, Findings, Marks, Owners, WorkItem};

use super::{
    arena::Arena,
    item::Scope,
    objects::{Object, Store},
    races::{Actor, Journal, Races, Region, Touch},
    run::Run,
    value::{Cause, Parcel, Pointer, Shadowed},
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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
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
    pub marks: Marks,
    pub actor: Actor,
    pub span: Span,
    /// Present if the statement's access is atomic.
    pub ordering: Option<Ordering>,
    pub is_texel: bool,
    pub scopes: &'m [Scope<'m>],
    pub private: &'m mut Arena,
    pub local: &'m mut Arena,
    pub races: Option<&'m mut Races<'r>>,
    pub journal: &'m mut Journal,
    pub findings: &'m mut Findings,
    pub writes: Option<&'m mut Vec<(Store, Range<usize>)>>,
}

/// Where an access that is to be carried out goes.
struct Target<'m> {
    object: &'m Object,
    /// The bytes of the object's store.
    range: Range<usize>,
    is_inside: bool,
    /// The bytes have been reported as not the pointer's own, so what they hold is no second fault.
    is_stray: bool,
}

impl<'m> Memory<'m, '_> {
    pub fn ordered(self, ordering: Option<Ordering>) -> Self {
        Memory { ordering, ..self }
    }

    pub fn of_texel(self) -> Self {
        Memory { is_texel: true, ..self }
    }

    fn unmarked(&self, pointer: Pointer) -> Pointer {
        pointer.rebased(self.run.objects.mark(pointer, self.marks).wrapping_neg())
    }

    pub fn load(&mut self, pointer: Pointer, ty: Type, align: u32) -> Shadowed {
        let parcel = self.read(pointer, self.run.module.types.access_size(ty) as usize, align);
        self.run.objects.decode(ty, parcel)
    }

    /// Defined zeros, if the access is dropped.
    pub fn read(&mut self, pointer: Pointer, size: usize, align: u32) -> Parcel {
        let pointer = self.unmarked(pointer);
        let Some(target) = self.check(pointer, size, align, Purpose::Read) else {
            return Parcel::zeros(size, true);
        };
        let _held = self.run.locks.hold(target.object, pointer.address);
        let parcel = self.fetch(&target, pointer);
        self.record(&target, pointer, &parcel, Purpose::Read);
        parcel
    }

    pub fn write(&mut self, pointer: Pointer, parcel: &Parcel, align: u32) {
        let pointer = self.unmarked(pointer);
        if let Some(target) = self.check(pointer, parcel.bytes.len(), align, Purpose::Write) {
            let _held = self.run.locks.hold(target.object, pointer.address);
            self.put(&target, parcel);
            self.record(&target, pointer, parcel, Purpose::Write);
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
        let (types, pointer) = (&self.run.module.types, self.unmarked(pointer));
        let size = types.size(ty) as u32;
        let Some(target) = self.check(pointer, size as usize, size, Purpose::Atomic) else {
            return Shadowed::zero(types, ty, true);
        };
        let _held = self.run.locks.hold(target.object, pointer.address);
        let mut old = self.run.objects.decode(ty, self.fetch(&target, pointer));
        // An exchange only hands the old value on, as a load would.
        if matches!(target.object.store, Store::Allocation(_)) && op != AtomicOp::Exchange {
            self.report_undefined(old.causes(), "is updated by an atomic on global memory");
            old = old.datum.into();
        }
        let new = old.updated(op, ty, operand, compare).encode(ty);
        self.put(&target, &new);
        // A compare-exchange that fails only reads.
        let has_failed =
            compare.is_some_and(|compare| compare.encode(ty).bytes != old.encode(ty).bytes);
        if has_failed && let Some(ordering) = &mut self.ordering {
            ordering.order = ordering.failure;
        }
        self.record(
            &target,
            pointer,
            &new,
            if has_failed { Purpose::Read } else { Purpose::Atomic },
        );
        old
    }

    /// Reports what has left a value undefined, now that it has this effect.
    pub fn report_undefined<'c>(&mut self, causes: impl Iterator<Item = &'c Cause>, effect: &str) {
        let (mut is_uninitialised, mut latest) = (false, None);
        for cause in causes {
            match cause {
                Cause::Poison(misfit) => latest = latest.max(Some(misfit)),
                Cause::Unwritten | Cause::Computed => is_uninitialised = true,
            }
        }
        if is_uninitialised {
            self.report(FindingKind::Uninitialized, || {
                format!("a value that nobody wrote {effect}")
            });
        }
        if let Some(misfit) = latest {
            let message = || format!("{}, and the result {effect}", misfit.message);
            self.findings.add_called(
                misfit.kind,
                (misfit.span, &misfit.calls),
                self.work_item,
                message,
            );
        }
    }

    /// Checks bytes that are about to go to global memory, and defines them if they are at fault.
    pub fn publish(&mut self, parcel: &mut Parcel, unwritten_is_fault: bool) {
        let unwritten = (unwritten_is_fault && parcel.has_unwritten()).then_some(&Cause::Unwritten);
        if unwritten.is_some() || !parcel.causes.is_empty() {
            let causes = parcel.causes.iter().map(|(_, cause)| cause).chain(unwritten);
            self.report_undefined(causes, "is stored to global memory");
            parcel.define();
        }
    }

    /// Adds a finding at the statement.
    pub fn report(&mut self, kind: FindingKind, message: impl FnOnce() -> String) {
        let calls = Scope::calls(self.scopes);
        self.findings.add_called(kind, (self.span, &calls), self.work_item, message);
    }

    /// Reports any fault, and gives the target unless the access must be dropped.
    fn check(
        &mut self,
        pointer: Pointer,
        size: usize,
        align: u32,
        purpose: Purpose,
    ) -> Option<Target<'m>> {
        use FindingKind::{ConstWrite, Misaligned, OutOfBounds, UseAfterFree};
        let (run, scopes, is_atomic) = (self.run, self.scopes, self.ordering.is_some());
        let mut report = |kind, fault: &dyn Fn() -> String| {
            self.report(kind, || format!("{size}-byte {} {}", purpose.name(), fault()));
        };
        let Some(id) = pointer.object else {
            let (kind, what) = if pointer.is_near_null() {
                (OutOfBounds, "a null pointer")
            } else if run.launch.checked && run.launch.was_freed(pointer.address) {
                (UseAfterFree, "a pointer to an allocation that was freed")
            } else if let Some(what) =
                Owners::outlived(pointer.address).filter(|_| run.launch.checked)
            {
                (UseAfterFree, what)
            } else {
                (OutOfBounds, "a pointer to no object")
            };
            report(kind, &|| format!("through {what}"));
            return None;
        };
        let object @ Object { name, size: room, .. } = &run.objects[id];
        let offset = pointer.address.wrapping_sub(object.address) as usize;
        let place = || format!("at byte {} of {name}", offset as isize);
        let start = object.start.wrapping_add(offset);
        let is_inside = offset.checked_add(size).is_some_and(|end| end <= *room);
        let mut is_stray = !is_inside;
        if !is_inside {
            let other = |all: Owners| all.other_at(object.store.space(), offset as i64);
            report(OutOfBounds, &|| match run.objects.owners.and_then(other) {
                Some(whose) => format!("through a pointer to {whose} copy of {name}"),
                None => format!("{}, which has {room} bytes", place()),
            });
            // Around a sub-buffer lies its parent, which the program owns too.
            let (Store::Allocation(index), true) = (object.store, object.is_buffer) else {
                return None;
            };
            if start.checked_add(size).is_none_or(|end| end > run.launch.memories[index].len) {
                return None;
            }
        } else if run.launch.checked {
            if pointer.has_wrapped {
                report(OutOfBounds, &|| "at an index so large that its byte offset wraps".into());
            }
            if pointer.member.is_some_and(|member| !member.holds(pointer.address, size as u64)) {
                report(OutOfBounds, &|| format!("{}, outside its array member", place()));
                is_stray = true;
            }
            let is_own = |life| pointer.life.is_none_or(|own| own == life);
            if object.store == Store::Private && !Scope::life_of(scopes, id).is_some_and(is_own) {
                report(UseAfterFree, &|| format!("{}, whose life is over", place()));
                is_stray = true;
            }
        }
        if !pointer.address.is_multiple_of(align.into()) {
            if is_inside {
                report(Misaligned, &|| format!("{}, not aligned to {align} bytes", place()));
            }
            if is_atomic && purpose != Purpose::Read {
                return None;
            }
        }
        if purpose != Purpose::Read && (!object.writable || object.reports_stores) {
            report(ConstWrite, &|| format!("{}, which is read-only", place()));
            if !object.writable {
                return None;
            }
        }
        Some(Target { object, range: start..start + size, is_inside, is_stray })
    }

    /// Tells the race checker of an access to memory that others may write.
    fn record(&mut self, target: &Target, pointer: Pointer, parcel: &Parcel, purpose: Purpose) {
        let Some(races) = &mut self.races else { return };
        let region = match target.object.store {
            // Whatever it races with out there is no second fault.
            _ if !target.is_inside => return,
            Store::Local => Region::Local,
            Store::Allocation(index) if self.run.launch.memories[index].writable => Region::Global,
            _ => return,
        };
        races.access(Touch {
            actor: self.actor,
            position: Scope::position(self.scopes),
            span: self.span,
            purpose,
            ordering: self.ordering,
            is_texel: self.is_texel,
            region,
            address: pointer.address,
            bytes: &parcel.bytes,
        });
        // An observed launch goes on without the history instead.
        if self.writes.is_none() {
            self.run.limit_history(races);
        }
    }

    fn fetch(&self, target: &Target, pointer: Pointer) -> Parcel {
        let range = target.range.clone();
        let load = |all: &[AtomicU8]| all[range.clone()].iter().map(|b| b.load(Relaxed)).collect();
        let mut parcel = match target.object.store {
            Store::Private => self.private.fetch(range),
            Store::Local => self.local.fetch(range),
            Store::Constants => Parcel::defined(self.run.objects.constants[range].into()),
            Store::Allocation(index) => {
                let mut parcel = Parcel::defined(load(self.run.launch.memories[index].bytes));
                if let Some(shadow) = self.run.shadows[index] {
                    parcel.shadow = load(shadow);
                }
                parcel
            }
        };
        if target.is_stray {
            parcel.define();
        }
        let races = self.races.as_ref().filter(|_| target.object.store == Store::Local);
        let epoch = races.map(|races| races.local_epoch());
        self.run.raced_reads.excuse(self.span, pointer.address, epoch, &mut parcel);
        parcel
    }

    fn put(&mut self, target: &Target, parcel: &Parcel) {
        let (store, range) = (target.object.store, target.range.clone());
        self.writes.iter_mut().for_each(|writes| writes.push((store, range.clone())));
        let put = |all: &[AtomicU8], bytes: &[u8]| {
            all[range.clone()]
                .iter()
                .zip(bytes)
                .for_each(|(cell, &byte)| cell.store(byte, Relaxed));
        };
        match store {
            Store::Private => self.private.put(range, parcel),
            Store::Local => self.local.put(range, parcel),
            Store::Constants => unreachable!("constants are not writable"),
            Store::Allocation(index) => {
                if self.races.is_some() && self.writes.is_none() {
                    self.journal.save(self.run, index, range.start, range.len());
                }
                put(self.run.launch.memories[index].bytes, &parcel.bytes);
                if let Some(shadow) = self.run.shadows[index] {
                    put(shadow, &parcel.shadow);
                }
            }
        }
    }
}
