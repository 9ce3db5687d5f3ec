//! Rewrites a function with slots turned into SSA values, and its control flow made simpler.

use cranelift_entity::SecondaryMap;
use refkern_ir::with_stack;
use rustc_hash::FxHashMap;

use super::{
    counter,
    resolve::{loaded, resolve},
    rotate, unroll,
};
use crate::lanes::{
    Build, Construct, ConstructKind, Exit, Func, Inst, Label, Pure, Region, SiteId, Slot, Tables,
    Ty, Val, Vals, Values,
};

/// Up to this cost, running both arms of an `if` beats branching.
const SPECULATION_BUDGET: u32 = 12;

/// The simpler function, and whether another round would improve it further.
pub fn simplify(func: &Func, tables: &Tables, may_speculate: bool) -> (Func, bool) {
    let mut pass = Simplifier {
        old: &func.values,
        tables,
        b: Build::new(),
        renamed: SecondaryMap::new(),
        slots: SecondaryMap::new(),
        joins: FxHashMap::default(),
        unroll_allowance: unroll::ALLOWANCE,
        may_speculate,
        unfinished: false,
    };
    pass.b.awaits_shadows = tables.checked && !may_speculate;
    pass.inline(&func.prelude);
    let exit = pass.inline(&func.body);
    (pass.b.finish(exit), pass.unfinished)
}

/// The end of an open construct.
struct Join {
    label: Label,
    /// The slots that travel with each edge, after the construct's own results.
    carried: Vec<Slot>,
    edges: Vec<Vals>,
}

struct Simplifier<'a> {
    old: &'a Values,
    tables: &'a Tables,
    b: Build,
    renamed: SecondaryMap<Val, Option<Val>>,
    /// What each slot in scope holds.
    slots: SecondaryMap<Slot, Option<Val>>,
    joins: FxHashMap<Label, Join>,
    unroll_allowance: usize,
    may_speculate: bool,
    unfinished: bool,
}

