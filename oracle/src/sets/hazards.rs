//! What one pass finds out too late, and the next must allow for from its start.
//!
//! For example, a work-item loads some bytes, and only afterwards does another store there with no
//! barrier in between. On a device the store might have come first, so the pass is run again with
//! those bytes unknown.

use std::{collections::TryReserveError, hash::Hash, ops::Range};

use rustc_hash::FxHashSet;

use super::{
    code::{Origin, Site},
    value::ObjectId,
};

#[derive(Default)]
pub(super) struct Hazards {
    /// The bytes where a load and another work-item's store may come in either order. For
    /// local memory, that may be so only after some count of barriers.
    pub races: FxHashSet<(ObjectId, u64, Option<u16>)>,
    /// The bytes that one operand reads and another writes.
    pub unsequenced: FxHashSet<OperandRead>,
    /// Objects with an access that may come on either side of a barrier.
    pub unfenced: FxHashSet<ObjectId>,
    /// Local objects that one work-item reads while another stores to too many places to follow,
    /// each with the group and the count of barriers passed.
    pub lost: FxHashSet<(ObjectId, u32, u16)>,
    /// Collectives that a part of a sub-group comes to, where others may be active too; each with
    /// the group and the sub-group.
    pub mingled: FxHashSet<(u32, u32, Origin)>,
    /// Whether a comparison may take some float for a zero that it is not. A compiler can make
    /// `min` or `max` of the comparison, and the chosen float is then that zero.
    pub flushes_compared: bool,
}

/// One byte, as an operand reads it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct OperandRead {
    /// The work-item's global linear id.
    pub item: u64,
    /// The mark that starts the operand.
    pub operand: Site,
    pub object: ObjectId,
    pub offset: u64,
}

impl Hazards {
    #[inline]
    pub fn may_race(&self, object: ObjectId, mut bytes: Range<u64>, interval: Option<u16>) -> bool {
        let has = |byte, interval| self.races.contains(&(object, byte, interval));
        bytes.any(|byte| has(byte, None) || (interval.is_some() && has(byte, interval)))
    }

    /// Takes in `other`, and says whether any of it is new.
    pub fn absorb(&mut self, other: Hazards) -> Result<bool, TryReserveError> {
        let flushes_now = other.flushes_compared && !self.flushes_compared;
        self.flushes_compared |= other.flushes_compared;
        Ok(flushes_now
            | extend(&mut self.races, other.races)?
            | extend(&mut self.unsequenced, other.unsequenced)?
            | extend(&mut self.unfenced, other.unfenced)?
            | extend(&mut self.mingled, other.mingled)?
            | extend(&mut self.lost, other.lost)?)
    }
}

/// Says whether the set grew.
fn extend<T: Eq + Hash>(
    set: &mut FxHashSet<T>,
    more: FxHashSet<T>,
) -> Result<bool, TryReserveError> {
    let before = set.len();
    if before == 0 {
        *set = more;
    } else {
        set.try_reserve(more.len())?;
        set.extend(more);
    }
    Ok(set.len() > before)
}
