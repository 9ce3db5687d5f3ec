//! Follows undefined bits. Each value that may have any gets a *shadow*, an integer of its size
//! in which they are set; all other values cost nothing.
//!
//! Afterwards a shadowed load also gives its parts' shadows, a shadowed store takes them, and an
//! atomic does both; each after its values.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::origins::origins;
use crate::{
    lanes::{
        Action, Build, Effect, Fault, Func, Label, Origins, Pure, SiteId, Tables, Ty, Use, Val,
        Vals, Values,
    },
    passes::rewrite::Rewrite,
};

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
    let exit = pass.rewrite(func);
    pass.b.finish(exit)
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

impl Shadower<'_> {
    fn val(&mut self, old: Val) -> Val {
        self.renamed[old].unwrap_or_else(|| self.derive(old))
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

    fn derive(&mut self, old: Val) -> Val {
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

    fn require(&mut self, at: SiteId, usage: Use, olds: &[Val]) {
        let mut origins: Origins = olds.iter().flat_map(|&old| self.origins[old].clone()).collect();
        origins.sort_unstable();
        origins.dedup();
        if !origins.is_empty() {
            let site = self.tables.site_beside(at, Action::Check(Fault::Undefined(usage, origins)));
            let any = self.any_undefined(olds);
            self.b.effect(site, [any][..].into(), Vals::new());
        }
    }
}

impl Rewrite for Shadower<'_> {
    fn build(&mut self) -> &mut Build {
        &mut self.b
    }

    fn results(&mut self) -> &mut FxHashMap<Label, Vals> {
        &mut self.results
    }

    fn pure(&mut self, old: Val) {
        self.derive(old);
    }

    fn condition(&mut self, old: Val) -> Val {
        self.val(old)
    }

    /// The shadows of the suspect values come after all the values.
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
    fn effect(&mut self, effect: &Effect) {
        let (site, olds) = (effect.site, &effect.args[..]);
        let mut args: Vals = olds.iter().map(|&arg| self.val(arg)).collect();
        match self.tables.sites[site].action {
            Action::Order if !self.tables.filters_anything() => return,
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
                if self.tables.is_shadowed_access(self.old, effect) {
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
