//! The contents of a buffer, which all threads share.

use std::{
    borrow::Cow,
    collections::{TryReserveError, VecDeque},
    mem::take,
    ops::{Deref, DerefMut},
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    Placed,
    history::History,
    packed::Packed,
    page::{Initial, Page, Slot, in_pages},
};
use crate::sets::{access::read_pages, code::Site, value::Set};

/// When more pages than this are open, the one that was opened first is packed.
const MOST_OPEN: usize = 1 << 13;

#[derive(Default)]
pub(crate) struct Buffer<'a> {
    initial: Option<Cow<'a, [u8]>>,
    /// Whether bytes with no slot may hold anything, in place of the initial ones.
    has_open_gaps: bool,
    /// None while the buffer is taken to be only read, which then needs no lock.
    pages: Vec<Mutex<Kept>>,
    open: Mutex<VecDeque<usize>>,
    /// A store went to too many places to follow, so that any byte may hold anything.
    is_lost: AtomicBool,
    is_read: AtomicBool,
    /// A page had to be dropped, so the contents mean nothing.
    lacks_memory: AtomicBool,
}

enum Kept {
    /// Packed, and not opened since the last launch ended.
    Settled(Packed),
    Packed(Packed),
    Open(Box<Page>),
}

impl Default for Kept {
    fn default() -> Kept {
        Kept::Settled(Packed::default())
    }
}

/// An open page, which no other thread can use meanwhile.
pub(crate) struct PageGuard<'b>(MutexGuard<'b, Kept>);

impl Deref for PageGuard<'_> {
    type Target = Page;

    #[inline]
    fn deref(&self) -> &Page {
        let Kept::Open(page) = &*self.0 else { unreachable!("it was opened") };
        page
    }
}

impl DerefMut for PageGuard<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Page {
        let Kept::Open(page) = &mut *self.0 else { unreachable!("it was opened") };
        page
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl<'a> Buffer<'a> {
    /// One that is taken to be only read.
    pub fn new(initial: Option<Cow<'a, [u8]>>, is_lost: bool) -> Buffer<'a> {
        Buffer { initial, is_lost: is_lost.into(), ..Buffer::default() }
    }

    /// Lets its `len` bytes be written.
    pub fn add_pages(&mut self, len: usize) -> Result<(), TryReserveError> {
        let count = len.div_ceil(Page::BYTES);
        self.pages.try_reserve_exact(count - self.pages.len())?;
        self.pages.resize_with(count, Mutex::default);
        Ok(())
    }

    pub fn try_clone(&self) -> Result<Buffer<'a>, TryReserveError> {
        let mut copy = Buffer::new(self.initial.clone(), self.is_lost());
        copy.has_open_gaps = self.has_open_gaps;
        copy.pages.try_reserve_exact(self.pages.len())?;
        for kept in &self.pages {
            copy.pages.push(Mutex::new(match &*lock(kept) {
                Kept::Settled(packed) => Kept::Settled(packed.try_clone()?),
                Kept::Packed(packed) => Kept::Packed(packed.try_clone()?),
                Kept::Open(page) => Kept::Packed(Packed::of(page)?),
            }));
        }
        Ok(copy)
    }

    #[inline]
    pub fn is_written(&self) -> bool {
        !self.pages.is_empty()
    }

    #[inline]
    pub fn initial(&self, page: usize) -> Initial<'_> {
        match self.has_open_gaps {
            true => Initial::Any,
            false => Initial::of_page(self.initial.as_deref(), page),
        }
    }

    /// Only of a buffer that is written.
    #[inline]
    pub fn page(&self, index: usize) -> (PageGuard<'_>, Initial<'_>) {
        let mut kept = lock(&self.pages[index]);
        if let Kept::Settled(packed) | Kept::Packed(packed) = &*kept {
            let mut page = self.room_to_open(index);
            packed.unpack_into(&mut page);
            *kept = Kept::Open(page);
        }
        (PageGuard(kept), self.initial(index))
    }

    fn room_to_open(&self, index: usize) -> Box<Page> {
        let mut open = lock(&self.open);
        open.push_back(index);
        if open.len() > MOST_OPEN
            && let Some(oldest) = open.pop_front()
        {
            // Waiting for a page while holding another could deadlock.
            let Ok(mut kept) = self.pages[oldest].try_lock() else {
                open.push_back(oldest);
                return Box::default();
            };
            drop(open);
            if let Kept::Open(page) = take(&mut *kept) {
                *kept = Kept::Packed(self.packed(&page));
                return page;
            }
        }
        Box::default()
    }

    fn packed(&self, page: &Page) -> Packed {
        let packed = Packed::of(page).inspect_err(|_| self.lacks_memory.store(true, Relaxed));
        packed.unwrap_or_default()
    }

