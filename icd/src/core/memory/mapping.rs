//! Areas in the host's hands. They are mapped in place, so there is nothing to copy.

use std::sync::Mutex;

use refkern_runtime::FindingKind;

use super::{
    Access, Area, Claim, Command, Conflict, Footprint, Rows, Storage, conflict,
    history::verb,
    in_flight,
    raw::{self, meet},
};
use crate::core::{error::Result, lock, order::Turn};

/// The pointers that the program has been given and has not yet handed back.
pub type OpenMappings = Mutex<Vec<(Mapping, Option<Claim>)>>;

#[derive(Clone)]
pub struct Mapping {
    pub area: Area,
    pub writes: bool,
    /// Whether the host has no use for the contents, as with `CL_MAP_WRITE_INVALIDATE_REGION`.
    pub discards: bool,
}

impl Mapping {
    pub fn open(&self, turn: &Turn<'_>) -> Result {
        if !turn.is_checked() {
            return Ok(());
        }
        let Area { storage, addresses } = &self.area;
        self.area.before_use(self.writes);
        if self.writes {
            // There is no telling which bytes the host writes.
            self.area.buffer()?.write()?;
        }
        self.check(turn);
        let mapped = &mut *lock(&storage.mapped);
        // The host may rightly be reading its own memory, or another mapping.
        let is_ours =
            storage.is_tracked && !mapped.iter().any(|open| meet(&open.addresses, addresses));
        if is_ours && !self.discards && !turn.is_blocking {
            self.hide_until_awaited(turn);
        }
        mapped.push(self.access());
        Ok(())
    }

    /// On a device with memory of its own, the bytes would not be there yet.
    fn hide_until_awaited(&self, turn: &Turn<'_>) {
        let Some(mut held) = in_flight::room(turn, self.area.len()) else { return };
        let rows = Rows::one(&self.area.addresses);
        in_flight::end_before_use(&rows, true);
        // SAFETY: the storage has the bytes delivered before any command uses them or it is
        // dropped, and no other mapping shows them.
        unsafe {
            held.bytes_mut().swap_with_slice(raw::bytes_mut(&self.area.addresses));
            in_flight::hold_back(turn, rows, held);
        }
    }

    pub fn close(&self, turn: &Turn<'_>) -> Result {
        if !turn.is_checked() {
            return Ok(());
        }
        self.area.before_use(self.writes);
        // A device with memory of its own would write back now.
        if self.writes {
            self.check(turn);
        }
        let mut mapped = lock(&self.area.storage.mapped);
        if let Some(index) = mapped.iter().position(|open| *open == self.access()) {
            mapped.remove(index);
        }
        Ok(())
    }

    fn check(&self, turn: &Turn<'_>) {
        let footprint = Footprint { sure: vec![self.access()], unsure: Vec::new() };
        self.area.storage.history.check(turn, &Command::Call(turn.call), footprint);
    }

    fn access(&self) -> Access {
        Access { addresses: self.area.addresses.clone(), writes: self.writes }
    }
}

impl Storage {
    pub fn is_mapped(&self) -> bool {
        !lock(&self.mapped).is_empty()
    }

    /// Reports a command that uses what the host has mapped.
    pub fn check_mappings(&self, turn: &Turn<'_>, command: &Command, footprint: &Footprint) {
        let mapped = lock(&self.mapped).clone();
        let reporter = &turn.platform.reporter;
        if let Some(Conflict { earlier, later, addresses }) = conflict(&mapped, &footprint.sure) {
            let purpose = if earlier.writes { "writing" } else { "reading" };
            let topic = format!("{command} {} memory that is mapped for {purpose}", verb(later));
            let [start, end] = [addresses.start, addresses.end].map(|at| at - self.addresses.start);
            let place = format!(" (bytes {start}..{end} of an allocation of {})", self.bytes.len());
            reporter.mistake(FindingKind::HostMisuse, command.kernel(), topic, &place);
        } else if conflict(&mapped, &footprint.unsure).is_some() {
            reporter.unchecked(format!(
                "{command} was not checked against all that is mapped: its bytes are too scattered"
            ));
        }
    }
}
