//! One lane's access to memory, checked exactly: whatever the direct forms cannot do or prove.

use std::{
    ops::Range,
    sync::atomic::{AtomicU32, AtomicU64, Ordering::SeqCst},
};

use cranelift_entity::EntityRef;
use refkern_ir::{AtomicOp, Combine, Scalar};
use refkern_runtime::{FindingKind, backend::Owners};

use crate::{
    abi::pointer,
    exec::{
        bytes::Checked,
        folds,
        objects::{Home, Stores},
        operands::Operands,
        turn::Turn,
    },
    lanes::{Action, Fault, ObjectId, Origin, Purpose, Use},
};

/// An atomic's operation, and the type that it works on.
pub type Update = (AtomicOp, Scalar);

/// What one lane's atomic leaves in memory.
#[inline]
pub(super) fn updated((op, scalar): Update, old: u64, operands: &Operands<'_>, lane: usize) -> u64 {
    let operand = operands.get(pointer::LEN, lane);
    let order = |&bits: &u64| {
        if scalar.is_signed() { i128::from(scalar.sign_extend(bits)) } else { bits.into() }
    };
    let float = |combine, operand| folds::join(combine, scalar, old, operand);
    match op {
        AtomicOp::Add if scalar.is_float() => float(Combine::Add, operand),
        AtomicOp::Sub if scalar.is_float() => {
            float(Combine::Add, operand ^ 1 << (scalar.bits() - 1))
        }
        AtomicOp::Min if scalar.is_float() => float(Combine::Min, operand),
        AtomicOp::Max if scalar.is_float() => float(Combine::Max, operand),
        AtomicOp::Add => old.wrapping_add(operand),
        AtomicOp::Sub => old.wrapping_sub(operand),
        AtomicOp::Min => std::cmp::min_by_key(old, operand, order),
        AtomicOp::Max => std::cmp::max_by_key(old, operand, order),
        AtomicOp::And => old & operand,
        AtomicOp::Or => old | operand,
        AtomicOp::Xor => old ^ operand,
        AtomicOp::CompareExchange if old != operands.get(pointer::LEN + 1, lane) => old,
        AtomicOp::Exchange | AtomicOp::CompareExchange => operand,
    }
}

impl Turn<'_, '_> {
    #[inline]
    pub fn is_alive(&self, object: usize) -> bool {
        let object = self.state.run.compiled.tables.objects.get(ObjectId::new(object));
        object.is_none_or(|object| {
            object.lifetime.contains(&self.site.as_u32()) || self.state.checker.is_none()
        })
    }

    fn is_global(&self, bytes: &Checked) -> bool {
        self.state.run.objects.placed[bytes.object].allocation.is_some()
    }

    /// This lane's view of bytes that are known to lie in the object.
    #[inline]
    pub fn bytes_at(&self, index: usize, offset: i64, len: u64) -> Checked {
        let object = &self.state.run.objects.placed[index];
        let (base, interleave) = match object.home {
            Home::Shared(base) => (base, None),
            Home::Local(start) => (self.state.local_memory.wrapping_add(start), None),
            Home::Private { offset: start, turn_bytes } => {
                let base =
                    self.frame.wrapping_add((start + self.lane as u64 * turn_bytes) as usize);
                let (cell, width) =
                    (turn_bytes as i64, i64::from(self.state.run.compiled.variant.width));
                (base, (cell != object.window.end).then_some((cell, cell * width)))
            }
        };
        Checked { object: index, base, offset, len, interleave, is_stray: false }
    }

    /// Reports any fault, and gives the bytes unless the access must be dropped.
    pub fn check(
        &mut self,
        (index, offset): (usize, u64),
        len: u64,
        align: u64,
        purpose: Purpose,
    ) -> Option<Checked> {
        let run = self.state.run;
        let (object, offset) = (&run.objects.placed[index], offset as i64);
        let lies_in =
            |range: &Range<i64>| offset >= range.start && offset <= range.end - len as i64;
        let (is_inside, is_alive) = (lies_in(&object.window), self.is_alive(index));
        let address = object.address.wrapping_add(offset as u64);
        let mut fault = |kind| self.report_access(kind, (index, offset), len, align, purpose);
        if !is_inside {
            let was_freed = run.launch.checked
                && object.is_nothing()
                && (run.launch.was_freed(address) || Owners::outlived(address).is_some());
            fault(if was_freed { FindingKind::UseAfterFree } else { FindingKind::OutOfBounds });
            if !lies_in(&object.owned) {
                return None;
            }
        } else if !is_alive {
            fault(FindingKind::UseAfterFree);
        }
        let is_stray = !is_inside || !is_alive;
        if !address.is_multiple_of(align) {
            if !is_stray {
                fault(FindingKind::Misaligned);
            }
            if purpose == Purpose::Atomic {
                return None;
            }
        }
        if purpose != Purpose::Read && object.stores != Stores::Allowed {
            fault(FindingKind::ConstWrite);
            if object.stores == Stores::Dropped {
                return None;
            }
        }
        if purpose != Purpose::Read {
            self.save(index, std::iter::once(offset), len);
        }
        Some(Checked { is_stray, ..self.bytes_at(index, offset, len) })
    }

