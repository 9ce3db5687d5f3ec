//! 2D copies and fills, between every sort of memory, against a model that moves single elements.

use std::collections::HashSet;

use proptest::{prelude::*, test_runner::TestCaseResult};
use refkern::{Buffer, ErrorKind, Event, Input, MemoryKind, Output, Pod, Queue, Result};

use crate::{check, engines::Engine};

on_every_engine!(
    copies_match_the_model,
    copies_within_an_allocation_match_the_model,
    fills_match_the_model
);

/// Plain memory comes twice: as an owned buffer and as a borrowed slice.
#[derive(Clone, Copy, Debug)]
enum Sort {
    Usm(MemoryKind),
    Plain,
    Borrowed,
}

const SORTS: [Sort; 5] = [
    Sort::Usm(MemoryKind::Device),
    Sort::Usm(MemoryKind::Host),
    Sort::Usm(MemoryKind::Shared),
    Sort::Plain,
    Sort::Borrowed,
];

/// One side of a transfer, in elements.
#[derive(Clone, Copy, Debug)]
struct Side {
    offset: usize,
    pitch: usize,
    len: usize,
}

#[derive(Clone, Copy, Debug)]
struct Transfer {
    width: usize,
    height: usize,
    to: Side,
    from: Side,
    /// Which of the element types.
    element: usize,
    /// Whether to call the form that counts bytes.
    in_bytes: bool,
}

/// Mostly valid transfers; the others miss by one element.
fn transfers() -> impl Strategy<Value = Transfer> {
    let spare = || prop_oneof![1 => Just(-1isize), 6 => Just(0), 9 => 1..20isize];
    let side = || (0..12usize, spare(), spare());
    let width = prop_oneof![8 => 0..9usize, 3 => 9..70usize, 1 => 250..300usize];
    (width, 0..9usize, side(), side(), 0..5usize, any::<bool>()).prop_map(
        |(width, height, to, from, element, in_bytes)| {
            let side = |(offset, padding, tail): (usize, isize, isize)| {
                let pitch = width.saturating_add_signed(padding);
                let span = height.saturating_sub(1) * pitch + width;
                Side { offset, pitch, len: offset + span.saturating_add_signed(tail) }
            };
            Transfer { width, height, to: side(to), from: side(from), element, in_bytes }
        },
    )
}

/// Calls a generic function with an element type of 1, 2, 3, 8 or 24 bytes.
macro_rules! with_element {
    ($transfer:expr, $function:ident $args:tt) => {
        match $transfer.element {
            0 => $function::<u8> $args,
            1 => $function::<u16> $args,
            2 => $function::<[u8; 3]> $args,
            3 => $function::<u64> $args,
            _ => $function::<[u32; 6]> $args,
        }
    };
}

trait Element: Pod + Send + Sync + PartialEq + std::fmt::Debug {}
impl<T: Pod + Send + Sync + PartialEq + std::fmt::Debug> Element for T {}

impl Transfer {
    fn elements(self, side: Side) -> impl Iterator<Item = usize> {
        let row = move |row| (0..self.width).map(move |x| side.offset + row * side.pitch + x);
        (0..self.height).flat_map(row)
    }

    fn refusal(self, sides: &[Side]) -> Option<ErrorKind> {
        if sides.iter().any(|side| self.width > side.pitch) {
            return Some(ErrorKind::Pitch);
        }
        let overruns = |&side: &Side| self.elements(side).any(|at| at >= side.len);
        sides.iter().any(overruns).then_some(ErrorKind::Overrun)
    }

    fn submit_copy<T>(self, queue: &Queue, to: Output<'_, T>, from: Input<'_, T>) -> Result<Event> {
        let (Transfer { width, height, .. }, size) = (self, size_of::<T>());
        let (to_pitch, from_pitch) = (self.to.pitch, self.from.pitch);
        if self.in_bytes {
            queue.memcpy2d::<T, T>(
                to,
                to_pitch * size,
                from,
                from_pitch * size,
                width * size,
                height,
            )
        } else {
            queue.copy2d(from, from_pitch, to, to_pitch, width, height)
        }
    }
}

/// Memory of one sort, from `offset` on.
enum Memory<T> {
    Buffer { whole: Buffer<T>, tail: Buffer<T> },
    Borrowed { whole: Vec<T>, offset: usize },
}

impl<T: Element> Memory<T> {
    fn new(engine: &Engine, sort: Sort, data: &[T], offset: usize) -> Result<Memory<T>> {
        let whole = match sort {
            Sort::Usm(kind) => engine.device.alloc_from(kind, data)?,
            Sort::Plain => Buffer::plain(data.to_vec()),
            Sort::Borrowed => return Ok(Memory::Borrowed { whole: data.to_vec(), offset }),
        };
        Ok(Memory::Buffer { tail: whole.slice(offset..)?, whole })
    }

    fn input(&self) -> Input<'_, T> {
        match self {
            Memory::Buffer { tail, .. } => tail.into(),
            Memory::Borrowed { whole, offset } => whole[*offset..].into(),
        }
    }

    fn output(&mut self) -> Output<'_, T> {
        match self {
            Memory::Buffer { tail, .. } => (&*tail).into(),
            Memory::Borrowed { whole, offset } => (&mut whole[*offset..]).into(),
        }
    }

    /// Through a guard where the host may have one, so that mapping is tested too.
    fn contents(&self) -> Result<Vec<T>> {
        match self {
            Memory::Buffer { whole, .. } if whole.kind() == Some(MemoryKind::Device) => {
                whole.to_vec()
            }
            Memory::Buffer { whole, .. } => Ok(whole.read()?.to_vec()),
            Memory::Borrowed { whole, .. } => Ok(whole.clone()),
        }
    }
}

