//! Follows undefined bits. Each value that may have any gets a *shadow*, an integer of its size
//! in which they are set; all other values cost nothing. A value whose undefined bits may have more
//! than one [`cause`](crate::lanes::cause) also gets a number that says which.
//!
//! Afterwards a shadowed load also gives its parts' shadows, a shadowed store takes them, and an
//! atomic does both; each after its values.

mod bits;
mod causes;
mod effects;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_entity::SecondaryMap;
use refkern_ir::{Space, Span};
use rustc_hash::FxHashMap;

use super::{
    escape::addresses_escape,
    taint::{Taints, taints},
};
use crate::{
    lanes::{Action, Build, Effect, Fault, Func, Label, Pure, Site, Tables, Ty, Val, Vals, Values},
    passes::rewrite::Rewrite,
};

pub fn shadow(func: &Func, tables: &mut Tables) -> Func {
    let Tables { sites, deferred, .. } = tables;
    let defers = |&id: &_| matches!(sites[id].action, Action::Check(Fault::Deferred(_)));
    *deferred = sites.keys().filter(defers).collect();
    deferred.sort_by_key(|&id| (sites[id].span, id));
    tables.marks_addresses = addresses_escape(func, tables);
    let mut pass = Shadower {
        old: &func.values,
        taints: taints(func, tables),
        tables,
        b: Build::new(),
        renamed: SecondaryMap::new(),
        shadows: SecondaryMap::new(),
        causes: SecondaryMap::new(),
        results: FxHashMap::default(),
        only_if: None,
        marks: None,
    };
    if pass.tables.marks_addresses {
        pass.ask_for_marks();
    }
    let exit = pass.rewrite(func);
    pass.b.finish(exit)
}

struct Shadower<'a> {
    old: &'a Values,
    tables: &'a mut Tables,
    taints: Taints,
    b: Build,
    renamed: SecondaryMap<Val, Option<Val>>,
    shadows: SecondaryMap<Val, Option<Val>>,
    causes: SecondaryMap<Val, Option<Val>>,
    results: FxHashMap<Label, Vals>,
    /// What must hold too, for the checks that are being added to report anything.
    only_if: Option<Val>,
    /// What the work-item adds to private and to local addresses, if any may leave it.
    marks: Option<[Val; 2]>,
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
        self.taints[old].causes.any()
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

    fn ask_for_marks(&mut self) {
        let site = self.tables.sites.push(Site::new(Span::NONE, [].into(), Action::Marks));
        let lane = self.b.pure(Pure::Lane { max: u64::from(self.tables.width) - 1 }, Ty::I64, &[]);
        let marks = [(); 2].map(|()| self.b.unknown(Ty::I64));
        self.b.effect(site, [lane][..].into(), marks[..].into());
        self.marks = Some(marks);
    }

    fn derive(&mut self, old: Val) -> Val {
        let (op, olds) = self.old.def(old).expect("a value is defined before its use");
        let ty = self.old[old].ty;
        let args: Vals = olds.iter().map(|&arg| self.val(arg)).collect();
        let new = match op {
            Pure::Undefined(_) => self.b.constant(ty, 0),
            Pure::Poison(_) | Pure::Excuse => args[0],
            Pure::AddressOf if let Some(marks) = self.marks => {
                let plain = self.b.pure(op, ty, &args);
                [Space::Private, Space::Local].into_iter().zip(marks).fold(
                    plain,
                    |address, (space, mark)| {
                        let (is_there, marked) =
                            (self.b.lies_in(args[0], space), self.b.binary(Pure::Add, plain, mark));
                        self.b.select(is_there, marked, address)
                    },
                )
            }
            Pure::Exceeds { bits } => {
                let biased = self.b.with(Pure::Add, args[0], 1 << (bits - 1));
                self.b.compare_with(IntCC::UnsignedGreaterThanOrEqual, biased, 1 << bits)
            }
            _ => self.b.pure(op, ty, &args),
        };
        self.b.bound(new, self.old[old].max);
        if self.is_suspect(old) {
            self.shadows[old] = Some(self.propagate(op, shadow_type(ty), olds, &args));
        }
        if self.has_own_cause(old) {
            self.causes[old] = Some(self.derive_cause(old, op, olds));
        }
        *self.renamed[old].insert(new)
    }

    /// New values for these, and then the shadows of the suspect ones.
    fn define_with_shadows(&mut self, olds: &[Val]) -> Vals {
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

    /// The causes come after all the shadows.
    fn define(&mut self, olds: &[Val]) -> Vals {
        let mut news = self.define_with_shadows(olds);
        for &old in olds {
            if self.has_own_cause(old) {
                news.push(*self.causes[old].insert(self.b.unknown(Ty::I32)));
            }
        }
        news
    }

    fn edge(&mut self, targets: &[Val], args: &[Val]) -> Vals {
        let mut news: Vals = args.iter().map(|&arg| self.val(arg)).collect();
        let mut causes = Vals::new();
        for (&target, &arg) in targets.iter().zip(args) {
            if self.is_suspect(target) {
                news.push(self.shadow(arg));
            }
            if self.has_own_cause(target) {
                causes.push(self.cause(arg));
            }
        }
        news.extend(causes);
        news
    }

    fn effect(&mut self, effect: &Effect) {
        self.shadow_effect(effect);
    }
}
