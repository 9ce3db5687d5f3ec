//! Decides what checked mode watches: which accesses are filtered for races, and which objects
//! have a shadow. Memory that is all initialised, and gets no undefined bit, needs none.

use super::{
    races::Filtered,
    survey::Survey,
    taint::{Taints, taints},
};
use crate::{
    lanes::{Action, Causes, Func, ObjectId, ObjectKind, Publication, Tables, Usage},
    variant::Bindings,
};

pub fn watch(
    func: &Func,
    tables: &mut Tables,
    bindings: &Bindings,
    survey: &Survey,
    filtered: &Filtered,
) {
    note_usage(tables, bindings, survey, filtered);
    filtered.sites.iter().for_each(|&site| tables.sites[site].is_filtered = true);
    let mut shadowed: Vec<bool> = bindings.is_clean.iter().map(|is_clean| !is_clean).collect();
    loop {
        for object in tables.objects.values_mut() {
            object.is_shadowed = match object.kind {
                ObjectKind::Null | ObjectKind::Constant(_) | ObjectKind::ByValue(_) => false,
                ObjectKind::Argument(position, _) => {
                    bindings.memory_of[position].is_none_or(|memory| shadowed[memory])
                }
                _ => true,
            };
        }
        let (before, taints) = ((shadowed.clone(), tables.stored_causes), taints(func, tables));
        tables.stored_causes = tables.stored_causes.or(causes_to_store(func, tables, &taints));
        for object in targets_of_unwritten_bits(func, tables, &taints) {
            match object.map(|id| tables.objects[id].kind) {
                None => shadowed.fill(true),
                Some(ObjectKind::Argument(position, _)) => {
                    bindings.memory_of[position]
                        .into_iter()
                        .for_each(|memory| shadowed[memory] = true);
                }
                Some(_) => {}
            }
        }
        if shadowed == before.0 && tables.stored_causes == before.1 {
            return;
        }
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
        let apply = |usage: &mut Usage| usage.add(access.bytes, access.purpose);
        match access.object.map(|id| tables.objects[id].kind) {
            None => memories.iter_mut().chain([&mut local]).for_each(apply),
            Some(ObjectKind::Argument(position, _)) => {
                apply(
                    bindings.memory_of[position].map_or(&mut local, |memory| &mut memories[memory]),
                );
            }
            Some(ObjectKind::Local) => apply(&mut local),
            Some(_) => {}
        }
    }
    (tables.memories, tables.local) = (memories, local);
}
