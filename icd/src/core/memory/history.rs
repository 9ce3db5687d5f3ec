//! The host's mistakes with an allocation: commands on mapped bytes, and conflicts between
//! commands that nothing orders.

use std::{collections::VecDeque, ops::Range, sync::atomic::Ordering::Relaxed};

use refkern_runtime::FindingKind;
pub use refkern_runtime::Touch as Access;

use super::Storage;
use crate::core::{
    lock,
    order::{Tick, Turn},
};

/// How many commands an allocation remembers. Forgetting one can only hide a conflict.
const REMEMBERED: usize = 32;
/// How many runs of bytes it remembers of all but the last.
const REMEMBERED_RUNS: usize = 1 << 20;

#[derive(Default)]
pub(super) struct History {
    pub mapped: Vec<Access>,
    /// The commands that the host has not waited for, oldest first.
    visits: VecDeque<Visit>,
}

struct Visit {
    tick: Tick,
    command: String,
    accesses: Vec<Access>,
}

/// A pair of accesses, one a write, and the bytes that they share.
struct Conflict<'a> {
    earlier: &'a Access,
    later: &'a Access,
    addresses: Range<u64>,
}

impl Storage {
    pub fn is_mapped(&self) -> bool {
        !lock(&self.history).mapped.is_empty()
    }

    /// Reports a command that starts after its memory was freed.
    pub fn check_live(&self, turn: &Turn<'_>, kernel: Option<&str>) {
        if self.is_freed.load(Relaxed) {
            let topic = format!("memory was freed before {} could use it", describe(turn, kernel));
            turn.context.platform.reporter.mistake(FindingKind::UseAfterFree, kernel, topic, "");
        }
    }

    /// Reports a command, of this `kernel` if of any, that uses what the host has mapped.
    pub fn check_mappings(&self, turn: &Turn<'_>, kernel: Option<&str>, accesses: &[Access]) {
        let history = lock(&self.history);
        if let Some(Conflict { earlier, later, addresses }) = conflict(&history.mapped, accesses) {
            let purpose = if earlier.writes { "writing" } else { "reading" };
            let (command, verb) = (describe(turn, kernel), verb(later));
            let topic = format!("{command} {verb} memory that is mapped for {purpose}");
            self.report(turn, kernel, topic, addresses);
        }
    }

    /// Reports a command that conflicts with one that it need not follow, and remembers it.
    pub fn check_order(&self, turn: &Turn<'_>, kernel: Option<&str>, accesses: &[Access]) {
        // Even with one queue it is remembered, since a second may be made later.
        if accesses.is_empty() || !turn.context.platform.settings.checked {
            return;
        }
        let command = describe(turn, kernel);
        let visits = &mut lock(&self.history).visits;
        visits.retain(|visit| !visit.tick.is_awaited());
        for visit in visits.iter().filter(|visit| !turn.clock.follows(&visit.tick)) {
            if let Some(Conflict { earlier, later, addresses }) =
                conflict(&visit.accesses, accesses)
            {
                let (own, other) = (verb(later), verb(earlier));
                let topic = format!(
                    "{command} {own} memory that {} {other}, and no event or wait orders the two",
                    visit.command
                );
                self.report(turn, kernel, topic, addresses);
            }
        }
        let runs =
            |visits: &VecDeque<Visit>| visits.iter().map(|v| v.accesses.len()).sum::<usize>();
        while visits.len() == REMEMBERED || runs(visits) > REMEMBERED_RUNS {
            visits.pop_front();
        }
        let accesses = accesses.to_vec();
        visits.push_back(Visit { tick: turn.tick.clone(), command, accesses });
    }

    fn report(&self, turn: &Turn<'_>, kernel: Option<&str>, topic: String, addresses: Range<u64>) {
        let platform = turn.context.platform;
        let [start, end] = [addresses.start, addresses.end].map(|at| at - self.addresses.start);
        let place = format!(" (bytes {start}..{end} of an allocation of {})", self.bytes.len());
        if platform.settings.checked {
            platform.reporter.mistake(FindingKind::HostMisuse, kernel, topic, &place);
        }
    }
}

/// The conflict at the lowest address. Either list may be long, so both are swept together.
fn conflict<'a>(earlier: &'a [Access], later: &'a [Access]) -> Option<Conflict<'a>> {
    if earlier.is_empty() {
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

fn describe(turn: &Turn<'_>, kernel: Option<&str>) -> String {
    kernel.map_or_else(|| turn.call.to_owned(), |name| format!("a launch of `{name}`"))
}

fn verb(access: &Access) -> &'static str {
    if access.writes { "writes" } else { "reads" }
}
