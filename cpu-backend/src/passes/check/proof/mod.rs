//! Finds the accesses that one launch must pass through the race filter. The rest cannot race:
//! those that may meet in the same memory only read it, or only update it atomically, or each
//! keep to bytes that their work-item's ids set apart from every other's.

use std::collections::{BTreeMap, BTreeSet};

use refkern_runtime::backend::{Launch, LaunchArg};

use super::{
    affine::{Evaluator, FIRST_GROUP_ID, IDS},
    survey::{Access, Intervals, Survey},
};
use crate::{
    lanes::{ObjectId, ObjectKind, Purpose, SiteId, Tables},
    variant::Variant,
};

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

/// An access, and where in the memory its object starts.
type InMemory<'a> = (&'a Access, i64);

pub fn filtered(
    survey: &Survey,
    tables: &Tables,
    variant: Variant,
    launch: &Launch<'_>,
) -> Filtered {
    let mut evaluator = Evaluator::new(&survey.values, tables, variant, launch);
    let mut filtered = Filtered::default();
    for (memory, accesses) in by_memory(survey, tables, launch) {
        let mut judge = |accesses: &[InMemory<'_>], ids: usize, is_traced: bool| {
            let suspects = if is_traced || survey.has_async_copy && conflict(accesses) {
                accesses.to_vec()
            } else {
                suspects(&mut evaluator, accesses, ids)
            };
            filtered.sites.extend(suspects.iter().map(|(access, _)| access.site));
            !suspects.is_empty()
        };
        match memory {
            // Nothing orders one group after another.
            Shared::Global(index) => {
                if judge(&accesses, IDS, launch.memories[index].is_traced) {
                    filtered.memories.insert(index);
                }
            }
            // A copy may still be under way after a barrier.
            Shared::Local(_) if survey.has_async_copy => {
                filtered.local |= judge(&accesses, 0, false)
            }
            Shared::Local(_) => {
                let used = accesses.iter().fold(0, |used, (access, _)| used | access.intervals);
                for bit in (0..Intervals::BITS).filter(|bit| used >> bit & 1 != 0) {
                    let meets = |(access, _): &&InMemory<'_>| access.intervals >> bit & 1 != 0;
                    let meeting: Vec<_> = accesses.iter().filter(meets).copied().collect();
                    filtered.local |= judge(&meeting, FIRST_GROUP_ID, false);
                }
            }
        }
    }
    filtered
}

fn by_memory<'a>(
    survey: &'a Survey,
    tables: &Tables,
    launch: &Launch<'_>,
) -> BTreeMap<Shared, Vec<InMemory<'a>>> {
    let home = |id: ObjectId| match tables.objects[id].kind {
        ObjectKind::Local => Some((Shared::Local(id), 0)),
        ObjectKind::Argument(position, _) => match &launch.args[position] {
            LaunchArg::Pointer(pointer) => {
                Some((Shared::Global(pointer.memory), pointer.offset as i64))
            }
            LaunchArg::Local(_) => Some((Shared::Local(id), 0)),
            _ => None,
        },
        _ => None,
    };
    let locals = tables
        .objects
        .keys()
        .filter_map(home)
        .filter(|(memory, _)| matches!(memory, Shared::Local(_)));
    let all: Vec<_> =
        (0..launch.memories.len()).map(|index| (Shared::Global(index), 0)).chain(locals).collect();
    let mut memories: BTreeMap<Shared, Vec<InMemory<'a>>> = BTreeMap::new();
    for access in &survey.accesses {
        let own = access.object.map(home);
        for &(memory, start) in own.as_ref().map_or(&all[..], Option::as_slice) {
            memories.entry(memory).or_default().push((access, start));
        }
    }
    memories
}

/// Whether two of the accesses, or one with itself, would race if they met on a byte.
fn conflict(accesses: &[InMemory<'_>]) -> bool {
    let any = |purpose| accesses.iter().any(|(access, _)| access.purpose == purpose);
    any(Purpose::Write) || any(Purpose::Read) && any(Purpose::Atomic)
}

/// The accesses that may race, between work-items that differ in any of the first `ids` ids.
fn suspects<'a>(
    evaluator: &mut Evaluator<'_>,
    accesses: &[InMemory<'a>],
    ids: usize,
) -> Vec<InMemory<'a>> {
    if !conflict(accesses) {
        return Vec::new();
    }
    let mut spans: Vec<_> = accesses
        .iter()
        .map(|&placed| (span(evaluator, placed).unwrap_or((i64::MIN, i64::MAX)), placed))
        .collect();
    spans.sort_by_key(|&(span, _)| span);
    // Accesses whose spans overlap, directly or through others, are judged together.
    let (mut clusters, mut end) = (Vec::<Vec<InMemory<'a>>>::new(), i64::MIN);
    for ((low, high), placed) in spans {
        match clusters.last_mut() {
            Some(cluster) if low < end => cluster.push(placed),
            _ => clusters.push(vec![placed]),
        }
        end = end.max(high);
    }
    clusters
        .retain(|cluster| conflict(cluster) && are_apart(evaluator, cluster, ids) != Some(true));
    clusters.concat()
}

/// The first byte that any work-item may touch, and the end of the last.
fn span(evaluator: &mut Evaluator<'_>, (access, start): InMemory<'_>) -> Option<(i64, i64)> {
    let offset = access.object.and_then(|_| evaluator.exact(access.offset, true))?;
    let (least, most) = offset.bounds(&evaluator.ranges_where(&access.conditions))?;
    Some((start.checked_add(least)?, start.checked_add(most)?.checked_add_unsigned(access.bytes)?))
}

/// Whether work-items that differ in any of the first `ids` ids touch no byte in common.
fn are_apart(evaluator: &mut Evaluator<'_>, accesses: &[InMemory<'_>], ids: usize) -> Option<bool> {
    let (mut factors, mut low, mut high) = (None, i64::MAX, i64::MIN);
    let mut hull = [(i64::MAX, i64::MIN); IDS];
    for &(access, start) in accesses {
        let offset = access.object.and_then(|_| evaluator.exact(access.offset, true))?;
        if *factors.get_or_insert(offset.factors) != offset.factors {
            return None;
        }
        let first = start.checked_add(offset.constant)?;
        (low, high) = (low.min(first), high.max(first.checked_add_unsigned(access.bytes)?));
        for (hull, own) in hull.iter_mut().zip(evaluator.ranges_where(&access.conditions)) {
            *hull = (hull.0.min(own.0), hull.1.max(own.1));
        }
    }
    let mut steps: Vec<(u64, u64)> = (factors?.into_iter().zip(hull).take(ids))
        .filter(|(_, (first, last))| first < last)
        .map(|(factor, (first, last))| (factor.unsigned_abs(), last.abs_diff(first)))
        .collect();
    steps.sort_unstable();
    // Each id must step over all that the ids with shorter steps can reach.
    let mut reach = high.abs_diff(low);
    for (step, count) in steps {
        if step < reach {
            return Some(false);
        }
        reach = reach.checked_add(step.checked_mul(count)?)?;
    }
    Some(true)
}
