//! Operands that a compiler may evaluate in any order, or interleaved.
//!
//! They run in the order of the source, and each keeps a log of the bytes that it touches. That
//! order stands for all as long as no operand writes what another touches. Bytes that two operands
//! write become unknown when the last operand ends. Bytes that one reads and another writes are a
//! hazard, and in the next pass that operand reads them as anything. It then takes every path that
//! another order could lead it down, and so makes every store that it might.

use refkern_ir::Space;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Cause,
    code::{Home, Site},
    hazards::OperandRead,
    item::{Item, Stopped},
    memory::Access,
    path::Store,
    value::{ObjectId, Set},
};

/// An operation whose operands are being evaluated.
pub(super) struct Operation {
    /// Its first and its last mark.
    first: Site,
    pub last: Site,
    /// Those that have ended, and the one that runs.
    ended: Vec<Operand>,
    current: Operand,
}

#[derive(Default)]
struct Operand {
    /// The mark that starts it.
    site: Site,
    bytes: FxHashMap<(ObjectId, u64), Touch>,
    /// Objects that it stores to in too many places to follow.
    lost: FxHashSet<ObjectId>,
    /// Variables that live only within it.
    declared: FxHashSet<ObjectId>,
    has_barrier: bool,
}

#[derive(Clone, Copy, Default)]
struct Touch {
    is_read: bool,
    write: Option<Write>,
}

/// Two writes that are equal, and not `Other`, leave the same byte in either order.
#[derive(Clone, Copy, PartialEq)]
enum Write {
    Byte(u8),
    Atomic(Access),
    Other,
}

impl Write {
    fn and(self, other: Write) -> Write {
        if self == other { self } else { Write::Other }
    }
}

impl Touch {
    fn add(&mut self, other: Touch) {
        self.is_read |= other.is_read;
        if let Some(write) = other.write {
            self.write = Some(self.write.map_or(write, |own| own.and(write)));
        }
    }
}

/// The writes of all an operation's operands to one byte.
struct Writers {
    first: Site,
    are_several: bool,
    write: Write,
}

impl Operand {
    fn at(site: Site) -> Operand {
        Operand { site, ..Operand::default() }
    }

    /// Inlined calls share their variables' objects, which would otherwise look like conflicts.
    fn without_own_variables(mut self) -> Operand {
        if !self.declared.is_empty() {
            self.bytes.retain(|(object, _), _| !self.declared.contains(object));
            self.lost.retain(|object| !self.declared.contains(object));
        }
        self
    }

    fn absorb(&mut self, mut inner: Operand) {
        if inner.bytes.len() > self.bytes.len() {
            std::mem::swap(&mut inner.bytes, &mut self.bytes);
        }
        for (byte, touch) in inner.bytes {
            self.bytes.entry(byte).or_default().add(touch);
        }
        self.lost.extend(inner.lost);
        self.has_barrier |= inner.has_barrier;
    }
}

