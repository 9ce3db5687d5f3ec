//! Which bits of an allocation nobody wrote, from one command to the next.
//!
//! The host's writes are only listed. A byte for each byte is made when a checked launch asks for
//! it, or when a list no longer serves, so that a program that never checks does not pay.

use std::{
    ops::Range,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU8, Ordering::Relaxed},
    },
};

use super::Region;
use crate::{
    Result,
    backend::{Copy2d, CopySource, CopyTarget, Fill2d, HostMemory, Memory},
    error::refuse,
    sync::lock,
};

const MAX_MARKS: usize = 1024;

/// An allocation's shadow. Whoever changes it holds the allocation's lock for writing.
#[derive(Debug)]
pub(crate) struct Definedness {
    len: usize,
    /// If not, it is clean again after every command.
    is_tracked: bool,
    state: Mutex<State>,
}

#[derive(Debug)]
enum State {
    /// Every byte is as `defined` says, but where the marks, oldest first, say otherwise.
    Listed { defined: bool, marks: Vec<Mark> },
    /// `suspect` is the block where a set bit was last seen, and so where to look for one first.
    Bytes { bytes: Arc<HostMemory>, suspect: usize },
}

#[derive(Clone, Copy, Debug)]
struct Mark {
    rows: Region,
    defined: bool,
}

impl State {
    fn all(defined: bool) -> State {
        State::Listed { defined, marks: Vec::new() }
    }

    fn is_all(&self, wanted: bool) -> bool {
        matches!(self, State::Listed { defined, marks } if *defined == wanted && marks.is_empty())
    }
}

impl Definedness {
    /// The shadow of `len` bytes that nobody has written.
    pub fn new(len: usize, is_tracked: bool) -> Definedness {
        Definedness { len, is_tracked, state: Mutex::new(State::all(!is_tracked || len == 0)) }
    }

    pub fn is_clean(&self) -> bool {
        lock(&self.state).is_all(true)
    }

    /// Whether it is plain that no bit is defined.
    pub fn is_unwritten(&self) -> bool {
        lock(&self.state).is_all(false)
    }

    pub fn define_all(&self) {
        *lock(&self.state) = State::all(true);
    }

    /// Records that the host wrote `rows`.
    pub fn define(&self, rows: Region) -> Result<()> {
        self.mark(Mark { rows, defined: true })
    }

    /// Records that the contents of `rows` were given up.
    pub fn undefine(&self, rows: Region) -> Result<()> {
        self.mark(Mark { rows, defined: false })
    }

    /// The runs of `range` that have an undefined bit in each byte, counted from its start.
    pub fn undefined_runs(&self, range: Range<usize>) -> Result<Vec<Range<usize>>> {
        let mut runs = Vec::new();
        if self.is_clean() || range.is_empty() {
            return Ok(runs);
        }
        if self.is_unwritten() {
            runs.push(0..range.len());
            return Ok(runs);
        }
        let (shadow, mut start) = (self.bytes()?, 0);
        let is_defined = |byte: &AtomicU8| byte.load(Relaxed) == 0;
        for run in shadow.bytes()[range].chunk_by(|a, b| is_defined(a) == is_defined(b)) {
            if !is_defined(&run[0]) {
                if runs.try_reserve(1).is_err() {
                    refuse!(OutOfMemory, "the host cannot list {} runs of bytes", runs.len());
                }
                runs.push(start..start + run.len());
            }
            start += run.len();
        }
        Ok(runs)
    }

    /// Records a copy of `from_rows` in `from`, which may be this shadow, to `rows`.
    pub fn copy(&self, rows: Region, from: &Definedness, from_rows: Region) -> Result<()> {
        if !self.is_tracked {
            return Ok(());
        }
        if let Some(marks) = from.marks_for(from_rows, rows) {
            return marks.into_iter().try_for_each(|mark| self.mark(mark));
        }
        let (source, target) = (from.bytes()?, self.bytes()?);
        let to = rows.rows_in(CopyTarget::Memory(&*target));
        let from = from_rows.rows_in(CopySource::Memory(&*source));
        Copy2d { to, from, width: rows.width, height: rows.height }.run_on_host()
    }

    /// The shadow as a byte for each byte, which from now on are the truth.
    pub fn bytes(&self) -> Result<Arc<HostMemory>> {
        let mut state = lock(&self.state);
        let (defined, marks) = match &*state {
            State::Bytes { bytes, .. } => return Ok(Arc::clone(bytes)),
            State::Listed { defined, marks } => (*defined, marks),
        };
        let mut bytes = HostMemory::zeroed(self.len)?;
        if !defined {
            bytes.bytes_mut().fill(u8::MAX);
        }
        marks.iter().try_for_each(|mark| mark.paint(&bytes))?;
        let bytes = Arc::new(bytes);
        *state = State::Bytes { bytes: Arc::clone(&bytes), suspect: 0 };
        Ok(bytes)
    }

