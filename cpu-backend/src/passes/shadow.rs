//! Follows undefined bits. Each value that may have any gets a *shadow*, an integer of its size
//! in which they are set; all other values cost nothing.
//!
//! Afterwards a watched load also gives its parts' shadows, a watched store takes them, and an
//! atomic does both; each after its values.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::SecondaryMap;
use refkern_ir::with_stack;
use rustc_hash::FxHashMap;

use super::prune::incoming_values;
use crate::lanes::{
    Action, Build, Construct, ConstructKind, Effect, Exit, Fault, Func, Inst, Label, Origin,
    Origins, Pure, Region, Site, SiteId, Tables, Ty, Use, Val, Vals, Values,
};

/// A report names no more candidates than this.
const MAX_ORIGINS: usize = 8;

pub fn shadow(func: &Func, tables: &mut Tables) -> Func {
    let mut pass = Shadower {
        old: &func.values,
        origins: origins(func, tables),
        tables,
        b: Build::new(),
        renamed: SecondaryMap::new(),
        shadows: SecondaryMap::new(),
        results: FxHashMap::default(),
    };
    pass.inline(&func.prelude, &[]);
    let exit = pass.inline(&func.body, &[]);
    pass.b.finish(exit)
}

/// Where each value's undefined bits may come from; empty for a value that can have none.
fn origins(func: &Func, tables: &Tables) -> SecondaryMap<Val, Origins> {
    let (values, incoming) = (&func.values, incoming_values(func));
    let mut origins: SecondaryMap<Val, Origins> = SecondaryMap::new();
    let mut users: SecondaryMap<Val, Vals> = SecondaryMap::new();
    for val in values.0.keys() {
        let def = values.def(val);
        if let Some((Pure::Undefined(variable), _)) = def {
            origins[val].push(Origin::Variable(variable));
        }
        def.map_or(&incoming[val][..], |(_, args)| args)
            .iter()
            .for_each(|&source| users[source].push(val));
    }
    func.body.visit_effects(|effect| {
        if tables.is_watched_access(values, effect) {
            effect
                .results
                .iter()
                .for_each(|&result| origins[result].push(Origin::Load(effect.site)));
        }
    });
    let mut pending: Vec<Val> = values.0.keys().filter(|&val| !origins[val].is_empty()).collect();
    while let Some(val) = pending.pop() {
        let own = origins[val].clone();
        for &user in &users[val] {
            let known = &mut origins[user];
            let before = known.len();
            for origin in &own {
                if known.len() < MAX_ORIGINS && !known.contains(origin) {
                    known.push(*origin);
                }
            }
            pending.extend((known.len() > before).then_some(user));
        }
    }
    origins
}

struct Shadower<'a> {
    old: &'a Values,
    tables: &'a mut Tables,
    origins: SecondaryMap<Val, Origins>,
    b: Build,
    renamed: SecondaryMap<Val, Option<Val>>,
    shadows: SecondaryMap<Val, Option<Val>>,
    results: FxHashMap<Label, Vals>,
}

fn shadow_type(ty: Ty) -> Ty {
    if ty == Ty::Bool { ty } else { ty.int() }
}

