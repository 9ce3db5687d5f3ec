//! Decides what checked mode watches: which accesses are filtered for races, and which objects
//! have a shadow. Memory that is all initialised, and gets no undefined bit, needs none.

use super::{origins::origins, races::Filtered, survey::Survey};
use crate::{
    lanes::{Action, Func, ObjectId, ObjectKind, Tables, Usage},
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
        let before = shadowed.clone();
        for object in targets_of_undefined_bits(func, tables) {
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
        if shadowed == before {
            return;
        }
    }
}

/// The objects that the kernel may write an undefined bit to; `None` stands for any.
fn targets_of_undefined_bits(func: &Func, tables: &Tables) -> Vec<Option<ObjectId>> {
    let (origins, mut targets) = (origins(func, tables), Vec::new());
    func.body.visit_effects(|effect| {
        let may_be_undefined = match tables.sites[effect.site].action {
            Action::Store { publishes: false, .. } | Action::Atomic { publishes: false, .. } => {
                effect.args[2..].iter().any(|&value| !origins[value].is_empty())
            }
            Action::Copy { .. } | Action::AsyncCopy { .. } => true,
            _ => false,
        };
        targets.extend(may_be_undefined.then(|| func.values.object(effect.args[0])));
    });
    targets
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
