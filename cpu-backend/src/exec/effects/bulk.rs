//! A whole gang's access in one go, where no lane is at fault: where an attempt has failed, or
//! the access has no direct form.

use refkern_ir::{AtomicOp, Scalar};

use super::access::updated;
use crate::{
    abi::pointer,
    exec::{
        bytes::Checked,
        deal::lanes,
        objects::{Home, Stores},
        operands::Operands,
        turn::Turn,
    },
    lanes::{Action, Cell, Part, Purpose},
    variant::MAX_WIDTH,
};

/// Where each lane's cell of a part lies.
#[derive(Clone, Copy)]
struct Cells<'a> {
    base: *mut u8,
    offsets: &'a [i64],
    mask: u64,
    spread: i64,
    lane_bytes: i64,
    /// The lanes' common distance, if they have one and the active ones are neighbours.
    stride: Option<i64>,
    width: usize,
    /// The first active lane, and the last.
    low: usize,
    high: usize,
}

impl Turn<'_, '_> {
    /// The lanes point into one object. `None`, with nothing done, if they must go one by one.
    pub fn bulk(&mut self, action: &Action, mask: u64, operands: &mut Operands<'_>) -> Option<()> {
        let run = self.state.run;
        let purpose = action.purpose()?;
        let (width, len, parts) =
            (run.compiled.variant.width as usize, action.extent(), action.parts());

        let mut offsets = [0; MAX_WIDTH];
        let (low, high) = (mask.trailing_zeros() as usize, mask.checked_ilog2()? as usize);
        let (index, stride) = (
            operands.get(pointer::OBJECT, low) as usize,
            operands.offsets(low..=high, &mut offsets),
        );
        let object = &run.objects.placed[index];
        let stride = stride.filter(|_| high - low + 1 == mask.count_ones() as usize);
        let room = u64::try_from(object.window.end - object.window.start - len as i64).ok()?;
        let (mut spread, mut lane_bytes, mut unit) = (1, 0, action.align());
        if let Home::Private { turn_bytes, .. } = object.home {
            lane_bytes = turn_bytes as i64;
            if lane_bytes != object.window.end {
                let fits = |part: &Part| {
                    u64::from(part.cell.size()) == turn_bytes
                        && u64::from(part.offset) % turn_bytes == 0
                };
                if !parts.iter().all(fits) {
                    return None;
                }
                (spread, unit) = (width as i64, unit.max(turn_bytes));
            }
        }
        let is_faulty = |offset: i64| {
            offset.wrapping_sub(object.window.start) as u64 > room
                || object.address.wrapping_add(offset as u64) & (unit - 1) != 0
        };
        let any_faulty = match stride {
            Some(stride) if stride.unsigned_abs() < 1 << 40 => {
                [low, high.min(low + 1), high].into_iter().any(|lane| is_faulty(offsets[lane]))
            }
            _ => lanes(mask).any(|lane| is_faulty(offsets[lane])),
        };
        let is_refused = purpose != Purpose::Read && object.stores != Stores::Allowed;
        if any_faulty || is_refused || !self.is_alive(index) {
            return None;
        }
        if !self.observe_all(index, mask, &offsets, stride) {
            return None;
        }
        if purpose != Purpose::Read {
            self.save(index, lanes(mask).map(|lane| offsets[lane]), len);
        }
        self.lane = 0;
        let whole = self.bytes_at(index, 0, len);
        let cells = Cells {
            base: whole.base,
            offsets: &offsets,
            mask,
            spread,
            lane_bytes,
            stride,
            width,
            low,
            high,
        };
        match *action {
            Action::Atomic { op, part: Part { cell: Cell::I32, .. }, scalar, .. }
                if matches!(object.home, Home::Local(_))
                    && self.update_all(&whole, cells, op, scalar, operands).is_some() => {}
            Action::Atomic { op, scalar, .. } => lanes(mask).for_each(|lane| {
                self.lane = lane;
                let bytes = self.bytes_at(index, offsets[lane], len);
                self.update(&bytes, (op, scalar), operands);
            }),
            Action::Load { .. } => self.load_all(&whole, cells, parts, operands),
            _ => self.store_all(&whole, cells, parts, operands),
        }
        Some(())
    }

    /// 32-bit atomics on local memory, which only this thread reaches; if no bit is undefined.
    fn update_all(
        &mut self,
        whole: &Checked,
        cells: Cells<'_>,
        op: AtomicOp,
        scalar: Scalar,
        operands: &mut Operands<'_>,
    ) -> Option<()> {
        let part = Part { offset: 0, cell: Cell::I32 };
        if operands.result_count() > 1 {
            let shadow = Cells { base: self.shadow_of(whole, false)?.base, ..cells };
            let mut given = (pointer::LEN + operands.len()) / 2..operands.len();
            // SAFETY: `bulk` has checked that every active lane's cell lies in the object.
            let is_defined =
                |lane| unsafe { shadow.place(part, lane).cast::<u32>().read_unaligned() } == 0;
            let are_operands_defined = given.all(|position| operands.is_zero(position, cells.mask));
            if !are_operands_defined || !lanes(cells.mask).all(is_defined) {
                return None;
            }
        }
        for lane in lanes(cells.mask) {
            let place = cells.place(part, lane).cast::<u32>();
            // SAFETY: as above.
            let old = unsafe { place.read_unaligned() };
            let new = updated((op, scalar), old.into(), operands, lane) as u32;
            // SAFETY: as above; local memory is writable.
            unsafe { place.write_unaligned(new) };
            operands.set(0, lane, old.into());
        }
        Some(())
    }