/// Elements whose bytes do not repeat at any likely pitch.
fn pattern<T: Pod>(len: usize, seed: u32) -> Vec<T> {
    let mut elements = vec![T::zeroed(); len];
    for (byte, at) in bytemuck::cast_slice_mut::<T, u8>(&mut elements).iter_mut().zip(seed..) {
        *byte = (at.wrapping_mul(at).wrapping_mul(0x9e37_79b9) >> 24) as u8;
    }
    elements
}

fn for_each_case(
    engines: &[Engine],
    cases: u32,
    property: impl Fn(&Engine, Transfer) -> TestCaseResult,
) {
    check(cases, transfers(), |transfer| engines.iter().try_for_each(|e| property(e, transfer)));
}

fn copies_match_the_model(engines: &[Engine]) {
    for_each_case(engines, 96, |engine, t| with_element!(t, copy_between(engine, t)));
}

fn copy_between<T: Element>(engine: &Engine, t: Transfer) -> TestCaseResult {
    let (before, source) = (pattern::<T>(t.to.len, 1 << 10), pattern::<T>(t.from.len, 1 << 20));
    let (refusal, mut after) = (t.refusal(&[t.to, t.from]), before.clone());
    if refusal.is_none() {
        t.elements(t.to).zip(t.elements(t.from)).for_each(|(to, from)| after[to] = source[from]);
    }
    let queue = engine.device.queue();
    for (to_sort, from_sort) in SORTS.into_iter().flat_map(|to| SORTS.map(|from| (to, from))) {
        let mut to = Memory::new(engine, to_sort, &before, t.to.offset)?;
        let from = Memory::new(engine, from_sort, &source, t.from.offset)?;
        let error = t.submit_copy(&queue, to.output(), from.input()).err();
        prop_assert_eq!(error.map(|error| error.kind()), refusal, "{}", engine);
        let explain = |why| TestCaseError::fail(format!("{from_sort:?} to {to_sort:?}: {why}"));
        engine.expect_equal(&to.contents()?, &after).map_err(explain)?;
        engine.expect_equal(&from.contents()?, &source).map_err(explain)?;
    }
    Ok(())
}

fn copies_within_an_allocation_match_the_model(engines: &[Engine]) {
    for_each_case(engines, 256, |engine, t| with_element!(t, copy_within(engine, t)));
}

fn copy_within<T: Element>(engine: &Engine, mut t: Transfer) -> TestCaseResult {
    let len = t.to.len.max(t.from.len);
    (t.to.len, t.from.len) = (len, len);
    let read: HashSet<usize> = t.elements(t.from).collect();
    let overlap = t.elements(t.to).any(|at| read.contains(&at)).then_some(ErrorKind::Overlap);
    let refusal = t.refusal(&[t.to, t.from]).or(overlap);
    let before = pattern::<T>(len, 1 << 10);
    let mut after = before.clone();
    if refusal.is_none() {
        t.elements(t.to).zip(t.elements(t.from)).for_each(|(to, from)| after[to] = before[from]);
    }
    let usm = MemoryKind::ALL.map(|kind| engine.device.alloc_from(kind, &before));
    for buffer in usm.into_iter().chain([Ok(Buffer::plain(before.clone()))]) {
        let buffer = buffer?;
        let (to, from) = (&buffer.slice(t.to.offset..)?, &buffer.slice(t.from.offset..)?);
        let error = t.submit_copy(&engine.device.queue(), to.into(), from.into()).err();
        prop_assert_eq!(error.map(|error| error.kind()), refusal, "{}", engine);
        engine.expect_equal(&buffer.to_vec()?, &after)?;
    }
    Ok(())
}

fn fills_match_the_model(engines: &[Engine]) {
    for_each_case(engines, 128, |engine, t| with_element!(t, fill(engine, t)));
}

fn fill<T: Element>(engine: &Engine, t: Transfer) -> TestCaseResult {
    const BYTE: u8 = 0xa7;
    let (before, mut value) = (pattern::<T>(t.to.len, 1 << 10), pattern::<T>(1, 1 << 20)[0]);
    if t.in_bytes {
        bytemuck::bytes_of_mut(&mut value).fill(BYTE);
    }
    let (refusal, mut after) = (t.refusal(&[t.to]), before.clone());
    if refusal.is_none() {
        t.elements(t.to).for_each(|at| after[at] = value);
    }
    let (queue, size) = (engine.device.queue(), size_of::<T>());
    for sort in SORTS {
        let mut to = Memory::new(engine, sort, &before, t.to.offset)?;
        let submitted = if t.in_bytes {
            queue.memset2d(to.output(), t.to.pitch * size, BYTE, t.width * size, t.height)
        } else {
            queue.fill2d(to.output(), t.to.pitch, value, t.width, t.height)
        };
        prop_assert_eq!(submitted.err().map(|error| error.kind()), refusal, "{}", engine);
        let explain = |why| TestCaseError::fail(format!("{sort:?}: {why}"));
        engine.expect_equal(&to.contents()?, &after).map_err(explain)?;
    }
    Ok(())
}
