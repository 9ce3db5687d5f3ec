//! Keeps the causes of undefined bytes as those move through memory.

use std::ops::Range;

use crate::{
    exec::{bytes::Checked, operands::Operands, turn::Turn},
    lanes::{Fault, Origins, Part, Publication, Purpose, Use, cause},
};

fn bytes_of(part: &Part) -> Range<u64> {
    part.offset.into()..(part.offset + part.cell.size()).into()
}

impl Turn<'_, '_> {
    fn accessed(&mut self, parts: &[Part], operands: &Operands<'_>) -> Option<Checked> {
        let extent = bytes_of(parts.last()?).end;
        self.check(operands.plain_pointer(0, self.lane), extent, 1, Purpose::Read)
    }

    pub(super) fn store_causes(&mut self, parts: &[Part], operands: &Operands<'_>) {
        let Some(bytes) = self.accessed(parts, operands) else { return };
        for (position, part) in (2..).zip(parts) {
            let new = operands.get(position, self.lane);
            bytes_of(part).for_each(|at| self.state.causes.set(&bytes, at, new));
        }
    }

    pub(super) fn load_causes(&mut self, parts: &[Part], operands: &mut Operands<'_>) {
        if self.state.causes.is_empty() {
            return;
        }
        let Some(bytes) = self.accessed(parts, operands) else { return };
        let Some(shadow) = self.shadow_of(&bytes, false) else { return };
        for (position, part) in parts.iter().enumerate() {
            let undefined = bytes_of(part).filter(|&at| shadow.read(at, 1) != 0);
            let greatest = undefined.map(|at| self.state.causes.get(&bytes, at)).max();
            operands.set(position, self.lane, greatest.unwrap_or(cause::UNWRITTEN));
        }
    }

    /// Notes that an atomic has computed these bytes, which stay undefined, from undefined ones.
    pub(super) fn note_computed(&mut self, bytes: &Checked, old_shadow: u64) {
        if !self.state.run.compiled.tables.stored_causes.any() {
            return;
        }
        let undefined = (0..bytes.len).filter(|at| old_shadow >> (8 * at) & 0xff != 0);
        let kept = undefined.map(|at| self.state.causes.get(bytes, at)).max();
        let new = kept.filter(|&kept| kept != cause::UNWRITTEN).unwrap_or(cause::COMPUTED);
        (0..bytes.len).for_each(|at| self.state.causes.set(bytes, at, new));
    }

    pub(super) fn copy_causes(&mut self, to: &Checked, from: &Checked) {
        if !self.state.causes.is_empty() {
            for at in 0..to.len {
                let known = self.state.causes.get(from, at);
                self.state.causes.set(to, at, known);
            }
        }
    }

    /// Checks bytes that the runtime copies to global memory. Gives whether anything is reported.
    pub(super) fn publish(
        &mut self,
        from: &Checked,
        shadow: &Checked,
        publication: Publication,
        operands: &Operands<'_>,
    ) -> bool {
        let (mut is_computed, mut deferred) = (false, None);
        let is_unwritten = |ty, at| {
            let starts_undefined = |start| shadow.read(start, 1) & 1 != 0;
            shadow.read(at, 1) == 0xff
                || from.read(at, 1) & !shadow.read(at, 1) == 0
                    && self.state.run.types.scalar_start(ty, at).is_some_and(starts_undefined)
        };
        let is_all_undefined = match publication {
            Publication::Whole(ty) => from.len > 0 && (0..from.len).all(|at| is_unwritten(ty, at)),
            Publication::Scalar | Publication::Raw => false,
        };
        if !is_all_undefined && self.state.causes.is_empty() {
            return false;
        }
        for at in 0..from.len {
            match self.state.causes.get(from, at) {
                _ if shadow.read(at, 1) == 0 => {}
                cause::UNWRITTEN => {}
                cause::COMPUTED => is_computed = true,
                other => deferred = deferred.max(Some(other)),
            }
        }
        let is_uninitialised = is_computed || is_all_undefined && deferred.is_none();
        if is_uninitialised {
            self.report_fault(&Fault::Undefined(Use::Output, Origins::new()), operands);
        }
        if let Some(deferred) = deferred {
            self.report_deferred(deferred, Use::Output);
        }
        is_uninitialised || deferred.is_some()
    }
}
