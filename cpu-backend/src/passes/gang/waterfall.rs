//! Puts a *waterfall* around code that is quick only for lanes that agree: a loop that takes the
//! lowest active lane, runs the code for those that are like it, and lets them leave.
//!
//! An access through pointers into several objects so runs once for each object. A loop that
//! retries a compare-exchange runs for one lane at a time, in scalar code: in lock step, all lanes
//! but one would fail in each round.

use cranelift_codegen::ir::condcodes::IntCC;
use refkern_ir::{AtomicOp, Space};

use super::shapes::{Shape, Shapes, analyse};
use crate::{
    lanes::{
        Action, Construct, ConstructKind, Effect, Exit, Func, Inst, Pure, Region, SiteId, Tables,
        Ty, Val, Vals,
    },
    passes::{
        copier::{Copier, Edit, Editing},
        retries::is_lone_retry,
        rewrite::Rewrite,
    },
};

const MAX_REPEATED: u32 = 4;

/// `None` if nothing needs one.
pub fn add_waterfalls(func: &Func, tables: &mut Tables) -> Option<Func> {
    let mut may_need = false;
    func.body.visit_effects(|effect| {
        let action = &tables.sites[effect.site].action;
        may_need |= matches!(action, Action::Atomic { op: AtomicOp::CompareExchange, .. })
            || action.purpose().is_some() && func.values.object(effect.args[0]).is_none();
    });
    // Waiting lanes are dealt and scheduled with their own loops in mind.
    if !may_need || tables.may_wait {
        return None;
    }
    let shapes = analyse(func, tables);
    let mut pass = Waterfalls { copier: Copier::new(func), tables, shapes, is_within: false };
    let exit = Editing(&mut pass).rewrite(func);
    Some(pass.copier.b.finish(exit))
}

struct Waterfalls<'a> {
    copier: Copier<'a>,
    tables: &'a mut Tables,
    shapes: Shapes,
    is_within: bool,
}

impl<'a> Edit<'a> for Waterfalls<'a> {
    fn copier(&mut self) -> &mut Copier<'a> {
        &mut self.copier
    }

    fn replace(&mut self, inst: &Inst) -> bool {
        match inst {
            _ if self.is_within => return false,
            Inst::Effect(effect) if self.has_several_objects(effect) => {
                let object = effect.args[0];
                self.waterfall(inst, effect.site, Some(object), &[object], &effect.results)
            }
            Inst::Construct(construct)
                if let ConstructKind::Loop { site, .. } = construct.kind
                    && is_lone_retry(self.copier.old, self.tables, construct) =>
            {
                let inputs = self.varying_inputs(inst, construct);
                self.waterfall(inst, site, None, &inputs, &construct.results)
            }
            _ => return false,
        }
        true
    }
}

impl Waterfalls<'_> {
    /// Only accesses count that would be direct with one object.
    fn has_several_objects(&self, effect: &Effect) -> bool {
        let site = &self.tables.sites[effect.site];
        site.action.purpose().is_some()
            && self.shapes.of[effect.args[0]] != Shape::Uniform
            && self.tables.space(self.copier.old, effect) != Some(Space::Private)
            && !site.is_silent
            && (!self.tables.checked || site.space.is_some() && site.is_shadowed.is_some())
    }

    /// The values from before a loop that it reads, and that differ between lanes.
    fn varying_inputs(&self, whole: &Inst, construct: &Construct) -> Vec<Val> {
        let mut inputs = Vec::new();
        let mut add =
            |inst: &Inst| inst.for_each_operand(self.copier.old, |vals| inputs.extend(vals));
        add(whole);
        construct.body.visit(&mut add);
        inputs.retain(|&val: &Val| {
            self.copier.renamed[val].is_some() && self.shapes.of[val] != Shape::Uniform
        });
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    /// What one lane has of a value. Up to `steps` cheap steps are repeated for it alone, which
    /// keeps what is known of an offset, and may reach an id that needs no vector.
    fn in_lane(&mut self, old: Val, lane: Val, steps: u32) -> Val {
        use Pure::*;
        let (values, shapes) = (self.copier.old, &self.shapes.of);
        let new = match values.def(old) {
            Some((op @ (Add | Mul | Shl | UShr | SShr | And), &[x, y]))
                if steps > 0 && shapes[old] == Shape::Varying && shapes[y] == Shape::Uniform =>
            {
                let (x, y) = (self.in_lane(x, lane, steps - 1), self.copier.val(y));
                self.copier.b.binary(op, x, y)
            }
            _ => {
                let all = self.copier.val(old);
                self.copier.b.binary(Shuffle, all, lane)
            }
        };
        self.copier.b.bound(new, values[old].max);
        new
    }

    /// Lanes are alike if they have the same `key`; with none, no two are. `inst` sees the lowest
    /// lane's `inputs`.
    fn waterfall(
        &mut self,
        inst: &Inst,
        site: SiteId,
        key: Option<Val>,
        inputs: &[Val],
        results: &[Val],
    ) {
        let [active_site, repeat_site] =
            [Action::Active, Action::Repeat].map(|action| self.tables.site_beside(site, action));
        let (own, key) = (self.copier.vals(inputs), key.map(|key| self.copier.val(key)));
        let b = &mut self.copier.b;
        let [label, arm_label] = [(); 2].map(|()| b.label());
        let dealt = b.pure(Pure::Dealt, Ty::I64, &[]);
        let lane = b.pure(Pure::Lane { max: u64::from(self.tables.width) - 1 }, Ty::I64, &[]);
        let lane = b.cast(Pure::Truncate, Ty::I32, lane);

        b.open_loop();
        let active = b.unknown(Ty::I64);
        b.effect(active_site, [dealt][..].into(), [active][..].into());
        let lowest = b.lowest_bit(active);
        b.bound(lowest, u64::from(self.tables.width) - 1);
        let wanted = key.map_or(lowest, |key| b.binary(Pure::Shuffle, key, lowest));
        let condition = b.compare(IntCC::Equal, key.unwrap_or(lane), wanted);
        b.open();
        let seen: Vals =
            inputs.iter().map(|&old| self.in_lane(old, lowest, MAX_REPEATED)).collect();
        inputs.iter().zip(seen).for_each(|(&old, seen)| self.copier.renamed[old] = Some(seen));
        self.is_within = true;
        Editing(self).instruction(inst);
        self.is_within = false;
        let exit = Exit::Break(label, self.copier.vals(results));
        let b = &mut self.copier.b;
        let (arm, kind) =
            (b.close(exit), ConstructKind::If { condition, otherwise: Region::empty() });
        b.construct(Construct::new(arm_label, kind, arm, Vals::new()));
        let body = b.close(Exit::Yield(Vals::new()));

        inputs.iter().zip(own).for_each(|(&old, own)| self.copier.renamed[old] = Some(own));
        let kind =
            ConstructKind::Loop { params: Vals::new(), inits: Vals::new(), site: repeat_site };
        let results = self.copier.define(results);
        self.copier.b.construct(Construct::new(label, kind, body, results));
    }
}
