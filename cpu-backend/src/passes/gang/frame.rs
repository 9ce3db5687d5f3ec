//! Lays out, in the gang's frame, the private objects that could not be promoted.

use std::collections::BTreeMap;

use crate::lanes::{Action, Func, ObjectId, ObjectKind, Pure, Tables, Val, Values};

/// An object that is only accessed in aligned cells of one size has its lanes' cells side by side,
/// so that the same element of every lane is one vector. In any other, each lane has its own run.
pub fn place_private_objects(func: &Func, tables: &mut Tables, width: u32) {
    let values = &func.values;
    let mut turns: BTreeMap<ObjectId, Option<u64>> = BTreeMap::new();
    let mut mention = |vals: &[Val]| {
        for id in vals.iter().filter_map(|&val| values.object(val)) {
            turns.entry(id).or_insert(None);
            if let Some(tags) = tables.objects[id].tags {
                turns.entry(tags).or_insert(None);
            }
        }
    };
    for region in [&func.prelude, &func.body] {
        region.visit(&mut |inst| inst.for_each_operand(values, &mut mention));
    }
    func.body.visit_effects(|effect| {
        if let Action::Copy { .. } = tables.sites[effect.site].action {
            for id in [0, 2].into_iter().filter_map(|position| values.object(effect.args[position]))
            {
                turns.insert(id, tables.objects[id].size);
            }
        }
        for part in tables.sites[effect.site].action.parts() {
            let Some(id) = values.object(effect.args[0]) else { return };
            let (size, whole) = (u64::from(part.cell.size()), tables.objects[id].size.unwrap_or(0));
            let turn_bytes = turns.entry(id).or_default();
            let fits = turn_bytes.is_none_or(|turn_bytes| turn_bytes == size)
                && whole.is_multiple_of(size)
                && u64::from(part.offset).is_multiple_of(size)
                && is_multiple(values, effect.args[1], size, 8);
            *turn_bytes = Some(if fits { size } else { whole });
        }
    });
    let mut end = 0u64;
    for (id, turn_bytes) in turns {
        let object = &mut tables.objects[id];
        if let (ObjectKind::Unplaced, Some(size)) = (object.kind, object.size) {
            object.kind =
                ObjectKind::Private { offset: end, turn_bytes: turn_bytes.unwrap_or(size) };
            end += (size * u64::from(width)).next_multiple_of(64);
        }
    }
    tables.private_bytes = end;
}

/// Whether `val` is sure to be a multiple of the power of two `unit`, looking `depth` levels down.
pub(super) fn is_multiple(values: &Values, val: Val, unit: u64, depth: u32) -> bool {
    let holds = |val: Val, unit: u64| depth > 0 && is_multiple(values, val, unit, depth - 1);
    match values.def(val) {
        _ if unit <= 1 => true,
        Some((Pure::Const(bits), _)) => bits.is_multiple_of(unit),
        Some((Pure::Add | Pure::Sub, &[x, y]) | (Pure::Select, &[_, x, y])) => {
            holds(y, unit) && holds(x, unit)
        }
        Some((Pure::Mul, &[x, y])) => holds(y, unit) || holds(x, unit),
        Some((Pure::Shl, &[x, y])) => holds(x, unit >> (values.constant(y).unwrap_or(0) % 64)),
        _ => false,
    }
}
