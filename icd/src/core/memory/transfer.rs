//! Copies and fills.

use std::{ops::Range, sync::Arc};

use refkern_runtime::{Input, Output, backend::repeat_into};

use super::{
    Area, Command, Footprint, History, Layout, Lifted, Mem, Rows, Storage,
    in_flight::{self, Loan},
    raw::{self, Scratch},
    storage::HOST_HISTORY,
};
use crate::core::{
    error::{Result, ensure, error},
    order::Turn,
};

/// The program's own memory.
pub struct HostBytes(Range<u64>);

impl HostBytes {
    /// # Safety
    /// The bytes must be valid, for writing too if they are copied to, until the host has learnt
    /// that the command has ended.
    pub unsafe fn new<T>(start: *const T, len: usize) -> Result<HostBytes> {
        let start = start.expose_provenance();
        let fits = start != 0 && isize::try_from(len).is_ok() && start.checked_add(len).is_some();
        ensure!(fits, CL_INVALID_VALUE, "{len} bytes at {start:#x} are not host memory");
        Ok(HostBytes(start as u64..(start + len) as u64))
    }

    fn after(&self, offset: usize) -> Range<u64> {
        self.0.start + offset as u64..self.0.end
    }
}

/// The bytes from the first that a command touches to the last.
pub enum Side {
    Host(HostBytes),
    Shared(Area),
    /// A buffer or an image. It is kept, so that its destructor callbacks wait for the command.
    Buffer(Area, Arc<Mem>),
}

/// Where a command's new bytes go.
enum Writing {
    InPlace(Loan),
    HeldBack(Scratch),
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

    fn history(&self) -> &History {
        self.storage().map_or(&HOST_HISTORY, |storage| &storage.history)
    }

    /// Whether the host could touch these bytes before it has learnt that the command has ended.
    fn is_exposed(&self, turn: &Turn<'_>) -> bool {
        let is_in_reach = match self {
            Side::Host(_) => true,
            // Atomics can tell the host that the bytes are there, and it need not wait.
            Side::Shared(area) => !area.storage.is_tracked && !area.storage.has_atomics,
            Side::Buffer(..) => false,
        };
        is_in_reach && turn.is_checked() && !turn.is_blocking
    }

    fn check(&self, turn: &Turn<'_>, rows: &Rows, writes: bool) {
        let command = Command::Call(turn.call);
        self.storage().inspect(|storage| storage.check_live(turn, &command));
        if !turn.is_checked() {
            return;
        }
        let footprint = Footprint::of_rows(rows, writes);
        // OpenCL lets copies use SVM that is mapped.
        if let Side::Buffer(area, mem) = self {
            mem.note_use(turn);
            area.storage.check_mappings(turn, &command, &footprint);
        }
        self.history().check(turn, &command, footprint);
    }

    fn lift_canaries(&self, turn: &Turn<'_>, rows: &Rows, is_defined: bool) -> Result<Lifted> {
        let Some(storage) = self.storage() else { return Ok(Lifted::default()) };
        let span = rows.span();
        storage.lift_canaries(
            turn.platform,
            &span,
            is_defined && rows.bytes() == raw::len_of(&span),
        )
    }

    /// Readies the rows for writing.
    fn before_write(&self, turn: &Turn<'_>, rows: &Rows) -> Writing {
        if !turn.is_checked() {
            return Writing::InPlace(Loan::default());
        }
        self.history().keeper.save(&rows.span());
        let room = if self.is_exposed(turn) { in_flight::room(turn, rows.bytes()) } else { None };
        room.map_or_else(|| Writing::InPlace(in_flight::borrow(rows, true)), Writing::HeldBack)
    }

    /// Repeats `pattern` over all the bytes, of which its length is a factor.
    pub fn fill(&self, turn: &Turn<'_>, pattern: &[u8]) -> Result {
        let Rows { layout, region, .. } = Rows::one(&self.filled()?.addresses);
        self.fill_box(turn, layout, region, pattern)
    }

    fn filled(&self) -> Result<&Area> {
        let refusal = || error!(CL_INVALID_VALUE, "only memory of the context's can be filled");
        self.area().ok_or_else(refusal)
    }

    /// Repeats `pattern` over each row of a box that spans the side.
    pub fn fill_box(
        &self,
        turn: &Turn<'_>,
        layout: Layout,
        region: [usize; 3],
        pattern: &[u8],
    ) -> Result {
        let (area, rows) = (self.filled()?, Rows { start: self.start(), layout, region });
        self.check(turn, &rows, true);
        let _lifted = self.lift_canaries(turn, &rows, true)?;
        match self.before_write(turn, &rows) {
            Writing::HeldBack(mut held) => {
                repeat_into(held.bytes_mut(), pattern);
                // SAFETY: the storage has the bytes delivered before it is dropped.
                unsafe { in_flight::hold_back(turn, rows, held) };
            }
            Writing::InPlace(_loan) => {
                for run in area.runs(&rows) {
                    repeat_into(&mut run?.write()?, pattern);
                }
            }
        }
        Ok(())
    }

