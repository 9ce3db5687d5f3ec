//! The contents of a buffer, which all threads share.

use std::{
    borrow::Cow,
    collections::TryReserveError,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::{
    Placed,
    page::{Initial, Page, in_pages},
};
use crate::sets::{access::read_pages, code::Site, value::Set};

pub(crate) struct Buffer<'a> {
    pub initial: Option<Cow<'a, [u8]>>,
    /// None while the buffer is taken to be only read, which then needs no lock.
    pages: Vec<Mutex<Page>>,
    /// A store went to too many places to follow, so that any byte may hold anything.
    is_lost: AtomicBool,
    is_read: AtomicBool,
}

impl<'a> Buffer<'a> {
    pub fn new(
        initial: Option<Cow<'a, [u8]>>,
        len: usize,
        is_written: bool,
        is_lost: bool,
    ) -> Result<Buffer<'a>, TryReserveError> {
        let count = if is_written { len.div_ceil(Page::BYTES) } else { 0 };
        let mut pages = Vec::new();
        pages.try_reserve_exact(count)?;
        pages.resize_with(count, Mutex::default);
        Ok(Buffer { initial, pages, is_lost: is_lost.into(), is_read: false.into() })
    }

    #[inline]
    pub fn is_written(&self) -> bool {
        !self.pages.is_empty()
    }

    /// Only of a buffer that is written.
    #[inline]
    pub fn page(&self, index: usize) -> (MutexGuard<'_, Page>, Initial<'_>) {
        let page = self.pages[index].lock().unwrap_or_else(PoisonError::into_inner);
        (page, Initial::of_page(self.initial.as_deref(), index))
    }

    /// What these bytes hold, with no look at who else may reach them.
    #[inline]
    pub fn get(&self, at: u64, size: u8) -> Set {
        if !self.is_written() {
            let bytes = self.initial.as_ref().map(|bytes| &bytes[at as usize..][..size.into()]);
            return bytes.map_or(Set::Unwritten, Set::of_bytes);
        }
        read_pages(at, size, |page, offset, size| {
            let (page, initial) = self.page(page);
            page.read(offset, size, initial)
        })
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
        let mut values = Vec::new();
        for index in 0..self.pages.len() {
            values.extend(self.page(index).0.slots().iter().map(|slot| Placed {
                offset: (index * Page::BYTES) as u64 + u64::from(slot.offset),
                size: slot.size,
                scalar: slot.scalar,
                set: slot.set,
            }));
        }
        values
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
