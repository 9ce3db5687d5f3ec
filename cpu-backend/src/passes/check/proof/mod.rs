//! The proof that most accesses of a launch cannot race, which costs nothing as the kernel runs.
//!
//! Accesses may meet if they go to the same buffer, or to the same local object between the same
//! two barriers, and their spans of bytes overlap. Those that may meet are safe if none writes, if
//! all are atomic, or if each work-item keeps [`apart`] to bytes of its own. The rest must pass
//! through the race filter.

mod affine;
mod apart;
mod conditions;
mod evaluate;
mod loops;

use std::collections::{BTreeMap, BTreeSet};

use refkern_runtime::backend::{Launch, LaunchArg};

use self::{
    affine::{Affine, Range},
    apart::{Footprint, are_apart},
    evaluate::{Evaluator, FIRST_GROUP_ID, IDS},
};
use super::survey::{Access, Intervals, Survey};
use crate::{
    bindings::{self, Bindings},
    lanes::{ObjectId, ObjectKind, Role, SiteId, Tables, Val},
    variant::Variant,
};

/// The most digits that the ids are split into for one memory.
const MAX_SPLITS: usize = 12;

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Filtered {
    pub sites: BTreeSet<SiteId>,
    pub memories: BTreeSet<usize>,
    pub local: bool,
}

/// Memory that work-items share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Shared {
    Global(usize),
    Local(ObjectId),
}

/// An access, and where in the memory its object starts, if its object is known.
type InMemory<'a> = (&'a Access, Option<i64>);

pub fn filtered(
    survey: &Survey,
    tables: &Tables,
    variant: Variant,
    launch: &Launch<'_>,
    bindings: &Bindings,
) -> Filtered {
    let mut filtered = Filtered::default();
    for (memory, accesses) in by_memory(survey, tables, launch) {
        let prove = |accesses: Vec<_>, ids| {
            unproven(&mut Evaluator::new(survey, tables, variant, launch), accesses, ids)
        };
        // A copy's accesses belong to no work-item, and may still be under way after a barrier.
        let has_copy =
            accesses.iter().any(|(access, _)| access.elements.is_some()) && conflict(&accesses);
        let suspects = match memory {
            Shared::Global(index) if launch.memories[index].is_traced => accesses,
            // One copy for each group can race only with another group's.
            Shared::Global(_)
                if has_copy && matches!(accesses[..], [(only, _)] if !only.is_in_loop) =>
            {
                prove(accesses, FIRST_GROUP_ID..IDS)
            }
            _ if has_copy => accesses,
            // Nothing orders one group after another.
            Shared::Global(_) => prove(accesses, 0..IDS),
            Shared::Local(_) => {
                let used = accesses.iter().fold(0, |used, (access, _)| used | access.intervals);
                let in_interval = |bit: u32| {
                    let meets = |(access, _): &InMemory<'_>| access.intervals >> bit & 1 != 0;
                    prove(accesses.iter().copied().filter(meets).collect(), 0..FIRST_GROUP_ID)
                };
                (0..Intervals::BITS)
                    .filter(|bit| used >> bit & 1 != 0)
                    .flat_map(in_interval)
                    .collect()
            }
        };
        filtered.sites.extend(suspects.iter().map(|(access, _)| access.site));
        match memory {
            _ if suspects.is_empty() => {}
            Shared::Global(index) => drop(filtered.memories.insert(bindings.number(index))),
            Shared::Local(_) => filtered.local = true,
        }
    }
    filtered
}

/// The first byte of one of a launch's memories that may be read, or written, and the end of the
/// last.
pub struct Span {
    pub memory: usize,
    pub bytes: Range,
    pub writes: bool,
}

pub fn spans(survey: &Survey, tables: &Tables, variant: Variant, launch: &Launch<'_>) -> Vec<Span> {
    let (mut evaluator, mut hulls) =
        (Evaluator::new(survey, tables, variant, launch), BTreeMap::new());
    for (memory, accesses) in by_memory(survey, tables, launch) {
        let Shared::Global(memory) = memory else { continue };
        for (access, start) in accesses {
            let Some((own, _)) = footprint(&mut evaluator, (access, start)) else {
                continue;
            };
            let hull: &mut Range = hulls.entry((memory, access.role.writes())).or_insert(own);
            *hull = (hull.0.min(own.0), hull.1.max(own.1));
        }
    }
    hulls.into_iter().map(|((memory, writes), bytes)| Span { memory, bytes, writes }).collect()
}