    #[cold]
    fn report_access(
        &mut self,
        kind: FindingKind,
        (index, offset): (usize, i64),
        len: u64,
        align: u64,
        purpose: Purpose,
    ) {
        let run = self.state.run;
        if run.compiled.tables.sites[self.site].is_silent {
            return;
        }
        self.report(kind, || {
            let (object, access) = (&run.objects.placed[index], purpose.name());
            if object.is_nothing() {
                let offset = offset.wrapping_add_unsigned(object.address);
                let what = match kind {
                    FindingKind::UseAfterFree => {
                        Owners::outlived(offset as u64).unwrap_or("a pointer to freed memory")
                    }
                    _ if offset.unsigned_abs() < 1 << 16 => "a null pointer",
                    _ => "a pointer to no object",
                };
                return format!("{len}-byte {access} through {what}");
            }
            let (at, name) = (offset.wrapping_sub(object.window.start), run.describe(index));
            let space = run.compiled.tables.space_of(index as u64);
            if let Some(whose) = run.objects.owners.and_then(|all| all.other_at(space, offset)) {
                return format!("{len}-byte {access} through a pointer to {whose} copy of {name}");
            }
            let (size, unit) = (object.window.end - object.window.start, len as i64);
            let fault = match kind {
                FindingKind::OutOfBounds if at % unit == 0 && size % unit == 0 => {
                    format!("which has {size} bytes (index {} of {})", at / unit, size / unit)
                }
                FindingKind::OutOfBounds => format!("which has {size} bytes"),
                FindingKind::Misaligned => format!("not aligned to {align} bytes"),
                FindingKind::UseAfterFree => "whose lifetime has ended".to_owned(),
                _ => "which is read-only".to_owned(),
            };
            format!("{len}-byte {access} at byte {at} of {name}, {fault}")
        });
    }

    pub fn load(&mut self, action: &Action, operands: &mut Operands<'_>) {
        let (lane, parts) = (self.lane, action.parts());
        let Some(bytes) =
            self.check(operands.pointer(lane), action.extent(), action.align(), Purpose::Read)
        else {
            return;
        };
        self.observe(&bytes, false);
        let gives_shadows = operands.result_count() > parts.len() && !bytes.is_stray;
        let shadow = self.shadow_of(&bytes, false).filter(|_| gives_shadows);
        for (position, part) in parts.iter().enumerate() {
            let read = |from: &Checked| from.read(part.offset.into(), part.cell.size().into());
            operands.set(position, lane, part.cell.extend(read(&bytes)));
            if let Some(undefined @ 1..) = shadow.as_ref().map(read)
                && let undefined @ 1.. = undefined & !self.excused_bits(&bytes, part)
            {
                operands.set(parts.len() + position, lane, part.cell.extend(undefined));
                self.note_undefined_load(bytes.object, bytes.offset + i64::from(part.offset));
            }
        }
    }

    pub fn store(&mut self, action: &Action, operands: &Operands<'_>) {
        let (lane, parts) = (self.lane, action.parts());
        let Some(bytes) =
            self.check(operands.pointer(lane), action.extent(), action.align(), Purpose::Write)
        else {
            return;
        };
        let shadows = pointer::LEN + parts.len()..operands.len();
        let shadow = self
            .shadow_of(&bytes, shadows.clone().any(|position| operands.get(position, lane) != 0));
        for (to, positions) in [(Some(bytes), pointer::LEN..shadows.start), (shadow, shadows)] {
            for (position, part) in positions.zip(parts) {
                to.inspect(|to| {
                    to.write(
                        part.offset.into(),
                        part.cell.size().into(),
                        operands.get(position, lane),
                    )
                });
            }
        }
        self.observe(&bytes, true);
    }

    pub fn atomic(&mut self, update: Update, operands: &mut Operands<'_>) {
        let size = update.1.size().into();
        if let Some(bytes) = self.check(operands.pointer(self.lane), size, size, Purpose::Atomic) {
            self.update(&bytes, update, operands);
            let has_failed = update.0 == AtomicOp::CompareExchange
                && operands.result(0, self.lane) != operands.get(pointer::LEN + 1, self.lane);
            self.observe(&bytes, !has_failed);
        }
    }

