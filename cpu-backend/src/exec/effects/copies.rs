//! Asynchronous copies, and the waits for them.

use refkern_runtime::FindingKind;

use crate::{
    exec::{check::Side, objects::Stores, operands::Operands, races::Memory, turn::Turn},
    lanes::{Action, Purpose, Role},
};

impl Turn<'_, '_> {
    pub(super) fn async_copy(&mut self, action: &Action, operands: &Operands<'_>) {
        let [mut to, mut from] = [0, 2].map(|position| operands.plain_pointer(position, self.lane));
        let [count, to_stride, from_stride] =
            [4, 5, 6].map(|position| operands.get(position, self.lane));
        let Action::AsyncCopy { bytes, .. } = *action else { return };
        if [to_stride, from_stride] == [bytes; 2]
            && let Some(all) =
                count.checked_mul(bytes).filter(|&all| self.may_copy_whole([to, from], [all; 2]))
        {
            return self.copy(action, all, to, from, operands);
        }
        if !self.state.run.launch.checked
            && self.copy_strided([to, from], [to_stride, from_stride], count, bytes).is_some()
        {
            return;
        }
        for _ in 0..count {
            if self.state.run.watchdog.expired() {
                return self.interrupt();
            }
            self.copy(action, bytes, to, from, operands);
            (to.1, from.1) = (to.1.wrapping_add(to_stride), from.1.wrapping_add(from_stride));
        }
    }

    /// Copies elements with one test of bounds for them all, if they pass it.
    fn copy_strided(
        &mut self,
        ends: [(usize, u64); 2],
        strides: [u64; 2],
        count: u64,
        bytes: u64,
    ) -> Option<()> {
        let span = |stride: u64| count.checked_sub(1)?.checked_mul(stride)?.checked_add(bytes);
        let spans = [span(strides[0])?, span(strides[1])?];
        self.may_copy_whole(ends, spans).then_some(())?;
        let to = self.check(ends[0], spans[0], 1, Purpose::Write)?;
        let from = self.check(ends[1], spans[1], 1, Purpose::Read)?;
        to.interleave.or(from.interleave).is_none().then_some(())?;
        for index in 0..count {
            let (to, from) = (to.place(index * strides[0]), from.place(index * strides[1]));
            // SAFETY: both spans have been checked to lie in their objects, and `to` to be writable.
            // A constant size needs no call.
            unsafe {
                match bytes {
                    4 => from.copy_to(to, 4),
                    8 => from.copy_to(to, 8),
                    _ => from.copy_to(to, bytes as usize),
                }
            }
        }
        Some(())
    }

    /// Whether no element of a copy has a finding of its own to make.
    fn may_copy_whole(&self, ends: [(usize, u64); 2], spans: [u64; 2]) -> bool {
        let run = self.state.run;
        let is_inside = |((object, offset), len): ((usize, u64), u64)| {
            let (window, offset) = (&run.objects.placed[object].window, offset as i64);
            offset >= window.start
                && offset.checked_add_unsigned(len).is_some_and(|end| end <= window.end)
        };
        ends.into_iter().zip(spans).all(is_inside)
            && run.objects.placed[ends[0].0].stores == Stores::Allowed
            && run.replay.is_none()
            && self.state.causes.is_empty()
    }

    fn sides(&self, action: &Action, arguments: [u64; 8]) -> [Option<Side>; 2] {
        let [to, to_offset, from, from_offset, count, to_stride, from_stride, _] = arguments;
        let Action::AsyncCopy { bytes, .. } = *action else { return [None, None] };
        [(to, to_offset, to_stride, Role::Write), (from, from_offset, from_stride, Role::Read)].map(
            |(object, offset, stride, role)| {
                let (memory, start) = Memory::of(&self.state.run.objects.placed[object as usize])?;
                let first = i128::from(start) + i128::from(offset as i64);
                let last = first
                    + i128::from(count.checked_sub(1)?.min(1 << 62)) * i128::from(stride as i64);
                let [start, end] = [first.min(last), first.max(last) + i128::from(bytes)];
                let bytes =
                    start.clamp(0, u64::MAX.into()) as u64..end.clamp(0, u64::MAX.into()) as u64;
                Some(Side { memory, bytes, role })
            },
        )
    }

    /// The group has just met here, and its first work-item comes first.
    pub(super) fn checked_async_copy(&mut self, action: &Action, operands: &mut Operands<'_>) {
        let (lane, site) = (self.lane, self.site);
        let arguments = std::array::from_fn(|position| operands.get(position, lane));
        if self.record.coordinates(lane) != [0; 3] {
            let Some((expected, event)) = self.state.checker.as_ref().map(|own| own.copies.latest)
            else {
                return;
            };
            operands.set(0, lane, event);
            if arguments != expected {
                let message = || {
                    "this work-item's arguments to the copy differ from those of its group's first"
                        .to_owned()
                };
                self.report(FindingKind::BarrierDivergence, message);
            }
            return;
        }
        self.meet();
        let (sides, item) = (self.sides(action, arguments), self.work_item());
        let Some(checker) = &mut self.state.checker else { return };
        let time = checker.follower.as_ref().map_or(0, |follower| follower.now());
        operands.set(0, lane, checker.copies.start(arguments, site, item, sides, time));
        self.async_copy(action, operands);
        self.state.checker.iter_mut().for_each(|checker| checker.copies.finish_accesses());
    }

    pub(super) fn await_copies(&mut self, (object, start): (usize, u64), count: i32) {
        self.meet();
        for index in 0..u64::try_from(count).unwrap_or(0) {
            let Some(cell) =
                self.check((object, start.wrapping_add(8 * index)), 8, 1, Purpose::Read)
            else {
                return;
            };
            let event = cell.read(0, 8);
            self.state.checker.iter_mut().for_each(|checker| checker.copies.wait(event));
        }
    }
}
