//! The bytes of one memory that a command touches, and where two commands' bytes conflict.

use std::ops::Range;

pub use refkern_runtime::Touch as Access;
use refkern_runtime::backend::MAX_TRACED_RUNS;

use super::{Rows, raw::meet};

#[derive(Clone, Default)]
pub struct Footprint {
    /// What it did.
    pub sure: Vec<Access>,
    /// What else it may have done, where the platform cannot tell.
    pub unsure: Vec<Access>,
}

/// A pair of accesses, one a write, and the bytes that they share.
pub struct Conflict<'a> {
    pub earlier: &'a Access,
    pub later: &'a Access,
    pub addresses: Range<u64>,
}

impl Footprint {
    /// It lists no more runs than a launch's trace would.
    pub fn of_rows(rows: &Rows, writes: bool) -> Footprint {
        let mut runs = rows.runs().filter(|run| !run.is_empty());
        let sure =
            runs.by_ref().take(MAX_TRACED_RUNS).map(|addresses| Access { addresses, writes });
        let sure = sure.collect();
        let rest = runs.next().map(|next| next.start..rows.span().end);
        Footprint {
            sure,
            unsure: Vec::from_iter(rest.map(|addresses| Access { addresses, writes })),
        }
    }

    /// The part of a launch's trace that lies in the memory at `addresses`.
    pub fn of_trace(touches: &[Access], addresses: &Range<u64>) -> Footprint {
        let is_here = |touch: &&Access| addresses.contains(&touch.addresses.start);
        let sure: Vec<Access> = touches.iter().filter(is_here).cloned().collect();
        let mut unsure = Vec::new();
        for writes in [false, true] {
            let last = sure.iter().filter(|touch| touch.writes == writes).nth(MAX_TRACED_RUNS - 1);
            let rest = last.map(|last| last.addresses.end..addresses.end);
            unsure.extend(rest.map(|addresses| Access { addresses, writes }));
        }
        Footprint { sure, unsure }
    }

    pub fn is_empty(&self) -> bool {
        self.sure.is_empty() && self.unsure.is_empty()
    }

    pub fn runs(&self) -> usize {
        self.sure.len() + self.unsure.len()
    }

    /// Whether there could be a conflict in what is not known of one or both.
    pub fn may_hide_conflict(&self, later: &Footprint) -> bool {
        let pairs = [
            (&self.unsure, &later.sure),
            (&self.unsure, &later.unsure),
            (&self.sure, &later.unsure),
        ];
        pairs.into_iter().any(|(earlier, later)| conflict(earlier, later).is_some())
    }

    pub fn bounds(&self) -> Bounds {
        Bounds::of(self.sure.iter().chain(&self.unsure))
    }
}

/// From the first byte to the last that a command may read, and likewise write.
#[derive(Clone, Default, PartialEq)]
pub struct Bounds {
    reads: Range<u64>,
    writes: Range<u64>,
}

impl Bounds {
    pub fn of<'a>(accesses: impl IntoIterator<Item = &'a Access>) -> Bounds {
        let mut bounds = Bounds::default();
        accesses.into_iter().for_each(|access| bounds.add(access));
        bounds
    }

    pub fn add(&mut self, Access { addresses, writes }: &Access) {
        let own = if *writes { &mut self.writes } else { &mut self.reads };
        if own.is_empty() {
            *own = addresses.clone();
        } else if !addresses.is_empty() {
            *own = own.start.min(addresses.start)..own.end.max(addresses.end);
        }
    }

    pub fn may_conflict(&self, other: &Bounds) -> bool {
        meet(&self.writes, &other.writes)
            || meet(&self.writes, &other.reads)
            || meet(&self.reads, &other.writes)
    }

    pub fn accesses(&self) -> [Access; 2] {
        [(&self.reads, false), (&self.writes, true)]
            .map(|(addresses, writes)| Access { addresses: addresses.clone(), writes })
    }

    /// The footprint of a command of which no more is known.
    pub fn unsure(&self) -> Footprint {
        Footprint { sure: Vec::new(), unsure: self.accesses().into() }
    }
}

/// The conflict at the lowest address. Either list may be long, so both are swept together.
pub fn conflict<'a>(earlier: &'a [Access], later: &'a [Access]) -> Option<Conflict<'a>> {
    if earlier.is_empty() || later.is_empty() {
        return None;
    }
    let of_side = |side: usize| [earlier, later][side].iter().map(move |access| (side, access));
    let mut all: Vec<_> = of_side(0).chain(of_side(1)).collect();
    all.retain(|(_, access)| !access.addresses.is_empty());
    all.sort_by_key(|(_, access)| access.addresses.start);
    // For each side, the read and the write so far that reach farthest.
    let mut farthest: [[Option<&Access>; 2]; 2] = Default::default();
    for (side, access) in all {
        let Range { start, end } = access.addresses;
        let clashes =
            |other: &&Access| (other.writes || access.writes) && start < other.addresses.end;
        if let Some(other) = farthest[1 - side].into_iter().flatten().find(clashes) {
            let (earlier, later) = if side == 0 { (access, other) } else { (other, access) };
            return Some(Conflict {
                earlier,
                later,
                addresses: start..end.min(other.addresses.end),
            });
        }
        let own = &mut farthest[side][usize::from(access.writes)];
        if own.is_none_or(|own| own.addresses.end < end) {
            *own = Some(access);
        }
    }
    None
}
