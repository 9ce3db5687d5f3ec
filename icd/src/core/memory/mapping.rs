//! Areas in the host's hands. They are mapped in place, so there is nothing to copy.

use std::sync::Mutex;

use refkern_runtime::FindingKind;

use super::{
    Area, Claim, Command, Conflict, Footprint, Rows, Storage, conflict,
    history::verb,
    in_flight,
    raw::{self, len_of},
};
use crate::core::{error::Result, lock, order::Turn};

/// The pointers that the program has been given and has not yet handed back.
pub type OpenMappings = Mutex<Vec<(Mapping, Option<Claim>)>>;

#[derive(Clone)]
pub struct Mapping {
    /// From the first byte of `rows` to the last.
    pub area: Area,
    pub rows: Rows,
    pub writes: bool,
    /// Whether the host has no use for the contents, as with `CL_MAP_WRITE_INVALIDATE_REGION`.
    pub discards: bool,
}

impl Mapping {
    pub fn open(&self, turn: &Turn<'_>) -> Result {
        if !turn.is_checked() {
            return Ok(());
        }
        let (storage, rows) = (&self.area.storage, &self.rows);
        self.area.before_use(rows, self.writes);
        if self.writes {
            // There is no telling which bytes the host writes.
            self.area.mark_written(rows)?;
        }
        self.check(turn);
        let mapped = &mut *lock(&storage.mapped);
        // The host may rightly be reading its own memory, or another mapping.
        let is_ours = storage.is_tracked && !mapped.iter().any(|(open, _)| open.overlap(rows));
        if is_ours && !self.discards && !turn.is_blocking {
            self.hide_until_awaited(turn);
        }
        mapped.push((self.rows, self.writes));
        Ok(())
    }

    /// On a device with memory of its own, the bytes would not be there yet.
    fn hide_until_awaited(&self, turn: &Turn<'_>) {
        let Some(mut held) = in_flight::room(turn, self.rows.bytes()) else { return };
        in_flight::end_before_use(&self.rows, true);
        // SAFETY: the storage has the bytes delivered before any command uses them or it is
        // dropped, and no other mapping shows them.
        unsafe {
            let mut rest = held.bytes_mut();
            for run in self.rows.runs() {
                let part;
                (part, rest) = rest.split_at_mut(len_of(&run));
                part.swap_with_slice(raw::bytes_mut(&run));
            }
            in_flight::hold_back(turn, self.rows, held);
        }
    }

    pub fn close(&self, turn: &Turn<'_>) -> Result {
        if !turn.is_checked() {
            return Ok(());
        }
        self.area.before_use(&self.rows, self.writes);
        // A device with memory of its own would write back now.
        if self.writes {
            self.check(turn);
        }
        let mut mapped = lock(&self.area.storage.mapped);
        if let Some(index) = mapped.iter().position(|open| *open == (self.rows, self.writes)) {
            mapped.remove(index);
        }
        Ok(())
    }

    fn check(&self, turn: &Turn<'_>) {
        let footprint = Footprint::of_rows(&self.rows, self.writes);
        self.area.storage.history.check(turn, &Command::Call(turn.call), footprint);
    }
}

impl Storage {
    pub fn is_mapped(&self) -> bool {
        !lock(&self.mapped).is_empty()
    }

    /// Reports a command that uses what the host has mapped.
    pub fn check_mappings(&self, turn: &Turn<'_>, command: &Command, footprint: &Footprint) {
        let mut mapped = Footprint::default();
        for (rows, writes) in lock(&self.mapped).iter() {
            let Footprint { sure, unsure } = Footprint::of_rows(rows, *writes);
            mapped.sure.extend(sure);
            mapped.unsure.extend(unsure);
        }
        let reporter = &turn.platform.reporter;
        if let Some(Conflict { earlier, later, addresses }) =
            conflict(&mapped.sure, &footprint.sure)
        {
            let purpose = if earlier.writes { "writing" } else { "reading" };
            let topic = format!("{command} {} memory that is mapped for {purpose}", verb(later));
            let [start, end] = [addresses.start, addresses.end].map(|at| at - self.addresses.start);
            let place = format!(" (bytes {start}..{end} of an allocation of {})", self.bytes.len());
            reporter.mistake(FindingKind::HostMisuse, command.kernel(), topic, &place);
        } else if mapped.may_hide_conflict(footprint) {
            reporter.unchecked(format!(
                "{command} was not checked against all that is mapped: its bytes are too scattered"
            ));
        }
    }
}
