//! The finding for a work-group whose work-items stopped in different places.

use refkern_ir::Span;
use refkern_runtime::{FindingKind, WorkItem};

use super::{
    deal::{Gangs, lanes},
    log::rank,
    turn::{State, work_item},
};
use crate::lanes::SiteId;

/// Gives the barriers that some work-items have missed.
pub(super) fn report(state: &mut State<'_, '_>, gangs: &Gangs) -> Vec<SiteId> {
    let compiled = state.run.compiled;
    let mut stops: Vec<(WorkItem, Option<SiteId>)> = Vec::new();
    for record in gangs.records() {
        let gang = record.gang();
        let site = gang.stop.checked_sub(1).map(|index| compiled.code.barriers[index as usize]);
        stops.extend(
            lanes(gang.mask).map(|lane| (work_item(state.run, state.group, record, lane), site)),
        );
    }
    for &(item, site) in &state.stranded {
        if let Ok(position) = stops.binary_search_by_key(&rank(&item), |(item, _)| rank(item)) {
            stops[position].1 = Some(site);
        }
    }
    // Missing a barrier is no second fault of a work-item that has trapped.
    if !state.trapped.is_empty() {
        state.trapped.sort_unstable_by_key(rank);
        stops.retain(|(item, _)| state.trapped.binary_search_by_key(&rank(item), rank).is_err());
        if stops.windows(2).all(|pair| pair[0].1 == pair[1].1) {
            return Vec::new();
        }
    }
    let span_of = |site: SiteId| compiled.tables.sites[site].span;
    let waiting = || stops.iter().filter_map(|&(item, site)| Some((item, span_of(site?))));
    let Some((first, barrier)) = waiting().next() else { return Vec::new() };
    let mut barriers: Vec<Span> = Vec::new();
    for (_, span) in waiting() {
        if !barriers.contains(&span) {
            barriers.push(span);
        }
    }
    state.log.findings.add(FindingKind::BarrierDivergence, &barriers, first, || {
        let (met, all) = (waiting().filter(|&(_, span)| span == barrier).count(), stops.len());
        let finished = stops.iter().find(|(_, site)| site.is_none()).map(|(item, _)| (*item, "has finished"));
        let elsewhere = || waiting().find(|&(_, span)| span != barrier).map(|(item, _)| (item, "waits at another"));
        match finished.or_else(elsewhere) {
            Some((item, how)) => {
                format!("{met} of {all} work-items met at this barrier; the one with local id {:?} {how}", item.local)
            }
            None => "work-items reached this barrier in different iterations of a loop, or by different calls".to_owned(),
        }
    });
    let mut missed: Vec<SiteId> = stops.iter().filter_map(|&(_, site)| site).collect();
    missed.dedup();
    missed
}
