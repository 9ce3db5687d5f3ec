//! The contents of a buffer, which all threads share.

use std::{
    collections::TryReserveError,
    sync::{
        Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
};

use super::page::{Initial, Page};
use crate::JudgedBuffer;

pub(crate) struct Buffer<'a> {
    pub initial: Option<&'a [u8]>,
    /// None while the buffer is taken to be only read, which then needs no lock.
    pages: Vec<Mutex<Page>>,
    /// A store went to too many places to follow, so that any byte may hold anything.
    is_lost: AtomicBool,
    is_read: AtomicBool,
}

impl<'a> Buffer<'a> {
    pub fn new(
        buffer: &JudgedBuffer<'a>,
        is_written: bool,
        is_lost: bool,
    ) -> Result<Buffer<'a>, TryReserveError> {
        let count = if is_written { buffer.reference.len().div_ceil(Page::BYTES) } else { 0 };
        let mut pages = Vec::new();
        pages.try_reserve_exact(count)?;
        pages.resize_with(count, Mutex::default);
        Ok(Buffer {
            initial: buffer.initial,
            pages,
            is_lost: is_lost.into(),
            is_read: false.into(),
        })
    }

    #[inline]
    pub fn is_written(&self) -> bool {
        !self.pages.is_empty()
    }

    /// Only of a buffer that is written.
    #[inline]
    pub fn page(&self, index: usize) -> (MutexGuard<'_, Page>, Initial<'a>) {
        let page = self.pages[index].lock().unwrap_or_else(PoisonError::into_inner);
        (page, Initial::of_page(self.initial, index))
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
