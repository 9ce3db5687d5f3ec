//! Turns private objects into slots, where every access is in bounds at a constant offset.
//! Where accesses of several sizes overlap, as after a `memset`, the wider are taken apart.

use std::collections::{BTreeMap, BTreeSet};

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

/// The scalars that an object's accesses touch, by offset and size.
type Touched = BTreeMap<(u64, u32), Cell>;

/// Whether any object was promoted; if so, the function has slots again.
pub fn promote(func: &mut Func, tables: &mut Tables) -> bool {
    let mut survey =
        Survey { values: &func.values, touched: BTreeMap::new(), kept: FxHashSet::default() };
    survey.region(&func.prelude, tables);
    survey.region(&func.body, tables);
    let Survey { touched, kept, .. } = survey;
    let free = touched.iter().filter(|(id, _)| !kept.contains(id));
    let cells: FxHashMap<_, _> = free
        .filter_map(|(&id, touched)| Some((id, divide(touched, &mut tables.slot_count)?)))
        .collect();
    if cells.is_empty() {
        return false;
    }
    Rewriter { values: &mut func.values, tables, cells }.region(&mut func.body);
    true
}

/// Cuts an object wherever a scalar starts or ends, so that each is made of whole cells.
fn divide(touched: &Touched, slot_count: &mut usize) -> Option<Cells> {
    let ends = |&(start, size): &(u64, u32)| [start, start + u64::from(size)];
    let (cuts, mut cells): (BTreeSet<u64>, _) =
        (touched.keys().flat_map(ends).collect(), Cells::new());
    for [first, last] in touched.keys().map(ends) {
        for (&start, &end) in cuts.range(first..last).zip(cuts.range(first + 1..=last)) {
            let size = (end - start) as u32;
            let cell = touched.get(&(start, size)).copied().or_else(|| unsigned(size))?;
            let slot = Slot::new(*slot_count + cells.len());
            cells.entry(start).or_insert((cell, slot));
        }
    }
    *slot_count += cells.len();
    (cells.len() <= MAX_CELLS).then_some(cells)
}

fn unsigned(size: u32) -> Option<Cell> {
    [Cell::U8, Cell::U16, Cell::I32].into_iter().find(|cell| cell.size() == size)
}

struct Survey<'a> {
    values: &'a Values,
    touched: BTreeMap<ObjectId, Touched>,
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

    fn region(&mut self, region: &Region, tables: &Tables) {
        region.visit(&mut |inst| {
            if !matches!(inst, Inst::Effect(effect) if self.access(effect, tables)) {
                inst.for_each_operand(self.values, |vals| self.escape(vals, tables));
            }
        });
    }

    /// Records an effect, and gives true, if slots could stand in for it.
    fn access(&mut self, effect: &Effect, tables: &Tables) -> bool {
        let Some(id) = effect.args.first().and_then(|&first| self.values.object(first)) else {
            return false;
        };
        let (object, action) = (&tables.objects[id], &tables.sites[effect.site].action);
        let (ObjectKind::Unplaced, Some(size)) = (object.kind, object.size) else { return false };
        let touched = self.touched.entry(id).or_default();
        match action {
            Action::Clear { .. } => true,
            Action::Load { parts, .. } | Action::Store { parts, .. } => {
                let Some(start) = self.values.constant(effect.args[1]) else { return false };
                let is_sound = start.saturating_add(action.extent()) <= size
                    && start.is_multiple_of(action.align())
                    && object.lifetime.contains(&effect.site.as_u32());
                for part in parts.iter().filter(|_| is_sound) {
                    let place = (start + u64::from(part.offset), part.cell.size());
                    touched.entry(place).or_insert(part.cell);
                }
                is_sound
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
            let first = start + u64::from(part.offset);
            let pieces = cells.range(first..first + u64::from(part.cell.size()));
            let pieces =
                pieces.map(|(&at, &(cell, slot))| Piece { shift: 8 * (at - first), cell, slot });
            match action {
                Action::Store { .. } => {
                    pieces.for_each(|piece| code.store(piece, part.cell, effect.args[2 + i]))
                }
                _ => code.load(pieces, part.cell, effect.results[i]),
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

/// One of the cells that a scalar is made of.
#[derive(Clone, Copy)]
struct Piece {
    shift: u64,
    cell: Cell,
    slot: Slot,
}

impl Code<'_> {
    fn store(&mut self, Piece { shift, cell, slot }: Piece, whole: Cell, mut value: Val) {
        if cell.size() < whole.size() {
            let int = whole.ty().int();
            let (bits, count) =
                (self.pure(Pure::Bitcast, int, &[value]), self.pure(Pure::Const(shift), int, &[]));
            value = self.internal(Pure::UShr, int, &[bits, count]);
            if int == Ty::I64 {
                value = self.pure(Pure::Truncate, Ty::I32, &[value]);
            }
        }
        let stored = self.pure(Pure::Reload(cell), cell.ty(), &[value]);
        self.out.push(Inst::Set(slot, stored));
    }

    fn load(&mut self, pieces: impl Iterator<Item = Piece>, whole: Cell, result: Val) {
        let (int, mut op, mut joined) = (whole.ty().int(), Pure::Reload(whole), None);
        for Piece { shift, cell, slot } in pieces {
            let mut bits = self.value(cell.ty(), None);
            self.out.push(Inst::Get(bits, slot));
            if cell == whole {
                op = Pure::Bitcast;
            } else if let Some(plain) = unsigned(cell.size()).filter(|_| cell.size() < whole.size())
            {
                bits = self.pure(Pure::Reload(plain), Ty::I32, &[bits]);
                if int == Ty::I64 {
                    bits = self.pure(Pure::ZeroExtend, int, &[bits]);
                }
                let count = self.pure(Pure::Const(shift), int, &[]);
                bits = self.internal(Pure::Shl, int, &[bits, count]);
            }
            joined =
                Some(joined.map_or(bits, |lower| self.internal(Pure::Or, int, &[lower, bits])));
        }
        self.values.0[result].node =
            Some(Node { op, ty: whole.ty(), args: joined.into_iter().collect() });
        self.out.push(Inst::Pure(result));
    }

    /// It moves bits, and does not count as computing with them.
    fn internal(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        let val = self.pure(op, ty, args);
        self.values.0[val].is_internal = true;
        val
    }

    fn value(&mut self, ty: Ty, node: Option<Node>) -> Val {
        self.values.0.push(ValData { ty, wide: false, max: ty.mask(), node, is_internal: false })
    }

    fn pure(&mut self, op: Pure, ty: Ty, args: &[Val]) -> Val {
        let val = self.value(ty, Some(Node { op, ty, args: args.into() }));
        self.out.push(Inst::Pure(val));
        val
    }
}