    /// Gives up the contents, as a migration may.
    pub fn give_up(&self, turn: &Turn<'_>) -> Result {
        let Some(area) = self.area() else { return Ok(()) };
        let mut rows = Rows::one(&area.addresses);
        if let Side::Buffer(_, mem) = self {
            mem.note_use(turn);
            // The gaps between an image's rows may be its buffer's, or the host's.
            if let Some(image) = mem.image() {
                (rows.layout, rows.region) = (image.strides(), image.in_bytes(image.size()));
            }
        }
        area.give_up(turn, &rows)
    }

    fn input(&self, offset: usize) -> Result<Input<'_, u8>> {
        Ok(match self {
            // SAFETY: the maker of the `HostBytes` vouched for them.
            Side::Host(bytes) => unsafe { raw::bytes(&bytes.after(offset)) }.into(),
            Side::Shared(area) | Side::Buffer(area, _) => (&area.buffer()?.slice(offset..)?).into(),
        })
    }

    fn output(&self, offset: usize) -> Result<Output<'_, u8>> {
        Ok(match self {
            // SAFETY: as for `input`; the copy is all that uses them meanwhile.
            Side::Host(bytes) => unsafe { raw::bytes_mut(&bytes.after(offset)) }.into(),
            Side::Shared(area) | Side::Buffer(area, _) => (&area.buffer()?.slice(offset..)?).into(),
        })
    }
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

    fn rows(&self, (side, layout): &(Side, Layout)) -> Rows {
        Rows { start: side.start(), layout: *layout, region: self.region }
    }

    pub fn sides_overlap(&self) -> bool {
        self.rows(&self.to).overlap(&self.rows(&self.from))
    }

    pub fn run(&self, turn: &Turn<'_>) -> Result {
        let (to, from) = (&self.to.0, &self.from.0);
        let (to_rows, from_rows) = (self.rows(&self.to), self.rows(&self.from));
        // A program may read a buffer into the very memory that it was made from, or write it from
        // there. That uses only the buffer.
        let is_in_place = to_rows.coincide(&from_rows);
        for (side, rows, writes) in [(from, &from_rows, false), (to, &to_rows, true)] {
            if !is_in_place || matches!(side, Side::Buffer(..)) {
                side.check(turn, rows, writes);
            }
        }
        if is_in_place && let Side::Buffer(area, _) = to {
            // Nothing moves, but contents that were given up count as written again.
            area.mark_written(&to_rows)?;
        }
        if is_in_place || to_rows.bytes() == 0 {
            return Ok(());
        }
        let is_defined = from.storage().is_none_or(|storage| !storage.is_tracked);
        let _lifted = [
            from.lift_canaries(turn, &from_rows, false)?,
            to.lift_canaries(turn, &to_rows, is_defined)?,
        ];
        let source = in_flight::borrow(&from_rows, false);
        match to.before_write(turn, &to_rows) {
            Writing::HeldBack(held) => {
                let packed = Rows::packed(held.addresses().start, self.region).layout;
                self.copy(turn, &Side::Host(HostBytes(held.addresses())), packed)?;
                // SAFETY: the maker of a `HostBytes` vouched for them, and a storage has its bytes
                // delivered before it is dropped.
                unsafe { in_flight::hold_back(turn, to_rows, held) };
            }
            Writing::InPlace(_loan) => self.copy(turn, to, to_rows.layout)?,
        }
        drop(source);
        if from.is_exposed(turn) {
            // SAFETY: they have just been read.
            unsafe { in_flight::watch(turn, from_rows) };
        }
        Ok(())
    }

    fn copy(&self, turn: &Turn<'_>, to: &Side, to_layout: Layout) -> Result {
        let ((from, from_layout), [width, height, depth]) = (&self.from, self.region);
        let copier = &turn.platform.copier;
        for slice in 0..depth {
            let target = to.output(slice * to_layout.slice_pitch)?;
            let source = from.input(slice * from_layout.slice_pitch)?;
            let (to_pitch, from_pitch) = (to_layout.row_pitch, from_layout.row_pitch);
            copier.memcpy2d(target, to_pitch, source, from_pitch, width, height)?.wait()?;
        }
        Ok(())
    }
}
