//! A work-group's collective, once all its work-items have left their operands.

use refkern_ir::{Collective, Combine, Fold, Scalar};
use refkern_runtime::FindingKind;

use crate::{
    abi::exchange::FIRST_SLOT,
    exec::{bytes::Checked, folds, operands::Operands, turn::Turn},
    lanes::{Cell, ObjectId, Ty, cause},
};

/// The work-items' slots, and the one before them for a result that all share.
#[derive(Clone, Copy)]
struct Slots {
    bytes: Checked,
    count: u64,
    size: u64,
}

/// A slot's undefined bits, and their cause.
type Doubt = (u64, u64);

impl Slots {
    fn start(self, id: Option<u64>) -> u64 {
        id.map_or(0, |id| FIRST_SLOT + id * self.size)
    }

    fn get(self, id: u64) -> u64 {
        self.bytes.read(self.start(Some(id)), self.size)
    }

    fn set(self, id: Option<u64>, bits: u64) {
        self.bytes.write(self.start(id), self.size, bits);
    }

    fn with_all<R>(self, act: impl FnOnce(&mut [u8]) -> R) -> R {
        let len = (self.count * self.size) as usize;
        // SAFETY: the slots lie in the thread's local memory, and generated code is waiting.
        act(unsafe { std::slice::from_raw_parts_mut(self.bytes.place(FIRST_SLOT), len) })
    }
}

impl Turn<'_, '_> {
    /// The group has just met here, and this is its first work-item.
    pub(super) fn exchange(&mut self, op: Collective, scalar: Scalar, operands: &Operands<'_>) {
        self.meet();
        let object = |position| operands.get(position, self.lane) as usize;
        let values = self.slots(object(0), Ty::of(scalar).size().into());
        let ids = (operands.len() > 1).then(|| self.slots(object(1), 4));
        let doubts = self.doubts(values);
        match (op, ids) {
            (Collective::Fold(fold, combine), _) => {
                fold_slots(values, fold, combine, scalar);
                doubts.inspect(|doubts| self.fold_doubts(values, fold, doubts));
            }
            (_, Some(ids)) => self.broadcast(values, ids, doubts),
            _ => unreachable!("a work-group has no `{}`", op.name()),
        }
    }

    fn slots(&self, object: usize, size: u64) -> Slots {
        let count = self.state.run.launch.grid.local_size_of(self.state.group).iter().product();
        Slots { bytes: self.bytes_at(object, 0, FIRST_SLOT + count * size), count, size }
    }

    fn shadow_slots(&mut self, slots: Slots) -> Option<Slots> {
        let object = ObjectId::from_u32(slots.bytes.object as u32);
        let is_shadowed = self.state.run.compiled.tables.objects[object].is_shadowed;
        let bytes = self.shadow_of(&slots.bytes, false).filter(|_| is_shadowed)?;
        Some(Slots { bytes, ..slots })
    }

    /// Each slot's, unless all are defined. The common slot starts as defined.
    fn doubts(&mut self, slots: Slots) -> Option<Vec<Doubt>> {
        let shadow = self.shadow_slots(slots)?;
        shadow.set(None, 0);
        if shadow.with_all(|all| all.iter().fold(0, |any, byte| any | byte)) == 0 {
            return None;
        }
        let cause_of = |id| {
            let bytes = (0..slots.size).map(|at| slots.start(Some(id)) + at);
            bytes.map(|at| self.state.causes.get(&slots.bytes, at)).max().unwrap_or_default()
        };
        Some((0..slots.count).map(|id| (shadow.get(id), cause_of(id))).collect())
    }

    fn set_doubt(&mut self, slots: Slots, id: Option<u64>, (bits, cause): Doubt) {
        self.shadow_slots(slots).inspect(|shadow| shadow.set(id, bits));
        if self.state.run.compiled.tables.stored_causes.any() {
            let bytes = (0..slots.size).map(|at| slots.start(id) + at);
            bytes.for_each(|at| self.state.causes.set(&slots.bytes, at, cause));
        }
    }

    /// A result is wholly undefined if any operand that it is computed from has an undefined bit.
    fn fold_doubts(&mut self, slots: Slots, fold: Fold, doubts: &[Doubt]) {
        let mut so_far = (0, cause::UNWRITTEN);
        for (id, &(bits, own)) in (0..).zip(doubts) {
            let before = so_far;
            if bits != 0 {
                let own = if own == cause::UNWRITTEN { cause::COMPUTED } else { own };
                so_far = (u64::MAX, so_far.1.max(own));
            }
            self.set_doubt(slots, Some(id), if fold == Fold::Exclusive { before } else { so_far });
        }
        self.set_doubt(slots, None, so_far);
    }

    fn broadcast(&mut self, values: Slots, ids: Slots, doubts: Option<Vec<Doubt>>) {
        let first = ids.get(0);
        let is_first = |id: &[u8; 4]| u64::from(u32::from_ne_bytes(*id)) == first;
        if ids.with_all(|all| all.as_chunks().0.iter().all(is_first))
            && first < values.count
            && doubts.is_none()
        {
            let bits = values.get(first);
            values.set(None, bits);
            return values.with_all(|all| match values.size {
                4 => all.as_chunks_mut().0.fill((bits as u32).to_ne_bytes()),
                _ => all.as_chunks_mut().0.fill(bits.to_ne_bytes()),
            });
        }
        let given: Vec<u64> = (0..values.count).map(|id| values.get(id)).collect();
        for target in (0..values.count).map(Some).chain([None]) {
            let source = target.map_or(first, |id| ids.get(id)) as usize;
            values.set(target, given.get(source).copied().unwrap_or(0));
            let doubt = doubts.as_ref().and_then(|all| all.get(source));
            self.set_doubt(values, target, doubt.copied().unwrap_or_default());
        }
        if self.state.checker.is_some() {
            self.check_ids(ids);
        }
    }

    fn check_ids(&mut self, ids: Slots) {
        let (run, first, count) = (self.state.run, ids.get(0), ids.count);
        let (grid, site) = (&run.launch.grid, &run.compiled.tables.sites[self.site]);
        let ([x, y, z], groups) = (self.state.group, grid.groups());
        let shadow = self.shadow_slots(ids);
        // An undefined id has been reported already.
        let is_defined = |id| shadow.is_none_or(|shadow| shadow.get(id) == 0);
        for id in (0..count).filter(|&id| is_defined(id) && is_defined(0)) {
            let own = ids.get(id);
            if own == first && own < count {
                continue;
            }
            let item = grid.work_item((z * groups[1] + y) * groups[0] + x, id);
            self.state.log.report(site, FindingKind::InvalidArgument, item, || match own == first {
                true => format!("the id to broadcast from lies beyond the group's {count} work-items"),
                false => format!(
                    "the id to broadcast from must be uniform, but it is {own} here and {first} \
                     in the group's first work-item"
                ),
            });
        }
    }
}

fn fold_slots(slots: Slots, fold: Fold, combine: Combine, scalar: Scalar) {
    let last = slots.with_all(|all| {
        let last = folds::fold(all, fold, combine, scalar);
        if fold == Fold::Exclusive {
            all.copy_within(..all.len() - slots.size as usize, slots.size as usize);
        }
        last
    });
    match fold {
        Fold::Exclusive => slots.set(Some(0), Cell::of(scalar).extend(combine.identity(scalar))),
        _ => slots.set(None, last),
    }
}