impl Item<'_, '_, '_> {
    pub(super) fn first_operand(&mut self, last: Site) {
        let first = self.site();
        let current = Operand::at(first);
        self.operations.push(Operation { first, last, ended: Vec::new(), current });
    }

    pub(super) fn next_operand(&mut self) {
        let next = Operand::at(self.site());
        if let Some(operation) = self.operations.last_mut() {
            let ended = std::mem::replace(&mut operation.current, next);
            operation.ended.push(ended.without_own_variables());
        }
    }

    pub(super) fn end_operands(&mut self) -> Result<(), Stopped> {
        self.next_operand();
        let Some(Operation { first, ended: operands, .. }) = self.operations.pop() else {
            return Ok(());
        };
        let writers = writers(&operands);
        for operand in &operands {
            self.find_hazards(first, operand, &operands, &writers)?;
        }
        if let Some(outer) = self.operations.last_mut() {
            operands.into_iter().for_each(|operand| outer.current.absorb(operand));
        }
        for ((object, offset), Writers { are_several, write, .. }) in writers {
            if are_several && write == Write::Other {
                self.group.doubts.insert((Cause::Order, first));
                let (size, scalar, set) = (1, None, Set::Any);
                let site = first;
                self.store_at(Store { object, offset, size, scalar, set, site, is_weak: false })?;
            }
        }
        Ok(())
    }

    /// Notes what the other operands of the operation at `first` may do to this one.
    fn find_hazards(
        &mut self,
        first: Site,
        operand: &Operand,
        all: &[Operand],
        writers: &FxHashMap<(ObjectId, u64), Writers>,
    ) -> Result<(), Stopped> {
        let (pass, item) = (self.group.pass, self.global_linear_id());
        if operand.bytes.is_empty() && operand.lost.is_empty() {
            return Ok(());
        }
        let others = || all.iter().filter(|other| other.site != operand.site);
        let lost: FxHashSet<ObjectId> = others().flat_map(|other| &other.lost).copied().collect();
        let hazards = &mut self.group.hazards;
        for (&(object, offset), touch) in &operand.bytes {
            let is_written = writers
                .get(&(object, offset))
                .is_some_and(|writers| writers.are_several || writers.first != operand.site);
            if touch.is_read && (is_written || lost.contains(&object)) {
                let read = OperandRead { item, operand: operand.site, object, offset };
                if !pass.known.hazards.unsequenced.contains(&read) {
                    hazards.unsequenced.try_reserve(1).map_err(|_| pass.lack_memory())?;
                    hazards.unsequenced.insert(read);
                }
            }
        }
        if others().any(|other| other.has_barrier) {
            let objects = operand.bytes.keys().map(|(object, _)| object).chain(&operand.lost);
            for &object in objects {
                if pass.code.objects[object as usize].space() != Space::Private {
                    hazards.unfenced.insert(object);
                    self.group.doubts.insert((Cause::Order, first));
                }
            }
        }
        Ok(())
    }

    /// Logs a load, and says whether another order of operands may change what it gives.
    #[inline]
    pub(super) fn log_load(&mut self, object: ObjectId, at: u64, size: u8) -> bool {
        if self.operations.is_empty() {
            return false;
        }
        self.log(object, at, size, |_| Touch { is_read: true, write: None });
        let (known, item) = (&self.group.pass.known.hazards.unsequenced, self.global_linear_id());
        let is_open = |operation: &&Operation| {
            let operand = operation.current.site;
            (at..at + u64::from(size))
                .any(|offset| known.contains(&OperandRead { item, operand, object, offset }))
        };
        let Some(operation) = self.operations.iter().rfind(is_open) else { return false };
        self.group.doubts.insert((Cause::Order, operation.first));
        true
    }

    #[inline]
    pub(super) fn log_store(&mut self, store: Store) {
        // Nothing depends on the order in which padding is spoilt.
        if self.operations.is_empty() || store.set == Set::Unwritten {
            return;
        }
        let bits = store.set.exact();
        self.log(store.object, store.offset, store.size, |index| {
            let write = bits.map_or(Write::Other, |bits| Write::Byte((bits >> (8 * index)) as u8));
            Touch { is_read: false, write: Some(write) }
        });
    }

    pub(super) fn log_atomic(&mut self, object: ObjectId, at: u64, size: u8, access: Access) {
        let write = if access.commutes() { Write::Atomic(access) } else { Write::Other };
        self.log(object, at, size, |_| Touch { is_read: false, write: Some(write) });
    }

    pub(super) fn log_lost(&mut self, object: ObjectId) {
        if let Some(operation) = self.operations.last_mut() {
            operation.current.lost.insert(object);
        }
    }

    pub(super) fn log_declared(&mut self, object: ObjectId) {
        if let Some(operation) = self.operations.last_mut() {
            operation.current.declared.insert(object);
        }
    }

    pub(super) fn log_barrier(&mut self) {
        if let Some(operation) = self.operations.last_mut() {
            operation.current.has_barrier = true;
        }
    }

    /// `touch` is given each byte's place in the access.
    fn log(&mut self, object: ObjectId, at: u64, size: u8, touch: impl Fn(u8) -> Touch) {
        let Some(operation) = self.operations.last_mut() else { return };
        let (pass, bytes) = (self.group.pass, &mut operation.current.bytes);
        let described = &pass.code.objects[object as usize];
        let may_change = match described.home {
            Home::Constant(_) => false,
            Home::Buffer => pass.buffers[object as usize].is_written(),
            Home::Private(_) | Home::Local(_) => !described.is_temporary,
        };
        if !may_change {
            return;
        }
        if bytes.try_reserve(size.into()).is_err() {
            pass.lack_memory();
            return;
        }
        for index in 0..size {
            bytes.entry((object, at + u64::from(index))).or_default().add(touch(index));
        }
    }
}

fn writers(operands: &[Operand]) -> FxHashMap<(ObjectId, u64), Writers> {
    let mut all = FxHashMap::<_, Writers>::default();
    for operand in operands {
        for (&byte, touch) in &operand.bytes {
            let Some(write) = touch.write else { continue };
            all.entry(byte)
                .and_modify(|others| {
                    (others.are_several, others.write) = (true, others.write.and(write));
                })
                .or_insert(Writers { first: operand.site, are_several: false, write });
        }
    }
    all
}
