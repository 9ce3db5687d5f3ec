//! Making a program's call on test data, and holding the result against what the call must do.

use std::{
    ops::Range,
    ptr::{null, null_mut},
};

use refkern_runtime::{Error, ErrorKind, Result};

use super::{
    Session,
    api::call,
    buffer::{Buffer, Storage},
};
use crate::{Corner, TransferCall, Way, WrongBytes};

/// So many bytes before and after those of a call must stay as they are.
const MARGIN: usize = 4096;

/// The rows of one side of a call.
#[derive(Clone, Copy)]
struct Rows {
    start: usize,
    pitches: [usize; 2],
    region: [usize; 3],
}

impl Rows {
    fn one(start: usize, size: usize) -> Rows {
        Rows { start, pitches: [size; 2], region: [size, 1, 1] }
    }

    fn of(
        Corner { origin: [x, y, z], row_pitch, slice_pitch }: Corner,
        region: [usize; 3],
    ) -> Rows {
        let row = row_pitch.max(region[0]);
        let slice = slice_pitch.max(row * region[1]);
        Rows { start: x + y * row + z * slice, pitches: [row, slice], region }
    }

    fn each(self) -> impl Iterator<Item = Range<usize>> {
        let Rows { start, pitches: [row, slice], region: [width, height, depth] } = self;
        let starts =
            (0..depth).flat_map(move |z| (0..height).map(move |y| start + y * row + z * slice));
        starts.map(move |start| start..start + width)
    }

