//! The [`cause`]s of undefined bytes in private and local memory. Few kernels ever store such bytes
//! with any cause but their being unwritten, so the others are kept in a map, by host address.

use std::{collections::BTreeMap, ops::Range};

use crate::{
    exec::{access::Checked, operands::Operands, services::Turn},
    lanes::{Fault, Origins, Part, Publication, Purpose, Use, cause},
};

/// An entry means something only while its byte is undefined.
#[derive(Default)]
pub struct StoredCauses(BTreeMap<usize, u32>);

impl StoredCauses {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn forget(&mut self, addresses: Range<usize>) {
        self.0.extract_if(addresses, |_, _| true).for_each(drop);
    }

    fn get(&self, bytes: &Checked, at: u64) -> u64 {
        self.0.get(&bytes.place(at).addr()).map_or(cause::UNWRITTEN, |&known| known.into())
    }

    fn set(&mut self, bytes: &Checked, at: u64, new: u64) {
        let address = bytes.place(at).addr();
        if new == cause::UNWRITTEN {
            self.0.remove(&address);
        } else {
            self.0.insert(address, new as u32);
        }
    }
}

fn bytes_of(part: &Part) -> Range<u64> {
    part.offset.into()..(part.offset + part.cell.size()).into()
}

impl Turn<'_, '_> {
    fn accessed(&mut self, parts: &[Part], operands: &Operands<'_>) -> Option<Checked> {
        let extent = bytes_of(parts.last()?).end;
        self.check(operands.plain_pointer(0, self.lane), extent, 1, Purpose::Read)
    }

    pub(in crate::exec) fn store_causes(&mut self, parts: &[Part], operands: &Operands<'_>) {
        let Some(bytes) = self.accessed(parts, operands) else { return };
        for (position, part) in (2..).zip(parts) {
            let new = operands.get(position, self.lane);
            bytes_of(part).for_each(|at| self.state.causes.set(&bytes, at, new));
        }
    }

    pub(in crate::exec) fn load_causes(&mut self, parts: &[Part], operands: &mut Operands<'_>) {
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
    pub(in crate::exec) fn note_computed(&mut self, bytes: &Checked, old_shadow: u64) {
        if !self.state.run.compiled.tables.stored_causes.any() {
            return;
        }
        let undefined = (0..bytes.len).filter(|at| old_shadow >> (8 * at) & 0xff != 0);
        let kept = undefined.map(|at| self.state.causes.get(bytes, at)).max();
        let new = kept.filter(|&kept| kept != cause::UNWRITTEN).unwrap_or(cause::COMPUTED);
        (0..bytes.len).for_each(|at| self.state.causes.set(bytes, at, new));
    }

    pub(in crate::exec) fn copy_causes(&mut self, to: &Checked, from: &Checked) {
        if !self.state.causes.is_empty() {
            for at in 0..to.len {
                let known = self.state.causes.get(from, at);
                self.state.causes.set(to, at, known);
            }
        }
    }

    /// Checks bytes that the runtime copies to global memory. Gives whether anything is reported.
    pub(in crate::exec) fn publish(
        &mut self,
        from: &Checked,
        shadow: &Checked,
        publication: Publication,
        operands: &Operands<'_>,
    ) -> bool {
        let (mut has_unwritten, mut is_computed, mut conversion) = (false, false, None);
        let mut is_all_undefined = publication == Publication::Whole;
        if !is_all_undefined && self.state.causes.is_empty() {
            return false;
        }
        for at in 0..from.len {
            let undefined = shadow.read(at, 1);
            is_all_undefined &= undefined == 0xff;
            if !is_all_undefined && self.state.causes.is_empty() {
                return false;
            }
            match self.state.causes.get(from, at) {
                _ if undefined == 0 => {}
                cause::UNWRITTEN => has_unwritten = true,
                cause::COMPUTED => is_computed = true,
                other => conversion = conversion.max(Some(other)),
            }
        }
        let is_uninitialised = is_computed || is_all_undefined && has_unwritten;
        if is_uninitialised {
            self.report_fault(&Fault::Undefined(Use::Output, Origins::new()), operands);
        }
        if let Some(conversion) = conversion {
            self.report_conversion(conversion, Use::Output);
        }
        is_uninitialised || conversion.is_some()
    }
}
