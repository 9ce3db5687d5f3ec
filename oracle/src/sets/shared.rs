//! Accesses to local and global memory, which other work-items may reach in any order.
//!
//! Work-items run one after another, which is one order among many. It stands for all of them as
//! long as no load is unordered with a store. Bytes where one is are noted, and in the next pass
//! they read as anything.

use super::{
    Cause,
    access::read_pages,
    code::Home,
    item::{Item, Stopped},
    memory::{Access, Actor, Initial, Page, in_pages},
    path::Store,
    schedules::Unfit,
    value::{ObjectId, Set},
};

/// A forked path keeps no more stores than this to itself.
const MOST_WAITING_STORES: usize = 64;

impl Item<'_, '_, '_> {
    #[inline]
    pub(super) fn local_index(&self, object: ObjectId) -> Option<usize> {
        match self.group.pass.code.objects[object as usize].home {
            Home::Local(index) => Some(index),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn actor(&self, object: ObjectId) -> Actor {
        let (group, own) = (&*self.group, &self.group.pass.code.objects[object as usize]);
        let is_local = matches!(own.home, Home::Local(_));
        let space = if own.is_read_write_image { 2 } else { usize::from(!is_local) };
        let unfenced = &group.pass.known.hazards.unfenced;
        let item = self.local_linear_id as u16;
        let mut actor = Actor { group: group.id, item, ..Actor::NOBODY };
        if unfenced.is_empty() || !unfenced.contains(&object) {
            actor.interval = group.intervals[space];
            if group.pass.code.has_sub_group_barriers {
                actor.sub_group = item / group.width() as u16;
                actor.round = group.sub_groups[usize::from(actor.sub_group)].rounds[space];
            }
        }
        actor
    }

    /// Only a work-group's own accesses race in local memory, so a barrier ends the race.
    pub(super) fn local_interval(&self, object: ObjectId) -> Option<u16> {
        self.local_index(object).map(|_| self.actor(object).interval)
    }

    /// `then` may give these bytes of the page a slot. If there is no memory for one, the pass
    /// stops.
    #[inline]
    fn with_page<R>(
        &mut self,
        object: ObjectId,
        (page, offset, size): (usize, u8, u8),
        then: impl FnOnce(&mut Page, Initial<'_>) -> R,
    ) -> Option<R> {
        let pass = self.group.pass;
        let then = |page: &mut Page, initial: Initial<'_>| {
            page.make_room(offset, size).map_err(|_| pass.lack_memory()).ok()?;
            Some(then(page, initial))
        };
        match self.local_index(object) {
            Some(index) => {
                let (page, initial) = self.group.local[index].page_mut(page);
                then(page, initial)
            }
            None => {
                let buffer = &pass.buffers[object as usize];
                let (mut page, initial) = buffer.page(page);
                if buffer.lacks_memory() {
                    pass.lack_memory();
                }
                then(&mut page, initial)
            }
        }
    }

    /// Whether these bytes may hold anything, whatever was stored there.
    #[inline]
    pub(super) fn is_unknowable(&mut self, object: ObjectId, at: u64, size: u8) -> bool {
        let pass = self.group.pass;
        let hazards = &pass.known.hazards;
        if !hazards.races.is_empty()
            && hazards.may_race(object, at..at + u64::from(size), self.local_interval(object))
        {
            self.doubt(Cause::Race);
            return true;
        }
        match self.local_index(object) {
            Some(index) if self.group.local[index].is_lost => true,
            Some(index) => {
                let (actor, lost) = (self.actor(object), &pass.known.hazards.lost);
                self.group.local_readers[index] = self.group.local_readers[index].then(actor);
                let is_lost =
                    !lost.is_empty() && lost.contains(&(object, actor.group, actor.interval));
                if is_lost {
                    self.doubt(Cause::Race);
                }
                is_lost
            }
            None => {
                pass.buffers[object as usize].note_read();
                pass.buffers[object as usize].is_lost()
            }
        }
    }

    #[inline]
    pub(super) fn load_shared(&mut self, object: ObjectId, at: u64, size: u8) -> Set {
        if let Some(buffer) = self.group.pass.buffers.get(object as usize)
            && !self.group.pass.known.is_written[object as usize]
        {
            return buffer.get(at, size);
        }
        if let Some(timeline) = &mut self.group.timeline {
            let set =
                timeline.load(self.group.pass, self.local_linear_id as usize, (object, at), size);
            let set = set.unwrap_or_else(|Unfit| self.abandon_schedules());
            return self.under_waiting_stores(set, object, at, size);
        }
        if self.has_update_at(object, at, size) {
            self.flush();
        }
        if self.is_unknowable(object, at, size) {
            return Set::Any;
        }
        let (actor, mut is_race) = (self.actor(object), false);
        let set = read_pages(at, size, |page, offset, size| {
            let read =
                |page: &mut Page, initial: Initial<'_>| match page.cover(offset, size, initial) {
                    [slot] if slot.size == size => {
                        is_race |= slot.history.read(actor);
                        slot.set
                    }
                    slots => {
                        slots.iter_mut().for_each(|slot| is_race |= slot.history.read(actor));
                        page.read(offset, size, initial)
                    }
                };
            self.with_page(object, (page, offset, size), read).unwrap_or(Set::Any)
        });
        if is_race {
            self.note_race((object, at, size), self.local_interval(object));
        }
        if self.path.stores.is_empty() {
            set
        } else {
            self.under_waiting_stores(set, object, at, size)
        }
    }

    /// What this path sees where memory holds `set`.
    fn under_waiting_stores(&self, set: Set, object: ObjectId, at: u64, size: u8) -> Set {
        let mut stores = self.path.stores.iter().filter(|store| store.overlaps(object, at, size));
        match (stores.next(), stores.next()) {
            (None, _) => set,
            (Some(store), None)
                if store.offset <= at
                    && at + u64::from(size) <= store.offset + u64::from(store.size) =>
            {
                let stored = store.set.part(store.size, (at - store.offset) as u8, size);
                if store.is_weak { set.join(stored, store.scalar) } else { stored }
            }
            _ => Set::Any,
        }
    }

    #[inline]
    pub(super) fn store_shared(&mut self, store: Store) -> Result<(), Stopped> {
        self.group.pass.expect_written(store.object)?;
        let store = Store { set: store.set.shared(), ..store };
        if !self.forks.any() {
            self.commit(store);
            return Ok(());
        }
        let Store { object, offset, size, .. } = store;
        let stores = &self.path.stores;
        let is_awkward =
            |old: &Store| old.overlaps(object, offset, size) && !old.is_at(object, offset, size);
        if stores.len() >= MOST_WAITING_STORES
            || stores.iter().any(is_awkward)
            || self.has_update_at(object, offset, size)
        {
            self.flush();
        }
        match self.path.stores.iter_mut().find(|old| old.is_at(object, offset, size)) {
            Some(old) if store.is_weak => old.set = old.set.join(store.set, store.scalar),
            Some(old) => *old = store,
            None => self.path.stores.push(store),
        }
        Ok(())
    }

    #[inline]
    fn has_update_at(&self, object: ObjectId, at: u64, size: u8) -> bool {
        self.path.updates.iter().any(|update| {
            let end = update.offset + u64::from(update.atomic.scalar.size());
            update.object == object && update.offset < at + u64::from(size) && at < end
        })
    }

    /// Flushes if anything waits to be written to these bytes.
    pub(super) fn flush_at(&mut self, object: ObjectId, at: u64, size: u8) {
        let has_store = self.path.stores.iter().any(|store| store.overlaps(object, at, size));
        if has_store || self.has_update_at(object, at, size) {
            self.flush();
        }
    }

    /// Makes the path's waiting stores and updates. While other paths remain, each keeps the old value too.
    pub(super) fn flush(&mut self) {
        for store in std::mem::take(&mut self.path.stores) {
            self.commit(Store { is_weak: store.is_weak || self.forks.any(), ..store });
        }
        self.flush_updates();
    }

    #[inline]
    fn commit(&mut self, store: Store) {
        if self.group.timeline.is_some() {
            return self.commit_to_timeline(store);
        }
        for part in store.in_pages() {
            self.update(part, Access::Store, |old, rivals| {
                match part.is_weak || rivals.is_some() {
                    true => old.join(part.set, part.scalar),
                    false => part.set,
                }
            });
        }
    }

    fn commit_to_timeline(&mut self, store: Store) {
        let (pass, member) = (self.group.pass, self.local_linear_id as usize);
        let Some(timeline) = &mut self.group.timeline else { return };
        let Ok((old, set)) = timeline.store(pass, member, store) else {
            self.abandon_schedules();
            return;
        };
        *set = if store.is_weak { old.join(store.set, store.scalar) } else { store.set };
        if self.forks.any() && *set != old {
            *set = if self.forks.widens() { Set::Any } else { *set };
            self.forks.changes += 1;
        }
    }

    /// Stops a pass that follows one schedule at a time, and gives a value to go on with meanwhile.
    #[cold]
    fn abandon_schedules(&mut self) -> Set {
        self.give_up(Cause::Race);
        Set::Any
    }

    /// Gives the bytes of `store`, which lie in one page, the value that `new` makes of their old
    /// one and of the writes that are unordered with this one. Returns the old value.
    #[inline]
    pub(super) fn update(
        &mut self,
        store: Store,
        access: Access,
        new: impl FnOnce(Set, Option<Access>) -> Set,
    ) -> Set {
        let (part @ (_, offset, size), _) = in_pages(store.offset, store.size);
        let (actor, widens) = (self.actor(store.object), self.forks.any() && self.forks.widens());
        let item = self.global_linear_id() as u32;
        let updated = self.with_page(store.object, part, |page, initial| {
            let slot = page.claim(offset, size, initial);
            let meeting = slot.history.write(actor, access);
            let (old, set) = (slot.set, new(slot.set, meeting.rivals));
            slot.set = if widens && set != old { Set::Any } else { set };
            (slot.scalar, slot.store) = (store.scalar, Some((store.site, item)));
            (old, slot.set, meeting)
        });
        let Some((old, set, meeting)) = updated else { return Set::Any };
        if self.forks.any() && old != set {
            self.forks.changes += 1;
        }
        if meeting.has_late_load || meeting.is_mixed {
            let interval = self.local_interval(store.object).filter(|_| !meeting.is_mixed);
            self.note_race((store.object, store.offset, size), interval);
        }
        old
    }

    pub(super) fn lose_shared(&mut self, object: ObjectId) -> Result<(), Stopped> {
        let pass = self.group.pass;
        pass.expect_written(object)?;
        if self.group.timeline.is_some() {
            return Err(self.give_up(Cause::Address));
        }
        let is_news = match self.local_index(object) {
            Some(index) => {
                let actor = self.actor(object);
                if self.group.local_readers[index].is_unordered(actor) {
                    self.group.hazards.lost.insert((object, actor.group, actor.interval));
                }
                !std::mem::replace(&mut self.group.local[index].is_lost, true)
            }
            None => pass.buffers[object as usize].lose(),
        };
        if is_news {
            self.forks.changes += 1;
            if let Some(mut tallies) = pass.tallies_to_count() {
                tallies.lost.insert(object);
            }
        }
        Ok(())
    }

    #[cold]
    pub(super) fn note_race(
        &mut self,
        (object, at, size): (ObjectId, u64, u8),
        interval: Option<u16>,
    ) {
        self.doubt(Cause::Race);
        let races = &mut self.group.hazards.races;
        if races.try_reserve(size.into()).is_err() {
            self.group.pass.lack_memory();
            return;
        }
        races.extend((at..at + u64::from(size)).map(|byte| (object, byte, interval)));
    }
}
