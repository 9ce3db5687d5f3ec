//! Turns private objects into slots, where every access is in bounds at a constant offset.

use std::collections::BTreeMap;

use cranelift_entity::EntityRef;
use refkern_ir::with_stack;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::lanes::{
    Action, Cell, Effect, Func, Inst, Node, ObjectId, ObjectKind, Pure, Region, Slot, Tables, Ty,
    Val, ValData, Values,
};

/// More would only be spilled again.
const MAX_CELLS: usize = 128;

/// An object's cells, by offset.
type Cells = BTreeMap<u64, (Cell, Slot)>;

/// Whether any object was promoted; if so, the function has slots again.
pub fn promote(func: &mut Func, tables: &mut Tables) -> bool {
    let mut survey =
        Survey { values: &func.values, cells: FxHashMap::default(), kept: FxHashSet::default() };
    survey.region(&func.prelude, tables);
    survey.region(&func.body, tables);
    let Survey { mut cells, kept, .. } = survey;
    cells.retain(|id, cells| !kept.contains(id) && cells.len() <= MAX_CELLS && are_disjoint(cells));
    if cells.is_empty() {
        return false;
    }
    Rewriter { values: &mut func.values, tables, cells }.region(&mut func.body);
    true
}

fn are_disjoint(cells: &Cells) -> bool {
    let ends = cells.iter().map(|(offset, (cell, _))| offset + u64::from(cell.size()));
    ends.zip(cells.keys().skip(1)).all(|(end, &next)| end <= next)
}

struct Survey<'a> {
    values: &'a Values,
    cells: FxHashMap<ObjectId, Cells>,
    /// Objects that must stay in memory.
    kept: FxHashSet<ObjectId>,
}

impl Survey<'_> {
    /// Whatever can reach an object can reach its tags.
    fn escape(&mut self, vals: &[Val], tables: &Tables) {
        for id in vals.iter().filter_map(|&val| self.values.object(val)) {
            self.kept.insert(id);
            self.kept.extend(tables.objects[id].tags);
        }
    }

    fn region(&mut self, region: &Region, tables: &mut Tables) {
        region.visit(&mut |inst| {
            if !matches!(inst, Inst::Effect(effect) if self.access(effect, tables)) {
                inst.for_each_operand(self.values, |vals| self.escape(vals, tables));
            }
        });
    }

    /// Records an effect, and gives true, if slots could stand in for it.
    fn access(&mut self, effect: &Effect, tables: &mut Tables) -> bool {
        let Some(id) = effect.args.first().and_then(|&first| self.values.object(first)) else {
            return false;
        };
        let (object, action) = (&tables.objects[id], &tables.sites[effect.site].action);
        let (ObjectKind::Unplaced, Some(size)) = (object.kind, object.size) else { return false };
        let cells = self.cells.entry(id).or_default();
        match action {
            Action::Clear { .. } => true,
            Action::Load { parts, .. } | Action::Store { parts, .. } => {
                let Some(start) = self.values.constant(effect.args[1]) else { return false };
                let is_sound = start.saturating_add(action.extent()) <= size
                    && start.is_multiple_of(action.align())
                    && object.lifetime.contains(&effect.site.as_u32());
                is_sound
                    && parts.iter().all(|part| {
                        let (cell, _) =
                            cells.entry(start + u64::from(part.offset)).or_insert_with(|| {
                                tables.slot_count += 1;
                                (part.cell, Slot::new(tables.slot_count - 1))
                            });
                        cell.size() == part.cell.size()
                    })
            }
            _ => false,
        }
    }
}

struct Rewriter<'a> {
    values: &'a mut Values,
    tables: &'a Tables,
    cells: FxHashMap<ObjectId, Cells>,
}

impl Rewriter<'_> {
    fn region(&mut self, region: &mut Region) {
        for mut inst in std::mem::take(&mut region.insts) {
            match &mut inst {
                Inst::Construct(construct) => {
                    construct.regions_mut().for_each(|inner| with_stack(|| self.region(inner)));
                }
                Inst::Effect(effect) if self.replace(effect, &mut region.insts).is_some() => {
                    continue;
                }
                _ => {}
            }
            region.insts.push(inst);
        }
    }

    fn replace(&mut self, effect: &Effect, out: &mut Vec<Inst>) -> Option<()> {
        let id = self.values.object(*effect.args.first()?)?;
        let cells = self.cells.get(&id)?;
        let mut code = Code { values: self.values, out };
        let action = &self.tables.sites[effect.site].action;
        if let Action::Clear { defined } = *action {
            let contents =
                if self.tables.checked && !defined { Pure::Undefined(id) } else { Pure::Const(0) };
            for &(cell, slot) in cells.values() {
                let zero = code.pure(contents, cell.ty(), &[]);
                code.out.push(Inst::Set(slot, zero));
            }
            return Some(());
        }
        let start = code.values.constant(effect.args[1])?;
        for (i, part) in action.parts().iter().enumerate() {
            let (cell, slot) = cells[&(start + u64::from(part.offset))];
            if let Action::Store { .. } = action {
                let stored = code.pure(Pure::Reload(cell), cell.ty(), &[effect.args[2 + i]]);
                code.out.push(Inst::Set(slot, stored));
            } else {
                let held = code.value(cell.ty(), None);
                let result = effect.results[i];
                let op = if cell == part.cell { Pure::Bitcast } else { Pure::Reload(part.cell) };
                code.values.0[result].node =
                    Some(Node { op, ty: part.cell.ty(), args: [held][..].into() });
                code.out.extend([Inst::Get(held, slot), Inst::Pure(result)]);
            }
        }
        Some(())
    }
}

/// Appends instructions as they are; the next simplification folds them.
struct Code<'a> {
    values: &'a mut Values,
    out: &'a mut Vec<Inst>,
}

impl Code<'_> {
    fn value(&mut self, ty: Ty, node: Option<Node>) -> Val {
        self.values.0.push(ValData { ty, wide: false, max: ty.mask(), node, is_internal: false })
    }

    fn pure(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        let val = self.value(ty, Some(Node { op, ty, args: args.into() }));
        self.out.push(Inst::Pure(val));
        val
    }
}
