//! Decides which memory checked mode must watch. Memory that the kernel never writes, and that is
//! all initialised, can neither race nor hold an undefined bit, and is read at full speed.

use crate::{
    lanes::{Action, Func, ObjectKind, Tables, Usage, Val},
    variant::Bindings,
};

pub fn watch(func: &Func, tables: &mut Tables, bindings: &Bindings) {
    let mut memories = vec![Usage::default(); bindings.is_clean.len()];
    let mut local = Usage::default();
    let mut note = |object: Val, bytes: u64, reads: bool, writes: bool| {
        let apply = |usage: &mut Usage| usage.add(bytes, reads, writes);
        match func.values.object(object).map(|id| tables.objects[id].kind) {
            None => memories.iter_mut().chain([&mut local]).for_each(apply),
            Some(ObjectKind::Argument(position, _)) => {
                apply(
                    bindings.memory_of[position].map_or(&mut local, |memory| &mut memories[memory]),
                );
            }
            Some(ObjectKind::Local) => apply(&mut local),
            Some(_) => {}
        }
    };
    func.body.visit_effects(|effect| match tables.sites[effect.site].action {
        ref action @ Action::Load { .. } => note(effect.args[0], action.extent(), true, false),
        ref action @ Action::Store { .. } => note(effect.args[0], action.extent(), false, true),
        ref action @ Action::Atomic { .. } => note(effect.args[0], action.extent(), true, true),
        Action::Copy { bytes, .. } | Action::AsyncCopy { bytes, .. } => {
            note(effect.args[0], bytes, false, true);
            note(effect.args[2], bytes, true, false);
        }
        _ => {}
    });
    for object in tables.objects.values_mut() {
        object.watched = match object.kind {
            ObjectKind::Null | ObjectKind::Constant(_) | ObjectKind::ByValue(_) => false,
            ObjectKind::Argument(position, _) => bindings.memory_of[position]
                .is_none_or(|memory| memories[memory].writes || !bindings.is_clean[memory]),
            _ => true,
        };
    }
    (tables.memories, tables.local) = (memories, local);
}
