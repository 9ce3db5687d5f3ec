//! Copies and fills. Names, argument orders and units are SYCL's.

use std::{slice, sync::Arc};

use bytemuck::Pod;

use super::{Input, Output, Queue, operand::Operand};
use crate::{
    Device, Event, Report, Result,
    backend::{Copy2d, CopySource, CopyTarget, Fill2d, repeat_into},
    error::refuse,
    memory::{Extent, Region, View},
    scheduler::{self, Claims, Work},
};

type Target<'a> = Operand<&'a mut [u8]>;
type Source<'a> = Operand<&'a [u8]>;

/// Each side of these is a buffer of the queue's device, a plain buffer, or a borrowed slice.
/// A call that borrows a slice returns only when its command has ended. Row `r` starts `r` pitches
/// into its side, and what lies between rows is never touched. A width above a pitch, an overrun,
/// and a copy whose sides share a byte are errors.
impl Queue {
    /// Copies `bytes` bytes.
    pub fn memcpy<'a, T, U>(
        &self,
        to: impl Into<Output<'a, T>>,
        from: impl Into<Input<'a, U>>,
        bytes: usize,
    ) -> Result<Event> {
        self.memcpy2d(to, bytes, from, bytes, bytes, 1)
    }

    /// Copies `count` elements. The source comes first.
    pub fn copy<'a, T>(
        &self,
        from: impl Into<Input<'a, T>>,
        to: impl Into<Output<'a, T>>,
        count: usize,
    ) -> Result<Event> {
        self.copy2d(from, count, to, count, count, 1)
    }

    /// Sets `bytes` bytes to `value`.
    pub fn memset<'a, T>(
        &self,
        to: impl Into<Output<'a, T>>,
        value: u8,
        bytes: usize,
    ) -> Result<Event> {
        self.memset2d(to, bytes, value, bytes, 1)
    }

    /// Sets `count` elements to `value`.
    pub fn fill<'a, T: Pod>(
        &self,
        to: impl Into<Output<'a, T>>,
        value: T,
        count: usize,
    ) -> Result<Event> {
        self.fill2d(to, count, value, count, 1)
    }

    /// Copies `height` rows. The width and the pitches are in bytes.
    pub fn memcpy2d<'a, T, U>(
        &self,
        to: impl Into<Output<'a, T>>,
        to_pitch: usize,
        from: impl Into<Input<'a, U>>,
        from_pitch: usize,
        width: usize,
        height: usize,
    ) -> Result<Event> {
        let extent = Extent { width, height, unit: 1 };
        self.copy_rows(to.into().0, to_pitch, from.into().0, from_pitch, extent)
    }

    /// Copies `height` rows. The source comes first; the width and the pitches are in elements.
    pub fn copy2d<'a, T>(
        &self,
        from: impl Into<Input<'a, T>>,
        from_pitch: usize,
        to: impl Into<Output<'a, T>>,
        to_pitch: usize,
        width: usize,
        height: usize,
    ) -> Result<Event> {
        let extent = Extent { width, height, unit: size_of::<T>() };
        self.copy_rows(to.into().0, to_pitch, from.into().0, from_pitch, extent)
    }

    /// Sets the bytes of `height` rows to `value`. The width and the pitch are in bytes.
    pub fn memset2d<'a, T>(
        &self,
        to: impl Into<Output<'a, T>>,
        pitch: usize,
        value: u8,
        width: usize,
        height: usize,
    ) -> Result<Event> {
        self.fill_rows(to.into().0, pitch, &[value], width, height)
    }

    /// Sets the elements of `height` rows to `value`. The width and the pitch are in elements.
    pub fn fill2d<'a, T: Pod>(
        &self,
        to: impl Into<Output<'a, T>>,
        pitch: usize,
        value: T,
        width: usize,
        height: usize,
    ) -> Result<Event> {
        self.fill_rows(to.into().0, pitch, bytemuck::bytes_of(&value), width, height)
    }
}

impl Queue {
    fn copy_rows(
        &self,
        to: Target<'_>,
        to_pitch: usize,
        from: Source<'_>,
        from_pitch: usize,
        extent: Extent,
    ) -> Result<Event> {
        extent.check_pitch("destination", to_pitch)?;
        extent.check_pitch("source", from_pitch)?;
        self.check_side("destination", to.view(), true)?;
        self.check_side("source", from.view(), false)?;
        if extent.is_empty() {
            return self.do_nothing();
        }
        let mut to_rows = extent.place("destination", to_pitch, to.offset(), to.len())?;
        let mut from_rows = extent.place("source", from_pitch, from.offset(), from.len())?;
        if to_rows.is_contiguous() && from_rows.is_contiguous() {
            (to_rows, from_rows) = (to_rows.joined(), from_rows.joined());
        }
        let mut claims = Claims::from_iter(to.view().map(|view| view.allocation.claim(true)));
        match (to.view(), from.view()) {
            (Some(a), Some(b)) if Arc::ptr_eq(&a.allocation, &b.allocation) => {
                if let Some(byte) = to_rows.first_shared_byte(from_rows) {
                    refuse!(
                        Overlap,
                        "source and destination overlap at byte {byte} of their allocation"
                    );
                }
            }
            (_, source) => claims.extend(source.map(|view| view.allocation.claim(false))),
        }
        match (to, from) {
            (Operand::Buffer(to), Operand::Buffer(from)) => self
                .transfer_later(claims, move || {
                    run_copy(Operand::Buffer(to), to_rows, Operand::Buffer(from), from_rows)
                }),
            (to, from) => self.transfer_now(claims, || run_copy(to, to_rows, from, from_rows)),
        }
    }