impl Simplifier<'_> {
    fn val(&mut self, old: Val) -> Val {
        self.renamed[old].unwrap_or_else(|| self.pure(old))
    }

    fn vals(&mut self, old: &[Val]) -> Vals {
        old.iter().map(|&val| self.val(val)).collect()
    }

    fn pure(&mut self, old: Val) -> Val {
        let node = self.old[old].node.as_ref().expect("a value is defined before its use");
        let mut args = self.vals(&node.args);
        let mut op = node.op;
        if let Some(answer) = resolve(op, &args, &self.b.values, self.tables) {
            (op, args) = (answer, Vals::new());
        }
        self.b.is_internal = self.old[old].is_internal;
        let new = self.b.pure(op, node.ty, &args);
        self.b.is_internal = false;
        // A bound that a fold has proved cannot be derived again from the folded code.
        self.b.bound(new, self.old[old].max);
        *self.renamed[old].insert(new)
    }

    fn rename(&mut self, old: &[Val], new: &[Val]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.renamed[old] = Some(new));
    }

    /// Rewrites instructions into the open region. Gives its exit, if they are sure to leave it.
    fn instructions(&mut self, insts: &[Inst]) -> Option<Exit> {
        for inst in insts {
            match *inst {
                Inst::Pure(val) => drop(self.pure(val)),
                Inst::Get(val, slot) => {
                    let zero = || self.b.constant(self.old[val].ty, 0);
                    self.renamed[val] = Some(self.slots[slot].unwrap_or_else(zero));
                }
                Inst::Set(slot, val) => self.slots[slot] = Some(self.val(val)),
                Inst::Guard(_) => unreachable!("guards come later"),
                Inst::Effect(ref effect) => {
                    let args = self.vals(&effect.args);
                    if self.tables.is_needless_probe(effect.site, &self.b.values, &args) {
                        continue;
                    }
                    // A silent access to the null object is to tags that do not exist.
                    let site = &self.tables.sites[effect.site];
                    if (site.action.is_conditional() || site.is_silent)
                        && self.b.values.constant(args[0]) == Some(0)
                    {
                        for &result in &effect.results {
                            self.renamed[result] = Some(self.b.constant(self.old[result].ty, 0));
                        }
                        continue;
                    }
                    if let Some(known) = loaded(&site.action, &args, &self.b.values, self.tables)
                        && known.len() == effect.results.len()
                    {
                        for (&result, bits) in effect.results.iter().zip(known) {
                            self.renamed[result] = Some(self.b.constant(self.old[result].ty, bits));
                        }
                        continue;
                    }
                    let fresh =
                        |&val: &Val| self.b.opaque(self.old[val].ty, false, self.old[val].max);
                    let results: Vals = effect.results.iter().map(fresh).collect();
                    self.rename(&effect.results, &results);
                    self.b.effect(effect.site, args, results);
                }
                Inst::Construct(ref construct) => match with_stack(|| self.construct(construct)) {
                    Exit::Yield(results) => self.rename(&construct.results, &results),
                    exit => return Some(exit),
                },
            }
        }
        None
    }

    /// Rewrites a region into the open one.
    fn inline(&mut self, region: &Region) -> Exit {
        if let Some(exit) = self.instructions(&region.insts) {
            return exit;
        }
        match &region.exit {
            Exit::Yield(args) => Exit::Yield(self.vals(args)),
            Exit::Break(label, args) => {
                let mut edge = self.vals(args);
                let join = self.joins.get_mut(label).expect("a break lies within its target");
                edge.extend(join.carried.iter().filter_map(|&slot| self.slots[slot]));
                join.edges.push(edge.clone());
                Exit::Break(join.label, edge)
            }
            Exit::Never => Exit::Never,
        }
    }

    /// Closes the open region; if it yields, the carried slots go with its results.
    fn close(&mut self, mut exit: Exit, carried: &[Slot]) -> Region {
        if let Exit::Yield(args) = &mut exit {
            args.extend(carried.iter().filter_map(|&slot| self.slots[slot]));
        }
        self.b.close(exit)
    }

    fn set_slots(&mut self, slots: &[Slot], vals: &[Val]) {
        slots.iter().zip(vals).for_each(|(&slot, &val)| self.slots[slot] = Some(val));
    }

    fn construct(&mut self, construct: &Construct) -> Exit {
        if let ConstructKind::If { condition, otherwise } = &construct.kind {
            let condition = self.val(*condition);
            if let Some(bits) = self.b.values.constant(condition) {
                return self.inline(if bits != 0 { &construct.body } else { otherwise });
            }
        }
        let (carried, inner): (Vec<Slot>, Vec<Slot>) =
            assigned_slots(construct).into_iter().partition(|&slot| self.slots[slot].is_some());
        let label = self.b.label();
        self.joins.insert(construct.label, Join { label, carried: carried.clone(), edges: vec![] });
        let mut exit = match &construct.kind {
            ConstructKind::If { condition, otherwise } => {
                self.branch(label, *condition, [&construct.body, otherwise], &carried)
            }
            ConstructKind::Block => self.block(construct, &carried, |s| s.inline(&construct.body)),
            ConstructKind::Loop { params, inits, site } => {
                self.repeat(construct, params, inits, *site, &carried)
            }
            ConstructKind::Attempt { .. } => unreachable!("attempts come later"),
        };
        inner.iter().for_each(|&slot| self.slots[slot] = None);
        if let Exit::Yield(results) = &mut exit {
            let slot_values: Vals = results.drain(construct.results.len()..).collect();
            self.set_slots(&carried, &slot_values);
        }
        exit
    }

    /// Ends a construct that `edges` leave. A result that all agree on bypasses it.
    fn join(&mut self, label: Label, kind: ConstructKind, body: Region, edges: &[Vals]) -> Exit {
        let Some(first) = edges.first() else {
            self.b.construct(Construct::new(label, kind, body, Vals::new()));
            return Exit::Never;
        };
        let results: Vals = first.iter().map(|&val| self.b.unknown(self.b.ty(val))).collect();
        let seen = (0..first.len()).map(|i| {
            let agreed = edges.iter().all(|edge| edge[i] == first[i]);
            if agreed && self.b.outlives_region(first[i]) { first[i] } else { results[i] }
        });
        let seen = seen.collect();
        self.b.construct(Construct::new(label, kind, body, results));
        Exit::Yield(seen)
    }

    fn take_join(&mut self, construct: &Construct) -> Join {
        self.joins.remove(&construct.label).expect("the construct is open")
    }

    fn block(
        &mut self,
        construct: &Construct,
        carried: &[Slot],
        write: impl FnOnce(&mut Self) -> Exit,
    ) -> Exit {
        self.b.open();
        let exit = write(self);
        let mut body = self.close(exit, carried);
        let Join { label, mut edges, .. } = self.take_join(construct);
        if matches!(body.exit, Exit::Break(target, _) if target == label) {
            body.exit = Exit::Yield(edges.pop().unwrap_or_default());
        }
        if edges.is_empty() {
            self.b.splice(body.insts);
            return body.exit;
        }
        edges.extend(body.yields().then(|| body.exit.args().into()));
        self.join(label, ConstructKind::Block, body, &edges)
    }

    fn branch(
        &mut self,
        label: Label,
        condition: Val,
        arms: [&Region; 2],
        carried: &[Slot],
    ) -> Exit {
        let mut condition = self.val(condition);
        let before: Vals = carried.iter().filter_map(|&slot| self.slots[slot]).collect();
        let [mut then, mut otherwise] = arms.map(|arm| {
            self.set_slots(carried, &before);
            self.b.open();
            let exit = self.inline(arm);
            self.close(exit, carried)
        });
        let is_idle = |arm: &Region| arm.yields() && arm.insts.is_empty();
        if then.yields() && (!otherwise.yields() || is_idle(&then) && !is_idle(&otherwise)) {
            condition = self.b.not(condition);
            std::mem::swap(&mut then, &mut otherwise);
        }
        if !then.yields() {
            let kind = ConstructKind::If { condition, otherwise: Region::empty() };
            self.b.construct(Construct::new(label, kind, then, Vals::new()));
            self.b.splice(otherwise.insts);
            return otherwise.exit;
        }
        let edges: [Vals; 2] = [then.exit.args().into(), otherwise.exit.args().into()];
        if !self.may_speculate
            || self.speculation_cost(&then) + self.speculation_cost(&otherwise) > SPECULATION_BUDGET
        {
            return self.join(label, ConstructKind::If { condition, otherwise }, then, &edges);
        }
        self.b.splice(then.insts);
        self.b.splice(otherwise.insts);
        let chosen = edges[0].iter().zip(&edges[1]).map(|(&x, &y)| self.b.select(condition, x, y));
        Exit::Yield(chosen.collect())
    }

    fn speculation_cost(&self, arm: &Region) -> u32 {
        let cost = |inst: &Inst| match *inst {
            Inst::Pure(val) => self.b.values.def(val).map_or(0, |(op, _)| op.cost()),
            _ => SPECULATION_BUDGET + 1,
        };
        arm.insts.iter().take(64).map(cost).sum::<u32>() + arm.insts.len() as u32 / 16
    }

    fn repeat(
        &mut self,
        construct: &Construct,
        params: &[Val],
        inits: &[Val],
        site: SiteId,
        carried: &[Slot],
    ) -> Exit {
        let body = &construct.body;
        let mut next = self.vals(inits);
        let outer_constant = |val: Val| self.b.values.constant(self.renamed[val]?);
        let starts: Vec<_> = next.iter().map(|&val| self.b.values.constant(val)).collect();
        let candidate = unroll::Loop { values: self.old, construct, params, starts };
        if let Some(rounds) =
            candidate.rounds(self.tables, &outer_constant, &mut self.unroll_allowance)
        {
            self.unfinished = true;
            return self.block(construct, carried, |s| {
                for _ in 0..rounds {
                    s.rename(params, &next);
                    match s.inline(body) {
                        Exit::Yield(args) => next = args,
                        exit => return exit,
                    }
                }
                unreachable!("the last round of an unrolled loop leaves it")
            });
        }
        let head =
            rotate::head(self.old, self.tables, construct, params).filter(|_| carried.is_empty());
        if let Some(head) = &head {
            self.rename(params, &next);
            if let Some(exit) = self.instructions(head.insts) {
                self.take_join(construct);
                return exit;
            }
        }
        next.extend(carried.iter().filter_map(|&slot| self.slots[slot]));
        self.b.open_loop();
        let new_params: Vals = next.iter().map(|&val| self.b.unknown(self.b.ty(val))).collect();
        for (i, (&param, &again)) in params.iter().zip(body.exit.args()).enumerate() {
            let start = self.b.values.constant(next[i]);
            if let Some(max) =
                start.and_then(|start| counter::bound(self.old, body, param, start, again))
            {
                self.b.bound(new_params[i], max);
            }
            let is_invariant = again == param || again == inits[i];
            self.renamed[param] = Some(if is_invariant { next[i] } else { new_params[i] });
        }
        self.set_slots(carried, &new_params[params.len()..]);
        let exit = match head {
            Some(head) => self.rotated(body, params, &head),
            None => self.inline(body),
        };
        let body = self.close(exit, carried);
        let settled = body.exit.args().iter().zip(&new_params).any(|(again, param)| again == param);
        self.unfinished |= !carried.is_empty() || !body.yields() || settled;
        let Join { label, edges, .. } = self.take_join(construct);
        self.join(
            label,
            ConstructKind::Loop { params: new_params, inits: next, site },
            body,
            &edges,
        )
    }

    /// A loop's body, and then the test with which its next iteration would have started.
    fn rotated(&mut self, body: &Region, params: &[Val], head: &rotate::Head<'_>) -> Exit {
        let goes_on = self.b.constant(Ty::Bool, head.goes_on_if.into());
        self.renamed[params[head.position]] = Some(goes_on);
        self.unfinished = true;
        let mut next = match self.inline(body) {
            Exit::Yield(next) => next,
            exit => return exit,
        };
        self.rename(params, &next);
        if let Some(exit) = self.instructions(head.insts) {
            return exit;
        }
        let flag = std::mem::replace(&mut next[head.position], goes_on);
        for val in &mut next {
            if let Some((Pure::Select, &[condition, yes, no])) = self.b.values.def(*val)
                && condition == flag
            {
                *val = if head.goes_on_if { yes } else { no };
            }
        }
        Exit::Yield(next)
    }
}

fn assigned_slots(construct: &Construct) -> Vec<Slot> {
    let mut slots = Vec::new();
    for region in construct.regions() {
        region.visit(&mut |inst| {
            if let Inst::Set(slot, _) = inst {
                slots.push(*slot);
            }
        });
    }
    slots.sort_unstable();
    slots.dedup();
    slots
}