fn by_memory<'a>(
    survey: &'a Survey,
    tables: &Tables,
    launch: &Launch<'_>,
) -> BTreeMap<Shared, Vec<InMemory<'a>>> {
    let home = |id: ObjectId| match tables.objects[id].kind {
        ObjectKind::Local => Some((Shared::Local(id), Some(0))),
        ObjectKind::Argument(position, _) => match &launch.args[position] {
            LaunchArg::Pointer(pointer) | LaunchArg::Image(pointer, _) => {
                Some((Shared::Global(pointer.memory), Some(pointer.offset as i64)))
            }
            LaunchArg::Local(_) => Some((Shared::Local(id), Some(0))),
            _ => None,
        },
        ObjectKind::Captured(position, at) => {
            let (memory, start) = bindings::locate(launch, bindings::word(launch, position, at))?;
            Some((Shared::Global(memory), Some(start as i64)))
        }
        ObjectKind::Resident(_, _, start) => {
            Some((Shared::Global(launch.resident?), Some(start as i64)))
        }
        _ => None,
    };
    let homes = tables.objects.keys().filter_map(home).map(|(memory, _)| memory);
    let all: BTreeSet<_> = (0..launch.memories.len()).map(Shared::Global).chain(homes).collect();
    let mut memories: BTreeMap<Shared, Vec<InMemory<'a>>> = BTreeMap::new();
    for access in &survey.accesses {
        let mut add = |(memory, start)| memories.entry(memory).or_default().push((access, start));
        match &access.objects {
            Some(objects) => objects.iter().filter_map(|&id| home(id)).for_each(add),
            None => all.iter().for_each(|&memory| add((memory, None))),
        }
    }
    memories
}

/// Whether two of the accesses, or one with itself, would race if they met on a byte.
fn conflict(accesses: &[InMemory<'_>]) -> bool {
    let roles =
        Role::ALL.map(|role| accesses.iter().map(|(own, _)| own.role).find(|&own| own == role));
    roles.iter().flatten().any(|a| roles.iter().flatten().any(|&b| a.conflicts(b)))
}

/// The accesses that may race, between work-items that differ in any of these ids.
fn unproven<'a>(
    evaluator: &mut Evaluator<'_>,
    mut accesses: Vec<InMemory<'a>>,
    ids: std::ops::Range<usize>,
) -> Vec<InMemory<'a>> {
    if !conflict(&accesses) {
        return Vec::new();
    }
    for _ in 0..=MAX_SPLITS {
        let with_footprint = |&access: &InMemory<'a>| Some((footprint(evaluator, access)?, access));
        let mut placed: Vec<_> = accesses.iter().filter_map(with_footprint).collect();
        placed.sort_by_key(|((span, _), _)| *span);
        // Accesses whose spans overlap, directly or through others, are judged together.
        let (mut clusters, mut end) =
            (Vec::<(Vec<&Footprint>, Vec<InMemory<'a>>)>::new(), i64::MIN);
        for (((low, high), footprint), access) in &placed {
            if clusters.is_empty() || *low >= end {
                clusters.push(Default::default());
            }
            let last = clusters.len() - 1;
            clusters[last].extend([(footprint, *access)]);
            end = end.max(*high);
        }
        clusters
            .retain(|(footprints, own)| conflict(own) && !are_apart(evaluator, footprints, &ids));
        accesses = clusters.into_iter().flat_map(|(_, own)| own).collect();
        if accesses.is_empty() || !evaluator.split() {
            break;
        }
    }
    accesses
}

/// The most bytes from a copy's first element to its last.
fn run_of_copy(evaluator: &mut Evaluator<'_>, elements: [Val; 2]) -> Option<i64> {
    let [count, stride] =
        elements.map(|val| evaluator.exact(val, false).and_then(|form| evaluator.bounds(&form)));
    (count?.1.max(1) - 1).checked_mul(stride?.1)
}

/// The first byte that any work-item may touch, the end of the last, and which bytes each does.
/// `None` if no work-item comes to the access.
fn footprint(
    evaluator: &mut Evaluator<'_>,
    (access, start): InMemory<'_>,
) -> Option<(Range, Footprint)> {
    let bytes = access
        .elements
        .map_or(Some(0), |elements| run_of_copy(evaluator, elements))
        .and_then(|run| run.checked_add_unsigned(access.bytes));
    let offset = start
        .filter(|_| bytes.is_some())
        .and_then(|start| evaluator.exact(access.offset, true)?.plus(&Affine::number(start), 1));
    let inequalities = evaluator.inequalities(&access.conditions);
    let (narrowed, bytes) = (evaluator.narrow(&inequalities)?, bytes.unwrap_or(0));
    let bounds =
        offset.as_ref().and_then(|offset| evaluator.bounds_where(offset, &narrowed, &inequalities));
    let span =
        bounds.map_or((i64::MIN, i64::MAX), |(least, most)| (least, most.saturating_add(bytes)));
    Some((span, Footprint { offset, bytes, narrowed }))
}