    pub fn update(&mut self, bytes: &Checked, (op, scalar): Update, operands: &mut Operands<'_>) {
        let (lane, size) = (self.lane, bytes.len);
        let update = |old: u64| updated((op, scalar), old, operands, lane);
        let is_shared = matches!(self.state.run.objects.placed[bytes.object].home, Home::Shared(_));
        let old = match size {
            4 if is_shared && let Some(word) = bytes.word::<AtomicU32>(0) => {
                word.update(SeqCst, SeqCst, |old| update(old.into()) as u32).into()
            }
            8 if is_shared && let Some(word) = bytes.word::<AtomicU64>(0) => {
                word.update(SeqCst, SeqCst, update)
            }
            _ => {
                let old = bytes.read(0, size);
                bytes.write(0, size, update(old));
                old
            }
        };
        operands.set(0, lane, old);
        if operands.result_count() > 1 && !bytes.is_stray {
            self.update_shadow(bytes, op, operands);
        }
    }

    fn update_shadow(&mut self, bytes: &Checked, op: AtomicOp, operands: &mut Operands<'_>) {
        let (lane, size) = (self.lane, bytes.len);
        let Some(shadow) = self.shadow_of(bytes, false) else { return };
        if self.is_excused(bytes) {
            shadow.write(0, size, 0);
        }
        let publishes = self.is_global(bytes);
        let shadows = (pointer::LEN + operands.len()) / 2..operands.len();
        let (old, given) = (
            shadow.read(0, size),
            shadows.fold(0, |all, position| all | operands.get(position, lane)),
        );
        if old | given == 0 {
            return;
        }
        if old != 0 {
            self.note_undefined_load(bytes.object, bytes.offset);
        }
        if publishes && op != AtomicOp::Exchange {
            shadow.write(0, size, 0);
            let fault = Fault::Undefined(Use::Output, [Origin::Load(self.site)][..].into());
            return self.report_fault(&fault, operands);
        }
        shadow.write(0, size, if op == AtomicOp::Exchange { given } else { u64::MAX });
        operands.set(1, lane, old);
        if !publishes && (op != AtomicOp::Exchange || given != 0) {
            self.note_computed(bytes, old);
        }
    }

    /// Copies a large aggregate, or elements of an asynchronous copy.
    pub fn copy(
        &mut self,
        action: &Action,
        len: u64,
        to: (usize, u64),
        from: (usize, u64),
        operands: &Operands<'_>,
    ) {
        let align = action.align();
        // Of a large aggregate's two sides, one is our own temporary, which is always aligned.
        let from = self.check(from, len, align, Purpose::Read);
        from.inspect(|from| self.observe(from, false));
        let Some(to) = self.check(to, len, align, Purpose::Write) else { return };
        let mut from_shadow = from
            .filter(|from| !from.is_stray && !self.is_excused(from))
            .and_then(|from| self.shadow_of(&from, false));
        if let (Some(from), Some(shadow)) = (from, from_shadow) {
            match action.publication().filter(|_| self.is_global(&to)) {
                // What has been reported is stored as defined.
                Some(rule) if self.publish(&from, &shadow, rule, operands) => from_shadow = None,
                Some(_) => {}
                None => self.copy_causes(&to, &from),
            }
        }
        let to_shadow = self.shadow_of(&to, from_shadow.is_some());
        for (to, from) in [(Some(to), from), (to_shadow, from_shadow)] {
            let Some(to) = to.filter(|_| len > 0) else { continue };
            if to.interleave.or(from.and_then(|from| from.interleave)).is_none() {
                // SAFETY: both have been checked to lie in their objects, and `to` to be writable.
                unsafe {
                    match from {
                        Some(from) => from.place(0).copy_to(to.place(0), len as usize),
                        None => to.place(0).write_bytes(0, len as usize),
                    }
                }
                continue;
            }
            for at in (0..len).step_by(8) {
                let size = (len - at).min(8);
                to.write(at, size, from.map_or(0, |from| from.read(at, size)));
            }
        }
        self.observe(&to, true);
    }

    /// Clears a private object in every lane.
    pub fn clear(&mut self, index: usize, defined: bool) {
        let (compiled, object) = (self.state.run.compiled, &self.state.run.objects.placed[index]);
        if let Home::Private { offset, .. } = object.home {
            let bytes = object.window.end as usize * compiled.variant.width as usize;
            // SAFETY: the frame holds this many bytes for the object, and in checked code as
            // many again for its shadow. It is this gang's alone.
            unsafe {
                let start = self.frame.add(offset as usize);
                start.write_bytes(0, bytes);
                self.state.causes.forget(start.addr()..start.addr() + bytes);
                if compiled.tables.checked {
                    start
                        .add(compiled.tables.private_bytes as usize)
                        .write_bytes(if defined { 0 } else { u8::MAX }, bytes);
                }
            }
        }
    }
}
