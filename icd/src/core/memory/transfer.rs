//! Copies and fills.

use std::{iter, ops::Range, ptr, sync::Arc};

use refkern_runtime::{Input, Output, backend::repeat_into};

use super::{Access, Area, Mem, Storage};
use crate::core::{
    error::{Result, ensure, refuse},
    order::Turn,
};

/// The program's own memory.
pub struct HostBytes(Range<u64>);

impl HostBytes {
    /// # Safety
    /// The bytes must be valid, for writing too if they are copied to, until the command ends.
    pub unsafe fn new<T>(start: *const T, len: usize) -> Result<HostBytes> {
        let start = start.expose_provenance();
        let fits = start != 0 && isize::try_from(len).is_ok() && start.checked_add(len).is_some();
        ensure!(fits, CL_INVALID_VALUE, "{len} bytes at {start:#x} are not host memory");
        Ok(HostBytes(start as u64..(start + len) as u64))
    }

    fn after(&self, offset: usize) -> *mut [u8] {
        let start = self.0.start as usize + offset;
        let len = self.0.end as usize - start;
        ptr::slice_from_raw_parts_mut(ptr::with_exposed_provenance_mut(start), len)
    }
}

/// The bytes from the first that a command touches to the last.
pub enum Side {
    Host(HostBytes),
    Shared(Area),
    /// The buffer is kept, so that its destructor callbacks wait for the command.
    Buffer(Area, #[expect(dead_code)] Arc<Mem>),
}

impl Side {
    fn area(&self) -> Option<&Area> {
        match self {
            Side::Host(_) => None,
            Side::Shared(area) | Side::Buffer(area, _) => Some(area),
        }
    }

    pub fn storage(&self) -> Option<&Arc<Storage>> {
        self.area().map(|area| &area.storage)
    }

    fn start(&self) -> u64 {
        match self {
            Side::Host(bytes) => bytes.0.start,
            Side::Shared(area) | Side::Buffer(area, _) => area.addresses.start,
        }
    }

    fn check(&self, turn: &Turn<'_>, rows: impl Iterator<Item = Range<u64>>, writes: bool) {
        let Some(storage) = self.storage() else { return };
        storage.check_live(turn, None);
        if !turn.context.platform.settings.checked {
            return;
        }
        let accesses: Vec<Access> = rows.map(|addresses| Access { addresses, writes }).collect();
        // OpenCL lets copies use SVM that is mapped.
        if matches!(self, Side::Buffer(..)) {
            storage.check_mappings(turn, None, &accesses);
        }
        storage.check_order(turn, None, &accesses);
    }

    /// Repeats `pattern` over all the bytes, of which its length is a factor.
    pub fn fill(&self, turn: &Turn<'_>, pattern: &[u8]) -> Result {
        let Some(area) = self.area() else {
            refuse!(CL_INVALID_VALUE, "only memory of the context's can be filled");
        };
        self.check(turn, iter::once(area.addresses.clone()), true);
        repeat_into(&mut area.buffer()?.write()?, pattern);
        Ok(())
    }

    fn input(&self, offset: usize) -> Result<Input<'_, u8>> {
        Ok(match self {
            // SAFETY: the maker of the `HostBytes` vouched for them.
            Side::Host(bytes) => unsafe { &*bytes.after(offset) }.into(),
            Side::Shared(area) | Side::Buffer(area, _) => (&area.buffer()?.slice(offset..)?).into(),
        })
    }

    fn output(&self, offset: usize) -> Result<Output<'_, u8>> {
        Ok(match self {
            // SAFETY: as for `input`; the copy is all that uses them meanwhile.
            Side::Host(bytes) => unsafe { &mut *bytes.after(offset) }.into(),
            Side::Shared(area) | Side::Buffer(area, _) => (&area.buffer()?.slice(offset..)?).into(),
        })
    }
}

/// Bytes from one row to the next, and from one slice to the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Layout {
    pub row_pitch: usize,
    pub slice_pitch: usize,
}

/// A copy of a box. No pitch is less than what it steps over, and each side spans its rows.
pub struct Transfer {
    pub to: (Side, Layout),
    pub from: (Side, Layout),
    /// Bytes in a row, rows in a slice, and slices.
    pub region: [usize; 3],
}

impl Transfer {
    pub fn row(to: Side, from: Side, len: usize) -> Transfer {
        let layout = Layout { row_pitch: len, slice_pitch: len };
        Transfer { to: (to, layout), from: (from, layout), region: [len, 1, 1] }
    }

    /// The addresses of a side's rows, rising.
    fn rows(&self, (side, layout): &(Side, Layout)) -> impl Iterator<Item = Range<u64>> + use<> {
        let ([width, height, depth], first, layout) = (self.region, side.start(), *layout);
        (0..depth).flat_map(move |slice| {
            (0..height).map(move |row| {
                let start = first + (slice * layout.slice_pitch + row * layout.row_pitch) as u64;
                start..start + width as u64
            })
        })
    }

    pub fn sides_overlap(&self) -> bool {
        let (mut to, mut from) = (self.rows(&self.to).peekable(), self.rows(&self.from).peekable());
        while let (Some(a), Some(b)) = (to.peek(), from.peek()) {
            match () {
                _ if a.end <= b.start => to.next(),
                _ if b.end <= a.start => from.next(),
                _ => return true,
            };
        }
        false
    }

    pub fn run(&self, turn: &Turn<'_>) -> Result {
        let Transfer { to: (to, to_layout), from: (from, from_layout), region } = self;
        from.check(turn, self.rows(&self.from), false);
        to.check(turn, self.rows(&self.to), true);
        // A program may read a buffer into the very memory that it was made from.
        if to.start() == from.start() && to_layout == from_layout {
            return Ok(());
        }
        let ([width, height, depth], runner) = (*region, &turn.context.platform.runner);
        for slice in 0..depth {
            let target = to.output(slice * to_layout.slice_pitch)?;
            let source = from.input(slice * from_layout.slice_pitch)?;
            let (to_pitch, from_pitch) = (to_layout.row_pitch, from_layout.row_pitch);
            runner.memcpy2d(target, to_pitch, source, from_pitch, width, height)?.wait()?;
        }
        Ok(())
    }
}
