//! Decides what checked mode watches: which accesses are filtered for races, and which objects
//! have a shadow. Memory that is all initialised, and gets no undefined bit, needs none.

use refkern_ir::{FENCE_GLOBAL, MemoryOrder, MemoryScope, Space};
use rustc_hash::FxHashMap;

use super::{
    proof::Filtered,
    survey::Survey,
    taint::{Taints, taints},
};
use crate::{
    bindings::Bindings,
    lanes::{
        Action, Causes, Func, ObjectId, ObjectKind, Publication, SharedSpace, SiteId,
        Synchronisation, Tables, Usage,
    },
};

pub fn watch(
    func: &Func,
    tables: &mut Tables,
    bindings: &Bindings,
    survey: &Survey,
    filtered: &Filtered,
) {
    note_usage(tables, bindings, survey, filtered);
    let reached = objects_by_site(survey);
    if tables.filters_anything() {
        tables.synchronisation = synchronisation(func, tables);
    }
    mark_sites(tables, &reached, filtered);
    let mut shadowed: Vec<bool> = bindings.is_clean.iter().map(|is_clean| !is_clean).collect();
    loop {
        for object in tables.objects.values_mut() {
            object.is_shadowed = match object.kind {
                ObjectKind::Null | ObjectKind::Constant(_) | ObjectKind::ByValue(_) => false,
                ObjectKind::Exchange => object.is_shadowed,
                kind => bindings.memory(kind).is_none_or(|memory| shadowed[memory]),
            };
        }
        for (&site, objects) in &reached {
            let shadows = objects.iter().flatten().map(|&id| tables.objects[id].is_shadowed);
            tables.sites[site].is_shadowed = agreed(shadows);
        }
        let (before, taints) = ((shadowed.clone(), tables.stored_causes), taints(func, tables));
        tables.stored_causes = tables.stored_causes.or(causes_to_store(func, tables, &taints));
        for object in targets_of_unwritten_bits(func, tables, &taints) {
            match object.map(|id| bindings.memory(tables.objects[id].kind)) {
                None => shadowed.fill(true),
                Some(Some(memory)) => shadowed[memory] = true,
                Some(None) => {}
            }
        }
        let has_grown = shadow_exchanges(func, tables, &taints);
        if shadowed == before.0 && tables.stored_causes == before.1 && !has_grown {
            return;
        }
    }
}

/// Gives a shadow to each exchange that may get an undefined bit. Gives whether any lacked one.
fn shadow_exchanges(func: &Func, tables: &mut Tables, taints: &Taints) -> bool {
    let mut has_grown = false;
    func.body.visit_effects(|effect| {
        if let [object, _, value] = effect.args[..]
            && let Some(object) = func.values.object(object).map(|id| &mut tables.objects[id])
            && object.kind == ObjectKind::Exchange
            && taints[value].causes.any()
        {
            has_grown |= !std::mem::replace(&mut object.is_shadowed, true);
        }
    });
    has_grown
}

/// The objects that each site's accesses may reach, null aside; `None` stands for any.
type Reached = FxHashMap<SiteId, Option<Vec<ObjectId>>>;

fn objects_by_site(survey: &Survey) -> Reached {
    let mut reached = Reached::default();
    for access in &survey.accesses {
        let known = reached.entry(access.site).or_insert(Some(Vec::new()));
        match (known.as_mut(), &access.objects) {
            (Some(known), Some(own)) => {
                known.extend(own.iter().filter(|&&id| id != ObjectId::NULL))
            }
            _ => *known = None,
        }
    }
    reached
}

/// The one value that all have, if there is one.
fn agreed<T: PartialEq>(mut values: impl Iterator<Item = T>) -> Option<T> {
    values.next().filter(|first| values.all(|other| other == *first))
}

fn mark_sites(tables: &mut Tables, reached: &Reached, filtered: &Filtered) {
    let (needs_clocks, needs_snapshot) =
        (tables.synchronisation.needs_clocks(), tables.needs_snapshot());
    for (&id, objects) in reached {
        let spaces = || {
            objects.iter().flatten().map(|&object| match tables.objects[object].kind.space() {
                Some(Space::Local) => Some(SharedSpace::Local),
                Some(Space::Global | Space::Constant) => Some(SharedSpace::Global),
                Some(Space::Private | Space::Generic) | None => None,
            })
        };
        let may_be_global =
            objects.is_none() || spaces().any(|space| space == Some(SharedSpace::Global));
        let space = agreed(spaces()).flatten();
        let site = &mut tables.sites[id];
        let writes = site.action.role().is_some_and(|role| role.writes());
        (site.space, site.is_filtered) = (space, filtered.sites.contains(&id));
        site.is_watched = site.is_filtered
            || needs_clocks && site.action.ordering().is_some()
            || needs_snapshot && writes && may_be_global;
    }
}

