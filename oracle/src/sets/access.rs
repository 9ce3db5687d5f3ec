//! A work-item's loads, stores, copies and atomics, through addresses that may be uncertain.

use std::{ops::Range, rc::Rc};

use refkern_ir::{Op, Scalar, Space};

use super::{
    Cause,
    code::{Address, Home},
    item::{Item, Stopped},
    memory::{Atomic, Slot, in_pages},
    ops::compare,
    path::Store,
    value::{ObjectId, Pointer, Set},
};

/// An access through more addresses than this loses its value, or its whole object.
const MOST_ADDRESSES: u64 = 256;

/// Where an access may go.
enum Target {
    One(ObjectId, u64),
    /// All of these lie in the object.
    Several(Pointer),
    /// Too many places to follow. With `strays`, some lie outside the object, if that is known.
    Vague {
        object: Option<ObjectId>,
        strays: bool,
    },
}

impl Item<'_, '_, '_> {
    #[inline]
    fn target(&self, pointer: Set, offset: u64, size: u8) -> Target {
        let Some(pointer) = pointer.pointer() else {
            return Target::Vague { object: None, strays: true };
        };
        let pointer = pointer.plus_bytes(offset as i64);
        let object_size = self.group.pass.code.objects[pointer.object as usize].size;
        let end = (pointer.start as u64).saturating_add(pointer.span + u64::from(size));
        let strays = pointer.start < 0 || end > object_size;
        match pointer.span {
            0 if !strays => Target::One(pointer.object, pointer.start as u64),
            _ if !strays && pointer.count() <= MOST_ADDRESSES => Target::Several(pointer),
            _ => Target::Vague { object: Some(pointer.object), strays },
        }
    }

    /// The object and the offset, if an access has just one.
    pub(super) fn only_place(&self, address: Address, size: u8) -> Option<(ObjectId, u64)> {
        match self.target(self.get(address.pointer), address.offset.into(), size) {
            Target::One(object, at) => Some((object, at)),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn load_as(&mut self, address: Address, scalar: Scalar) -> Set {
        let set = self.load(
            self.get(address.pointer),
            address.offset.into(),
            scalar.size() as u8,
            Some(scalar),
        );
        match scalar {
            Scalar::Bool => {
                compare::integers(Op::Ne, Scalar::U8, set, Set::exactly(scalar, 0)).set(scalar)
            }
            _ => set.seen_as(scalar),
        }
    }

    #[inline]
    fn load(&mut self, pointer: Set, offset: u64, size: u8, scalar: Option<Scalar>) -> Set {
        match self.target(pointer, offset, size) {
            Target::One(object, at) => self.load_at(object, at, size),
            Target::Several(pointer) => {
                self.doubt(Cause::Address);
                let sets =
                    pointer.offsets().map(|at| self.load_at(pointer.object, at as u64, size));
                sets.reduce(|x, y| x.join(y, scalar)).unwrap_or(Set::Any)
            }
            Target::Vague { strays, .. } => {
                self.doubt(if strays { Cause::StrayLoad } else { Cause::Address });
                Set::Any
            }
        }
    }

    #[inline]
    pub(super) fn load_at(&mut self, object: ObjectId, at: u64, size: u8) -> Set {
        let set = match self.group.pass.code.objects[object as usize].home {
            Home::Constant(ref constant) => constant.read(at, size).unwrap_or_else(|doubt| {
                self.group.doubts.insert(doubt);
                Set::Any
            }),
            Home::Private(index) if self.path.private[index].is_lost => Set::Any,
            Home::Private(index) => read_pages(at, size, |page, offset, size| {
                let (page, initial) = self.path.private[index].page(page);
                page.read(offset, size, initial)
            }),
            _ => self.load_shared(object, at, size),
        };
        if self.log_load(object, at, size) { Set::Any } else { set }
    }

    #[inline]
    pub(super) fn store(
        &mut self,
        address: Address,
        size: u8,
        scalar: Option<Scalar>,
        set: Set,
    ) -> Result<(), Stopped> {
        let target = self.target(self.get(address.pointer), address.offset.into(), size);
        self.store_to(target, address.space, size, scalar, set)
    }

    /// Lets these bytes past `address` hold anything. With no `cause`, they are padding.
    pub(super) fn spoil(
        &mut self,
        address: Address,
        bytes: &[Range<u32>],
        cause: Option<Cause>,
    ) -> Result<(), Stopped> {
        let pointer = self.get(address.pointer);
        let is_certain = pointer.pointer().is_some_and(|pointer| pointer.span == 0);
        let set = if cause.is_some() { Set::Any } else { Set::Unwritten };
        cause.into_iter().for_each(|cause| self.doubt(cause));
        for Range { start: mut at, end } in bytes.iter().cloned() {
            while at < end {
                let mut size = 1 << at.trailing_zeros().min((end - at).ilog2()).min(3);
                let mut target = self.target(pointer, at.into(), size);
                // The object may end before the whole that a pointer takes it for.
                if is_certain && matches!(target, Target::Vague { .. }) {
                    (size, target) = (1, self.target(pointer, at.into(), 1));
                }
                if !(is_certain && matches!(target, Target::Vague { .. })) {
                    self.store_to(target, address.space, size, None, set)?;
                }
                at += u32::from(size);
            }
        }
        Ok(())
    }

    #[inline]
    fn store_to(
        &mut self,
        target: Target,
        space: Space,
        size: u8,
        scalar: Option<Scalar>,
        set: Set,
    ) -> Result<(), Stopped> {
        let site = self.site();
        let store =
            |object, offset, is_weak| Store { object, offset, size, scalar, set, site, is_weak };
        match target {
            Target::One(object, at) => self.store_at(store(object, at, false)),
            Target::Several(pointer) => {
                self.doubt(Cause::Address);
                pointer
                    .offsets()
                    .try_for_each(|at| self.store_at(store(pointer.object, at as u64, true)))
            }
            Target::Vague { object, strays } => self.store_vaguely(object, strays, space),
        }
    }

    #[inline]
    pub(super) fn store_at(&mut self, store: Store) -> Result<(), Stopped> {
        self.log_store(store);
        match self.group.pass.code.objects[store.object as usize].home {
            Home::Constant(_) => Err(self.give_up(Cause::StrayStore)),
            Home::Private(index) => {
                let region = Rc::make_mut(&mut self.path.private[index]);
                for part in store.in_pages() {
                    let ((page, offset, size), _) = in_pages(part.offset, part.size);
                    let (page, initial) = region.page_mut(page);
                    let slot = page.claim(offset, size, initial);
                    slot.set =
                        if part.is_weak { slot.set.join(part.set, part.scalar) } else { part.set };
                    slot.scalar = part.scalar;
                }
                Ok(())
            }
            _ => self.store_shared(store),
        }
    }

    /// Loses the object, and if the store may stray, all others that it might then hit.
    #[cold]
    pub(super) fn store_vaguely(
        &mut self,
        object: Option<ObjectId>,
        strays: bool,
        space: Space,
    ) -> Result<(), Stopped> {
        let pass = self.group.pass;
        self.doubt(if strays { Cause::StrayStore } else { Cause::Address });
        // A pass that only counts atomics holds until the first fault, which is enough if the next
        // pass then finds none.
        if let Some(object) = object.filter(|_| !strays || pass.is_counting()) {
            return self.lose(object);
        }
        let named = object.filter(|_| space == Space::Generic);
        let space = named.map_or(space, |object| pass.code.objects[object as usize].space());
        let is_neighbour = |id: &ObjectId| match pass.code.objects[*id as usize].home {
            Home::Private(_) => space.may_be(Space::Private),
            Home::Local(_) => space.may_be(Space::Local),
            _ => false,
        };
        match space {
            Space::Private | Space::Local => (0..pass.code.objects.len() as ObjectId)
                .filter(is_neighbour)
                .try_for_each(|id| self.lose(id)),
            _ => Err(self.give_up(Cause::StrayStore)),
        }
    }

    fn lose(&mut self, object: ObjectId) -> Result<(), Stopped> {
        self.log_lost(object);
        match self.group.pass.code.objects[object as usize].home {
            Home::Constant(_) => return Err(self.give_up(Cause::StrayStore)),
            Home::Private(index) => Rc::make_mut(&mut self.path.private[index]).is_lost = true,
            _ => self.lose_shared(object)?,
        }
        Ok(())
    }

    pub(super) fn reset(&mut self, object: ObjectId, to_zero: bool) {
        self.log_declared(object);
        if let Home::Private(index) = self.group.pass.code.objects[object as usize].home {
            Rc::make_mut(&mut self.path.private[index]).reset(to_zero);
        }
    }

    /// Gives what the atomic returns, if that `is_used`. One that `is_weak` may change nothing.
    pub(super) fn atomic(
        &mut self,
        address: Address,
        atomic: Atomic,
        is_used: bool,
        is_weak: bool,
    ) -> Result<Set, Stopped> {
        match self.target(self.get(address.pointer), 0, atomic.scalar.size() as u8) {
            Target::One(object, at) => self.atomic_at(object, at, atomic, is_used, is_weak),
            Target::Several(pointer) => {
                self.doubt(Cause::Address);
                let mut olds = Vec::new();
                for at in pointer.offsets() {
                    olds.push(self.atomic_at(pointer.object, at as u64, atomic, is_used, true)?);
                }
                Ok(olds
                    .into_iter()
                    .reduce(|x, y| x.join(y, Some(atomic.scalar)))
                    .unwrap_or(Set::Any))
            }
            Target::Vague { object, strays } => {
                self.store_vaguely(object, strays, address.space).map(|()| Set::Any)
            }
        }
    }

    pub(super) fn copy(
        &mut self,
        to: Address,
        from: Address,
        size: u32,
        padding: &[Range<u32>],
    ) -> Result<(), Stopped> {
        let (target, source) = (self.get(to.pointer), self.get(from.pointer));
        let mut start = 0;
        for gap in padding.iter().cloned().chain(std::iter::once(size..size)) {
            self.copy_bytes(target, to.space, source, start.into()..gap.start.into())?;
            for offset in gap.clone() {
                self.store(Address { offset, ..to }, 1, None, Set::Unwritten)?;
            }
            start = gap.end;
        }
        Ok(())
    }

    /// An asynchronous copy. On the global side, elements lie `stride` apart.
    pub(super) fn copy_for_group(
        &mut self,
        to: Address,
        from: Address,
        count: u64,
        stride: u64,
        size: u32,
    ) -> Result<(), Stopped> {
        for index in 0..count {
            self.group.pass.poll()?;
            let [target, source] = [to, from].map(|address| {
                let step = if address.space.may_be(Space::Global) { stride } else { 1 };
                let index = Set::exactly(Scalar::U64, index.wrapping_mul(step));
                super::ops::pointer::offset(
                    self.get(address.pointer),
                    index,
                    Scalar::U64,
                    size.into(),
                )
            });
            self.copy_bytes(target, to.space, source, 0..size.into())?;
        }
        Ok(())
    }

    /// Copies each value whole, in the size that it was stored in.
    fn copy_bytes(
        &mut self,
        to: Set,
        space: Space,
        from: Set,
        mut bytes: Range<u64>,
    ) -> Result<(), Stopped> {
        while !bytes.is_empty() {
            let (size, scalar) = self.stored_at(from, bytes.start);
            let fitting = u64::from(size).min(bytes.end - bytes.start) as u8;
            let scalar = scalar.filter(|_| fitting == size);
            let set = self.load(from, bytes.start, fitting, scalar);
            self.store_to(self.target(to, bytes.start, fitting), space, fitting, scalar, set)?;
            bytes.start += u64::from(fitting);
        }
        Ok(())
    }

    /// The size and the type of the value that starts here; any answer is safe.
    fn stored_at(&self, pointer: Set, offset: u64) -> (u8, Option<Scalar>) {
        let (object, at) = match self.target(pointer, offset, 1) {
            Target::One(object, at) => (object, at),
            Target::Several(pointer) => (pointer.object, pointer.start as u64),
            Target::Vague { .. } => return (8, None),
        };
        if let Some(store) = self.path.stores.iter().find(|s| (s.object, s.offset) == (object, at))
        {
            return (store.size, store.scalar);
        }
        let ((page, offset, size), _) = in_pages(at, 4 - (at % 4) as u8);
        let first =
            |slots: &[Slot]| match slots.iter().find(|slot| slot.offset + slot.size > offset) {
                Some(slot) if slot.offset == offset => (slot.size, slot.scalar),
                Some(slot) if slot.offset < offset => (slot.offset + slot.size - offset, None),
                next => (next.map_or(size, |slot| size.min(slot.offset - offset)), None),
            };
        match self.group.pass.code.objects[object as usize].home {
            Home::Constant(ref constant) if constant.has_pointer_at(at) => (8, None),
            Home::Private(index) => first(self.path.private[index].page(page).0.slots()),
            Home::Local(index) => first(self.group.local[index].page(page).0.slots()),
            Home::Buffer if self.group.pass.buffers[object as usize].is_written() => {
                first(self.group.pass.buffers[object as usize].page(page).0.slots())
            }
            _ => first(&[]),
        }
    }
}

/// Reads a value that may lie across two pages.
#[inline]
pub(crate) fn read_pages(at: u64, size: u8, mut read: impl FnMut(usize, u8, u8) -> Set) -> Set {
    match in_pages(at, size) {
        ((page, offset, size), None) => read(page, offset, size),
        (low, Some(high)) => Set::concatenate(
            [low, high].map(|(page, offset, size)| (read(page, offset, size), size)),
        ),
    }
}

impl Store {
    /// Itself, or its two parts if it lies across two pages.
    #[inline]
    pub fn in_pages(self) -> impl Iterator<Item = Store> {
        let part = |from: u8, size: u8| Store {
            offset: self.offset + u64::from(from),
            size,
            scalar: None,
            set: self.set.part(self.size, from, size),
            ..self
        };
        let (first, second) = match in_pages(self.offset, self.size) {
            (_, None) => (self, None),
            ((.., low), Some((.., high))) => (part(0, low), Some(part(low, high))),
        };
        std::iter::once(first).chain(second)
    }
}
