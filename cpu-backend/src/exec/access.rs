//! One lane's access to memory, checked exactly: whatever the direct forms cannot do or prove.

use std::sync::atomic::{
    AtomicU8, AtomicU32, AtomicU64,
    Ordering::{Relaxed, SeqCst},
};

use refkern_ir::AtomicOp;
use refkern_runtime::FindingKind;

use super::{
    objects::{Home, describe},
    operands::Operands,
    services::Turn,
};
use crate::{
    abi::pointer,
    lanes::{Cell, Part},
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Read,
    Write,
    Atomic,
}

/// Bytes that have been checked to lie in their object.
struct Checked {
    /// The object's offset 0, for this lane.
    base: *mut u8,
    offset: i64,
    len: u64,
    /// The size of this lane's cells and the distance between them, where lanes take turns.
    interleave: Option<(i64, i64)>,
}

impl Checked {
    fn place(&self, at: u64) -> *mut u8 {
        assert!(at < self.len);
        let offset = self.offset + at as i64;
        let spread = |(cell, step): (i64, i64)| offset / cell * step + offset % cell;
        self.base.wrapping_offset(self.interleave.map_or(offset, spread) as isize)
    }

    fn byte(&self, at: u64) -> &AtomicU8 {
        // SAFETY: the byte lies in an object that the launch holds.
        unsafe { AtomicU8::from_ptr(self.place(at)) }
    }

    /// An aligned word, which other threads must see whole.
    fn word<Atomic>(&self, at: u64) -> Option<&Atomic> {
        let (place, size) = (self.place(at).cast::<Atomic>(), size_of::<Atomic>() as u64);
        let is_whole = self.interleave.is_none() && at + size <= self.len && place.is_aligned();
        // SAFETY: as in `byte`; `Atomic` is an atomic integer, for which any bytes are valid.
        is_whole.then(|| unsafe { &*place })
    }

    fn read(&self, at: u64, size: u64) -> u64 {
        match size {
            4 if let Some(word) = self.word::<AtomicU32>(at) => word.load(Relaxed).into(),
            8 if let Some(word) = self.word::<AtomicU64>(at) => word.load(Relaxed),
            _ => (0..size).map(|i| u64::from(self.byte(at + i).load(Relaxed)) << (8 * i)).sum(),
        }
    }

    fn write(&self, at: u64, size: u64, bits: u64) {
        match size {
            4 if let Some(word) = self.word::<AtomicU32>(at) => word.store(bits as u32, Relaxed),
            8 if let Some(word) = self.word::<AtomicU64>(at) => word.store(bits, Relaxed),
            _ => (0..size).for_each(|i| self.byte(at + i).store((bits >> (8 * i)) as u8, Relaxed)),
        }
    }
}

impl Turn<'_, '_> {
    /// The bytes, or else a finding.
    fn check(
        &mut self,
        (index, offset): (usize, u64),
        len: u64,
        purpose: Purpose,
    ) -> Option<Checked> {
        let run = self.state.run;
        let (object, offset) = (&run.objects.placed[index], offset as i64);
        let inside = offset >= object.window.start && offset <= object.window.end - len as i64;
        let address = object.address.wrapping_add(offset as u64);
        let kind = match purpose {
            _ if !inside => FindingKind::OutOfBounds,
            Purpose::Atomic if !address.is_multiple_of(len) => FindingKind::Misaligned,
            Purpose::Write | Purpose::Atomic if !object.writable => FindingKind::ConstWrite,
            _ => {
                let (base, interleave) = match object.home {
                    Home::Shared(base) => (base, None),
                    Home::Local(start) => (self.state.local_memory.wrapping_add(start), None),
                    Home::Private { offset: start, granule } => {
                        let base =
                            self.frame.wrapping_add((start + self.lane as u64 * granule) as usize);
                        let (cell, width) = (granule as i64, i64::from(run.compiled.variant.width));
                        (base, (cell != object.window.end).then_some((cell, cell * width)))
                    }
                };
                return Some(Checked { base, offset, len, interleave });
            }
        };
        self.report(kind, (index, offset), len, purpose);
        None
    }