fn synchronisation(func: &Func, tables: &Tables) -> Synchronisation {
    let (mut releases, mut acquires, mut is_narrow) = (false, false, false);
    let mut has_sub_group_barriers = false;
    let (mut writes, mut writes_global, mut has_global_barrier, mut has_implicit) =
        (false, false, false, false);
    func.body.visit_effects(|effect| {
        let action = &tables.sites[effect.site].action;
        is_narrow |= action.is_narrow();
        let orders = match *action {
            Action::SubGroupBarrier(scope) => {
                has_sub_group_barriers = true;
                if scope < MemoryScope::WorkGroup {
                    return;
                }
                [MemoryOrder::AcqRel; 2]
            }
            Action::Order(scope) if scope >= MemoryScope::Device => [MemoryOrder::AcqRel; 2],
            Action::Order(_) => {
                let flags = func.values.constant(effect.args[0]);
                has_global_barrier |=
                    flags.is_none_or(|flags| flags & u64::from(FENCE_GLOBAL) != 0);
                return;
            }
            Action::Fence(ordering)
            | Action::Load { ordering: Some(ordering), .. }
            | Action::Atomic { ordering, .. } => {
                has_implicit |= ordering.is_implicit;
                [ordering.order, ordering.failure]
            }
            _ => return,
        };
        if let Action::Atomic { space, .. } = *action {
            (writes, writes_global) = (true, writes_global || space.may_be(Space::Global));
        }
        releases |= orders[0].releases();
        acquires |= orders.iter().any(|order| order.acquires());
    });
    Synchronisation {
        orders: writes && releases && acquires,
        hands_off: writes
            && releases
            && (has_implicit
                || tables.sites.values().any(|site| matches!(site.action, Action::Order(_))))
            || writes_global && has_global_barrier,
        is_narrow,
        has_sub_group_barriers,
    }
}

/// The objects in global memory that may get a bit that nobody wrote; `None` stands for any.
fn targets_of_unwritten_bits(
    func: &Func,
    tables: &Tables,
    taints: &Taints,
) -> Vec<Option<ObjectId>> {
    let mut targets = Vec::new();
    func.body.visit_effects(|effect| {
        let action = &tables.sites[effect.site].action;
        let may_be_unwritten = match (tables.publishes(&func.values, effect), action) {
            (None | Some(Publication::Scalar), _) => false,
            (_, Action::Store { .. }) => {
                effect.args[2..].iter().any(|&value| taints[value].causes.unwritten)
            }
            _ => true,
        };
        targets.extend(may_be_unwritten.then(|| func.values.object(effect.args[0])));
    });
    targets
}

/// The causes that may reach private or local memory, and matter once they are loaded again.
fn causes_to_store(func: &Func, tables: &Tables, taints: &Taints) -> Causes {
    let mut stored = Causes::default();
    func.body.visit_effects(|effect| {
        let values = effect.args.iter().skip(2).map(|&value| taints[value].causes);
        match tables.sites[effect.site].action {
            Action::Exchange { .. } => stored.computed = true,
            _ if !tables.keeps_causes(&func.values, effect) => {}
            Action::Store { .. } => stored = values.fold(stored, Causes::or),
            Action::Atomic { .. } => stored.computed = true,
            _ => {}
        }
    });
    // Only a store that lets unwritten bits pass needs to tell computed ones from them.
    let computed = stored.computed && !targets_of_unwritten_bits(func, tables, taints).is_empty();
    Causes { unwritten: false, computed, ..stored }
}

fn note_usage(tables: &mut Tables, bindings: &Bindings, survey: &Survey, filtered: &Filtered) {
    let mut memories: Vec<Usage> = (0..bindings.is_clean.len())
        .map(|index| Usage::new(filtered.memories.contains(&index)))
        .collect();
    let mut local = Usage::new(filtered.local);
    for access in &survey.accesses {
        let is_atomic = tables.sites[access.site].action.ordering().is_some();
        let apply = |usage: &mut Usage| usage.add(access.bytes, access.role, is_atomic);
        let Some(objects) = &access.objects else {
            memories.iter_mut().chain([&mut local]).for_each(apply);
            continue;
        };
        for &id in objects {
            match tables.objects[id].kind {
                kind if let Some(memory) = bindings.memory(kind) => apply(&mut memories[memory]),
                ObjectKind::Argument(..) | ObjectKind::Local => apply(&mut local),
                _ => {}
            }
        }
    }
    (tables.memories, tables.local) = (memories, local);
}
