//! Copies and fills of rows, which never touch the bytes between them.
//!
//! SVM has no rectangle commands, OpenCL has no rectangle fill, and its rectangle copy refuses two
//! pitches in one buffer. So a few rows take one command each, and many take a kernel.

use refkern_runtime::{Error, ErrorKind, Grid, Result, backend::LaunchArg};

use super::{Session, buffer::Buffer};
use crate::protocol::{Build, Region};

/// Above this many rows, their commands cost more than building the kernel soon does.
const MANY_ROWS: usize = 2048;
/// The largest pattern that a driver fills with.
const LONGEST_PATTERN: usize = 128;
/// Bytes of any other pattern that are written at a time.
const PATTERN_CHUNK: usize = 1 << 20;

const COPY_ROWS: &str = "
kernel void copy_rows(global uchar *to, ulong to_offset, ulong to_pitch,
                      global const uchar *from, ulong from_offset, ulong from_pitch,
                      ulong from_width, ulong width, ulong bytes) {
    ulong i = get_global_id(0), row = i / width, column = i % width;
    if (i < bytes)
        to[to_offset + row * to_pitch + column] =
            from[from_offset + row * from_pitch + column % from_width];
}";

/// Rows that are inside their buffer.
pub(super) struct Rows<'a> {
    buffer: &'a Buffer,
    offset: usize,
    pitch: usize,
    width: usize,
    height: usize,
}

impl Rows<'_> {
    fn starts(&self) -> impl Iterator<Item = usize> {
        (0..self.height).map(|row| self.offset + row * self.pitch)
    }
}

impl Buffer {
    /// All of this buffer, whose size is `width * height`.
    pub(super) fn packed(&self, width: usize, height: usize) -> Rows<'_> {
        Rows { buffer: self, offset: 0, pitch: width, width, height }
    }
}

impl Session {
    pub(super) fn rows(&self, region: Region) -> Result<Rows<'_>> {
        let Region { memory, offset, pitch, width, height } = region;
        let buffer = self.buffer(memory)?;
        let last = pitch.saturating_mul(height.saturating_sub(1)).saturating_add(offset);
        if width == 0 || last.saturating_add(width) > buffer.len {
            return Err(Error::new(ErrorKind::Overrun, "the rows are not inside their buffer"));
        }
        Ok(Rows { buffer, offset, pitch, width, height })
    }

    pub(super) fn write(&self, to: &Rows, packed: &[u8]) -> Result<()> {
        if to.height > MANY_ROWS {
            return self.copy_by_kernel(to, &self.staged(packed)?.packed(to.width, to.height));
        }
        let mut rows = to.starts().zip(packed.chunks(to.width));
        self.finish(rows.try_for_each(|(at, row)| self.enqueue_write(to.buffer, at, row)))
    }

    pub(super) fn read(&self, from: &Rows, packed: &mut [u8]) -> Result<()> {
        if from.height > MANY_ROWS {
            let stage = self.allocate(from.width * from.height)?;
            self.copy_by_kernel(&stage.packed(from.width, from.height), from)?;
            return self.read(&stage.packed(stage.len, 1), packed);
        }
        let mut rows = from.starts().zip(packed.chunks_mut(from.width));
        self.finish(rows.try_for_each(|(at, row)| self.enqueue_read(from.buffer, at, row)))
    }

    pub(super) fn copy(&self, to: &Rows, from: &Rows) -> Result<()> {
        if to.height > MANY_ROWS {
            return self.copy_by_kernel(to, from);
        }
        self.finish(to.starts().zip(from.starts()).try_for_each(|(to_at, from_at)| {
            self.enqueue_copy((to.buffer, to_at), (from.buffer, from_at), to.width)
        }))
    }

    pub(super) fn fill(&self, to: &Rows, pattern: &[u8]) -> Result<()> {
        if to.height > MANY_ROWS {
            let stage = self.staged(pattern)?;
            return self
                .copy_by_kernel(to, &Rows { pitch: 0, ..stage.packed(stage.len, to.height) });
        }
        // Drivers fill one pattern at a time, so the longest that the rows allow is the fastest.
        let longest: usize =
            1 << (to.offset | to.pitch | to.width | LONGEST_PATTERN).trailing_zeros();
        if longest.is_multiple_of(pattern.len()) {
            let pattern = pattern.repeat(longest / pattern.len());
            let fill_row = |at| self.enqueue_fill(to.buffer, at, to.width, &pattern);
            return self.finish(to.starts().try_for_each(fill_row));
        }
        let chunk = pattern.repeat(to.width.min(PATTERN_CHUNK).div_ceil(pattern.len()));
        self.finish(to.starts().try_for_each(|start| {
            (0..to.width).step_by(chunk.len()).try_for_each(|done| {
                let len = chunk.len().min(to.width - done);
                self.enqueue_write(to.buffer, start + done, &chunk[..len])
            })
        }))
    }

    fn staged(&self, bytes: &[u8]) -> Result<Buffer> {
        let stage = self.allocate(bytes.len())?;
        self.write(&stage.packed(bytes.len(), 1), bytes)?;
        Ok(stage)
    }

    /// Rows of `from` that are narrower than those of `to` are repeated.
    fn copy_by_kernel(&self, to: &Rows, from: &Rows) -> Result<()> {
        let kernel = match self.row_copier.get() {
            Some(kernel) => kernel,
            None => {
                let (source, entry) = (COPY_ROWS.to_owned(), "copy_rows".to_owned());
                let kernel = self.build(&Build { source, entry, ..Build::default() })?;
                self.row_copier.get_or_init(|| kernel)
            }
        };
        let bytes = to.width * to.height;
        let [to_offset, to_pitch, from_offset, from_pitch, from_width, width, count] =
            [to.offset, to.pitch, from.offset, from.pitch, from.width, to.width, bytes]
                .map(|number| LaunchArg::Value((number as u64).to_le_bytes().to_vec()));
        let args = [
            LaunchArg::Pointer((to.buffer, 0)),
            to_offset,
            to_pitch,
            LaunchArg::Pointer((from.buffer, 0)),
            from_offset,
            from_pitch,
            from_width,
            width,
            count,
        ];
        let group = self.limits(kernel)?.max_group_size.unwrap_or(1).min(256);
        let global = [(bytes as u64).next_multiple_of(group), 1, 1];
        let grid =
            Grid { dims: 1, global, local: [group, 1, 1], offset: [0; 3], sub_group_size: 1 };
        self.run(&kernel.object, &grid, false, &args, &[]).map(drop)
    }
}