/// Values.
impl Shadower<'_> {
    fn val(&mut self, old: Val) -> Val {
        self.renamed[old].unwrap_or_else(|| self.pure(old))
    }

    fn shadow(&mut self, old: Val) -> Val {
        self.shadows[old].unwrap_or_else(|| self.b.constant(shadow_type(self.old[old].ty), 0))
    }

    fn is_suspect(&self, old: Val) -> bool {
        !self.origins[old].is_empty()
    }

    /// Whether any of the values has an undefined bit.
    fn any_undefined(&mut self, olds: &[Val]) -> Val {
        olds.iter().fold(self.b.constant(Ty::Bool, 0), |any, &old| {
            let mut shadow = self.shadow(old);
            if self.b.ty(shadow) != Ty::Bool {
                shadow = self.b.compare_with(IntCC::NotEqual, shadow, 0);
            }
            self.b.binary(Pure::Or, any, shadow)
        })
    }

    /// `shadow`, or all ones if any of the values has an undefined bit.
    fn spoil(&mut self, shadow: Val, olds: &[Val]) -> Val {
        let (any, all) = (self.any_undefined(olds), self.b.like(shadow, u64::MAX));
        self.b.select(any, all, shadow)
    }

    fn pure(&mut self, old: Val) -> Val {
        let (op, olds) = self.old.def(old).expect("a value is defined before its use");
        let ty = self.old[old].ty;
        let args: Vals = olds.iter().map(|&arg| self.val(arg)).collect();
        let new =
            self.b.pure(if let Pure::Undefined(_) = op { Pure::Const(0) } else { op }, ty, &args);
        self.b.bound(new, self.old[old].max);
        if self.is_suspect(old) {
            self.shadows[old] = Some(self.propagate(op, shadow_type(ty), olds, &args));
        }
        *self.renamed[old].insert(new)
    }

    fn propagate(&mut self, op: Pure, ty: Ty, olds: &[Val], args: &[Val]) -> Val {
        use Pure::*;
        let s: Vals = olds.iter().map(|&old| self.shadow(old)).collect();
        let b = &mut self.b;
        match op {
            Undefined(_) => b.constant(ty, u64::MAX),
            Bitcast => s[0],
            ZeroExtend | SignExtend | Truncate => b.pure(op, ty, &s),
            Xor => b.binary(Or, s[0], s[1]),
            And | Or => {
                // A defined 0 decides an `and`, and a defined 1 an `or`.
                let [x, y] = [0, 1].map(|i| {
                    let yielding = if op == And { args[i] } else { b.not(args[i]) };
                    b.binary(Or, yielding, s[i])
                });
                let (undecided, either) = (b.binary(And, x, y), b.binary(Or, s[0], s[1]));
                b.binary(And, undecided, either)
            }
            Add | Sub | Mul => {
                let (either, zero) = (b.binary(Or, s[0], s[1]), b.constant(ty, 0));
                let negated = b.binary(Sub, zero, either);
                let carried = b.binary(Or, either, negated);
                (0..if op == Mul { 2 } else { 0 }).fold(carried, |shadow, i| {
                    let possible = b.binary(Or, args[i], s[i]);
                    let is_zero = b.compare(IntCC::Equal, possible, zero);
                    b.select(is_zero, zero, shadow)
                })
            }
            Shl | UShr | SShr | Rotl => {
                let moved = b.binary(op, s[0], args[1]);
                self.spoil(moved, &olds[1..])
            }
            ICmp(IntCC::Equal | IntCC::NotEqual) => {
                let (either, differing) =
                    (b.binary(Or, s[0], s[1]), b.binary(Xor, args[0], args[1]));
                let defined = b.not(either);
                let telling = b.binary(And, differing, defined);
                let (is_open, any) = (
                    b.compare_with(IntCC::Equal, telling, 0),
                    b.compare_with(IntCC::NotEqual, either, 0),
                );
                b.binary(And, is_open, any)
            }
            // A truth value as a number: only the bits in which the two differ are in doubt.
            Select
                if ty == b.ty(args[1])
                    && let [Some(x), Some(y)] = [1, 2].map(|i| self.old.constant(olds[i])) =>
            {
                let [differing, none] = [x ^ y, 0].map(|bits| b.constant(ty, bits));
                b.select(s[0], differing, none)
            }
            Select => {
                let chosen = b.select(args[0], s[1], s[2]);
                self.spoil(chosen, &olds[..1])
            }
            _ => {
                let zero = b.constant(ty, 0);
                self.spoil(zero, olds)
            }
        }
    }

    /// New values for results or parameters, and then the shadows of the suspect ones.
    fn define(&mut self, olds: &[Val]) -> Vals {
        let mut news: Vals = olds
            .iter()
            .map(|&old| self.b.opaque(self.old[old].ty, false, self.old[old].max))
            .collect();
        for (i, &old) in olds.iter().enumerate() {
            self.renamed[old] = Some(news[i]);
            if self.is_suspect(old) {
                news.push(*self.shadows[old].insert(self.b.unknown(shadow_type(self.old[old].ty))));
            }
        }
        news
    }

    fn edge(&mut self, targets: &[Val], args: &[Val]) -> Vals {
        let mut news: Vals = args.iter().map(|&arg| self.val(arg)).collect();
        for (&target, &arg) in targets.iter().zip(args) {
            if self.is_suspect(target) {
                news.push(self.shadow(arg));
            }
        }
        news
    }
}