    #[cold]
    fn report(
        &mut self,
        kind: FindingKind,
        (index, offset): (usize, i64),
        len: u64,
        purpose: Purpose,
    ) {
        let (run, item) = (self.state.run, self.work_item());
        self.state.log.findings.add(kind, &[self.span], item, || {
            let (object, access) =
                (&run.objects.placed[index], ["read", "write", "atomic update"][purpose as usize]);
            if object.address == 0 {
                let what = if offset.unsigned_abs() < 1 << 16 {
                    "a null pointer"
                } else {
                    "a pointer to no object"
                };
                return format!("{len}-byte {access} through {what}");
            }
            let (at, name) =
                (offset.wrapping_sub(object.window.start), describe(run.compiled, index));
            let fault = match kind {
                FindingKind::OutOfBounds => {
                    format!("which has {} bytes", object.window.end - object.window.start)
                }
                FindingKind::Misaligned => format!("not aligned to {len} bytes"),
                _ => "which is read-only".to_owned(),
            };
            format!("{len}-byte {access} at byte {at} of {name}, {fault}")
        });
    }

    pub fn load(&mut self, parts: &[Part], extent: u64, operands: &mut Operands<'_>) {
        let Some(bytes) = self.check(operands.pointer(self.lane), extent, Purpose::Read) else {
            return;
        };
        for (position, part) in parts.iter().enumerate() {
            let bits = bytes.read(part.offset.into(), part.cell.size().into());
            operands.set(position, self.lane, part.cell.extend(bits));
        }
    }

    pub fn store(&mut self, parts: &[Part], extent: u64, operands: &Operands<'_>) {
        let Some(bytes) = self.check(operands.pointer(self.lane), extent, Purpose::Write) else {
            return;
        };
        for (position, part) in (pointer::LEN..).zip(parts) {
            bytes.write(
                part.offset.into(),
                part.cell.size().into(),
                operands.get(position, self.lane),
            );
        }
    }

    pub fn atomic(&mut self, op: AtomicOp, cell: Cell, signed: bool, operands: &mut Operands<'_>) {
        let (lane, size) = (self.lane, u64::from(cell.size()));
        let Some(bytes) = self.check(operands.pointer(lane), size, Purpose::Atomic) else { return };
        let operand = operands.get(pointer::LEN, lane);
        let order =
            |bits: u64| if signed { i128::from(cell.ty().signed(bits)) } else { bits.into() };
        let update = |old: u64| match op {
            AtomicOp::Add => old.wrapping_add(operand),
            AtomicOp::Sub => old.wrapping_sub(operand),
            AtomicOp::Min => std::cmp::min_by_key(old, operand, |&bits| order(bits)),
            AtomicOp::Max => std::cmp::max_by_key(old, operand, |&bits| order(bits)),
            AtomicOp::And => old & operand,
            AtomicOp::Or => old | operand,
            AtomicOp::Xor => old ^ operand,
            AtomicOp::CompareExchange if old != operands.get(pointer::LEN + 1, lane) => old,
            _ => operand,
        };
        let old = match size {
            4 if let Some(word) = bytes.word::<AtomicU32>(0) => {
                word.update(SeqCst, SeqCst, |old| update(old.into()) as u32).into()
            }
            8 if let Some(word) = bytes.word::<AtomicU64>(0) => word.update(SeqCst, SeqCst, update),
            // Only private memory, reached by a forged pointer, can be aligned and yet not whole.
            _ => {
                let old = bytes.read(0, size);
                bytes.write(0, size, update(old));
                old
            }
        };
        operands.set(0, lane, old);
    }

    pub fn copy(&mut self, to: (usize, u64), from: (usize, u64), len: u64) {
        let from = self.check(from, len, Purpose::Read);
        let Some(to) = self.check(to, len, Purpose::Write) else { return };
        for at in (0..len).step_by(8) {
            let size = (len - at).min(8);
            to.write(at, size, from.as_ref().map_or(0, |from| from.read(at, size)));
        }
    }

    /// Clears a private object in every lane.
    pub fn clear(&mut self, index: usize) {
        let (run, object) = (self.state.run, &self.state.run.objects.placed[index]);
        if let Home::Private { offset, .. } = object.home {
            let bytes = object.window.end as usize * run.compiled.variant.width as usize;
            // SAFETY: the frame holds this many bytes for the object, and is this gang's alone.
            unsafe { self.frame.add(offset as usize).write_bytes(0, bytes) };
        }
    }
}