    fn fill_rows(
        &self,
        to: Target<'_>,
        pitch: usize,
        pattern: &[u8],
        width: usize,
        height: usize,
    ) -> Result<Event> {
        let extent = Extent { width, height, unit: pattern.len() };
        extent.check_pitch("destination", pitch)?;
        self.check_side("destination", to.view(), true)?;
        if extent.is_empty() {
            return self.do_nothing();
        }
        let rows = extent.place("destination", pitch, to.offset(), to.len())?;
        let rows = if rows.is_contiguous() { rows.joined() } else { rows };
        match to {
            Operand::Buffer(view) => {
                let claims = Claims::from_iter([view.allocation.claim(true)]);
                let pattern = pattern.to_vec();
                self.transfer_later(claims, move || run_fill(&view, rows, &pattern))
            }
            Operand::Borrowed(bytes) => self.transfer_now(Claims::new(), || {
                let starts = bytes.chunks_mut(rows.pitch).take(rows.height);
                starts.for_each(|row| repeat_into(&mut row[..rows.width], pattern));
                Ok(())
            }),
        }
    }

    fn check_side(&self, side: &str, view: Option<&View>, writes: bool) -> Result<()> {
        let Some(view) = view else { return Ok(()) };
        if let Some(owner) = view.allocation.device().filter(|&owner| *owner != self.device) {
            refuse!(Argument, "the {side} belongs to another device, {}", owner.info().name);
        }
        if writes && !view.is_writable {
            refuse!(Access, "the {side} is read-only");
        }
        Ok(())
    }

    fn transfer_later(
        &self,
        claims: Claims,
        job: impl FnOnce() -> Result<()> + Send + 'static,
    ) -> Result<Event> {
        self.submit(claims, Work::Device(Box::new(|_| job().map(|()| Report::default()))))
    }

    fn transfer_now(&self, claims: Claims, job: impl FnOnce() -> Result<()>) -> Result<Event> {
        let job = |_: &mut _| job().map(|()| Report::default());
        let event = Event(scheduler::run_here(&self.line, &self.after, claims, job)?);
        event.wait().map(|_| event)
    }
}

fn owner(view: Option<&View>) -> Option<Device> {
    view?.allocation.device().cloned()
}

/// The caller holds the locks of both sides.
fn run_copy(
    mut to: Target<'_>,
    to_rows: Region,
    from: Source<'_>,
    from_rows: Region,
) -> Result<()> {
    match (to.view().map(|view| &view.allocation.shadow), from.view()) {
        (Some(shadow), Some(from)) => shadow.copy(to_rows, &from.allocation.shadow, from_rows)?,
        (Some(shadow), None) => shadow.define(to_rows)?,
        (None, _) => {}
    }
    let device = owner(to.view()).or_else(|| owner(from.view()));
    // A backend knows only its own memory, so it sees a plain buffer as a slice.
    let as_slice = |view: &View| {
        let is_foreign = device.is_some() && view.allocation.device().is_none();
        view.allocation.host_span().filter(|_| is_foreign).map(|span| (span.start, span.len))
    };
    let target = match &mut to {
        Operand::Borrowed(bytes) => CopyTarget::Host(bytes),
        Operand::Buffer(view) => match as_slice(view) {
            Some((start, len)) => {
                // SAFETY: the view keeps it alive, it is locked for writing, and the source is not
                // it.
                CopyTarget::Host(unsafe { slice::from_raw_parts_mut(start.as_ptr(), len) })
            }
            None => CopyTarget::Memory(view.allocation.memory()),
        },
    };
    let source = match &from {
        Operand::Borrowed(bytes) => CopySource::Host(bytes),
        Operand::Buffer(view) => match as_slice(view) {
            Some((start, len)) => {
                // SAFETY: the view keeps it alive, and it is locked for reading.
                CopySource::Host(unsafe { slice::from_raw_parts(start.as_ptr(), len) })
            }
            None => CopySource::Memory(view.allocation.memory()),
        },
    };
    let Region { width, height, .. } = to_rows;
    let copy =
        Copy2d { to: to_rows.rows_in(target), from: from_rows.rows_in(source), width, height };
    match &device {
        Some(device) => device.backend().copy(copy),
        None => copy.run_on_host(),
    }
}

/// The caller holds the write lock.
fn run_fill(View { allocation, .. }: &View, rows: Region, pattern: &[u8]) -> Result<()> {
    allocation.shadow.define(rows)?;
    let Region { width, height, .. } = rows;
    let fill = Fill2d { to: rows.rows_in(allocation.memory()), pattern, width, height };
    match allocation.device() {
        Some(device) => device.backend().fill(fill),
        None => fill.run_on_host(),
    }
}