/// Instructions.
impl Shadower<'_> {
    fn inline(&mut self, region: &Region, yields_to: &[Val]) -> Exit {
        for inst in &region.insts {
            match inst {
                Inst::Pure(val) => drop(self.pure(*val)),
                Inst::Effect(effect) => self.effect(effect),
                Inst::Construct(construct) => with_stack(|| self.construct(construct)),
                Inst::Get(..) | Inst::Set(..) => unreachable!("slots are simplified away"),
            }
        }
        match &region.exit {
            Exit::Yield(args) => Exit::Yield(self.edge(yields_to, args)),
            Exit::Break(label, args) => {
                Exit::Break(*label, self.edge(&self.results[label].clone(), args))
            }
            Exit::Never => Exit::Never,
        }
    }

    fn region(&mut self, region: &Region, yields_to: &[Val]) -> Region {
        self.b.open();
        let exit = self.inline(region, yields_to);
        self.b.close(exit)
    }

    fn construct(&mut self, construct: &Construct) {
        let Construct { label, ref results, ref body, .. } = *construct;
        self.results.insert(label, results.clone());
        let (body, kind) = match &construct.kind {
            ConstructKind::Block => (self.region(body, results), ConstructKind::Block),
            ConstructKind::If { condition, otherwise } => {
                let condition = self.val(*condition);
                (
                    self.region(body, results),
                    ConstructKind::If { condition, otherwise: self.region(otherwise, results) },
                )
            }
            ConstructKind::Loop { params: old_params, inits, site } => {
                let inits = self.edge(old_params, inits);
                self.b.open_loop();
                let params = self.define(old_params);
                let exit = self.inline(body, old_params);
                (self.b.close(exit), ConstructKind::Loop { params, inits, site: *site })
            }
        };
        let results = self.define(results);
        self.b.construct(Construct::new(label, kind, body, results));
    }

    fn require(&mut self, at: SiteId, usage: Use, olds: &[Val]) {
        let mut origins: Origins = olds.iter().flat_map(|&old| self.origins[old].clone()).collect();
        origins.sort_unstable();
        origins.dedup();
        if !origins.is_empty() {
            let Site { span, ref calls, .. } = self.tables.sites[at];
            let site = Site {
                span,
                calls: calls.clone(),
                action: Action::Check(Fault::Undefined(usage, origins)),
            };
            let (site, any) = (self.tables.sites.push(site), self.any_undefined(olds));
            self.b.effect(site, [any][..].into(), Vals::new());
        }
    }

    fn effect(&mut self, effect: &Effect) {
        let (site, olds) = (effect.site, &effect.args[..]);
        let mut args: Vals = olds.iter().map(|&arg| self.val(arg)).collect();
        match self.tables.sites[site].action {
            Action::Require(usage) => return self.require(site, usage, olds),
            Action::Check(_) => {
                let undefined = self.any_undefined(&olds[1..]);
                let defined = self.b.not(undefined);
                args[0] = self.b.binary(Pure::And, args[0], defined);
            }
            Action::Copy { .. } | Action::AsyncCopy { .. } => {
                self.require(site, Use::Address, &olds[..4])
            }
            Action::Load { .. } | Action::Store { .. } | Action::Atomic { .. } => {
                let publishes = self.tables.sites[site].action.publishes();
                self.require(site, Use::Address, &olds[..2]);
                if publishes {
                    self.require(site, Use::Output, &olds[2..]);
                }
                if self.tables.is_watched_access(self.old, effect) {
                    for &old in &olds[2..] {
                        let shadow = self.shadow(old);
                        args.push(if publishes { self.b.like(shadow, 0) } else { shadow });
                    }
                }
            }
            _ => {}
        }
        let results = self.define(&effect.results);
        self.b.effect(site, args, results);
    }
}