    /// Copies a page into `to`, and leaves it packed if it is.
    pub fn copy_page(&self, index: usize, to: &mut Page) {
        match self.pages.get(index).map(lock).as_deref() {
            Some(Kept::Settled(packed) | Kept::Packed(packed)) => packed.unpack_into(to),
            Some(Kept::Open(page)) => to.clone_from(page),
            None => to.clear(),
        }
    }

    /// With `settles`, it passes over the pages that are settled, and settles the rest.
    fn change_slots(&mut self, settles: bool, mut change: impl FnMut(&mut Slot)) {
        let mut page = Page::default();
        for index in 0..self.pages.len() {
            if settles && matches!(*lock(&self.pages[index]), Kept::Settled(_)) {
                continue;
            }
            self.copy_page(index, &mut page);
            page.slots_mut().iter_mut().for_each(&mut change);
            let packed = self.packed(&page);
            self.pages[index] =
                Mutex::new(if settles { Kept::Settled(packed) } else { Kept::Packed(packed) });
        }
        self.open = Mutex::default();
    }

    /// Makes it what the next launch finds. No access of that races with one so far, nothing is
    /// fused with an earlier product, and its objects are others.
    pub fn end_launch(&mut self) {
        self.change_slots(true, |slot| {
            slot.history = History::NONE;
            slot.set = if slot.set.pointer().is_some() { Set::Any } else { slot.set.unfused() };
        });
    }

    /// Lets all bytes hold anything, but for those that a finished work-item stored.
    pub fn keep_stores_of(&mut self, is_finished: impl Fn(u32) -> bool) {
        self.has_open_gaps = self.is_written();
        *self.is_lost.get_mut() |= !self.is_written();
        self.change_slots(false, |slot| {
            if !(slot.history.is_written() && slot.store.is_some_and(|own| is_finished(own.1))) {
                slot.set = Set::Any;
            }
        });
    }

    /// What these bytes hold, with no look at who else may reach them.
    #[inline]
    pub fn get(&self, at: u64, size: u8) -> Set {
        if self.is_lost() {
            return Set::Any;
        }
        if !self.is_written() {
            let bytes = self.initial.as_ref().map(|bytes| &bytes[at as usize..][..size.into()]);
            return bytes.map_or(Set::Unwritten, Set::of_bytes);
        }
        read_pages(at, size, |page, offset, size| {
            let (page, initial) = self.page(page);
            page.read(offset, size, initial)
        })
    }

    /// What lies at `at`, up to the end of the value that was stored there. That is `size` bytes if
    /// none was, and never more than `most`.
    pub fn value_at(&self, at: u64, size: u8, most: u64) -> (Placed, Option<(Site, u32)>) {
        let ((index, offset, size), _) = in_pages(at, most.min(size.into()) as u8);
        let first = |page: &Page| page.covering(offset, size, self.initial(index)).next();
        let slot = if self.is_written() { first(&self.page(index).0) } else { first(Page::EMPTY) };
        let slot =
            slot.expect("some slot covers each byte").cut(offset, offset + most.min(8) as u8);
        let set = if self.is_lost() { Set::Any } else { slot.set };
        (Placed { offset: at, size: slot.size, scalar: slot.scalar, set }, slot.store)
    }

    /// Sets some bytes from outside the launch. `store` is the step and the work-item to name.
    pub fn put(&self, value: Placed, store: Option<(Site, u32)>) {
        let (first, second) = in_pages(value.offset, value.size);
        for ((page, offset, size), from) in
            [(first, 0)].into_iter().chain(second.zip(Some(first.2)))
        {
            let (mut page, initial) = self.page(page);
            let slot = page.claim(offset, size, initial);
            (slot.set, slot.store) = (value.set.part(value.size, from, size), store);
            slot.scalar = value.scalar.filter(|_| second.is_none());
        }
    }

    /// All that it holds in place of its initial bytes.
    pub fn values(&self) -> Vec<Placed> {
        let (mut values, mut page) = (Vec::new(), Page::default());
        for index in 0..self.pages.len() {
            self.copy_page(index, &mut page);
            values.extend(page.slots().iter().map(|slot| Placed {
                offset: (index * Page::BYTES) as u64 + u64::from(slot.offset),
                size: slot.size,
                scalar: slot.scalar,
                set: slot.set,
            }));
        }
        values
    }

    #[inline]
    pub fn lacks_memory(&self) -> bool {
        self.lacks_memory.load(Relaxed)
    }

    #[inline]
    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Relaxed)
    }

    /// Says whether it was not lost already.
    pub fn lose(&self) -> bool {
        !self.is_lost() && !self.is_lost.swap(true, Relaxed)
    }

    pub fn is_read(&self) -> bool {
        self.is_read.load(Relaxed)
    }

    #[inline]
    pub fn note_read(&self) {
        if !self.is_read() {
            self.is_read.store(true, Relaxed);
        }
    }
}
