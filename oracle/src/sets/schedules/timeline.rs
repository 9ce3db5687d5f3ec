//! Shared memory along one schedule, and the proof that no access in it races.

use std::{collections::BTreeMap, rc::Rc};

use refkern_ir::{MemoryOrder, MemoryScope, Ordering, Scalar};
use rustc_hash::{FxHashMap, FxHashSet};

use super::clock::{Clock, View};
use crate::sets::{
    code::{Home, Site},
    group::FENCES,
    memory::Access,
    pass::Pass,
    path::Store,
    value::{ObjectId, Set},
};

/// This way of judging the launch does not work out.
pub(crate) struct Unfit;

/// Where a value starts.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) struct Place {
    /// Whose local memory it is in.
    pub group: Option<u32>,
    pub object: ObjectId,
    pub offset: u64,
}

impl Place {
    fn space(self) -> usize {
        self.group.is_none().into()
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Cell {
    pub set: Set,
    pub size: u8,
    pub scalar: Option<Scalar>,
    /// The last plain store and what came since: the latest of each sort by each work-item.
    pub touches: Vec<Touch>,
    /// What a read of it acquires.
    released: Clock,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Touch {
    item: u32,
    sort: Sort,
    epoch: u32,
    meeting: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Sort {
    Load,
    Store,
    AtomicLoad,
    /// An atomic that commutes with its like, and whose result is not used.
    Commuting(Access),
    AtomicWrite,
}

impl Sort {
    fn is_atomic(self) -> bool {
        !matches!(self, Sort::Load | Sort::Store)
    }

    fn is_read(self) -> bool {
        matches!(self, Sort::Load | Sort::AtomicLoad)
    }

    fn conflicts_with(self, other: Sort) -> bool {
        let commute = self == other && matches!(self, Sort::Commuting(_));
        !(commute || (self.is_read() && other.is_read()))
    }
}

pub(super) type Cells = BTreeMap<Place, Rc<Cell>>;

/// Memory, and what the work-items of the group that runs know of it.
#[derive(Default)]
pub(crate) struct Timeline {
    pub(super) cells: Cells,
    pub(super) views: Vec<View>,
    pub(super) meetings: u32,
    /// The group that runs, and the number of its first work-item among all.
    pub(super) group: u32,
    pub(super) first_item: u32,
    // The rest is of all schedules together.
    pub(super) plain_accesses: u64,
    pub(super) work: u64,
    /// A step and a global linear id that stored to each place.
    pub(super) stores: FxHashMap<Place, (Site, u32)>,
    /// The places with atomics that may come in either order,
    contested: FxHashSet<Place>,
    /// and those with one that is not sequentially consistent.
    weak: FxHashSet<Place>,
}

impl Timeline {
    pub(super) fn place(&self, pass: &Pass<'_, '_>, object: ObjectId, offset: u64) -> Place {
        let is_local = matches!(pass.code.objects[object as usize].home, Home::Local(_));
        Place { group: is_local.then_some(self.group), object, offset }
    }

    /// Whether each execution that OpenCL permits is one of the interleavings. That holds where one
    /// location alone is contested, since all see its changes in one order, and where all contested
    /// ones are sequentially consistent.
    pub(super) fn is_interleaving(&self) -> bool {
        self.contested.len() <= 1 || self.contested.is_disjoint(&self.weak)
    }

    pub fn load(
        &mut self,
        pass: &Pass<'_, '_>,
        member: usize,
        at: (ObjectId, u64),
        size: u8,
    ) -> Result<Set, Unfit> {
        let place = self.place(pass, at.0, at.1);
        Ok(self.touch(pass, member, place, size, Sort::Load)?.set)
    }

    pub fn store(
        &mut self,
        pass: &Pass<'_, '_>,
        member: usize,
        store: Store,
    ) -> Result<(Set, &mut Set), Unfit> {
        let place = self.place(pass, store.object, store.offset);
        self.note_store(pass, member, place, store.site);
        let cell = self.touch(pass, member, place, store.size, Sort::Store)?;
        (cell.scalar, cell.released) = (store.scalar, Clock::default());
        Ok((cell.set, &mut cell.set))
    }

    pub(super) fn note_store(
        &mut self,
        pass: &Pass<'_, '_>,
        member: usize,
        place: Place,
        site: Site,
    ) {
        let id = pass.grid.work_item(self.group.into(), member as u64);
        let item = refkern_interpreter::primitives::global_linear_id(&pass.grid, id);
        self.stores.insert(place, (site, item as u32));
    }

    /// The cell at this place, which exists from now on.
    pub(super) fn cell(
        &mut self,
        pass: &Pass<'_, '_>,
        place: Place,
        size: u8,
    ) -> Result<&mut Cell, Unfit> {
        let end = Place { offset: place.offset + u64::from(size), ..place };
        let is_overlapped = self.cells.range(..end).next_back().is_some_and(|(&other, cell)| {
            (other.group, other.object) == (place.group, place.object)
                && other.offset + u64::from(cell.size) > place.offset
                && (other, cell.size) != (place, size)
        });
        if is_overlapped {
            return Err(Unfit);
        }
        let cell = self.cells.entry(place).or_insert_with(|| {
            let buffer = pass.buffers.get(place.object as usize);
            let set = buffer.map_or(Set::Unwritten, |buffer| buffer.get(place.offset, size));
            Rc::new(Cell {
                set,
                size,
                scalar: None,
                touches: Vec::new(),
                released: Clock::default(),
            })
        });
        Ok(Rc::make_mut(cell))
    }

    /// Notes an access, and fails if it races.
    pub(super) fn touch(
        &mut self,
        pass: &Pass<'_, '_>,
        member: usize,
        place: Place,
        size: u8,
        sort: Sort,
    ) -> Result<&mut Cell, Unfit> {
        let (item, view) = (self.first_item + member as u32, &mut self.views[member]);
        let epoch = view.epoch(sort.is_atomic().then_some(place));
        let (own, known) =
            (Touch { item, sort, epoch, meeting: view.meeting }, view.known[place.space()].clone());
        let group = self.first_item..self.first_item + self.views.len() as u32;
        let touches = self.cells.get(&place).map_or(&[][..], |cell| &cell.touches);
        self.plain_accesses += u64::from(!sort.is_atomic());
        self.work += 1 + touches.len() as u64 / 16;
        for other in touches {
            if other.item == item
                || known.covers(other.item, other.epoch)
                || !other.sort.conflicts_with(sort)
            {
                continue;
            }
            // A meeting that orders no memory keeps these in an order that a device need not keep.
            let is_held_back = group.contains(&other.item) && other.meeting != own.meeting;
            if !sort.is_atomic() || !other.sort.is_atomic() || is_held_back {
                return Err(Unfit);
            }
            self.contested.insert(place);
        }
        let cell = self.cell(pass, place, size)?;
        if sort == Sort::Store {
            cell.touches.clear();
        }
        match cell.touches.binary_search_by_key(&(item, sort), |other| (other.item, other.sort)) {
            Ok(at) => cell.touches[at] = own,
            Err(at) => cell.touches.insert(at, own),
        }
        Ok(cell)
    }

    /// Whether a scope takes in all who can reach a space.
    fn is_wide(pass: &Pass<'_, '_>, scope: MemoryScope, space: usize) -> bool {
        let is_one_group = FENCES[space] == refkern_ir::FENCE_LOCAL || pass.grid.group_count() == 1;
        scope >= if is_one_group { MemoryScope::WorkGroup } else { MemoryScope::Device }
    }

    /// Fails unless the atomic's scope takes in all who can reach its place.
    pub(super) fn admit(
        &mut self,
        pass: &Pass<'_, '_>,
        place: Place,
        order: MemoryOrder,
        scope: MemoryScope,
    ) -> Result<(), Unfit> {
        if order != MemoryOrder::SeqCst {
            self.weak.insert(place);
        }
        if Timeline::is_wide(pass, scope, place.space()) { Ok(()) } else { Err(Unfit) }
    }

    /// Lets an atomic read take what was released at its place.
    pub(super) fn acquire(
        &mut self,
        pass: &Pass<'_, '_>,
        member: usize,
        place: Place,
        order: MemoryOrder,
    ) {
        let (view, released) = (&mut self.views[member], &self.cells[&place].released);
        if order.acquires() {
            view.known[place.space()].absorb(released);
        } else if pass.code.has_acquire_fences {
            view.seen[place.space()].absorb(released);
        }
    }

    /// Lets an atomic write pass on what it may. One that `continues` a release sequence keeps what
    /// the place had.
    pub(super) fn release(
        &mut self,
        member: usize,
        place: Place,
        order: MemoryOrder,
        continues: bool,
    ) {
        let (view, space) = (&mut self.views[member], place.space());
        let clock = match order.releases() {
            true => view.release(self.first_item + member as u32, space, Some(place)),
            false => view.released[space].clone(),
        };
        if let Some(cell) = self.cells.get_mut(&place).map(Rc::make_mut) {
            if continues { cell.released.absorb(&clock) } else { cell.released = clock }
        }
    }

    pub fn fence(&mut self, pass: &Pass<'_, '_>, member: usize, flags: u32, ordering: Ordering) {
        let (view, item) = (&mut self.views[member], self.first_item + member as u32);
        for space in (0..2).filter(|&space| flags & FENCES[space] != 0) {
            let is_wide = Timeline::is_wide(pass, ordering.scope, space);
            if is_wide && ordering.order.acquires() {
                view.known[space].absorb(&std::mem::take(&mut view.seen[space]));
            }
            if is_wide && ordering.order.releases() {
                view.released[space] = view.release(item, space, None);
            }
        }
    }

    /// These members meet, and order the spaces that `flags` names.
    pub fn meet(&mut self, present: &[usize], flags: u32) {
        self.meetings += 1;
        self.work += present.len() as u64;
        for space in (0..2).filter(|&space| flags & FENCES[space] != 0) {
            let mut all = Clock::default();
            for (at, &member) in present.iter().enumerate() {
                // After a barrier most of them know the same.
                let known = &self.views[member].known[space];
                if at == 0 || *known != self.views[present[at - 1]].known[space] {
                    all.absorb(known);
                }
                all.raise(self.first_item + member as u32, self.views[member].tell(None));
            }
            present.iter().for_each(|&member| self.views[member].known[space] = all.clone());
        }
        present.iter().for_each(|&member| self.views[member].meeting = self.meetings);
    }
}