    fn with_margins(self) -> Range<usize> {
        let end = self.each().last().map_or(self.start, |row| row.end);
        self.start.saturating_sub(MARGIN)..end + MARGIN
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Home {
    Host,
    Object,
    Svm,
}

/// Memory with test data from `start` on.
struct Side {
    buffer: Option<Buffer>,
    start: usize,
    bytes: Vec<u8>,
}

impl Side {
    fn at(&self, row: Range<usize>) -> Range<usize> {
        row.start - self.start..row.end - self.start
    }
}

impl Session {
    pub(super) fn try_transfer(&self, transfer: &TransferCall) -> Result<Option<WrongBytes>> {
        let home = |is_svm| if is_svm { Home::Svm } else { Home::Object };
        let ((to_home, to_rows), from) = match *transfer {
            TransferCall::Fill { is_svm, offset, size, .. } => {
                ((home(is_svm), Rows::one(offset, size)), None)
            }
            TransferCall::Copy { is_svm, is_one_buffer, from, to, size } => {
                let source = (!is_one_buffer).then_some(home(is_svm));
                ((home(is_svm), Rows::one(to, size)), Some((source, Rows::one(from, size))))
            }
            TransferCall::Rectangle { way, from, to, region } => {
                let (source, target) = match way {
                    Way::ToHost => (Some(Home::Object), Home::Host),
                    Way::FromHost => (Some(Home::Host), Home::Object),
                    Way::BetweenBuffers => (Some(Home::Object), Home::Object),
                    Way::WithinBuffer => (None, Home::Object),
                };
                ((target, Rows::of(to, region)), Some((source, Rows::of(from, region))))
            }
        };
        let (mut window, mut source) = (to_rows.with_margins(), None);
        match from {
            Some((Some(home), rows)) => source = Some(self.side(home, rows.with_margins(), 1)?),
            Some((None, rows)) => {
                let own = rows.with_margins();
                window = window.start.min(own.start)..window.end.max(own.end);
            }
            None => {}
        }
        let mut target = self.side(to_home, window, 2)?;

        let mut expected = target.bytes.clone();
        if let TransferCall::Fill { pattern, offset, size, .. } = transfer {
            refkern_runtime::backend::repeat_into(
                &mut expected[target.at(*offset..offset + size)],
                pattern,
            );
        }
        let (from_rows, read) =
            (from.into_iter().flat_map(|own| own.1.each()), source.as_ref().unwrap_or(&target));
        for (to, from) in to_rows.each().zip(from_rows) {
            expected[target.at(to)].copy_from_slice(&read.bytes[read.at(from)]);
        }
        // So that no byte is right by being left out.
        for row in to_rows.each() {
            let row = target.at(row);
            target.bytes[row.clone()]
                .iter_mut()
                .zip(&expected[row])
                .for_each(|(own, new)| *own = !new);
        }

        for Side { buffer, start, bytes } in source.iter().chain([&target]) {
            buffer
                .iter()
                .try_for_each(|own| self.finish(self.enqueue_write(own, *start, bytes)))?;
        }
        self.finish(self.enqueue_transfer(transfer, &mut target, source.as_ref()))?;
        if let Some(buffer) = &target.buffer {
            self.finish(self.enqueue_read(buffer, target.start, &mut target.bytes))?;
        }
        if target.bytes == expected {
            return Ok(None);
        }
        let mut wrong = (0..expected.len()).filter(|&at| target.bytes[at] != expected[at]);
        Ok(wrong.next().map(|at| WrongBytes {
            count: 1 + wrong.count(),
            first: target.start + at,
            got: target.bytes[at],
            expected: expected[at],
        }))
    }

    fn side(&self, home: Home, window: Range<usize>, salt: u64) -> Result<Side> {
        let start = if home == Home::Host { 0 } else { window.start };
        let noise = |word: usize| {
            let mixed = (word as u64 * 3 + salt).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            let mixed = (mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            // No byte of a source is like one of a target.
            (mixed ^ mixed >> 32).to_le_bytes().map(|byte| byte & !1 | salt as u8 & 1)
        };
        let mut bytes =
            Vec::from_iter((0..(window.end - start).div_ceil(8)).map(noise)).into_flattened();
        bytes.truncate(window.end - start);
        let buffer = match home {
            Home::Host => None,
            Home::Object => Some(self.allocate_object(window.end)?),
            Home::Svm if self.device.info.has_addresses => Some(self.allocate(window.end)?),
            Home::Svm => return Err(Error::new(ErrorKind::Unsupported, "it has no SVM")),
        };
        Ok(Side { buffer, start, bytes })
    }

    fn enqueue_transfer(
        &self,
        transfer: &TransferCall,
        target: &mut Side,
        source: Option<&Side>,
    ) -> Result<()> {
        let written = target.bytes.as_mut_ptr().cast();
        let source = source.unwrap_or(target);
        let (from, to, region) = match (transfer, &target.buffer, &source.buffer) {
            (TransferCall::Fill { offset, size, pattern, .. }, Some(to), _) => {
                return self.enqueue_fill(to, *offset, *size, pattern);
            }
            (&TransferCall::Copy { from, to, size, .. }, Some(target), Some(source)) => {
                return self.enqueue_copy((target, to), (source, from), size);
            }
            (TransferCall::Rectangle { from, to, region, .. }, ..) => (from, to, region.as_ptr()),
            _ => unreachable!("only a rectangle has a side on the host"),
        };
        let object = |side: &Side| match side.buffer.as_ref().map(|buffer| &buffer.storage) {
            Some(Storage::Object(object)) => Some(object.raw()),
            _ => None,
        };
        let (queue, from_origin, to_origin) =
            (self.queue.raw(), from.origin.as_ptr(), to.origin.as_ptr());
        // SAFETY: each side holds all its rows, and the caller finishes before either goes away.
        unsafe {
            match (object(source), object(target)) {
                (Some(source), Some(target)) => call!(clEnqueueCopyBufferRect(
                    queue,
                    source,
                    target,
                    from_origin,
                    to_origin,
                    region,
                    from.row_pitch,
                    from.slice_pitch,
                    to.row_pitch,
                    to.slice_pitch,
                    0,
                    null(),
                    null_mut()
                )),
                (Some(source), None) => call!(clEnqueueReadBufferRect(
                    queue,
                    source,
                    0,
                    from_origin,
                    to_origin,
                    region,
                    from.row_pitch,
                    from.slice_pitch,
                    to.row_pitch,
                    to.slice_pitch,
                    written,
                    0,
                    null(),
                    null_mut()
                )),
                (None, Some(target)) => call!(clEnqueueWriteBufferRect(
                    queue,
                    target,
                    0,
                    to_origin,
                    from_origin,
                    region,
                    to.row_pitch,
                    to.slice_pitch,
                    from.row_pitch,
                    from.slice_pitch,
                    source.bytes.as_ptr().cast(),
                    0,
                    null(),
                    null_mut()
                )),
                (None, None) => unreachable!("a rectangle has a side in a buffer"),
            }
        }
    }
}