    fn load_all(
        &mut self,
        whole: &Checked,
        mut cells: Cells<'_>,
        parts: &[Part],
        operands: &mut Operands<'_>,
    ) {
        if operands.is_uniform() {
            (cells.mask, cells.stride) = (1 << cells.mask.trailing_zeros(), None);
        }
        for (position, &part) in parts.iter().enumerate() {
            cells.load(part, operands, position);
        }
        let has_shadows = operands.result_count() > parts.len();
        let Some(shadow) = has_shadows.then(|| self.shadow_of(whole, false)).flatten() else {
            return;
        };
        for (position, &part) in (parts.len()..).zip(parts) {
            if (Cells { base: shadow.base, ..cells }).load(part, operands, position) {
                let active = if operands.is_uniform() { self.mask } else { cells.mask };
                for lane in lanes(active).filter(|&lane| operands.result(position, lane) != 0) {
                    self.lane = lane;
                    self.note_undefined_load(
                        whole.object,
                        cells.offsets[lane] + i64::from(part.offset),
                    );
                }
            }
        }
    }

    fn store_all(
        &mut self,
        whole: &Checked,
        cells: Cells<'_>,
        parts: &[Part],
        operands: &Operands<'_>,
    ) {
        for (position, &part) in (pointer::LEN..).zip(parts) {
            cells.store(part, operands, position);
        }
        let shadows = pointer::LEN + parts.len()..operands.len();
        let any_undefined = shadows.clone().any(|position| !operands.is_zero(position, cells.mask));
        if let Some(shadow) = self.shadow_of(whole, any_undefined) {
            shadows.zip(parts).for_each(|(position, &part)| {
                Cells { base: shadow.base, ..cells }.store(part, operands, position)
            });
        }
    }
}

impl Cells<'_> {
    fn place(&self, part: Part, lane: usize) -> *mut u8 {
        let offset = (self.offsets[lane] + i64::from(part.offset)) * self.spread;
        self.base.wrapping_offset((offset + lane as i64 * self.lane_bytes) as isize)
    }

    /// The distance between the lanes' 32-bit cells, if they have one.
    fn word_stride(&self, part: Part) -> Option<isize> {
        self.stride
            .filter(|_| part.cell.size() == 4)
            .map(|stride| (stride * self.spread + self.lane_bytes) as isize)
    }

    /// Gives whether any loaded bit is set.
    fn load(&self, part: Part, operands: &mut Operands<'_>, position: usize) -> bool {
        let mut any = 0;
        if let Some(stride) = self.word_stride(part)
            && let Some(words) = operands.result_words(position, self.width)
        {
            let (first, words) = (self.place(part, self.low), &mut words[self.low..=self.high]);
            // SAFETY: `bulk` has checked that every active lane's cell lies in its object.
            let word = |bytes: isize| unsafe { first.offset(bytes).cast::<u32>().read_unaligned() };
            match stride {
                4 => (0..).zip(words.iter_mut()).for_each(|(lane, out)| *out = word(4 * lane)),
                _ => (0..).zip(words.iter_mut()).for_each(|(lane, out)| *out = word(stride * lane)),
            }
            return words.iter().fold(0, |any, word| any | word) != 0;
        }
        for lane in lanes(self.mask) {
            let place = self.place(part, lane);
            // SAFETY: as above, for the active lanes.
            let bits = unsafe {
                match part.cell {
                    Cell::I8 | Cell::U8 => place.read().into(),
                    Cell::I16 | Cell::U16 => place.cast::<u16>().read_unaligned().into(),
                    Cell::I32 | Cell::F32 => place.cast::<u32>().read_unaligned().into(),
                    Cell::I64 | Cell::F64 => place.cast::<u64>().read_unaligned(),
                }
            };
            operands.set(position, lane, part.cell.extend(bits));
            any |= bits;
        }
        any != 0
    }

    fn store(&self, part: Part, operands: &Operands<'_>, position: usize) {
        if self.word_stride(part) == Some(4) {
            let first = self.place(part, self.low).cast::<u32>();
            // SAFETY: `bulk` has checked that every active lane's cell lies in a writable object.
            let put = |lane: usize, word: u32| unsafe { first.add(lane).write_unaligned(word) };
            match operands.words(position, self.width) {
                Some(words) => words[self.low..=self.high]
                    .iter()
                    .enumerate()
                    .for_each(|(lane, &word)| put(lane, word)),
                None => {
                    let word = operands.get(position, 0) as u32;
                    (0..=self.high - self.low).for_each(|lane| put(lane, word));
                }
            }
            return;
        }
        for lane in lanes(self.mask) {
            let (place, bits) = (self.place(part, lane), operands.get(position, lane));
            // SAFETY: as above, for the active lanes.
            unsafe {
                match part.cell {
                    Cell::I8 | Cell::U8 => place.write(bits as u8),
                    Cell::I16 | Cell::U16 => place.cast::<u16>().write_unaligned(bits as u16),
                    Cell::I32 | Cell::F32 => place.cast::<u32>().write_unaligned(bits as u32),
                    Cell::I64 | Cell::F64 => place.cast::<u64>().write_unaligned(bits),
                }
            }
        }
    }
}