    /// Frees the bytes if no bit of them is set, and no launch is using them.
    pub fn collapse_if_defined(&self) {
        const BLOCK: usize = 4096;
        if !self.is_tracked {
            return self.define_all();
        }
        let mut state = lock(&self.state);
        let State::Bytes { bytes, suspect } = &mut *state else { return };
        let Some(bytes) = Arc::get_mut(bytes).map(HostMemory::bytes_mut) else { return };
        let blocks = bytes.chunks(BLOCK).enumerate();
        let mut blocks = blocks.clone().skip(*suspect).chain(blocks.take(*suspect));
        match blocks.find(|(_, block)| *block != &[0; BLOCK][..block.len()]) {
            Some((index, _)) => *suspect = index,
            None => *state = State::all(true),
        }
    }

    fn mark(&self, mut mark: Mark) -> Result<()> {
        let mut state = lock(&self.state);
        if mark.rows.width == 0 || state.is_all(mark.defined) {
            return Ok(());
        }
        if let State::Listed { marks, .. } = &mut *state {
            while let Some(joined) = marks.last().and_then(|last| last.followed_by(mark)) {
                marks.pop();
                mark = joined;
            }
        }
        match &mut *state {
            _ if mark.rows.width == self.len => *state = State::all(mark.defined),
            State::Listed { marks, .. } if marks.len() < MAX_MARKS => marks.push(mark),
            _ => {
                drop(state);
                return mark.paint(&*self.bytes()?);
            }
        }
        Ok(())
    }

    /// The marks that a copy of `rows` makes at `to`, where the list can tell.
    fn marks_for(&self, rows: Region, to: Region) -> Option<Vec<Mark>> {
        let State::Listed { mut defined, ref marks } = *lock(&self.state) else { return None };
        let mut parts = Vec::new();
        for mark in marks.iter().rev().filter(|mark| mark.rows.spans_meet(rows)) {
            if mark.rows.holds(rows) {
                defined = mark.defined;
                break;
            }
            let mut part = mark.rows.clipped_to(rows).filter(|_| to.height == 1)?;
            part.offset = part.offset - rows.offset + to.offset;
            parts.push(Mark { rows: part, ..*mark });
        }
        parts.push(Mark { rows: to, defined });
        parts.reverse();
        Some(parts)
    }
}

impl Mark {
    fn paint(self, bytes: &HostMemory) -> Result<()> {
        let Region { width, height, .. } = self.rows;
        let pattern = if self.defined { &[0] } else { &[u8::MAX] };
        Fill2d { to: self.rows.rows_in(bytes as &dyn Memory), pattern, width, height }.run_on_host()
    }

    /// One mark that says what this one and then `next` say.
    fn followed_by(self, next: Mark) -> Option<Mark> {
        if next.rows.holds(self.rows) {
            return Some(next);
        }
        let rows = self.rows.union(next.rows).filter(|_| self.defined == next.defined)?;
        Some(Mark { rows, ..next })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn has_bytes(shadow: &Definedness) -> bool {
        matches!(*lock(&shadow.state), State::Bytes { .. })
    }

    #[test]
    fn the_usual_transfers_make_no_shadow_bytes() -> Result<()> {
        let len = 1 << 20;
        let [pieces, sheet, copy] = [(); 3].map(|()| Definedness::new(len, true));
        for start in (0..len).step_by(16) {
            assert!(!pieces.is_clean());
            pieces.define(Region::row(start..start + 16))?;
        }
        assert!(pieces.is_clean());

        let picture = Region { offset: 0, pitch: 128, width: 100, height: 4096 };
        for row in 0..picture.height {
            sheet.define(Region::row(row * 128..row * 128 + 100))?;
        }
        let tile = Region { offset: 3 * 128 + 10, width: 90, height: 7, ..picture };
        copy.copy(Region { pitch: 96, ..tile }, &sheet, tile)?;
        copy.copy(Region::row(0..len), &sheet, Region::row(0..len))?;
        (0..2 * MAX_MARKS).try_for_each(|_| sheet.define(picture))?;
        assert!(!sheet.is_clean() && !copy.is_clean());
        assert!(!has_bytes(&sheet) && !has_bytes(&copy));
        Ok(())
    }

    #[test]
    fn a_list_that_grows_too_long_becomes_bytes() -> Result<()> {
        let shadow = Definedness::new(8 * MAX_MARKS, true);
        let written = |at: usize| at.is_multiple_of(2) && !at.is_multiple_of(6);
        // Backwards, so that no two marks join.
        for at in (0..shadow.len).rev().filter(|&at| written(at)) {
            shadow.define(Region::row(at..at + 1))?;
        }
        assert!(has_bytes(&shadow));
        for (at, byte) in shadow.bytes()?.bytes().iter().enumerate() {
            assert_eq!(byte.load(Relaxed) == 0, written(at));
        }
        Ok(())
    }
}
